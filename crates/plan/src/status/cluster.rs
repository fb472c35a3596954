//! What runs on one cluster, and where it would go without it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use api::Kind;
use engine::cache::Name;
use engine::offline::DryRun;
use engine::{Event, Key, Settings};
use serde::Serialize;

use super::groups::{Fleet, Use};
use crate::forecast::Forecast;
use crate::words::obstacle;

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
    pub fn new(cluster: &Key, mut dry_run: DryRun, settings: &Settings) -> Result<Self> {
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
        let forecast = Forecast::of(dry_run, settings)?;
        let tenant = |(key, requests): (Key, _)| Tenant {
            if_lost: if_lost(&forecast, &key, &cluster.name),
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

fn if_lost(forecast: &Forecast, key: &Key, cluster: &Name) -> IfLost {
    let losing = forecast.after.get(key).filter(|_| forecast.losses(key).contains(&cluster));
    let Some(after) = losing else { return IfLost::Stuck };
    match (forecast.gains(key), after.staying().count()) {
        (gains, _) if !gains.is_empty() => IfLost::Moves { to: gains.into_iter().cloned().collect() },
        (_, others) if others >= after.wanted.unwrap_or(1) => IfLost::Shrinks { others },
        _ if obstacle(after).is_some() => IfLost::Stuck,
        _ => IfLost::NowhereToGo,
    }
}
