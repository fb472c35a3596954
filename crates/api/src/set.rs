//! ManagedClusterSet and ManagedClusterSetBinding: which clusters a namespace may use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wire::{self, DNS_LABEL, is_default, keyed_by};
use super::{Condition, LabelSelector, Metadata};

/// A group of clusters. Placements can select them once a ManagedClusterSetBinding brings the set into their namespace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct ManagedClusterSet {
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: Metadata,
    /// Which clusters the set holds.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(extend("default" = {"clusterSelector": {"selectorType": "ExclusiveClusterSetLabel"}}))]
    pub spec: ManagedClusterSetSpec,
    /// The set's state. Placewright neither writes it nor acts on it.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub status: ManagedClusterSetStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedClusterSetSpec {
    /// The rule by which clusters belong to the set.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(extend("default" = {"selectorType": "ExclusiveClusterSetLabel"}))]
    pub cluster_selector: ManagedClusterSelector,
    /// Namespaces that should exist on the set's clusters. Placewright does not act on them.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(transform = keyed_by("name"))]
    pub managed_namespaces: Vec<ManagedNamespace>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedClusterSelector {
    /// `ExclusiveClusterSetLabel` takes the clusters whose label `cluster.open-cluster-management.io/clusterset` is the
    /// set's name. `LabelSelector` takes those that match `labelSelector`.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(!default)]
    #[schemars(extend("enum" = ["ExclusiveClusterSetLabel", "LabelSelector"], "default" = "ExclusiveClusterSetLabel"))]
    pub selector_type: String,
    /// The members of a set of type `LabelSelector`. `{}` is every cluster; leaving it out is none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub label_selector: Option<LabelSelector>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedNamespace {
    /// The namespace's name.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(max = 63), pattern(DNS_LABEL))]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedClusterSetStatus {
    /// What other controllers report about the set.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub conditions: Vec<Condition>,
}

/// Lets the placements in its namespace select the clusters of the ManagedClusterSet that has the binding's name. No
/// placement ever selects a cluster outside its namespace's bound sets.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct ManagedClusterSetBinding {
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: Metadata,
    /// Which set is bound.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub spec: ManagedClusterSetBindingSpec,
    /// The binding's state. Placewright neither writes it nor acts on it.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub status: ManagedClusterSetBindingStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedClusterSetBindingSpec {
    /// The set's name. Keep it equal to `metadata.name`, which is what Placewright goes by.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(length(min = 1))]
    pub cluster_set: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedClusterSetBindingStatus {
    /// What other controllers report about the binding.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub conditions: Vec<Condition>,
}
