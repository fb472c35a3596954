//! All that a placement's decision depends on beyond the hub's other objects. Its format is stored on hubs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::cache::{Name, Requests};
use crate::policy::{self, Toleration};

/// What each list of clusters may take, so that the state fits an annotation beside the largest spec.
const LIST_BYTES: usize = 6 * 1024;
/// Stands for every cluster, in a list that has no room for their names.
pub(super) const ALL_CLUSTERS: &str = "*";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    pub(super) version: Version,
    /// The Lease of the controller that wrote this, as `namespace/name`.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) writer: Option<Name>,
    /// The applied spec. None until a spec has been applied.
    #[serde(skip_serializing_if = "is_default")]
    pub spec: Option<Spec>,
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// The bindings in use, so that deleting one is known for a revocation.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) bindings: Vec<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) held_edit: Option<HeldEdit>,
    /// The clusters that preemption had cleared for an edit by the time that a hold put it off.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) cleared: ClusterList,
    /// The clusters whose removal was part of a sweep, and awaits approval.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) swept: ClusterList,
    /// The sweep came from deleting bindings in several namespaces.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) sweeps_bindings: bool,
    /// The mismatched clusters that the guard holds, and by which rule.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) guarded: ClusterList,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) guard_rule: Option<GuardRule>,
    /// The clusters that are past gathering and the guard, and are still published.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) passed_mismatches: ClusterList,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) passed_withdrawals: ClusterList,
    /// Since when each cluster in a binding grace has been outside the bound sets.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) unbound: BTreeMap<Name, Timestamp>,
    /// What edits and mismatches have removed lately, for `maxRemovals`.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) removed: BTreeMap<Name, PastRemoval>,
    /// For each affinity term, the clusters of the placement that it names, and their domains.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) followed: BTreeMap<String, BTreeMap<Name, Option<Name>>>,
    /// When each leaving cluster goes. The time is None until its replacement is written.
    #[serde(skip)]
    pub leaving: BTreeMap<Name, Option<Timestamp>>,
    /// The clusters that were added in place of the leaving ones.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) replacements: ClusterList,
    /// The moves whose leaving clusters wait for readiness, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) awaiting: Vec<AwaitedMove>,
    /// How many clusters those moves are to end with. It stays when a replacement goes, until another has come.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) places: usize,
    /// Some clusters keep replicas on top of the total, while others take them over.
    #[serde(skip_serializing_if = "is_default")]
    pub shift: Option<Shift>,
    /// The clusters that were taken for replicas that the others can't hold, in that order.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) overflow: Vec<Name>,
    /// The applied spec's `replicas.total`, while the present spec has none.
    #[serde(skip_serializing_if = "is_default")]
    pub total: Option<u32>,
    /// When each cluster was given up.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) given_up: BTreeMap<Name, Timestamp>,
    /// The tolerations that an edit dropped, which still cover the leaving clusters.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) former_tolerations: Vec<Toleration>,
    /// The last value of `placewright/rebalance` that was handled.
    #[serde(skip)]
    pub rebalanced: Option<Name>,
    /// Stable groups are half cut, and must be cut anew.
    #[serde(skip_serializing_if = "is_default")]
    pub is_recutting: bool,
}

/// The only version that this release reads and writes in the state's annotation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Version {
    #[default]
    #[serde(rename = "3")]
    Three,
}

/// How far the applied spec is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// The controller applied it.
    #[default]
    Applied,
    /// There was no state, so it is the spec that was found, less `spreadPolicy`.
    TakenOver,
    /// An earlier release held an edit, or never saw it. The spec before that edit is unknown, and counts as keeping every cluster.
    BeforeHeldEdit,
    /// Only its requests and keys are known, so nothing can be scheduled by it.
    RequestsOnly,
}

