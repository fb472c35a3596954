//! Each of the engine's parts by itself, over a model and with no engine.

use std::num::NonZeroU32;
use std::time::Duration;

use api::Kind;
use serde_json::{Value, json};

use crate::cache::{Id, PlacementId, Verdict};
use crate::engine::affinity::AffinityGraph;
use crate::engine::cel::{self, CelJobs, Gaps};
use crate::engine::decisions::{DecisionCache, ObjectChange};
use crate::engine::limits::RateLimits;
use crate::engine::model::Model;
use crate::engine::placements::ActiveState;
use crate::engine::queue::{Blocked, SchedulingQueue};
use crate::engine::readiness::WaitList;
use crate::engine::specs::Specs;
use crate::engine::writer::{Progress, Writer};
use crate::engine::{Admit, Key, Lane, Settings, UpdateKind, Verb, changes, update};
use crate::invalidate::ClusterChange;

const SECOND: Duration = Duration::from_secs(1);

fn wire(name: &str, spec: &Value, annotations: Value) -> api::Placement {
    let metadata = json!({"namespace": "app", "name": name, "uid": name, "annotations": annotations});
    serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
}

/// Placements named `p0`, `p1` and so on, all queued, and the one cluster `c`.
fn model_with<const N: usize>(specs: [Value; N]) -> (Model, SchedulingQueue, [PlacementId; N]) {
    let (mut model, mut queue) = (Model::new(Settings::default()), SchedulingQueue::default());
    model.leading = true;
    let cluster = json!({"metadata": {"name": "c", "labels": {api::CLUSTER_SET_LABEL: "set"}}});
    changes::put_cluster(
        &mut model,
        &mut queue,
        serde_json::from_value(cluster.clone()).unwrap(),
        cluster.to_string().into(),
    );
    changes::set_cluster_set(&mut model, &mut queue, &"set".into(), Some(&Default::default()));
    changes::set_binding(&mut model, &mut queue, &Key::new("app", "set"), true);
    model.cache.sort_names();
    let ids = std::array::from_fn(|index| {
        let wire = wire(&format!("p{index}"), &specs[index], json!({}));
        let id = model.add_placement(&Key::of(&wire.metadata), &wire.metadata);
        model.placements[id].replace(wire, &Settings::default());
        let Model { placements, cache, settings, now, .. } = &mut model;
        let specs = Specs::compile(
            &placements[id].object,
            &Default::default(),
            &Default::default(),
            settings,
            cache,
            id,
            now.wall,
        );
        placements.set_specs(id, specs);
        queue.reset(&model, id);
        id
    });
    (model, queue, ids)
}

#[test]
fn a_placement_that_is_left_alone_stays_active_until_its_last_write_is_known() {
    let (mut model, _, [id]) = model_with([json!({})]);
    let state = &mut model.placements[id];
    state.activate(ActiveState::default(), &Default::default());
    let edit = state.replace(wire("p0", &json!({}), json!({api::DISABLE_ANNOTATION: "true"})), &Settings::default());
    assert_eq!(
        (edit.changed_hands, edit.intent, state.is_ours(), state.active().is_some()),
        (true, false, false, true)
    );
    state.deactivate();
    assert_eq!((state.is_ours(), state.active().is_some()), (false, false));
}

#[test]
fn the_queue_serves_by_priority_and_each_placement_once() {
    let (mut model, mut queue, [low, high]) = model_with([json!({}), json!({})]);
    model.cache.placements[high].priority = 1;
    queue.reorder();
    queue.mark(&model, low);
    assert_eq!([(); 3].map(|()| queue.pop(&model)), [Some(high), Some(low), None]);
    assert!(queue.take_work(&model, low) && !queue.has_work(low));

    // Without a last evaluation, as when it is misconfigured, any change but a score's calls for another.
    let cluster = model.cache.id("c").unwrap();
    queue.suspect(&model, low, cluster, ClusterChange::Score);
    assert_eq!(queue.pop(&model), None);
    queue.suspect(&model, low, cluster, ClusterChange::Facts);
    assert_eq!(queue.pop(&model), Some(low));
}

#[test]
fn the_affinity_graph_lends_priority_and_finds_cycles() {
    let following =
        |name: &str, priority: i32| json!({"priority": priority, "affinity": {"with": [{"placement": name}]}});
    let (mut model, mut queue, ids) =
        model_with([json!({}), following("p0", 1), following("p1", 7), following("p3", 2)]);
    let mut graph = AffinityGraph::default();
    for id in ids {
        graph.note(&model, id);
        graph.reprioritize(&mut model, &mut queue, id);
    }
    graph.relink(&mut model, &mut queue);
    assert_eq!(ids.map(|id| model.cache.placements[id].priority), [7, 7, 7, 2]);
    assert_eq!(ids.map(|id| model.placements[id].in_cycle), [false, false, false, true]);
}

