//! SIG-Multicluster's ClusterProfile, and the ManagedCluster that stands for one.

use jiff::Timestamp;
use serde::Deserialize;

use super::{
    AVAILABLE_CONDITION, ClusterClaim, ClusterVersion, Condition, JOINED_CONDITION, ManagedCluster, Metadata, wire,
};

pub const SIG_API_VERSION: &str = "multicluster.x-k8s.io/v1alpha1";
/// What OCM calls itself in that API.
pub const OCM_MANAGER: &str = "open-cluster-management";
/// On an imported cluster: the namespace of its profile.
pub const IMPORTED_LABEL: &str = "placewright/imported-from";
/// On an imported cluster: the keys of the labels that came from its profile, with commas between.
const IMPORTED_LABELS_ANNOTATION: &str = "placewright/imported-labels";
/// On an imported cluster, until it has its status.
pub const IMPORTING_TAINT: &str = "placewright/importing";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ClusterProfile {
    pub metadata: Metadata,
    #[serde(deserialize_with = "wire::nullable")]
    spec: Spec,
    status: Option<Status>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    cluster_manager: Manager,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Manager {
    name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Status {
    #[serde(deserialize_with = "wire::nullable")]
    conditions: Vec<Condition>,
    #[serde(deserialize_with = "wire::nullable")]
    properties: Vec<ClusterClaim>,
    #[serde(deserialize_with = "wire::nullable")]
    version: ClusterVersion,
}

impl ClusterProfile {
    /// Then it only reflects a ManagedCluster.
    pub fn is_from_ocm(&self) -> bool {
        self.spec.cluster_manager.name == OCM_MANAGER
    }

    pub fn has_status(&self) -> bool {
        self.status.is_some()
    }

    /// What the cluster of this name is to become, or why it must stay as it is.
    pub fn import(&self, found: Option<&ManagedCluster>, now: Timestamp) -> Result<ManagedCluster, &'static str> {
        let Metadata { name, namespace, labels, .. } = &self.metadata;
        if found.is_some_and(|cluster| cluster.metadata.labels.get(IMPORTED_LABEL) != Some(namespace)) {
            return Err("a ManagedCluster has its name, and was not imported from its namespace");
        }
        // OCM's hub would take it for unreachable as often as we said otherwise.
        if found.is_some_and(|cluster| cluster.condition(super::HUB_ACCEPTED_CONDITION).is_some()) {
            return Err("OCM's hub has registered its cluster, and decides whether that is available");
        }
        let mut cluster = found.cloned().unwrap_or_default();
        let metadata = &mut cluster.metadata;
        metadata.name.clone_from(name);
        let keys = Vec::from_iter(labels.keys().map(String::as_str)).join(",");
        let earlier = metadata.annotations.insert(IMPORTED_LABELS_ANNOTATION.into(), keys).unwrap_or_default();
        earlier.split(',').for_each(|key| drop(metadata.labels.remove(key)));
        metadata.labels.extend(labels.clone());
        metadata.labels.insert(IMPORTED_LABEL.into(), namespace.clone());

        cluster.spec.hub_accepts_client = true;
        let Status { conditions, properties, version } = self.status.clone().unwrap_or_default();
        (cluster.status.cluster_claims, cluster.status.version) = (properties, version);
        let health = conditions.iter().find(|condition| condition.type_ == "ControlPlaneHealthy");
        let (health, message) = match health {
            Some(condition) => (condition.status.as_str(), "This is the ClusterProfile's ControlPlaneHealthy"),
            None => ("True", "The ClusterProfile reports no trouble"),
        };
        cluster.set_condition(JOINED_CONDITION, "True", "Imported", "The cluster has a ClusterProfile", now);
        cluster.set_condition(AVAILABLE_CONDITION, health, "Imported", message, now);
        cluster.spec.taints.retain(|taint| taint.key != IMPORTING_TAINT);
        cluster.taint_by_availability(now);
        Ok(cluster)
    }
}
