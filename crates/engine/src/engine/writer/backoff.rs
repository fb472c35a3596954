//! How long a placement waits after a request that failed, or before it repairs yet another's edit.

use std::hash::{BuildHasher, Hash};
use std::time::Duration;

use foldhash::quality::FixedState;

use crate::clock::Monotonic;

const FIRST_RETRY: Duration = Duration::from_millis(25);
/// Short enough for decisions to be current soon after an outage of the API server.
const LONGEST_RETRY: Duration = Duration::from_secs(4);
const LONGEST_RETRY_IF_REFUSED: Duration = Duration::from_secs(180);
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

#[derive(Clone, Copy, Debug)]
pub enum Failure {
    /// It may go through as it is. This is the server's `Retry-After`.
    Passing(Option<Duration>),
    /// Sending the same again is unlikely to help.
    Lasting,
}

#[derive(Clone, Default)]
pub struct Backoff {
    failures: u32,
    failing_since: Option<Monotonic>,
    retry_at: Option<Monotonic>,
    /// What the server asked for, which nothing lifts.
    retry_after: Option<Monotonic>,
}

impl Backoff {
    pub fn not_before(&self) -> Option<Monotonic> {
        self.retry_at.max(self.retry_after)
    }

    /// There is something else to send now.
    pub fn lift(&mut self) {
        self.retry_at = None;
    }

    pub fn note_success(&mut self) {
        (self.failures, self.failing_since) = (0, None);
    }

    /// The jitter comes from `who`, so that placements which fail together part, and a run can be repeated.
    pub fn note_failure(&mut self, failure: Failure, who: impl Hash, now: Monotonic) {
        let (longest, retry_after) = match failure {
            Failure::Passing(retry_after) => (LONGEST_RETRY, retry_after),
            Failure::Lasting => (LONGEST_RETRY_IF_REFUSED, None),
        };
        let wait = self.failures.checked_sub(1).map_or(Duration::ZERO, |times| doubled(FIRST_RETRY, times, longest));
        let percent = 75 + (FixedState::default().hash_one((who, self.failures)) % 26) as u32;
        self.failures = self.failures.saturating_add(1);
        self.failing_since.get_or_insert(now);
        self.retry_at = Some(now + wait * percent / 100);
        self.retry_after = retry_after.map(|wait| now + wait.min(LONGEST_RETRY_AFTER));
    }

    pub fn is_retrying(&self) -> bool {
        self.failures > 0
    }

    pub fn is_stuck(&self, now: Monotonic) -> bool {
        self.failing_since.is_some_and(|since| since + STUCK_AFTER <= now)
    }
}

#[derive(Clone, Default)]
pub struct Repairs {
    count: u32,
    under_way: bool,
    last: Option<Monotonic>,
    next: Option<Monotonic>,
}

impl Repairs {
    pub fn not_before(&self) -> Option<Monotonic> {
        self.next
    }

    pub fn lift(&mut self) {
        self.next = None;
    }

    pub fn note_rest(&mut self) {
        self.under_way = false;
    }

    /// Returns whether this is the repair that shows a fight.
    pub fn note_interference(&mut self, now: Monotonic) -> bool {
        if std::mem::replace(&mut self.under_way, true) {
            return false;
        }
        let related = self.last.replace(now).is_some_and(|last| now < last + REPAIR_MEMORY);
        self.count = if related { self.count.saturating_add(1) } else { 0 };
        let excess = self.count.checked_sub(PROMPT_REPAIRS);
        self.next = excess.map(|times| now + doubled(FIRST_REPAIR_DELAY, times, LONGEST_REPAIR_DELAY));
        excess == Some(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait_after(failures: u32, failure: Failure, who: &str) -> Duration {
        let (mut backoff, now) = (Backoff::default(), Monotonic::default());
        (0..failures).for_each(|_| backoff.note_failure(failure, who, now));
        backoff.not_before().unwrap().since(now)
    }

    #[test]
    fn a_refusal_backs_off_to_minutes_and_an_outage_to_seconds() {
        assert_eq!(wait_after(1, Failure::Lasting, "a"), Duration::ZERO);
        assert!((135..=180).contains(&wait_after(40, Failure::Lasting, "a").as_secs()));
        assert!((3..=4).contains(&wait_after(40, Failure::Passing(None), "a").as_secs()));
    }

    #[test]
    fn placements_that_fail_together_retry_apart() {
        let waits = ["a", "b", "c", "d", "e"].map(|who| wait_after(40, Failure::Lasting, who));
        assert!(waits.iter().any(|&wait| wait != waits[0]), "{waits:?}");
    }

    #[test]
    fn a_new_result_lifts_the_wait_but_not_the_servers() {
        let (mut backoff, now, asked) = (Backoff::default(), Monotonic::default(), Duration::from_secs(1));
        (0..20).for_each(|_| backoff.note_failure(Failure::Passing(Some(asked)), "a", now));
        backoff.lift();
        assert_eq!(backoff.not_before(), Some(now + asked));
    }
}
