//! Policy and cache in, a selection with its reasons out. Nothing here changes the model.

pub mod account;
pub mod capacity;
pub mod filters;
mod fit;
pub mod level;
mod nomination;

pub mod preemption;
pub mod prioritizers;
pub mod quota;
pub mod ranking;
pub mod reservation;
pub mod shares;
pub mod spread;
mod stopwatch;
pub mod webster;

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;

use capacity::Sheets;
pub use fit::Fit;

pub use filters::{Rejected, Rejection};
use jiff::Timestamp;
pub use nomination::Nomination;
pub use preemption::PreemptionScope;
use preemption::Prospects;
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
    /// They count for scores and skew, but are not picked.
    pub barred: Bits,
    pub given_up: GivenUp,
    /// A hold keeps them, so they count as cordoned.
    pub kept: Bits,
    /// Those that were taken for the replicas that the others can't hold, in that order.
    pub overflow: Vec<ClusterId>,
    /// They may only be taken as that again.
    pub stays_overflow: bool,
}

/// What is to be made of the clusters on which the workload didn't start, or has failed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GivenUp {
    pub clusters: Bits,
    /// The placement lacks clusters, so those come behind all others instead of being rejected.
    pub are_last_resort: bool,
    /// Selected clusters whose copies have been degraded for too long. They too come behind all others.
    pub failing: Bits,
    /// So many are given up that every unpublished cluster is rejected.
    pub tries_no_other: bool,
}

impl Pins {
    /// How many of the pinned clusters count towards `numberOfClusters`.
    pub fn pinned_for_places(&self) -> usize {
        self.pinned.len() - self.overflow.iter().filter(|&&it| self.stays_overflow && self.pinned.contains(it)).count()
    }

    /// The clusters that rank behind all others.
    pub fn ranked_last(&self) -> Bits {
        let mut last = self.drained.clone();
        last.add(&self.given_up.clusters);
        last.add(&self.given_up.failing);
        last
    }
}

/// Everything that one placement's evaluation reads.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub cache: &'a Cache,
    pub id: PlacementId,
    pub policy: &'a Policy,
    pub scope: &'a Scope,

    pub preemption: PreemptionScope,
    pub now: Timestamp,
    pub pins: &'a Pins,
    /// How many clusters to select. Unless a hold says otherwise, that is `numberOfClusters`.
    pub number: Option<usize>,
    /// The terms to schedule with.
    pub requests: Option<&'a Arc<Requests>>,
    /// The terms on which it holds its clusters.
    pub granted: Option<&'a Arc<Requests>>,
    /// The same two for each replica.
    pub each: Option<&'a Arc<Requests>>,
    pub granted_each: Option<&'a Arc<Requests>>,
    pub sheets: &'a dyn Sheets,
    /// Collects the clusters whose answers to `replicas` and `values` bear on the selection, known or not.
    pub consulted: Option<&'a RefCell<Bits>>,
    /// A lost cluster was taken out since its last evaluation.
    pub just_lost: bool,
    /// `requests` or `each` are more than its clusters were granted with, so they must pass again.
    pub regrant: bool,
    /// Ranking treats no cluster as published.
    pub rebalance: bool,
    /// Whether a recovering cluster counts as unwell. In a first decision it doesn't.
    pub minds_recovery: bool,
}

