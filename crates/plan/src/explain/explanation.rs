//! The parts of an explanation.

use std::borrow::Cow;

use engine::moves;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::copies::CopyStatus;
use super::shares::{Replicas, Share};
use crate::words::safe;

/// What `explain -o json` prints. Its shape is public; all its text is safe to print.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub namespace: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number_of_clusters: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub misconfiguration: Option<String>,
    /// The bound sets that it draws on.
    pub cluster_sets: Vec<String>,
    pub funnel: Vec<Step>,
    pub prioritizers: Vec<Weight>,
    /// In the order of [`Verdict`], then by rank or by name.
    pub clusters: Vec<Cluster>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<Replicas>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<Share>,
    /// For a placement that consumers report on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<CopyStatus>,
    pub published: Published,
    /// Why the decision is not, or not yet, the selection.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<Hold>,
    pub hints: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Hold {
    /// As in the condition `PlacementHeld`.
    pub reason: Cow<'static, str>,
    pub message: String,
    /// The published clusters that it keeps.
    pub clusters: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    /// For the annotation `placewright/approve`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

impl From<&moves::Hold> for Hold {
    fn from(hold: &moves::Hold) -> Self {
        let (message, clusters) = (safe(&hold.message), hold.clusters.iter().map(|name| safe(name)).collect());
        Self { reason: hold.reason.name().into(), message, clusters, until: hold.until, token: hold.token.clone() }
    }
}

/// How many clusters are left after a step.
#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub name: Cow<'static, str>,
    pub clusters: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Weight {
    pub name: String,
    pub weight: i32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Cluster {
    pub name: String,
    pub verdict: Verdict,
    /// Whether the decision objects have it now.
    pub published: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<Reason>,
    #[serde(flatten)]
    pub rank: Option<Rank>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<Group>,
    /// The placements that it would evict there, as `namespace/name`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub victims: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verdict {
    Selected,
    PassedOver,
    /// It lacks only room, and preemption makes that.
    Preempting,
    Rejected,
    /// A candidate of a misconfigured placement, and not in its decision.
    NotEvaluated,
    NotCandidate,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reason {
    pub code: Cow<'static, str>,
    /// The same for every cluster that fails in this way.
    pub message: String,
    /// What this cluster has instead.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub found: String,
}

/// How an eligible cluster was ranked.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rank {
    /// One for each of the prioritizers, before its weight.
    pub scores: Vec<i32>,
    pub total: i64,
    /// From 1, with `preferences`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<usize>,
    /// Its value for each spread constraint's key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub domain: Vec<Option<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    pub index: usize,
    pub name: String,
}

/// How the decision objects compare with this result.
#[derive(Debug, Serialize, Deserialize)]
pub struct Published {
    pub state: State,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Current,
    /// There are no decision objects.
    Absent,
    /// The status is not for this generation of the placement.
    Unseen,
    Held,
    Due,
    Misconfigured,
    LeftAlone,
    /// The result rests on files that the hub doesn't have.
    Supposed,
}

impl Explanation {
    pub fn with_verdict(&self, verdict: Verdict) -> impl Iterator<Item = &Cluster> {
        self.clusters.iter().filter(move |cluster| cluster.verdict == verdict)
    }
}

impl Step {
    /// What the clusters that are left are, or have.
    pub fn words(&self) -> String {
        match &*self.name {
            "Candidates" => if self.clusters == 1 { "candidate" } else { "candidates" }.into(),
            "Predicate" => "matching".into(),
            "TaintToleration" => "tolerated".into(),
            "RequireScores" => "with scores".into(),
            "TopologyKey" => "with the spread key".into(),
            "Affinity" => "passing affinity".into(),
            "GivenUp" => "not given up".into(),
            "Room" => "with free capacity".into(),
            "Selected" => "selected".into(),
            other => format!("passing {other}"),
        }
    }
}

impl Reason {
    pub fn sentence(&self) -> String {
        if self.found.is_empty() { self.message.clone() } else { format!("{}; {}", self.message, self.found) }
    }

    pub(super) fn new(code: &'static str, message: impl AsRef<str>, found: impl AsRef<str>) -> Self {
        Self { code: code.into(), message: safe(message.as_ref()), found: safe(found.as_ref()) }
    }
}
