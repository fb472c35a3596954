//! When to write a value to the hub: after a change, before it expires, and never too often.

use std::time::{Duration, Instant};

use rand::Rng;
use rand::rngs::StdRng;

use crate::hub::Backoff;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The least time between two writes.
    pub interval: Duration,
    /// How long a write is good for.
    pub valid_for: Duration,
}

impl Pace {
    /// Whether the rate limit leaves room for a renewal and a retry before a write expires.
    pub fn can_renew(&self) -> bool {
        self.interval <= self.valid_for / 3
    }
}

/// Paces the writes of one object. Every wait has a random part, because a fleet's agents start together, see one
/// rollout together and lose the hub together.
pub struct Pacer<T> {
    pace: Pace,
    rng: StdRng,
    /// What the hub holds and when to renew it, if that is known.
    written: Option<(T, Instant)>,
    /// When to write the change that is waiting.
    change_due: Option<Instant>,
    not_before: Instant,
    backoff: Backoff,
}

impl<T: PartialEq> Pacer<T> {
    pub fn new(pace: Pace, rng: StdRng, now: Instant) -> Self {
        let backoff = Backoff::new(FIRST_BACKOFF, LONGEST_BACKOFF.min(pace.valid_for / 10));
        Self { pace, rng, written: None, change_due: None, not_before: now, backoff }
    }

    /// When to write, if `value` is still the newest by then.
    pub fn due(&mut self, value: &T, now: Instant) -> Instant {
        let later = || now + self.rng.random_range(Duration::ZERO..=self.pace.interval / 2);
        let due = match &self.written {
            Some((written, renewal)) if written == value => {
                self.change_due = None;
                *renewal
            }
            Some((_, renewal)) => *renewal.min(self.change_due.get_or_insert_with(later)),
            None => *self.change_due.get_or_insert_with(later),
        };
        due.max(self.not_before)
    }

    /// Records a write whose validity counts from `started`.
    pub fn succeeded(&mut self, value: T, started: Instant, now: Instant) {
        let Pace { interval, valid_for } = self.pace;
        self.written = Some((value, started + self.rng.random_range(valid_for / 3..=valid_for / 2)));
        (self.change_due, self.not_before) = (None, now + interval);
        self.backoff.reset();
    }

    /// Records a write that failed. It may have been applied all the same, so the next one is never skipped.
    pub fn failed(&mut self, now: Instant, retry_after: Duration) {
        let Pace { interval, valid_for } = self.pace;
        (self.written, self.change_due) = (None, Some(now));
        self.not_before = now + self.backoff.fail(interval.max(retry_after.min(valid_for)), &mut self.rng);
    }
}
