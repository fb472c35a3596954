//! Policy and cache in, a selection with its reasons out. Nothing here changes the model.

pub mod account;
pub mod filters;
pub mod level;
mod nomination;
mod outage;
pub mod preemption;
pub mod prioritizers;
pub mod quota;
pub mod ranking;
pub mod reservation;
pub mod spread;
mod stopwatch;

use std::sync::Arc;

pub use filters::{Rejected, Rejection};
use jiff::Timestamp;
pub use nomination::Nomination;
pub use outage::{Evidence, Outage, OutageSettings};
pub use preemption::PreemptionScope;
use prioritizers::Ranges;
use ranking::{Choice, Ranking};
pub use stopwatch::{Stage, Stopwatch, Untimed};

use crate::cache::{Bits, Cache, ClusterId, PlacementId, PlacementInfo, Requests, Scope};
use crate::policy::Policy;

/// What is to be made of some of the published clusters, whatever their merits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pins {
    /// They are selected, eligible or not.
    pub pinned: Bits,
    /// They come behind all others.
    pub drained: Bits,
    /// Leaving ones, which come before any new cluster.
    pub standby: Bits,
    /// They are candidates, although no set in use holds them.
    pub graced: Bits,
}

/// Everything that one placement's evaluation reads.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub cache: &'a Cache,
    pub id: PlacementId,
    pub policy: &'a Policy,
    pub scope: &'a Scope,
    pub outage: &'a Outage,
    pub preemption: PreemptionScope,
    pub now: Timestamp,
    pub pins: &'a Pins,
    /// How many clusters to select. Unless a hold says otherwise, that is `numberOfClusters`.
    pub number: Option<usize>,
    /// The terms to schedule with: the recorded ones, for as long as the placement's own are more and not granted.
    pub requests: Option<&'a Arc<Requests>>,
    /// The terms on which it holds its clusters.
    pub granted: Option<&'a Arc<Requests>>,
    /// A lost cluster was taken out since its last evaluation.
    pub just_lost: bool,
    /// `requests` are more than its clusters were granted with, so they must pass again.
    pub regrant: bool,
    /// Ranking treats no cluster as published.
    pub rebalance: bool,
    /// Some CEL verdicts are out of date, and none of those may remove a cluster.
    pub provisional: bool,
}

impl<'a> Context<'a> {
    pub fn placement(&self) -> &'a PlacementInfo {
        &self.cache.placements[self.id]
    }

    pub fn is_published(&self, cluster: ClusterId) -> bool {
        self.placement().has_published(cluster)
    }

    /// The clusters that ranking treats as published.
    pub fn incumbents(&self) -> &'a [ClusterId] {
        if self.rebalance { &[] } else { self.placement().selected() }
    }

    /// How many clusters to select at most: its number, or fewer for the quota.
    pub fn limit(&self) -> Option<usize> {
        let most = quota::most_selected(self).map(|most| most.max(self.pins.pinned.len()));
        self.number.into_iter().chain(most).min()
    }

    /// Whether the placement asks for more than the terms in force.
    pub fn is_growing(&self) -> bool {
        self.requests != self.policy.requests.as_ref()
    }

    /// With the terms that it asks for.
    pub fn grown(&self) -> Self {
        Self { requests: self.policy.requests.as_ref(), regrant: true, ..*self }
    }

    pub fn tier(&self, cluster: ClusterId) -> usize {
        self.policy.tier(self.cache, self.id, cluster)
    }

    /// Whether the cluster's health ranks it last, unless it is published.
    pub fn avoids_unwell(&self, cluster: ClusterId) -> bool {
        self.policy.healthy_first && self.cache.unwell.contains(cluster)
    }

    /// An invalid set counts as still holding the published clusters.
    pub fn candidates(&self) -> Bits {
        let mut candidates = self.cache.sets.candidates(self.scope);
        if self.scope.problem.is_some() || !self.pins.graced.is_empty() {
            let published = self.placement().published.iter().copied();
            candidates.add(&published.filter(|&cluster| self.is_candidate(cluster)).collect());
        }
        candidates
    }

    pub fn is_candidate(&self, cluster: ClusterId) -> bool {
        self.cache.sets.is_candidate(self.scope, cluster)
            || ((self.scope.problem.is_some() || self.pins.graced.contains(cluster))
                && self.cache.live.contains(cluster)
                && self.is_published(cluster))
    }

    pub fn is_eligible(&self, cluster: ClusterId) -> bool {
        self.is_candidate(cluster) && filters::check(self, cluster).is_none()
    }
}

pub struct Outcome {
    pub eligible: Bits,
    pub rejected: Rejected,
    /// In ascending order.
    pub selected: Vec<ClusterId>,
    /// The published score of each selected cluster. Empty unless the placement publishes scores.
    pub scores: Vec<i64>,
    /// Where it would preempt to make up its number.
    pub nominations: Vec<Nomination>,
    /// When time alone will next change a cluster's eligibility or rank.
    pub expires: Option<Timestamp>,
    pub ranges: Ranges,
    /// Whether totals decide which clusters are selected.
    pub totals_matter: bool,
}

/// Filters the candidates, ranks the eligible ones and selects. The ranking comes too, if one was needed.
pub fn evaluate<'a>(
    cx: &'a Context<'a>,
    candidates: &Bits,
    stopwatch: &'a dyn Stopwatch,
) -> (Outcome, Option<(Ranking<'a>, Choice)>) {
    let policy = cx.policy;
    let (mut eligible, mut rejected) = filters::sift(cx, candidates, stopwatch);
    eligible.add(&cx.pins.pinned);
    rejected.values_mut().for_each(|clusters| clusters.subtract(&cx.pins.pinned));
    let ranges = Ranges::among(cx, &eligible);
    let (count, limit) = (eligible.len(), cx.limit());
    let totals_matter = policy.limits_skew() || limit.is_some_and(|limit| limit > 0 && limit < count);

    let ranked = (totals_matter || !policy.preferences.is_empty()).then(|| {
        let ranking = Ranking::new(cx, &eligible, &ranges, stopwatch);
        let choice = ranking.select(cx.incumbents());
        (ranking, choice)
    });
    let selected: Vec<_> = match &ranked {
        Some((_, choice)) => choice.selected.clone(),
        None => eligible.iter().take(limit.unwrap_or(count)).collect(),
    };

    let nominations = preemption::nominations(cx, &eligible, &rejected, &selected, stopwatch);
    let scores =
        if policy.publishes_scores { prioritizers::published_scores(cx, &ranges, &selected) } else { Vec::new() };
    let tainted = candidates.and(&cx.cache.tainted);
    let expiries = tainted.iter().filter_map(|cluster| {
        filters::taints::next_change(cx, cluster, cx.is_published(cluster) || selected.binary_search(&cluster).is_ok())
    });
    let expires = expiries.min();
    (Outcome { eligible, rejected, selected, scores, nominations, expires, ranges, totals_matter }, ranked)
}
