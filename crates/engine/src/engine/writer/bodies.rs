//! The bodies of writes. Each patch carries the version that it expects, and leaves others' labels and annotations be.

use std::collections::BTreeMap;

use api::{Kind, OwnerReference, PlacementStatus};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::journal::FirstEntry;
use crate::cache::Name;
use crate::engine::protocol::Verb;
use crate::layout::Entry;
use crate::publish::{Change, Journal, Marks, Observed, Step};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NewObject<'a> {
    api_version: String,
    kind: &'a str,
    metadata: Metadata<'a>,
}

#[derive(Serialize)]
struct Patch<'a, S> {
    metadata: Metadata<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<S>,
}

/// In a merge patch, null removes a key.
type Changes<'a> = BTreeMap<&'a str, Option<&'a str>>;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_version: Option<&'a str>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    labels: Changes<'a>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    annotations: Changes<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    owner_references: Vec<OwnerReference>,
}

#[derive(Serialize)]
struct Decisions<'a> {
    decisions: Vec<Decision<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Decision<'a> {
    cluster_name: &'a str,
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<i64>,
}

#[derive(Serialize)]
struct Status<'a> {
    #[serde(flatten)]
    status: &'a PlacementStatus,
    /// The null that removes the groups, where the status has none.
    #[serde(rename = "decisionGroups", skip_serializing_if = "Option::is_none")]
    no_groups: Option<()>,
    #[serde(rename = "replicas", skip_serializing_if = "Option::is_none")]
    no_replicas: Option<()>,
}

pub fn for_step(placement: &api::Placement, current: Option<&Observed>, step: &Step) -> Verb {
    match (step.change, current) {
        (Change::Create, _) | (_, None) => for_creation(placement, step, None),
        (Change::Metadata, Some(current)) => {
            let metadata = Metadata {
                resource_version: Some(&current.version),
                ..metadata(placement, &current.owners, &current.content.marks, &step.after.marks)
            };
            Verb::Patch(json(&Patch { metadata, status: None::<()> }))
        }
        (Change::Status, Some(current)) => {
            let entries = step.after.entries().iter();
            let decisions = entries
                .map(|entry| Decision {
                    cluster_name: &entry.cluster,
                    reason: entry.reason.as_ref().map_or("", |reason| &reason.text),
                    score: entry.score,
                })
                .collect();
            status_patch(&current.version, Decisions { decisions })
        }
        (Change::Delete, Some(current)) => Verb::Delete { uid: current.uid.clone(), version: current.version.clone() },
    }
}

/// `record` has the clusters that the object is about to get, and its history.
pub fn for_creation(placement: &api::Placement, step: &Step, record: Option<(&[Entry], Option<&FirstEntry>)>) -> Verb {
    let clusters = record.map(|(entries, _)| Journal::encode_clusters(entries));
    let reasons = record.and_then(|(entries, _)| Journal::encode_reasons(entries));
    let recorded = [
        (api::CLUSTERS_ANNOTATION, clusters.as_deref()),
        (api::REASONS_ANNOTATION, reasons.as_deref()),
        (api::HISTORY_ANNOTATION, record.and_then(|(_, first)| Some(&*first?.history))),
    ];
    let mut metadata = Metadata {
        name: Some(&step.name),
        namespace: Some(&placement.metadata.namespace),
        ..metadata(placement, &[], &Marks::default(), &step.after.marks)
    };
    metadata.annotations.extend(recorded.into_iter().filter(|(_, text)| text.is_some()));
    let kind = Kind::PlacementDecision;
    Verb::Create(json(&NewObject { api_version: kind.api_version(), kind: kind.name(), metadata }))
}

pub fn for_journal(current: &Observed, wanted: &Journal) -> Verb {
    let clusters = wanted.lists_clusters.map(|_| Journal::encode_clusters(current.content.entries()));
    let mut annotations = changes(&[(api::HISTORY_ANNOTATION, &current.journal.history, &wanted.history)]);
    annotations.insert(api::CLUSTERS_ANNOTATION, clusters.as_deref());
    let reasons = wanted.lists_clusters.and_then(|_| Journal::encode_reasons(current.content.entries()));
    annotations.insert(api::REASONS_ANNOTATION, reasons.as_deref());
    let metadata = Metadata { resource_version: Some(&current.version), annotations, ..Metadata::default() };
    Verb::Patch(json(&Patch { metadata, status: None::<()> }))
}

pub fn for_status(placement: &api::Placement, status: &PlacementStatus) -> Verb {
    let no_groups = status.decision_groups.is_empty().then_some(());
    let had_replicas = placement.status.as_ref().is_some_and(|old| old.replicas.is_some());
    let no_replicas = (had_replicas && status.replicas.is_none()).then_some(());
    status_patch(&placement.metadata.resource_version, Status { status, no_groups, no_replicas })
}

fn status_patch(version: &str, status: impl Serialize) -> Verb {
    let metadata = Metadata { resource_version: Some(version), ..Metadata::default() };
    Verb::PatchStatus(json(&Patch { metadata, status: Some(status) }))
}

/// Only a map whose keys aren't text could fail, and these types have none.
fn json(body: &impl Serialize) -> Box<RawValue> {
    to_raw_value(body).unwrap_or_default()
}

/// The fields in which `new` differs from `old`.
fn metadata<'a>(placement: &api::Placement, owners: &[OwnerReference], old: &Marks, new: &'a Marks) -> Metadata<'a> {
    let labels = changes(&[
        (api::PLACEMENT_LABEL, &old.placement, &new.placement),
        (api::DECISION_GROUP_INDEX_LABEL, &old.group_index, &new.group_index),
        (api::DECISION_GROUP_NAME_LABEL, &old.group_name, &new.group_name),
    ]);
    let pairs = old.state.annotations().into_iter().zip(new.state.annotations());
    let annotations = pairs.filter(|(old, new)| old != new).map(|(_, new)| new).collect();
    let owner_references = if old.owner == new.owner { Vec::new() } else { owned_by(placement, owners) };
    Metadata { labels, annotations, owner_references, ..Metadata::default() }
}

fn owned_by(placement: &api::Placement, owners: &[OwnerReference]) -> Vec<OwnerReference> {
    let api::Metadata { name, uid, .. } = &placement.metadata;
    let owner = OwnerReference {
        api_version: Kind::Placement.api_version(),
        kind: Kind::Placement.name().into(),
        name: name.clone(),
        uid: uid.clone(),
        controller: true,
        block_owner_deletion: true,
    };
    owners.iter().filter(|other| !other.controller && other.uid != *uid).cloned().chain([owner]).collect()
}

fn changes<'a>(fields: &[(&'a str, &Option<Name>, &'a Option<Name>)]) -> Changes<'a> {
    fields.iter().filter(|(_, old, new)| old != new).map(|&(key, _, new)| (key, new.as_deref())).collect()
}
