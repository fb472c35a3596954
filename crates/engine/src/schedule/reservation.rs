//! Keeps a cluster for the first in the queue, so that small jobs don't starve a large one.

use super::filters::{self, room};
use super::{Context, Rejection, Untimed, quota};
use crate::cache::ClusterId;

/// The cluster that a waiting placement would reserve: the `current` one while that can serve it, or else the one
/// that is large enough and nearest to fitting.
pub fn choose(cx: &Context, current: Option<ClusterId>) -> Option<ClusterId> {
    let (requests, selected) = (cx.requests?, cx.placement().selected().len());
    if !cx.policy.is_short(selected) || quota::exhausted(cx, selected).is_some() {
        return None;
    }
    let can_serve = |&cluster: &ClusterId| {
        cx.is_candidate(cluster)
            && !cx.is_published(cluster)
            && matches!(filters::check(cx, cluster), None | Some(Rejection::Lacks { .. } | Rejection::KeyTaken { .. }))
    };
    // The largest part of a request that is missing.
    let distance = |cluster: ClusterId| {
        let missing = requests.resources().iter().map(|(resource, request)| {
            let free = room::free(cx, cluster, resource);
            request.saturating_sub(free).nanos() as f64 / request.nanos() as f64
        });
        missing.fold(0.0, f64::max)
    };
    current.filter(can_serve).or_else(|| {
        let (_, rejected) = filters::sift(cx, &cx.candidates(), &Untimed);
        let full = rejected.iter().filter(|(rejection, _)| matches!(rejection, Rejection::Lacks { .. }));
        let full = full.flat_map(|(_, clusters)| clusters.iter()).map(|it| (distance(it), cx.cache.name(it), it));
        full.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(b.1))).map(|(.., cluster)| cluster)
    })
}