#[test]
fn cel_jobs_compile_and_then_evaluate_one_at_a_time() {
    let selector = json!({"celSelector": {"celExpressions": ["managedCluster.metadata.name == 'c'"]}});
    let (mut model, mut queue, [id]) = model_with([json!({"predicates": [{"requiredClusterSelector": selector}]})]);
    let mut jobs = CelJobs::default();
    for _ in ["compile", "evaluate"] {
        assert!(
            cel::gaps(&model.context(id), model.outputs.sheet(id, &Default::default()), &mut jobs).unwrap().unknown
        );
        let job = jobs.next(&mut model, Lane::Quick).unwrap();
        assert!(jobs.next(&mut model, Lane::Quick).is_none());
        jobs.finish(&mut model, &mut queue, job.run(), |_| false);
    }
    assert!(!cel::gaps(&model.context(id), model.outputs.sheet(id, &Default::default()), &mut jobs).unwrap().outdated);
    let expression = &model.cache.expressions[model.placements[id].policy().expressions[0].id];
    assert_eq!(expression.verdict(model.cache.id("c").unwrap()), Verdict::True);
}

#[test]
fn the_wait_list_goes_ahead_with_old_verdicts_but_never_without_any() {
    for (unknown, later) in [(false, Ok(true)), (true, Err(Blocked::Verdicts))] {
        let ((mut model, mut queue, [id]), mut list) = (model_with([json!({})]), WaitList::default());
        let gaps = || Gaps { unknown, outdated: true, ..Gaps::default() };
        assert_eq!(list.admit(&mut model, &mut queue, id, gaps()), Err(Blocked::Verdicts));
        model.now.monotonic = model.now.monotonic + SECOND;
        assert_eq!(list.admit(&mut model, &mut queue, id, gaps()), later);
    }
}

#[test]
fn rate_limits_hold_an_update_for_its_own_wait_and_then_for_its_turn() {
    let ((mut model, _, [id]), mut limits) = (model_with([json!({})]), RateLimits::new(Some(NonZeroU32::MIN)));
    limits.add(&model, id);
    limits.note_update(id, model.now.monotonic);
    assert!(limits.try_acquire(&mut model, id, UpdateKind::Required));
    assert!(!limits.try_acquire(&mut model, id, UpdateKind::Membership) && limits.call_next(&mut model).is_none());
    model.now.monotonic = model.now.monotonic + SECOND;
    assert!(!limits.try_acquire(&mut model, id, UpdateKind::Membership));
    assert_eq!(limits.call_next(&mut model), Some(id));
    assert!(limits.try_acquire(&mut model, id, UpdateKind::Membership));
}

#[test]
fn the_decision_cache_drops_watch_events_that_are_older_than_a_reply() {
    let ((mut model, _, [id]), mut decisions) = (model_with([json!({})]), DecisionCache::default());
    let key = Key::new("app", "p0-decision-1");
    let at = |version: u64, index: &str| -> api::PlacementDecision {
        let labels = json!({api::DECISION_GROUP_INDEX_LABEL: index});
        let metadata = json!({"name": key.name, "resourceVersion": version.to_string(), "labels": labels});
        serde_json::from_value(json!({"metadata": metadata})).unwrap()
    };
    decisions.replied(&mut model, &key, Some(at(5, "0")));
    assert!(matches!(decisions.take_changes()[..], [ObjectChange::Content(owner, _, Some(_))] if owner == id));
    for (version, changes) in [(4, 0), (6, 1)] {
        decisions.watched(&mut model, key.clone(), version, Some(at(version, "1").into()));
        assert_eq!(decisions.take_changes().len(), changes);
    }
}

#[test]
fn the_writer_has_one_request_out_for_a_placement() {
    let (mut model, mut queue, [id]) = model_with([json!({})]);
    let (mut writer, mut decisions) = (Writer::default(), DecisionCache::default());
    let state = writer.add(&model, &decisions, id);
    assert_eq!(state.required, Some(update::Trigger::FirstDecision));
    let update = update::Update::new(update::Trigger::FirstDecision, model.now.wall, Default::default());
    model.placements[id].activate(ActiveState { update: Some(update), ..state }, &model.cache);
    assert_eq!(queue.pop(&model).map(Id::index), Some(0));

    assert!(matches!(writer.plan(&mut model, &decisions, id), Progress::Writing));
    writer.enqueue(&mut model, &decisions, id);
    let request = writer.next_request(&mut model, &mut decisions, &queue, Admit::Any).unwrap();
    assert!(matches!((request.kind, request.verb), (Kind::PlacementDecision, Verb::Create(_))));
    assert!(matches!(writer.plan(&mut model, &decisions, id), Progress::Idle));
    assert!(writer.land(request.id).is_some() && writer.land(request.id).is_none());
}
