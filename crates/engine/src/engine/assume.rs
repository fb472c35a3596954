//! Makes the model believe a result before it is written: from then on it is published, and it holds its room.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::announce;
use super::model::Model;
use super::placements::Published;
use super::proposal::Proposal;
use super::protocol::News;
use super::queue::SchedulingQueue;
use super::timers::Timer;
use super::update::{Trigger, Update};
use crate::cache::{Allocation, Bits, ClusterId, Name, PlacementId, Requests, Tenure, list_names};
use crate::moves::{LeaderMoves, overlap};
use crate::publish::{Report, describe_failures};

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
        causes: HashMap::default(),
        refusal: None,
        recut: false,
        wrote: false,
    });
    if trigger.urgency() < update.trigger.urgency() {
        update.trigger = trigger;
    }
}

/// Makes this the published decision, with these clusters to be taken out before anything else.
fn set(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, published: Published, lost: Vec<Name>) {
    if let Some(update) = model.placements[id].update_mut() {
        update.lost.extend(lost);
        published.layout.clusters().for_each(|name| _ = update.lost.remove(name));
    }
    set_published(model, queue, id, published);
}

/// The caller goes on to [`allocate`].
pub fn assume(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, trigger: Trigger, proposal: &Proposal) {
    begin_update(model, queue, id, trigger);
    announce::note_causes(model, id, trigger, proposal);
    if proposal.result.is_ok() {
        let mut memory = std::mem::take(&mut model.placements[id].moves);
        memory.note_assumed(&model.context(id), &proposal.next, model.now);
        model.placements[id].moves = memory;
    }
    set(model, queue, id, proposal.published.clone(), proposal.lost.clone());
    if let Some(active) = model.placements[id].active_mut() {
        (active.required, active.names_taken) = (None, proposal.names_taken);
        active.update.iter_mut().for_each(|update| update.recut |= proposal.recut);
    }
}

/// Keeps what any evaluation leaves behind, assumed or not, and says what the status is to be.
pub fn conclude(model: &mut Model, id: PlacementId, proposal: &Proposal) -> Report {
    let Proposal { candidates, result, next, account, .. } = proposal;
    model.cache.placements[id].replacing = 0;
    model.timers.wall.set(Timer::Expiry(id), next.expires);
    next.wakes.into_iter().for_each(|time| model.timers.waits.set_no_later_than(Timer::Hold(id), time));
    let wanted = result.iter().flat_map(|outcome| &outcome.selected);
    let deferred = wanted
        .filter(|&&it| next.selected.binary_search(&it).is_err() && !next.shed.contains(it))
        .map(|&it| model.cache.name(it).clone());
    if let Some(active) = model.placements[id].active_mut() {
        active.deferred = deferred.collect();
        active.reserved = next.nominations.iter().map(|nomination| nomination.cluster).collect();
        active.reserved_for = next.nominated_for.clone();
    }
    if result.is_ok() {
        let failures = model.outputs.conclude(id, &next.selected, &account.failures);
        for message in describe_failures(&model.context(id), failures.into_iter()) {
            model.notify(id, News::Event { warning: true, reason: "ExpressionFailed", message });
        }
    }
    let placement = &model.placements[id];
    let overlap = overlap::hold(&placement.published.record).filter(|_| result.is_ok());
    let holds = next.holds.iter().cloned().chain(overlap).collect();
    Report::new(&model.context(id), placement.object.metadata.generation, candidates, result.as_ref(), holds)
        .with_replicas(placement.policy.outputs.replicas, &placement.published.layout)
}

/// Takes lost clusters out of the published decision, and leaves their replacement to the next evaluation.
pub fn remove(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, lost: &[ClusterId], trigger: Trigger) {
    begin_update(model, queue, id, trigger);
    announce::note_losses(model, id, trigger, lost);
    let is_halted = model.freeze(id).is_some() || model.placements[id].was_halted();
    let (cache, placement) = (&model.cache, &mut model.placements[id]);
    let gone: Bits = lost.iter().copied().collect();
    let stays = |name: &str| cache.id(name).is_none_or(|cluster| !gone.contains(cluster));
    let mut published =
        placement.published.with_layout(placement.published.layout.retaining(placement.policy.stable_groups, stays));
    let names: Vec<_> = lost.iter().map(|&cluster| cache.name(cluster).clone()).collect();
    if is_halted {
        published.record.lost = placement.published.record.lost_with(names.iter());
    }
    let selected = names.iter().filter(|name| !placement.published.record.leaving.contains_key(*name));
    placement.moves.just_lost.extend(selected.cloned());
    placement.require(trigger);
    set(model, queue, id, published, names);
}

