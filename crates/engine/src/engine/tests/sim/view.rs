//! A set of objects, and what they mean, worked out without the engine for the few kinds of spec that these tests use.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use api::{Kind, Placement, PlacementDecision, PlacementSpec};
use jiff::Timestamp;
use serde_json::Value;

use crate::engine::{Key, Object};
use crate::publish::Journal;

pub type Names = BTreeSet<String>;

/// Has the clusters of both `east` and `west`.
pub const EITHER_SET: &str = "either";

pub struct Stored {
    pub json: Value,
    pub object: Object,
}

#[derive(Clone, Default)]
pub struct View(BTreeMap<Kind, BTreeMap<Key, Rc<Stored>>>);

/// What a placement takes on each of its clusters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    pub cpu: i64,
    pub keys: Vec<String>,
}

impl Needs {
    pub fn of(spec: &PlacementSpec) -> Option<Self> {
        Self::parse(&serde_json::to_value(spec).unwrap())
    }

    fn parse(json: &Value) -> Option<Self> {
        let cpu = json["resourceRequests"]["cpu"].as_str().map_or(0, |text| text.parse().unwrap());
        let keys: Vec<String> = serde_json::from_value(json["exclusiveKeys"].clone()).unwrap_or_default();
        (cpu > 0 || !keys.is_empty()).then_some(Self { cpu, keys })
    }

    pub fn fits<'a>(&self, allocatable: i64, others: impl IntoIterator<Item = &'a Self>) -> bool {
        let (mut cpu, mut clash) = (self.cpu, false);
        for other in others {
            cpu += other.cpu;
            clash |= other.keys.iter().any(|key| self.keys.contains(key));
        }
        !clash && (self.cpu == 0 || cpu <= allocatable)
    }
}

pub fn cpu_for_each(spec: &PlacementSpec) -> i64 {
    spec.replicas.as_ref().and_then(|it| it.requests.get("cpu")).map_or(0, |cpu| cpu.0.parse().unwrap())
}

/// In these tests, the name of each object that is or could be a placement's starts with the placement's.
pub fn placement_of(object: &Key) -> Key {
    Key::new(&object.namespace, object.name.split("-decision-").next().unwrap())
}

pub fn clusters_in(decision: &PlacementDecision) -> impl Iterator<Item = String> {
    decision.status.iter().flat_map(|status| &status.decisions).map(|entry| entry.cluster_name.clone())
}

/// The same, but an object without any status has the clusters of its record.
fn published_in(decision: &PlacementDecision) -> impl Iterator<Item = String> {
    let recorded = decision.metadata.annotations.get(api::CLUSTERS_ANNOTATION).filter(|_| decision.status.is_none());
    let recorded: Option<Vec<String>> = recorded.map(|text| serde_json::from_str(text).unwrap());
    clusters_in(decision).chain(recorded.unwrap_or_default())
}

pub fn owner(decision: &PlacementDecision) -> Option<&api::OwnerReference> {
    decision.metadata.owner_references.iter().find(|owner| owner.controller)
}

pub fn is_anothers(decision: &PlacementDecision) -> bool {
    owner(decision).is_some_and(|owner| owner.kind != "Placement")
}

pub fn is_labelled(decision: &PlacementDecision) -> bool {
    decision.metadata.labels.contains_key(api::PLACEMENT_LABEL)
}

pub fn is_left_alone(placement: &Placement) -> bool {
    placement.metadata.deletion_timestamp.is_some()
        || placement.metadata.annotations.contains_key(api::DISABLE_ANNOTATION)
}

pub fn readable_spec(placement: &Placement) -> PlacementSpec {
    api::effective_spec(placement).map_or_else(|_| placement.spec.clone(), |spec| spec.into_owned())
}

pub fn condition<'a>(placement: &'a Placement, type_: &str) -> &'a api::Condition {
    let mut conditions = placement.status.iter().flat_map(|status| &status.conditions);
    conditions.find(|it| it.type_ == type_).unwrap_or_else(|| panic!("{} has no {type_}", placement.metadata.name))
}

