//! Applies changes of the fleet, and finds the placements that each one touches.

use std::sync::Arc;

use super::timers::Timer;
use super::{Engine, Key};
use crate::api;
use crate::fleet::{Bits, Cluster, ClusterId, Name, PlacementId, ScoreSet};
use crate::schedule::filters::{self, taints};
use crate::schedule::{Cause, Rival, Sight};

impl Engine {
    pub(super) fn put_cluster(&mut self, wire: api::ManagedCluster, json: Arc<str>) {
        let id = self.model.fleet.intern(&wire.metadata.name);
        self.change_cluster(id, Some(wire.into()));
        self.model.fleet.set_json(id, json);
    }

    pub(super) fn remove_cluster(&mut self, name: &str) {
        if let Some(id) = self.model.fleet.id(name) {
            self.change_cluster(id, None);
            self.wake_waiting();
        }
    }

    fn change_cluster(&mut self, cluster: ClusterId, new: Option<Cluster>) {
        let old = self.model.fleet.cluster(cluster);
        if old == new.as_ref() {
            return;
        }
        let resized = old.zip(new.as_ref()).is_some_and(|(old, new)| old.allocatable != new.allocatable);
        self.finish_sweep_of(cluster);
        let span = if self.model.leading { self.model.placements.span() } else { 0 };
        let settled = (0..span).filter(|&id| self.agenda[id].settled);
        let sights: Vec<_> = settled.map(|id| (id, Sight::of(&self.model.context(id), cluster))).collect();
        self.model.fleet.set_cluster(cluster, new);

        for (id, before) in sights {
            let cx = self.model.context(id);
            let after = Sight::of(&cx, cluster);
            if cx.fleet.tainted.contains(cluster)
                && cx.is_candidate(cluster)
                && let Some(time) = taints::next_change(&cx, cluster, cx.is_published(cluster))
            {
                self.timers.set_no_later_than(Timer::Expiry(id), time);
            }
            if before == after {
                continue;
            }
            let explains = self.agenda[id].memo.as_ref().is_none_or(|memo| memo.explains());
            if before.moved_anchor(&after) {
                self.mark_with_leaders(id, cluster);
            } else if cx.is_published(cluster) {
                self.mark(id);
            } else if explains || !(before.is_hopeless() && after.is_hopeless()) {
                self.agenda.suspect(&self.model, id, cluster, Cause::Facts);
            }
        }
        if resized {
            self.room_changed(cluster);
        }
    }

    /// A leader that uses CEL may be about to leave the cluster, and its follower must wait to see.
    fn mark_with_leaders(&mut self, id: PlacementId, cluster: ClusterId) {
        let model = &self.model;
        let leaders = model.fleet.residents[id].leaders.iter().flatten().copied().filter(|&leader| {
            !model.placements[leader].policy.expressions.is_empty()
                && model.fleet.residents[leader].has_published(cluster)
        });
        leaders.chain([id]).for_each(|id| self.agenda.mark(id, model.now));
    }

    pub(super) fn change_scores(&mut self, key: &Key, scores: Option<ScoreSet>) {
        let cluster = self.model.fleet.intern(&key.namespace);
        self.model.fleet.set_scores(cluster, &key.name, scores);
        self.refresh_scores(cluster);
    }

    pub(super) fn refresh_scores(&mut self, cluster: ClusterId) {
        self.finish_sweep_of(cluster);
        let now = self.model.now;
        self.timers.set(Timer::ScoreExpiry(cluster), self.model.fleet.next_score_expiry(cluster, now));
        let mut rival = Rival::new(&self.model.fleet, cluster);
        let changes = self.model.fleet.refresh_scores(cluster, now);
        for (column, old) in changes.into_iter().filter(|_| self.model.leading) {
            let (model, columns) = (&self.model, &self.model.fleet.columns);
            let came_or_went = old.is_some() != columns[column].present.contains(cluster);
            let moved = old.unwrap_or(0) != columns[column].value(cluster);
            for &id in columns.users(column) {
                if came_or_went && model.placements[id].policy.require_scores {
                    self.agenda.suspect(model, id, cluster, Cause::Facts);
                } else if moved {
                    self.agenda.suspect_score(model, id, cluster, &mut rival);
                }
            }
        }
    }

    pub(super) fn change_set(&mut self, name: &Name, spec: Option<&api::ManagedClusterSetSpec>) {
        let sets = &self.model.fleet.sets;
        let before = self.candidates_where(|namespace| sets.is_bound(namespace, name));
        if self.model.fleet.set_cluster_set(name, spec) {
            self.rescope(before);
        }
    }

    pub(super) fn change_binding(&mut self, key: &Key, exists: bool) {
        if self.model.fleet.sets.set_binding(&key.namespace, &key.name, exists) {
            self.rescope(self.candidates_where(|namespace| *namespace == *key.namespace));
        }
    }

    /// The placements in some namespaces, each with the candidates that its present scope gives.
    fn candidates_where(&self, wanted: impl Fn(&str) -> bool) -> Vec<(PlacementId, Bits)> {
        let placements = self.model.placements().filter(|(_, placement)| wanted(&placement.key.namespace));
        placements.map(|(id, placement)| (id, self.model.fleet.sets.candidates(&placement.scope))).collect()
    }

    /// A set or binding calls for an evaluation only if it brings or takes a cluster that counts, or changes the status.
    fn rescope(&mut self, before: Vec<(PlacementId, Bits)>) {
        for (id, had) in before {
            let placement = &mut self.model.placements[id];
            let scope = self.model.fleet.sets.scope(&placement.key.namespace, &placement.policy.cluster_sets);
            let old = std::mem::replace(&mut placement.scope, scope);
            let cx = self.model.context(id);
            let has = cx.fleet.sets.candidates(cx.scope);
            let mut changed = has.clone();
            changed.add(&had);
            changed.subtract(&has.and(&had));
            let explains = self.agenda[id].memo.as_ref().is_none_or(|memo| memo.explains());
            let counts = |cluster| explains || filters::check(&cx, cluster).is_none_or(|why| why.is_resolvable());
            if !old.reports_as(cx.scope) || changed.iter().any(counts) {
                self.mark(id);
            } else {
                // A new candidate may need a CEL verdict that only the placement's turn asks for.
                self.agenda.enqueue(id);
            }
        }
    }

    pub(super) fn observe_outage(&mut self) {
        let model = &mut self.model;
        let was_on = model.outage.brake_is_on();
        model.outage.observe(model.fleet.unreachable.len(), model.fleet.present.len(), model.now);
        self.timers.set(Timer::Recovery, model.outage.recovery_end());
        if was_on && !model.outage.brake_is_on() {
            for (id, placement) in model.placements() {
                let mut published = model.fleet.residents[id].published.iter();
                if placement.policy.require_scores
                    || published.any(|&cluster| model.fleet.unreachable.contains(cluster))
                {
                    self.agenda.mark(id, model.now);
                }
            }
        }
    }
}
