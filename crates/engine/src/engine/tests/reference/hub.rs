//! The objects on a hub, and what can be told from them without a placement in mind.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use api::{ClaimSelector, ClusterSelector, Kind, LabelSelector, PlacementSpec, Requirement};
use jiff::Timestamp;

use super::Names;
use crate::engine::{Key, Object, Settings};
use crate::select::cel::{Answer, ErrorKind, EvalError, Program, Subject};

thread_local! {
    static PROGRAMS: RefCell<BTreeMap<String, Rc<Program>>> = RefCell::default();
}

#[derive(Default)]
pub struct Hub {
    pub settings: Settings,
    pub now: Timestamp,
    /// With the JSON that CEL reads.
    pub clusters: BTreeMap<String, (api::ManagedCluster, Arc<str>)>,
    pub sets: BTreeMap<String, api::ManagedClusterSelector>,
    pub bindings: BTreeSet<Key>,
    pub scores: BTreeMap<Key, api::AddOnPlacementScoreStatus>,
    pub placements: BTreeMap<Key, api::Placement>,
    /// The clusters in decisions that belong to no placement.
    pub foreign: BTreeMap<Key, Vec<String>>,
    /// The spec that each placement was last scheduled by. It outlives a placement for as long as its objects do.
    pub applied: BTreeMap<Key, PlacementSpec>,
    subjects: RefCell<BTreeMap<String, Subject>>,
}

impl Hub {
    pub fn new(settings: Settings, now: Timestamp) -> Self {
        Self { settings, now, ..Self::default() }
    }

    pub fn put(&mut self, object: Object) {
        let key = Key::of(object.metadata());
        self.forget_subject(&key);
        match object {
            Object::Cluster(cluster, json) => drop(self.clusters.insert(key.name.to_string(), (*cluster, json))),
            Object::Set(set) => drop(self.sets.insert(key.name.to_string(), set.spec.cluster_selector)),
            Object::Binding(_) => drop(self.bindings.insert(key)),
            Object::Score(score) => drop(self.scores.insert(key, score.status)),
            Object::Placement(placement) => drop(self.placements.insert(key, *placement)),
            Object::Decision(decision) => {
                let entries = decision.status.unwrap_or_default().decisions;
                self.foreign.insert(key, entries.into_iter().map(|entry| entry.cluster_name).collect());
            }
        }
    }

    pub fn remove(&mut self, kind: Kind, key: &Key) {
        self.forget_subject(key);
        match kind {
            Kind::ManagedCluster => drop(self.clusters.remove(&*key.name)),
            Kind::ManagedClusterSet => drop(self.sets.remove(&*key.name)),
            Kind::ManagedClusterSetBinding => drop(self.bindings.remove(key)),
            Kind::AddOnPlacementScore => drop(self.scores.remove(key)),
            Kind::Placement => drop(self.placements.remove(key)),
            Kind::PlacementDecision => drop(self.foreign.remove(key)),
        }
    }

    fn forget_subject(&mut self, key: &Key) {
        self.subjects.get_mut().retain(|name, _| **name != *key.name && **name != *key.namespace);
    }

    pub(super) fn is_pending(&self, name: &str) -> bool {
        let (cluster, _) = &self.clusters[name];
        let conditions = &cluster.status.conditions;
        !conditions.iter().any(|it| it.type_ == "ManagedClusterJoined" && it.status == "True")
            && (!cluster.spec.hub_accepts_client || conditions.iter().any(|it| it.type_ == "HubAcceptedManagedCluster"))
    }

    pub fn is_recovering(&self, name: &str) -> bool {
        let conditions = self.clusters[name].0.status.conditions.iter();
        let mut available = conditions.filter(|it| it.type_ == api::AVAILABLE_CONDITION && it.status == "True");
        available.any(|it| self.now < it.last_transition_time + self.settings.outage_recovery)
    }

    pub(super) fn has_health_taint(&self, name: &str) -> bool {
        let mut taints = self.clusters[name].0.spec.taints.iter();
        taints.any(|taint| taint.key == api::UNREACHABLE_TAINT || taint.key == api::UNAVAILABLE_TAINT)
    }

    /// Before a first decision, that is the present one.
    pub fn applied_spec(&self, key: &Key) -> &PlacementSpec {
        self.applied.get(key).unwrap_or_else(|| &self.placements[key].spec)
    }

    /// The applied spec, with a higher `numberOfClusters`, which never waits.
    pub fn in_force(&self, key: &Key) -> PlacementSpec {
        let (mut spec, asked) = (self.applied_spec(key).clone(), self.placements[key].spec.number_of_clusters);
        spec.number_of_clusters = spec.number_of_clusters.map(|number| number.max(asked.unwrap_or(number)));
        spec
    }

    /// One that is gone counts as left alone.
    pub fn is_left_alone(&self, key: &Key) -> bool {
        let disabling =
            |placement: &api::Placement| placement.metadata.annotations.get(api::DISABLE_ANNOTATION).cloned();
        self.placements.get(key).is_none_or(|placement| disabling(placement).is_some_and(|value| value == "true"))
    }

