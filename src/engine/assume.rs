//! Makes the model believe a result before it is written: from then on it is published, and it holds its room.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;

use super::model::Model;
use super::placements::PlacementState;
use super::protocol::News;
use super::queue::SchedulingQueue;
use super::timers::Timer;
use super::update::{Trigger, Update};
use crate::cache::{Allocation, ClusterId, Name, PlacementId, Requests, Tenure};
use crate::layout::Layout;
use crate::publish::{describe_change, list_names};

/// Leaves room in an Event for the words around a list of names, or for two lists.
const LIST_BYTES: usize = 440;
/// How long no one counts on evicting a placement whose writes keep failing.
const STUCK_FOR: Duration = Duration::from_secs(60);

pub fn begin_update(model: &mut Model, queue: &SchedulingQueue, id: PlacementId, trigger: Trigger) {
    let mut before = model.placements[id].published.layout.clone();
    if model.placements[id].object.status.is_none() && before.cluster_count() > 0 {
        // Adopted objects may name any cluster, and no Event may name one that was never a candidate.
        let cx = model.context(id);
        before =
            Arc::new(before.retaining(true, |name| cx.cache.id(name).is_some_and(|cluster| cx.is_candidate(cluster))));
    }
    let Some(active) = model.placements[id].active_mut() else { return };
    let update = active.update.get_or_insert(Update {
        trigger,
        since: queue.since(id),
        before,
        lost: BTreeSet::new(),
        refusal: None,
        recut: false,
        wrote: false,
    });
    if trigger.urgency() < update.trigger.urgency() {
        update.trigger = trigger;
    }
}

/// Publishes a layout, with these clusters to be taken out before anything else. The caller goes on to [`allocate`].
pub fn assume(
    model: &mut Model,
    queue: &mut SchedulingQueue,
    id: PlacementId,
    trigger: Trigger,
    layout: Layout,
    lost: Vec<Name>,
) {
    begin_update(model, queue, id, trigger);
    if let Some(update) = model.placements[id].update_mut() {
        update.lost.extend(lost);
        layout.clusters().for_each(|name| _ = update.lost.remove(name));
    }
    set_layout(model, queue, id, Arc::new(layout));
}

/// Takes lost clusters out of the published decision, and leaves their replacement to the next evaluation.
pub fn remove(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, lost: &[ClusterId], trigger: Trigger) {
    let cache = &model.cache;
    let stays = |name: &str| cache.id(name).is_none_or(|cluster| !lost.contains(&cluster));
    let layout = model.placements[id].published.layout.retaining(model.placements[id].policy.stable_groups, stays);
    let names = lost.iter().map(|&cluster| cache.name(cluster).clone()).collect();
    assume(model, queue, id, trigger, layout, names);
    model.placements[id].require(Trigger::Replacement);
}

/// Takes on the strategy of a sound result, whose update has begun.
pub fn set_grouping(placement: &mut PlacementState, recut: bool) {
    let Some(active) = placement.active_mut() else { return };
    let edited = active.required == Some(Trigger::Edited);
    active.update.iter_mut().for_each(|update| update.recut |= recut);
    placement.published.grouping.assume(&placement.policy, edited || recut);
}

pub fn set_layout(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, layout: Arc<Layout>) {
    let clusters = layout.clusters().map(|name| model.cache.intern(name)).collect();
    model.placements[id].published.layout = layout;
    if model.cache.set_published(id, clusters) {
        model.direct_followers(id).for_each(|follower| queue.mark(model, follower));
    }
}

/// Tells of an update whose decisions are all written.
pub fn announce(model: &mut Model, id: PlacementId, update: &Update) {
    let layout = model.placements[id].published.layout.clone();
    let (added, removed) = (only_in(&layout, &update.before), only_in(&update.before, &layout));
    let (kind, cause, since) = (update.trigger.kind(), update.trigger.words(), update.since);
    let selected = layout.cluster_count();
    model.notify(id, News::Updated { kind, cause, added: added.len(), removed: removed.len(), selected, since });
    let changed = !added.is_empty() || !removed.is_empty();
    let Some(active) = model.placements[id].active_mut().filter(|_| changed) else { return };
    let reason = if std::mem::replace(&mut active.announced, true) { "DecisionUpdate" } else { "DecisionCreate" };
    model.notify(id, News::Event { warning: false, reason, message: describe_change(&added, &removed) });
}

fn only_in<'a>(layout: &'a Layout, other: &Layout) -> Vec<&'a Name> {
    let others: HashSet<&Name> = other.clusters().collect();
    layout.clusters().filter(|name| !others.contains(name)).collect()
}

