//! Shows changes of room to the placements that have requests or keys, by rank and only just ahead of their turn.
//!
//! The first in line usually takes freed room. The thousands behind it then look once and find it gone.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::cache::ClusterId;

#[derive(Clone, Default)]
pub struct RoomSweep {
    /// The clusters whose changes the placements from rank `next` on have yet to see.
    clusters: BTreeSet<ClusterId>,
    next: usize,
}

impl RoomSweep {
    pub fn is_done(&self) -> bool {
        self.clusters.is_empty()
    }

    pub fn has_begun(&self) -> bool {
        self.next > 0
    }

    /// Returns the ranks that the sweep has passed, which must be shown the change at once.
    pub fn add(&mut self, cluster: ClusterId) -> Range<usize> {
        self.clusters.insert(cluster);
        0..self.next
    }

    /// Returns the ranks that have yet to be shown the change.
    pub fn remove(&mut self, cluster: ClusterId) -> Range<usize> {
        if self.clusters.remove(&cluster) { self.next..usize::MAX } else { 0..0 }
    }

    pub fn clusters(&self) -> Vec<ClusterId> {
        self.clusters.iter().copied().collect()
    }

    /// The next rank to show the changes to, unless that is beyond the one whose turn is next.
    pub fn advance(&mut self, first_in_line: Option<usize>) -> Option<usize> {
        (!self.is_done() && first_in_line.is_none_or(|first| self.next <= first)).then(|| {
            self.next += 1;
            self.next - 1
        })
    }
}
