//! The parts of a Placement's spec that weigh clusters against each other and against other placements.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wire::{self, TOPOLOGY_KEY, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PrioritizerPolicy {
    /// `Additive` starts from Steady and Balance with weight 1 and Spread with weight 2. `Exact` uses only what
    /// `configurations` lists.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(extend("default" = "Additive"))]
    pub mode: String,
    /// Prioritizers and their weights. A repeated built-in takes its last weight, while repeated `AddOn`s are summed.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub configurations: Vec<PrioritizerConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PrioritizerConfig {
    /// Where the score comes from.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub score_coordinate: ScoreCoordinate,
    /// What the score is multiplied by, from -10 to 10. A negative weight prefers low scores, and 0 turns the
    /// prioritizer off.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    #[schemars(range(min = -10, max = 10), extend("default" = 1))]
    pub weight: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScoreCoordinate {
    /// Which of `builtIn` and `addOn` names the score.
    #[serde(rename = "type", default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(!default, extend("enum" = ["BuiltIn", "AddOn"], "default" = "BuiltIn"))]
    pub type_: String,
    /// `Steady` favours the clusters that the placement already has, `Balance` those in the fewest other decisions,
    /// `ResourceAllocatableCPU` and `ResourceAllocatableMemory` those with the most of that resource, `Spread`
    /// those that even out the `spreadPolicy`, and `MostAllocated` and `LeastAllocated` those of which other placements
    /// have requested the most, or the least, of what this one requests.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub built_in: String,
    /// A score from each cluster's AddOnPlacementScore. A missing or expired one counts as 0, unless `requireScores` is
    /// set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub add_on: Option<AddOnScore>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AddOnScore {
    /// The name of the AddOnPlacementScore in each cluster's namespace.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub resource_name: String,
    /// The name of the entry in its `status.scores`.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default)]
    pub score_name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScoreExpression {
    /// What explanations and messages call this score. Unique within the placement.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(min = 1))]
    pub name: String,
    /// A CEL expression over the variable `managedCluster` that gives a number. It is truncated and kept within -100 to
    /// 100; an error counts as 0.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(min = 1))]
    pub expression: String,
    /// What the score is multiplied by, from -10 to 10.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    #[schemars(range(min = -10, max = 10), extend("default" = 1))]
    pub weight: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SpreadPolicy {
    /// The topologies to spread over, widest first. Each one's domains nest in those before it, as zones do in regions.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(length(max = 8))]
    pub spread_constraints: Vec<SpreadConstraint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SpreadConstraint {
    /// The label or claim whose value is a cluster's domain.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(max = 316), pattern(TOPOLOGY_KEY))]
    pub topology_key: String,
    /// Whether `topologyKey` names a label or a claim.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, extend("enum" = ["Label", "Claim"]))]
    pub topology_key_type: String,
    /// With `DoNotSchedule`, how many more clusters a domain may get than its least used sibling that has an eligible
    /// cluster.
    #[serde(default, deserialize_with = "wire::optional_integer", skip_serializing_if = "is_default")]
    #[schemars(range(min = 1), extend("default" = 1))]
    pub max_skew: Option<i32>,
    /// `DoNotSchedule` rejects clusters that lack the key, and selects too few clusters rather than add one beyond
    /// `maxSkew`. `ScheduleAnyway` only favours the emptier domains.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["DoNotSchedule", "ScheduleAnyway"], "default" = "ScheduleAnyway"))]
    pub when_unsatisfiable: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Affinity {
    /// A cluster is eligible only if each of these placements has a cluster in its domain.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub with: Vec<AffinityTerm>,
    /// A cluster is eligible only if none of these placements has a cluster in its domain.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub away_from: Vec<AffinityTerm>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AffinityTerm {
    /// The name of a placement in the same namespace. One that does not exist has no clusters.
    #[serde(default, deserialize_with = "wire::nullable")]
    #[schemars(!default, length(min = 1))]
    pub placement: String,
    /// The label or claim whose value is a cluster's domain; a cluster that lacks it is not eligible. Without it, each
    /// cluster is a domain of its own.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(length(max = 316), pattern(TOPOLOGY_KEY))]
    pub topology_key: String,
    /// Whether `topologyKey` names a label or a claim.
    #[serde(default, deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["Label", "Claim"], "default" = "Label"))]
    pub topology_key_type: String,
}
