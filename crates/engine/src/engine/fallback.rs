//! What is left of a published decision when another owner has taken one of the names that it needs.

use foldhash::HashSet;

use super::decisions::DecisionCache;
use super::grouping::Grouping;
use super::placements::{PlacementState, Published};
use crate::cache::{ClusterId, Name};
use crate::publish::observed_layout;
use crate::schedule::Context;

/// What its own objects hold. An update under way can't be finished, so what it has yet to remove stays, unless lost.
pub fn to_objects(
    cx: &Context,
    placement: &PlacementState,
    decisions: &DecisionCache,
    may_stay: impl Fn(ClusterId) -> bool,
) -> Published {
    let (key, update) = (&placement.key, placement.update());
    let had: HashSet<&Name> =
        update.iter().flat_map(|update| update.before.clusters().filter(|it| !update.lost.contains(*it))).collect();
    let has_room = |cluster| {
        let held = cx.cache.info(cluster).room.allocation(cx.id);
        placement.published.granted.as_ref().is_none_or(|terms| held.is_some_and(|held| held.requests.covers(terms)))
    };
    let is_ours = |it| cx.is_published(it) || (had.contains(cx.cache.name(it)) && has_room(it));
    let stays = |name: &str| cx.cache.id(name).is_some_and(|cluster| is_ours(cluster) && may_stay(cluster));
    let layout = observed_layout(decisions.of(key, cx.id)).retaining(cx.policy.stable_groups, stays);

    // Its new cut and its rebalance are then still to be done.
    let mut published = placement.published.with_layout(layout);
    if update.is_some_and(|update| update.recut) {
        published.grouping = Grouping::half_cut();
    }
    if let Some(marks) = decisions.first_marks(key, cx.id).filter(|_| update.is_some()) {
        published.rebalanced = marks.rebalanced.clone();
    }
    published
}
