//! What an evaluation leaves behind, to tell whether a change of one cluster calls for another.

use super::boundary::SelectionBoundary;
use super::room::RoomInterest;
use super::threshold::ScoreThreshold;
use crate::cache::{Bits, ClusterId};
use crate::schedule::capacity::Limit;
use crate::schedule::prioritizers::{self, Ranges};
use crate::schedule::ranking::{Choice, Ranking};
use crate::schedule::shares::Portion;
use crate::schedule::{Context, Outcome, Rejected, Rejection, filters, preemption, quota};

/// What changed about a cluster, as one placement sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterChange {
    /// An add-on score, and so at most its total.
    Score,
    /// What is held on it, or what it has to give.
    Room,
    /// What an expression in `replicas` or `values` gives for it.
    Output,
    /// Anything else.
    Facts,
}

#[derive(Clone, Debug)]
pub struct LastEvaluation {
    /// Whether the status depends on why clusters are rejected.
    explains: bool,
    short: bool,
    /// The quota allows it no more clusters than it selected.
    at_quota: bool,
    passed_over_any: bool,
    /// Caps had a say in the selection, so any candidate's room may.
    is_fitted: bool,
    /// Room or the quota bounds some share.
    is_capped: bool,
    /// And the shares fall short of the total.
    lacks_replicas: bool,
    withheld: usize,
    /// While these keep freeing up for it, no victim elsewhere is cheaper.
    awaited: Vec<ClusterId>,
    /// Whether totals decide which clusters are selected.
    totals_matter: bool,
    /// Whether a selected cluster's new score calls for an update.
    shows_scores: bool,
    /// Whether a hold makes the published decision other than the selection, of which the rest speaks.
    is_held: bool,
    /// An edit waits, on which any change may bear.
    watches_edit: bool,
    ranges: Ranges,
    boundary: Option<SelectionBoundary>,
    /// The clusters whose only fault is a lack of room.
    full: Rejected,
}

impl LastEvaluation {
    /// It holds once the outcome's selection is the published decision.
    pub fn new(cx: &Context, candidates: &Bits, outcome: &Outcome, ranked: Option<(Ranking, Choice)>) -> Self {
        let Outcome { ref eligible, ref rejected, ranges, totals_matter, is_fitted, withheld, .. } = *outcome;
        let ranked = ranked.filter(|_| totals_matter && !is_fitted);
        let boundary = ranked.and_then(|(ranking, choice)| SelectionBoundary::find(cx, &ranking, choice, eligible));
        let selected = outcome.selected.len();
        let short = cx.policy.is_short(selected);
        // With such errors about, any candidate's coming or going can make or end a misconfiguration.
        let grave_errors = cx
            .policy
            .expressions
            .iter()
            .map(|used| &cx.cache.expressions[used.id])
            .any(|expression| expression.mistyped.meets(candidates) || expression.over_cost.meets(candidates));
        let full = rejected.iter().filter(|(rejection, _)| rejection.is_resolvable());
        let only_waits = withheld == 0 && !cx.policy.ranks_jointly();
        Self {
            awaited: if only_waits { outcome.awaited.clone() } else { Vec::new() },
            explains: short || selected == 0 || grave_errors || is_fitted,
            is_fitted,
            is_capped: false,
            lacks_replicas: false,
            withheld,
            short,
            passed_over_any: eligible.len() > selected,
            at_quota: quota::exhausted(cx, selected + withheld).is_some(),
            totals_matter,
            shows_scores: cx.policy.publishes_scores,
            is_held: false,
            watches_edit: false,
            ranges,
            boundary,
            full: full.map(|(rejection, clusters)| (rejection.clone(), clusters.clone())).collect(),
        }
    }

    pub fn hold(&mut self) {
        (self.is_held, self.explains, self.boundary) = (true, true, None);
    }

