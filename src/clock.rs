//! The machine's clocks, which the engine never reads.

use std::sync::LazyLock;
use std::time::Instant;

use engine::clock::{Monotonic, Now};
use jiff::Timestamp;

pub fn now() -> Now {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    Now { wall: Timestamp::now(), monotonic: Monotonic::default() + START.elapsed() }
}
