//! An evaluation in the shape that clients of the debug route expect. It names no cluster but the placement's
//! candidates and published ones, and nothing in another namespace.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use api::Metadata;
use engine::Inspection;
use engine::cache::{Bits, Name};
use engine::schedule::account::{self, RankedCluster};
use serde::Serialize;

use super::assemble::sieve;
use super::explanation::Explanation;

#[derive(Debug, Serialize)]
pub struct Trace {
    placement: api::Placement,
    #[serde(flatten)]
    result: Results,
    /// What `explain` shows.
    explanation: Explanation,
}

#[derive(Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Results {
    Evaluated {
        filtered_pipeline_results: [Filtered; 2],
        prioritize_results: Vec<Prioritized>,
        aggregated_scores: Vec<Total>,
    },
    Misconfigured {
        error: String,
    },
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Filtered {
    name: &'static str,
    filtered_clusters: Vec<Name>,
}

#[derive(Debug, Serialize)]
struct Prioritized {
    name: Name,
    weight: i32,
    scores: BTreeMap<Name, i32>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Total {
    cluster_name: Name,
    score: i64,
}

impl Trace {
    pub fn new(inspection: &Inspection) -> Self {
        let Metadata { name, namespace, labels, annotations, .. } = inspection.placement.metadata.clone();
        let metadata = Metadata { name, namespace, labels, annotations, ..Metadata::default() };
        let result = match (&inspection.problem, &inspection.result) {
            (None, Some((outcome, _))) => evaluated(inspection, &outcome.eligible),
            (problem, _) => Results::Misconfigured { error: problem.iter().map(ToString::to_string).collect() },
        };
        let placement = api::Placement { metadata, spec: inspection.placement.spec.clone(), status: None };
        Self { placement, result, explanation: Explanation::for_tenant(inspection) }
    }
}

fn evaluated(inspection: &Inspection, eligible: &Bits) -> Results {
    let cx = &inspection.cx;
    let steps: BTreeMap<_, _> = sieve(inspection).collect();
    let after = |filter: &str, name| {
        let left = steps.get(filter).unwrap_or(&inspection.candidates);
        let mut filtered_clusters: Vec<_> = left.iter().map(|id| cx.cache.name(id).clone()).collect();
        filtered_clusters.sort_unstable();
        Filtered { name, filtered_clusters }
    };

    let mut ranked_clusters = account::ranked_clusters(cx, eligible);
    ranked_clusters.sort_by_key(|ranked| (Reverse(ranked.total), cx.cache.name_ranks()[ranked.cluster]));
    let name = |ranked: &RankedCluster| cx.cache.name(ranked.cluster).clone();
    let prioritized = cx.policy.prioritizers.iter().enumerate().map(|(index, entry)| Prioritized {
        name: entry.name.clone(),
        weight: entry.weight,
        scores: ranked_clusters.iter().map(|ranked| (name(ranked), ranked.scores[index])).collect(),
    });
    Results::Evaluated {
        filtered_pipeline_results: [
            after("Predicate", "Predicate"),
            after("TaintToleration", "Predicate,TaintToleration"),
        ],
        prioritize_results: prioritized.collect(),
        aggregated_scores: ranked_clusters.iter().map(|it| Total { cluster_name: name(it), score: it.total }).collect(),
    }
}
