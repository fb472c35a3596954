//! Finds a placement's lost clusters without evaluating it, so that their removal waits for no CEL and no other placement.

use std::time::Duration;

use super::model::Model;
use super::queue::SchedulingQueue;
use super::timers::Timer;
use crate::cache::{ClusterId, PlacementId};
use crate::moves;
use crate::schedule::filters::taints;

/// Verdicts usually come sooner, and then one write both removes and replaces the cluster.
const PATIENCE: Duration = Duration::from_millis(20);

/// Puts the placements that have lost this cluster first in line.
pub fn hurry_publishers(model: &Model, queue: &mut SchedulingQueue, cluster: ClusterId) {
    for &id in model.cache.info(cluster).publishers.iter().filter(|&&id| model.decides(id)) {
        // One that is blocked looks for lost clusters at each turn.
        if queue.blocked(id).is_some() {
            queue.enqueue(id);
        }
        if moves::is_lost(&model.context(id), cluster) {
            queue.hurry(model, id);
        }
    }
}

/// For a new leader, which has every placement to evaluate, or a timer that has gone off.
pub fn hurry(model: &Model, queue: &mut SchedulingQueue, id: PlacementId) {
    let cx = model.context(id);
    let is_suspect = |&&cluster: &&ClusterId| cx.cache.tainted.contains(cluster) || !cx.cache.live.contains(cluster);
    if cx.placement().published.iter().filter(is_suspect).any(|&cluster| moves::is_lost(&cx, cluster)) {
        queue.hurry(model, id);
    }
}

/// For a placement whose turn has found it blocked.
pub fn watch(model: &mut Model, id: PlacementId) {
    let cx = model.context(id);
    let expiry = cx.placement().published.iter().filter_map(|&cluster| taints::next_change(&cx, cluster)).min();
    if cx.placement().published.iter().any(|&cluster| moves::is_lost(&cx, cluster)) {
        model.timers.waits.set_no_later_than(Timer::Lost(id), model.now.monotonic + PATIENCE);
    }
    expiry.into_iter().for_each(|time| model.timers.wall.set_no_later_than(Timer::Expiry(id), time));
}
