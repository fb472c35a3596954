//! The graph of affinities: who follows whom, the cycles, and the priority that a placement takes from its followers.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::model::Model;
use super::queue::SchedulingQueue;
use crate::cache::{Name, PlacementId};

#[derive(Clone, Default)]
struct Graph {
    /// The placements that have affinity.
    followers: BTreeSet<PlacementId>,
    /// Those, and the ones that they name, as of the last relinking.
    members: BTreeSet<PlacementId>,
}

/// A namespace without affinities has no graph, and costs nothing.
#[derive(Clone, Default)]
pub struct AffinityGraph {
    graphs: HashMap<Name, Graph>,
    stale: BTreeSet<Name>,
}

impl AffinityGraph {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.graphs.is_empty() && self.stale.is_empty()
    }

    /// A placement came, went or changed.
    pub fn note(&mut self, model: &Model, id: PlacementId) {
        let namespace = &model.placements[id].key.namespace;
        if !model.placements[id].policy.affinity.is_empty() {
            self.graphs.entry(namespace.clone()).or_default().followers.insert(id);
        } else if let Some(graph) = self.graphs.get_mut(namespace) {
            graph.followers.remove(&id);
        } else {
            return;
        }
        self.stale.insert(namespace.clone());
    }

    pub fn forget(&mut self, namespace: &Name, id: PlacementId) {
        if let Some(graph) = self.graphs.get_mut(namespace) {
            graph.members.remove(&id);
        }
    }

    /// A placement that is misconfigured or left alone has the priority of its record, if it has one.
    pub fn reprioritize(&mut self, model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId) {
        let placement = &mut model.placements[id];
        let sound = placement.is_ours()
            && placement.policy.problem.is_none()
            && !placement.in_cycle
            && !placement.was_misconfigured();
        let record = placement.published.granted.as_ref().filter(|_| !sound);
        let limits = model.settings.tenants.of(&placement.key.namespace);
        let priority = limits.cap(record.map_or(placement.policy.priority, |granted| granted.priority));
        if std::mem::replace(&mut placement.own_priority, priority) == priority {
            return;
        }
        let namespace = &placement.key.namespace;
        if self.graphs.get(namespace).is_some_and(|graph| graph.members.contains(&id)) {
            self.stale.insert(namespace.clone());
        } else {
            set_priority(model, queue, id, priority);
        }
    }

    /// Brings the cache's links up to date for the namespaces that have changed.
    pub fn relink(&mut self, model: &mut Model, queue: &mut SchedulingQueue) {
        while let Some(namespace) = self.stale.pop_first() {
            let Some(mut graph) = self.graphs.remove(&namespace) else { continue };
            let named = |id: PlacementId| -> Vec<_> {
                let terms = model.placements[id].policy.affinity.iter();
                terms.map(|term| model.placements.find(&namespace, &term.placement)).collect()
            };
            let mut leaders: BTreeMap<_, _> = graph.followers.iter().map(|&id| (id, named(id))).collect();
            let mut followers = transitive_followers(&leaders);
            let members: BTreeSet<_> = leaders.keys().chain(followers.keys()).copied().collect();
            for &id in members.union(&graph.members) {
                let (leaders, followers) = (leaders.remove(&id), followers.remove(&id));
                link(model, queue, id, leaders.unwrap_or_default(), followers.unwrap_or_default());
            }
            let in_cycles: Vec<_> = members.iter().copied().filter(|&id| model.placements[id].in_cycle).collect();
            graph.members = members;
            if !graph.followers.is_empty() {
                self.graphs.insert(namespace, graph);
            }
            in_cycles.into_iter().for_each(|id| self.reprioritize(model, queue, id));
        }
    }
}

fn link(
    model: &mut Model,
    queue: &mut SchedulingQueue,
    id: PlacementId,
    leaders: Vec<Option<PlacementId>>,
    followers: Vec<PlacementId>,
) {
    let placements = &mut model.placements;
    let priority =
        followers.iter().map(|&other| placements[other].own_priority).fold(placements[id].own_priority, i32::max);
    let in_cycle = followers.contains(&id);
    let info = &mut model.cache.placements[id];
    info.followers = followers;
    if info.leaders != leaders || placements[id].in_cycle != in_cycle {
        (info.leaders, placements[id].in_cycle) = (leaders, in_cycle);
        queue.mark(model, id);
    }
    set_priority(model, queue, id, priority);
}

fn set_priority(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, priority: i32) {
    if std::mem::replace(&mut model.cache.placements[id].priority, priority) != priority {
        queue.reorder();
        queue.holder_changed(model, id);
        // A reservation bars only those behind its holder.
        model.cache.reservation.iter().for_each(|reservation| queue.room_changed(model, reservation.cluster));
        if model.placements[id].policy.preempts {
            queue.mark(model, id);
        }
    }
}

fn transitive_followers(
    leaders: &BTreeMap<PlacementId, Vec<Option<PlacementId>>>,
) -> BTreeMap<PlacementId, Vec<PlacementId>> {
    let mut followers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &follower in leaders.keys() {
        let mut unvisited = vec![follower];
        while let Some(next) = unvisited.pop() {
            for &leader in leaders.get(&next).into_iter().flatten().flatten() {
                let known = followers.entry(leader).or_default();
                if known.last() != Some(&follower) {
                    known.push(follower);
                    unvisited.push(leader);
                }
            }
        }
    }
    followers
}
