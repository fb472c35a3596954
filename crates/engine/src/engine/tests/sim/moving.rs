//! The invariants of overlap, the removal guard and a freeze, for runs whose settings turn them on.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use api::{Key, Kind};
use jiff::Timestamp;

use super::view::{self, Names};
use super::{Sim, key};
use crate::cache::PlacementId;
use crate::engine::published::Published;
use crate::policy::MaxRemovals;

#[derive(Clone, Default)]
pub struct MoveLog {
    /// By placement, the unapproved removals of clusters that fail the predicate, as this process has made or read them.
    guarded: BTreeMap<Key, BTreeMap<String, Timestamp>>,
    /// The clusters that each token was shown for.
    pub tokens: BTreeMap<String, Names>,
    pub tally: BTreeMap<&'static str, usize>,
}

pub fn selected(published: &Published) -> Names {
    let clusters = published.layout().clusters().filter(|name| !published.state().leaving.contains_key(*name));
    clusters.map(|name| name.to_string()).collect()
}

pub fn applied(published: &Published) -> Option<api::PlacementSpec> {
    published.state().spec.as_ref().map(|spec| spec.parse())
}

impl Sim {
    pub(super) fn is_frozen(&self, namespace: &str, spec: &api::PlacementSpec) -> bool {
        self.settings.freeze.of(namespace, self.hub.now).is_some() || spec.moves.freeze == Some(true)
    }

