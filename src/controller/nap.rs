//! While much is on its way from the hub, the thread naps and then takes it in together.
//!
//! Waking for each reply costs half as much CPU again, because the processor's caches have gone cold every time.

use std::cell::Cell;
use std::time::Duration;
use std::{io, thread};

use tokio::runtime::{Builder, Runtime};

/// Everything waits for a nap, a lost cluster's event and the Lease included.
const LONGEST: Duration = Duration::from_millis(50);
/// The server sends a list in pieces of a few objects.
const DURING_A_LIST: Duration = Duration::from_millis(5);

thread_local! {
    /// The nap to take, once, when no task has anything left to do.
    static DUE: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The engine has one owner and the rest is waiting, so more threads would only add wake-ups and memory.
pub fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().on_thread_park(|| thread::sleep(DUE.take())).build()
}

pub fn while_a_list_arrives() {
    DUE.set(DUE.get().max(DURING_A_LIST));
}

/// In half a round trip about half of the requests end, so the server doesn't run out of work.
pub fn while_replies_gather(round_trip: &RoundTrip) {
    DUE.set(LONGEST.min(round_trip.0 / 2));
}

pub fn cancel() {
    DUE.set(Duration::ZERO);
}

/// A running mean of the time that a request takes.
#[derive(Default)]
pub struct RoundTrip(Duration);

impl RoundTrip {
    pub fn note(&mut self, took: Duration) {
        // One hung request says little about the next.
        self.0 = (self.0 * 7 + took.min(LONGEST * 4)) / 8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nap_after(round_trip: &mut RoundTrip, took: Duration) -> Duration {
        round_trip.note(took);
        while_replies_gather(round_trip);
        DUE.take()
    }

    #[test]
    fn naps_are_bounded_and_do_not_keep_themselves_long() {
        let (mut round_trip, mut nap) = (RoundTrip::default(), Duration::ZERO);
        (0..100).for_each(|_| nap = nap_after(&mut round_trip, Duration::MAX));
        assert_eq!(nap, LONGEST);
        // A reply is seen only when the nap ends.
        let quick = Duration::from_millis(2);
        (0..100).for_each(|_| nap = nap_after(&mut round_trip, quick.max(nap)));
        assert!(nap < quick, "{nap:?}");
    }
}
