//! The moments at which time alone gives the engine something to do.

use std::collections::BTreeSet;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::cache::{ClusterId, PlacementId};
use crate::clock::{Monotonic, Now};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timer {
    /// By the wall clock.
    ScoreExpiry(ClusterId),
    /// By the wall clock.
    Recovery(ClusterId),
    /// The gathered withdrawals and mismatches are to be judged.
    Batch,
    /// A placement has waited long enough to reserve a cluster, or a reservation lapses.
    Reservation,
    /// The hub-wide cap admits another update.
    HubTurn,
    DrainTurn,
    /// A deleted placement's failed write is taken not to have landed.
    Doubt,
    /// The freeze ends, by the wall clock.
    Thaw,
    /// The placements that are held look at the new scores.
    Rescore,
    /// A toleration, a grace or an overlap runs out, by the wall clock.
    Expiry(PlacementId),
    /// Time may end one of the placement's holds.
    Hold(PlacementId),
    /// A rate limit's wait ends.
    Pace(PlacementId),
    /// The placement has waited long enough for fresh CEL verdicts.
    Patience(PlacementId),
    /// It is still waiting to be evaluated, and its lost clusters can't wait.
    Lost(PlacementId),
    Retry(PlacementId),
    /// Its status may say again where it is.
    Place(PlacementId),
    /// A placement whose writes kept failing may be preempted again.
    Unstick(PlacementId),
}

/// The timers of one clock. Each is set at most once.
#[derive(Clone, Debug, Default)]
pub struct Deadlines<T> {
    times: HashMap<Timer, T>,
    queue: BTreeSet<(T, Timer)>,
}

impl<T: Copy + Ord> Deadlines<T> {
    pub fn set(&mut self, timer: Timer, time: Option<T>) {
        if let Some(old) = self.times.remove(&timer) {
            self.queue.remove(&(old, timer));
        }
        if let Some(time) = time {
            self.times.insert(timer, time);
            self.queue.insert((time, timer));
        }
    }

    pub fn set_no_later_than(&mut self, timer: Timer, time: T) {
        if self.times.get(&timer).is_none_or(|&old| time < old) {
            self.set(timer, Some(time));
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Timers {
    pub wall: Deadlines<Timestamp>,
    pub waits: Deadlines<Monotonic>,
}

impl Timers {
    pub fn clear_placement(&mut self, id: PlacementId) {
        [
            Timer::Expiry,
            Timer::Hold,
            Timer::Pace,
            Timer::Patience,
            Timer::Lost,
            Timer::Retry,
            Timer::Place,
            Timer::Unstick,
        ]
        .into_iter()
        .for_each(|timer| self.clear(timer(id)));
    }

    fn clear(&mut self, timer: Timer) {
        self.wall.set(timer, None);
        self.waits.set(timer, None);
    }

    pub fn next(&self, now: Now) -> Option<(Now, Timer)> {
        let by_wall = self.wall.queue.first().map(|&(time, timer)| (now.at_wall(time), timer));
        let by_wait = self.waits.queue.first().map(|&(time, timer)| (now.at(time), timer));
        let reachable = by_wall.into_iter().chain(by_wait).filter(|(time, _)| time.wall != Timestamp::MAX);
        reachable.min_by_key(|&(time, timer)| (time.monotonic, timer))
    }

    pub fn pop_due(&mut self, now: Now) -> Option<Timer> {
        let (_, timer) = self.next(now).filter(|(time, _)| time.monotonic <= now.monotonic)?;
        self.clear(timer);
        Some(timer)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn setting_the_wall_clock_moves_only_its_own_timers() {
        let (start, second) = (Now::default(), Duration::from_secs(1));
        let (expiry, mut timers) = (Timer::ScoreExpiry(ClusterId::default()), Timers::default());
        timers.wall.set(expiry, Some(start.wall + second));
        timers.waits.set(Timer::Batch, Some(start.monotonic + 2 * second));

        let set_back = Now { wall: start.wall - 60 * second, monotonic: start.monotonic + 2 * second };
        assert_eq!([timers.pop_due(set_back), timers.pop_due(set_back)], [Some(Timer::Batch), None]);
        assert_eq!(timers.pop_due(Now { wall: start.wall + second, ..set_back }), Some(expiry));
    }
}
