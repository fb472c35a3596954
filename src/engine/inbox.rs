//! Routes what the watches deliver. A relist changes the model only by what differs.

use foldhash::HashSet;

use super::model::version_number;
use super::{Engine, Key, Object};
use crate::api::Kind;
use crate::fleet::Bits;
use crate::schedule::filters::taints;

/// How far the process has come with its first lists.
#[derive(Clone, Default)]
pub struct Start {
    listed: Vec<Kind>,
    done: bool,
}

impl Engine {
    pub(super) fn put(&mut self, object: Object) {
        let is_cluster = matches!(object, Object::Cluster(..));
        self.apply(object);
        if is_cluster {
            self.observe_outage();
        }
    }

    pub(super) fn delete(&mut self, kind: Kind, key: Key, version: &str) {
        match kind {
            Kind::PlacementDecision => self.watch_decision(key, version_number(version), None),
            Kind::Placement if self.is_stale_placement(&key, version) => {}
            _ => self.remove(kind, key),
        }
        if kind == Kind::ManagedCluster {
            self.observe_outage();
        }
    }

    pub(super) fn begin_list(&mut self, kind: Kind) {
        // The list will be newer than any reply so far, and after a restore of etcd its versions may be lower.
        match kind {
            Kind::PlacementDecision => self.decisions.expect_no_echoes(),
            Kind::Placement => self.model.ids.values().for_each(|&id| self.model.placements[id].version_floor = 0),
            _ => {}
        }
    }

    pub(super) fn end_list(&mut self, kind: Kind, objects: Vec<Object>, unreadable: Vec<Key>) {
        let listed: HashSet<Key> = objects.iter().map(|object| Key::of(object.metadata())).chain(unreadable).collect();
        let mut missing = self.known_keys(kind);
        missing.retain(|key| !listed.contains(key));
        missing.sort_unstable();
        drop(listed);
        missing.into_iter().for_each(|key| self.remove(kind, key));
        objects.into_iter().for_each(|object| self.apply(object));
        self.observe_outage();
        if !self.start.listed.contains(&kind) {
            self.start.listed.push(kind);
        }
    }

    /// Once the model is whole, looks for the traces of an outage brake that an earlier process had on.
    pub(super) fn finish_start(&mut self) {
        if self.start.done || !(self.model.leading || self.start.listed.len() == Kind::ALL.len()) {
            return;
        }
        self.start.done = true;
        let mut spared = Bits::default();
        for (id, _) in
            self.model.placements().filter(|(_, placement)| placement.ours && placement.policy.problem.is_none())
        {
            let cx = self.model.context(id);
            for &cluster in &cx.resident().published {
                if taints::untolerated(&cx, cluster).any(|taint| taint.is_unreachable()) {
                    spared.set(cluster, true);
                }
            }
        }
        self.model.outage.start_with(spared.len(), self.model.now);
        self.observe_outage();
    }

    fn apply(&mut self, object: Object) {
        let key = Key::of(object.metadata());
        match object {
            Object::Cluster(cluster, json) => self.put_cluster(*cluster, json),
            Object::Set(set) => self.change_set(&key.name, Some(&set.spec)),
            Object::Binding(_) => self.change_binding(&key, true),
            Object::Score(score) => self.change_scores(&key, Some((*score).into())),
            Object::Placement(placement) => {
                if !self.is_stale_placement(&key, &placement.metadata.resource_version) {
                    self.put_placement(key, *placement);
                }
            }
            Object::Decision(decision) => {
                self.watch_decision(key, version_number(&decision.metadata.resource_version), Some(decision));
            }
        }
    }

    fn remove(&mut self, kind: Kind, key: Key) {
        match kind {
            Kind::ManagedCluster => self.remove_cluster(&key.name),
            Kind::ManagedClusterSet => self.change_set(&key.name, None),
            Kind::ManagedClusterSetBinding => self.change_binding(&key, false),
            Kind::AddOnPlacementScore => self.change_scores(&key, None),
            Kind::Placement => self.remove_placement(&key),
            Kind::PlacementDecision => self.unlisted_decision(key),
        }
    }

    fn known_keys(&self, kind: Kind) -> Vec<Key> {
        let fleet = &self.model.fleet;
        match kind {
            Kind::ManagedCluster => fleet.present.iter().map(|id| Key::new("", fleet.name(id))).collect(),
            Kind::ManagedClusterSet => fleet.sets.names().map(|name| Key::new("", name)).collect(),
            Kind::ManagedClusterSetBinding => {
                fleet.sets.bindings().map(|(namespace, name)| Key::new(namespace, name)).collect()
            }
            Kind::AddOnPlacementScore => fleet.score_objects().map(|(cluster, name)| Key::new(cluster, name)).collect(),
            Kind::Placement => self.model.ids.keys().cloned().collect(),
            Kind::PlacementDecision => self.decisions.keys().cloned().collect(),
        }
    }

    fn is_stale_placement(&self, key: &Key, version: &str) -> bool {
        self.model.ids.get(key).is_some_and(|&id| version_number(version) < self.model.placements[id].version_floor)
    }
}
