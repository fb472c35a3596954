//! What a drain will do to each placement that has a drained cluster.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use api::text::{counted, some_of};
use api::{Placement, REBALANCE_ANNOTATION, effective_spec};
use engine::cache::Name;
use engine::moves::{Hold, HoldReason, unforeseen_hold};
use engine::schedule::filters::taints;
use engine::{Key, PlacementSummary, Settings};
use jiff::Timestamp;
use plan::World;

use crate::cli::operate::placements::suppose;
use crate::cli::operate::rebalance::request;
use crate::cli::output::{Palette, Tone, print, say};
use crate::cli::plan::{Forecast, LEFT_ALONE};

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

pub struct Outlook {
    fates: BTreeMap<Seat, Fate>,
    /// For each placement that moves, where to.
    destinations: BTreeMap<Key, String>,
}

impl Outlook {
    /// The world's clusters have the taint.
    pub fn new(
        mut world: World,
        settings: &Settings,
        now: Timestamp,
        clusters: &[Key],
        with_sticky: bool,
    ) -> Result<Self> {
        let drained: BTreeSet<&Name> = clusters.iter().map(|cluster| &cluster.name).collect();
        let mut outlook = Self::of(&world, &Forecast::new(&world, settings, now)?, &drained);
        let sticky: Vec<_> = outlook.with(|fate| *fate == Fate::Sticky).map(|(seat, _)| seat.clone()).collect();
        if !with_sticky || sticky.is_empty() {
            return Ok(outlook);
        }
        sticky.iter().for_each(|(key, _)| suppose(&mut world, key, REBALANCE_ANNOTATION, &request()));
        let mut rebalanced = Self::of(&world, &Forecast::new(&world, settings, now)?, &drained);
        for seat in sticky {
            outlook.destinations.extend(rebalanced.destinations.remove_entry(&seat.0));
            let fate = match rebalanced.fates.remove(&seat) {
                Some(Fate::Moves) => Fate::Rebalances,
                Some(Fate::Blocked(why)) => Fate::Blocked(why),
                _ => Fate::Blocked(NOWHERE.into()),
            };
            outlook.fates.insert(seat, fate);
        }
        for (seat, fate) in &mut outlook.fates {
            if matches!(fate, Fate::Blocked(_) | Fate::Stays) && rebalanced.fates.get(seat) == Some(&Fate::Moves) {
                *fate = Fate::Follows;
                outlook.destinations.extend(rebalanced.destinations.remove_entry(&seat.0));
            }
        }
        Ok(outlook)
    }

    fn of(world: &World, forecast: &Forecast, drained: &BTreeSet<&Name>) -> Self {
        let (mut fates, mut destinations) = (BTreeMap::new(), BTreeMap::new());
        for placement in world.placements() {
            let key = Key::of(&placement.metadata);
            let (Some(before), Some(after)) = (forecast.before.get(&key), forecast.after.get(&key)) else { continue };
            for cluster in before.layout.clusters().filter(|cluster| drained.contains(cluster)) {
                let fate = fate(placement, after, cluster, stays_by_toleration(forecast, &key, cluster));
                if fate == Fate::Moves {
                    destinations.insert(key.clone(), some_of(forecast.gains(&key), 2));
                }
                fates.insert((key.clone(), cluster.clone()), fate);
            }
        }
        Self { fates, destinations }
    }

    fn with(&self, test: fn(&Fate) -> bool) -> impl Iterator<Item = (&Seat, &Fate)> {
        self.fates.iter().filter(move |(_, fate)| test(fate))
    }

    pub fn moving(&self) -> impl Iterator<Item = (&Seat, &Fate)> {
        self.with(|fate| matches!(fate, Fate::Moves | Fate::Rebalances | Fate::Follows))
    }

    fn blocked(&self) -> impl Iterator<Item = (&Seat, &Fate)> {
        self.with(|fate| matches!(fate, Fate::Sticky | Fate::Blocked(_)))
    }

    pub fn has_blocked(&self) -> bool {
        self.blocked().next().is_some()
    }

