//! The moves that wait for their new copies, and the clusters that placements have given up.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use engine::Engine;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Readiness {
    /// The placements that keep a leaving cluster until its replacement is ready.
    pub waiting: Vec<String>,
    /// The cluster that most have given up comes first.
    pub given_up: Vec<GivenUp>,
}

#[derive(Serialize)]
pub struct GivenUp {
    pub cluster: String,
    pub placements: Vec<String>,
}

impl Readiness {
    pub fn of(engine: &Engine) -> Self {
        let (mut waiting, mut by_cluster) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (key, summary) in engine.summaries() {
            waiting.extend((!summary.awaiting_readiness.is_empty()).then(|| key.to_string()));
            for cluster in summary.given_up.keys() {
                by_cluster.entry(crate::words::safe(cluster)).or_default().push(key.to_string());
            }
        }
        let mut given_up: Vec<_> =
            by_cluster.into_iter().map(|(cluster, placements)| GivenUp { cluster, placements }).collect();
        given_up.sort_by_key(|it| Reverse(it.placements.len()));
        Self { waiting, given_up }
    }
}
