//! What losing or draining some clusters would do to the placements, and to the rest of the fleet.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use api::text::{counted, some_of};
use engine::cache::{Bits, Cache, Name};
use engine::{Key, PlacementSummary};
use serde::Serialize;

use crate::diff::{Check, Failure, ProblemKind};
use crate::forecast::Forecast;
use crate::status::{By, Fleet, Fullest, Group};
use crate::words::{MOST_NAMED, as_text, obstacle};
use crate::world::World;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Lose,
    Drain,
}

/// The worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// It has no healthy cluster left, or no replica.
    Emptied,
    /// It lacks more clusters or replicas than it does now.
    Short,
    /// It keeps a cluster that is lost or drained.
    Stays,
    Moves,
    /// It has fewer clusters, and all that it asks for.
    Shrinks,
}

#[derive(Serialize)]
pub struct Impact {
    #[serde(serialize_with = "as_text")]
    pub placement: Key,
    pub outcome: Outcome,
    pub lost: Vec<Name>,
    pub gained: Vec<Name>,
    /// Why it is short, or stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// How many clusters it has afterwards.
    #[serde(skip)]
    pub left: usize,
    /// It is misconfigured, or not this controller's.
    #[serde(skip)]
    pub is_stuck: bool,
}

#[derive(Serialize)]
pub struct WhatIf {
    pub clusters: BTreeSet<Name>,
    pub moved: usize,
    /// Apart from the emptied ones.
    pub short: usize,
    pub emptied: usize,
    /// Over the clusters that are left and healthy. None if nothing is requested there.
    pub fullest: Option<Fullest>,
    /// The worst first.
    pub placements: Vec<Impact>,
    /// Those clusters by group, before and afterwards.
    #[serde(skip)]
    pub rest: Vec<(Group, Group)>,
}

impl WhatIf {
    /// `baseline` is the forecast for the world as it is.
    pub fn new(world: &World, baseline: &Forecast, action: Action, clusters: BTreeSet<Name>, by: &By) -> Result<Self> {
        let forecast = match action {
            Action::Lose => baseline.without(&clusters)?,
            Action::Drain => baseline.draining(world, &clusters)?,
        };
        let cache = baseline.dry_run.engine.cache();
        let impact = |(key, after)| Impact::of(key, baseline.after.get(key)?, after, action, &clusters, cache);
        let mut placements: Vec<_> = forecast.after.iter().filter_map(impact).collect();
        placements.sort_by_key(|impact| impact.outcome);

        let [(before, _), (after, total)] = [baseline, &forecast].map(|forecast| {
            let cache = forecast.dry_run.engine.cache();
            let rest: Bits =
                cache.present.those(|id| !cache.unhealthy.contains(id) && !clusters.contains(cache.name(id)));
            let fleet = Fleet::new(cache, &[]);
            (fleet.of_clusters(by, &rest), fleet.sum(&rest.to_vec()))
        });
        let count = |outcome| placements.iter().filter(|impact| impact.outcome == outcome).count();
        let [moved, short, emptied] = [Outcome::Moves, Outcome::Short, Outcome::Emptied].map(count);
        let rest = before.into_iter().zip(after).collect();
        Ok(Self { clusters, moved, short, emptied, fullest: total.fullest(), placements, rest })
    }

    /// Without a full stop.
    pub fn totals(&self) -> String {
        let Self { moved, short, emptied, .. } = self;
        format!(
            "{} would move, {short} would be left short, and {emptied} would run nowhere",
            counted(*moved, "placement")
        )
    }

    fn objection(&self, check: Check) -> Option<String> {
        let up_to = |worst| self.placements.iter().filter(move |it| it.outcome <= worst).map(|it| &it.placement);
        let names = |worst| Some(some_of(up_to(worst), MOST_NAMED)).filter(|names| !names.is_empty());
        match check {
            Check::Problem(ProblemKind::Emptied) => names(Outcome::Emptied),
            Check::Problem(_) => names(Outcome::Short),
            Check::Removals(most) => {
                let removals: usize = self.placements.iter().map(|impact| impact.lost.len()).sum();
                (removals > most).then(|| counted(removals, "removal"))
            }
        }
    }
}

/// What a placement has on healthy clusters. One that tolerates a dead cluster can select it, but won't run there.
struct Running {
    clusters: usize,
    /// None if it has no shares.
    replicas: Option<u32>,
}

impl Running {
    fn of(summary: &PlacementSummary, clusters: &BTreeSet<&Name>, cache: &Cache) -> Self {
        let is_healthy = |name: &Name| cache.id(name).is_none_or(|id| !cache.unhealthy.contains(id));
        let share = |(name, share): (&Name, u32)| if clusters.contains(name) && is_healthy(name) { share } else { 0 };
        Self {
            clusters: clusters.iter().filter(|name| is_healthy(name)).count(),
            replicas: summary.layout.shares().map(share).reduce(u32::saturating_add),
        }
    }