/// Leaves in `clusters` those that the victim had published, rather than reserved.
pub fn evict(
    model: &mut Model,
    queue: &mut SchedulingQueue,
    victim: PlacementId,
    clusters: &mut Vec<ClusterId>,
    preemptor: PlacementId,
) {
    queue.mark(model, victim);
    let (cache, placement) = (&model.cache, &model.placements[victim]);
    let mut reserved = reservations(model, victim);
    reserved.retain(|cluster| !clusters.contains(cluster));
    clusters.retain(|&cluster| cache.placements[victim].has_published(cluster));
    if !clusters.is_empty() {
        let by = model.placements[preemptor].key.clone();
        let who = if by.namespace == placement.key.namespace { &by.name } else { "a placement in another namespace" };
        let list = cluster_list(model, clusters.iter().copied());
        let message = format!("Preempted on {list} by {who}, which has a higher priority");
        let names = clusters.iter().map(|&cluster| cache.name(cluster).clone()).collect();
        model.notify(victim, News::Event { warning: true, reason: "Preempted", message });
        model.notify(victim, News::Preempted { by, clusters: names });
        model.preemptions += clusters.len() as u64;
        remove(model, queue, victim, clusters, Trigger::Preempted);
    }
    allocate(model, queue, victim, reserved);
}

pub fn announce_preemption(model: &mut Model, id: PlacementId, losses: BTreeMap<PlacementId, Vec<ClusterId>>) {
    let namespace = &model.placements[id].key.namespace;
    let victims = losses.keys().map(|&victim| &model.placements[victim].key);
    let (near, far): (Vec<_>, Vec<_>) = victims.partition(|victim| victim.namespace == *namespace);
    let mut victims = vec![list_names(&near.iter().map(|victim| &victim.name).collect::<Vec<_>>(), LIST_BYTES)];
    victims.extend((!far.is_empty()).then(|| format!("{} in other namespaces", far.len())));
    victims.retain(|text| !text.is_empty());
    let clusters = cluster_list(model, losses.into_values().flatten());
    let message = format!("Preempting placements of lower priority on {clusters}: {}", victims.join(", and "));
    model.notify(id, News::Event { warning: false, reason: "Preempting", message });
}

fn cluster_list(model: &Model, clusters: impl Iterator<Item = ClusterId>) -> String {
    let mut names: Vec<_> = clusters.map(|cluster| model.cache.name(cluster)).collect();
    names.sort_unstable();
    names.dedup();
    list_names(&names, LIST_BYTES)
}

/// Where the placement waits for its victims to leave.
pub fn reservations(model: &Model, id: PlacementId) -> Vec<ClusterId> {
    let allocations = model.cache.allocations_of(id).into_iter();
    allocations.filter_map(|(cluster, allocation)| (allocation.tenure == Tenure::Reserved).then_some(cluster)).collect()
}

/// Brings the placement's allocations into line with its published decision and these reservations.
pub fn allocate(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, reserved: Vec<ClusterId>) {
    let (placement, cache) = (&model.placements[id], &model.cache);
    // Until an update is written, the objects may still stand for all that the placement held before.
    let mut all = BTreeMap::new();
    if placement.update().is_some() {
        all = cache.allocations_of(id);
        all.values_mut().for_each(|allocation| allocation.tenure = Tenure::Releasing);
    }
    let mut add = |clusters: &[ClusterId], requests: Option<&Arc<Requests>>, tenure: Tenure| {
        let Some(new) = requests else { return };
        for &cluster in clusters {
            let (requests, shrinks_to) = match all.get(&cluster).filter(|old| !new.covers(&old.requests)) {
                Some(old) => (Arc::new(new.merged(&old.requests)), Some(new.clone())),
                None => (new.clone(), None),
            };
            all.insert(cluster, Allocation { requests, tenure, shrinks_to });
        }
    };
    add(&reserved, placement.policy.requests.as_ref(), Tenure::Reserved);
    add(&cache.placements[id].published, placement.published.granted.as_ref(), Tenure::Published);
    for cluster in model.cache.set_allocations(id, all) {
        queue.room_changed(model, cluster);
    }
}

/// A preemptor can't count on a placement whose writes keep failing, or on one that is left alone.
pub fn set_stuck(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, stuck: bool) {
    model.timers.waits.set(Timer::Unstick(id), stuck.then(|| model.now.monotonic + STUCK_FOR));
    let evictable = model.placements[id].is_ours() && !stuck;
    if std::mem::replace(&mut model.cache.placements[id].evictable, evictable) != evictable {
        queue.holder_changed(model, id);
    }
}
