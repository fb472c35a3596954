//! An eligible cluster is removed only once every evaluation for `settleFor` has wanted it out.

use std::collections::BTreeMap;

use super::cause::Cause;
use super::draft::Draft;
use super::hold::{Hold, HoldReason, names};
use crate::clock::later;

pub(super) fn apply(draft: &mut Draft) {
    let (wait, now) = (draft.cx.policy.moves.settle_for, draft.situation.now);
    // Even with no wait, so that a later edit is not taken for the cause of what a freeze has held.
    let earlier = &draft.situation.memory.unwanted;
    let outranked =
        draft.going.values().filter(|removal| matches!(removal.cause, Cause::Outranked | Cause::Rebalanced));
    let since = outranked.map(|removal| (removal.cluster, earlier.get(&removal.cluster).copied().unwrap_or(now)));
    let since: BTreeMap<_, _> = since.collect();
    // An edit doesn't wait, although what was already on its way out is not of its making.
    let is_edited = draft.edit.as_ref().is_some_and(|edit| edit.pending);
    let is_early = |cluster| !is_edited && since.get(&cluster).is_some_and(|it| now.monotonic < it.monotonic + wait);
    let held = draft.pin(|removal| removal.cause == Cause::Outranked && is_early(removal.cluster));
    if let Some(first) = held.iter().filter_map(|cluster| since.get(cluster)).min_by_key(|since| since.monotonic) {
        draft.wake_at(first.monotonic + wait);
        let words = |list: &str| format!("Keeping {list} while other clusters prove to stay better");
        let hold = Hold::new(HoldReason::Settling, names(draft.cx.cache, held), words);
        draft.next.holds.push(hold.until(Some(later(first.wall, wait))));
    }
    draft.next.unwanted = since;
}
