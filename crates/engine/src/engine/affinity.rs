//! The graph of affinities: who follows whom, the cycles, and the priority that a placement takes from its followers.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::model::Model;
use super::queue::SchedulingQueue;
use crate::cache::{Name, PlacementId};
use crate::invalidate::RoomChange;
use crate::schedule::preemption;

type Leaders = BTreeMap<PlacementId, Vec<PlacementId>>;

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
        if model.placements[id].specs.iter().any(|compiled| !compiled.policy.affinity.is_empty()) {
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

    /// An edit that may preempt for its room lends its priority at once, or its victims could take that room back for ever.
    pub fn reprioritize(&mut self, model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId) {
        let edit = model.placements[id].specs.edit.as_deref().map(|edit| model.context_of(id, edit));
        let by_edit = edit.filter(|cx| cx.regrant && preemption::may_preempt(cx)).map(|cx| cx.policy.priority);
        let placement = &mut model.placements[id];
        let priority = placement.policy().priority.max(by_edit.unwrap_or(i32::MIN));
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
            // The leaders by the applied specs alone, or by the edits too.
            let leaders_by = |specs: usize| -> Leaders {
                let named = |id: PlacementId| {
                    let terms = model.placements[id].specs.iter().take(specs).flat_map(|it| &it.policy.affinity);
                    terms.filter_map(|term| model.placements.find(&namespace, &term.placement)).collect()
                };
                graph.followers.iter().map(|&id| (id, named(id))).collect()
            };
            let (mut leaders, by_applied) = (leaders_by(2), transitive_followers(&leaders_by(1)));
            let mut followers = transitive_followers(&leaders);
            let members: BTreeSet<_> = leaders.keys().chain(followers.keys()).copied().collect();
            for &id in members.union(&graph.members) {
                let (leaders, followers) = (leaders.remove(&id), followers.remove(&id));
                let is_applied_in_cycle = by_applied.get(&id).is_some_and(|followers| followers.contains(&id));
                link(model, queue, id, leaders.unwrap_or_default(), followers.unwrap_or_default(), is_applied_in_cycle);
            }
            graph.members = members;
            if !graph.followers.is_empty() {
                self.graphs.insert(namespace, graph);
            }
        }
    }
}

fn link(
    model: &mut Model,
    queue: &mut SchedulingQueue,
    id: PlacementId,
    leaders: Vec<PlacementId>,
    followers: Vec<PlacementId>,
    is_applied_in_cycle: bool,
) {
    // An edit that leaves the cycle must be applied, or the cycle would never end.
    let (namespace, edit) = (&model.placements[id].key.namespace, &model.placements[id].specs.edit);
    let mut edit_terms = edit.iter().flat_map(|edit| &edit.policy.affinity);
    let is_edit_in_cycle = edit_terms
        .any(|term| model.placements.find(namespace, &term.placement).is_some_and(|it| followers.contains(&it)));
    let inherited = followers.iter().map(|&other| model.placements[other].own_priority).max();
    let (placement, info) = (&mut model.placements[id], &mut model.cache.placements[id]);
    let (in_cycle, priority) = (followers.contains(&id), placement.own_priority.max(inherited.unwrap_or(i32::MIN)));
    let is_changed = (&info.leaders, placement.in_cycle, placement.specs.applied.is_in_cycle)
        != (&leaders, in_cycle, is_applied_in_cycle)
        || placement.specs.edit.as_ref().is_some_and(|edit| edit.is_in_cycle != is_edit_in_cycle);
    (info.leaders, info.followers, info.inherited_priority) = (leaders, followers, inherited);
    (placement.in_cycle, placement.specs.applied.is_in_cycle) = (in_cycle, is_applied_in_cycle);
    placement.specs.edit.iter_mut().for_each(|edit| edit.is_in_cycle = is_edit_in_cycle);
    if is_changed {
        queue.mark(model, id);
    }
    set_priority(model, queue, id, priority);
}

fn set_priority(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, priority: i32) {
    if std::mem::replace(&mut model.cache.placements[id].priority, priority) != priority {
        queue.reorder();
        queue.holder_changed(model, id);
        // A reservation bars only those behind its holder.
        model
            .cache
            .reservation
            .iter()
            .for_each(|reservation| queue.room_changed(model, reservation.cluster, &RoomChange::ANYTHING));
        if model.placements[id].specs.iter().any(|compiled| compiled.policy.preempts) {
            queue.mark(model, id);
        }
    }
}

fn transitive_followers(leaders: &Leaders) -> BTreeMap<PlacementId, Vec<PlacementId>> {
    let mut followers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &follower in leaders.keys() {
        let mut unvisited = vec![follower];
        while let Some(next) = unvisited.pop() {
            for &leader in leaders.get(&next).into_iter().flatten() {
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
