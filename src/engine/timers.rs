//! The moments at which time alone gives the engine something to do.

use std::collections::BTreeSet;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::fleet::{ClusterId, PlacementId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timer {
    ScoreExpiry(ClusterId),
    /// The outage brake's recovery ends.
    Recovery,
    /// The hub-wide cap admits another update.
    HubTurn,
    /// A toleration or a grace runs out.
    Expiry(PlacementId),
    /// A held update's wait ends.
    Pace(PlacementId),
    /// The placement has waited long enough for fresh CEL verdicts.
    Patience(PlacementId),
    Retry(PlacementId),
    /// A placement whose writes kept failing may be preempted again.
    Unstick(PlacementId),
}

/// Each timer is set at most once.
#[derive(Clone, Debug, Default)]
pub struct Timers {
    times: HashMap<Timer, Timestamp>,
    queue: BTreeSet<(Timestamp, Timer)>,
}

impl Timers {
    pub fn set(&mut self, timer: Timer, time: Option<Timestamp>) {
        if let Some(old) = self.times.remove(&timer) {
            self.queue.remove(&(old, timer));
        }
        if let Some(time) = time.filter(|&time| time != Timestamp::MAX) {
            self.times.insert(timer, time);
            self.queue.insert((time, timer));
        }
    }

    pub fn set_no_later_than(&mut self, timer: Timer, time: Timestamp) {
        if self.times.get(&timer).is_none_or(|&old| time < old) {
            self.set(timer, Some(time));
        }
    }

    pub fn clear_placement(&mut self, id: PlacementId) {
        for timer in [Timer::Expiry, Timer::Pace, Timer::Patience, Timer::Retry, Timer::Unstick] {
            self.set(timer(id), None);
        }
    }

    pub fn next(&self) -> Option<Timestamp> {
        self.queue.first().map(|&(time, _)| time)
    }

    pub fn pop_due(&mut self, now: Timestamp) -> Option<Timer> {
        let &(_, timer) = self.queue.first().filter(|(time, _)| *time <= now)?;
        self.set(timer, None);
        Some(timer)
    }
}
