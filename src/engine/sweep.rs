//! Shows changes of room to the placements that have requests or keys, by rank and only just ahead of their turn.
//!
//! The first in line usually takes freed room. The thousands behind it then look once and find it gone.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Engine;
use crate::fleet::ClusterId;
use crate::schedule::Cause;

#[derive(Clone, Default)]
pub struct Sweep {
    /// The clusters whose changes the placements from rank `next` on have yet to see.
    clusters: BTreeSet<ClusterId>,
    next: usize,
}

impl Sweep {
    pub fn is_done(&self) -> bool {
        self.clusters.is_empty()
    }
}

impl Engine {
    pub(super) fn room_changed(&mut self, cluster: ClusterId) {
        if !self.model.needy.is_empty() {
            self.sweep.clusters.insert(cluster);
            self.show_room(cluster, 0..self.sweep.next);
        }
    }

    /// Goes on until it has passed the placement whose turn is next, which may be one that it has queued itself.
    pub(super) fn sweep_to_next_turn(&mut self) {
        if self.agenda.ranks_changed() && self.sweep.next > 0 {
            self.finish_sweep();
        }
        if !self.sweep.is_done() {
            self.agenda.rank(&self.model.fleet);
        }
        while !self.sweep.is_done() && self.agenda.first_rank().is_none_or(|first| self.sweep.next <= first) {
            let Some(id) = self.agenda.at_rank(self.sweep.next) else {
                self.sweep = Sweep::default();
                return;
            };
            self.sweep.next += 1;
            if self.model.needy.contains(&id) {
                for &cluster in &self.sweep.clusters {
                    self.agenda.suspect(&self.model, id, cluster, Cause::Room);
                }
            }
        }
    }

    pub(super) fn finish_sweep(&mut self) {
        while let Some(&cluster) = self.sweep.clusters.first() {
            self.finish_sweep_of(cluster);
        }
        self.sweep = Sweep::default();
    }

    /// Comes before any other change of the cluster, which placements judge by the room that they last saw.
    pub(super) fn finish_sweep_of(&mut self, cluster: ClusterId) {
        if self.sweep.clusters.remove(&cluster) {
            self.show_room(cluster, self.sweep.next..usize::MAX);
        }
    }

    fn show_room(&mut self, cluster: ClusterId, ranks: Range<usize>) {
        if ranks.is_empty() {
            return;
        }
        for &id in &self.model.needy {
            if ranks.contains(&self.agenda.rank_of(id)) {
                self.agenda.suspect(&self.model, id, cluster, Cause::Room);
            }
        }
    }
}