    /// For a placement whose replicas have requests.
    pub fn note_shares(&mut self, cx: &Context, portions: &[Portion], given_out: u32) {
        let is_full = |it: &Portion| matches!(it.offer.limit, Some(Limit::Room(_))) && it.replicas >= it.offer.cap;
        let (by_room, by_quota) =
            (portions.iter().any(is_full), quota::most_replicas(cx, portions.len()).0 <= given_out);
        self.is_capped = by_room || by_quota;
        self.lacks_replicas = self.is_capped && cx.policy.outputs.replicas.is_some_and(|it| given_out < it.total);
    }

    pub fn watch_edit(&mut self) {
        self.hold();
        self.watches_edit = true;
    }

    pub(super) fn watches_edit(&self) -> bool {
        self.watches_edit
    }

    pub(super) fn is_held(&self) -> bool {
        self.is_held
    }

    /// A Score update is held, and new scores will be read when its wait ends.
    pub fn hold_scores(&mut self) {
        self.shows_scores = false;
    }

    /// A Membership update is held. Until its wait ends, only a change of eligibility can make a difference.
    pub fn hold_membership(&mut self) {
        self.hold_scores();
        self.totals_matter = false;
        self.boundary = None;
    }

    /// Whether the status would be affected by a cluster that is ineligible both before and after a change.
    pub(super) fn explains(&self) -> bool {
        self.explains
    }

    pub fn waits_for_room(&self) -> bool {
        self.lacks_replicas || (self.short && (self.at_quota || !self.full.is_empty()))
    }

    pub(super) fn awaits_room_on(&self, cluster: ClusterId) -> bool {
        self.lacks_room_on(cluster) || (self.at_quota && self.passed_over_any)
    }

    /// Whether a cluster would do, if others gave up resources there.
    pub fn could_reserve(&self) -> bool {
        self.short && !self.at_quota && self.full.keys().any(|rejection| matches!(rejection, Rejection::Lacks { .. }))
    }

    /// Whether all the clusters that it has not selected are too small.
    pub fn is_too_large(&self) -> bool {
        self.short
            && !self.passed_over_any
            && !self.full.is_empty()
            && !self.full.keys().any(Rejection::is_others_doing)
    }

    /// Whether what the namespace holds now calls for an evaluation.
    pub(super) fn is_upset_by_quota(&self, cx: &Context) -> bool {
        self.at_quota != quota::exhausted(cx, cx.placement().selected().len() + self.withheld).is_some()
    }

    /// Whether any change of what the namespace holds does.
    pub(super) fn hinges_on_quota(&self, cx: &Context) -> bool {
        self.is_held || self.is_capped || self.is_fitted || (self.short && preemption::may_preempt(cx))
    }

    pub(super) fn lacks_room_on(&self, cluster: ClusterId) -> bool {
        self.full.values().any(|clusters| clusters.contains(cluster))
    }

    /// It holds until this next takes in a change.
    pub(super) fn threshold(&self, cx: &Context) -> ScoreThreshold {
        match &self.boundary {
            _ if self.watches_edit => ScoreThreshold::Open,
            _ if !self.totals_matter => ScoreThreshold::Shut,
            Some(boundary) => ScoreThreshold::below(cx, &self.ranges, boundary.marks()),
            None => ScoreThreshold::Open,
        }
    }

    pub(super) fn room_interest(&self, cx: &Context) -> RoomInterest {
        let hinges = self.overlooks_taken_room(cx).then(|| self.ranges.hinges());
        match self.is_held || self.is_fitted || (self.short && preemption::may_preempt(cx)) {
            true => RoomInterest::Everything,
            false => RoomInterest::in_fitting(
                cx.requests.map(|requests| &**requests),
                hinges,
                cx.each.is_none() && !cx.regrant,
            ),
        }
    }

    /// A cluster that it has passed over may then fill up unnoticed, so `full` lacks some.
    fn overlooks_taken_room(&self, cx: &Context) -> bool {
        !self.explains && !cx.policy.ranks_jointly()
    }

    pub(super) fn merit(&self, cx: &Context, cluster: ClusterId) -> i64 {
        prioritizers::own_merit(cx, &self.ranges, cluster)
    }

