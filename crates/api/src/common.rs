//! Parts that several kinds share.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::time;
use super::wire::{self, QUALIFIED_NAME, is_default};

/// One aspect of an object's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The aspect that this condition reports on.
    #[serde(rename = "type", default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(max = 316), pattern(QUALIFIED_NAME))]
    pub type_: String,
    /// Whether the condition holds.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, extend("enum" = ["True", "False", "Unknown"]))]
    pub status: String,
    /// The cause, as one CamelCase word for programs to test.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(min = 1, max = 1024), pattern(r"^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"))]
    pub reason: String,
    /// The cause, in words for people.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(max = 32768))]
    pub message: String,
    /// When `status` last changed.
    #[serde(default, with = "time")]
    #[schemars(!default, with = "time::Schema")]
    pub last_transition_time: Timestamp,
    /// The `metadata.generation` that this condition describes.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    #[schemars(range(min = 0))]
    pub observed_generation: Option<i64>,
}

/// Matches clusters by their labels. Every part must match, so an empty selector matches all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct LabelSelector {
    /// Labels that a cluster must have, with exactly these values.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub match_labels: BTreeMap<String, String>,
    /// Tests that a cluster's labels must all pass.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub match_expressions: Vec<Requirement>,
}

/// A test of one label or claim.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Requirement {
    /// The name of the label or claim.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub key: String,
    /// `In`, `NotIn`, `Exists` or `DoesNotExist`. A cluster that lacks the key passes `NotIn` and `DoesNotExist`.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub operator: String,
    /// At least one value for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub values: Vec<String>,
}
