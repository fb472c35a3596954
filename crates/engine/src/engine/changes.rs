//! Applies changes of clusters, scores, sets and bindings, and queues the placements that each one touches.

use std::collections::BTreeSet;
use std::sync::Arc;

use api::Kind;

use super::lost;
use super::model::Model;
use super::protocol::Key;
use super::queue::SchedulingQueue;
use super::timers::Timer;
use crate::cache::{Bits, Cache, Cluster, ClusterId, Name, PlacementId, ScoreChange, ScoreSet};
use crate::invalidate::{ClusterChange, ClusterDigest, Impact, Rival, RoomChange};
use crate::schedule::filters::{self, Input, taints};
use crate::select::cel::Changed;

pub fn put_cluster(model: &mut Model, queue: &mut SchedulingQueue, wire: api::ManagedCluster, json: Arc<str>) {
    let id = model.cache.intern(&wire.metadata.name);
    set_cluster(model, queue, id, Some(wire.into()));
    let old = model.cache.info(id).json.clone();
    if old != json {
        let changed = Changed::between(&old, &json);
        model.cache.set_json(id, json.clone(), &changed);
        model.outputs.invalidate(&model.cache, id, &changed);
    }
}

pub fn set_cluster(model: &mut Model, queue: &mut SchedulingQueue, cluster: ClusterId, new: Option<Cluster>) {
    let old = model.cache.cluster(cluster);
    if old == new.as_ref() {
        return;
    }
    let resized = old.zip(new.as_ref()).is_some_and(|(old, new)| old.allocatable != new.allocatable);
    change_cluster(model, queue, cluster, |cache| cache.set_cluster(cluster, new));
    model.outputs.invalidate(&model.cache, cluster, &Changed::Anything);
    refresh_scores(model, queue, cluster);
    if resized {
        queue.room_changed(model, cluster, &RoomChange::ANYTHING);
    }
}

/// For when the cluster's recovery may have begun or ended without a change of the cluster.
pub fn refresh_health(model: &mut Model, queue: &mut SchedulingQueue, cluster: ClusterId) {
    let end = model.cache.recovery_end(cluster).filter(|&end| end > model.now.wall);
    if end.is_some() || model.cache.recovering.contains(cluster) {
        change_cluster(model, queue, cluster, |_| ());
    }
}

fn change_cluster(model: &mut Model, queue: &mut SchedulingQueue, cluster: ClusterId, change: impl FnOnce(&mut Cache)) {
    queue.finish_sweep_of(model, cluster);
    let unmarked = model.placements.ids().take_while(|_| model.leading).filter(|&id| !queue.is_marked(id));
    let digests: Vec<_> = unmarked.map(|id| (id, ClusterDigest::of(&model.context(id), cluster))).collect();
    change(&mut model.cache);
    model.cache.refresh_health(cluster, model.now.wall);
    model
        .timers
        .wall
        .set(Timer::Recovery(cluster), model.cache.recovery_end(cluster).filter(|&end| end > model.now.wall));
    for (id, before) in digests {
        let cx = model.context(id);
        match queue.invalidator().impact(&cx, cluster, &before) {
            Impact::None => {}
            Impact::Suspect => queue.suspect(model, id, cluster, ClusterChange::Facts),
            Impact::Evaluate => queue.mark(model, id),
            Impact::AnchorMoved => mark_with_leaders(model, queue, id, cluster),
        }
        if cx.cache.tainted.contains(cluster)
            && cx.is_candidate(cluster)
            && let Some(time) = taints::next_change(&cx, cluster)
        {
            model.timers.wall.set_no_later_than(Timer::Expiry(id), time);
        }
    }
    lost::hurry_publishers(model, queue, cluster);
}

/// A leader that uses CEL may be about to leave the cluster, and its follower must wait to see.
fn mark_with_leaders(model: &Model, queue: &mut SchedulingQueue, id: PlacementId, cluster: ClusterId) {
    let leaders = model.cache.placements[id].leaders.iter().copied().filter(|&leader| {
        !model.placements[leader].policy().expressions.is_empty()
            && model.cache.placements[leader].has_published(cluster)
    });
    leaders.chain([id]).for_each(|id| queue.mark(model, id));
}

pub fn set_scores(model: &mut Model, queue: &mut SchedulingQueue, key: &Key, scores: Option<ScoreSet>) {
    let cluster = model.cache.intern(&key.namespace);
    model.cache.set_scores(cluster, &key.name, scores);
    model.outputs.invalidate(&model.cache, cluster, &Changed::Scores(&key.name));
    refresh_scores(model, queue, cluster);
}

