//! A copy of a decision object, in Argo CD's namespace.

use std::collections::{BTreeMap, HashSet};

use api::{
    COPY_NAMESPACE_LABEL, COPY_PLACEMENT_LABEL, ClusterDecision, DECISION_GROUP_INDEX_LABEL, DECISION_GROUP_NAME_LABEL,
    Kind, OwnerReference, PlacementDecision,
};
use engine::Key;

use crate::controller::jobs::write_order::Repeat;

/// The placement's name. A copy has it from its creation, and the label only once it has its clusters.
pub const PLACEMENT_ANNOTATION: &str = "placewright/copy-of";
const OWN_LABELS: [&str; 4] =
    [COPY_NAMESPACE_LABEL, COPY_PLACEMENT_LABEL, DECISION_GROUP_INDEX_LABEL, DECISION_GROUP_NAME_LABEL];

#[derive(Clone, Debug, PartialEq)]
pub struct DecisionCopy {
    pub placement: Key,
    /// Only our own.
    pub labels: BTreeMap<String, String>,
    /// None until its status is written.
    pub entries: Option<Vec<ClusterDecision>>,
    /// Empty for one that is yet to be written.
    pub version: String,
}

impl DecisionCopy {
    /// None if the object is not one of our copies.
    pub fn read(object: PlacementDecision) -> Option<Self> {
        let original = object.original()?;
        let PlacementDecision { mut metadata, status } = object;
        metadata.labels.retain(|key, _| OWN_LABELS.contains(&key.as_str()));
        Some(Self {
            placement: Key::new(&original.namespace, metadata.annotations.get(PLACEMENT_ANNOTATION)?),
            labels: metadata.labels,
            entries: status.map(|status| status.decisions),
            version: metadata.resource_version,
        })
    }

    /// What an original calls for. None if that has no clusters written yet, or isn't the placement's own.
    pub fn of(original: PlacementDecision) -> Option<Self> {
        let PlacementDecision { mut metadata, status } = original;
        let placement = Key::new(&metadata.namespace, &metadata.labels.remove(api::PLACEMENT_LABEL)?);
        let is_owner = |it: &&OwnerReference| it.kind == Kind::Placement.name() && *it.name == *placement.name;
        metadata.owner_references.iter().find(|owner| owner.controller).filter(is_owner)?;
        let mut labels = metadata.labels;
        labels.retain(|key, _| OWN_LABELS.contains(&key.as_str()));
        labels.insert(COPY_NAMESPACE_LABEL.into(), placement.namespace.to_string());
        labels.insert(COPY_PLACEMENT_LABEL.into(), placement.name.to_string());
        Some(Self { placement, labels, entries: Some(status?.decisions), version: String::new() })
    }

    fn is_found_by_consumers(&self) -> bool {
        self.labels.get(COPY_PLACEMENT_LABEL).is_some_and(|name| **name == *self.placement.name)
    }
}

impl Repeat for DecisionCopy {
    fn clusters(&self) -> impl Iterator<Item = &str> {
        let entries = self.entries.iter().filter(|_| self.is_found_by_consumers()).flatten();
        entries.map(|entry| entry.cluster_name.as_str())
    }

    fn agrees_with(&self, wanted: &Self) -> bool {
        self.labels == wanted.labels && self.entries == wanted.entries
    }

    fn shelter(&self, _: &Self, clusters: &HashSet<&str>) -> Self {
        let entries = self.entries.iter().flatten().filter(|entry| clusters.contains(&*entry.cluster_name));
        Self { entries: Some(entries.cloned().collect()), ..self.clone() }
    }
}
