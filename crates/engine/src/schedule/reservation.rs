//! Keeps a cluster for the first in the queue, so that small jobs don't starve a large one.

use super::filters::{self, room, scores, taints};
use super::{Context, Rejection, Untimed, quota};
use crate::cache::{ClusterId, Name, Room};

/// A resource that the placement would be granted on the cluster, and that is reserved for one ahead of it.
pub fn bars<'a>(cx: &Context<'a>, cluster: ClusterId, room: &Room) -> Option<&'a Name> {
    let reservation = cx.cache.reservation.as_ref().filter(|reservation| reservation.cluster == cluster)?;
    let (requests, own) = (cx.requests?, room.allocation(cx.id));
    let is_new = |resource: &&Name| {
        requests.amount(resource) > own.map(|allocation| allocation.requests.amount(resource)).unwrap_or_default()
    };
    let resource = reservation.requests.resources().keys().find(is_new)?;
    let is_behind = cx.cache.placements[reservation.placement].order() < cx.placement().order();
    (is_behind && (own.is_some() || !replaces_a_lost_cluster(cx))).then_some(resource)
}

fn replaces_a_lost_cluster(cx: &Context) -> bool {
    let is_lost = |&cluster: &ClusterId| {
        !cx.is_candidate(cluster)
            || taints::blocking(cx, cluster).is_some()
            || scores::missing(cx, cluster).next().is_some()
    };
    cx.just_lost || cx.placement().selected().iter().any(is_lost)
}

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
            let free = room::free(cx, cluster, &cx.cache.info(cluster).room, resource);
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
