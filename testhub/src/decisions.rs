//! A placement's decisions as consumers read them: the objects with its label.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use crate::kind::{DECISION, GROUP, split_key};
use crate::{Change, Hub, Watch, eventually, eventually_eq, lock, must};

/// What consumers see of one PlacementDecision.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decision {
    pub name: String,
    pub resource_version: String,
    /// `None` if the label is missing or not a number.
    pub group_index: Option<usize>,
    pub group_name: String,
    /// The clusters in order, with their scores if those are published.
    pub entries: Vec<(String, Option<i64>)>,
}

impl Decision {
    fn read(object: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let label = |name| text(&object["metadata"]["labels"][format!("{GROUP}/{name}")]);
        let entries = object["status"]["decisions"].as_array().into_iter().flatten();
        Self {
            name: text(&object["metadata"]["name"]),
            resource_version: text(&object["metadata"]["resourceVersion"]),
            group_index: label("decision-group-index").parse().ok(),
            group_name: label("decision-group-name"),
            entries: entries.map(|entry| (text(&entry["clusterName"]), entry["score"].as_i64())).collect(),
        }
    }
}

/// All of a placement's labelled objects at one moment, in the order of their numbers.
#[derive(Clone, Debug)]
pub struct DecisionState {
    pub at: Instant,
    pub objects: Vec<Decision>,
}

impl DecisionState {
    fn new(at: Instant, mut objects: Vec<Decision>) -> Self {
        objects.sort_by(|a, b| (a.name.len(), &a.name).cmp(&(b.name.len(), &b.name)));
        Self { at, objects }
    }

    /// The entries of all objects, in order.
    pub fn entries(&self) -> Vec<(String, Option<i64>)> {
        self.objects.iter().flat_map(|object| object.entries.clone()).collect()
    }

    /// The clusters of all objects, in order. One that is moving between objects is there twice.
    pub fn clusters(&self) -> Vec<String> {
        self.entries().into_iter().map(|(cluster, _)| cluster).collect()
    }

    /// The clusters that are in more than one object, as they are only during an update.
    pub fn doubled(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        self.clusters().into_iter().filter(|cluster| !seen.insert(cluster.clone())).collect()
    }

    /// Checks what consumers rely on after every write: each of `staying` is in some object, the group indexes run
    /// from 0 without a gap, and no index has two names.
    pub fn check(&self, staying: &[impl AsRef<str>]) -> Result<()> {
        let present: BTreeSet<String> = self.clusters().into_iter().collect();
        let absent: Vec<&str> = staying.iter().map(AsRef::as_ref).filter(|name| !present.contains(*name)).collect();
        ensure!(absent.is_empty(), "staying clusters are absent: {absent:?}");

        let mut names = BTreeMap::new();
        for object in &self.objects {
            let Some(index) = object.group_index else { bail!("{} has no group index", object.name) };
            let name = *names.entry(index).or_insert(&object.group_name);
            ensure!(*name == object.group_name, "index {index} has two names: {name:?} and {:?}", object.group_name);
        }
        ensure!(names.keys().copied().eq(0..names.len()), "the group indexes have a gap: {:?}", names.keys());
        Ok(())
    }

    /// Each cluster, with each group name that it shows under.
    fn group_names(&self) -> BTreeSet<(&str, &str)> {
        let all = self.objects.iter().flat_map(|object| object.entries.iter().map(move |entry| (entry, object)));
        all.map(|((cluster, _), object)| (cluster.as_str(), object.group_name.as_str())).collect()
    }

    fn summary(&self) -> String {
        let describe = |object: &Decision| {
            let Decision { name, group_index, group_name, entries, .. } = object;
            let clusters: Vec<&str> = entries.iter().map(|(cluster, _)| cluster.as_str()).collect();
            format!("  {name} index={group_index:?} name={group_name:?}: {}\n", clusters.join(" "))
        };
        self.objects.iter().map(describe).collect()
    }
}

fn labelled(placement: &str) -> String {
    let (namespace, name) = split_key(placement);
    format!("{}?labelSelector={GROUP}/placement%3D{name}", DECISION.collection(namespace))
}

impl Hub {
    /// The whole objects with the label of the placement `"namespace/name"`, in the order of their numbers.
    #[track_caller]
    pub fn decisions(&self, placement: &str) -> Vec<Value> {
        let mut objects = must(self.items(&labelled(placement)));
        objects.sort_by_key(|object| object["metadata"]["name"].as_str().map(str::len));
        objects
    }

    #[track_caller]
    pub fn decision_state(&self, placement: &str) -> DecisionState {
        DecisionState::new(Instant::now(), self.decisions(placement).iter().map(Decision::read).collect())
    }

