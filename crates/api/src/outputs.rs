//! The parts of a Placement's spec that tell each cluster its share and its settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wire::{self, is_default};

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
