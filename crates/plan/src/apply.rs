//! What becomes of an object on the hub when a file is applied to it.

use api::{FieldPath, Kind, Step, schema};
use engine::Object;
use serde_json::{Value, json};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub struct Applied {
    pub object: Object,
    /// Fields that the file doesn't mention, and that go because an earlier `kubectl apply` set them.
    pub removed: Vec<FieldPath>,
    /// Fields of the spec that the file doesn't mention, and that stay although they aren't defaults.
    pub kept: Vec<FieldPath>,
}

pub fn to_value(object: &Object) -> serde_json::Result<Value> {
    match object {
        Object::Cluster(_, json) => serde_json::from_str(json),
        Object::Set(object) => serde_json::to_value(object),
        Object::Binding(object) => serde_json::to_value(object),
        Object::Score(object) => serde_json::to_value(object),
        Object::Placement(object) => serde_json::to_value(object),
        Object::Decision(object) => serde_json::to_value(object),
    }
}

/// A manifest is merged in as by `kubectl apply`. A copy from a hub, known by its `resourceVersion`, replaces the
/// labels, annotations and spec as in `kubectl edit`. Unlike with kubectl, a status counts, except a Placement's.
///
/// `base` is the manifest before the change: the fields that only it has go, as in a server-side apply.
pub fn apply(kind: Kind, live: &Object, base: Option<&str>, written: &str) -> serde_json::Result<Applied> {
    let written: Value = serde_json::from_str(written)?;
    let mut object = with_defaults(kind, to_value(live)?);
    let old_spec = object["spec"].clone();
    let mut patch = editable(&written);
    let mut removed = Vec::new();
    let base: Value = base.map(serde_json::from_str).transpose()?.unwrap_or_default();
    prune(&mut object, &editable(&base), &patch);
    if written["metadata"]["resourceVersion"].is_string() {
        json_patch::merge(&mut object, &json!({"metadata": {"labels": null, "annotations": null}, "spec": null}));
    } else if let Some(Ok(last)) = live.metadata().annotations.get(LAST_APPLIED).map(|text| serde_json::from_str(text))
    {
        remove_dropped(&mut object, &editable(&last), &patch, &mut Vec::new(), &mut removed);
    }
    // A status that the change leaves as it was is nothing to try out, and the hub's is newer.
    if let Some(status) = written.get("status").filter(|&status| kind != Kind::Placement && *status != base["status"]) {
        json_patch::merge(&mut object, &json!({"status": null}));
        patch["status"] = status.clone();
    }
    json_patch::merge(&mut object, &patch);
    let mut object = with_defaults(kind, object);

    let mut kept = Vec::new();
    let alone = with_defaults(kind, written);
    find_kept(&object["spec"], &alone["spec"], &mut vec![Step::Key("spec".into())], &mut kept);
    if object["spec"] != old_spec {
        json_patch::merge(
            &mut object,
            &json!({"metadata": {"generation": live.metadata().generation.saturating_add(1)}}),
        );
    }
    Ok(Applied { object: Object::decode(kind, &object.to_string())?, removed, kept })
}

fn with_defaults(kind: Kind, mut object: Value) -> Value {
    // The reader has checked the file, and the hub the rest, perhaps by a newer schema.
    schema::of(kind).apply(&mut object);
    object
}

/// The parts of a manifest that are the user's to set. A key with nothing after it, as in `labels:`, is a null.
fn editable(manifest: &Value) -> Value {
    let part = |parent: &Value, key| parent.get(key).cloned().unwrap_or_else(|| json!({}));
    let metadata = &manifest["metadata"];
    let mut parts =
        json!({"metadata": {"labels": part(metadata, "labels"), "annotations": part(metadata, "annotations")}});
    if let Some(spec) = manifest.get("spec") {
        parts["spec"] = spec.clone();
    }
    parts
}

/// Unlike [`remove_dropped`], it leaves what others have put in a map that the manifest drops.
fn prune(object: &mut Value, base: &Value, manifest: &Value) {
    let (Some(object), Some(base)) = (object.as_object_mut(), base.as_object()) else { return };
    for (key, base) in base {
        let Some(field) = object.get_mut(key) else { continue };
        prune(field, base, &manifest[key]);
        if manifest.get(key).is_none() && field.as_object().is_none_or(|rest| rest.is_empty()) {
            object.remove(key);
        }
    }
}

fn remove_dropped(object: &mut Value, last: &Value, patch: &Value, path: &mut Vec<Step>, removed: &mut Vec<FieldPath>) {
    let (Some(object), Some(last), Some(patch)) = (object.as_object_mut(), last.as_object(), patch.as_object()) else {
        return;
    };
    for (key, last) in last {
        path.push(Step::Key(key.clone()));
        match (object.get_mut(key), patch.get(key)) {
            (Some(field), Some(patch)) => remove_dropped(field, last, patch, path, removed),
            (Some(_), None) => {
                object.remove(key);
                removed.push(FieldPath(path.clone()));
            }
            (None, _) => {}
        }
        path.pop();
    }
}

fn find_kept(merged: &Value, alone: &Value, path: &mut Vec<Step>, kept: &mut Vec<FieldPath>) {
    match merged {
        Value::Object(fields) => {
            for (key, field) in fields {
                path.push(Step::Key(key.clone()));
                find_kept(field, &alone[key], path, kept);
                path.pop();
            }
        }
        _ if merged != alone => kept.push(FieldPath(path.clone())),
        _ => {}
    }
}
