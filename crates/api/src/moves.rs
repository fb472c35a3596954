//! The part of a Placement that says how a workload gets from one cluster to another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::IntOrString;
use super::wire::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Moves {
    /// How long an old cluster stays in the decision after its replacement was added, such as `5m`. With `0s` it
    /// doesn't even wait for the replacement to be ready. Defaults to the controller's `--overlap`, or to `0s` for a
    /// `sticky` placement.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overlap: Option<String>,
    /// How long other clusters must have been better before an eligible one is removed for them, such as `2m`. Defaults
    /// to the controller's `--settle-for`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub settle_for: Option<String>,
    /// How many clusters, or which percentage of them, edits and label changes may remove in ten minutes. Removing
    /// more, or all, waits for the annotation `placewright/approve`. Defaults to the controller's `--max-removals`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_removals: Option<IntOrString>,
    /// Holds edits and voluntary removals. Lost clusters are still replaced, and new ones added. `false` doesn't lift
    /// the controller's `--freeze`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub freeze: Option<bool>,
    /// `false` lets an edit or a change of labels empty the placement, or take a cluster from a `sticky` one, without
    /// approval. `maxRemovals` still applies. Defaults to the controller's `--guard`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guard: Option<bool>,
    /// How long a replacement may take to be reported ready, while the copy that it replaces is. It is then given up
    /// for the next best cluster. Defaults to `15m`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ready_within: Option<String>,
    /// How long a copy may be reported as degraded before the workload moves away from that cluster, such as `10m`.
    /// Without it, or with `sticky`, that never happens.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fail_after: Option<String>,
}