pub fn set_published(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, published: Published) {
    let clusters = published.layout.clusters().map(|name| model.cache.intern(name)).collect();
    let followers: Vec<_> = model.direct_followers(id).collect();
    let selected = |model: &Model| -> BTreeSet<_> {
        model.cache.placements[id].selected().iter().copied().take_while(|_| !followers.is_empty()).collect()
    };
    let before = selected(model);
    model.cache.set_published(id, clusters, |name| published.record.leaving.contains_key(name));
    model.placements[id].published = published;
    let changed: Vec<_> = before.symmetric_difference(&selected(model)).copied().collect();
    for &follower in followers.iter().filter(|_| !changed.is_empty()) {
        // The garbage collector takes a deleted placement's clusters, which is no move.
        if model.placements[follower].active().is_some() && !model.placements[id].is_being_deleted() {
            let moves = LeaderMoves::of(&model.context(follower), id, &changed);
            model.placements[follower].moves.leader_moves.add(moves);
        }
        queue.mark(model, follower);
    }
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
    if let Some(active) = model.placements[victim].active_mut() {
        active.reserved.retain(|cluster| !clusters.contains(cluster));
    }
    let (cache, placement) = (&model.cache, &model.placements[victim]);
    clusters.retain(|&cluster| cache.placements[victim].has_published(cluster));
    if !clusters.is_empty() {
        let by = model.placements[preemptor].key.clone();
        let who = if by.namespace == placement.key.namespace { &by.name } else { "a placement in another namespace" };
        let list = cluster_list(model, clusters.iter().copied());
        let message = format!("Preempted on {list} by {who}, which has a higher priority");
        let names = clusters.iter().map(|&cluster| cache.name(cluster).clone()).collect();
        // Within a namespace, the quota goes with the room.
        if by.namespace != placement.key.namespace {
            keep_quota(model, victim, clusters);
        }
        model.notify(victim, News::Event { warning: true, reason: "Preempted", message });
        model.notify(victim, News::Preempted { by, clusters: names });
        model.preemptions += clusters.len() as u64;
        remove(model, queue, victim, clusters, Trigger::Preempted);
    }
    allocate(model, queue, victim);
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

/// Brings the placement's allocations into line with its published decision and its reservations.
pub fn allocate(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId) {
    let (placement, info) = (&model.placements[id], &model.cache.placements[id]);
    let mut wanted: BTreeMap<ClusterId, (Arc<Requests>, Tenure)> = BTreeMap::new();
    if let Some(granted) = &placement.published.granted {
        wanted.extend(info.published.iter().map(|&cluster| (cluster, (granted.clone(), Tenure::Published))));
    }
    if let Some((reserved, terms)) = placement.active().and_then(|it| Some((&it.reserved, it.reserved_for.as_ref()?))) {
        for &cluster in reserved {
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

pub fn set_allocations(
    model: &mut Model,
    queue: &mut SchedulingQueue,
    id: PlacementId,
    allocations: BTreeMap<ClusterId, Allocation>,
) {
    let changed = model.cache.set_allocations(id, allocations);
    let is_recharged = model.cache.recharge(id, model.placements[id].published.granted.as_deref());
    changed.iter().for_each(|&cluster| queue.room_changed(model, cluster));
    // A preemptor also minds what is merely being given up.
    if is_recharged || !changed.is_empty() {
        queue.quota_changed(model, &model.cache.placements[id].namespace);
    }
}

/// Until its next evaluation, the placement keeps these lost clusters' share of the quota for their replacements.
pub fn keep_quota(model: &mut Model, id: PlacementId, lost: &[ClusterId]) {
    let placement = &mut model.cache.placements[id];
    placement.replacing += lost.iter().filter(|&&cluster| !placement.is_leaving(cluster)).count();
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
