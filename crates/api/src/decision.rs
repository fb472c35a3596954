//! PlacementDecision and a placement's status: what the controller writes.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wire::{self, is_default, keyed_by};
use super::{COPY_NAMESPACE_LABEL, Condition, Key, Metadata, PLACEMENT_LABEL, time};

/// A share of the clusters that a placement selected, normally at most 100. The whole decision is the union of the
/// objects whose label `cluster.open-cluster-management.io/placement` is the placement's name. Placewright writes these
/// objects and undoes edits to their clusters.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct PlacementDecision {
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: Metadata,
    /// The selected clusters. Absent until they are first written.
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<PlacementDecisionStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlacementDecisionStatus {
    /// One entry a cluster, in the order that the placement's `sortBy` asks for.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub decisions: Vec<ClusterDecision>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterDecision {
    /// The name of the ManagedCluster.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub cluster_name: String,
    /// Empty, or with the placement's `replicas` or `values`, a JSON object that has the cluster's own. `placewright
    /// explain` tells why a cluster was selected.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub reason: String,
    /// The weighted sum of the placement's score expressions and listed prioritizers, without Steady and Spread.
    /// Present only with `sortBy: Score` or `publishScores`.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    pub score: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlacementStatus {
    /// How many clusters the published decision holds.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    pub number_of_selected_clusters: Option<i32>,
    /// How many of `spec.replicas.total` the published decision gives to its selected clusters.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    pub replicas: Option<i32>,
    /// Selects the placement's decisions. An autoscaler refuses an object without a selector.
    #[serde(default, skip_serializing_if = "is_default")]
    pub selector: Option<String>,
    /// The first few clusters of the published decision, for `kubectl get`. Programs should read the decisions.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("default" = ""))]
    pub clusters: Option<String>,
    /// The groups of the published decision, in order.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub decision_groups: Vec<DecisionGroupStatus>,
    /// `PlacementSatisfied` says whether the placement has the clusters that it asks for, and if not, why.
    /// `PlacementMisconfigured` names a field that is wrong.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(transform = keyed_by("type"))]
    pub conditions: Vec<Condition>,
    /// When the decision was last updated, if the placement publishes scores. `scoreRateLimit` counts from here after a
    /// restart.
    #[serde(default, with = "time::optional", skip_serializing_if = "is_default")]
    #[schemars(with = "time::Schema")]
    pub last_score_update_time: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DecisionGroupStatus {
    /// The group's position, from 0.
    #[serde(default, deserialize_with = "wire::integer")]
    #[schemars(!default, with = "Option<i32>")]
    pub decision_group_index: i32,
    /// The `groupName` that took these clusters; empty for the remaining ones.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, with = "Option<String>")]
    pub decision_group_name: String,
    /// The names of the PlacementDecisions that hold the group's clusters.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub decisions: Vec<String>,
    /// How many clusters the group holds.
    #[serde(default, deserialize_with = "wire::integer")]
    pub cluster_count: i32,
}

impl PlacementDecision {
    /// If this is a copy in Argo CD's namespace, where its original is.
    pub fn original(&self) -> Option<Key> {
        let Metadata { name, labels, .. } = &self.metadata;
        let namespace = labels.get(COPY_NAMESPACE_LABEL).filter(|_| !labels.contains_key(PLACEMENT_LABEL))?;
        Some(Key::new(namespace, name.strip_prefix(namespace)?.strip_prefix('.')?))
    }
}
