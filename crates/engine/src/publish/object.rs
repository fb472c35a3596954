//! A PlacementDecision, reduced to what the controller reads and writes.

use std::sync::Arc;

use api::{Kind, OwnerReference};
use foldhash::HashSet;

use super::journal::Journal;
use crate::cache::{Cache, Name};
use crate::layout::{Entry, Layout, Reason, Slice, split_object_name};
use crate::moves::StoredState;

/// The controller's own labels and annotations, and the owner. Whatever else is in the metadata belongs to others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// The UID of the controller owner.
    pub owner: Option<Name>,
    pub placement: Option<Name>,
    pub group_index: Option<Name>,
    pub group_name: Option<Name>,
    /// Only the first object has one.
    pub state: StoredState,
}

/// Two states of an object with equal content are the same to the controller.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content {
    pub marks: Marks,
    /// None until a status is written.
    pub status: Option<Arc<[Entry]>>,
    /// Someone else has put a `reason` in an entry that is none of ours.
    pub has_reasons: bool,
    /// It has no status, and `status` is what its journal says that it had.
    pub is_restored: bool,
    /// It is deleted, and a finalizer keeps it.
    pub terminating: bool,
}

impl Content {
    pub fn entries(&self) -> &[Entry] {
        self.status.as_deref().unwrap_or_default()
    }

    /// What it is once these are written as its status.
    pub fn with_status(&self, entries: Arc<[Entry]>) -> Self {
        Self { status: Some(entries), has_reasons: false, is_restored: false, ..self.clone() }
    }

    pub fn group_index(&self) -> Option<usize> {
        self.marks.group_index.as_ref()?.parse().ok()
    }
}

#[derive(Clone, Debug)]
pub struct Observed {
    pub name: Name,
    pub uid: String,
    pub version: String,
    pub owners: Vec<OwnerReference>,
    pub content: Content,
    pub journal: Journal,
    /// It is a copy for Argo CD, and so is no placement's and counts for nothing.
    pub is_copy: bool,
}

impl Observed {
    /// Shares the cache's copy of each cluster name that it knows.
    pub fn new(wire: api::PlacementDecision, cache: &Cache) -> Self {
        let is_copy = wire.original().is_some();
        let api::PlacementDecision { mut metadata, status } = wire;
        let restored = status.is_none().then(|| Journal::status(&metadata)).flatten();
        let (is_restored, status) = (restored.is_some(), status.or(restored));
        let label = |key: &str| metadata.labels.get(key).map(|value| Name::from(value.as_str()));
        let marks = Marks {
            owner: metadata
                .owner_references
                .iter()
                .find(|owner| owner.controller)
                .map(|owner| owner.uid.as_str().into()),
            placement: label(api::PLACEMENT_LABEL),
            group_index: label(api::DECISION_GROUP_INDEX_LABEL),
            group_name: label(api::DECISION_GROUP_NAME_LABEL),
            state: StoredState::read(&metadata),
        };
        let entry = |wire: &api::ClusterDecision| Entry {
            cluster: cache
                .id(&wire.cluster_name)
                .map_or_else(|| wire.cluster_name.as_str().into(), |id| cache.name(id).clone()),
            score: wire.score,
            reason: Reason::parse(&wire.reason).map(Arc::new),
        };
        let decisions = status.map(|status| status.decisions);
        let entries: Option<Arc<[Entry]>> = decisions.as_ref().map(|all| all.iter().map(entry).collect());
        let mut pairs = decisions.iter().flatten().zip(entries.as_deref().unwrap_or_default());
        let content = Content {
            marks,
            has_reasons: pairs.any(|(wire, entry)| !wire.reason.is_empty() && entry.reason.is_none()),
            status: entries,
            is_restored,
            terminating: metadata.deletion_timestamp.is_some(),
        };
        metadata.owner_references.shrink_to_fit();
        Self {
            journal: Journal::of(&metadata, content.entries()),
            name: metadata.name.into(),
            uid: metadata.uid,
            version: metadata.resource_version,
            owners: metadata.owner_references,
            is_copy,
            content,
        }
    }

    /// Sorts objects by their number, and those without one last.
    pub fn order(&self) -> (usize, &str) {
        (split_object_name(&self.name).map_or(usize::MAX, |(_, position)| position), &self.name)
    }

    /// The names of the placements that the object may belong to. It is the first's that exists.
    pub fn claimants(&self) -> impl Iterator<Item = &str> {
        let names = match self.owners.iter().find(|owner| owner.controller) {
            Some(owner) => {
                let group = owner.api_version.split('/').next();
                [(owner.kind == Kind::Placement.name() && group == Some(api::GROUP)).then_some(&*owner.name), None]
            }
            None if self.is_copy => [None, None],
            None => [self.content.marks.placement.as_deref(), split_object_name(&self.name).map(|(name, _)| name)],
        };
        names.into_iter().flatten()
    }
}

/// What objects in any state say, one by one. A cluster that is in several counts in the first.
pub fn observed_layout<'a>(objects: impl IntoIterator<Item = &'a Observed>) -> Layout {
    let mut objects: Vec<_> = objects.into_iter().collect();
    objects.sort_by_key(|object| object.order());
    let mut seen = HashSet::default();
    let slices = objects.into_iter().filter_map(|Observed { name, content, .. }| {
        let entries: Arc<[Entry]> = content.entries().iter().filter(|it| seen.insert(&it.cluster)).cloned().collect();
        let group_name = content.marks.group_name.clone().unwrap_or_default();
        // An empty object counts only in a place that it was given.
        let is_placed = split_object_name(name).is_some() && content.marks.placement.is_some();
        let group_index = content.group_index().unwrap_or(usize::MAX);
        (is_placed || !entries.is_empty()).then_some(Slice { group_index, group_name, entries })
    });
    Layout::from_slices(slices.collect())
}
