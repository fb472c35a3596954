//! The invariant of readiness: no voluntary move lowers a reported placement's number of ready copies.
//!
//! Each placement has a floor. It rises with the ready copies on selected clusters, and falls only by what is no move:
//! a copy that fails, a cluster that is lost, or a placement that asks for fewer.

use std::collections::BTreeMap;

use api::{Key, PlacementSpec};

use super::moving::{applied, selected};
use super::{Names, Sim};
use crate::cache::{Name, PlacementId};
use crate::engine::published::Published;
use crate::moves::given_up;

#[derive(Clone, Default)]
pub struct Floors(BTreeMap<Key, Floor>);

#[derive(Clone, Default)]
struct Floor {
    /// The placement's UID, and the version at which someone else last changed its objects.
    life: (Name, Option<u64>),
    copies: usize,
    /// The published clusters that were ready at the last look.
    ready: Names,
    /// The clusters whose moves began while nothing reported on the placement, or while it never ran twice.
    unguarded: Names,
}

fn published(it: &Published) -> Names {
    it.layout().clusters().map(|name| name.to_string()).collect()
}

pub(super) fn never_runs_twice(spec: &PlacementSpec) -> bool {
    spec.moves.overlap.as_deref().map_or(spec.sticky.is_some(), |overlap| overlap == "0s")
}

impl Sim {
    /// For each placement, after an evaluation. It has lost the clusters `preempted` to another.
    pub(super) fn check_readiness(&mut self, id: PlacementId, old: &Published, preempted: &Names) {
        let (placement, seen, consumers) = (&self.engine.model.placements[id], &self.seen, &self.consumers);
        let (key, new) = (&placement.key, &placement.published);
        let life = (placement.uid.clone(), self.excuses.meddled.get(key).copied());
        let floor = self.floors.0.entry(key.clone()).or_default();
        if floor.life != life {
            *floor = Floor { life, unguarded: &published(old) - &selected(old), ..Floor::default() };
        }
        let Some((before, spec)) = applied(old).zip(applied(new)) else { return };
        let ready = |mut clusters: Names| {
            clusters.retain(|cluster| consumers.is_ready(key, cluster) && seen.silent_since(cluster).is_none());
            clusters
        };
        let (was_ready, is_ready) = (ready(published(old)), ready(published(new)));
        floor.copies = floor.copies.saturating_sub(floor.ready.difference(&was_ready).count());

        let (had, has) = (selected(old), selected(new));
        let is_reported = published(old).iter().any(|cluster| consumers.has_report(key, cluster));
        if !is_reported || never_runs_twice(&before) || never_runs_twice(&spec) {
            floor.unguarded.extend(&had - &has);
        }
        let is_unwanted = |cluster: &String| {
            !seen.passes(&key.namespace, &spec, cluster)
                || spec.affinity != Default::default()
                || spec.replicas.is_some()
        };
        let is_lost = |cluster: &str| {
            preempted.contains(cluster) || !seen.is_candidate(&key.namespace, cluster) || seen.repels(&before, cluster)
        };
        let has_too_many = spec.number_of_clusters.is_some_and(|number| had.len() > number as usize);
        let asks_for_fewer =
            before != spec || has_too_many || had.difference(&has).any(|it| is_unwanted(it) && !is_lost(it));
        if asks_for_fewer && has.len() < had.len() {
            // Ranking says which clusters stay, whether or not they are the ready ones.
            floor.copies = floor.copies.min(ready(&had & &has).len() + has.difference(&had).count());
        } else if before != spec && spec.number_of_clusters != before.number_of_clusters {
            floor.copies = floor.copies.min(has.len());
        }
        let approval = placement.object.metadata.annotations.get(api::APPROVE_ANNOTATION);
        let approved = approval.and_then(|token| self.moves.tokens.get(token)).cloned().unwrap_or_default();
        floor.unguarded.extend(approved.intersection(&(&published(old) - &had)).cloned());
        let lacks_room = new.state().requests() != old.state().requests()
            || (placement.policy().quota.is_some() && new.state().requests().is_some());
        let excused =
            was_ready.difference(&is_ready).filter(|it| lacks_room || is_lost(it) || floor.unguarded.contains(*it));
        floor.copies = floor.copies.saturating_sub(excused.count());

        assert!(
            is_ready.len() >= floor.copies,
            "{key} goes from {was_ready:?} to {is_ready:?}, below {}",
            floor.copies
        );
        let has_ended_a_wait = was_ready.difference(&is_ready).any(|it| old.state().awaits_readiness_for(it));
        *self.moves.tally.entry("waits for readiness").or_default() +=
            usize::from(has_ended_a_wait && floor.copies > 0);
        // A standby goes by its watch, which may yet have to show that a move has begun.
        if placement.active().is_some() {
            floor.copies = floor.copies.max(ready(has).len());
        }
        floor.unguarded.retain(|it| published(new).contains(it) || self.hub.view.written(key).contains(it));
        floor.ready = is_ready;
    }

    /// Whether the cluster is a replacement that isn't ready, or one that a crash kept from going when it wasn't.
    pub(super) fn may_give_up(&self, key: &Key, old: &Published, cluster: &str) -> bool {
        let is_ready = self.consumers.is_ready(key, cluster) && self.seen.silent_since(cluster).is_none();
        (old.state().awaits_readiness() && !is_ready)
            || given_up(old.state(), self.hub.now).any(|it| **it.0 == *cluster)
    }

    /// With the consumers at work and some clusters broken. A cluster is tried again a day after it was given up.
    pub(super) fn assert_writes_stop_with_the_input(&mut self) {
        (self.consumers.are_prompt, self.consumers.is_watch_stalled) = (true, false);
        self.wait(3.0 * 3600.0);
        let writes = self.writes.len();
        self.wait(12.0 * 3600.0);
        assert_eq!(self.writes[writes..], [], "writes go on without input");
    }
}
