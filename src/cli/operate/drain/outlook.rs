//! What a drain will do to each placement that has a drained cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use anyhow::Result;
use jiff::Timestamp;

use crate::api::text::{counted, some_of};
use crate::api::{HELD_CONDITION, Placement, REBALANCE_ANNOTATION, effective_spec};
use crate::cache::Name;
use crate::cli::operate::placements::suppose;
use crate::cli::operate::rebalance::request;
use crate::cli::output::{Palette, Tone, print, say};
use crate::cli::plan::{Forecast, LEFT_ALONE};
use crate::engine::{Key, PlacementSummary, Settings};
use crate::moves::HoldReason;
use crate::offline::World;

/// A placement, and a drained cluster that it has.
pub type Seat = (Key, Name);

#[derive(Clone, PartialEq)]
pub enum Fate {
    Moves,
    /// It is sticky, and moves once this command asks it to rebalance.
    Rebalances,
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
        Ok(outlook)
    }

    fn of(world: &World, forecast: &Forecast, drained: &BTreeSet<&Name>) -> Self {
        let (mut fates, mut destinations) = (BTreeMap::new(), BTreeMap::new());
        for placement in world.placements() {
            let key = Key::of(&placement.metadata);
            let (Some(before), Some(after)) = (forecast.before.get(&key), forecast.after.get(&key)) else { continue };
            for cluster in before.layout.clusters().filter(|cluster| drained.contains(cluster)) {
                let fate = fate(placement, after, cluster);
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
        self.with(|fate| matches!(fate, Fate::Moves | Fate::Rebalances))
    }

    fn blocked(&self) -> impl Iterator<Item = (&Seat, &Fate)> {
        self.with(|fate| matches!(fate, Fate::Sticky | Fate::Blocked(_)))
    }

    pub fn has_blocked(&self) -> bool {
        self.blocked().next().is_some()
    }

    pub fn announce(&self, rate: NonZeroU32) -> Result<()> {
        match self.moving().count() {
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
        let staying: BTreeSet<_> =
            self.with(|fate| *fate == Fate::Stays).map(|((key, _), _)| key.to_string()).collect();
        match staying.len() {
            0 => Ok(()),
            1 => say(format_args!("1 takes every cluster, and stays: {}", some_of(staying, 1))),
            count => say(format_args!("{count} take every cluster, and stay: {}", some_of(staying, 3))),
        }
    }

    pub fn list_blocked(&self) -> Result<()> {
        match self.blocked().count() {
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

fn fate(placement: &Placement, after: &PlacementSummary, cluster: &Name) -> Fate {
    let Some(report) = &after.report else { return Fate::Blocked(format!("is {LEFT_ALONE}")) };
    if let Some(problem) = &report.problem {
        return Fate::Blocked(format!("is misconfigured: {problem}"));
    }
    let held = |reason: &str, message: &str| Fate::Blocked(format!("is held ({reason}): {message}"));
    let keeps = after.layout.clusters().any(|it| it == cluster) && !after.leaving.contains_key(cluster);
    if !keeps {
        // Only the leader knows of refused writes, and of the recent removals that add up to a hold.
        let unforeseen = [HoldReason::WriteRefused, HoldReason::TooManyRemovals].map(HoldReason::name);
        let shown = placement.condition(HELD_CONDITION).filter(|it| unforeseen.contains(&it.reason.as_str()));
        return shown.map_or(Fate::Moves, |it| held(&it.reason, &it.message));
    }
    let keeping = after.holds.iter().find(|hold| hold.clusters.contains(cluster));
    match keeping {
        None if after.wanted.is_none() => Fate::Stays,
        None => Fate::Blocked("tolerates the taint".into()),
        Some(hold) if hold.reason != HoldReason::DrainBlocked => held(hold.reason.name(), &hold.message),
        Some(_) if effective_spec(placement).is_ok_and(|spec| spec.sticky == Some(true)) => Fate::Sticky,
        Some(_) => Fate::Blocked(NOWHERE.into()),
    }
}