    /// For each placement, after an evaluation.
    pub(super) fn check_move(&mut self, id: PlacementId, old: &Published) {
        let (placement, now) = (&self.engine.model.placements[id], self.hub.now);
        let (key, new, seen) = (&placement.key, &placement.published, &self.seen);
        if placement.active().is_none() {
            self.moves.guarded.remove(key);
        }
        let Some((before, spec)) = applied(old).zip(applied(new)).filter(|_| !Arc::ptr_eq(old.layout(), new.layout()))
        else {
            return;
        };
        let (is_frozen, is_guarded) = (self.is_frozen(&key.namespace, &spec), self.settings.moves.guard);
        let is_sticky = before.sticky.is_some() || spec.sticky.is_some();
        let has_overlap = !is_sticky && spec.moves.overlap.is_none();
        let overlap = self.settings.moves.overlap.filter(|_| has_overlap).unwrap_or_default();
        let is_lost = |cluster: &str| !seen.is_candidate(&key.namespace, cluster) || seen.repels(&before, cluster);
        let terms = |it: &Published| (it.state().requests().cloned(), it.state().each().cloned());
        let (old_leaving, has_new_terms) = (&old.state().leaving, terms(new) != terms(old));
        for (cluster, time) in new.state().leaving.iter().filter_map(|(cluster, time)| Some((cluster, (*time)?))) {
            if old_leaving.get(cluster) != Some(&Some(time)) {
                let is_whole =
                    selected(new).is_subset(&self.hub.view.union(key)) || self.excuses.meddled.contains_key(key);
                assert!(is_whole && time >= now + overlap, "the overlap of {cluster} in {key} begins early");
            }
        }
        let stays: Names = new.layout().clusters().map(|name| name.to_string()).collect();
        for cluster in old.layout().clusters().filter(|it| !stays.contains(&***it) && !is_lost(it)) {
            let is_over = old_leaving.get(cluster).copied().flatten().is_some_and(|time| time <= now) && !is_frozen;
            let may_skip = has_new_terms || placement.policy().quota.is_some() || overlap.is_zero();
            let is_given_up = !old_leaving.contains_key(cluster) && self.may_give_up(key, old, cluster);
            assert!(is_over || may_skip || is_given_up, "{key} leaves {cluster} without its overlap");
            *self.moves.tally.entry("given up").or_default() += usize::from(is_given_up);
            *self.moves.tally.entry("overlaps").or_default() += usize::from(is_over);
        }
        let never_waits = |spec: &api::PlacementSpec| api::PlacementSpec {
            moves: Default::default(),
            number_of_clusters: None,
            ..spec.clone()
        };
        assert!(!is_frozen || never_waits(&before) == never_waits(&spec), "{key} is edited under a freeze");

        let (had, has) = (selected(old), selected(new));
        let is_rejected =
            |cluster: &str| !seen.is_listed(&key.namespace, &spec, cluster) || !seen.matches(&spec, cluster);
        let has_affinity = spec.affinity != api::Affinity::default();
        let mut dropped = &had - &has;
        for cluster in
            dropped.iter().filter(|it| seen.is_candidate(&key.namespace, it) && !is_rejected(it) && !has_affinity)
        {
            let Some(since) = seen.silent_since(cluster) else { continue };
            assert!(since + self.settings.unreachable_grace <= now, "{key} drops {cluster} in its grace");
            let well = |clusters: &Names| clusters.iter().filter(|it| seen.silent_since(it).is_none()).count();
            let is_replaced = spec.number_of_clusters.is_some_and(|it| has.len() >= it as usize)
                || !has.is_subset(&had)
                || (spec.replicas.is_some() && well(&has) > 0);
            let is_spare = spec.sticky.is_none() && well(&had) * 2 >= had.len();
            assert!(!is_guarded || is_replaced || is_spare, "{key} drops the silent {cluster} for nothing");
            *self.moves.tally.entry("failovers").or_default() += 1;
        }
        dropped.retain(|cluster| !is_lost(cluster));
        assert!(!is_frozen || has_affinity || dropped.is_empty(), "{key} drops {dropped:?} under a freeze");

        let approval = placement.object.metadata.annotations.get(api::APPROVE_ANNOTATION);
        let approved = approval.and_then(|token| self.moves.tokens.get(token)).cloned().unwrap_or_default();
        dropped.retain(|cluster| is_rejected(cluster) || seen.evicts(&spec, cluster));
        *self.moves.tally.entry("approvals").or_default() += dropped.intersection(&approved).count();
        // What an earlier turn let pass was judged then.
        let was_passed = |cluster: &str| {
            serde_json::to_value(old.state()).unwrap()["passedMismatches"]
                .as_array()
                .is_some_and(|all| all.contains(&cluster.into()))
        };
        dropped
            .retain(|cluster| !approved.contains(cluster) && !was_passed(cluster) && (!has_affinity || before != spec));
        if is_guarded && !dropped.is_empty() {
            assert!(!is_sticky || has_affinity, "the guard lets the sticky {key} drop {dropped:?}");
            let is_meant = had.len() == 1
                && (never_waits(&before) == never_waits(&spec)
                    || dropped.iter().all(|it| !seen.passes(&key.namespace, &before, it)));
            assert!(!has.is_empty() || is_meant || has_affinity, "the guard lets {key} drop {dropped:?}, and be empty");
        }
        let MaxRemovals::Clusters(most) = self.settings.moves.max_removals else { return };
        let recent = self.moves.guarded.entry(key.clone()).or_default();
        recent.retain(|_, &mut time| now < time + Duration::from_secs(600));
        recent.extend(dropped.iter().filter(|_| !has_affinity).map(|cluster| (cluster.clone(), now)));
        assert!(recent.len() <= most, "the guard lets {key} drop {dropped:?}, which makes {} of {most}", recent.len());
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
        if self.hub.view.get(Kind::ManagedCluster, &Key::new("", cluster)).is_none() {
            return;
        }
        let had: Vec<_> = names.iter().filter(|name| self.has_decided_on(&key(name), cluster)).collect();
        self.taint(cluster, Some("outage"));
        self.wait(0.02);
        for name in had {
            let is_sound = self.hub.view.get(Kind::Placement, &key(name)).is_some()
                && !view::is_left_alone(self.hub.view.placement(&key(name)).unwrap())
                && self
                    .engine
                    .context(&key(name))
                    .is_some_and(|cx| self.engine.model.placements[cx.id].specs.applied.problem().is_none());
            assert!(!is_sound || !self.hub.view.written(&key(name)).contains(cluster), "{name} keeps {cluster}");
        }
        self.taint(cluster, None);
    }

    /// A cluster that someone else has put into an object goes with the next repair.
    fn has_decided_on(&self, placement: &Key, cluster: &str) -> bool {
        let placements = &self.engine.model.placements;
        placements
            .id(placement)
            .is_some_and(|id| placements[id].published.layout().clusters().any(|it| **it == *cluster))
    }
}
