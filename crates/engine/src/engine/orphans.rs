//! Decision objects that have no owner and no placement still hold their room, as in the middle of a restore.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::assume;
use super::decisions::DecisionCache;
use super::model::Model;
use super::protocol::Key;
use super::queue::SchedulingQueue;
use crate::cache::{Allocation, PlacementId, Tenure};

/// Each missing placement that holds room has a stand-in, which has no name in the store and is never evicted.
#[derive(Clone, Default)]
pub struct Orphans {
    stand_ins: HashMap<Key, PlacementId>,
    stale: BTreeSet<Key>,
}

impl Orphans {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.stand_ins.is_empty() && self.stale.is_empty()
    }

    /// An object that would be this placement's has changed.
    pub fn note(&mut self, placement: Key) {
        self.stale.insert(placement);
    }

    pub fn refresh(&mut self, model: &mut Model, queue: &mut SchedulingQueue, decisions: &DecisionCache) {
        while let Some(key) = self.stale.pop_first() {
            let held = decisions.orphaned(&key);
            if held.is_some() && !self.stand_ins.contains_key(&key) {
                let id = model.add_stand_in(&key);
                queue.reset(model, id);
                self.stand_ins.insert(key.clone(), id);
            }
            let Some(&id) = self.stand_ins.get(&key) else { continue };
            let allocations = held.iter().flat_map(|(requests, clusters)| {
                let allocation =
                    Allocation { requests: Arc::clone(requests), tenure: Tenure::Published, shrinks_to: None };
                clusters.iter().map(move |&cluster| (cluster, allocation.clone()))
            });
            assume::set_allocations(model, queue, id, allocations.collect());
            if held.is_none() {
                self.stand_ins.remove(&key);
                model.free_placement(id);
            }
        }
    }
}
