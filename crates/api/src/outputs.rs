//! The parts of a Placement's spec that tell each cluster its share and its settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Quantity;
use super::wire::{self, TOPOLOGY_KEY, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Replicas {
    /// How many replicas to divide among the selected clusters. `kubectl scale` sets it.
    #[serde(default, deserialize_with = "wire::integer")]
    #[schemars(!default, range(min = 0))]
    pub total: i32,
    /// What each cluster gets before weights count, as far as `total` reaches.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    #[schemars(range(min = 0), extend("default" = 1))]
    pub min: Option<i32>,
    /// A CEL expression over the variable `managedCluster` that gives the cluster's weight, which is rounded to three
    /// decimal places. 1 by default. On an error the cluster keeps its share.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub weight: String,
    /// A CEL expression over the variable `managedCluster` that gives the most replicas that the cluster may get. No
    /// limit by default. On an error the cluster keeps its share.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub max: String,
    /// What one replica needs, such as `cpu: 500m`. A cluster gets no more replicas than its free `allocatable` and the
    /// namespace's quota allow, and each counts on top of `resourceRequests`.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub requests: BTreeMap<String, Quantity>,
    /// Divides `total` among regions or other domains first, and then within each. What one can't take goes to the
    /// others.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Option<ReplicaDomains>,
    /// How many further clusters, later tiers included, may be taken for replicas that don't fit on the selected ones.
    /// Each goes again when it is no longer needed. 0 by default.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    #[schemars(range(min = 0))]
    pub overflow: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplicaDomains {
    /// The label or claim whose value is a cluster's domain. The clusters that lack it are a domain too.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(min = 1, max = 316), pattern(TOPOLOGY_KEY))]
    pub topology_key: String,
    /// Whether `topologyKey` names a label or a claim.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["Label", "Claim"], "default" = "Label"))]
    pub topology_key_type: String,
    /// The weight of each value, such as `eu: 70`. One that is not listed has the weight 1.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub weights: BTreeMap<String, i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NamedValue {
    /// The value's key in each entry's `reason`. Unique within the placement, and neither `replicas` nor `leaving`.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(min = 1))]
    pub name: String,
    /// A CEL expression over the variables `managedCluster` and `group`, which has `index` and `name`. It gives a
    /// string, a number or a boolean. On an error the cluster keeps its last value.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(min = 1))]
    pub expression: String,
}
