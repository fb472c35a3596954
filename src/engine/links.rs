//! The graph of affinities: who follows whom, the cycles, and the priority that a placement takes from its followers.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::Engine;
use super::evaluation::says_misconfigured;
use crate::fleet::{Name, PlacementId};

#[derive(Clone, Default)]
struct Graph {
    /// The placements that have affinity.
    followers: BTreeSet<PlacementId>,
    /// Those, and the ones that they name, as of the last relinking.
    members: BTreeSet<PlacementId>,
}

/// A namespace without affinities has no graph, and costs nothing.
#[derive(Clone, Default)]
pub struct Links {
    graphs: HashMap<Name, Graph>,
    stale: BTreeSet<Name>,
}

impl Links {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.graphs.is_empty() && self.stale.is_empty()
    }

    /// A placement came, went or changed.
    pub fn note(&mut self, namespace: &Name, id: PlacementId, has_affinity: bool) {
        if has_affinity {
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
}

impl Engine {
    /// A placement that is misconfigured or left alone has the priority of its record, if it has one.
    pub(super) fn reprioritize(&mut self, id: PlacementId) {
        let placement = &mut self.model.placements[id];
        let report = placement.duty.as_ref().and_then(|duty| duty.report.as_ref());
        let misconfigured = report.map_or_else(|| says_misconfigured(&placement.object), |it| it.problem.is_some());
        let sound = placement.ours && placement.policy.problem.is_none() && !placement.in_cycle && !misconfigured;
        let record = placement.granted.as_ref().filter(|_| !sound);
        let priority = record.map_or(placement.policy.priority, |grant| grant.priority);
        if std::mem::replace(&mut placement.own_priority, priority) == priority {
            return;
        }
        let namespace = &placement.key.namespace;
        if self.links.graphs.get(namespace).is_some_and(|graph| graph.members.contains(&id)) {
            self.links.stale.insert(namespace.clone());
        } else {
            self.set_priority(id, priority);
        }
    }

    pub(super) fn relink(&mut self) {
        while let Some(namespace) = self.links.stale.pop_first() {
            let Some(mut graph) = self.links.graphs.remove(&namespace) else { continue };
            let named = |id: PlacementId| -> Vec<_> {
                let terms = self.model.placements[id].policy.affinity.iter();
                terms.map(|term| self.model.find(&namespace, &term.placement)).collect()
            };
            let mut leaders: BTreeMap<_, _> = graph.followers.iter().map(|&id| (id, named(id))).collect();
            let mut followers = transitive_followers(&leaders);
            let members: BTreeSet<_> = leaders.keys().chain(followers.keys()).copied().collect();
            for &id in members.union(&graph.members) {
                self.link(id, leaders.remove(&id).unwrap_or_default(), followers.remove(&id).unwrap_or_default());
            }
            let in_cycles: Vec<_> = members.iter().copied().filter(|&id| self.model.placements[id].in_cycle).collect();
            graph.members = members;
            if !graph.followers.is_empty() {
                self.links.graphs.insert(namespace, graph);
            }
            in_cycles.into_iter().for_each(|id| self.reprioritize(id));
        }
    }

    fn link(&mut self, id: PlacementId, leaders: Vec<Option<PlacementId>>, followers: Vec<PlacementId>) {
        let placements = &mut self.model.placements;
        let priority =
            followers.iter().map(|&other| placements[other].own_priority).fold(placements[id].own_priority, i32::max);
        let in_cycle = followers.contains(&id);
        let resident = &mut self.model.fleet.residents[id];
        resident.followers = followers;
        if resident.leaders != leaders || placements[id].in_cycle != in_cycle {
            (resident.leaders, placements[id].in_cycle) = (leaders, in_cycle);
            self.mark(id);
        }
        self.set_priority(id, priority);
    }

    fn set_priority(&mut self, id: PlacementId, priority: i32) {
        if std::mem::replace(&mut self.model.fleet.residents[id].priority, priority) != priority {
            self.agenda.reorder();
            self.holder_changed(id);
            if self.model.placements[id].policy.preempts {
                self.mark(id);
            }
        }
    }

    /// The placements whose own affinity names this one.
    pub(super) fn direct_followers(&self, id: PlacementId) -> Vec<PlacementId> {
        let residents = &self.model.fleet.residents;
        residents[id].followers.iter().copied().filter(|&other| residents[other].leaders.contains(&Some(id))).collect()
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
