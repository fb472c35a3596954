//! While a rate limit's wait lasts, an update that can't wait changes only what it must.

use super::draft::Draft;
use super::overlap;
use super::situation::{Demand, Situation};

pub(super) fn apply(draft: &mut Draft) {
    let (cx, &Situation { wait, demand, .. }) = (draft.cx, draft.situation);
    let is_edited = draft.edit.as_ref().is_some_and(|edit| edit.pending);
    let is_whole = demand == Demand::Whole || is_edited || cx.rebalance || cx.regrant;
    if is_whole || !(wait.membership || wait.scores) {
        return;
    }
    let is_short = cx.policy.is_short(cx.placement().selected().len());
    let cannot_wait = demand == Demand::Narrow
        || draft.going.values().any(|removal| !removal.is_eligible)
        || (is_short && cx.policy.requests.is_some() && !draft.coming.is_empty())
        || overlap::is_due(draft);
    if !cannot_wait {
        return;
    }
    draft.next.keeps_entries = true;
    if wait.membership {
        let kept = draft.pin(|removal| removal.is_eligible);
        let deferred = draft.gain_only(|_| false);
        draft.next.is_paced = !kept.is_empty() || !deferred.is_empty();
    }
}
