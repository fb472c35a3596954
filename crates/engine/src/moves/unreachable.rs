//! Says which clusters only the outage brake or a grace keeps. It is the filters that spare them.

use super::draft::Draft;
use super::hold::{Hold, HoldReason, names};
use crate::schedule::filters;

/// Returns whether any selected cluster is kept that way.
pub(super) fn apply(draft: &mut Draft) -> bool {
    let cx = draft.cx;
    let spared: Vec<_> = draft.next.selected.iter().copied().filter(|&it| filters::is_spared(&cx, it)).collect();
    if spared.is_empty() {
        return false;
    }
    let graces = spared.iter().flat_map(|&cluster| cx.cache.taints(cluster));
    let until = graces.filter_map(|taint| cx.outage.grace_end(taint, cx.now)).min();
    let hold = |words: fn(&str) -> String| Hold::new(HoldReason::Unreachable, names(cx.cache, spared.clone()), words);
    draft.next.holds.push(match cx.outage.brake_is_on() {
        true => hold(|list| format!("The hub can't reach {list}, kept for as long as the outage brake is on")),
        false => hold(|list| format!("The hub can't reach {list}, kept by the grace")).until(until),
    });
    true
}
