//! What users do to the hub, and what they read there.

use api::Kind;
use serde_json::{Value, json};

use super::Sim;
use super::view::{self, placement_of};
use crate::engine::{Key, News, Settings};

/// A name such as `blue-web` is in the namespace `blue`, and one without that prefix in `red`.
pub fn key(name: &str) -> Key {
    Key::new(if name.starts_with("blue-") { "blue" } else { "red" }, name)
}

/// The spec with the fields of `more` merged in.
pub fn with(mut spec: Value, more: Value) -> Value {
    json_patch::merge(&mut spec, &more);
    spec
}

/// Ranks by the add-on score alone.
pub fn by_score() -> Value {
    let coordinate = json!({"type": "AddOn", "addOn": {"resourceName": "load", "scoreName": "free"}});
    json!({"prioritizerPolicy": {"mode": "Exact", "configurations": [{"scoreCoordinate": coordinate}]}})
}

pub fn best(number: usize) -> Value {
    with(by_score(), json!({"numberOfClusters": number}))
}

pub fn of_tier(tier: &str) -> Value {
    json!({"predicates": [{"requiredClusterSelector": {"labelSelector": {"matchLabels": {"tier": tier}}}}]})
}

pub fn in_groups_of(size: usize) -> Value {
    json!({"decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": size}}})
}

pub fn matching(expression: &str) -> Value {
    json!({"predicates": [{"requiredClusterSelector": {"celSelector": {"celExpressions": [expression]}}}]})
}

pub const IS_GOLD: &str = "managedCluster.metadata.labels.tier == 'gold'";

/// Means the same, and costs more than the quick lane allows.
pub fn is_gold_at_a_cost() -> String {
    let nested = ["a", "b", "c", "d"]
        .iter()
        .fold("true".to_string(), |inner, variable| format!("[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all({variable}, {inner})"));
    format!("{nested} && {IS_GOLD}")
}

impl Sim {
    /// Clusters `c0`, `c1` and so on, each with 8 CPUs and the tier `gold`, bound to both namespaces.
    pub fn with_clusters(count: usize, settings: Settings) -> Self {
        let mut sim = Self::new(settings);
        sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", "east"), json!({"spec": {}}));
        ["red", "blue"].into_iter().for_each(|namespace| sim.bind(namespace, "east"));
        (0..count).for_each(|index| sim.join(&format!("c{index}"), "east", 8));
        sim
    }

    pub fn bind(&mut self, namespace: &str, set: &str) {
        self.hub.apply(Kind::ManagedClusterSetBinding, &Key::new(namespace, set), json!({"spec": {"clusterSet": set}}));
    }

    pub fn join(&mut self, cluster: &str, set: &str, cpu: i64) {
        let labels = json!({api::CLUSTER_SET_LABEL: set, "tier": "gold", "zone": "a"});
        let status = json!({"allocatable": {"cpu": cpu.to_string()}});
        let object = json!({"metadata": {"labels": labels}, "spec": {"hubAcceptsClient": true}, "status": status});
        self.hub.apply(Kind::ManagedCluster, &Key::new("", cluster), object);
    }

    pub fn label(&mut self, cluster: &str, label: &str, value: &str) {
        self.hub
            .edit(Kind::ManagedCluster, &Key::new("", cluster), |it| it["metadata"]["labels"][label] = json!(value));
    }

    pub fn taint(&mut self, cluster: &str, taint: Option<&str>) {
        let added = api::time::format(self.hub.now);
        let taints = Value::from_iter(taint.map(|key| json!({"key": key, "effect": "NoSelect", "timeAdded": added})));
        self.hub.edit(Kind::ManagedCluster, &Key::new("", cluster), |it| it["spec"]["taints"] = taints);
    }

    /// As the hub does it: the condition, and with it the taint `unreachable`.
    pub fn set_reachable(&mut self, cluster: &str, is_reachable: bool) {
        self.taint(cluster, (!is_reachable).then_some(api::UNREACHABLE_TAINT));
        let (status, since) = (if is_reachable { "True" } else { "Unknown" }, api::time::format(self.hub.now));
        let conditions = json!([{"type": api::AVAILABLE_CONDITION, "status": status, "lastTransitionTime": since}]);
        self.hub.edit(Kind::ManagedCluster, &Key::new("", cluster), |it| it["status"]["conditions"] = conditions);
    }

    pub fn score(&mut self, cluster: &str, value: i64) {
        let object = json!({"status": {"scores": [{"name": "free", "value": value}], "validUntil": null}});
        self.hub.apply(Kind::AddOnPlacementScore, &Key::new(cluster, "load"), object);
    }

    /// Creates the placement or replaces its spec, which under old CRDs is in the annotation.
    pub fn place(&mut self, name: &str, spec: Value) {
        let (spec, annotation) = if self.hub.old_crds { (json!({}), Some(spec.to_string())) } else { (spec, None) };
        let patch = json!({"metadata": {"annotations": {api::SPEC_ANNOTATION: annotation}}, "spec": spec});
        if self.hub.view.placement(&key(name)).is_none() {
            self.excuses.lost.retain(|object, _| placement_of(object) != key(name));
            return self.hub.apply(Kind::Placement, &key(name), patch);
        }
        self.hub.edit(Kind::Placement, &key(name), |object| {
            object["spec"] = json!({});
            json_patch::merge(object, &patch);
        });
    }

    pub fn annotate(&mut self, name: &str, annotation: &str, value: Option<&str>) {
        let patch = json!({"metadata": {"annotations": {annotation: value}}});
        self.hub.edit(Kind::Placement, &key(name), |object| json_patch::merge(object, &patch));
    }

    pub fn delete(&mut self, name: &str) {
        self.hub.delete(Kind::Placement, &key(name));
    }

