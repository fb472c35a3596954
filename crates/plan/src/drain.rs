//! What a drain will do to each placement that has a drained cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use api::Placement;
use api::text::some_of;
use engine::cache::Name;
use engine::moves::{Hold, HoldReason};
use engine::schedule::Context;
use engine::schedule::filters::taints;
use engine::{Key, PlacementSummary, Settings};
use jiff::Timestamp;

use crate::forecast::Forecast;
use crate::holds::refusal;
use crate::words::obstacle;
use crate::world::World;

/// A placement, and a drained cluster that it has.
pub type Seat = (Key, Name);

#[derive(Clone, PartialEq)]
pub enum Fate {
    Moves,
    /// It is sticky, and moves once this command asks it to rebalance.
    Rebalances,
    /// It can move once a sticky one has, as when its affinity names that one.
    Follows,
    /// It takes every cluster.
    Stays,
    Sticky,
    Blocked(String),
}

#[derive(Default)]
pub struct Outlook {
    fates: BTreeMap<Seat, Fate>,
    /// For each placement that moves, where to.
    pub destinations: BTreeMap<Key, Vec<Name>>,
    /// The placements that will give up a cluster before its replacement runs, and why.
    pub gaps: BTreeMap<Key, Gap>,
    /// Of every placement, as the hub has them now.
    pub copies: BTreeMap<Key, Copies>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Unreported,
    Sticky,
    NoOverlap,
    Quota,
}

#[derive(Clone)]
pub struct Copies {
    pub is_reported: bool,
    /// Whether the copy on each selected cluster is ready.
    pub ready: BTreeMap<Name, bool>,
    pub ready_within: Duration,
}

impl Gap {
    fn of(cx: &Context, is_reported: bool) -> Self {
        let policy = cx.policy;
        match policy.own_overlap {
            None if policy.sticky => Self::Sticky,
            Some(Duration::ZERO) => Self::NoOverlap,
            _ if policy.quota.is_some() && (is_reported || policy.moves.overlap.is_some()) => Self::Quota,
            _ => Self::Unreported,
        }
    }
}

impl Copies {
    fn of(cx: &Context, summary: &PlacementSummary) -> Self {
        let copies = cx.cache.copies(cx.placement());
        let is_ready = |name: &Name| cx.cache.id(name).is_some_and(|cluster| copies.is_ready(cluster));
        Self {
            is_reported: copies.has_consumers(),
            ready: summary.staying().map(|name| (name.clone(), is_ready(name))).collect(),
            ready_within: cx.policy.moves.ready_within,
        }
    }
}

impl Outlook {
    /// The world's clusters have the taint.
    pub fn new(world: &World, settings: &Settings, now: Timestamp, clusters: &[Key]) -> Result<Self> {
        let drained: BTreeSet<&Name> = clusters.iter().map(|cluster| &cluster.name).collect();
        let forecast = &Forecast::new(world, settings, now)?;
        let Self { mut fates, mut destinations, mut gaps, mut copies } = Self::default();
        for placement in world.placements() {
            let key = Key::of(&placement.metadata);
            let (Some(before), Some(after)) = (forecast.before.get(&key), forecast.after.get(&key)) else { continue };
            let Some(cx) = forecast.dry_run.engine.context(&key) else { continue };
            let is_reported = copies.entry(key.clone()).or_insert(Copies::of(&cx, before)).is_reported;
            for cluster in before.layout.clusters().filter(|cluster| drained.contains(cluster)) {
                let fate = fate(&cx, placement, after, cluster, now);
                if fate == Fate::Moves {
                    destinations.insert(key.clone(), forecast.gains(&key).into_iter().cloned().collect());
                    if !before.leaving.contains_key(cluster) && !after.leaving.contains_key(cluster) {
                        gaps.insert(key.clone(), Gap::of(&cx, is_reported));
                    }
                }
                fates.insert((key.clone(), cluster.clone()), fate);
            }
        }
        Ok(Self { fates, destinations, gaps, copies })
    }

    /// Takes in the outlook of a world in which the sticky placements are asked to rebalance.
    pub fn include_sticky(&mut self, mut rebalanced: Self) {
        for (seat, fate) in &mut self.fates {
            *fate = match (&*fate, rebalanced.fates.remove(seat)) {
                (Fate::Sticky, Some(Fate::Moves)) => Fate::Rebalances,
                (Fate::Sticky, Some(Fate::Blocked(why))) => Fate::Blocked(why),
                (Fate::Sticky, _) => Fate::Blocked(NOWHERE.into()),
                (Fate::Blocked(_) | Fate::Stays, Some(Fate::Moves)) => Fate::Follows,
                _ => continue,
            };
            self.destinations.extend(rebalanced.destinations.remove_entry(&seat.0));
            self.gaps.extend(rebalanced.gaps.remove_entry(&seat.0));
        }
    }

    pub fn with(&self, test: fn(&Fate) -> bool) -> impl Iterator<Item = (&Seat, &Fate)> {
        self.fates.iter().filter(move |(_, fate)| test(fate))
    }

    pub fn moving(&self) -> impl Iterator<Item = (&Seat, &Fate)> {
        self.with(|fate| matches!(fate, Fate::Moves | Fate::Rebalances | Fate::Follows))
    }

    pub fn blocked(&self) -> impl Iterator<Item = (&Seat, &Fate)> {
        self.with(|fate| matches!(fate, Fate::Sticky | Fate::Blocked(_)))
    }

    pub fn has_blocked(&self) -> bool {
        self.blocked().next().is_some()
    }
}

/// One that has several of the drained clusters counts once.
pub fn placements<'a>(seats: impl Iterator<Item = (&'a Seat, &'a Fate)>) -> BTreeSet<&'a Key> {
    seats.map(|((key, _), _)| key).collect()
}

const NOWHERE: &str = "has nowhere to go";

/// Puts into words what the dry run has done with the cluster.
fn fate(cx: &Context, placement: &Placement, after: &PlacementSummary, cluster: &Name, now: Timestamp) -> Fate {
    let held = |hold: &Hold| Fate::Blocked(format!("is {hold}"));
    if after.ours && after.staying().all(|it| it != cluster) {
        // Its replacement has had its time, and nothing else will be tried.
        let is_stuck = |hold: &&Hold| {
            hold.reason == HoldReason::NotReady
                && hold.clusters.contains(cluster)
                && after.ready_by.is_some_and(|time| time <= now)
        };
        return refusal(placement).as_ref().or(after.holds.iter().find(is_stuck)).map_or(Fate::Moves, held);
    }
    let tolerates = cx.cache.id(cluster).is_some_and(|cluster| !taints::is_drained(cx, cluster));
    // Only with a number, tiers or replicas could it do without an eligible cluster.
    let takes_all = cx.number.is_none() && cx.policy.preferences.is_empty() && cx.policy.outputs.replicas.is_none();
    match (after.holds.iter().find(|hold| hold.clusters.contains(cluster)), obstacle(after)) {
        (Some(hold), _) if hold.reason != HoldReason::DrainBlocked => held(hold),
        (Some(_), _) if cx.policy.sticky => Fate::Sticky,
        (Some(_), _) if !after.given_up.is_empty() => {
            Fate::Blocked(format!("{NOWHERE}: it didn't become ready on {}", some_of(after.given_up.keys(), 3)))
        }
        (Some(_), _) => Fate::Blocked(NOWHERE.into()),
        (None, Some(obstacle)) => Fate::Blocked(format!("is {obstacle}")),
        (None, None) if tolerates && !takes_all => Fate::Blocked("tolerates the taint".into()),
        (None, None) => Fate::Stays,
    }
}