/// A spec as compact JSON. `replicas.total` is left at 0, so that scaling changes no state.
#[derive(Clone, Debug)]
pub struct Spec {
    json: Arc<RawValue>,
    pub requests: Option<Arc<Requests>>,
    /// Those of each replica.
    pub each: Option<Arc<Requests>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shift {
    /// How many replicas are given out, without those on top.
    pub total: u32,
    /// When those go. None until the shares that grew are written.
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct HeldEdit {
    /// Tells the edit that the guard holds from a later one.
    pub digest: String,
    pub rule: GuardRule,
}

/// One update. Its leaving clusters wait for the clusters that it and all later ones added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct AwaitedMove {
    #[serde(skip_serializing_if = "is_default")]
    pub leaving: ClusterList,
    /// The replicas on top of the total wait too.
    #[serde(skip_serializing_if = "is_default")]
    pub shifts: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub added: ClusterList,
    /// The clusters whose shares it raised, where reports tell of shares.
    #[serde(skip_serializing_if = "is_default")]
    pub grown: ClusterList,
    /// Those of `added` that have been ready. They are awaited again if they falter, but not given up.
    #[serde(skip_serializing_if = "is_default")]
    pub started: ClusterList,
    /// None until the update is written whole.
    #[serde(skip_serializing_if = "is_default")]
    pub written: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum GuardRule {
    NoClusterLeft,
    Sticky,
    Spread,
    MaxRemovals { allowed: usize, earlier: usize },
    EarlierRelease,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PastRemoval {
    pub time: Timestamp,
    pub approved: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ClusterList(BTreeSet<Name>);

impl State {
    /// What the placement holds on each of its clusters.
    pub fn requests(&self) -> Option<&Arc<Requests>> {
        self.spec.as_ref()?.requests.as_ref()
    }

    /// What it holds for each replica.
    pub fn each(&self) -> Option<&Arc<Requests>> {
        self.spec.as_ref()?.each.as_ref()
    }

    /// What it holds on a cluster that has this share.
    pub fn holding(&self, share: Option<u32>) -> Option<Arc<Requests>> {
        Requests::with_share(self.requests(), self.each(), share.unwrap_or(0))
    }

    pub fn cleared_for_edit(&self) -> impl Iterator<Item = &Name> {
        self.cleared.names()
    }

    pub fn is_overflow(&self, cluster: &Name) -> bool {
        self.overflow.contains(cluster)
    }

    pub fn awaits_readiness(&self) -> bool {
        !self.awaiting.is_empty()
    }

    /// Whether the leaving cluster waits for its replacements to be ready, and not only for a time.
    pub fn awaits_readiness_for(&self, cluster: &str) -> bool {
        self.awaiting.iter().any(|awaited| awaited.leaving.contains(cluster))
    }

    /// When the newest of the moves that wait for readiness was written whole.
    pub fn last_awaited(&self) -> Option<Timestamp> {
        self.awaiting.last()?.written
    }

    /// When each leaving cluster goes, and the replicas on top of the total. None until the update is written whole.
    pub fn overlap_ends(&self) -> impl Iterator<Item = Option<Timestamp>> {
        self.leaving.values().copied().chain(self.shift.map(|shift| shift.until))
    }

    /// Whether a wait is to begin when the update is written whole.
    pub fn lacks_a_time(&self) -> bool {
        self.overlap_ends().any(|end| end.is_none()) || self.awaiting.iter().any(|awaited| awaited.written.is_none())
    }

    pub(super) fn has_sweep(&self) -> bool {
        !self.swept.is_empty()
    }

    /// What to store before the clusters are written, so that a crash in between leaves the `going` ones their causes.
    pub fn ahead_of_clusters(&self, old: &Self, going: &BTreeSet<&Name>) -> Self {
        let mut ahead = self.clone();
        ahead.rebalanced.clone_from(&old.rebalanced);
        let old_leaving = old.leaving.iter().filter(|(name, _)| going.contains(name));
        ahead.leaving.extend(old_leaving.map(|(name, time)| (name.clone(), *time)));
        let going_overflow = old.overflow.iter().filter(|name| going.contains(name) && !self.overflow.contains(name));
        ahead.overflow.extend(going_overflow.cloned());
        ahead.followed.extend(old.followed.clone());
        if self.leaving.is_empty() && !ahead.leaving.is_empty() {
            (ahead.replacements, ahead.former_tolerations) = (old.replacements.clone(), old.former_tolerations.clone());
        }
        if !going.is_empty() && ahead != *old {
            let with_going = |list: &ClusterList| ClusterList::at_most(going.iter().copied().chain(&list.0));
            ahead.passed_mismatches = with_going(&self.passed_mismatches);
            ahead.passed_withdrawals = with_going(&self.passed_withdrawals);
            let old_unbound = old.unbound.iter().filter(|(name, _)| going.contains(name));
            ahead.unbound.extend(old_unbound.map(|(name, since)| (name.clone(), *since)));
        }
        ahead
    }
}

impl Spec {
    pub fn new(spec: &api::PlacementSpec) -> Self {
        let mut spec = spec.clone();
        spec.replicas.iter_mut().for_each(|replicas| replicas.total = 0);
        let requests = policy::requests_of(&spec).ok().flatten().map(Arc::new);
        let each = policy::replica_requests_of(&spec).ok().flatten().map(Arc::new);
        Self { json: to_raw_value(&spec).unwrap_or_default().into(), requests, each }
    }

    pub fn parse(&self) -> api::PlacementSpec {
        serde_json::from_str(self.json()).unwrap_or_default()
    }

    pub fn json(&self) -> &str {
        self.json.get()
    }
}

impl PartialEq for Spec {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json()
    }
}

impl Serialize for Spec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Spec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        api::PlacementSpec::deserialize(deserializer).map(|spec| Self::new(&spec))
    }
}

impl ClusterList {
    pub fn all() -> Self {
        Self([ALL_CLUSTERS.into()].into())
    }

    /// For a list that keeps clusters: if the names don't fit, it has every cluster.
    pub fn at_least<'a>(names: impl Iterator<Item = &'a Name>) -> Self {
        let names: BTreeSet<_> = names.collect();
        let list = Self::at_most(names.iter().copied());
        if list.0.len() == names.len() { list } else { Self::all() }
    }

    /// For a list that lets clusters go: it has as many of the names as fit.
    pub fn at_most<'a>(names: impl Iterator<Item = &'a Name>) -> Self {
        Self(fitting(names.cloned()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Without the stand-in for every cluster.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().filter(|name| ***name != *ALL_CLUSTERS)
    }

    /// The stand-in for every cluster stays.
    pub fn retain(&mut self, keeps: impl Fn(&Name) -> bool) {
        self.0.retain(|name| **name == *ALL_CLUSTERS || keeps(name));
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name) || self.0.contains(ALL_CLUSTERS)
    }
}

/// As many of the entries as one list has room for.
pub(super) fn fitting<T: Serialize>(entries: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut bytes = 0;
    entries.take_while(move |entry| {
        bytes += serde_json::to_string(entry).map_or(0, |json| json.len() + 1);
        bytes <= LIST_BYTES
    })
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
