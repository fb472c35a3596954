//! The CustomResourceDefinitions, generated from the types.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::{
    AddOnPlacementScore, DECISION_GROUP_INDEX_LABEL, DECISION_GROUP_NAME_LABEL, GROUP, HELD_CONDITION, Kind,
    MISCONFIGURED_CONDITION, ManagedCluster, ManagedClusterSet, ManagedClusterSetBinding, PLACEMENT_LABEL, Placement,
    PlacementDecision, SATISFIED_CONDITION,
};

const TOTAL_REPLICAS: &str = ".spec.replicas.total";

/// One CustomResourceDefinition for each of `Kind::ALL`, in that order.
pub fn crds() -> Vec<Value> {
    Kind::ALL.into_iter().map(crd).collect()
}

fn crd(kind: Kind) -> Value {
    let mut names = json!({
        "kind": kind.name(),
        "listKind": format!("{kind}List"),
        "plural": kind.plural(),
        "singular": kind.name().to_lowercase(),
    });
    if !short_names(kind).is_empty() {
        names["shortNames"] = short_names(kind).into();
    }
    let mut subresources = json!({"status": {}});
    if kind == Kind::Placement {
        subresources["scale"] = json!({"specReplicasPath": TOTAL_REPLICAS, "statusReplicasPath": ".status.replicas", "labelSelectorPath": ".status.selector"});
    }
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{GROUP}", kind.plural())},
        "spec": {
            "group": GROUP,
            "names": names,
            "scope": if kind.namespaced() { "Namespaced" } else { "Cluster" },
            "versions": [{
                "name": kind.version(),
                "served": true,
                "storage": true,
                "subresources": subresources,
                "additionalPrinterColumns": columns(kind),
                "schema": {"openAPIV3Schema": open_api_schema(kind)},
            }],
        },
    })
}

fn short_names(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::ManagedCluster => &["mcl", "mcls"],
        Kind::ManagedClusterSet => &["mclset", "mclsets"],
        Kind::ManagedClusterSetBinding => &["mclsetbinding", "mclsetbindings"],
        Kind::AddOnPlacementScore | Kind::Placement | Kind::PlacementDecision => &[],
    }
}

/// What `kubectl get` shows.
fn columns(kind: Kind) -> Vec<Value> {
    let column = |name: &str, type_: &str, path: &str| json!({"name": name, "type": type_, "jsonPath": path});
    let condition = |name: &str, type_: &str, field: &str| {
        column(name, "string", &format!(r#".status.conditions[?(@.type=="{type_}")].{field}"#))
    };
    let label =
        |name: &str, key: &str| column(name, "string", &format!(".metadata.labels.{}", key.replace('.', r"\.")));
    // A path with several matches shows only the first. So a whole list is shown as JSON, and only with `-o wide`.
    let wide = |name: &str, path: &str| json!({"name": name, "type": "string", "jsonPath": path, "priority": 1});
    let mut columns = match kind {
        Kind::ManagedCluster => vec![
            column("Hub Accepted", "boolean", ".spec.hubAcceptsClient"),
            column("Managed Cluster URLs", "string", ".spec.managedClusterClientConfigs[*].url"),
            condition("Joined", "ManagedClusterJoined", "status"),
            condition("Available", "ManagedClusterConditionAvailable", "status"),
            column("First Taint", "string", ".spec.taints[0].key"),
            wide("Taints", ".spec.taints"),
        ],
        Kind::ManagedClusterSet => vec![condition("Empty", "ClusterSetEmpty", "status")],
        Kind::ManagedClusterSetBinding => Vec::new(),
        // As a date, a time to come would be shown as invalid.
        Kind::AddOnPlacementScore => vec![column("Valid Until", "string", ".status.validUntil")],
        Kind::Placement => vec![
            condition("Satisfied", SATISFIED_CONDITION, "status"),
            condition("Reason", SATISFIED_CONDITION, "reason"),
            column("Selected", "integer", ".status.numberOfSelectedClusters"),
            column("Wanted", "integer", ".spec.numberOfClusters"),
            column("Replicas", "integer", TOTAL_REPLICAS),
            condition("Misconfigured", MISCONFIGURED_CONDITION, "status"),
            condition("Held", HELD_CONDITION, "reason"),
            column("Clusters", "string", ".status.clusters"),
        ],
        Kind::PlacementDecision => vec![
            label("Placement", PLACEMENT_LABEL),
            label("Group", DECISION_GROUP_INDEX_LABEL),
            label("Group Name", DECISION_GROUP_NAME_LABEL),
            column("First Cluster", "string", ".status.decisions[0].clusterName"),
            wide("Clusters", ".status.decisions"),
        ],
    };
    columns.push(column("Age", "date", ".metadata.creationTimestamp"));
    columns
}

pub(super) fn open_api_schema(kind: Kind) -> Value {
    let mut schema = match kind {
        Kind::ManagedCluster => structural::<ManagedCluster>(),
        Kind::ManagedClusterSet => structural::<ManagedClusterSet>(),
        Kind::ManagedClusterSetBinding => structural::<ManagedClusterSetBinding>(),
        Kind::AddOnPlacementScore => structural::<AddOnPlacementScore>(),
        Kind::Placement => structural::<Placement>(),
        Kind::PlacementDecision => structural::<PlacementDecision>(),
    };
    schema["properties"]["apiVersion"] = json!({"type": "string"});
    schema["properties"]["kind"] = json!({"type": "string"});
    schema["properties"]["metadata"] = json!({"type": "object"});
    schema
}

/// The type's schema in the subset of OpenAPI that Kubernetes calls structural.
fn structural<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.with_transform(RecursiveTransform(simplify)).into_generator().into_root_schema_for::<T>().to_value()
}

fn simplify(schema: &mut schemars::Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.remove("title");
    // An `Option` is a field that may be absent, not one that may be null.
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|type_| *type_ != "null").cloned()
    {
        schema.insert("type".into(), only);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [Value::Object(only)] = choices.as_mut_slice() {
            let only = std::mem::take(only);
            schema.remove("anyOf");
            for (keyword, value) in only {
                schema.entry(keyword).or_insert(value);
            }
        }
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
