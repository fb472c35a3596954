//! Filters: each says why a candidate is not eligible.

pub mod affinity;
mod given_up;
pub mod predicates;
pub mod room;
pub mod scores;
pub mod taints;
mod topology;

use std::collections::BTreeMap;

use super::{Context, Stage, Stopwatch};
use crate::cache::{Bits, ClusterId, Name};
use crate::policy::Policy;

/// A cluster's rejection is that of the first filter that rejects it. Room is last, because preemption takes its
/// rejections to mean that nothing else is in the way.
const FILTERS: &[&dyn Filter] = &[
    &predicates::Predicates,
    &taints::Taints,
    &scores::RequireScores,
    &topology::TopologyKeys,
    &affinity::Affinity,
    &given_up::NotGivenUp,
    &room::Room,
];

/// Indexes are into the policy's lists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rejection {
    NoPredicate,
    Taint { key: Name },
    NoScore { prioritizer: usize },
    NoTopologyKey { constraint: usize },
    Affinity { term: usize },
    GivenUp,
    NotTried,
    KeyTaken { key: Name },
    Lacks { resource: Name },
    TooSmall { resource: Name },
    Reserved { resource: Name },
}

impl Rejection {
    /// Whether the cluster's only fault is a lack of room.
    pub fn is_resolvable(&self) -> bool {
        self.is_others_doing() || matches!(self, Self::TooSmall { .. })
    }

    /// Whether it would fit but for other placements.
    pub fn is_others_doing(&self) -> bool {
        matches!(self, Self::KeyTaken { .. } | Self::Lacks { .. } | Self::Reserved { .. })
    }
}

/// The clusters that were rejected for each reason.
pub type Rejected = BTreeMap<Rejection, Bits>;

/// What a filter may read beyond the ManagedCluster, whose changes reach every filter by themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// Whether the cluster has each add-on score in use.
    ScorePresence,
}

pub trait Filter: Sync {
    fn name(&self) -> &'static str;

    fn applies(&self, policy: &Policy) -> bool;

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection>;

    /// Whether it has nothing to reject in this evaluation, although it applies to the policy.
    fn is_idle(&self, _: &Context) -> bool {
        false
    }

    fn reads(&self) -> &'static [Input] {
        &[]
    }

    /// Whether it may pass this cluster only because that is published.
    fn favours_published(&self, _: &Context, _: ClusterId) -> bool {
        false
    }

    /// What `check` gives for each of these clusters. A filter overrides this if it knows a quicker way.
    fn check_all(&self, cx: &Context, clusters: &Bits) -> Rejected {
        collect(clusters, |cluster| self.check(cx, cluster))
    }
}

fn collect(clusters: &Bits, check: impl Fn(ClusterId) -> Option<Rejection>) -> Rejected {
    let mut rejected = Rejected::new();
    for cluster in clusters.iter() {
        if let Some(rejection) = check(cluster) {
            rejected.entry(rejection).or_default().set(cluster, true);
        }
    }
    rejected
}

pub fn in_use(cx: &Context) -> impl Iterator<Item = &'static dyn Filter> {
    FILTERS.iter().copied().filter(|filter| filter.applies(cx.policy) && !filter.is_idle(cx))
}

pub fn read(policy: &Policy, input: Input) -> bool {
    FILTERS.iter().any(|filter| filter.applies(policy) && filter.reads().contains(&input))
}

/// Why a candidate doesn't match the spec, whatever its taints, its scores and its room.
pub fn mismatch(cx: &Context, cluster: ClusterId) -> Option<Rejection> {
    let filters: [&dyn Filter; 3] = [&predicates::Predicates, &topology::TopologyKeys, &affinity::Affinity];
    filters.into_iter().filter(|filter| filter.applies(cx.policy)).find_map(|filter| filter.check(cx, cluster))
}

/// Why one candidate is not eligible.
pub fn check(cx: &Context, cluster: ClusterId) -> Option<Rejection> {
    in_use(cx).find_map(|filter| filter.check(cx, cluster))
}

/// Parts the candidates into the eligible and the rejected.
pub fn sift(cx: &Context, candidates: &Bits, stopwatch: &dyn Stopwatch) -> (Bits, Rejected) {
    let (mut left, mut rejected) = (candidates.clone(), Rejected::new());
    for filter in in_use(cx) {
        stopwatch.time(Stage::Filter(filter.name()), &mut || {
            for (rejection, clusters) in filter.check_all(cx, &left) {
                left.subtract(&clusters);
                rejected.insert(rejection, clusters);
            }
        });
    }
    (left, rejected)
}
