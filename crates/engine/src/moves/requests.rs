//! Asking for more never costs a placement what it has: it goes on with its recorded terms until the new ones fit.

use super::draft::Draft;
use super::hold::{Hold, HoldReason, names};
use super::situation::Situation;
use crate::cache::{Bits, ClusterId};
use crate::schedule::filters::room;
use crate::schedule::{self, Context, Nomination, Outcome, preemption, quota};

/// The requests and keys to schedule with.
pub struct Terms<'a> {
    pub cx: Context<'a>,
    /// If the new ones don't fit yet: where preemption is making room for them.
    pending: Option<Vec<Nomination>>,
}

impl<'a> Terms<'a> {
    pub fn choose(situation: &Situation<'a>) -> Self {
        let Situation { cx, candidates, stopwatch, .. } = *situation;
        if !cx.is_growing() {
            return Self { cx, pending: None };
        }
        let evaluate = |cx: &Context, among: &Bits| schedule::evaluate(cx, among, stopwatch).0;
        let (has, grown) = (cx.placement().selected(), cx.grown());
        let (old, mut new) = (evaluate(&cx, candidates), evaluate(&grown, candidates));
        let kept: Bits = old.selected.iter().copied().filter(|cluster| has.binary_search(cluster).is_ok()).collect();
        let needed = has.len().min(old.selected.len());
        // Going back to a drained cluster for the new terms would undo the drain, and then the terms, for ever.
        let is_given_up = |cluster| cx.placement().is_leaving(cluster) && cx.pins.drained.contains(cluster);
        new.selected.retain(|&cluster| !is_given_up(cluster));
        new.nominations.retain(|nomination| !is_given_up(nomination.cluster));
        let fits = match cx.policy.sticky {
            true => kept.iter().all(|cluster| new.selected.binary_search(&cluster).is_ok()),
            false => new.selected.len() >= needed,
        };
        if fits || (cx.rebalance && quota::allows(&grown, needed)) {
            return Self { cx: grown, pending: None };
        }
        // The new terms would count for the leaving clusters too, and no reservation keeps that quota from the victims.
        let awaits_overlap = cx.policy.quota.is_some() && !cx.placement().leaving.is_empty();
        let nominations = if situation.freeze.is_some() || awaits_overlap || !preemption::may_preempt(&cx) {
            Vec::new()
        } else if cx.policy.sticky || cx.number.is_none() {
            nominate(evaluate(&Context { number: Some(kept.len()), ..grown }, &kept), kept.len())
        } else {
            nominate(new, needed)
        };
        Self { cx, pending: Some(nominations) }
    }

    /// Has the draft settle on its selection, on the recorded terms if a cluster that is held can't take the new ones.
    pub(super) fn select(self, draft: &mut Draft) {
        let Self { mut pending, .. } = self;
        if draft.staying().any(|cluster| draft.misfits(cluster)) || !quota::allows(&draft.cx, draft.staying().count()) {
            // What preemption has cleared stays reserved, or its victims would come back to be evicted again.
            let cleared = draft.wanted.selected.iter().filter(|&&cluster| preemption::is_reserved(&draft.cx, cluster));
            pending = Some(cleared.map(|&cluster| Nomination::without_victims(cluster)).collect());
            draft.cx = draft.situation.cx;
        }
        draft.select();
        let Some(mut nominations) = pending else { return };
        let (cx, grown) = (draft.cx, draft.cx.grown());
        // No one is evicted for terms that may have to wait for an approval.
        if draft.next.is_halted {
            nominations.retain(|it| it.evictions().next().is_none() && preemption::is_reserved(&cx, it.cluster));
        }
        if !nominations.is_empty() {
            (draft.next.nominations, draft.next.nominated_for) = (nominations, cx.policy.requests.clone());
        }
        let is_small = |&cluster: &ClusterId| room::lack(&grown, cluster, &cx.cache.info(cluster).room).is_some();
        let small = names(cx.cache, draft.next.selected.iter().copied().filter(is_small));
        let words = |list: &str| {
            if !quota::allows(&grown, draft.next.selected.len()) {
                return "The new resourceRequests don't fit the namespace's quota. The earlier ones apply until they do".into();
            }
            let place = if list.is_empty() { "enough clusters" } else { list };
            format!(
                "The new resourceRequests or exclusiveKeys don't fit on {place}. The earlier ones apply until there \
                 is room, or until a rebalance"
            )
        };
        draft.next.holds.push(Hold::new(HoldReason::RequestsNotGranted, small, words));
    }
}

/// No one is evicted unless that is enough. The clusters that already fit are reserved too, from the victims above all.
fn nominate(outcome: Outcome, needed: usize) -> Vec<Nomination> {
    let Outcome { selected, mut nominations, .. } = outcome;
    if nominations.is_empty() || selected.len() + nominations.len() < needed {
        return Vec::new();
    }
    nominations.extend(selected.into_iter().map(Nomination::without_victims));
    nominations
}
