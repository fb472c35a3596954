//! Builders for the objects that tests need.

use serde::Serialize;
use serde_json::{Value, json};

use crate::kind::{self, GROUP, Kind, split_key};

/// An object under construction. Whatever has no method of its own goes in with [`Object::with`].
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Object(pub Value);

/// An object of any kind, named `"name"` or `"namespace/name"`.
pub fn object(kind: Kind, key: &str) -> Object {
    let (namespace, name) = split_key(key);
    let mut value = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}});
    if !namespace.is_empty() {
        value["metadata"]["namespace"] = namespace.into();
    }
    Object(value)
}

pub fn cluster(name: &str) -> Object {
    object(kind::CLUSTER, name).with(json!({"spec": {"hubAcceptsClient": true}}))
}

/// A set of the clusters that name it: see [`Object::in_set`].
pub fn set(name: &str) -> Object {
    object(kind::SET, name).with(json!({"spec": {"clusterSelector": {"selectorType": "ExclusiveClusterSetLabel"}}}))
}

/// A set of the clusters that match a label selector. `{}` is every cluster.
pub fn selector_set(name: &str, selector: Value) -> Object {
    object(kind::SET, name)
        .with(json!({"spec": {"clusterSelector": {"selectorType": "LabelSelector", "labelSelector": selector}}}))
}

pub fn binding(namespace: &str, set: &str) -> Object {
    object(kind::BINDING, &format!("{namespace}/{set}")).with(json!({"spec": {"clusterSet": set}}))
}

/// A cluster's AddOnPlacementScore.
pub fn score(cluster: &str, name: &str, values: &[(&str, i64)]) -> Object {
    let scores: Vec<Value> = values.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    object(kind::SCORE, &format!("{cluster}/{name}")).with(json!({"status": {"scores": scores}}))
}

/// The placement `"namespace/name"`.
pub fn placement(key: &str, spec: Value) -> Object {
    object(kind::PLACEMENT, key).with(json!({"spec": spec}))
}

/// An Application of Argo CD's that is in sync, and reports this health of the placement's copy on the cluster.
pub fn application(placement: &str, cluster: &str, health: &str) -> Object {
    let source = json!({"repoURL": "https://git.invalid/apps.git", "path": placement});
    let target = json!({"source": source, "destination": {"name": cluster}});
    let status = json!({"health": {"status": health}, "sync": {"status": "Synced", "comparedTo": target}});
    object(kind::APPLICATION, &format!("{placement}-{cluster}"))
        .label("placewright/placement", split_key(placement).1)
        .label("placewright/cluster", cluster)
        .with(json!({"spec": target, "status": status}))
        .with(json!({"spec": {"project": "default"}}))
}

/// An entry of `prioritizerPolicy.configurations` for an add-on score.
pub fn addon_prioritizer(resource: &str, score: &str, weight: i32) -> Value {
    json!({
        "scoreCoordinate": {"type": "AddOn", "addOn": {"resourceName": resource, "scoreName": score}},
        "weight": weight,
    })
}

/// An entry of `prioritizerPolicy.configurations` for a built-in prioritizer.
pub fn builtin_prioritizer(name: &str, weight: i32) -> Value {
    json!({"scoreCoordinate": {"type": "BuiltIn", "builtIn": name}, "weight": weight})
}

/// An entry of `predicates` that asks for these labels.
pub fn label_predicate(labels: Value) -> Value {
    json!({"requiredClusterSelector": {"labelSelector": {"matchLabels": labels}}})
}

/// An entry of `predicates` with one CEL expression.
pub fn cel_predicate(expression: &str) -> Value {
    json!({"requiredClusterSelector": {"celSelector": {"celExpressions": [expression]}}})
}

/// An entry of a cluster's `spec.taints`, added now.
pub fn taint(key: &str, effect: &str) -> Value {
    json!({"key": key, "effect": effect, "timeAdded": seconds_from_now(0)})
}

/// A timestamp as Kubernetes writes them, in whole seconds.
pub fn seconds_from_now(seconds: i64) -> String {
    (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(seconds)).strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

impl Object {
    /// Merges fields in: objects key by key, while anything else replaces what was there.
    pub fn with(mut self, fields: Value) -> Self {
        merge(&mut self.0, fields);
        self
    }

    pub fn label(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"labels": {key: value}}}))
    }

    pub fn annotation(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"annotations": {key: value}}}))
    }

    /// Puts a cluster in an exclusive set.
    pub fn in_set(self, set: &str) -> Self {
        self.label(&format!("{GROUP}/clusterset"), set)
    }

    /// Gives a cluster a taint, added now.
    pub fn taint(self, key: &str, effect: &str) -> Self {
        self.push("spec", "taints", taint(key, effect))
    }

    pub fn claim(self, name: &str, value: &str) -> Self {
        self.push("status", "clusterClaims", json!({"name": name, "value": value}))
    }

    /// Sets both a cluster's allocatable and its capacity of a resource.
    pub fn allocatable(self, resource: &str, quantity: &str) -> Self {
        self.with(json!({"status": {"allocatable": {resource: quantity}, "capacity": {resource: quantity}}}))
    }

    /// Makes a score expire this many seconds from now.
    pub fn valid_for(self, seconds: i64) -> Self {
        self.with(json!({"status": {"validUntil": seconds_from_now(seconds)}}))
    }

    fn push(mut self, part: &str, list: &str, item: Value) -> Self {
        match &mut self.0[part][list] {
            Value::Array(items) => items.push(item),
            absent => *absent = json!([item]),
        }
        self
    }
}

fn merge(target: &mut Value, fields: Value) {
    match (target, fields) {
        (Value::Object(target), Value::Object(fields)) => {
            for (key, value) in fields {
                merge(target.entry(key).or_insert(Value::Null), value);
            }
        }
        (target, value) => *target = value,
    }
}
