//! A cluster is held until no decision object lists it, so objects whose placement is gone still hold their room.
//! They do so by the first object's state and only on their namespace's candidates, and hold nothing once that object
//! has gone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::allocations::set_allocations;
use super::decisions::DecisionCache;
use super::model::Model;
use super::protocol::Key;
use super::queue::SchedulingQueue;
use super::timers::Timer;
use crate::cache::{Allocation, Name, PlacementId, Requests, Tenure};
use crate::clock::Monotonic;

const DOUBT_LASTS: Duration = Duration::from_secs(60);

/// Holds the room of one missing placement. It has no name in the store, and is never evicted.
#[derive(Clone, Default)]
struct StandIn {
    id: Option<PlacementId>,
    /// What the placement held when it was deleted with a write under way, or in doubt.
    in_flight: Vec<(Name, Arc<Requests>)>,
    /// A write failed that may have landed, and no one reads the object again. Until then, the watch may show it.
    in_doubt_until: Option<Monotonic>,
}

#[derive(Clone, Default)]
pub struct Orphans {
    stand_ins: HashMap<Key, StandIn>,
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

    pub fn note_all(&mut self) {
        self.stale.extend(self.stand_ins.keys().cloned());
    }

    /// The placement is deleted.
    pub fn inherit(&mut self, model: &Model, id: PlacementId, is_writing: bool, is_in_doubt: bool) {
        let placement = &model.placements[id];
        let stand_in = self.stand_ins.entry(placement.key.clone()).or_default();
        if is_in_doubt {
            stand_in.in_doubt_until = Some(model.now.monotonic + DOUBT_LASTS);
        }
        let held = model.cache.allocations_of(id).into_iter().filter(|_| is_writing || is_in_doubt);
        stand_in.in_flight.extend(held.map(|(cluster, it)| (model.cache.name(cluster).clone(), it.requests)));
        self.note(placement.key.clone());
    }

    pub fn note_reply(&mut self, placement: &Key, may_have_landed: bool, now: Monotonic) {
        if let Some(stand_in) = self.stand_ins.get_mut(placement) {
            match stand_in.in_doubt_until {
                None if may_have_landed => stand_in.in_doubt_until = Some(now + DOUBT_LASTS),
                None => stand_in.in_flight.clear(),
                Some(_) => {}
            }
            self.note(placement.clone());
        }
    }

    pub fn refresh(&mut self, model: &mut Model, queue: &mut SchedulingQueue, decisions: &DecisionCache) {
        while let Some(key) = self.stale.pop_first() {
            let mut stand_in = self.stand_ins.remove(&key).unwrap_or_default();
            match stand_in.in_doubt_until.filter(|_| !stand_in.in_flight.is_empty()) {
                Some(end) if end <= model.now.monotonic => stand_in = StandIn { id: stand_in.id, ..StandIn::default() },
                Some(end) => model.timers.waits.set_no_later_than(Timer::Doubt, end),
                None => stand_in.in_doubt_until = None,
            }
            let stored = decisions.stored_state(&key, None).decode();
            let listed = decisions.orphaned_clusters(&key).into_iter();
            let listed = listed.filter_map(|(cluster, share)| Some((cluster, stored.holding(share)?)));
            let in_flight =
                stand_in.in_flight.iter().filter_map(|(name, it)| Some((model.cache.id(name)?, it.clone())));
            let mut held: BTreeMap<_, Allocation> = BTreeMap::new();
            for (cluster, requests) in listed.chain(in_flight) {
                let requests = held.get(&cluster).map_or(requests.clone(), |it| requests.merged(&it.requests).into());
                held.insert(cluster, Allocation { requests, tenure: Tenure::Published, shrinks_to: None });
            }
            let is_over = held.is_empty();
            held.retain(|&cluster, _| model.cache.sets.is_available(&key.namespace, cluster));
            if stand_in.id.is_none() && !is_over {
                let id = *stand_in.id.insert(model.add_stand_in(&key));
                queue.reset(model, id);
            }
            let Some(id) = stand_in.id else { continue };
            set_allocations(model, queue, id, held);
            match is_over {
                true => model.free_placement(id),
                false => _ = self.stand_ins.insert(key, stand_in),
            }
        }
    }
}
