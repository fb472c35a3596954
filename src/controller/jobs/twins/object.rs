//! SIG-Multicluster's PlacementDecision, and which ones a decision object calls for.

use std::collections::HashSet;

use api::{Kind, Metadata, OwnerReference, PlacementDecision};
use serde::{Deserialize, Serialize};

use crate::controller::jobs::write_order::{Repeat, Repeats, extra_name};

pub const MANAGER_LABEL: &str = "x-k8s.io/cluster-manager";
pub const PLACEMENT_KEY_LABEL: &str = "multicluster.x-k8s.io/placement-key";
const DECISION_KEY_LABEL: &str = "multicluster.x-k8s.io/decision-key";
const DECISION_INDEX_LABEL: &str = "multicluster.x-k8s.io/decision-index";
/// That API refuses more.
pub const MOST_ENTRIES: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Twin {
    pub metadata: Metadata,
    pub scheduler_name: String,
    pub decisions: Vec<Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub cluster_profile_ref: Reference,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub name: String,
    pub namespace: String,
}

pub type TwinSet = Repeats<Twin>;

impl Repeat for Twin {
    fn clusters(&self) -> impl Iterator<Item = &str> {
        self.decisions.iter().map(|entry| entry.cluster_profile_ref.name.as_str())
    }

    fn agrees_with(&self, wanted: &Self) -> bool {
        wanted.metadata.labels.iter().all(|(key, value)| self.metadata.labels.get(key) == Some(value))
            && self.metadata.owner_references == wanted.metadata.owner_references
            && self.scheduler_name == wanted.scheduler_name
            && self.decisions == wanted.decisions
    }

    fn shelter(&self, next: &Self, clusters: &HashSet<&str>) -> Self {
        let entries = self.decisions.iter().filter(|entry| clusters.contains(&*entry.cluster_profile_ref.name));
        let mut extra = Self { decisions: entries.cloned().collect(), ..next.clone() };
        for (key, value) in &mut extra.metadata.labels {
            self.metadata.labels.get(key).inspect(|old| value.clone_from(old));
        }
        extra
    }
}

impl Twin {
    /// The placement under whose labels consumers find it.
    pub fn labelled_for(&self) -> Option<&str> {
        let labels = &self.metadata.labels;
        labels.get(MANAGER_LABEL).filter(|manager| *manager == api::OCM_MANAGER)?;
        labels.get(PLACEMENT_KEY_LABEL).map(String::as_str)
    }

    /// That, or the placement that owns it if the labels were removed.
    pub fn placement(&self) -> Option<&str> {
        let is_placement = |owner: &&OwnerReference| {
            owner.kind == Kind::Placement.name() && owner.api_version == Kind::Placement.api_version()
        };
        self.labelled_for().or_else(|| Some(&self.metadata.owner_references.iter().find(is_placement)?.name))
    }
}

pub fn owner(kind: Kind, name: &str, uid: &str) -> OwnerReference {
    let (api_version, name, uid) = (kind.api_version(), name.into(), uid.into());
    OwnerReference { api_version, kind: kind.name().into(), name, uid, ..OwnerReference::default() }
}

/// One twin, and extra ones for what doesn't fit. None for an object whose clusters are yet to be written.
///
/// The placement is a second owner. Otherwise Kubernetes would delete a surplus object's twin at once, before its
/// clusters have reached their new twins.
pub fn twins_of(
    decision: &PlacementDecision,
    placement: &OwnerReference,
    profile_namespace: impl Fn(&str) -> String,
) -> TwinSet {
    let PlacementDecision { metadata, status: Some(status) } = decision else { return TwinSet::new() };
    let index = metadata.labels.get(api::DECISION_GROUP_INDEX_LABEL).map_or("0", String::as_str);
    let labels = [
        (MANAGER_LABEL, api::OCM_MANAGER),
        (PLACEMENT_KEY_LABEL, &placement.name),
        (DECISION_KEY_LABEL, &placement.name),
        (DECISION_INDEX_LABEL, index),
    ];
    let original = OwnerReference { controller: true, ..owner(Kind::PlacementDecision, &metadata.name, &metadata.uid) };
    let entry = |it: &api::ClusterDecision| Entry {
        cluster_profile_ref: Reference {
            name: it.cluster_name.clone(),
            namespace: profile_namespace(&it.cluster_name),
        },
        reason: it.reason.clone(),
    };
    let twin = |entries: &[api::ClusterDecision]| Twin {
        metadata: Metadata {
            labels: labels.iter().map(|&(key, value)| (key.into(), value.into())).collect(),
            owner_references: vec![original.clone(), placement.clone()],
            ..Metadata::default()
        },
        scheduler_name: api::OCM_MANAGER.into(),
        decisions: entries.iter().map(entry).collect(),
    };
    let mut chunks = status.decisions.chunks(MOST_ENTRIES);
    let first = (metadata.name.clone(), twin(chunks.next().unwrap_or_default()));
    chunks.zip(1..).map(|(chunk, number)| (extra_name(&metadata.name, number), twin(chunk))).chain([first]).collect()
}
