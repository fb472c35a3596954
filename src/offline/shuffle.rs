//! A dry run in which things happen in another order, as they may on a hub.

use rand::Rng;
use rand::seq::SliceRandom;

use super::{DryRun, World};
use crate::api::Kind;
use crate::engine::Event;

/// The engine catches up this often at most while edits come in, which bounds the work.
const MOST_BATCHES: usize = 8;

impl DryRun {
    /// A copy that has settled, with many requests under way at once.
    pub fn after_replies_in_any_order(&self, rng: &mut impl Rng) -> Self {
        let mut copy = self.clone();
        copy.settle_in_any_order(rng);
        copy
    }

    /// A copy that has seen the world's edits one after the other, and acted on each.
    pub fn after_edits_in_any_order(&self, world: &World, rng: &mut impl Rng) -> serde_json::Result<Self> {
        let mut edits: Vec<_> = world.edits().collect();
        edits.shuffle(rng);
        // The garbage collector deletes these, after their placements.
        edits.sort_by_key(|(kind, ..)| *kind == Kind::PlacementDecision);
        let mut copy = self.clone();
        for batch in edits.chunks(edits.len().div_ceil(MOST_BATCHES).max(1)) {
            batch.iter().try_for_each(|&(kind, key, object)| copy.edit(kind, key, object))?;
            copy.settle_in_any_order(rng);
        }
        Ok(copy)
    }

    fn settle_in_any_order(&mut self, rng: &mut impl Rng) {
        // A busy controller takes in several replies before it evaluates again.
        let chance_of_another = if rng.random() { 0.0 } else { 0.75 };
        let mut under_way = Vec::new();
        loop {
            self.think();
            under_way.extend(std::iter::from_fn(|| self.engine.next_request()));
            if under_way.is_empty() {
                return;
            }
            while !under_way.is_empty() {
                let request = under_way.swap_remove(rng.random_range(0..under_way.len()));
                let reply = self.store.serve(&request);
                self.send(Event::Replied(request.id, reply));
                if !rng.random_bool(chance_of_another) {
                    break;
                }
            }
        }
    }
}
