//! Scores a cluster by how much other placements hold there of the resources that this one requests.

use std::collections::BTreeSet;

use api::Amount;

use crate::cache::ClusterId;
use crate::schedule::Context;

/// From -100 for an empty cluster to 100 for a full one.
pub fn most_allocated(cx: &Context, cluster: ClusterId) -> i32 {
    let requests = cx.policy.requests.iter().chain(&cx.policy.outputs.each);
    let resources: BTreeSet<_> = requests.flat_map(|it| it.resources().keys()).collect();
    if resources.is_empty() {
        return 0;
    }
    let room = &cx.cache.info(cluster).room;
    let share = |resource: &str| {
        let allocatable = cx.cache.allocatable(cluster, resource).max(Amount::ZERO);
        // A cluster that has none is full: `min` passes over the NaN.
        (room.used_by_others(cx.id, resource).nanos() as f64 / allocatable.nanos() as f64).min(1.0)
    };
    let mean = resources.iter().map(|resource| share(resource)).sum::<f64>() / resources.len() as f64;
    (200.0 * mean - 100.0) as i32
}
