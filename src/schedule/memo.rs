//! What an evaluation leaves behind, to tell whether a change of one cluster calls for another.

use super::cut::Cut;
use super::prioritizers::{self, Ranges};
use super::{Context, Gate, Rejected, Rejection, filters, preemption};
use crate::fleet::{Bits, ClusterId};

/// What changed about a cluster, as one placement sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An add-on score, and so at most its total.
    Score,
    /// What is held on it, or what it has to give.
    Room,
    /// Anything else.
    Facts,
}

#[derive(Clone, Debug)]
pub struct Memo {
    /// Whether the status depends on why clusters are rejected.
    explains: bool,
    short: bool,
    /// Whether totals decide which clusters are selected.
    totals_matter: bool,
    /// Whether a selected cluster's new score calls for an update.
    shows_scores: bool,
    ranges: Ranges,
    cut: Option<Cut>,
    /// The clusters whose only fault is a lack of room.
    full: Rejected,
}

impl Memo {
    pub(super) fn new(
        cx: &Context,
        candidates: &Bits,
        rejected: &Rejected,
        selected: usize,
        totals_matter: bool,
        ranges: Ranges,
        cut: Option<Cut>,
    ) -> Self {
        let short = cx.policy.is_short(selected);
        // With such errors about, any candidate's coming or going can make or end a misconfiguration.
        let grave_errors = cx
            .policy
            .expressions
            .iter()
            .map(|used| &cx.fleet.expressions[used.id])
            .any(|expression| expression.mistyped.meets(candidates) || expression.over_cost.meets(candidates));
        let full = rejected.iter().filter(|(rejection, _)| rejection.is_resolvable());
        Self {
            explains: short || selected == 0 || grave_errors,
            short,
            totals_matter,
            shows_scores: cx.policy.publishes_scores,
            ranges,
            cut,
            full: full.map(|(rejection, clusters)| (rejection.clone(), clusters.clone())).collect(),
        }
    }

    /// A Score update is held, and new scores will be read when its wait ends.
    pub fn hold_scores(&mut self) {
        self.shows_scores = false;
    }

    /// A Membership update is held. Until its wait ends, only a change of eligibility can make a difference.
    pub fn hold_membership(&mut self) {
        self.hold_scores();
        self.totals_matter = false;
        self.cut = None;
    }

    /// Whether the status would be affected by a cluster that is ineligible both before and after a change.
    pub fn explains(&self) -> bool {
        self.explains
    }

    pub fn waits_for_room(&self) -> bool {
        self.short && !self.full.is_empty()
    }

    pub fn lacks_room_on(&self, cluster: ClusterId) -> bool {
        self.full.values().any(|clusters| clusters.contains(cluster))
    }

    /// It holds until the memo next takes in a change.
    pub fn gate(&self, cx: &Context) -> Gate {
        match &self.cut {
            _ if !self.totals_matter => Gate::Shut,
            Some(cut) => Gate::below(cx, &self.ranges, cut.marks()),
            None => Gate::Open,
        }
    }

    pub fn merit(&self, cx: &Context, cluster: ClusterId) -> i64 {
        prioritizers::own_merit(cx, &self.ranges, cluster)
    }

    /// Whether the change calls for an evaluation. If it doesn't, the memo takes it in.
    pub fn is_upset(&mut self, cx: &Context, cluster: ClusterId, cause: Cause) -> bool {
        match cause {
            Cause::Score => self.is_upset_by_score(cx, cluster),
            Cause::Room => self.is_upset_by_room(cx, cluster),
            Cause::Facts => self.is_upset_by_facts(cx, cluster),
        }
    }

    fn is_upset_by_score(&mut self, cx: &Context, cluster: ClusterId) -> bool {
        if self.shows_scores && cx.is_published(cluster) {
            return true;
        }
        self.totals_matter && !self.absorbs(cx, cluster) && cx.is_eligible(cluster)
    }

    fn is_upset_by_room(&mut self, cx: &Context, cluster: ClusterId) -> bool {
        if !cx.is_candidate(cluster) {
            return false;
        }
        let lack = filters::check(cx, cluster).filter(Rejection::is_resolvable);
        let before = self.full.iter().find(|(_, clusters)| clusters.contains(cluster)).map(|(rejection, _)| rejection);
        if lack.as_ref() != before {
            return self.is_upset_by_facts(cx, cluster);
        }
        let preempts = self.short && lack.is_some() && preemption::may_preempt(cx);
        preempts && (preemption::is_reserved(cx, cluster) || preemption::victims(cx, cluster).is_some())
    }

    fn is_upset_by_facts(&mut self, cx: &Context, cluster: ClusterId) -> bool {
        if self.explains || cx.is_published(cluster) {
            return true;
        }
        let rejection = cx.is_candidate(cluster).then(|| filters::check(cx, cluster));
        let eligible = rejection == Some(None);
        // Under spread, even an unselected cluster's going can change a load or a skew.
        let upset = self.ranges.hinge_on(cx, cluster, eligible)
            || if eligible { !self.absorbs(cx, cluster) } else { !cx.policy.spread.is_empty() };
        if !upset {
            self.full.values_mut().for_each(|clusters| clusters.set(cluster, false));
            if let Some(lack) = rejection.flatten().filter(Rejection::is_resolvable) {
                self.full.entry(lack).or_default().set(cluster, true);
            }
        }
        upset
    }

    fn absorbs(&mut self, cx: &Context, cluster: ClusterId) -> bool {
        self.cut.as_mut().is_some_and(|cut| cut.absorbs(cx, &self.ranges, cluster))
    }
}
