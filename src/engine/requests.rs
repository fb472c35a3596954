//! The bodies of writes. Each patch carries the version that it expects, and leaves others' labels and annotations be.

use serde_json::{Map, Value, json};

use super::Verb;
use crate::api::{self, Kind, OwnerReference, PlacementStatus};
use crate::fleet::Name;
use crate::publish::{Change, Entry, Marks, Observed, Step};

pub fn for_step(placement: &api::Placement, current: Option<&Observed>, step: &Step) -> Verb {
    match (step.change, current) {
        (Change::Create, _) | (_, None) => {
            let mut metadata = metadata(placement, &[], &Marks::default(), &step.after.marks);
            metadata.insert("name".into(), json!(step.name));
            metadata.insert("namespace".into(), json!(placement.metadata.namespace));
            let kind = Kind::PlacementDecision;
            Verb::Create(json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata}))
        }
        (Change::Metadata, Some(current)) => {
            let mut metadata = metadata(placement, &current.owners, &current.content.marks, &step.after.marks);
            metadata.insert("resourceVersion".into(), json!(current.version));
            Verb::Patch(json!({"metadata": metadata}))
        }
        (Change::Status, Some(current)) => {
            let decisions: Value = step.after.entries().iter().map(entry).collect();
            status_patch(&current.version, Map::from_iter([("decisions".into(), decisions)]).into())
        }
        (Change::Delete, Some(current)) => Verb::Delete { uid: current.uid.clone(), version: current.version.clone() },
    }
}

pub fn for_status(placement: &api::Placement, status: &PlacementStatus) -> Verb {
    let mut status = json!(status);
    if let Some(fields) = status.as_object_mut() {
        // In a merge patch, only null removes.
        fields.entry("decisionGroups").or_insert(Value::Null);
    }
    status_patch(&placement.metadata.resource_version, status)
}

fn status_patch(version: &str, status: Value) -> Verb {
    let fields = [("metadata".into(), json!({"resourceVersion": version})), ("status".into(), status)];
    Verb::PatchStatus(Map::from_iter(fields).into())
}

fn entry(entry: &Entry) -> Value {
    match entry.score {
        Some(score) => json!({"clusterName": entry.cluster, "reason": "", "score": score}),
        None => json!({"clusterName": entry.cluster, "reason": ""}),
    }
}

/// The fields in which `new` differs from `old`.
fn metadata(placement: &api::Placement, owners: &[OwnerReference], old: &Marks, new: &Marks) -> Map<String, Value> {
    let labels = changes(&[
        (api::PLACEMENT_LABEL, &old.placement, &new.placement),
        (api::DECISION_GROUP_INDEX_LABEL, &old.group_index, &new.group_index),
        (api::DECISION_GROUP_NAME_LABEL, &old.group_name, &new.group_name),
    ]);
    let annotations = changes(&[
        (api::GRANTED_ANNOTATION, &old.granted, &new.granted),
        (api::REBALANCE_ANNOTATION, &old.rebalanced, &new.rebalanced),
    ]);
    let changed =
        [("labels", labels), ("annotations", annotations)].into_iter().filter(|(_, changes)| !changes.is_empty());
    let mut metadata: Map<_, _> = changed.map(|(field, changes)| (field.into(), changes.into())).collect();
    if old.owner != new.owner {
        let api::Metadata { name, uid, .. } = &placement.metadata;
        let owner = OwnerReference {
            api_version: Kind::Placement.api_version(),
            kind: Kind::Placement.name().into(),
            name: name.clone(),
            uid: uid.clone(),
            controller: true,
            block_owner_deletion: true,
        };
        let others = owners.iter().filter(|other| !other.controller && other.uid != *uid);
        metadata.insert("ownerReferences".into(), json!(others.chain([&owner]).collect::<Vec<_>>()));
    }
    metadata
}

fn changes(fields: &[(&str, &Option<Name>, &Option<Name>)]) -> Map<String, Value> {
    fields.iter().filter(|(_, old, new)| old != new).map(|(key, _, new)| (key.to_string(), json!(new))).collect()
}
