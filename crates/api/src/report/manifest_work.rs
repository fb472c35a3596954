//! Open Cluster Management's ManifestWork as a report.

use serde::Deserialize;

use super::Health;
use crate::{Condition, Key, Metadata};

pub const PLACEMENT_LABEL: &str = "work.open-cluster-management.io/placementname";
/// Its value is `<namespace>.<name>`.
const REPLICA_SET_LABEL: &str = "work.open-cluster-management.io/manifestworkreplicaset";

#[derive(Default, Deserialize)]
#[serde(default)]
struct ManifestWork {
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Condition>,
}

/// The placement, the cluster and the consumer.
pub fn subject(metadata: &Metadata) -> Option<(Key, &str, String)> {
    let (namespace, name) = metadata.labels.get(REPLICA_SET_LABEL)?.split_once('.')?;
    let placement = Key::new(namespace, metadata.labels.get(PLACEMENT_LABEL)?);
    Some((placement, &metadata.namespace, format!("ManifestWorkReplicaSet {namespace}/{name}")))
}

pub fn health(metadata: &Metadata, json: &str) -> Option<Health> {
    let conditions = serde_json::from_str::<ManifestWork>(json).ok()?.status.conditions;
    let true_one = |type_: &str| conditions.iter().find(|it| it.type_ == type_ && it.status == "True");
    let is_current = |condition: &Condition| condition.observed_generation == Some(metadata.generation);
    if let Some(degraded) = true_one("Degraded").filter(|it| is_current(it)) {
        return Some(Health::Degraded(Some(degraded.last_transition_time)));
    }
    // What an earlier generation was found to be is no word on this one, good or bad.
    let is_ruled_out = |type_: &&str| {
        conditions.iter().filter(|it| it.type_ == *type_).all(|it| it.status != "True" && is_current(it))
    };
    let is_ready = ["Applied", "Available"].iter().all(|type_| true_one(type_).is_some_and(is_current))
        && ["Progressing", "Degraded"].iter().all(is_ruled_out);
    Some(if is_ready { Health::Ready } else { Health::NotReady })
}
