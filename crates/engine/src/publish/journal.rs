//! The annotations that `--record` keeps on a decision object. Their formats are stored on hubs.

use api::{ClusterDecision, Metadata, PlacementDecisionStatus};

use crate::cache::Name;
use crate::layout::Entry;

/// Apart from an object's content, as it is written last and a change of it calls for no repair.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Journal {
    pub history: Option<Name>,
    /// Whether `placewright/clusters` has the clusters of the status. None if the annotation is missing.
    pub lists_clusters: Option<bool>,
}

impl Journal {
    pub fn of(metadata: &Metadata, entries: &[Entry]) -> Self {
        let annotation = |key| metadata.annotations.get(key).map(String::as_str);
        Self {
            history: annotation(api::HISTORY_ANNOTATION).map(Name::from),
            lists_clusters: annotation(api::CLUSTERS_ANNOTATION).map(|text| text == Self::encode_clusters(entries)),
        }
    }

    /// By name, so that a change of scores costs no write.
    pub fn encode_clusters(entries: &[Entry]) -> String {
        let mut names: Vec<_> = entries.iter().map(|entry| &entry.cluster).collect();
        names.sort_unstable();
        serde_json::to_string(&names).unwrap_or_default()
    }

    /// The status that the object had, as far as it is recorded.
    pub fn status(metadata: &Metadata) -> Option<PlacementDecisionStatus> {
        let names: Vec<String> = serde_json::from_str(metadata.annotations.get(api::CLUSTERS_ANNOTATION)?).ok()?;
        let decision = |cluster_name| ClusterDecision { cluster_name, ..ClusterDecision::default() };
        Some(PlacementDecisionStatus { decisions: names.into_iter().map(decision).collect() })
    }
}
