//! Placement: what a user asks for. The comments on fields are what `kubectl explain` shows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wire::{
    self, GROUP_NAME, GROUP_SIZE, QUALIFIED_NAME, SCORE_RATE_LIMIT, TAINT_EFFECTS, is_default, keyed_by,
};
use super::{
    Affinity, IntOrString, LabelSelector, Metadata, Moves, NamedValue, PlacementStatus, PrioritizerPolicy, Quantity,
    Replicas, Requirement, ScoreExpression, SpreadPolicy,
};

/// A request for clusters. Placewright takes the clusters of the sets bound to the namespace, filters and ranks them,
/// and keeps the result up to date in PlacementDecisions.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Placement {
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: Metadata,
    /// Which clusters to select, and how to publish them. Any top-level field can be overridden by the annotation
    /// `placewright/spec`, written in JSON or YAML.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub spec: PlacementSpec,
    /// What is published, and whether it meets the request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<PlacementStatus>,
}

impl Placement {
    pub fn condition(&self, type_: &str) -> Option<&super::Condition> {
        self.status.as_ref()?.conditions.iter().find(|condition| condition.type_ == type_)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlacementSpec {
    /// The sets to select from, out of those bound to the namespace. Empty means all the bound sets.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub cluster_sets: Vec<String>,
    /// How many clusters to select, best first. Without it every eligible cluster is selected, or with `preferences`
    /// every one of a single tier.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    pub number_of_clusters: Option<i32>,
    /// Alternatives, of which a cluster must match at least one. Without any, every cluster passes.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub predicates: Vec<Predicate>,
    /// The taints that this placement puts up with.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub tolerations: Vec<Toleration>,
    /// How clusters are ranked. A cluster's total is the sum of weight times score over the prioritizers; higher totals
    /// go first, and equal ones by name.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub prioritizer_policy: PrioritizerPolicy,
    /// How the selected clusters are spread over regions, zones or other domains.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub spread_policy: SpreadPolicy,
    /// How the selected clusters are laid out in PlacementDecisions.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub decision_strategy: DecisionStrategy,
    /// The order of the clusters within each decision group. `ClusterName` sorts by name, as do `Name` and the empty
    /// string. `Score` puts the highest published score first and writes each cluster's score. It has no bearing on
    /// which clusters are selected.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["ClusterName", "Score", "Name", ""], "default" = "ClusterName"))]
    pub sort_by: Option<String>,
    /// How long after the last update a change of scores or order alone is delayed, such as `30s`, `5m` or `1h`. `0s`
    /// leaves only `maxUpdatesPerMinute`. The newest result is written when the wait ends.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(pattern(SCORE_RATE_LIMIT), extend("default" = "1m"))]
    pub score_rate_limit: Option<String>,
    /// How often the decision may change. A new spec, or the loss of a selected cluster, never waits. Defaults to the
    /// controller's `--max-updates-per-minute`. A Placewright extension.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    #[schemars(range(min = 1))]
    pub max_updates_per_minute: Option<i32>,
    /// Writes each cluster's score in the decision, whatever `sortBy` is. Argo CD before 3.3.9 cannot read such a
    /// decision. Defaults to the controller's `--publish-scores`. A Placewright extension.
    #[serde(default, skip_serializing_if = "is_default")]
    pub publish_scores: Option<bool>,
    /// Keeps each cluster in its decision group, so that a rollout's waves keep their members. Groups are cut anew only
    /// in a rebalance, when `decisionStrategy` changes and when a named group appears. Defaults to true with
    /// `sortBy: Score`, and otherwise to the controller's `--stable-groups`. A Placewright extension.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stable_groups: Option<bool>,
    /// Rejects a cluster whose score for an `AddOn` prioritizer in use is missing or expired, instead of counting it as
    /// 0. Off by default. A Placewright extension.
    #[serde(default, skip_serializing_if = "is_default")]
    pub require_scores: Option<bool>,
    /// Tiers of clusters, most wanted first. A cluster is in the first tier that it matches, or else in a last one, and
    /// an earlier tier beats any score. The placement fails over to later tiers and comes back by itself. A Placewright
    /// extension.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub preferences: Vec<Preference>,
    /// Prioritizers of your own, written in CEL. A Placewright extension.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(transform = keyed_by("name"))]
    pub score_expressions: Vec<ScoreExpression>,
    /// Keeps a selected cluster for as long as it is eligible, however well others rank. A new value of the annotation
    /// `placewright/rebalance` ranks them all afresh, once. Off by default. A Placewright extension.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sticky: Option<bool>,
    /// What the placement needs on each of its clusters, such as `cpu: "4"`. That much of a cluster's `allocatable`
    /// must be left over from what other placements have asked for there. Real usage is not measured. A Placewright
    /// extension.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub resource_requests: BTreeMap<String, Quantity>,
    /// Names for things that a cluster has only one of, such as `nodeport/30080`. Only one placement on the hub can
    /// hold a given key on a given cluster. A Placewright extension.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub exclusive_keys: Vec<String>,
    /// Among placements that compete for resources or keys, the higher priority is served first and may preempt the
    /// lower. 0 by default. A Placewright extension.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    pub priority: Option<i32>,
    /// With `PreemptLowerPriority`, a placement that is short of clusters for want of resources or keys takes them from
    /// placements of lower priority, as far as the controller's `--preemption` allows. `Never` by default. A
    /// Placewright extension.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["Never", "PreemptLowerPriority"]))]
    pub preemption_policy: Option<String>,
    /// A placement that has no cluster takes none, and preempts no one, until it can have `numberOfClusters`. Off by
    /// default. A Placewright extension.
    #[serde(default, skip_serializing_if = "is_default")]
    pub all_or_nothing: Option<bool>,
    /// Keeps this placement with, or away from, others in its namespace. A Placewright extension.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub affinity: Affinity,
    /// How a workload gets from one cluster to another. These fields don't delay the removal of a cluster that is
    /// deleted, unbound, tainted `NoSelect`, without a required score or preempted. A Placewright extension.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub moves: Moves,
    /// Divides a number of replicas among the selected clusters. Each entry's `reason` is then a JSON object with the
    /// cluster's share as `replicas`. A Placewright extension.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replicas: Option<Replicas>,
    /// Settings for each cluster, at most 64, written in CEL. Each entry's `reason` is then a JSON object of at most
    /// 1 KiB that has them by name. A Placewright extension.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(transform = keyed_by("name"))]
    pub values: Vec<NamedValue>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Predicate {
    /// What a cluster must match: the labels, the claims and every CEL expression.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub required_cluster_selector: ClusterSelector,
}

/// A tier, which a cluster matches if all of the parts that are given do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Preference {
    #[serde(flatten)]
    pub selector: ClusterSelector,
    /// Matches the clusters that this other placement of the namespace has, so that a primary can fail over to where
    /// its standby is. It needs `sticky`.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub placement: String,
    /// With fewer eligible clusters than this, the tier comes after all that have enough. 1 by default.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    #[schemars(range(min = 1))]
    pub min_clusters: Option<i32>,
}

/// Matches a cluster if all of its parts do. A part that is absent or empty matches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterSelector {
    /// Tests of the cluster's labels, which must all pass.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub label_selector: LabelSelector,
    /// Tests of the cluster's `status.clusterClaims`.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub claim_selector: ClaimSelector,
    /// Tests of the whole ManagedCluster, written in CEL.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub cel_selector: CelSelector,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClaimSelector {
    /// Tests that the cluster's claims must all pass. Values may be any text.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CelSelector {
    /// Expressions over the variable `managedCluster` that must all be true. A cluster on which one fails with an error
    /// does not match.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub cel_expressions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Toleration {
    /// The taint's key. Leave it out, with the operator `Exists`, to tolerate every key.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(length(max = 316), pattern(QUALIFIED_NAME))]
    pub key: String,
    /// `Equal` tolerates a taint that has `value`; `Exists` tolerates any value. Any other word tolerates nothing.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(extend("default" = "Equal"))]
    pub operator: String,
    /// The taint's value, for the operator `Equal`.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(length(max = 1024))]
    pub value: String,
    /// The taint's effect. Leave it out to tolerate every effect.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = TAINT_EFFECTS))]
    pub effect: String,
    /// How long after the taint's `timeAdded` the toleration ends. Without it, it never does.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    pub toleration_seconds: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DecisionStrategy {
    /// Divides the selected clusters into numbered groups, such as the waves of a rollout.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub group_strategy: GroupStrategy,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GroupStrategy {
    /// Named groups. A selected cluster joins the first one whose selector it matches. The remaining
    /// clusters come last, in groups without a name.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub decision_groups: Vec<DecisionGroup>,
    /// The most clusters in one group: a number without quotes, or a percentage of the selected clusters, rounded up. A
    /// larger group is cut into several that keep its name.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("pattern" = GROUP_SIZE, "default" = "100%"))]
    pub clusters_per_decision_group: Option<IntOrString>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DecisionGroup {
    /// The name, of 2 to 63 characters, that the group's PlacementDecisions carry in the label
    /// `cluster.open-cluster-management.io/decision-group-name`.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, pattern(GROUP_NAME))]
    pub group_name: String,
    /// Which of the selected clusters the group takes. An empty selector takes all that are left.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub group_cluster_selector: GroupClusterSelector,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GroupClusterSelector {
    /// Tests of the cluster's labels, which must all pass.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub label_selector: LabelSelector,
    /// Tests of the cluster's `status.clusterClaims`.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub claim_selector: ClaimSelector,
}