pub fn hold(placement: &Placement) -> Option<&api::Condition> {
    let mut conditions = placement.status.iter().flat_map(|status| &status.conditions);
    conditions.find(|it| it.type_ == api::HELD_CONDITION && it.status == "True")
}

impl View {
    pub fn get(&self, kind: Kind, key: &Key) -> Option<&Rc<Stored>> {
        self.0.get(&kind)?.get(key)
    }

    pub fn set(&mut self, kind: Kind, key: &Key, stored: Option<Rc<Stored>>) {
        let objects = self.0.entry(kind).or_default();
        match stored {
            Some(stored) => objects.insert(key.clone(), stored),
            None => objects.remove(key),
        };
    }

    pub fn copy_kind(&mut self, kind: Kind, from: &Self) {
        self.0.insert(kind, from.0.get(&kind).cloned().unwrap_or_default());
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = (&Key, &Rc<Stored>)> {
        self.0.get(&kind).into_iter().flatten()
    }

    pub fn keys(&self, kind: Kind) -> Vec<Key> {
        self.all(kind).map(|(key, _)| key.clone()).collect()
    }

    pub fn placement(&self, key: &Key) -> Option<&Placement> {
        if let Object::Placement(placement) = &self.get(Kind::Placement, key)?.object { Some(placement) } else { None }
    }

    pub fn decision(&self, key: &Key) -> Option<&PlacementDecision> {
        if let Object::Decision(it) = &self.get(Kind::PlacementDecision, key)?.object { Some(it) } else { None }
    }

    pub fn objects_of(&self, placement: &Key) -> Vec<&PlacementDecision> {
        let prefix = format!("{}-decision-", placement.name);
        let from =
            self.0.get(&Kind::PlacementDecision).map(|all| all.range(placement.sibling(&prefix.clone().into())..));
        let named = from.into_iter().flatten().take_while(|(key, _)| key.name.starts_with(&prefix));
        let objects = named.filter_map(|(key, _)| self.decision(key).filter(|_| key.namespace == placement.namespace));
        objects.filter(|object| !is_anothers(object)).collect()
    }

    /// The clusters that consumers see.
    pub fn union(&self, placement: &Key) -> Names {
        self.objects_of(placement).into_iter().filter(|object| is_labelled(object)).flat_map(clusters_in).collect()
    }

    /// Each published cluster, with each group name that it stands under.
    pub fn shown(&self, placement: &Key) -> BTreeSet<(String, String)> {
        let labelled = self.objects_of(placement).into_iter().filter(|object| is_labelled(object));
        let shown = labelled.flat_map(|object| {
            let name = object.metadata.labels.get(api::DECISION_GROUP_NAME_LABEL).cloned().unwrap_or_default();
            published_in(object).map(move |cluster| (cluster, name.clone()))
        });
        shown.collect()
    }

    /// Those, and the ones in objects without the label.
    pub fn written(&self, placement: &Key) -> Names {
        self.objects_of(placement).into_iter().flat_map(published_in).collect()
    }

    pub fn indexes_are_sound(&self, placement: &Key) -> bool {
        let labelled = self.objects_of(placement).into_iter().filter(|object| is_labelled(object));
        let groups = labelled.map(|object| {
            let label = |key: &str| object.metadata.labels.get(key);
            let index = label(api::DECISION_GROUP_INDEX_LABEL).and_then(|text| text.parse().ok());
            (index, label(api::DECISION_GROUP_NAME_LABEL))
        });
        groups.collect::<BTreeSet<_>>().iter().enumerate().all(|(position, (index, _))| *index == Some(position))
    }

    fn first_object(&self, placement: &Key) -> Option<&PlacementDecision> {
        self.decision(&placement.sibling(&format!("{}-decision-1", placement.name).into()))
            .filter(|it| !is_anothers(it))
    }

    pub fn leaving(&self, placement: &Key) -> Option<&String> {
        self.first_object(placement)?.metadata.annotations.get(api::LEAVING_ANNOTATION)
    }

    /// The applied spec that the first object has. Its `replicas.total` is the present spec's, or else the stored one.
    pub fn applied(&self, placement: &Key) -> Option<PlacementSpec> {
        let text = self.first_object(placement)?.metadata.annotations.get(api::STATE_ANNOTATION)?;
        let mut spec: PlacementSpec =
            serde_json::from_value(serde_json::from_str::<Value>(text).ok()?.get("spec")?.clone()).ok()?;
        let present = self.placement(placement).and_then(|it| api::effective_spec(it).ok()?.replicas.clone());
        let stored = self.state(placement)["total"].as_i64().unwrap_or(0) as i32;
        spec.replicas.iter_mut().for_each(|it| it.total = present.as_ref().map_or(stored, |present| present.total));
        Some(spec)
    }

    pub fn record(&self, placement: &Key) -> Option<Needs> {
        Needs::of(&self.applied(placement)?)
    }

    /// Whether its objects have clusters and no state, so that a controller must go by the present spec.
    pub fn has_lost_its_state(&self, placement: &Key) -> bool {
        let has_state =
            self.first_object(placement).is_some_and(|it| it.metadata.annotations.contains_key(api::STATE_ANNOTATION));
        !has_state && !self.written(placement).is_empty()
    }

    pub fn holders(&self, cluster: &str) -> BTreeMap<Key, Needs> {
        let present = self.all(Kind::PlacementDecision).map(|(key, _)| placement_of(key));
        let present = present.filter(|key| self.written(key).contains(cluster) && self.may_hold(key, cluster));
        present.filter_map(|key| self.holding(&key, cluster).map(|needs| (key, needs))).collect()
    }

    /// A placement that is left alone or gone holds only on its namespace's candidates.
    pub fn may_hold(&self, placement: &Key, cluster: &str) -> bool {
        self.placement(placement).is_some_and(|it| !is_left_alone(it))
            || self.is_candidate(&placement.namespace, cluster)
    }

    /// What the placement's objects take on a cluster that they have. Without a state, the present spec says.
    pub fn holding(&self, placement: &Key, cluster: &str) -> Option<Needs> {
        let present = || Some(api::effective_spec(self.placement(placement)?).ok()?.into_owned());
        let spec = self.applied(placement).or_else(|| present().filter(|_| self.has_lost_its_state(placement)))?;
        let for_replicas = cpu_for_each(&spec) * self.shares(placement).get(cluster).unwrap_or(&0);
        let needs = Needs::of(&spec).or((for_replicas > 0).then(Needs::default))?;
        Some(Needs { cpu: needs.cpu + for_replicas, ..needs })
    }

    /// A cluster that is in two objects has the share of the first.
    pub fn shares(&self, placement: &Key) -> BTreeMap<String, i64> {
        let statuses = self.objects_of(placement).into_iter().rev();
        let statuses = statuses.filter_map(|it| it.status.clone().or_else(|| Journal::status(&it.metadata)));
        let entries = statuses.flat_map(|it| it.decisions);
        let share = |reason: &str| serde_json::from_str::<Value>(reason).ok()?["replicas"].as_i64();
        entries.filter_map(|entry| Some((entry.cluster_name.clone(), share(&entry.reason)?))).collect()
    }

    pub fn state(&self, placement: &Key) -> Value {
        let text = self.first_object(placement).and_then(|it| it.metadata.annotations.get(api::STATE_ANNOTATION));
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    fn cluster(&self, name: &str) -> &Value {
        self.get(Kind::ManagedCluster, &Key::new("", name)).map_or(&Value::Null, |stored| &stored.json)
    }

    pub fn label(&self, cluster: &str, key: &str) -> Option<&str> {
        self.cluster(cluster)["metadata"]["labels"][key].as_str()
    }

    pub fn allocatable(&self, cluster: &str) -> i64 {
        self.cluster(cluster)["status"]["allocatable"]["cpu"].as_str().map_or(0, |text| text.parse().unwrap())
    }

    pub fn score(&self, cluster: &str) -> i64 {
        let stored = self.get(Kind::AddOnPlacementScore, &Key::new(cluster, "load"));
        stored.and_then(|stored| stored.json["status"]["scores"][0]["value"].as_i64()).unwrap_or(0)
    }

    fn bound_sets(&self, namespace: &str, cluster: &str) -> impl Iterator<Item = &str> {
        let own = self.label(cluster, api::CLUSTER_SET_LABEL);
        let either = matches!(own, Some("east" | "west")).then_some(EITHER_SET);
        own.into_iter().chain(either).filter(move |set| {
            self.get(Kind::ManagedClusterSet, &Key::new("", set)).is_some()
                && self.get(Kind::ManagedClusterSetBinding, &Key::new(namespace, set)).is_some()
        })
    }

    /// For a placement without `clusterSets`.
    pub fn is_candidate(&self, namespace: &str, cluster: &str) -> bool {
        self.bound_sets(namespace, cluster).next().is_some()
    }

    pub fn is_listed(&self, namespace: &str, spec: &PlacementSpec, cluster: &str) -> bool {
        let is_listed = |set| spec.cluster_sets.is_empty() || spec.cluster_sets.iter().any(|listed| listed == set);
        self.bound_sets(namespace, cluster).any(is_listed)
    }

    /// Whether the cluster has a `NoSelect` taint that the spec doesn't tolerate.
    pub fn repels(&self, spec: &PlacementSpec, cluster: &str) -> bool {
        let taint = &self.cluster(cluster)["spec"]["taints"][0];
        taint["effect"] == "NoSelect" && !spec.tolerations.iter().any(|it| taint["key"] == *it.key)
    }

    /// Since when the cluster has had a health taint.
    pub fn silent_since(&self, cluster: &str) -> Option<Timestamp> {
        let taint = &self.cluster(cluster)["spec"]["taints"][0];
        (taint["key"] == api::UNREACHABLE_TAINT).then(|| taint["timeAdded"].as_str().unwrap().parse().unwrap())
    }

    pub fn evicts(&self, spec: &PlacementSpec, cluster: &str) -> bool {
        self.repels(spec, cluster) && self.silent_since(cluster).is_none()
    }

    pub fn is_drained(&self, cluster: &str) -> bool {
        self.cluster(cluster)["spec"]["taints"][0]["key"] == api::DRAIN_TAINT
    }

    /// Every predicate here, in CEL or not, asks for a value of the label `tier`: `gold`, unless it says otherwise.
    pub fn matches(&self, spec: &PlacementSpec, cluster: &str) -> bool {
        let Some(predicate) = spec.predicates.first() else { return true };
        let tier = predicate.required_cluster_selector.label_selector.match_labels.get("tier");
        self.label(cluster, "tier") == Some(tier.map_or("gold", String::as_str))
    }

    /// Leaves out affinity, room and drains.
    pub fn passes(&self, namespace: &str, spec: &PlacementSpec, cluster: &str) -> bool {
        self.is_listed(namespace, spec, cluster) && !self.repels(spec, cluster) && self.matches(spec, cluster)
    }

    pub fn passes_affinity(&self, namespace: &str, spec: &PlacementSpec, cluster: &str) -> bool {
        let shares = |term: &api::AffinityTerm| {
            let domain = |name| if term.topology_key.is_empty() { Some(name) } else { self.label(name, "zone") };
            let leader = Key::new(namespace, &term.placement);
            let mut theirs = self.placement(&leader).map(|_| self.written(&leader)).unwrap_or_default();
            theirs.retain(|cluster| self.leaving(&leader).is_none_or(|text| !text.contains(&format!("\"{cluster}\""))));
            theirs.iter().any(|other| domain(other) == domain(cluster))
        };
        spec.affinity.with.iter().all(shares) && !spec.affinity.away_from.iter().any(shares)
    }
}
