//! Asking for more never costs a placement what it has: an edit of its requests or keys waits until they fit.

use super::cause::{self, is_lost};
use super::hold::{Hold, HoldReason, names};
use super::situation::{Schedule, Situation, Wanted};
use crate::cache::{Bits, ClusterId, Tenure};
use crate::schedule::capacity::Capacity;
use crate::schedule::filters::room;
use crate::schedule::{self, Context, Nomination, Outcome, preemption, quota};

pub(super) struct Shortage {
    /// What the edit would select if it asked for no more.
    pub on_granted_terms: Outcome,
    pub nominations: Vec<Nomination>,
    pub hold: Hold,
}

/// Whether the cluster can't take requests and keys that are about to be granted, with its published share.
pub(super) fn misfits(cx: &Context, cluster: ClusterId) -> bool {
    let is_crowded = || room::replicas(cx, cluster).is_some_and(|(most, _)| Some(most) < cx.placement().share(cluster));
    cx.regrant && (room::lack(cx, cluster, &cx.cache.info(cluster).room).is_some() || is_crowded())
}

/// None if the edit's requests and keys can be granted.
pub(super) fn shortage(situation: &Situation, wanted: &Wanted, edit: &Schedule, new: &Outcome) -> Option<Shortage> {
    let (cx, has) = (&edit.cx, edit.cx.placement().selected());
    if !cx.regrant || has.is_empty() {
        return None;
    }
    let evaluate = |cx: &Context, among: &Bits| schedule::evaluate(cx, among, situation.stopwatch).0;
    let granted = Context { requests: cx.granted, each: cx.granted_each, regrant: false, ..*cx };
    let old = evaluate(&granted, &edit.candidates);
    let kept: Bits = has.iter().copied().filter(|&cluster| old.selects(cluster)).collect();
    let needed = has.len().min(old.selected.len() - old.overflow.len());
    // Going back to a drained cluster for the new terms would undo the drain, and then the terms, for ever.
    let may_use = |&cluster: &ClusterId| !(cx.placement().is_leaving(cluster) && cx.pins.drained.contains(cluster));
    let usable: Vec<_> = new.selected.iter().copied().filter(may_use).collect();
    let still_selected = has.iter().filter(|&&cluster| new.selects(cluster)).count();
    let has_clusters = match (cx.policy.sticky, cx.number) {
        (false, _) => usable.len() >= needed,
        // Under a lower number any of its clusters will do, since an eviction can change which of them rank best.
        (true, Some(_)) => still_selected >= kept.len(),
        (true, None) => kept.iter().all(|it| new.selects(it)),
    };
    let given_out = |cx: &Context, outcome: &Outcome| Capacity::new(cx).given_out(&outcome.selected);
    let had_replicas = given_out(&granted, &old).min(cx.placement().replicas);
    let has_enough = has_clusters && given_out(cx, new) >= had_replicas;

    // A hold may keep a cluster that neither spec wants, and the new terms would count there too.
    let applied = &wanted.applied.cx;
    let may_be_held = |&cluster: &ClusterId| {
        !new.selects(cluster) && (is_lost(applied, cluster) || cause::mismatch(applied, cluster).is_some())
    };
    let held: Vec<_> = has.iter().copied().filter(may_be_held).collect();
    let staying = still_selected + held.len();
    let held_fit = !held.iter().any(|&cluster| misfits(cx, cluster)) && quota::allows(cx, staying);
    if held_fit && (has_enough || (cx.rebalance && quota::allows(cx, needed))) {
        return None;
    }

    // The new terms would count for the leaving clusters too, and no reservation keeps that quota from the victims.
    let awaits_overlap = cx.policy.quota.is_some() && !cx.placement().leaving.is_empty();
    // An eviction could change which of its clusters form the one tier that it takes, and so be in vain.
    let tier_can_change = cx.number.is_none()
        && cx.policy.preferences.iter().any(|tier| tier.placement.is_some())
        && has.iter().any(|&cluster| old.eligible.contains(cluster) && !kept.contains(cluster));
    let nominations = if has_clusters || held.iter().any(|&cluster| misfits(cx, cluster)) {
        already_cleared(cx)
    } else if awaits_overlap || !preemption::may_preempt(cx) {
        Vec::new()
    } else if cx.policy.sticky || cx.number.is_none() {
        let in_place = |clusters: &Bits| {
            let number = clusters.len().min(cx.number.unwrap_or(usize::MAX));
            let outcome = evaluate(&Context { number: Some(number), ..*cx }, clusters);
            Nomination::all_or_none(outcome.selected, outcome.nominations, number)
        };
        // A preemption that has begun goes on where it began, whatever ranks best by now.
        let has_begun = |&cluster: &ClusterId| old.eligible.contains(cluster) && preemption::is_reserved(cx, cluster);
        let begun: Bits = has.iter().copied().filter(has_begun).collect();
        let resumed = (begun != kept && begun.len() >= kept.len()).then(|| in_place(&begun));
        let begin = || if tier_can_change { Vec::new() } else { in_place(&kept) };
        resumed.filter(|nominations| !nominations.is_empty()).unwrap_or_else(begin)
    } else {
        let nominations: Vec<_> = new.nominations.iter().filter(|it| may_use(&it.cluster)).cloned().collect();
        // A cluster that is cleared will do on the granted terms too, and so raise what the edit must match.
        let opened = nominations.iter().filter(|it| !old.selects(it.cluster)).count();
        let needed = (needed + opened).min(has.len()).min(cx.number.unwrap_or(usize::MAX));
        Nomination::all_or_none(usable, nominations, needed)
    };
    let words = |list: &str| {
        if !quota::allows(cx, needed.max(staying)) || quota::most_replicas(cx, needed).0 < had_replicas {
            return "The new requests don't fit the namespace's quota. The earlier ones apply until they do".into();
        }
        let place = if list.is_empty() { "enough clusters" } else { list };
        format!(
            "The new requests or exclusiveKeys don't fit on {place}. The earlier ones apply until they \
             fit, or until a rebalance"
        )
    };
    let too_small = names(cx.cache, has.iter().copied().filter(|&cluster| misfits(cx, cluster)));
    let hold = Hold::new(HoldReason::RequestsNotGranted, too_small, words);
    Some(Shortage { on_granted_terms: old, nominations, hold })
}

/// What preemption has cleared for an edit stays reserved, or its victims would come back to be evicted again.
pub(super) fn already_cleared(cx: &Context) -> Vec<Nomination> {
    let allocations = cx.cache.allocations_of(cx.id).into_iter().filter(|_| cx.regrant);
    let reserved = allocations.filter(|(cluster, allocation)| {
        matches!(allocation.tenure, Tenure::Reserved | Tenure::Growing) && cx.is_eligible(*cluster)
    });
    reserved.map(|(cluster, _)| Nomination::without_victims(cluster)).collect()
}
