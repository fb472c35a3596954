//! Whose objects are whose: adoption, repairs, names in use, and the rebalance that the first object records.

use std::time::Duration;

use api::Kind;
use serde_json::{Value, json};

use super::sim::*;
use crate::engine::Settings;

fn holding(clusters: &[&str]) -> Value {
    let entries = Value::from_iter(clusters.iter().map(|name| json!({"clusterName": name, "reason": ""})));
    json!({"status": {"decisions": entries}})
}

pub(super) fn anothers() -> Value {
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "x", "controller": true});
    with(holding(&["c9"]), json!({"metadata": {"ownerReferences": [owner], "labels": {api::PLACEMENT_LABEL: "web"}}}))
}

#[track_caller]
pub(super) fn assert_blocked_by(sim: &Sim, object: &str) {
    assert_eq!((sim.held_for("web"), sim.problem("web")), ("WriteRefused", None));
    assert!(sim.hold("web").unwrap().message.contains(object), "{:?}", sim.hold("web"));
}

fn hub_with(clusters: usize, spec: Value) -> Sim {
    let mut sim = Sim::with_clusters(clusters, Settings::default());
    sim.place("web", spec);
    sim.wait(1.0);
    sim
}

#[test]
fn unowned_objects_are_adopted_with_their_clusters_and_others_labels() {
    let mut sim = Sim::with_clusters(4, Settings::default());
    sim.meddle("web-decision-1", with(holding(&["c3"]), json!({"metadata": {"labels": {"team": "shop"}}})));
    sim.meddle(
        "web-decision-x",
        with(holding(&["c2"]), json!({"metadata": {"labels": {api::PLACEMENT_LABEL: "web"}}})),
    );
    sim.meddle("web-decision-7", anothers());
    sim.place("web", json!({"numberOfClusters": 2}));
    sim.assert_right_at_rest();
    assert_eq!(sim.decision("web"), "c2 c3");
    assert_eq!(sim.object("web-decision-1")["metadata"]["labels"]["team"], "shop");
    assert_eq!(sim.object("web-decision-x"), Value::Null);
    assert_eq!(sim.object("web-decision-7")["status"], anothers()["status"]);
}

#[test]
fn a_placement_made_anew_adopts_its_predecessors_objects() {
    let mut sim = hub_with(2, json!({"numberOfClusters": 1}));
    sim.taint("c0", Some("maintenance"));
    sim.settle();
    sim.taint("c0", None);
    let uid = sim.object("web-decision-1")["metadata"]["uid"].take();
    sim.delete("web");
    sim.place("web", json!({"numberOfClusters": 1}));
    sim.assert_right_at_rest();
    assert_eq!((&*sim.decision("web"), &sim.object("web-decision-1")["metadata"]["uid"]), ("c1", &uid));
}

#[test]
fn a_name_that_another_owns_blocks_the_write_until_it_is_free() {
    let mut sim = hub_with(2, json!({}));
    sim.meddle("web-decision-2", anothers());
    sim.place("web", in_groups_of(1));
    sim.assert_right_at_rest();
    assert_blocked_by(&sim, "web-decision-2");
    assert_eq!(sim.decision("web"), "c0 c1");
    sim.delete_object("web-decision-2");
    sim.assert_right_at_rest();
    assert_eq!(sim.object("web-decision-2")["status"], holding(&["c1"])["status"]);
}

/// The engine learns that another has the name only once it has decided on the edit.
fn edit_as_a_name_is_taken(sim: &mut Sim, object: &str, spec: Value) {
    sim.stalled_kinds.push(Kind::PlacementDecision);
    sim.meddle(object, anothers());
    sim.place("web", spec);
    sim.wait(1.0);
    sim.stalled_kinds.clear();
    sim.rest();
    assert_blocked_by(sim, object);
}

#[test]
fn a_new_cut_of_stable_groups_that_loses_a_name_halfway_is_made_once_that_is_free() {
    let stable = |size| with(in_groups_of(size), json!({"stableGroups": true}));
    for object in ["web-decision-1", "web-decision-3"] {
        let mut sim = hub_with(4, stable(2));
        edit_as_a_name_is_taken(&mut sim, object, stable(1));
        sim.delete_object(object);
        sim.assert_right_at_rest();
        assert_eq!(sim.object("web-decision-4")["status"], holding(&["c3"])["status"], "{object}");
    }
}

