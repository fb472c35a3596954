//! A hub at one moment, with all that takes long worked out once, so that many questions can be put to it.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use api::Kind;
use engine::cache::Name;
use engine::causes::HistoryEntry;
use engine::{Engine, Key, PlacementSummary, Settings};
use jiff::Timestamp;

use crate::explain::{Explanation, of_standby};
use crate::forecast::Forecast;
use crate::history::{Steps, placement_of, record_of};
use crate::lookup::find_cluster;
use crate::status::{Approvals, By, Concern, Controller, Finding, Fleet, FleetStatus, Group, State, Whole, headline};
use crate::what_if::{Action, WhatIf};
use crate::words::{LEFT_ALONE, describe_leaving};
use crate::world::World;

const MOST_NAMED: usize = 5;
/// A label with more values than this is no way to group a fleet.
const MOST_GROUPS: usize = 200;

pub struct Survey {
    pub world: World,
    pub now: Timestamp,
    pub hub: Whole,
    pub headline: Vec<Finding>,
    pub fleet: FleetStatus,
    /// The most pressing first.
    pub placements: Vec<Listed>,
    pub steps: Steps,
    /// The labels and claims to group by.
    pub keys: Vec<String>,
    standby: Engine,
    forecast: Forecast,
}

/// The most pressing first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Held,
    Moving,
    Misconfigured,
    Unsatisfied,
    /// By a freeze or by settling.
    Waiting,
    Satisfied,
    Unmanaged,
}

impl Standing {
    pub fn word(self) -> &'static str {
        match self {
            Self::Held => State::Held.word(),
            Self::Moving => "moving",
            Self::Misconfigured => State::Misconfigured.word(),
            Self::Unsatisfied => State::Unsatisfied.word(),
            Self::Waiting => "waiting",
            Self::Satisfied => "satisfied",
            Self::Unmanaged => "unmanaged",
        }
    }
}

pub struct Listed {
    pub key: Key,
    pub standing: Standing,
    pub message: String,
    /// The published ones, leaving or not.
    pub clusters: Vec<Name>,
    pub wanted: Option<usize>,
}

impl Listed {
    fn new(key: &Key, now: &PlacementSummary, next: &PlacementSummary, concern: Option<Concern>) -> Self {
        let (standing, message) = match (concern, describe_leaving(now).next(), next.holds.first()) {
            _ if !now.ours => (Standing::Unmanaged, format!("It is {LEFT_ALONE}")),
            (Some(Concern { state: State::Held, message, .. }), None, _) => (Standing::Held, message),
            (_, Some(_), Some(hold)) if !hold.is_move() => (Standing::Held, hold.message.clone()),
            (_, Some(words), _) => (Standing::Moving, format!("It {words}")),
            (Some(Concern { state: State::Misconfigured, message, .. }), ..) => (Standing::Misconfigured, message),
            (Some(Concern { message, .. }), ..) => (Standing::Unsatisfied, message),
            (None, _, Some(hold)) => (Standing::Waiting, hold.message.clone()),
            (None, None, None) => (Standing::Satisfied, String::new()),
        };
        let clusters = now.layout.clusters().cloned().collect();
        Self { key: key.clone(), standing, message, clusters, wanted: now.wanted }
    }

    /// Each word must be one of its clusters, or part of its name, its state or its message.
    pub fn matches(&self, search: &str) -> bool {
        let text = format!("{} {} {}", self.key, self.standing.word(), self.message).to_lowercase();
        let has = |word: &str| text.contains(word) || self.clusters.iter().any(|name| **name == *word);
        search.to_lowercase().split_whitespace().all(has)
    }
}

impl Survey {
    /// Files that have no decisions are decided first.
    pub fn new(mut world: World, controller: Controller, settings: &Settings, now: Timestamp) -> Result<Self> {
        if controller.leader.is_none() && world.list(Kind::PlacementDecision).next().is_none() {
            world = world.outcome(settings.clone(), now)?;
        }
        let dry_run = world.dry_run(settings.clone(), now)?;
        let fleet = FleetStatus::new(&world, &dry_run, false, &settings.tenants, None, None)?;
        let (standby, forecast) = (dry_run.engine.clone(), Forecast::of(dry_run, settings)?);
        let hub = Whole::new(controller, settings, &standby, Approvals::of(&forecast), now);
        let listed = |placement: &api::Placement| {
            let key = Key::of(&placement.metadata);
            Some(Listed::new(&key, forecast.before.get(&key)?, forecast.after.get(&key)?, Concern::of(placement)))
        };
        let mut placements: Vec<_> = world.placements().filter_map(listed).collect();
        placements.sort_by_key(|placement| placement.standing);
        Ok(Self {
            headline: headline(&world, &hub, &fleet.attention, MOST_NAMED),
            steps: Steps::of(&world),
            keys: By::useful_keys(standby.cache(), MOST_GROUPS),
            world,
            now,
            hub,
            fleet,
            placements,
            standby,
            forecast,
        })
    }

    /// With no key, or an empty one, all clusters are in one group.
    pub fn by(&self, key: &str) -> Result<By> {
        if key.is_empty() { Ok(By::Property(String::new())) } else { By::property(key, self.standby.cache()) }
    }

    /// Each group, and each of its clusters as a group of one. Both are by name.
    pub fn groups(&self, by: &By) -> Vec<(Group, Vec<Group>)> {
        let cache = self.standby.cache();
        let fleet = Fleet::new(cache, &[]);
        let with_clusters = |(name, clusters): (&str, Vec<_>)| {
            let each = fleet.of_clusters(&By::Cluster, &clusters.iter().copied().collect());
            (Group { name: name.into(), ..fleet.sum(&clusters) }, each)
        };
        by.members(cache, &cache.present).into_iter().map(with_clusters).collect()
    }

    pub fn explain(&self, key: &Key) -> Result<Explanation> {
        of_standby(self.standby.clone(), key, None, self.now)
    }

    /// Oldest first.
    pub fn history(&self, key: &Key) -> Vec<HistoryEntry> {
        let objects = self.forecast.before.get(key).into_iter().flat_map(|summary| &summary.objects);
        let objects = objects.filter_map(|name| self.world.get(Kind::PlacementDecision, &key.sibling(name)));
        let own = objects.map(|object| object.metadata()).filter(|it| placement_of(it).as_ref() == Some(key));
        own.filter_map(record_of).flatten().collect()
    }

    pub fn cluster(&self, name: &str) -> Result<BTreeSet<Name>> {
        Ok([find_cluster(&self.world, name)?.name].into())
    }

    pub fn group(&self, by: &By, value: &str) -> Result<BTreeSet<Name>> {
        let cache = self.standby.cache();
        let clusters = by.members(cache, &cache.present).remove(value).context("no cluster is in that group")?;
        Ok(clusters.into_iter().map(|id| cache.name(id).clone()).collect())
    }

    pub fn what_if(&self, action: Action, clusters: BTreeSet<Name>, by: &By) -> Result<WhatIf> {
        WhatIf::new(&self.world, &self.forecast, action, clusters, by)
    }
}
