//! Works out whether a published cluster is evicted, silent, withdrawn or mismatched.

use super::removal::{Cause, Silence};
use crate::cache::{ClusterId, Taint};
use crate::clock::later;
use crate::policy::Toleration;
use crate::schedule::filters::{self, scores, taints};
use crate::schedule::{Context, Rejection};

/// Whether a published cluster is evicted, silent or withdrawn. This runs no CEL.
pub fn is_lost(cx: &Context, cluster: ClusterId) -> bool {
    withdrawal(cx, cluster).or_else(|| eviction(cx, cluster, &[])).is_some() || Silence::of(cx, cluster).is_some()
}

impl Silence {
    /// Of a published cluster, the silence whose grace ends first.
    pub fn of(cx: &Context, cluster: ClusterId) -> Option<Self> {
        let by_score = scores::missing(cx, cluster).map(|(prioritizer, column)| Self {
            rejection: Rejection::NoScore { prioritizer },
            grace_end: cx.cache.score_grace_end(column, cluster),
        });
        Self::by_taint(cx, cluster, &[]).into_iter().chain(by_score).min_by_key(|silence| silence.grace_end)
    }

    pub fn by_taint(cx: &Context, cluster: ClusterId, excuses: &[Toleration]) -> Option<Self> {
        let silences = |taint: &&Taint| taint.is_health() && !taints::is_covered(taint, excuses, cx.now);
        let silence = |taint: &Taint| {
            let by_flag = || later(cx.cache.tainted_since(cluster, taint), cx.cache.timing.grace);
            let grace_end = taints::tolerated_until(cx, taint).unwrap_or_else(by_flag);
            Self { rejection: Rejection::Taint { key: taint.key.clone() }, grace_end }
        };
        taints::all_blocking(cx, cluster).filter(silences).map(silence).min_by_key(|silence| silence.grace_end)
    }
}

pub(super) fn eviction(cx: &Context, cluster: ClusterId, excuses: &[Toleration]) -> Option<Cause> {
    let evicts = |taint: &&Taint| !taint.is_health() && !taints::is_covered(taint, excuses, cx.now);
    let taint = taints::all_blocking(cx, cluster).find(evicts)?;
    Some(Cause::Evicted(Rejection::Taint { key: taint.key.clone() }))
}

pub(super) fn withdrawal(cx: &Context, cluster: ClusterId) -> Option<Cause> {
    if !cx.cache.live.contains(cluster) {
        return Some(Cause::Deleted);
    }
    let is_bound = cx.is_candidate(cluster) || cx.cache.sets.is_available(&cx.placement().namespace, cluster);
    (!is_bound).then_some(Cause::Unbound)
}

pub(super) fn mismatch(cx: &Context, cluster: ClusterId) -> Option<Cause> {
    if cx.is_candidate(cluster) { filters::mismatch(cx, cluster).map(Cause::Mismatched) } else { Some(Cause::OtherSet) }
}
