//! Why a cluster is removed, which decides what may hold the removal.

use super::edit::Edit;
use super::memory::Memory;
use crate::cache::ClusterId;
use crate::schedule::filters::{scores, taints};
use crate::schedule::{Context, Outcome, Rejection};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Deleted,
    /// It is in no set that is bound to the namespace.
    Unbound,
    /// By a taint, or for want of a required score.
    Unfit(Rejection),
    Edited,
    /// It is in a bound set, but in none that `clusterSets` lists.
    OtherSet,
    Rejected(Rejection),
    /// The placement that this one's affinity names has moved.
    Followed(Rejection),
    Drained,
    Rebalanced,
    Outranked,
}

impl Cause {
    /// A lost cluster goes at once. Every other removal is voluntary.
    pub fn is_lost(&self) -> bool {
        matches!(self, Self::Deleted | Self::Unbound | Self::Unfit(_))
    }

    /// Whether a freeze, or a hold of the guard, keeps the cluster.
    pub(super) fn can_wait(&self) -> bool {
        !self.is_lost() && !matches!(self, Self::Followed(_))
    }

    /// Whether the removal guard counts it.
    pub(super) fn is_guarded(&self) -> bool {
        matches!(self, Self::Edited | Self::OtherSet | Self::Rejected(_))
    }
}

/// Why a published cluster is lost, if it is. This runs no CEL. What only the edit rejects is not lost.
pub fn lost(cx: &Context, cluster: ClusterId, edit: Option<&Edit>) -> Option<Cause> {
    if !cx.cache.live.contains(cluster) {
        return Some(Cause::Deleted);
    }
    if !cx.is_candidate(cluster) && !cx.cache.sets.is_available(&cx.placement().namespace, cluster) {
        return Some(Cause::Unbound);
    }
    let edit = edit.filter(|edit| edit.pending || cx.placement().is_leaving(cluster));
    let dropped = edit.map_or(&[][..], |edit| &edit.dropped_tolerations);
    let was_tolerated = |taint| dropped.iter().any(|it| it.end(taint).is_some_and(|end| end > cx.now));
    let was_optional =
        |index: usize| edit.is_some_and(|edit| edit.required_scores.contains(&cx.policy.prioritizers[index].name));
    let taint = taints::all_blocking(cx, cluster).find(|taint| !was_tolerated(taint));
    let score = || scores::missing(cx, cluster).find(|&index| !was_optional(index));
    let rejection = taint.map(|taint| Rejection::Taint { key: taint.key.clone() });
    rejection.or_else(|| score().map(|prioritizer| Rejection::NoScore { prioritizer })).map(Cause::Unfit)
}

/// Why `schedule` no longer selects a cluster.
pub(super) fn of(cx: &Context, cluster: ClusterId, wanted: &Outcome, edit: Option<&Edit>, memory: &Memory) -> Cause {
    if let Some(cause) = lost(cx, cluster, edit) {
        return cause;
    }
    let edit = edit.filter(|edit| edit.pending);
    if !cx.is_candidate(cluster) {
        return if edit.is_some() { Cause::Edited } else { Cause::OtherSet };
    }
    let follows = |term| memory.leader_moves.explain(cx, term, cluster) && edit.is_none_or(|it| !it.changes_affinity);
    // What was on its way out is not of the edit's making, unless a lower number leaves it without a replacement.
    let was_going =
        memory.unwanted.contains_key(&cluster) && cx.number.is_none_or(|it| it >= cx.placement().selected().len());
    match wanted.rejected.iter().find(|(_, clusters)| clusters.contains(cluster)).map(|(why, _)| why.clone()) {
        Some(Rejection::Affinity { term }) if follows(term) => Cause::Followed(Rejection::Affinity { term }),
        Some(_) if edit.is_some() => Cause::Edited,
        Some(rejection) => Cause::Rejected(rejection),
        None if cx.pins.drained.contains(cluster) => Cause::Drained,
        None if edit.is_some() && !was_going => Cause::Edited,
        None if cx.rebalance => Cause::Rebalanced,
        None => Cause::Outranked,
    }
}
