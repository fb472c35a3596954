//! The two clocks. Waits run on the monotonic one. Wall time is for what is read from objects or written to them.

use std::ops::Add;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// A moment on a clock that is never set. Unlike an `Instant`, it can lie before the process began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Monotonic(SignedDuration);

impl Monotonic {
    pub const MIN: Self = Self(SignedDuration::MIN);

    /// Zero if `earlier` is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0).try_into().unwrap_or_default()
    }
}

impl Add<Duration> for Monotonic {
    type Output = Self;

    fn add(self, wait: Duration) -> Self {
        Self(self.0.saturating_add(wait.try_into().unwrap_or(SignedDuration::MAX)))
    }
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Now {
    pub wall: Timestamp,
    pub monotonic: Monotonic,
}

impl Now {
    /// Another moment, were the wall clock not set in between.
    pub fn at_wall(self, wall: Timestamp) -> Self {
        Self { wall, monotonic: Monotonic(self.monotonic.0.saturating_add(wall.duration_since(self.wall))) }
    }

    /// Another moment, were the wall clock not set in between.
    pub fn at(self, monotonic: Monotonic) -> Self {
        let wall = self.wall.saturating_add(monotonic.0.saturating_sub(self.monotonic.0));
        Self { wall: wall.unwrap_or(Timestamp::MAX), monotonic }
    }
}

/// For a dry run, whose wall clock no one sets.
impl From<Timestamp> for Now {
    fn from(wall: Timestamp) -> Self {
        Self::default().at_wall(wall)
    }
}

pub fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}
