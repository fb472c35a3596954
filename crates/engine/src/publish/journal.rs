//! The annotations that `--record` keeps on a decision object. Their formats are stored on hubs.

use std::collections::BTreeMap;

use api::{ClusterDecision, Metadata, PlacementDecisionStatus};
use serde_json::value::RawValue;

use crate::cache::Name;
use crate::layout::Entry;

/// What the state and the history leave of an object's annotations.
const VALUES_BYTES: usize = 40 * 1024;

/// Apart from an object's content, as it is written last and a change of it calls for no repair.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Journal {
    pub history: Option<Name>,
    /// Whether the annotations have the clusters of the status, and their reasons. None if they are missing.
    pub lists_clusters: Option<bool>,
}

impl Journal {
    pub fn of(metadata: &Metadata, entries: &[Entry]) -> Self {
        let annotation = |key| metadata.annotations.get(key).map(String::as_str);
        Self {
            history: annotation(api::HISTORY_ANNOTATION).map(Name::from),
            lists_clusters: annotation(api::CLUSTERS_ANNOTATION).map(|text| {
                text == Self::encode_clusters(entries)
                    && annotation(api::REASONS_ANNOTATION) == Self::encode_reasons(entries).as_deref()
            }),
        }
    }

    /// By name, so that a change of scores costs no write.
    pub fn encode_clusters(entries: &[Entry]) -> String {
        let mut names: Vec<_> = entries.iter().map(|entry| &entry.cluster).collect();
        names.sort_unstable();
        serde_json::to_string(&names).unwrap_or_default()
    }

    /// None if no entry has one. Every share is kept, and the values of as many clusters as fit.
    pub fn encode_reasons(entries: &[Entry]) -> Option<String> {
        let reasons: BTreeMap<_, _> =
            entries.iter().filter_map(|it| Some((&it.cluster, it.reason.as_deref()?))).collect();
        let mut left = VALUES_BYTES;
        let recorded = reasons.into_iter().filter_map(|(cluster, reason)| {
            left = left.saturating_sub(cluster.len() + reason.text.len());
            let text = if left > 0 { reason.text.clone() } else { reason.without_values().text };
            Some((cluster, RawValue::from_string(text.into()).ok()?))
        });
        let recorded: BTreeMap<_, _> = recorded.collect();
        (!recorded.is_empty()).then(|| serde_json::to_string(&recorded).unwrap_or_default())
    }

    /// The status that the object had, as far as it is recorded.
    pub fn status(metadata: &Metadata) -> Option<PlacementDecisionStatus> {
        let names: Vec<String> = serde_json::from_str(metadata.annotations.get(api::CLUSTERS_ANNOTATION)?).ok()?;
        let reasons =
            metadata.annotations.get(api::REASONS_ANNOTATION).and_then(|text| serde_json::from_str(text).ok());
        let reasons: BTreeMap<String, &RawValue> = reasons.unwrap_or_default();
        let decision = |cluster_name: String| {
            let reason = reasons.get(&cluster_name).map(ToString::to_string).unwrap_or_default();
            ClusterDecision { cluster_name, reason, score: None }
        };
        Some(PlacementDecisionStatus { decisions: names.into_iter().map(decision).collect() })
    }
}
