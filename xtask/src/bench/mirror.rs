//! What the hub has published, from two watches, with the time at which each change arrived.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use testhub::kind::{DECISION, PLACEMENT};
use testhub::{Change, Hub, Kind, Watch};

const PLACEMENT_LABEL: &str = "cluster.open-cluster-management.io/placement";

// These types are narrow because skipping a field costs far less than building a `Value` of it.
#[derive(Deserialize)]
struct Object<S> {
    metadata: Metadata,
    status: Option<S>,
}

#[derive(Deserialize)]
struct Metadata {
    namespace: String,
    name: String,
    #[serde(default)]
    labels: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct DecisionStatus {
    decisions: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    cluster_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PlacementStatus {
    #[serde(default)]
    number_of_selected_clusters: usize,
}

/// What consumers read of one decision object.
#[derive(Clone, Default, PartialEq)]
pub struct Decision {
    pub labels: BTreeMap<String, String>,
    pub clusters: Vec<String>,
}

/// By `"namespace/name"`.
pub type Decisions = HashMap<String, Decision>;

/// A placement that the benchmark waits for.
struct Progress {
    size: usize,
    /// When its decision first had that many clusters.
    filled: Option<Instant>,
    /// When its status first said so.
    reported: Option<Instant>,
}

#[derive(Default)]
pub struct State {
    pub decisions: Decisions,
    pub last_decision_change: Option<Instant>,
    /// The entries in all of each placement's objects.
    sizes: HashMap<String, usize>,
    /// How many decisions hold each cluster, and since when.
    holders: HashMap<String, (usize, Instant)>,
    placements: HashMap<String, Progress>,
    /// `filled` and `reported` times that are still missing.
    outstanding: usize,
    last_progress: Option<Instant>,
    /// Events on both watches so far.
    pub changes: u64,
}

impl State {
    /// Call this before the placement can be decided.
    pub fn expect(&mut self, placement: &str, size: usize) {
        self.placements.insert(placement.to_owned(), Progress { size, filled: None, reported: None });
        self.outstanding += 2;
    }

    pub fn filled(&self, placement: &str) -> Option<Instant> {
        self.placements.get(placement)?.filled
    }

    /// When the last of the expected placements got both its decision and its status.
    pub fn all_decided(&self) -> Option<Instant> {
        self.last_progress.filter(|_| self.outstanding == 0)
    }

    /// When the cluster left the last decision that held it.
    pub fn evicted(&self, cluster: &str) -> Option<Instant> {
        self.holders.get(cluster).filter(|(count, _)| *count == 0).map(|(_, since)| *since)
    }

    /// How many decisions hold the cluster.
    pub fn holders(&self, cluster: &str) -> usize {
        self.holders.get(cluster).map_or(0, |(count, _)| *count)
    }

    /// Of these clusters that any decision holds, the one in the middle by how many do, and that number.
    pub fn typical_cluster<'a>(&self, among: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, usize)> {
        let mut held: Vec<_> = among.into_iter().map(|name| (self.holders(name), name)).collect();
        held.retain(|(count, _)| *count > 0);
        held.sort_unstable();
        held.get(held.len() / 2).map(|&(count, name)| (name, count))
    }

    fn on_decision(&mut self, Object { metadata, status }: Object<DecisionStatus>, exists: bool, at: Instant) {
        let clusters = status.into_iter().flat_map(|s| s.decisions).map(|e| e.cluster_name).collect();
        let after = if exists { Decision { labels: metadata.labels, clusters } } else { Decision::default() };
        let key = format!("{}/{}", metadata.namespace, metadata.name);
        let before = self.decisions.remove(&key).unwrap_or_default();
        for (decision, step) in [(&before, -1), (&after, 1)] {
            for cluster in &decision.clusters {
                let (count, since) = self.holders.entry(cluster.clone()).or_insert((0, at));
                (*count, *since) = (count.saturating_add_signed(step), at);
            }
            if let Some(name) = decision.labels.get(PLACEMENT_LABEL) {
                let placement = format!("{}/{name}", metadata.namespace);
                let size = self.sizes.entry(placement.clone()).or_default();
                *size = size.saturating_add_signed(step * decision.clusters.len().cast_signed());
                let size = *size;
                self.advance(&placement, size, at, |p| &mut p.filled);
            }
        }
        self.last_decision_change = Some(at);
        self.decisions.extend(exists.then_some((key, after)));
    }

    fn on_placement(&mut self, Object { metadata, status }: Object<PlacementStatus>, exists: bool, at: Instant) {
        let selected = status.filter(|_| exists).map_or(0, |status| status.number_of_selected_clusters);
        self.advance(&format!("{}/{}", metadata.namespace, metadata.name), selected, at, |p| &mut p.reported);
    }

    fn advance(&mut self, placement: &str, size: usize, at: Instant, step: fn(&mut Progress) -> &mut Option<Instant>) {
        if let Some(time @ None) = self.placements.get_mut(placement).filter(|p| size >= p.size).map(step) {
            *time = Some(at);
            self.outstanding -= 1;
            self.last_progress = self.last_progress.max(Some(at));
        }
    }
}

pub struct Mirror {
    state: Arc<Mutex<State>>,
    _watches: [Watch; 2],
}

impl Mirror {
    pub fn new(hub: &Hub) -> Result<Self> {
        let state = Arc::default();
        let watches =
            [follow(hub, DECISION, &state, State::on_decision)?, follow(hub, PLACEMENT, &state, State::on_placement)?];
        Ok(Self { state, _watches: watches })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn follow<S: DeserializeOwned + Send + 'static>(
    hub: &Hub,
    kind: Kind,
    state: &Arc<Mutex<State>>,
    apply: fn(&mut State, Object<S>, bool, Instant),
) -> Result<Watch> {
    let state = Arc::clone(state);
    hub.watch(&kind.collection(""), move |change, at| {
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        state.changes += 1;
        match change {
            Change::Listed(objects) => objects.into_iter().for_each(|object| apply(&mut state, object, true, at)),
            Change::Applied(object) => apply(&mut state, object, true, at),
            Change::Deleted(object) => apply(&mut state, object, false, at),
        }
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::{from_value, json};

    use super::*;

    fn decide(state: &mut State, placement: &str, clusters: &[&str], at: Instant) {
        write(state, placement, 1, clusters, at);
    }

    fn write(state: &mut State, placement: &str, number: usize, clusters: &[&str], at: Instant) {
        let entries: Vec<_> = clusters.iter().map(|name| json!({"clusterName": name})).collect();
        let labels = json!({"cluster.open-cluster-management.io/placement": placement});
        let metadata = json!({"namespace": "n", "name": format!("{placement}-decision-{number}"), "labels": labels});
        state.on_decision(
            from_value(json!({"metadata": metadata, "status": {"decisions": entries}})).unwrap(),
            true,
            at,
        );
    }

    #[test]
    fn a_placement_is_filled_by_all_its_objects_together() {
        let (mut state, now) = (State::default(), Instant::now());
        state.expect("n/p", 3);
        write(&mut state, "p", 1, &["a", "b"], now);
        write(&mut state, "p", 1, &["a", "c"], now);
        assert_eq!(state.filled("n/p"), None);
        write(&mut state, "p", 2, &["d"], now);
        assert_eq!(state.filled("n/p"), Some(now));
    }

    #[test]
    fn times_are_those_of_the_write_that_finished_the_job() {
        let (mut state, start) = (State::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        state.expect("n/p", 2);
        decide(&mut state, "p", &["a"], at(1));
        decide(&mut state, "p", &["a", "b"], at(2));
        decide(&mut state, "q", &["a", "b", "c"], at(3));
        decide(&mut state, "r", &["a"], at(3));
        assert_eq!((state.filled("n/p"), state.all_decided()), (Some(at(2)), None));
        assert_eq!(state.typical_cluster(["a", "b", "c", "d"]), Some(("b", 2)));

        let placement = json!({"metadata": {"namespace": "n", "name": "p"}, "status": {"numberOfSelectedClusters": 2}});
        state.on_placement(from_value(placement).unwrap(), true, at(4));
        decide(&mut state, "p", &["a", "c"], at(5));
        assert_eq!((state.all_decided(), state.evicted("b")), (Some(at(4)), None));
        decide(&mut state, "q", &["a", "c"], at(6));
        assert_eq!((state.evicted("a"), state.evicted("b")), (None, Some(at(6))));
    }
}
