//! The placements that wait for free capacity or quota, in the order in which they are served.

use std::collections::BTreeMap;

use api::Amount;
use engine::cache::{Name, Requests};
use engine::{Engine, Settings, Waiting};
use jiff::Timestamp;
use serde::Serialize;

use crate::world::World;

#[derive(Serialize)]
pub struct Queue {
    pub waiting: Vec<Entry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// From 1.
    pub position: usize,
    pub placement: String,
    pub priority: i32,
    pub missing_clusters: usize,
    /// On each cluster.
    pub requests: BTreeMap<Name, String>,
    pub missing_replicas: u32,
    /// For each replica.
    pub replica_requests: BTreeMap<Name, String>,
    pub exclusive_keys: Vec<Name>,
    pub since: Timestamp,
    pub quota: Option<Quota>,
    /// No candidate would do, even if it were empty.
    pub too_large: bool,
    pub reserved_cluster: Option<Name>,
}

/// The one that holds a placement back.
#[derive(Serialize)]
pub struct Quota {
    pub resource: Name,
    pub used: String,
    pub limit: String,
}

impl Queue {
    /// With a namespace, it has only the placements of that one, at their places in the whole queue.
    pub fn new(
        world: &World,
        settings: &Settings,
        now: Timestamp,
        namespace: Option<&str>,
    ) -> serde_json::Result<Self> {
        let mut dry_run = world.dry_run(settings.clone(), now)?;
        dry_run.decide();
        let all = (1..).zip(dry_run.engine.waiting());
        let listed = all.filter(|(_, waiting)| namespace.is_none_or(|only| *only == *waiting.key.namespace));
        Ok(Self { waiting: listed.map(|(position, it)| Entry::new(position, it, &dry_run.engine, settings)).collect() })
    }
}

impl Entry {
    fn new(position: usize, waiting: Waiting, engine: &Engine, settings: &Settings) -> Self {
        let Waiting { key, priority, requests, missing, each, missing_replicas, since, quota, is_too_large, reserved } =
            waiting;
        let quota = quota.and_then(|resource| {
            let limit = settings.tenants.of(&key.namespace).quota.as_ref()?.get(&resource)?.to_string();
            let used = engine.cache().tenant(&key.namespace).map_or(Amount::ZERO, |tenant| tenant.charge.of(&resource));
            Some(Quota { resource, used: used.to_string(), limit })
        });
        Self {
            placement: key.to_string(),
            missing_clusters: missing,
            requests: as_text(&requests),
            missing_replicas,
            replica_requests: each.as_deref().map(as_text).unwrap_or_default(),
            exclusive_keys: requests.keys.iter().cloned().collect(),
            too_large: is_too_large,
            reserved_cluster: reserved,
            position,
            priority,
            since,
            quota,
        }
    }
}

fn as_text(requests: &Requests) -> BTreeMap<Name, String> {
    requests.resources().iter().map(|(name, amount)| (name.clone(), amount.to_string())).collect()
}
