//! Keeps the ledger in line with what each placement has published, reserved and not yet given up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::decisions::DecisionCache;
use super::model::Model;
use super::queue::SchedulingQueue;
use super::timers::Timer;
use crate::cache::{Allocation, ClusterId, PlacementId, Requests, Tenure};
use crate::invalidate::RoomChange;

/// How long no one counts on evicting a placement whose writes keep failing.
const STUCK_FOR: Duration = Duration::from_secs(60);

/// Brings the placement's allocations into line with its published decision and its reservations.
pub fn allocate(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId) {
    let (placement, info) = (&model.placements[id], &model.cache.placements[id]);
    let mut wanted: BTreeMap<ClusterId, (Arc<Requests>, Tenure)> = BTreeMap::new();
    let state = placement.published.state();
    if state.requests().or(state.each()).is_some() {
        let holding = |&cluster: &ClusterId| Some((cluster, (state.holding(info.share(cluster))?, Tenure::Published)));
        wanted.extend(info.published.iter().filter_map(holding));
        // Nothing takes a withdrawn cluster out of an unmanaged decision, so it must not block others there.
        if !placement.is_ours() {
            wanted.retain(|&cluster, _| model.cache.sets.is_available(&info.namespace, cluster));
        }
    }
    if let (reserved, Some(terms)) = placement.reservations(&model.cache) {
        for cluster in reserved {
            let both = wanted.get(&cluster).map_or(terms.clone(), |(granted, _)| Arc::new(terms.merged(granted)));
            wanted
                .insert(cluster, (both, if info.has_published(cluster) { Tenure::Growing } else { Tenure::Reserved }));
        }
    }
    // Until an update is written, the objects may still stand for all that the placement held before.
    let mut all = BTreeMap::new();
    if placement.update().is_some() {
        all = model.cache.allocations_of(id);
        all.values_mut().for_each(|allocation| allocation.tenure = Tenure::Releasing);
    }
    for (cluster, (new, tenure)) in wanted {
        let (requests, shrinks_to) = match all.get(&cluster).filter(|old| !new.covers(&old.requests)) {
            Some(old) => (Arc::new(new.merged(&old.requests)), Some(new)),
            None => (new, None),
        };
        all.insert(cluster, Allocation { requests, tenure, shrinks_to });
    }
    set_allocations(model, queue, id, all);
}

/// For when some namespace's candidates have changed.
pub fn allocate_unmanaged(model: &mut Model, queue: &mut SchedulingQueue) {
    let unmanaged = model.placements.iter().filter(|(_, placement)| !placement.is_ours());
    let holders = unmanaged.filter(|(_, it)| it.published.state().requests().or(it.published.state().each()).is_some());
    for id in holders.map(|(id, _)| id).collect::<Vec<_>>() {
        allocate(model, queue, id);
    }
}

pub fn set_allocations(
    model: &mut Model,
    queue: &mut SchedulingQueue,
    id: PlacementId,
    allocations: BTreeMap<ClusterId, Allocation>,
) {
    let changed = model.cache.set_allocations(id, allocations);
    let state = model.placements[id].published.state();
    let is_recharged = model.cache.recharge(id, state.requests().map(|it| &**it), state.each());
    for (cluster, old) in &changed {
        queue.room_changed(model, *cluster, &RoomChange::of(&model.cache, *cluster, id, old.as_ref()));
    }
    // A preemptor also minds what is merely being given up.
    if is_recharged || !changed.is_empty() {
        queue.quota_changed(model, &model.cache.placements[id].namespace);
    }
}

/// An update that is blocked may never end, so what no object lists any more is free at once.
pub fn free_unlisted(model: &mut Model, queue: &mut SchedulingQueue, decisions: &DecisionCache, id: PlacementId) {
    let objects = decisions.of(&model.placements[id].key, id);
    let listed: BTreeSet<_> =
        objects.iter().flat_map(|object| object.content.entries()).map(|it| &it.cluster).collect();
    let mut held = model.cache.allocations_of(id);
    held.retain(|&cluster, it| it.tenure != Tenure::Releasing || listed.contains(model.cache.name(cluster)));
    set_allocations(model, queue, id, held);
}

/// Cancels the victim's reservations on these clusters, and leaves in `clusters` those that it has published.
pub fn release_for(model: &mut Model, victim: PlacementId, clusters: &mut Vec<ClusterId>, preemptor: PlacementId) {
    if let Some(active) = model.placements[victim].active_mut() {
        active.reserved.retain(|cluster| !clusters.contains(cluster));
    }
    let is_neighbour = model.placements[victim].key.namespace == model.placements[preemptor].key.namespace;
    let info = &mut model.cache.placements[victim];
    clusters.retain(|&cluster| info.has_published(cluster));
    // Within a namespace, the quota goes with the room.
    if !is_neighbour {
        let lost: Vec<_> =
            clusters.iter().filter(|&&cluster| !info.is_leaving(cluster)).map(|&it| info.share(it)).collect();
        info.replacing += lost.len();
        info.replacing_replicas += lost.into_iter().flatten().fold(0, u32::saturating_add).min(info.replicas);
    }
}

/// A preemptor can't count on a placement whose writes keep failing, or that is left alone, or that the settings freeze.
pub fn set_stuck(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, stuck: bool) {
    model.timers.waits.set(Timer::Unstick(id), stuck.then(|| model.now.monotonic + STUCK_FOR));
    let is_frozen = model.settings.freeze.of(&model.placements[id].key.namespace, model.now.wall).is_some();
    let evictable = model.placements[id].is_ours() && !stuck && !is_frozen;
    if std::mem::replace(&mut model.cache.placements[id].evictable, evictable) != evictable {
        queue.holder_changed(model, id);
    }
}
