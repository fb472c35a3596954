//! How long to wait after a failure.

use std::time::Duration;

use rand::Rng;

/// Waits that double with each failure in a row.
#[derive(Clone, Debug)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
    failures: u32,
}

impl Backoff {
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self { first, longest, failures: 0 }
    }

    /// Counts a failure, and gives the wait after it, which is no shorter than `least`.
    pub fn fail(&mut self, least: Duration, rng: &mut impl Rng) -> Duration {
        let wait = self.first.saturating_mul(2u32.saturating_pow(self.failures)).min(self.longest);
        self.failures = self.failures.saturating_add(1);
        jittered(wait.max(least), rng)
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }
}

/// The wait and up to half as much again, so that clients that failed together don't return together.
pub fn jittered(wait: Duration, rng: &mut impl Rng) -> Duration {
    wait + rng.random_range(Duration::ZERO..=wait / 2)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;

    #[test]
    fn waits_double_up_to_the_longest_and_start_again_after_a_success() {
        let (seconds, mut rng) = (Duration::from_secs, StdRng::seed_from_u64(1));
        let mut backoff = Backoff::new(seconds(2), seconds(10));
        for _ in 0..2 {
            for (least, expected) in [(0, 2), (0, 4), (0, 8), (60, 60)].into_iter().chain([(0, 10); 100]) {
                let wait = backoff.fail(seconds(least), &mut rng);
                assert!(seconds(expected) < wait && wait <= seconds(expected) * 3 / 2, "{wait:?} for {expected}");
            }
            backoff.reset();
        }
    }
}
