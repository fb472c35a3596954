//! The invariants of overlap, the removal guard and a freeze, for runs whose settings turn them on.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use api::Kind;
use jiff::Timestamp;

use super::view::{self, Names};
use super::{Sim, key};
use crate::cache::PlacementId;
use crate::engine::placements::Published;
use crate::policy::MaxRemovals;

#[derive(Default)]
pub struct MoveLog {
    /// By the placement's UID, this process's unapproved removals of clusters that fail the predicate.
    guarded: BTreeMap<String, Vec<Timestamp>>,
    /// The clusters that each token was shown for.
    tokens: BTreeMap<String, Names>,
    pub tally: BTreeMap<&'static str, usize>,
}

pub fn selected(published: &Published) -> Names {
    let clusters = published.layout.clusters().filter(|name| !published.record.leaving.contains_key(*name));
    clusters.map(|name| name.to_string()).collect()
}

impl Sim {
    pub(super) fn is_frozen(&self, namespace: &str, spec: &api::PlacementSpec) -> bool {
        self.settings.freeze.of(namespace, self.hub.now).is_some() || spec.moves.freeze == Some(true)
    }

    /// For each placement, after an evaluation.
    pub(super) fn check_move(&mut self, id: PlacementId, old: &Published) {
        let (placement, now) = (&self.engine.model.placements[id], self.hub.now);
        let (key, new, cache) = (&placement.key, &placement.published, &self.engine.model.cache);
        if Arc::ptr_eq(&old.layout, &new.layout) {
            return;
        }
        let Some(spec) = api::effective_spec(&placement.object).ok().filter(|_| !placement.was_misconfigured()) else {
            return;
        };
        let (is_frozen, log) = (self.is_frozen(&key.namespace, &spec), &mut self.moves);
        let overlap = if spec.sticky.is_some() { Duration::ZERO } else { self.settings.moves.overlap };
        let is_lost =
            |cluster: &str| !self.seen.is_candidate(&key.namespace, cluster) || self.seen.repels(&spec, cluster);

        for (cluster, time) in new.record.leaving.iter().filter_map(|(cluster, time)| Some((cluster, (*time)?))) {
            if old.record.leaving.get(cluster) != Some(&Some(time)) {
                let is_whole =
                    selected(new).is_subset(&self.hub.view.union(key)) || self.excuses.meddled.contains_key(key);
                assert!(is_whole && time >= now + overlap, "the overlap of {cluster} in {key} begins early");
            }
        }
        let stays: Names = new.layout.clusters().map(|name| name.to_string()).collect();
        for cluster in old.layout.clusters().filter(|it| !stays.contains(&***it) && !is_lost(it)) {
            let is_over = old.record.leaving.get(cluster).copied().flatten().is_some_and(|time| time <= now);
            let passed_again = new.granted != old.granted;
            assert!(
                is_over || passed_again || placement.policy.quota.is_some() || overlap.is_zero(),
                "{key} leaves {cluster} without its overlap"
            );
            *log.tally.entry("overlaps").or_default() += usize::from(is_over);
        }

        let mut dropped = &selected(old) - &selected(new);
        dropped.retain(|cluster| !is_lost(cluster) && !old.passes_again);
        if spec.affinity == api::Affinity::default() {
            assert!(!is_frozen || dropped.is_empty(), "{key} drops {dropped:?} under a freeze");
        }
        let MaxRemovals::Clusters(most) = self.settings.moves.max_removals else { return };
        let approval = placement.object.metadata.annotations.get(api::APPROVE_ANNOTATION);
        let approved = approval.and_then(|token| log.tokens.get(token)).cloned().unwrap_or_default();
        let is_graced = |cluster| cache.id(cluster).is_some_and(|it| placement.moves.pins.graced.contains(it));
        let is_listed = |cluster| self.seen.is_listed(&key.namespace, &spec, cluster) || is_graced(cluster);
        let is_rejected = |cluster| !is_listed(cluster) || !self.seen.matches(&spec, cluster);
        let dropped: Names = dropped.iter().filter(|cluster| is_rejected(cluster)).cloned().collect();
        *log.tally.entry("approvals").or_default() += dropped.intersection(&approved).count();
        let unapproved = dropped.difference(&approved).count();
        let recent = log.guarded.entry(placement.uid.to_string()).or_default();
        recent.retain(|&time| now < time + Duration::from_secs(600));
        recent.extend(std::iter::repeat_n(now, unapproved));
        assert!(recent.len() <= most, "the guard lets {key} drop {dropped:?}, which makes {} of {most}", recent.len());
    }

    /// Before every evaluation. To take a placement back from another scheduler is a takeover, as a restart is.
    pub(super) fn note_handovers(&mut self) {
        for (_, placement) in self.engine.model.placements.iter().filter(|(_, it)| it.active().is_none()) {
            self.moves.guarded.remove(&*placement.uid);
        }
    }

    /// After every evaluation.
    pub(super) fn note_holds(&mut self) {
        let model = &self.engine.model;
        for hold in model.placements.iter().filter_map(|(_, it)| it.report()).flat_map(|report| &report.holds) {
            self.moves.tally.insert(hold.reason.name(), 1);
            if let Some(token) = &hold.token {
                self.moves
                    .tokens
                    .entry(token.clone())
                    .or_default()
                    .extend(hold.clusters.iter().map(|it| it.to_string()));
            }
        }
    }

    /// Whatever holds there are, a cluster that is tainted now is gone from every sound decision a moment later.
    pub(super) fn assert_lost_at_once(&mut self, cluster: &str, names: &[&str]) {
        self.stalled_kinds.clear();
        self.wait(5.0);
        self.taint(cluster, Some("outage"));
        self.wait(0.02);
        for name in names {
            let is_sound = self.hub.view.get(Kind::Placement, &key(name)).is_some()
                && !view::is_left_alone(self.hub.view.placement(&key(name)).unwrap())
                && self.problem(name).is_none();
            assert!(!is_sound || !self.hub.view.written(&key(name)).contains(cluster), "{name} keeps {cluster}");
        }
        self.taint(cluster, None);
    }
}