#[test]
fn a_move_that_loses_a_name_halfway_keeps_its_old_clusters_until_that_is_free() {
    let base = with(in_groups_of(1), json!({"resourceRequests": {"cpu": "1"}}));
    let mut sim = hub_with(5, with(base.clone(), json!({"numberOfClusters": 2})));
    (0..5).for_each(|number| sim.label(&format!("c{number}"), "tier", if number < 2 { "tin" } else { "gold" }));
    sim.rest();
    let gold = json!({"requiredClusterSelector": {"labelSelector": {"matchLabels": {"tier": "gold"}}}});
    edit_as_a_name_is_taken(&mut sim, "web-decision-3", with(base, json!({"predicates": [gold]})));
    sim.assert_right_at_rest();
    assert_eq!(sim.decision("web"), "c0 c1");
    sim.delete_object("web-decision-3");
    sim.assert_right_at_rest();
    assert_eq!(sim.decision("web"), "c2 c3 c4");
}

#[test]
fn a_name_too_long_for_a_label_gets_a_status_and_no_object() {
    let (mut sim, name) = (hub_with(1, json!({})), "x".repeat(64));
    sim.place(&name, json!({}));
    sim.assert_right_at_rest();
    assert!(sim.problem(&name).unwrap().contains("63"));
    assert_eq!(sim.hub.view.keys(Kind::PlacementDecision), [key("web-decision-1")]);
}

#[test]
fn repairs_back_off_with_one_warning_and_still_let_a_lost_cluster_go_at_once() {
    let mut sim = hub_with(2, json!({}));
    let mut repairs = 0;
    for _ in 0..600 {
        if sim.decision("web") == "c0 c1" {
            sim.meddle("web-decision-1", holding(&["c0"]));
            repairs += 1;
        }
        sim.wait(0.1);
    }
    assert!((5..15).contains(&repairs), "{repairs} repairs in a minute");
    assert_eq!((&*sim.decision("web"), sim.events("web", "DecisionConflict").len()), ("c0", 1));
    sim.taint("c0", Some("maintenance"));
    sim.settle();
    assert_eq!(sim.decision("web"), "c1");
    sim.assert_right_at_rest();
}

#[test]
fn others_own_labels_and_conditions_are_no_fight() {
    let mut sim = hub_with(1, json!({}));
    let writes = sim.writes.len();
    for round in 0..10 {
        sim.meddle("web-decision-1", json!({"metadata": {"labels": {"round": round.to_string()}}}));
        let condition = json!({"type": format!("Other{round}"), "status": "True"});
        sim.hub.edit(Kind::Placement, &key("web"), |it| {
            it["status"]["conditions"].as_array_mut().unwrap().push(condition)
        });
        sim.settle();
    }
    assert_eq!((sim.writes.len(), sim.events("web", "DecisionConflict").len()), (writes, 0));
}

#[test]
fn the_garbage_collector_is_not_fought_while_the_placements_watch_lags() {
    let mut sim = hub_with(1, json!({}));
    sim.stalled_kinds.push(Kind::Placement);
    sim.delete("web");
    sim.delete_object("web-decision-1");
    sim.wait(60.0);
    assert_eq!(sim.object("web-decision-1"), Value::Null);
    sim.stalled_kinds.clear();
    sim.assert_nothing_is_left();
}

#[test]
fn a_reply_that_a_list_has_overtaken_does_not_bring_back_a_deleted_object() {
    for writes in 1..=2 {
        let mut sim = Sim::with_clusters(1, Settings::default());
        sim.place("web", json!({}));
        sim.settle_within(writes);
        sim.delete_object("web-decision-1");
        sim.relist(Kind::PlacementDecision);
        sim.assert_right_at_rest();
    }
    let mut sim = hub_with(1, json!({}));
    sim.stalled_kinds.push(Kind::PlacementDecision);
    sim.join("c1", "east", 8);
    sim.lose_a_reply();
    sim.hub.now += Duration::from_secs(1);
    sim.serve_a_read();
    sim.delete_object("web-decision-1");
    sim.relist(Kind::PlacementDecision);
    sim.assert_right_at_rest();
}

