//! The objects on a hub, and what can be told from them without a placement in mind.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use api::{ClaimSelector, ClusterSelector, Kind, LabelSelector, Requirement};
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
    in_outage: bool,
    presumed_outage: bool,
    braked_since: Option<Timestamp>,
    recovered: Timestamp,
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

    /// To be called whenever the engine does so. `protected` has the clusters in decisions that the brake protects, and
    /// `surely` those whose placement is known to be sound.
    pub fn count_unreachable(&mut self, protected: &Names, surely: &Names) {
        self.presumed_outage = self.is_outage(protected);
        let in_outage = self.presumed_outage && self.is_outage(surely);
        if std::mem::replace(&mut self.in_outage, in_outage) && !in_outage {
            self.recovered = self.now + self.settings.outage.recovery;
        }
        self.braked_since = self.brake_is_on().then(|| self.braked_since.unwrap_or(self.now));
    }

    fn is_outage(&self, protected: &Names) -> bool {
        let taints = |name: &str| self.clusters[name].0.spec.taints.iter().filter(|taint| is_unreachable(taint));
        let long_ago = self.braked_since.unwrap_or(self.now) - jiff::SignedDuration::from_hours(1);
        let is_dead = |name: &str| {
            taints(name).count() > 0 && taints(name).all(|taint| taint.time_added.is_some_and(|added| added < long_ago))
        };
        let counts = |name: &&String| protected.contains(*name) || !(self.is_pending(name) || is_dead(name));
        let counted: Vec<_> = self.clusters.keys().filter(counts).collect();
        let down = counted.iter().filter(|name| taints(name).count() > 0).count();
        down >= 5 && down * 100 > counted.len() * usize::from(self.settings.outage.threshold_percent)
    }

    pub fn brake_is_on(&self) -> bool {
        self.presumed_outage || self.now < self.recovered
    }

    pub(super) fn is_accepted(&self, name: &str) -> bool {
        self.clusters.get(name).is_some_and(|(cluster, _)| cluster.spec.hub_accepts_client)
    }

    fn is_pending(&self, name: &str) -> bool {
        let conditions = &self.clusters[name].0.status.conditions;
        !conditions.iter().any(|it| it.type_ == "ManagedClusterJoined" && it.status == "True")
            && (!self.is_accepted(name) || conditions.iter().any(|it| it.type_ == "HubAcceptedManagedCluster"))
    }

    pub fn is_unwell(&self, name: &str) -> bool {
        let mut taints = self.clusters[name].0.spec.taints.iter();
        self.is_pending(name) || taints.any(|taint| is_unreachable(taint) || taint.key == api::UNAVAILABLE_TAINT)
    }

    pub fn is_left_alone(&self, key: &Key) -> bool {
        self.placements[key].metadata.annotations.get(api::DISABLE_ANNOTATION).is_some_and(|value| value == "true")
    }

    pub(super) fn is_malformed(&self, key: &Key) -> bool {
        let spec = &self.placements[key].spec;
        spec.number_of_clusters.is_some_and(|number| number < 0)
            || (spec.sticky != Some(true) && spec.preferences.iter().any(|tier| !tier.placement.is_empty()))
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

    /// Every placement from which a chain of affinity terms leads here.
    pub(super) fn followers(&self, key: &Key) -> BTreeSet<Key> {
        let mut found = BTreeSet::new();
        let mut leaders = vec![key];
        while let Some(leader) = leaders.pop() {
            for (other, placement) in self.placements.iter().filter(|(other, _)| !self.is_left_alone(other)) {
                let mut terms = placement.spec.affinity.with.iter().chain(&placement.spec.affinity.away_from);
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

pub(super) fn is_unreachable(taint: &api::Taint) -> bool {
    taint.key == api::UNREACHABLE_TAINT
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