    pub fn announce(&self, rate: f64) -> Result<()> {
        match placements(self.moving()).len() {
            0 => say("Nothing will move.")?,
            count => say(format_args!("{} will move, {rate} a minute:", counted(count, "placement")))?,
        }
        list(self.moving().map(|((key, cluster), _)| match self.destinations.get(key).filter(|to| !to.is_empty()) {
            Some(to) => (Tone::Plain, key, format!("from {cluster} to {to}")),
            None => (Tone::Plain, key, format!("from {cluster}")),
        }))?;
        self.list_staying()?;
        self.list_blocked()
    }

    pub fn conclude(&self) -> Result<()> {
        say(if self.has_blocked() { "All that can move has moved." } else { "Drained." })?;
        self.list_staying()?;
        self.list_blocked()
    }

    fn list_staying(&self) -> Result<()> {
        let staying = placements(self.with(|fate| *fate == Fate::Stays));
        match staying.len() {
            0 => Ok(()),
            1 => say(format_args!("1 takes every cluster, and stays: {}", some_of(staying, 1))),
            count => say(format_args!("{count} take every cluster, and stay: {}", some_of(staying, 3))),
        }
    }

    pub fn list_blocked(&self) -> Result<()> {
        match placements(self.blocked()).len() {
            0 => return Ok(()),
            count => say(format_args!("{count} {} blocked:", if count == 1 { "is" } else { "are" }))?,
        }
        list(self.blocked().map(|((key, cluster), fate)| {
            let why =
                if let Fate::Blocked(why) = fate { why } else { "is sticky: rebalance it, or pass --include-sticky" };
            (Tone::Warning, key, format!("on {cluster} {why}"))
        }))
    }
}

/// One that has several of the drained clusters counts once.
pub fn placements<'a>(seats: impl Iterator<Item = (&'a Seat, &'a Fate)>) -> BTreeSet<&'a Key> {
    seats.map(|((key, _), _)| key).collect()
}

/// Nothing is cut: each line may be one that someone has to act on.
fn list<'a>(rows: impl Iterator<Item = (Tone, &'a Key, String)>) -> Result<()> {
    let rows: Vec<_> = rows.map(|(tone, key, words)| (tone, key.to_string(), words)).collect();
    let (palette, width) = (Palette::for_stdout(), rows.iter().map(|(_, key, _)| key.len()).max().unwrap_or(0));
    let line = |key, words| format!("  {key:width$}  {words}");
    print(|out| {
        rows.iter().try_for_each(|(tone, key, words)| writeln!(out, "{}", palette.paint(*tone, &line(key, words))))
    })
}

const NOWHERE: &str = "has nowhere to go";

/// For a placement without `numberOfClusters`. Only with tiers or replicas could it do without an eligible cluster.
fn stays_by_toleration(forecast: &Forecast, key: &Key, cluster: &Name) -> bool {
    forecast.dry_run.engine.context(key).is_some_and(|cx| {
        let could_leave = !cx.policy.preferences.is_empty() || cx.policy.outputs.replicas.is_some();
        could_leave && cx.cache.id(cluster).is_some_and(|cluster| !taints::is_drained(&cx, cluster))
    })
}

fn fate(placement: &Placement, after: &PlacementSummary, cluster: &Name, by_toleration: bool) -> Fate {
    let Some(report) = &after.report else { return Fate::Blocked(format!("is {LEFT_ALONE}")) };
    if let Some(problem) = &report.problem {
        return Fate::Blocked(format!("is misconfigured: {problem}"));
    }
    let held = |hold: &Hold| Fate::Blocked(format!("is {hold}"));
    let keeps = after.layout.clusters().any(|it| it == cluster) && !after.leaving.contains_key(cluster);
    if !keeps {
        return unforeseen_hold(placement, after.passed.as_deref()).as_ref().map_or(Fate::Moves, held);
    }
    let keeping = after.holds.iter().find(|hold| hold.clusters.contains(cluster));
    match keeping {
        None if after.wanted.is_none() && !by_toleration => Fate::Stays,
        None => Fate::Blocked("tolerates the taint".into()),
        Some(hold) if hold.reason != HoldReason::DrainBlocked => held(hold),
        Some(_) if effective_spec(placement).is_ok_and(|spec| spec.sticky == Some(true)) => Fate::Sticky,
        Some(_) => Fate::Blocked(NOWHERE.into()),
    }
}
