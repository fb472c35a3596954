//! How long a placement waits after a write that failed, or before it repairs yet another's edit.

use std::time::Duration;

use crate::clock::Monotonic;

const FIRST_RETRY: Duration = Duration::from_millis(25);
/// Short enough for decisions to be current soon after an outage of the API server.
const LONGEST_RETRY: Duration = Duration::from_secs(4);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
/// After failing for this long, a placement's removal is taken to have failed for good, and reservations on it lapse.
const STUCK_AFTER: Duration = Duration::from_secs(30);

const PROMPT_REPAIRS: u32 = 3;
const FIRST_REPAIR_DELAY: Duration = Duration::from_millis(250);
const LONGEST_REPAIR_DELAY: Duration = Duration::from_secs(30);
/// Repairs this far apart are unrelated.
const REPAIR_MEMORY: Duration = Duration::from_secs(90);

fn doubled(first: Duration, times: u32, limit: Duration) -> Duration {
    first.saturating_mul(2u32.saturating_pow(times)).min(limit)
}

#[derive(Clone, Default)]
pub struct Backoff {
    failures: u32,
    failing_since: Option<Monotonic>,
    retry_at: Option<Monotonic>,
    repairs: u32,
    repairing: bool,
    last_repair: Option<Monotonic>,
    repair_at: Option<Monotonic>,
}

impl Backoff {
    pub fn not_before(&self) -> Option<Monotonic> {
        self.retry_at.max(self.repair_at)
    }

    pub fn lift_repair_delay(&mut self) {
        self.repair_at = None;
    }

    pub fn note_rest(&mut self) {
        self.repairing = false;
        self.note_success();
    }

    pub fn note_success(&mut self) {
        (self.failures, self.failing_since) = (0, None);
    }

    /// Returns whether it has been failing for too long.
    pub fn note_failure(&mut self, retry_after: Option<Duration>, now: Monotonic) -> bool {
        let backoff =
            self.failures.checked_sub(1).map_or(Duration::ZERO, |times| doubled(FIRST_RETRY, times, LONGEST_RETRY));
        self.failures = self.failures.saturating_add(1);
        self.retry_at = Some(now + backoff.max(retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER)));
        *self.failing_since.get_or_insert(now) + STUCK_AFTER <= now
    }

    /// Returns whether this is the repair that shows a fight.
    pub fn note_interference(&mut self, now: Monotonic) -> bool {
        if std::mem::replace(&mut self.repairing, true) {
            return false;
        }
        let related = self.last_repair.replace(now).is_some_and(|last| now < last + REPAIR_MEMORY);
        self.repairs = if related { self.repairs.saturating_add(1) } else { 0 };
        let excess = self.repairs.checked_sub(PROMPT_REPAIRS);
        self.repair_at = excess.map(|times| now + doubled(FIRST_REPAIR_DELAY, times, LONGEST_REPAIR_DELAY));
        excess == Some(0)
    }
}
