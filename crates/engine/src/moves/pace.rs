//! While a rate limit's wait lasts, an update that can't wait changes only what it must.

use super::removal::{Keep, Removal};
use super::situation::{Demand, Situation, Turn};
use super::{overlap, silence};
use crate::cache::ClusterId;
use crate::schedule::preemption;

#[derive(Default)]
pub(super) struct Pace {
    pub keeps_entries: bool,
    /// A placement without `numberOfClusters` gains no cluster for now.
    pub bars_gains: bool,
    pub holds_clusters: bool,
}

pub(super) fn decide(turn: &Turn, removals: &mut [Removal], changes_state: bool) -> Pace {
    let (cx, &Situation { wait, demand, .. }) = (turn.cx, turn.situation);
    let is_whole = demand == Demand::Whole || turn.applies_edit || (cx.rebalance && turn.situation.freeze.is_none());
    if is_whole || !(wait.membership || wait.scores) {
        return Pace::default();
    }
    let has = cx.placement().selected().len();
    let forced = removals.iter().filter(|removal| !removal.is_kept() && !removal.cause.is_by_ranking()).count();
    let cannot_wait = demand == Demand::Narrow
        || changes_state
        || forced > 0
        || (cx.policy.is_short(has) && cx.policy.requests.is_some() && !turn.coming.is_empty())
        || turn.coming.iter().any(|&cluster| preemption::must_take(cx, cluster))
        || overlap::is_due(turn);
    // A change of tier that a loss forces is made whole.
    if !cannot_wait || !wait.membership || (forced > 0 && turn.changes_tier()) {
        return Pace { keeps_entries: cannot_wait, ..Pace::default() };
    }
    let can_wait = |&cluster: &ClusterId| !cx.is_published(cluster) && !preemption::must_take(cx, cluster);
    let bars_gains = cx.number.is_none()
        && forced < has
        && turn.coming.iter().any(can_wait)
        && !silence::swaps_at_quota(turn, removals);
    let mut holds_clusters = bars_gains;
    for removal in removals.iter_mut().filter(|removal| !removal.is_kept() && removal.cause.is_by_ranking()) {
        removal.keeps.push(Keep::Paced);
        holds_clusters = true;
    }
    Pace { keeps_entries: true, bars_gains, holds_clusters }
}