    /// Deletes the placement and then, as the garbage collector does, its objects.
    pub fn delete_whole(&mut self, name: &str) {
        self.delete(name);
        self.deliver_all();
        let objects = self.hub.view.objects_of(&key(name)).into_iter().map(|object| object.metadata.name.clone());
        objects.collect::<Vec<_>>().iter().for_each(|object| self.delete_object(object));
    }

    /// Someone else merges this into a decision object, or creates it.
    pub fn meddle(&mut self, object: &str, patch: Value) {
        self.trace(format_args!("someone patches {object} with {patch}"));
        let (object, placement) = (key(object), placement_of(&key(object)));
        let (had, writes_clusters) = (self.hub.view.written(&placement), patch.get("status").is_some());

        self.hub.apply(Kind::PlacementDecision, &object, patch);
        if writes_clusters || !self.hub.view.written(&placement).is_subset(&had) {
            self.excuses.forged.insert(placement.clone());
        }
        self.excuses.meddled.insert(placement, self.hub.version);
    }

    /// Someone else deletes a decision object.
    pub fn delete_object(&mut self, object: &str) {
        self.trace(format_args!("someone deletes {object}"));
        let (object, placement) = (key(object), placement_of(&key(object)));
        let existed = self.hub.view.decision(&object).is_some();
        self.hub.delete(Kind::PlacementDecision, &object);
        let status = self.hub.view.placement(&placement).and_then(|placement| placement.status.as_ref());
        let mut listed = status.iter().flat_map(|status| &status.decision_groups).flat_map(|group| &group.decisions);
        if existed && listed.any(|name| **name == *object.name) && self.hub.view.decision(&object).is_none() {
            self.excuses.lost.insert(object, self.hub.version);
        }
        self.excuses.meddled.insert(placement, self.hub.version);
    }

    /// The clusters that consumers see, such as `c0 c2`.
    pub fn decision(&self, name: &str) -> String {
        Vec::from_iter(self.hub.view.union(&key(name))).join(" ")
    }

    pub fn object(&self, name: &str) -> Value {
        self.hub.view.get(Kind::PlacementDecision, &key(name)).map_or(Value::Null, |stored| stored.json.clone())
    }

    /// An annotation of a decision object.
    pub fn annotation(&self, object: &str, name: &str) -> Option<String> {
        self.hub.view.decision(&key(object))?.metadata.annotations.get(name).cloned()
    }

    /// The placement's stored state, as text.
    pub fn state(&self, name: &str) -> String {
        self.annotation(&format!("{name}-decision-1"), api::STATE_ANNOTATION).unwrap_or_default()
    }

    /// Leaves the placement as OCM does: with no annotations on its objects, and no generation in its conditions.
    pub fn leave_as_ocm_does(&mut self, name: &str) {
        self.strip_annotations(name);
        self.hub.edit(Kind::Placement, &key(name), |placement| {
            let conditions = placement["status"]["conditions"].as_array_mut().unwrap();
            conditions.iter_mut().for_each(|condition| condition["observedGeneration"] = json!(null));
        });
    }

    pub fn strip_annotations(&mut self, name: &str) {
        let objects = self.hub.view.objects_of(&key(name)).into_iter().map(|object| object.metadata.name.clone());
        for object in objects.collect::<Vec<_>>() {
            self.meddle(&object, json!({"metadata": {"annotations": null}}));
        }
    }

    pub fn satisfied(&self, name: &str) -> &api::Condition {
        view::condition(self.hub.view.placement(&key(name)).unwrap(), api::SATISFIED_CONDITION)
    }

    /// The condition `PlacementHeld`, if it is true.
    pub fn hold(&self, name: &str) -> Option<&api::Condition> {
        view::hold(self.hub.view.placement(&key(name))?)
    }

    pub fn held_for(&self, name: &str) -> &str {
        self.hold(name).map_or("", |hold| &hold.reason)
    }

    /// The token that the condition's message gives.
    pub fn token(&self, name: &str) -> Option<String> {
        let (_, rest) = self.hold(name)?.message.split_once("placewright/approve=")?;
        rest.split(' ').next().map(String::from)
    }

    /// Does as the condition's message says, if it has a token.
    pub fn approve(&mut self, name: &str) {
        if let Some(token) = self.token(name) {
            self.annotate(name, api::APPROVE_ANNOTATION, Some(&token));
        }
    }

    /// The controller only follows the hub, as with `--paused`.
    pub fn pause(&mut self) {
        self.depose();
    }

    pub fn resume(&mut self) {
        self.inherit();
    }

    pub fn drain(&mut self, cluster: &str, per_minute: u32) {
        let taint = json!({"key": api::DRAIN_TAINT, "value": per_minute.to_string(), "effect": "NoSelectIfNew"});
        self.hub.edit(Kind::ManagedCluster, &Key::new("", cluster), |it| it["spec"]["taints"] = json!([taint]));
    }

    pub fn unbind(&mut self, namespace: &str, set: &str) {
        self.hub.delete(Kind::ManagedClusterSetBinding, &Key::new(namespace, set));
    }

    /// The message, if the placement is misconfigured.
    pub fn problem(&self, name: &str) -> Option<&str> {
        let condition = view::condition(self.hub.view.placement(&key(name)).unwrap(), api::MISCONFIGURED_CONDITION);
        (condition.status == "True").then_some(&condition.message)
    }

    /// The messages of the placement's Events with this reason.
    pub fn events(&self, name: &str, wanted: &str) -> Vec<&str> {
        let messages = self.notices.iter().filter(|it| it.placement == key(name)).filter_map(|it| match &it.news {
            News::Event { reason, message, .. } if *reason == wanted => Some(message.as_str()),
            _ => None,
        });
        messages.collect()
    }
}