    fn is_nothing(&self) -> bool {
        self.clusters == 0 || self.replicas == Some(0)
    }
}

impl Impact {
    fn of(
        key: &Key,
        before: &PlacementSummary,
        after: &PlacementSummary,
        action: Action,
        clusters: &BTreeSet<Name>,
        cache: &Cache,
    ) -> Option<Self> {
        let stays = after.staying().any(|name| clusters.contains(name));
        if !stays && before.layout == after.layout {
            return None;
        }
        let had: BTreeSet<_> = before.staying().collect();
        // A decision that nothing updates still lists a lost cluster, but runs nothing there.
        let has: BTreeSet<_> =
            after.staying().filter(|name| action == Action::Drain || !clusters.contains(*name)).collect();
        let [lost, gained] =
            [(&had, &has), (&has, &had)].map(|(a, b)| Vec::from_iter(a.difference(b).map(|&it| it.clone())));
        let (ran, runs) = (Running::of(before, &had, cache), Running::of(after, &has, cache));
        let is_short = runs.clusters < ran.clusters.min(after.wanted.unwrap_or(1))
            || runs.replicas < ran.replicas.map(|had| had.min(after.wanted_replicas))
            || (!after.ours && !lost.is_empty());
        let outcome = match () {
            () if runs.is_nothing() && !ran.is_nothing() => Outcome::Emptied,
            () if is_short => Outcome::Short,
            () if stays => Outcome::Stays,
            () if !gained.is_empty() => Outcome::Moves,
            () if !lost.is_empty() => Outcome::Shrinks,
            () => return None,
        };
        let by_obstacle = obstacle(after).map(|words| format!("It is {words}"));
        let (left, is_stuck) = (has.len(), by_obstacle.is_some());
        let message = match outcome {
            Outcome::Emptied | Outcome::Short if runs.clusters < has.len() => {
                Some(format!("It has {} that can't be reached", counted(has.len() - runs.clusters, "cluster")))
            }
            Outcome::Emptied | Outcome::Short => by_obstacle.or_else(|| Some(after.report.as_ref()?.message.clone())),
            Outcome::Stays => {
                let hold = after.holds.iter().find(|hold| hold.clusters.iter().any(|name| clusters.contains(name)));
                let words = by_obstacle.or(hold.map(|hold| hold.message.clone()));
                Some(words.unwrap_or("It takes every cluster, or tolerates the taint".into()))
            }
            Outcome::Moves | Outcome::Shrinks => None,
        };
        Some(Self { placement: key.clone(), outcome, lost, gained, message, left, is_stuck })
    }
}

/// The loss of each value of a label or claim, one at a time.
#[derive(Serialize)]
pub struct WithoutEach {
    pub key: String,
    /// None if there are no checks.
    pub passed: Option<bool>,
    pub values: Vec<Without>,
    /// The clusters that have no value, and whose loss is not rehearsed.
    pub unlabelled: usize,
    /// The placements that are unsatisfied before any loss.
    pub unsatisfied: Vec<String>,
}

#[derive(Serialize)]
pub struct Without {
    pub value: String,
    pub failures: Vec<Failure>,
    #[serde(flatten)]
    pub what_if: WhatIf,
}

impl WithoutEach {
    pub fn check_checks(checks: &[Check]) -> Result<()> {
        let fits = |check: &&Check| {
            matches!(check, Check::Removals(_) | Check::Problem(ProblemKind::Emptied | ProblemKind::Unsatisfied))
        };
        match checks.iter().find(|check| !fits(check)) {
            Some(check) => {
                bail!("a loss can't fail on {check}; with --without-each, use emptied, unsatisfied or removals=N")
            }
            None => Ok(()),
        }
    }

    pub fn new(world: &World, baseline: &Forecast, key: &str, checks: &[Check]) -> Result<Self> {
        let cache = baseline.dry_run.engine.cache();
        let by = By::property(key, cache)?;
        let mut members = by.members(cache, &cache.present);
        let unlabelled = members.remove("").map_or(0, |clusters| clusters.len());
        let without = |(value, clusters): (&str, Vec<_>)| {
            let clusters = clusters.into_iter().map(|id| cache.name(id).clone()).collect();
            let what_if = WhatIf::new(world, baseline, Action::Lose, clusters, &by)?;
            let failure = |&check| Some(Failure { check, message: what_if.objection(check)? });
            Ok(Without { value: value.into(), failures: checks.iter().filter_map(failure).collect(), what_if })
        };
        let values: Vec<_> = members.into_iter().map(without).collect::<Result<_>>()?;
        let passed = (!checks.is_empty()).then(|| values.iter().all(|it| it.failures.is_empty()));
        let unsatisfied =
            baseline.after.iter().filter(|(_, it)| it.report.as_ref().is_some_and(|it| !it.is_satisfied()));
        let unsatisfied = unsatisfied.map(|(key, _)| key.to_string()).collect();
        Ok(Self { key: key.into(), passed, values, unlabelled, unsatisfied })
    }
}
