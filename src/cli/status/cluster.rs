//! What runs on one cluster, and where it would go without it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use api::Kind;
use engine::cache::Name;
use engine::offline::DryRun;
use engine::{Event, Key, PlacementSummary};
use serde::Serialize;

use super::groups::{Fleet, Use};
use crate::cli::plan::Forecast;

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
    pub fn new(cluster: &Key, mut dry_run: DryRun) -> Result<Self> {
        let cache = dry_run.engine.cache();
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

        dry_run.send(Event::Deleted { kind: Kind::ManagedCluster, key: cluster.clone(), version: String::new() });
        let forecast = Forecast::of(dry_run)?;
        let tenant = |(key, requests): (Key, _)| Tenant {
            if_lost: if_lost(&forecast, &key, &cluster.name),
            placement: key.to_string(),
            requests,
        };
        let mut placements: Vec<_> = tenants.into_iter().map(tenant).collect();
        placements.sort_by_key(|tenant| tenant.if_lost.rank());
        Ok(Self { name: cluster.name.to_string(), taints, resources, placements })
    }
}

impl IfLost {
    fn rank(&self) -> u8 {
        match self {
            Self::NowhereToGo => 0,
            Self::Stuck => 1,
            Self::Moves { .. } => 2,
            Self::Shrinks { .. } => 3,
        }
    }
}

fn if_lost(forecast: &Forecast, key: &Key, cluster: &Name) -> IfLost {
    let is_sound = |after: &&PlacementSummary| after.report.as_ref().is_some_and(|it| it.problem.is_none());
    let Some(after) = forecast.after.get(key).filter(is_sound).filter(|_| forecast.losses(key).contains(&cluster))
    else {
        return IfLost::Stuck;
    };
    match (forecast.gains(key), after.layout.cluster_count() - after.leaving.len()) {
        (gains, _) if !gains.is_empty() => IfLost::Moves { to: gains.into_iter().cloned().collect() },
        (_, others) if others >= after.wanted.unwrap_or(1) => IfLost::Shrinks { others },
        _ => IfLost::NowhereToGo,
    }
}
