//! An edit of a placement's spec, as far as is needed to tell the removals that it causes from others.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::cache::Name;
use crate::policy::Toleration;

/// This is part of a format that is stored on hubs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Edit {
    /// It has not taken effect yet. Afterwards it is kept only for the sake of the clusters that are leaving.
    pub pending: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped_tolerations: Vec<Toleration>,
    /// The prioritizers whose scores were not required before.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub required_scores: BTreeSet<Name>,
    pub changes_affinity: bool,
}

impl Edit {
    /// One that was made while no process ran.
    pub fn unseen() -> Self {
        Self { pending: true, changes_affinity: true, ..Self::default() }
    }

    /// All that either did.
    pub fn merged(earlier: Option<&Self>, later: Option<&Self>) -> Option<Self> {
        let (Some(earlier), Some(later)) = (earlier, later) else { return earlier.or(later).cloned() };
        let more = later.dropped_tolerations.iter().filter(|it| !earlier.dropped_tolerations.contains(it));
        Some(Self {
            pending: earlier.pending || later.pending,
            dropped_tolerations: earlier.dropped_tolerations.iter().chain(more).cloned().collect(),
            required_scores: &earlier.required_scores | &later.required_scores,
            changes_affinity: earlier.changes_affinity || later.changes_affinity,
        })
    }
}
