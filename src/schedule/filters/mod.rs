//! Filters: each says why a candidate is not eligible.

mod affinity;
mod predicates;
pub mod room;
mod scores;
pub mod taints;
mod topology;

use std::collections::BTreeMap;

use super::{Context, Stage, Stopwatch};
use crate::fleet::{Bits, ClusterId, Name};
use crate::policy::Policy;

/// A cluster's rejection is that of the first filter that rejects it. Room is last, because preemption takes its
/// rejections to mean that nothing else is in the way.
pub const FILTERS: [&dyn Filter; 6] = [
    &predicates::Predicates,
    &taints::Taints,
    &scores::RequireScores,
    &topology::TopologyKeys,
    &affinity::Affinity,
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
    KeyTaken { key: Name },
    Lacks { resource: Name },
}

impl Rejection {
    /// Whether removing other placements could lift it.
    pub fn is_resolvable(&self) -> bool {
        matches!(self, Self::KeyTaken { .. } | Self::Lacks { .. })
    }
}

/// The clusters that were rejected for each reason.
pub type Rejected = BTreeMap<Rejection, Bits>;

pub trait Filter: Sync {
    fn name(&self) -> &'static str;

    fn applies(&self, policy: &Policy) -> bool;

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection>;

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

/// Why one candidate is not eligible.
pub fn check(cx: &Context, cluster: ClusterId) -> Option<Rejection> {
    FILTERS.iter().filter(|filter| filter.applies(cx.policy)).find_map(|filter| filter.check(cx, cluster))
}

/// Parts the candidates into the eligible and the rejected.
pub fn sift(cx: &Context, candidates: &Bits, stopwatch: &dyn Stopwatch) -> (Bits, Rejected) {
    let (mut left, mut rejected) = (candidates.clone(), Rejected::new());
    for filter in FILTERS.iter().filter(|filter| filter.applies(cx.policy)) {
        stopwatch.time(Stage::Filter(filter.name()), &mut || {
            for (rejection, clusters) in filter.check_all(cx, &left) {
                left.subtract(&clusters);
                rejected.insert(rejection, clusters);
            }
        });
    }
    (left, rejected)
}