impl<'a> Context<'a> {
    pub fn placement(&self) -> &'a PlacementInfo {
        &self.cache.placements[self.id]
    }

    pub fn is_published(&self, cluster: ClusterId) -> bool {
        self.placement().has_published(cluster)
    }

    /// The clusters that ranking treats as published.
    pub fn incumbents(&self) -> Cow<'a, [ClusterId]> {
        let selected = if self.rebalance { &[] } else { self.placement().selected() };
        if self.pins.overflow.is_empty() {
            return selected.into();
        }
        let overflow: Bits = self.pins.overflow.iter().copied().collect();
        selected.iter().copied().filter(|&cluster| !overflow.contains(cluster)).collect()
    }

    /// How many clusters to select at most: its number, or fewer for the quota.
    pub fn limit(&self) -> Option<usize> {
        let most = quota::most_selected(self).map(|most| most.max(self.pins.pinned_for_places()));
        self.number.into_iter().chain(most).min()
    }

    /// Whether `allOrNothing` keeps it from taking just so many.
    pub fn goes_without(&self, eligible: &Bits, selected: usize) -> bool {
        self.policy.all_or_nothing
            && self.policy.is_short(selected)
            && !self.placement().published.iter().any(|&cluster| eligible.contains(cluster))
    }

    /// The priority with which it preempts.
    pub fn priority(&self) -> i32 {
        self.policy.priority.max(self.placement().inherited_priority.unwrap_or(i32::MIN))
    }

    /// Whether it may set this placement aside, within `--preemption`. It never does so with one that it follows.
    pub fn outranks(&self, holder: PlacementId) -> bool {
        let other = &self.cache.placements[holder];
        holder != self.id && other.priority < self.priority() && !other.followers.contains(&self.id)
    }

    /// Where every candidate is pending, as in OCM's own tests, none counts as such.
    pub fn minds_pending(&self) -> bool {
        !self.cache.pending.is_empty() && !self.cache.sets.are_candidates_within(self.scope, &self.cache.pending)
    }

    pub fn is_unwell(&self, cluster: ClusterId) -> bool {
        self.cache.unhealthy.contains(cluster)
            || (self.minds_recovery && self.cache.recovering.contains(cluster))
            || (self.cache.pending.contains(cluster) && self.minds_pending())
    }

    /// All clusters for which [`Self::is_unwell`] holds.
    pub fn unwell(&self) -> Bits {
        let mut unwell = self.cache.unhealthy.clone();
        if self.minds_recovery {
            unwell.add(&self.cache.recovering);
        }
        if self.minds_pending() {
            unwell.add(&self.cache.pending);
        }
        unwell
    }

    pub fn tier(&self, cluster: ClusterId) -> usize {
        self.policy.tier(self.cache, self.id, cluster)
    }

    /// Whether the cluster's health ranks it last, unless it is published.
    pub fn avoids_unwell(&self, cluster: ClusterId) -> bool {
        self.policy.healthy_first && self.is_unwell(cluster)
    }

    /// An invalid set counts as still holding the published clusters.
    pub fn candidates(&self) -> Bits {
        let mut candidates = self.cache.sets.candidates(self.scope);
        if self.scope.problem.is_some() {
            let published = self.placement().published.iter().copied();
            candidates.add(&published.filter(|&cluster| self.is_candidate(cluster)).collect());
        }
        candidates
    }

    pub fn is_candidate(&self, cluster: ClusterId) -> bool {
        self.cache.sets.is_candidate(self.scope, cluster)
            || (self.scope.problem.is_some() && self.cache.live.contains(cluster) && self.is_published(cluster))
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
    /// Those of them that are taken for replicas that the others can't hold, in that order.
    pub overflow: Vec<ClusterId>,
    /// Whether caps, or values that fail, had a say in the selection.
    pub is_fitted: bool,
    /// How many clusters it could have, and goes without because of `allOrNothing`.
    pub withheld: usize,
    /// The published score of each selected cluster. Empty unless the placement publishes scores.
    pub scores: Vec<i64>,
    /// Where it would preempt to make up its number.
    pub nominations: Vec<Nomination>,
    /// See [`Prospects::awaited`].
    pub awaited: Vec<ClusterId>,
    /// When time alone will next change a cluster's eligibility or rank.
    pub expires: Option<Timestamp>,
    pub ranges: Ranges,
    /// Whether totals decide which clusters are selected.
    pub totals_matter: bool,
}

impl Outcome {
    pub fn selects(&self, cluster: ClusterId) -> bool {
        self.selected.binary_search(&cluster).is_ok()
    }

    /// Whether the cluster's only fault is a lack of room.
    pub fn lacks_room_on(&self, cluster: ClusterId) -> bool {
        self.rejected.iter().any(|(rejection, clusters)| rejection.is_resolvable() && clusters.contains(cluster))
    }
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
    let mut totals_matter = policy.limits_skew() || limit.is_some_and(|limit| limit > 0 && limit < count);

    let ranked = (totals_matter || !policy.preferences.is_empty()).then(|| {
        let ranking = Ranking::new(cx, &eligible, &ranges, stopwatch);
        let choice = ranking.choose();
        (ranking, choice)
    });
    let mut selected: Vec<_> = match &ranked {
        Some((_, choice)) => choice.selected.clone(),
        None => {
            eligible.iter().filter(|&cluster| !cx.pins.barred.contains(cluster)).take(limit.unwrap_or(count)).collect()
        }
    };

    let Fit { mut overflow, is_fitted, .. } = ranked.as_ref().map(|(_, choice)| choice.fit.clone()).unwrap_or_default();
    totals_matter |= is_fitted;
    let Prospects { mut nominations, awaited } = preemption::prospects(cx, &eligible, &rejected, &selected, stopwatch);

    let mut withheld = 0;
    if cx.goes_without(&eligible, selected.len()) {
        (withheld, overflow) = (selected.len(), Vec::new());
        nominations = Nomination::all_or_none(std::mem::take(&mut selected), nominations, policy.number.unwrap_or(1));
    }
    let scores =
        if policy.publishes_scores { prioritizers::published_scores(cx, &ranges, &selected) } else { Vec::new() };
    let tainted = candidates.and(&cx.cache.tainted);
    let expires = tainted.iter().filter_map(|cluster| filters::taints::next_change(cx, cluster)).min();
    let ranked = ranked.filter(|_| withheld == 0);
    (
        Outcome {
            eligible,
            rejected,
            selected,
            overflow,
            is_fitted,
            withheld,
            scores,
            nominations,
            awaited,
            expires,
            ranges,
            totals_matter,
        },
        ranked,
    )
}
