//! When `status.clusters` is written by itself. A placement that keeps moving would otherwise cost a second write for
//! each update.

use std::time::Duration;

use api::PlacementStatus;

use crate::clock::Monotonic;
use crate::engine::placements::PlacementState;

const DELAY: Duration = Duration::from_secs(2);
const REST: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Default)]
pub struct Place {
    due: Option<Monotonic>,
    rests_until: Option<Monotonic>,
}

impl Place {
    /// Returns when the change is to be written.
    pub fn note_change(&mut self, now: Monotonic) -> Monotonic {
        *self.due.get_or_insert((now + DELAY).max(self.rests_until.unwrap_or(now)))
    }

    pub fn is_due(&self, now: Monotonic) -> bool {
        self.due.is_some_and(|due| due <= now)
    }

    /// Any write of the status brings it up to date.
    pub fn note_written(&mut self, now: Monotonic) {
        if self.due.take().is_some_and(|due| due <= now) {
            self.rests_until = Some(now + REST);
        }
    }
}

pub fn has_only_moved(placement: &PlacementState, status: &PlacementStatus) -> bool {
    let moved = |old: &PlacementStatus| PlacementStatus { clusters: status.clusters.clone(), ..old.clone() };
    placement.object.status.as_ref().is_some_and(|old| old.clusters != status.clusters && moved(old) == *status)
}
