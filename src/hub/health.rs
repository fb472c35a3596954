//! Whether a watch is alive, for those who don't own it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// The signs of life of one collection's lists and watches.
#[derive(Clone)]
pub struct WatchHealth(Arc<Mutex<Instant>>);

impl Default for WatchHealth {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Instant::now())))
    }
}

impl WatchHealth {
    /// The server ends each watch after this long.
    pub(super) const WATCH_TIME: Duration = Duration::from_secs(15);
    /// So a watch that is silent for this long is dead.
    pub const LONGEST_SILENCE: Duration = Duration::from_secs(20);

    pub(super) fn hear(&self) {
        *self.0.lock() = Instant::now();
    }

    /// The time since the server sent data or ended a watch in good order. At first, since this was made.
    pub fn silence(&self) -> Duration {
        self.0.lock().elapsed()
    }
}
