//! ManagedCluster and AddOnPlacementScore: what is known about one cluster.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wire::{self, DNS_LABEL, QUALIFIED_NAME, TAINT_EFFECTS, is_default, keyed_by};
use super::{Condition, Metadata, Quantity, time};

/// A cluster that placements can select. Its labels, claims, taints and allocatable resources decide which ones do.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct ManagedCluster {
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: Metadata,
    /// What the hub's administrators say about the cluster.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub spec: ManagedClusterSpec,
    /// What the cluster reports about itself.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub status: ManagedClusterStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedClusterSpec {
    /// Whether the hub lets the cluster's registration agent in. Without it the cluster can still be selected, but
    /// may rank last, and is not kept in a decision through an outage.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub hub_accepts_client: bool,
    /// Seconds between the heartbeats of the cluster's agent. After five without one, the cluster is unreachable.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    #[schemars(extend("default" = 60))]
    pub lease_duration_seconds: Option<i32>,
    /// Ways to reach the cluster's API server. Placewright never connects to them.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub managed_cluster_client_configs: Vec<ClientConfig>,
    /// Marks that keep placements off this cluster unless they tolerate them.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub taints: Vec<Taint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientConfig {
    /// The address of the API server.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub url: String,
    /// The certificates to trust at that address, in base64.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "byte"))]
    pub ca_bundle: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Taint {
    /// The taint's name, in the form of a label key.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(max = 316), pattern(QUALIFIED_NAME))]
    pub key: String,
    /// What a toleration with the operator `Equal` compares.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(length(max = 1024))]
    pub value: String,
    /// What happens to a placement that does not tolerate the taint. `NoSelect`: it loses the cluster. `NoSelectIfNew`:
    /// it keeps the cluster if it has it, but cannot gain it. `PreferNoSelect`: it gains the cluster only when no other
    /// will do.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, extend("enum" = TAINT_EFFECTS))]
    pub effect: String,
    /// When the taint was set. `tolerationSeconds` counts from here; without this time, a toleration that has a limit
    /// has already run out.
    #[serde(default, with = "time::optional", skip_serializing_if = "is_default")]
    #[schemars(with = "time::Schema", extend("nullable" = true))]
    pub time_added: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedClusterStatus {
    /// The resources that workloads may use, by name. A placement's `resourceRequests` must fit in them, and the
    /// prioritizers `ResourceAllocatableCPU` and `ResourceAllocatableMemory` rank by them.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub allocatable: BTreeMap<String, Quantity>,
    /// The cluster's total resources, by name. The allocatable prioritizers score only a resource that is listed here
    /// too.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub capacity: BTreeMap<String, Quantity>,
    /// Facts that the cluster states about itself, for claim selectors and topology keys. Of two with one name, the
    /// last counts.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub cluster_claims: Vec<ClusterClaim>,
    /// The cluster's state. A cluster that has yet to join may rank last. Otherwise only taints and CEL expressions
    /// turn it into a reason to avoid the cluster.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(transform = keyed_by("type"))]
    pub conditions: Vec<Condition>,
    /// Namespaces that the cluster's sets ask for on it. Placewright does not act on them.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(transform = keyed_by("clusterSet,name"))]
    pub managed_namespaces: Vec<ManagedNamespaceStatus>,
    /// The versions of the cluster's software, which CEL expressions can test.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub version: ClusterVersion,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterClaim {
    /// The key by which selectors find the claim.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Any text.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(length(min = 1, max = 1024))]
    pub value: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedNamespaceStatus {
    /// The namespace's name.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(max = 63), pattern(DNS_LABEL))]
    pub name: String,
    /// The set that asks for the namespace.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub cluster_set: String,
    /// The namespace's state on the cluster.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(transform = keyed_by("type"))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterVersion {
    /// The Kubernetes version, such as `v1.34.3`.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub kubernetes: String,
}

/// Named scores of one cluster, by which placements can rank it. The object lives in the namespace that has the
/// cluster's name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct AddOnPlacementScore {
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: Metadata,
    /// The scores. Write them through the status subresource.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub status: AddOnPlacementScoreStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AddOnPlacementScoreStatus {
    /// The scores, each under a name of its own.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(transform = keyed_by("name"))]
    pub scores: Vec<ScoreItem>,
    /// When the scores expire. From then on `AddOn` prioritizers treat them as missing. Without it they never expire.
    #[serde(default, with = "time::optional", skip_serializing_if = "is_default")]
    #[schemars(with = "time::Schema")]
    pub valid_until: Option<Timestamp>,
    /// The state of whatever writes the scores. Placewright does not act on it.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(transform = keyed_by("type"))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScoreItem {
    /// What a placement gives as `scoreName`.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub name: String,
    /// From -100 to 100. With a positive weight, higher is better.
    #[serde(default, deserialize_with = "wire::integer")]
    #[schemars(!default, range(min = -100, max = 100))]
    pub value: i32,
}
