//! How often something may happen.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};
use tokio::time::Instant;

/// `burst` at once, and one more for each `interval`.
#[derive(Clone, Copy, Debug)]
pub struct Cap {
    pub interval: Duration,
    pub burst: NonZeroU32,
}

/// The clock that tests can pause.
struct TokioClock;

impl Clock for TokioClock {
    type Instant = std::time::Instant;

    fn now(&self) -> Self::Instant {
        Instant::now().into_std()
    }
}

/// Without a cap, it never runs out.
pub struct Bucket(Option<RateLimiter<NotKeyed, InMemoryState, TokioClock, NoOpMiddleware<std::time::Instant>>>);

impl Bucket {
    pub fn new(cap: Option<Cap>) -> Self {
        // governor multiplies the two in 64 bits of nanoseconds.
        let quota = cap.and_then(|Cap { interval, burst }| {
            let quota = Quota::with_period(interval.min(Duration::from_secs(3600)))?;
            Some(quota.allow_burst(NonZeroU32::new(burst.get().min(1_000_000))?))
        });
        Self(quota.map(|quota| RateLimiter::direct_with_clock(quota, TokioClock)))
    }

    pub fn is_capped(&self) -> bool {
        self.0.is_some()
    }

    /// Takes a token, or says when there is one.
    pub fn take(&self) -> Result<(), Instant> {
        self.0.as_ref().map_or(Ok(()), |limiter| limiter.check().map_err(|wait| wait.earliest_possible().into()))
    }
}
