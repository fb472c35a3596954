//! A hub in the shorthand of the cases, and the objects that it stands for.

use std::collections::BTreeMap;

use api::{Kind, schema};
use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::engine::Key;
use crate::offline::DryRun;

type Objects = BTreeMap<(Kind, Key), Value>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Shorthand {
    clusters: BTreeMap<String, Cluster>,
    sets: Option<BTreeMap<String, Value>>,
    bindings: Option<Vec<String>>,
    decisions: BTreeMap<String, Decision>,
    placements: BTreeMap<String, Map<String, Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Cluster {
    copies: Option<usize>,
    set: Option<String>,
    labels: BTreeMap<String, String>,
    claims: Vec<String>,
    taints: Vec<String>,
    allocatable: Map<String, Value>,
    capacity: Option<Map<String, Value>>,
    scores: Option<BTreeMap<String, i32>>,
    valid_until: Option<i64>,
    deleting: bool,
    accepted: Option<bool>,
    conditions: Vec<String>,
    available_since: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Decision {
    clusters: Vec<String>,
    owner: Option<String>,
}

#[derive(Default)]
pub struct Scene {
    shorthand: Value,
    objects: Objects,
}

impl Scene {
    /// Applies a merge patch to the shorthand, and the difference that it makes to the hub.
    pub fn change(&mut self, patch: &Value, hub: &mut DryRun) -> Result<(), String> {
        json_patch::merge(&mut self.shorthand, patch);
        let shorthand = Shorthand::deserialize(&self.shorthand).map_err(|error| error.to_string())?;
        let before = std::mem::replace(&mut self.objects, shorthand.objects()?);
        for (kind, key) in before.keys().filter(|place| !self.objects.contains_key(place)) {
            hub.remove(*kind, key.clone());
        }
        for ((kind, key), object) in self.objects.iter().filter(|(place, object)| before.get(place) != Some(object)) {
            let mut object = object.clone();
            let first = json!({"metadata": {"uid": format!("{key} {}", hub.now), "generation": 0, "creationTimestamp": hub.now}});
            let old = hub.store.get(*kind, key).unwrap_or(first);
            let generation =
                old["metadata"]["generation"].as_i64().unwrap_or(0) + i64::from(old["spec"] != object["spec"]);
            let metadata = json!({
                "namespace": *key.namespace,
                "name": *key.name,
                "generation": generation,
                "uid": old["metadata"]["uid"],
                "creationTimestamp": old["metadata"]["creationTimestamp"],
            });
            json_patch::merge(&mut object["metadata"], &metadata);
            if *kind == Kind::Placement {
                object["status"] = old["status"].clone();
            }
            hub.put(*kind, object).map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}

impl Shorthand {
    fn objects(self) -> Result<Objects, String> {
        let mut objects = Objects::new();
        for (name, cluster) in &self.clusters {
            let numbered = |copies| (1..=copies).map(|number| format!("{name}{number}")).collect();
            for name in cluster.copies.map_or(vec![name.clone()], numbered) {
                objects.insert((Kind::ManagedCluster, Key::new("", &name)), cluster.object());
                objects
                    .extend(cluster.score().map(|score| ((Kind::AddOnPlacementScore, Key::new(&name, "load")), score)));
            }
        }
        let all = || BTreeMap::from([("all".into(), json!({"selectorType": "LabelSelector", "labelSelector": {}}))]);
        let sets = self.sets.unwrap_or_else(all);
        for binding in self.bindings.unwrap_or_else(|| sets.keys().cloned().collect()) {
            objects
                .insert((Kind::ManagedClusterSetBinding, key_of(&binding)), json!({"spec": {"clusterSet": "unread"}}));
        }
        for (name, selector) in sets {
            objects
                .insert((Kind::ManagedClusterSet, Key::new("", &name)), json!({"spec": {"clusterSelector": selector}}));
        }
        for (name, Decision { clusters, owner }) in self.decisions {
            let entries: Vec<_> = clusters.iter().map(|name| json!({"clusterName": name, "reason": ""})).collect();
            let owner = owner.map(|name| json!([{"kind": "Other", "name": name, "uid": name, "controller": true}]));
            let decision = json!({"metadata": {"ownerReferences": owner}, "status": {"decisions": entries}});
            objects.insert((Kind::PlacementDecision, key_of(&name)), decision);
        }
        for (name, mut spec) in self.placements {
            let mut annotations = spec.remove("annotations").unwrap_or(json!({}));
            if let Some(Value::String(clusters)) = spec.remove("approve") {
                annotations[api::APPROVE_ANNOTATION] = token(&clusters).into();
            }
            if let Some(labels) = spec.remove("match") {
                let predicate = json!({"requiredClusterSelector": {"labelSelector": {"matchLabels": labels}}});
                spec.insert("predicates".into(), json!([predicate]));
            }
            if let Some(score) = spec.remove("byScore") {
                let coordinate = json!({"type": "AddOn", "addOn": {"resourceName": "load", "scoreName": score}});
                let policy = json!({"mode": "Exact", "configurations": [{"scoreCoordinate": coordinate}]});
                spec.insert("prioritizerPolicy".into(), policy);
            }
            let mut placement = json!({"metadata": {"annotations": annotations}, "spec": spec});
            // This applies the defaults. Invalid values pass, since older CRDs let some through.
            let violations = schema::of(Kind::Placement).apply(&mut placement);
            if let Some(typo) = violations.iter().find(|violation| violation.unknown_field) {
                return Err(format!("{name}: {}: {}", typo.path, typo.problem));
            }
            objects.insert((Kind::Placement, key_of(&name)), placement);
        }
        Ok(objects)
    }
}

impl Cluster {
    fn object(&self) -> Value {
        let mut labels = self.labels.clone();
        labels.extend(self.set.clone().map(|set| (api::CLUSTER_SET_LABEL.into(), set)));
        let available = self
            .available_since
            .map(|it| json!({"type": api::AVAILABLE_CONDITION, "status": "True", "lastTransitionTime": time(it)}));
        let conditions = self.conditions.iter().map(|it| json!({"type": it, "status": "True"})).chain(available);
        let claims = self.claims.iter().map(|claim| claim.split_once('=').unwrap());
        json!({
            "metadata": {"labels": labels, "deletionTimestamp": self.deleting.then(|| time(0))},
            "spec": {
                "hubAcceptsClient": self.accepted.unwrap_or(true),
                "taints": self.taints.iter().map(|text| taint(text)).collect::<Vec<_>>(),
            },
            "status": {
                "conditions": conditions.collect::<Vec<_>>(),
                "clusterClaims": claims.map(|(name, value)| json!({"name": name, "value": value})).collect::<Vec<_>>(),
                "allocatable": self.allocatable,
                "capacity": self.capacity.as_ref().unwrap_or(&self.allocatable),
            },
        })
    }

    fn score(&self) -> Option<Value> {
        let scores: Vec<_> =
            self.scores.as_ref()?.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        Some(json!({"status": {"scores": scores, "validUntil": self.valid_until.map(time)}}))
    }
}

/// What approves the removal of these clusters, which are in order and separated by spaces.
fn token(clusters: &str) -> String {
    let hash = digest(&SHA256, clusters.replace(' ', "\n").as_bytes());
    hash.as_ref()[..6].iter().fold("r".into(), |token, byte| format!("{token}{byte:02x}"))
}

/// Reads `key[=value]:effect[@second]`.
fn taint(text: &str) -> Value {
    let (text, added) = text.split_once('@').map_or((text, None), |(text, at)| (text, Some(time(at.parse().unwrap()))));
    let (text, effect) = text.split_once(':').unwrap();
    let (key, value) = text.split_once('=').unwrap_or((text, ""));
    let key = if ["unreachable", "unavailable"].contains(&key) { format!("{}/{key}", api::GROUP) } else { key.into() };
    json!({"key": key, "value": value, "effect": effect, "timeAdded": added})
}

pub fn key_of(name: &str) -> Key {
    name.split_once('/').map_or_else(|| Key::new("default", name), |(namespace, name)| Key::new(namespace, name))
}

pub fn time(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}