#[test]
fn a_write_that_failed_does_not_excuse_the_same_change_by_someone_else() {
    let mut sim = hub_with(1, json!({}));
    sim.meddle("web-decision-2", json!({"metadata": {"finalizers": ["x"]}}));
    sim.failing.insert(key("web"), Some(Duration::from_secs(1)));
    sim.settle();
    sim.hub.now += Duration::from_secs(1);
    sim.serve_a_read();
    sim.answer(0);
    sim.delete_object("web-decision-2");
    sim.failing.clear();
    sim.assert_right_at_rest();
}

#[test]
fn late_echoes_of_its_own_writes_start_nothing() {
    let mut sim = hub_with(3, json!({}));
    sim.stalled_kinds = vec![Kind::PlacementDecision];
    for size in [1, 3, 2] {
        sim.place("web", in_groups_of(size));
        sim.settle();
    }
    sim.rest();
    let writes = sim.writes.len();
    sim.stalled_kinds.clear();
    sim.assert_right_at_rest();
    assert_eq!((sim.writes.len(), sim.reads), (writes, 0));
}

#[test]
fn groups_of_several_objects_are_recut_and_renamed_safely_with_a_crash_after_every_write() {
    let mut sim = hub_with(230, json!({}));
    let named = |name: &str, size| {
        let groups = json!({"decisionGroups": [{"groupName": name, "groupClusterSelector": {}}]});
        with(in_groups_of(size), json!({"decisionStrategy": {"groupStrategy": groups}}))
    };
    for spec in [named("canary", 230), named("prod", 110), json!({})] {
        sim.place("web", spec);
        while !sim.settle_within(1) {
            assert_eq!(sim.hub.view.union(&key("web")).len(), 230);
            assert!(sim.writes.len() < 100, "a new process undoes what the last one wrote");
            sim.restart();
        }
    }
    sim.assert_right_at_rest();
}

#[test]
fn a_rebalance_survives_a_crash_at_any_write_and_happens_once() {
    for writes in 0.. {
        let mut sim = hub_with(2, with(in_groups_of(1), json!({"numberOfClusters": 2})));
        sim.place("other", json!({"numberOfClusters": 2}));
        sim.settle();
        ["c2", "c3"].iter().for_each(|cluster| sim.join(cluster, "east", 8));
        sim.rest();
        assert_eq!(sim.decision("web"), "c0 c1");

        sim.annotate("web", api::REBALANCE_ANNOTATION, Some("1"));
        let finished = sim.settle_within(writes);
        sim.restart();
        sim.rest();
        assert_eq!(sim.decision("web"), "c2 c3");
        sim.delete("other");
        sim.assert_right_at_rest();
        assert_eq!(sim.decision("web"), "c2 c3");
        if finished {
            return;
        }
    }
}

#[test]
fn no_one_is_evicted_for_a_decision_whose_name_another_owns() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    let whole = json!({"numberOfClusters": 1, "resourceRequests": {"cpu": "8"}});
    sim.place("low", whole.clone());
    sim.meddle("web-decision-2", anothers());
    sim.wait(1.0);
    let greedy = json!({"numberOfClusters": 2, "priority": 1, "preemptionPolicy": "PreemptLowerPriority"});
    sim.place("web", with(with(whole, greedy), in_groups_of(1)));
    sim.rest();
    assert_eq!((&*sim.decision("low"), &*sim.decision("web"), sim.engine.gauges().preemptions), ("c0", "c1", 0));
    sim.delete_object("web-decision-2");
    sim.assert_right_at_rest();
    assert_eq!([sim.decision("low"), sim.decision("web")], ["", "c0 c1"]);
}

#[test]
fn a_misspelt_key_for_the_sets_removes_nothing() {
    let mut sim = hub_with(1, json!({"clusterSets": ["elsewhere"]}));
    for annotation in ["clusterSets: [east]", "cluster_sets: [east]"] {
        sim.annotate("web", api::SPEC_ANNOTATION, Some(annotation));
        sim.wait(1.0);
        assert_eq!(sim.decision("web"), "c0");
    }
    assert!(sim.problem("web").unwrap().contains("cluster_sets"));
}
