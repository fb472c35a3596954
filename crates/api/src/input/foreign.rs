//! Tells our kinds from others, and notices the others that were probably meant to count.

use serde_json::Value;

use crate::text::{quote, suggest};
use crate::{FieldPath, GROUP, Kind, Step};

/// The kinds that OCM and its add-ons have in our API group, and that bear on no placement.
const OTHERS_IN_GROUP: [&str; 4] = ["BackupSchedule", "ClusterClaim", "ClusterCurator", "Restore"];

/// Something to say about one field.
pub(super) struct Remark {
    pub path: FieldPath,
    pub text: String,
}

impl Remark {
    pub fn at(keys: &[&str], text: impl Into<String>) -> Self {
        Self { path: FieldPath::of(keys), text: text.into() }
    }
}

/// Which of the six kinds the object is, if any. The error is for one that no hub would take.
pub(super) fn identify(object: &Value) -> Result<Option<Kind>, Remark> {
    if !object.is_object() {
        let fix =
            if object.is_array() { "; separate objects with `---`, or make them the `items` of a List" } else { "" };
        return Err(Remark::at(&[], format!("this is not an object with an apiVersion and a kind{fix}")));
    }
    let Some(name) = object["kind"].as_str().filter(|name| !name.is_empty()) else {
        return Err(Remark::at(&["kind"], "this has no kind; add one, or leave out what is not a Kubernetes object"));
    };
    if name.ends_with("List") && !(object["items"].is_array() || object["items"].is_null()) {
        return Err(Remark::at(&["items"], r#"items must be a list; start each item with "- ""#));
    }
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let group = api_version.split('/').next().unwrap_or_default();
    let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.name() == name) else {
        let item = name.strip_suffix("List").unwrap_or(name);
        let known = || Kind::ALL.map(Kind::name).into_iter().chain(OTHERS_IN_GROUP);
        if group != GROUP || known().any(|kind| kind == item) {
            return Ok(None);
        }
        let text = match suggest(name, known()) {
            Some(word) => format!("unknown kind {}; did you mean {word}?", quote(name)),
            None => format!("{GROUP} has no kind {}; correct the kind or the apiVersion", quote(name)),
        };
        return Err(Remark::at(&["kind"], text));
    };
    let wanted = kind.api_version();
    if api_version == wanted {
        return Ok(Some(kind));
    }
    if group.contains('.') && !group.contains("open-cluster-management") && suggest(group, [GROUP]).is_none() {
        return Ok(None);
    }
    let text = match (kind, api_version.strip_prefix(GROUP)) {
        (Kind::Placement, Some("/v1alpha1")) => format!(
            "hubs no longer serve Placement v1alpha1; write `apiVersion: {wanted}`, and `scoreCoordinate: {{builtIn: \
             NAME}}` for each `name` in prioritizerPolicy.configurations"
        ),
        _ if api_version.is_empty() => format!("{kind} needs `apiVersion: {wanted}`"),
        _ => format!("{kind} needs `apiVersion: {wanted}`, not {}", quote(api_version)),
    };
    Err(Remark::at(&["apiVersion"], text))
}

/// A warning about an object that is skipped, if its author may expect otherwise.
pub(super) fn warning(object: &Value) -> Option<Remark> {
    let kind = object["kind"].as_str()?;
    let name = quote(object["metadata"]["name"].as_str().unwrap_or_default());
    let text = match kind {
        "PlacementRule" => format!(
            "PlacementRule {name} is skipped: it is the older API that Placement replaces; write a Placement, with \
             clusterSelector as predicates[].requiredClusterSelector.labelSelector and clusterReplicas as \
             numberOfClusters"
        ),
        "Kustomization" if object["spec"].is_null() => {
            "this Kustomization is not applied to the other files; give its directory to -k, not -f".into()
        }
        _ => {
            if let Some(namesake) = Kind::ALL.into_iter().find(|ours| ours.name() == kind) {
                let text = format!("{namesake} {name} is skipped: its apiVersion is not {}", namesake.api_version());
                return Some(Remark::at(&["apiVersion"], text));
            }
            let path = find_within(&object["spec"], &is_placement)?;
            let text = format!(
                "a Placement inside the {} {name} is not read, because it exists only once that is enforced; copy it \
                 into a document of its own",
                quote(kind).trim_matches('"')
            );
            return Some(Remark { path: FieldPath::of(&["spec"]).join(&path), text });
        }
    };
    Some(Remark::at(&["kind"], text))
}

/// A whole Placement, not a reference to one. Policies may also hold theirs as text.
fn is_placement(value: &Value) -> bool {
    match value.as_str() {
        Some(text) => {
            text.contains(&format!("apiVersion: {GROUP}/")) && text.lines().any(|line| line.trim() == "kind: Placement")
        }
        None => value["kind"] == "Placement" && value["metadata"].is_object(),
    }
}

/// The path of the first value, at any depth, that passes the test.
pub(super) fn find_within(value: &Value, test: &dyn Fn(&Value) -> bool) -> Option<FieldPath> {
    if test(value) {
        return Some(FieldPath::default());
    }
    let (mut path, step) = match value {
        Value::Array(list) => {
            list.iter().enumerate().find_map(|(index, item)| Some((find_within(item, test)?, Step::Index(index))))?
        }
        Value::Object(map) => {
            map.iter().find_map(|(key, item)| Some((find_within(item, test)?, Step::Key(key.clone()))))?
        }
        _ => return None,
    };
    path.0.insert(0, step);
    Some(path)
}
