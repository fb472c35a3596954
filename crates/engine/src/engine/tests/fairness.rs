//! No stream of changes for some placements keeps the others from their turn, or a lost cluster in a decision.

use api::Kind;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::engine::scheduler::BATCH;
use crate::engine::{Event, Key, Settings};
use crate::offline::DryRun;
use crate::schedule::Untimed;

fn named(namespace: &str, name: &str, spec: Value) -> Value {
    json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

/// Each change of c1's score calls for an evaluation of these many placements.
fn busy_hub(placements: usize) -> DryRun {
    let mut hub = DryRun::new(Settings::default(), Timestamp::UNIX_EPOCH);
    let everything = json!({"clusterSelector": {"selectorType": "LabelSelector", "labelSelector": {}}});
    hub.put(Kind::ManagedClusterSet, named("", "all", everything)).unwrap();
    hub.put(Kind::ManagedClusterSetBinding, named("app", "all", json!({}))).unwrap();
    for name in ["c0", "c1", "c2"] {
        let mut cluster = named("", name, json!({}));
        cluster["metadata"]["labels"] = json!({"name": name});
        hub.put(Kind::ManagedCluster, cluster).unwrap();
    }
    let add_on = json!({"type": "AddOn", "addOn": {"resourceName": "usage", "scoreName": "cpu"}});
    // With `minClusters` there is no boundary.
    let busy = json!({
        "numberOfClusters": 1,
        "prioritizerPolicy": {"mode": "Exact", "configurations": [{"scoreCoordinate": add_on}]},
        "preferences": [{"minClusters": 2}],
    });
    for number in 0..placements {
        hub.put(Kind::Placement, named("app", &format!("busy-{number}"), busy.clone())).unwrap();
    }
    hub.send(Event::Lead);
    hub.settle();
    hub
}

fn lower_score(hub: &mut DryRun, by: i32) {
    let mut score = named("c1", "usage", json!(null));
    score["status"] = json!({"scores": [{"name": "cpu", "value": -by}]});
    hub.put(Kind::AddOnPlacementScore, score).unwrap();
}

fn taint(hub: &mut DryRun, name: &str) {
    let mut cluster = hub.store.get(Kind::ManagedCluster, &Key::new("", name)).unwrap();
    cluster["spec"]["taints"] = json!([{"key": "down", "effect": "NoSelect"}]);
    hub.put(Kind::ManagedCluster, cluster).unwrap();
}

#[test]
fn the_last_placement_is_evaluated_while_scores_keep_the_first_ones_busy() {
    let mut hub = busy_hub(BATCH);
    hub.put(Kind::Placement, named("app", "last", json!({}))).unwrap();
    for by in 1..=3 {
        lower_score(&mut hub, by);
        assert!(hub.engine.step(hub.now, &Untimed), "the batch was not full");
    }
    assert_eq!(hub.engine.next_request().map(|request| request.key), Some(Key::new("app", "last-decision-1")));
}

#[test]
fn a_lost_cluster_is_removed_before_any_other_placement_is_evaluated() {
    for takes_over in [false, true] {
        let mut hub = busy_hub(3);
        let selector = json!({"requiredClusterSelector": {"labelSelector": {"matchLabels": {"name": "c2"}}}});
        hub.put(Kind::Placement, named("app", "last", json!({"predicates": [selector]}))).unwrap();
        hub.settle();
        if takes_over {
            hub.send(Event::StandBy);
        }
        lower_score(&mut hub, 1);
        taint(&mut hub, "c2");
        if takes_over {
            hub.send(Event::Lead);
        }
        hub.engine.step(hub.now, &Untimed);
        let waiting = hub.engine.model.placements.ids().filter(|&id| hub.engine.queue.has_work(id));
        assert_eq!(waiting.count(), 3);
        assert_eq!(hub.engine.next_request().map(|request| request.key), Some(Key::new("app", "last-decision-1")));
    }
}

#[test]
fn a_removal_that_is_ready_waits_for_no_new_score() {
    let mut hub = busy_hub(1);
    taint(&mut hub, "c0");
    hub.engine.step(hub.now, &Untimed);
    lower_score(&mut hub, 1);
    assert_eq!(hub.engine.next_request().map(|request| request.key), Some(Key::new("app", "busy-0-decision-1")));
}
