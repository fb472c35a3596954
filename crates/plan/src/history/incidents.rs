//! Steps that have one cause and follow each other closely, as one line.

use std::collections::{BTreeMap, BTreeSet};

use api::text::{counted, printable, some_of};
use engine::Key;
use engine::cache::Name;
use jiff::Timestamp;
use serde::Serialize;

use super::steps::{Cause, GAP, Outcome, Step, Steps};
use crate::words::clusters_in_brief;
use crate::world::World;

#[derive(Serialize)]
pub struct Summary {
    /// Oldest first.
    pub incidents: Vec<Incident>,
    /// The placements whose records no longer reach back over all of this time.
    pub incomplete: Vec<String>,
}

#[derive(Serialize)]
pub struct Incident {
    pub start: Timestamp,
    pub end: Timestamp,
    pub cause: Cause,
    pub message: String,
    pub clusters: BTreeSet<Name>,
    /// A record had no room to name all of its clusters, so there may be more.
    pub cut: bool,
    /// Each placement is in one of the five lists.
    pub moved: Vec<String>,
    pub short: Vec<String>,
    pub shrank: Vec<String>,
    pub grew: Vec<String>,
    pub stayed: Vec<String>,
}

impl Summary {
    pub fn new(steps: &Steps, world: &World, since: Option<Timestamp>, is_wanted: impl Fn(&Step) -> bool) -> Self {
        let groups = group(steps.since(since).iter().filter(|step| is_wanted(step)));
        let incomplete = steps.incomplete.iter().filter(|(_, whole_from)| since < Some(*whole_from));
        Self {
            incidents: groups.iter().filter_map(|steps| Incident::of(steps, world)).collect(),
            incomplete: incomplete.map(|(key, _)| key.to_string()).collect(),
        }
    }

    pub fn caveat(&self) -> Option<String> {
        let (count, some) = (counted(self.incomplete.len(), "placement"), some_of(&self.incomplete, 2));
        (!self.incomplete.is_empty())
            .then(|| format!("Older updates of {count} were dropped ({some}); the controller's log has them."))
    }
}

/// An outage also ends when one of its clusters comes back, so that the next is an incident of its own.
fn group<'a>(steps: impl Iterator<Item = &'a Step>) -> Vec<Vec<&'a Step>> {
    let mut groups: Vec<Vec<&Step>> = Vec::new();
    let (mut latest, mut lost_in): (BTreeMap<_, usize>, BTreeMap<&Name, usize>) = Default::default();
    for step in steps {
        for ended in step.clusters.iter().filter(|_| step.cause == Cause::Returned).filter_map(|it| lost_in.remove(it))
        {
            latest.retain(|_, at| *at != ended);
        }
        let is_open = |&at: &usize| groups[at].last().is_some_and(|it| step.time.duration_since(it.time) <= GAP);
        let at = latest.get(&(step.cause, &step.detail)).copied().filter(is_open).unwrap_or(groups.len());
        groups.resize(groups.len().max(at + 1), Vec::new());
        groups[at].push(step);
        latest.insert((step.cause, &step.detail), at);
        lost_in.extend(step.clusters.iter().filter(|_| step.cause.closes_the_cluster()).map(|name| (name, at)));
    }
    groups
}

impl Incident {
    fn of(steps: &[&Step], world: &World) -> Option<Self> {
        let (first, last) = (steps.first()?, steps.last()?);
        let mut outcomes: BTreeMap<&Key, Outcome> = BTreeMap::new();
        for step in steps {
            let known = outcomes.entry(&step.placement).or_insert(step.outcome);
            if matches!(step.outcome, Outcome::Moved | Outcome::Short) || *known == Outcome::Stayed {
                *known = step.outcome;
            }
        }
        let with = |outcome| outcomes.iter().filter(|it| *it.1 == outcome).map(|it| it.0.to_string()).collect();
        let mut incident = Self {
            start: first.time,
            end: last.time,
            cause: first.cause,
            message: String::new(),
            clusters: steps.iter().flat_map(|step| step.clusters.iter().cloned()).collect(),
            cut: steps.iter().any(|step| step.is_cut && !step.clusters.is_empty()),
            moved: with(Outcome::Moved),
            short: with(Outcome::Short),
            shrank: with(Outcome::Shrank),
            grew: with(Outcome::Grew),
            stayed: with(Outcome::Stayed),
        };
        let message = incident.describe(world, &Vec::from_iter(outcomes.into_keys()), first.detail.as_deref());
        incident.message = printable(&message).into_owned();
        Some(incident)
    }

    fn describe(&self, world: &World, placements: &[&Key], detail: Option<&str>) -> String {
        let was = |count: usize| if count == 1 { "was" } else { "were" };
        let (clusters, cluster_was) = (clusters_in_brief(world, &self.clusters), was(self.clusters.len()));
        let clusters = if self.cut { format!("at least {clusters}") } else { clusters };
        let who = if let [only] = placements { only.to_string() } else { counted(placements.len(), "placement") };
        let (was, detail) = (was(placements.len()), detail.unwrap_or_default());
        let what = match self.cause {
            Cause::Unreachable => format!("{clusters} became unreachable"),
            Cause::Tainted => format!("{clusters} {cluster_was} evicted ({detail})"),
            Cause::Deleted => format!("{clusters} {cluster_was} deleted"),
            Cause::Drained => format!("{clusters} {cluster_was} drained"),
            Cause::Mismatched => format!("{clusters} stopped matching ({detail})"),
            Cause::Returned => format!("{clusters} came back"),
            Cause::GivenUp => format!("{clusters} {cluster_was} given up, as copies didn't run there"),
            Cause::Edited => format!("{who} {was} edited"),
            Cause::Rebalanced => format!("{who} {was} rebalanced"),
            Cause::Preempted => format!("{who} {was} preempted"),
            Cause::Other => format!("{who} changed for another cause"),
            Cause::AwaitingApproval => return format!("{who} {was} held for approval, which is still awaited"),
            Cause::Followed => return format!("{who} followed others, by affinity"),
            Cause::Outranked => return format!("{who} moved to better clusters"),
            Cause::Gained => return format!("{who} gained clusters"),
            Cause::Scaled => return format!("{who} {was} scaled"),
            Cause::Moving => return format!("{who} began a move that has not ended"),
        };
        let outcomes = [
            (&self.moved, "moved"),
            (&self.short, "had nowhere to go"),
            (&self.shrank, "shrank"),
            (&self.grew, "gained clusters"),
            (&self.stayed, "still waiting there"),
        ];
        let outcomes = outcomes.iter().filter(|(list, _)| !list.is_empty());
        format!("{what}: {}", some_of(outcomes.map(|(list, words)| format!("{} {words}", list.len())), usize::MAX))
    }
}