    pub(super) fn is_invalid_set(&self, set: &str) -> bool {
        let mut tests = self.sets[set].label_selector.iter().flat_map(|selector| &selector.match_expressions);
        tests.any(|test| test.operator == "In" && test.values.is_empty())
    }

    pub(super) fn members(&self, set: &str) -> Names {
        let selector = &self.sets[set];
        let holds = |name: &&String| match selector.selector_type.as_str() {
            "LabelSelector" => selector.label_selector.as_ref().is_some_and(|labels| self.has_labels(name, labels)),
            _ => self.value(name, "Label", api::CLUSTER_SET_LABEL) == Some(set),
        };
        self.clusters.keys().filter(holds).cloned().collect()
    }

    /// Every placement from which a chain of affinity terms leads here, applied or not.
    pub(super) fn followers(&self, key: &Key) -> BTreeSet<Key> {
        self.followers_by(key, true)
    }

    pub(super) fn followers_by(&self, key: &Key, counts_edits: bool) -> BTreeSet<Key> {
        let mut found = BTreeSet::new();
        let mut leaders = vec![key];
        while let Some(leader) = leaders.pop().filter(|leader| self.placements.contains_key(leader)) {
            for (other, placement) in self.placements.iter().filter(|(other, _)| !self.is_left_alone(other)) {
                let specs = [self.applied_spec(other)].into_iter().chain(counts_edits.then_some(&placement.spec));
                let mut terms = specs.flat_map(|spec| spec.affinity.with.iter().chain(&spec.affinity.away_from));
                let follows = other.namespace == leader.namespace && terms.any(|term| *term.placement == *leader.name);
                if follows && found.insert(other.clone()) {
                    leaders.push(other);
                }
            }
        }
        found
    }

    /// The value of a label or a claim.
    pub fn value(&self, cluster: &str, kind: &str, key: &str) -> Option<&str> {
        let (cluster, _) = self.clusters.get(cluster)?;
        match kind {
            "Claim" => cluster.status.cluster_claims.iter().rfind(|claim| claim.name == key).map(|claim| &*claim.value),
            _ => cluster.metadata.labels.get(key).map(String::as_str),
        }
    }

    pub(super) fn matches(&self, cluster: &str, selector: &ClusterSelector) -> bool {
        let mut expressions = selector.cel_selector.cel_expressions.iter();
        self.has_labels(cluster, &selector.label_selector)
            && self.has_claims(cluster, &selector.claim_selector)
            && expressions.all(|text| self.cel(text, cluster) == Ok(Answer::Bool(true)))
    }

    pub(super) fn has_labels(&self, cluster: &str, selector: &LabelSelector) -> bool {
        selector.match_labels.iter().all(|(key, value)| self.value(cluster, "Label", key) == Some(value))
            && selector.match_expressions.iter().all(|test| passes(test, self.value(cluster, "Label", &test.key)))
    }

    pub(super) fn has_claims(&self, cluster: &str, selector: &ClaimSelector) -> bool {
        selector.match_expressions.iter().all(|test| passes(test, self.value(cluster, "Claim", &test.key)))
    }

    pub(super) fn current_score(&self, cluster: &str, score: &api::AddOnScore) -> Option<i64> {
        let object = self.scores.get(&Key::new(cluster, &score.resource_name))?;
        let item = object.scores.iter().find(|item| item.name == score.score_name)?;
        object.valid_until.is_none_or(|end| self.now < end).then_some(item.value.into())
    }

    pub(super) fn has_expired(&self, cluster: &str, score: &api::AddOnScore) -> bool {
        let object = self.scores.get(&Key::new(cluster, &score.resource_name));
        object.is_some_and(|object| object.scores.iter().any(|item| item.name == score.score_name))
            && self.current_score(cluster, score).is_none()
    }

    pub(super) fn mistyped(&self, text: &str, cluster: &str) -> bool {
        self.cel(text, cluster).is_err_and(|error| error.kind == ErrorKind::Type)
    }

    pub(super) fn cel(&self, text: &str, cluster: &str) -> Result<Answer, EvalError> {
        let compile = || Rc::new(Program::compile(text).unwrap());
        let program = PROGRAMS.with_borrow_mut(|programs| programs.entry(text.into()).or_insert_with(compile).clone());
        program.eval(self.subjects.borrow_mut().entry(cluster.into()).or_insert_with(|| self.subject(cluster)))
    }

    fn subject(&self, cluster: &str) -> Subject {
        let values = |object: &api::AddOnPlacementScoreStatus| -> Vec<_> {
            object.scores.iter().map(|item| (item.name.clone(), item.value)).collect()
        };
        let own = self.scores.iter().filter(|(key, _)| *key.namespace == *cluster);
        let scores: Vec<_> = own.map(|(key, object)| (&*key.name, values(object))).collect();
        let scores: Vec<_> = scores.iter().map(|(name, values)| (*name, &values[..])).collect();
        Subject::new(&self.clusters[cluster].1, &scores)
    }
}

fn passes(test: &Requirement, value: Option<&str>) -> bool {
    let listed = test.values.iter().any(|listed| Some(listed.as_str()) == value);
    match test.operator.as_str() {
        "In" => listed,
        "NotIn" => !listed,
        "Exists" => value.is_some(),
        _ => value.is_none(),
    }
}