    /// The clusters in a placement's decisions, in the published order.
    #[track_caller]
    pub fn selected(&self, placement: &str) -> Vec<String> {
        self.decision_state(placement).clusters()
    }

    /// Waits until the placement has a decision object, and exactly these clusters in this order.
    #[track_caller]
    pub fn expect_selected(&self, placement: &str, clusters: &[&str]) {
        let selected = || Some(self.decision_state(placement)).filter(|state| !state.objects.is_empty());
        let expected: Vec<String> = clusters.iter().map(ToString::to_string).collect();
        eventually_eq(&format!("the clusters of {placement}"), || Some(selected()?.clusters()), Some(expected));
    }

    /// Records every state of the placement's labelled objects, starting with the present one.
    #[track_caller]
    pub fn watch_decisions(&self, placement: &str) -> DecisionWatcher<'_> {
        let states = Arc::new(Mutex::new(Vec::new()));
        let (record, mut objects) = (Arc::clone(&states), BTreeMap::new());
        let watch = must(self.watch(&labelled(placement), move |change: Change<Value>, at| {
            let named = |object: &Value| (crate::kind::key_of(object), Decision::read(object));
            match change {
                Change::Listed(all) => objects = all.iter().map(named).collect(),
                Change::Applied(object) => objects.extend([named(&object)]),
                Change::Deleted(object) => drop(objects.remove(&crate::kind::key_of(&object))),
            }
            lock(&record).push(DecisionState::new(at, objects.values().cloned().collect()));
        }));
        DecisionWatcher { hub: self, placement: placement.to_owned(), states, checked: Mutex::new(0), _watch: watch }
    }
}

pub struct DecisionWatcher<'a> {
    hub: &'a Hub,
    placement: String,
    states: Arc<Mutex<Vec<DecisionState>>>,
    /// The last state that was asserted to be safe.
    checked: Mutex<usize>,
    _watch: Watch,
}

impl DecisionWatcher<'_> {
    /// The state at the start and after each write since. Waits until the watch has caught up with the server.
    #[track_caller]
    pub fn states(&self) -> Vec<DecisionState> {
        let mut present = Vec::new();
        eventually("the watcher catches up", || {
            present.push(self.hub.decision_state(&self.placement).objects);
            let states = lock(&self.states);
            states.last().is_some_and(|last| present.contains(&last.objects)).then(|| states.clone())
        })
    }

    /// The states whose entries differ from those before them: for a placement of one object, its updates.
    #[track_caller]
    pub fn updates(&self) -> Vec<DecisionState> {
        let states = self.states();
        states.windows(2).filter(|pair| pair[0].entries() != pair[1].entries()).map(|pair| pair[1].clone()).collect()
    }

    /// Panics unless every recorded state passes [`DecisionState::check`], and shows each cluster only under the group
    /// name that it had at the last call, or at the start, or has now. So call it after each update that regroups.
    #[track_caller]
    pub fn assert_safe(&self, staying: &[impl AsRef<str>]) {
        let (states, mut before) = (self.states(), String::new());
        let (last, checked) = (states.len() - 1, std::mem::replace(&mut *lock(&self.checked), states.len() - 1));
        let old_or_new = &states[checked].group_names() | &states[last].group_names();
        let known: BTreeSet<&str> = old_or_new.iter().map(|&(cluster, _)| cluster).collect();
        let check_names = |state: &DecisionState| {
            let mut others = state.group_names().into_iter().filter(|shown| !old_or_new.contains(shown));
            let Some((cluster, name)) = others.find(|(cluster, _)| known.contains(cluster)) else { return Ok(()) };
            bail!("{cluster} shows under {name:?}, which is neither its old group name nor its new one")
        };
        for (number, state) in states.iter().enumerate() {
            let after = state.summary();
            if let Err(error) = state.check(staying).and(if number > checked { check_names(state) } else { Ok(()) }) {
                panic!("{} after write {number}: {error}\nbefore:\n{before}after:\n{after}", self.placement);
            }
            before = after;
        }
    }
}

pub(crate) fn share_of(entry: &Value) -> Option<u64> {
    serde_json::from_str::<Value>(entry["reason"].as_str()?).ok()?["replicas"].as_u64()
}

impl Hub {
    /// Such as `a:10 b:5`.
    pub fn shares(&self, placement: &str) -> String {
        let decisions = self.decisions(placement);
        let entries = decisions.iter().filter_map(|it| it["status"]["decisions"].as_array()).flatten();
        let share = |entry: &Value| Some(format!("{}:{}", entry["clusterName"].as_str()?, share_of(entry)?));
        Vec::from_iter(entries.filter_map(share)).join(" ")
    }
}
