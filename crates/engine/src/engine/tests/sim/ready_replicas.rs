//! The invariant of shares: no voluntary change takes a reported placement's running replicas below its total.
//!
//! A replica runs once a report has been ready with it, and until its share falls. The floor is what ran when no move was
//! under way, less any fall of the total since.

use std::collections::{BTreeMap, BTreeSet};

use api::Key;

use super::moving::{applied, selected};
use super::readiness::never_runs_twice;
use super::{Names, Sim};
use crate::cache::{Name, PlacementId};
use crate::engine::published::Published;

#[derive(Clone, Default)]
pub struct Floors(BTreeMap<Key, Floor>);

#[derive(Clone, Default)]
struct Floor {
    /// The placement's UID, and the version at which someone else last changed its objects.
    life: (Name, Option<u64>),
    replicas: u32,
    running: BTreeMap<Name, u32>,
}

fn given_out(it: &Published) -> u32 {
    let shares = it.layout().shares().filter(|(name, _)| !it.state().leaving.contains_key(*name)).map(|it| it.1).sum();
    it.state().shift.map_or(shares, |shift| shift.total.min(shares))
}

impl Sim {
    /// For each placement, after an evaluation. It has lost the clusters `preempted` to another.
    pub(super) fn check_ready_replicas(&mut self, id: PlacementId, old: &Published, preempted: &Names) {
        let (placement, seen, consumers) = (&self.engine.model.placements[id], &self.seen, &self.consumers);
        let (key, new) = (&placement.key, &placement.published);
        let life = (placement.uid.clone(), self.excuses.meddled.get(key).copied());
        let floor = self.replica_floors.0.entry(key.clone()).or_default();
        // The engine may learn of someone else's change only later.
        let has_learned =
            life.1.is_some() && !floor.running.keys().eq(BTreeSet::from_iter(old.layout().shares().map(|it| it.0)));
        if floor.life != life || has_learned {
            *floor = Floor { life, ..Floor::default() };
        }
        let Some((before, spec)) = applied(old).zip(applied(new)).filter(|_| placement.active().is_some()) else {
            return;
        };

        let running = |(name, share): (&Name, u32)| {
            let ran = floor.running.get(name).copied().max(consumers.running(key, name));
            (name.clone(), ran.unwrap_or(0).min(share))
        };
        let running: BTreeMap<_, _> = new.layout().shares().map(running).collect();
        let is_lost = |name: &str| {
            preempted.contains(name) || !seen.is_candidate(&key.namespace, name) || seen.repels(&before, name)
        };
        let lost = floor.running.iter().filter(|(name, _)| is_lost(name));
        let lost: u32 = lost.map(|(name, ran)| ran.saturating_sub(*running.get(name).unwrap_or(&0))).sum();
        floor.replicas = floor.replicas.saturating_sub(lost + given_out(old).saturating_sub(given_out(new)));

        floor.replicas = floor.replicas.min(placement.policy().outputs.replicas.map_or(0, |it| it.total));

        let is_reported =
            old.layout().clusters().any(|it| consumers.has_report(key, it)) && consumers.tell_shares_of(key);
        let lacks_room = (new.state().requests(), new.state().each()) != (old.state().requests(), old.state().each())
            || (placement.policy().quota.is_some() && placement.policy().needs_room());
        let is_approved = placement.object.metadata.annotations.contains_key(api::APPROVE_ANNOTATION);
        let is_excused =
            !is_reported || lacks_room || is_approved || never_runs_twice(&before) || never_runs_twice(&spec);
        if is_excused && (old.layout() != new.layout() || selected(old) != selected(new)) || spec.replicas.is_none() {
            floor.replicas = 0;
        }

        let sum: u32 = running.values().sum();
        assert!(sum >= floor.replicas, "{key} goes from {:?} to {running:?}, below {}", floor.running, floor.replicas);
        let has_ended_a_wait = old.state().shift.is_some() && new.state().shift.is_none() && floor.replicas > 0;
        *self.moves.tally.entry("shifts").or_default() += usize::from(has_ended_a_wait);
        if new.state().leaving.is_empty() && new.state().shift.is_none() && placement.update().is_none() {
            floor.replicas = sum.min(given_out(new));
        }
        floor.running = running;
    }
}
