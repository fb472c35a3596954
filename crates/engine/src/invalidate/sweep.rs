//! Shows changes of room to the placements that have requests or keys, by rank and only just ahead of their turn.
//!
//! The first in line usually takes freed room. The thousands behind it then look once and find it gone.

use std::collections::BTreeMap;
use std::ops::Range;

use super::room::RoomChange;
use crate::cache::ClusterId;

#[derive(Clone, Default)]
pub struct RoomSweep {
    /// The changes that the placements from rank `next` on have yet to see.
    pub changes: BTreeMap<ClusterId, RoomChange>,
    next: usize,
}

impl RoomSweep {
    pub fn is_done(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn has_begun(&self) -> bool {
        self.next > 0
    }

    /// Returns the ranks that the sweep has passed, which must be shown the change at once.
    pub fn add(&mut self, cluster: ClusterId, change: &RoomChange) -> Range<usize> {
        self.changes.entry(cluster).and_modify(|known| known.merge(change)).or_insert_with(|| change.clone());
        0..self.next
    }

    /// The ranks that have yet to be shown the changes.
    pub fn ahead(&self) -> Range<usize> {
        self.next..usize::MAX
    }

    pub fn pass(&mut self, rank: usize) {
        self.next = self.next.max(rank + 1);
    }
}
