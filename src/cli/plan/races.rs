//! Finds the placements whose clusters depend on the order in which things happen, by trying other orders.
//!
//! Room is free only once its holder's update is written. Whoever waits takes what is freed first, and then keeps it.

use std::collections::BTreeMap;

use anyhow::Result;
use api::Kind;
use engine::offline::DryRun;
use engine::{Key, Settings};
use plan::World;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde::Serialize;

use super::forecast::{Forecast, clusters};

/// A small hub gets the most tries. On a large one each takes longer, and a race has more chances to show.
const FEWEST_TRIES: usize = 2;
const MOST_TRIES: usize = 64;
const OBJECTS_TO_TRY: usize = 8000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Race {
    /// Even if the controller sees all the edits at once.
    Writes,
    Edits,
}

impl Race {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Writes => "the order in which the controller's writes land",
            Self::Edits => "the order in which the edits are applied",
        }
    }

    pub fn line(self) -> String {
        format!("? one of several outcomes, by {}", self.cause())
    }
}

pub fn find(world: &World, settings: &Settings, forecast: &Forecast) -> Result<BTreeMap<Key, Race>> {
    let mut races = BTreeMap::new();
    let needs_room = |key: &Key| forecast.dry_run.engine.context(key).is_some_and(|cx| cx.policy.requests.is_some());
    if !forecast.after.keys().any(|key| needs_room(key) && !forecast.gains(key).is_empty()) {
        return Ok(races);
    }
    let differing = |other: &DryRun| {
        let other = other.engine.summaries();
        Vec::from_iter(forecast.after.keys().filter(|key| clusters(&other, key) != clusters(&forecast.after, key)))
    };
    let (now, mut rng) = (forecast.dry_run.now, StdRng::seed_from_u64(0));
    let objects = forecast.after.len() + world.list(Kind::ManagedCluster).count();
    let tries = (OBJECTS_TO_TRY / objects).clamp(FEWEST_TRIES, MOST_TRIES);

    if world.edits().nth(1).is_some() {
        let mut running = world.dry_run_before_edits(settings.clone(), now)?;
        running.decide();
        for _ in 0..tries {
            let other = plan::shuffle::after_edits_in_any_order(&running, world, &mut rng)?;
            // Balance makes most placements sway with the order of edits, but only these can be left without a cluster.
            let found = differing(&other).into_iter().filter(|key| needs_room(key));
            races.extend(found.map(|key| (key.clone(), Race::Edits)));
        }
    }
    let mut start = world.dry_run(settings.clone(), now)?;
    start.lead();
    for _ in 0..tries {
        let other = plan::shuffle::after_replies_in_any_order(&start, &mut rng);
        races.extend(differing(&other).into_iter().map(|key| (key.clone(), Race::Writes)));
    }
    Ok(races)
}