    /// Whether the change calls for an evaluation. If it doesn't, this takes it in.
    pub(super) fn is_upset(&mut self, cx: &Context, cluster: ClusterId, change: ClusterChange) -> bool {
        match change {
            _ if self.watches_edit => true,
            ClusterChange::Score => self.is_upset_by_score(cx, cluster),
            ClusterChange::Room => self.is_upset_by_room(cx, cluster),
            ClusterChange::Output => true,
            ClusterChange::Facts => self.is_upset_by_facts(cx, cluster),
        }
    }

    fn is_upset_by_score(&mut self, cx: &Context, cluster: ClusterId) -> bool {
        if self.shows_scores && cx.is_published(cluster) {
            return true;
        }
        self.totals_matter && !self.absorbs(cx, cluster) && cx.is_eligible(cluster)
    }

    fn is_upset_by_room(&mut self, cx: &Context, cluster: ClusterId) -> bool {
        // Room is then of no use to it, and its status doesn't speak of it.
        let awaits_quota = self.at_quota && cx.placement().published.is_empty() && !preemption::may_preempt(cx);

        if awaits_quota || !(cx.is_candidate(cluster) || cx.is_published(cluster)) {
            return false;
        }
        // A silent cluster may wait for room elsewhere, or for someone to preempt.
        if self.is_held || self.is_fitted || (self.is_capped && cx.is_published(cluster)) {
            return true;
        }
        let lack = filters::check(cx, cluster).filter(Rejection::is_resolvable);
        let before = self.full.iter().find(|(_, clusters)| clusters.contains(cluster)).map(|(rejection, _)| rejection);
        let may_have_been_full = lack.is_none() && self.overlooks_taken_room(cx) && !cx.is_published(cluster);
        if lack.as_ref() != before || (may_have_been_full && cx.requests.is_some()) {
            return self.is_upset_by_facts(cx, cluster);
        }
        let preempts = self.short && lack.is_some() && preemption::may_preempt(cx);
        preempts && (preemption::is_reserved(cx, cluster) || self.needs_other_victims(cx, cluster))
    }

    /// Room that frees up by itself is not reserved, so any such cluster can take the place of another.
    fn needs_other_victims(&mut self, cx: &Context, cluster: ClusterId) -> bool {
        if self.awaited.is_empty() {
            return preemption::victims(cx, cluster).is_some();
        }
        if !self.awaited.contains(&cluster) || preemption::frees_up(cx, cluster) {
            return false;
        }
        let usable = cx.cache.freeing.iter().filter(|&it| self.lacks_room_on(it) && !cx.pins.barred.contains(it));
        let others: Vec<_> = usable.filter(|&it| preemption::frees_up(cx, it)).take(self.awaited.len()).collect();
        let are_too_few = others.len() < self.awaited.len();
        if !are_too_few {
            self.awaited = others;
        }
        are_too_few
    }

    fn is_upset_by_facts(&mut self, cx: &Context, cluster: ClusterId) -> bool {
        if self.explains || cx.is_published(cluster) {
            return true;
        }
        let rejection = cx.is_candidate(cluster).then(|| filters::check(cx, cluster));
        let eligible = rejection == Some(None);
        // Even an unselected cluster's going can change a load, a skew or whether its tier has enough.
        let upset = cx.policy.ranks_jointly()
            || self.ranges.hinge_on(cx, cluster, eligible)
            || (eligible && !self.absorbs(cx, cluster));
        if !upset {
            self.full.values_mut().for_each(|clusters| clusters.set(cluster, false));
            if let Some(lack) = rejection.flatten().filter(Rejection::is_resolvable) {
                self.full.entry(lack).or_default().set(cluster, true);
            }
        }
        upset
    }

    fn absorbs(&mut self, cx: &Context, cluster: ClusterId) -> bool {
        self.boundary.as_mut().is_some_and(|boundary| boundary.absorbs(cx, &self.ranges, cluster))
    }
}
