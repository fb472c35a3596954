//! Why a placement selects what it does, as data. The verdicts are the engine's own: this only puts them into words.

mod clusters;
mod notes;
mod published;
mod rejections;
mod shares;
mod trace;

use std::borrow::Cow;

use api::text::printable;
use engine::cache::{Bits, Name};
use engine::lints::{self, Audience};
use engine::schedule::{Context, filters};
use engine::{Inspection, moves};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
pub use shares::{Replicas, Share};
pub use trace::Trace;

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
    /// Covers the candidates, the published clusters, and `also` if there is such a cluster.
    pub fn new(inspection: &Inspection, also: Option<&str>) -> Self {
        Self::for_audience(inspection, also, Audience::Administrator)
    }

    /// It names nothing of other namespaces, and no set that the placement's can't use.
    pub fn for_tenant(inspection: &Inspection) -> Self {
        Self::for_audience(inspection, None, Audience::Tenant)
    }

    fn for_audience(inspection: &Inspection, also: Option<&str>, audience: Audience) -> Self {
        let Inspection { cx, placement, result, .. } = inspection;
        let clusters = clusters::describe(inspection, also, audience);
        let mut funnel = vec![Step { name: "Candidates".into(), clusters: inspection.candidates.len() }];
        let mut prioritizers = Vec::new();
        if result.is_ok() {
            funnel.extend(sieve(inspection).map(|(name, left)| Step { name: name.into(), clusters: left.len() }));
            let weights = cx.policy.prioritizers.iter();
            prioritizers.extend(weights.map(|entry| Weight { name: safe(&entry.name), weight: entry.weight }));
        }
        let selected = clusters.iter().filter(|cluster| cluster.verdict == Verdict::Selected).count();
        funnel.push(Step { name: "Selected".into(), clusters: selected });
        let mut hints = lints::find(cx, &placement.metadata, result.is_ok(), audience);
        hints.extend(lints::scheduler(&placement.metadata, &inspection.settings.scheduler_name));
        hints.extend(notes::find(inspection).iter().chain(&shares::hints(inspection)).map(|note| safe(note)));
        Self {
            namespace: safe(&placement.metadata.namespace),
            name: safe(&placement.metadata.name),
            number_of_clusters: cx.policy.number,
            misconfiguration: result.as_ref().err().map(|problem| safe(&problem.to_string())),
            cluster_sets: sets_in_use(cx).iter().map(|name| safe(name)).collect(),
            funnel,
            prioritizers,
            published: published::compare(inspection, &clusters),
            clusters,
            holds: inspection.holds.iter().map(Hold::from).collect(),
            replicas: shares::replicas(inspection),
            shares: shares::describe(inspection),
            hints,
        }
    }

    /// Makes it speak of edits that are not applied.
    pub fn suppose(&mut self) {
        published::suppose(&mut self.published, &self.clusters);
    }

    pub fn with_verdict(&self, verdict: Verdict) -> impl Iterator<Item = &Cluster> {
        self.clusters.iter().filter(move |cluster| cluster.verdict == verdict)
    }
}

impl Reason {
    fn new(code: &'static str, message: impl AsRef<str>, found: impl AsRef<str>) -> Self {
        Self { code: code.into(), message: safe(message.as_ref()), found: safe(found.as_ref()) }
    }
}

/// Each filter that applies, and the candidates that are left after it.
fn sieve<'a>(inspection: &'a Inspection) -> impl Iterator<Item = (&'static str, Bits)> + 'a {
    let (cx, mut left) = (&inspection.cx, inspection.candidates.clone());
    filters::in_use(cx.policy).map(move |filter| {
        filter.check_all(cx, &left).values().for_each(|rejected| left.subtract(rejected));
        (filter.name(), left.clone())
    })
}

/// By name.
fn sets_in_use<'a>(cx: &Context<'a>) -> Vec<&'a Name> {
    let mut names: Vec<_> = cx.cache.sets.names().filter(|name| cx.cache.sets.is_in_scope(cx.scope, name)).collect();
    names.sort_unstable();
    names
}

fn safe(text: &str) -> String {
    printable(text).into_owned()
}
