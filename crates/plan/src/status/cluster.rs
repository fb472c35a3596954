//! What runs on one cluster, and where it would go without it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use engine::Key;
use engine::cache::{Cache, Name};
use serde::Serialize;

use super::groups::{By, Fleet, Use};
use crate::forecast::Forecast;
use crate::what_if::{Action, Impact, Outcome, WhatIf};
use crate::world::World;

#[derive(Serialize)]
pub struct ClusterStatus {
    pub name: String,
    /// As `key=value:Effect`.
    pub taints: Vec<String>,
    pub resources: BTreeMap<Name, Use>,
    /// Those that would suffer most come first.
    pub placements: Vec<Tenant>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tenant {
    pub placement: String,
    pub requests: BTreeMap<Name, String>,
    pub if_lost: IfLost,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", tag = "outcome")]
pub enum IfLost {
    NowhereToGo,
    /// It is misconfigured, or not this controller's.
    Stuck,
    Moves {
        to: Vec<Name>,
    },
    /// It takes every cluster that it can, and has this many others.
    Shrinks {
        others: usize,
    },
}

impl ClusterStatus {
    /// `cache` has what is published, and `baseline` what the controller does next.
    pub fn new(cluster: &Key, world: &World, cache: &Cache, baseline: &Forecast) -> Result<Self> {
        let id = cache.id(&cluster.name).context("the cluster can't be read")?;
        let taints = cache.taints(id).iter().map(|taint| {
            let sign = if taint.value.is_empty() { "" } else { "=" };
            format!("{}{sign}{}:{}", taint.key, taint.value, taint.effect.name())
        });
        let (taints, resources) = (taints.collect(), Fleet::new(cache, &[]).sum(&[id]).resources);
        let tenant = |&placement| {
            let info = &cache.placements[placement];
            let held = cache.info(id).room.allocation(placement).into_iter().flat_map(|it| it.requests.resources());
            let requests = held.map(|(resource, amount)| (resource.clone(), amount.to_string())).collect();
            (Key { namespace: info.namespace.clone(), name: info.name.clone() }, requests)
        };
        let tenants: BTreeMap<Key, _> = cache.info(id).publishers.iter().map(tenant).collect();

        let loss = WhatIf::new(world, baseline, Action::Lose, [cluster.name.clone()].into(), &By::Cluster)?;
        let impacts: BTreeMap<_, _> = loss.placements.iter().map(|impact| (&impact.placement, impact)).collect();
        let tenant = |(key, requests): (Key, _)| Tenant {
            if_lost: impacts.get(&key).map_or_else(|| IfLost::already_left(baseline, &key), |it| IfLost::of(it)),
            placement: key.to_string(),
            requests,
        };
        let mut placements: Vec<_> = tenants.into_iter().map(tenant).collect();
        placements.sort_by_key(|tenant| match tenant.if_lost {
            IfLost::NowhereToGo => 0,
            IfLost::Stuck => 1,
            IfLost::Moves { .. } => 2,
            IfLost::Shrinks { .. } => 3,
        });
        Ok(Self { name: cluster.name.to_string(), taints, resources, placements })
    }
}

impl IfLost {
    fn of(impact: &Impact) -> Self {
        match impact.outcome {
            Outcome::Moves => Self::Moves { to: impact.gained.clone() },
            Outcome::Shrinks => Self::Shrinks { others: impact.left },
            Outcome::Emptied | Outcome::Short if !impact.is_stuck => Self::NowhereToGo,
            Outcome::Emptied | Outcome::Short | Outcome::Stays => Self::Stuck,
        }
    }

    /// For a placement that gives the cluster up in any case.
    fn already_left(baseline: &Forecast, key: &Key) -> Self {
        let Some(after) = baseline.after.get(key) else { return Self::Stuck };
        match (baseline.gains(key), after.staying().count()) {
            (gains, _) if !gains.is_empty() => Self::Moves { to: gains.into_iter().cloned().collect() },
            (_, others) if others >= after.wanted.unwrap_or(1) => Self::Shrinks { others },
            _ => Self::NowhereToGo,
        }
    }
}