pub fn refresh_scores(model: &mut Model, queue: &mut SchedulingQueue, cluster: ClusterId) {
    queue.finish_sweep_of(model, cluster);
    let now = model.now.wall;
    model.timers.wall.set(Timer::ScoreExpiry(cluster), model.cache.next_score_change(cluster, now));
    let mut rival = Rival::new(&model.cache, cluster);
    for ScoreChange { column, old, has_new_lapse } in
        model.cache.refresh_scores(cluster, now).into_iter().filter(|_| model.leading)
    {
        let columns = &model.cache.columns;
        let came_or_went = old.is_some() != columns[column].present.contains(cluster);
        let moved = old.unwrap_or(0) != columns[column].value(cluster);
        for &id in columns.users(column) {
            let minds_presence =
                || model.placements[id].specs.iter().any(|it| filters::read(&it.policy, Input::ScorePresence));
            let minds_lapse = || model.cache.placements[id].has_published(cluster) || queue.invalidator().is_held(id);
            if (has_new_lapse && minds_lapse()) || (came_or_went && minds_presence()) {
                queue.suspect(model, id, cluster, ClusterChange::Facts);
            } else if moved {
                queue.suspect_score(model, id, &mut rival);
            }
        }
        if came_or_went {
            lost::hurry_publishers(model, queue, cluster);
        }
    }
}

pub fn set_cluster_set(
    model: &mut Model,
    queue: &mut SchedulingQueue,
    name: &Name,
    spec: Option<&api::ManagedClusterSetSpec>,
) {
    let before = candidates_where(model, |namespace| model.cache.sets.is_bound(namespace, name));
    if model.cache.set_cluster_set(name, spec) {
        rescope(model, queue, before);
    }
}

pub fn set_binding(model: &mut Model, queue: &mut SchedulingQueue, key: &Key, exists: bool) {
    if model.cache.sets.set_binding(&key.namespace, &key.name, exists) {
        let affected = candidates_where(model, |namespace| *namespace == *key.namespace);
        // The state names the bindings in use.
        let is_in_use = |sets: &BTreeSet<String>| sets.is_empty() || sets.contains(&*key.name);
        let users = affected.iter().filter(|(id, _)| is_in_use(&model.placements[*id].policy().cluster_sets));
        users.for_each(|&(id, _)| queue.mark(model, id));
        rescope(model, queue, affected);
    }
}

/// The placements in some namespaces, each with the candidates that its present scope gives.
fn candidates_where(model: &Model, wanted: impl Fn(&str) -> bool) -> Vec<(PlacementId, Bits)> {
    let placements = model.placements.iter().filter(|(_, placement)| wanted(&placement.key.namespace));
    placements.map(|(id, placement)| (id, model.cache.sets.candidates(&placement.specs.applied.scope))).collect()
}

fn rescope(model: &mut Model, queue: &mut SchedulingQueue, before: Vec<(PlacementId, Bits)>) {
    for (id, had) in before {
        let placement = &mut model.placements[id];
        let (old, has_edit) = (placement.specs.applied.scope.clone(), placement.specs.edit.is_some());
        for compiled in placement.specs.iter_mut() {
            compiled.scope = model.cache.sets.scope(&placement.key.namespace, &compiled.policy.cluster_sets);
        }
        match has_edit || queue.invalidator().scope_matters(&model.context(id), &old, &had) {
            true => queue.mark(model, id),
            // A new candidate may need a CEL verdict that only the placement's turn asks for.
            false => queue.enqueue(id),
        }
    }
}

/// What the cache has of a kind.
pub fn known_keys(cache: &Cache, kind: Kind) -> Vec<Key> {
    let key = |(namespace, name): (&str, &str)| Key::new(namespace, name);
    match kind {
        Kind::ManagedCluster => cache.present.iter().map(|id| Key::new("", cache.name(id))).collect(),
        Kind::ManagedClusterSet => cache.sets.names().map(|name| Key::new("", name)).collect(),
        Kind::ManagedClusterSetBinding => {
            cache.sets.bindings().map(|(namespace, name)| key((namespace, name))).collect()
        }
        Kind::AddOnPlacementScore => cache.score_objects().map(key).collect(),
        Kind::Placement | Kind::PlacementDecision => Vec::new(),
    }
}
