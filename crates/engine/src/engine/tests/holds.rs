//! The holds that need no setting: the rate limit's, requests that don't fit, an outage, and a refused write.

use std::time::Duration;

use api::Kind;
use serde_json::{Value, json};

use super::sim::*;
use crate::engine::Settings;

fn asking(cpu: i64, number: usize) -> Value {
    json!({"numberOfClusters": number, "resourceRequests": {"cpu": cpu.to_string()}})
}

#[test]
fn one_taint_releases_no_other_move() {
    let mut sim = Sim::with_clusters(5, Settings::default());
    let slow = json!({"maxUpdatesPerMinute": 1, "scoreRateLimit": "0s"});
    sim.place("best", with(with(by_score(), slow.clone()), json!({"numberOfClusters": 2, "sortBy": "Score"})));
    sim.place("all", slow);
    sim.settle();
    [("c1", 1), ("c3", 30), ("c4", 40)].into_iter().for_each(|(cluster, score)| sim.score(cluster, score));
    sim.join("c5", "east", 8);
    sim.wait(10.0);
    sim.taint("c0", Some("maintenance"));
    sim.wait(59.0);
    assert_eq!([sim.decision("best"), sim.decision("all")], ["c1 c4", "c1 c2 c3 c4"]);
    assert_eq!(sim.object("best-decision-1")["status"]["decisions"][1]["score"], 0);
    assert_eq!(sim.hold("best"), None);
    sim.wait(1.0);
    assert_eq!([sim.decision("best"), sim.decision("all")], ["c3 c4", "c1 c2 c3 c4 c5"]);
    sim.assert_right_at_rest();
}

#[test]
fn asking_for_more_waits_for_room_and_costs_nothing() {
    let port = json!({"exclusiveKeys": ["port"]});
    for more in [asking(6, 2), with(asking(2, 2), port.clone())] {
        let mut sim = Sim::with_clusters(2, Settings::default());
        sim.place("web", asking(2, 2));
        sim.place("other", with(asking(4, 1), port.clone()));
        sim.wait(1.0);
        let state = sim.state("web");
        sim.place("web", more);
        sim.assert_right_at_rest();
        assert_eq!((&*sim.decision("web"), sim.held_for("web")), ("c0 c1", "RequestsNotGranted"));
        assert_eq!(sim.state("web"), state);

        // It goes on by the applied spec.
        sim.join("c2", "east", 2);
        sim.taint("c1", Some("maintenance"));
        sim.assert_right_at_rest();
        assert_eq!(sim.decision("web"), "c0 c2");

        sim.taint("c1", None);
        sim.delete_whole("other");
        sim.assert_right_at_rest();
        assert_eq!(sim.held_for("web"), "");
        assert_ne!(sim.state("web"), state);
    }
}

#[test]
fn a_sticky_placement_grows_only_where_it_is_unless_it_is_rebalanced() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    let sticky = |cpu| with(asking(cpu, 1), json!({"sticky": true}));
    sim.place("db", sticky(8));
    sim.wait(1.0);
    sim.join("c1", "east", 16);
    sim.place("db", sticky(12));
    sim.assert_right_at_rest();
    assert_eq!((&*sim.decision("db"), sim.held_for("db")), ("c0", "RequestsNotGranted"));
    sim.annotate("db", api::REBALANCE_ANNOTATION, Some("1"));
    sim.assert_right_at_rest();
    assert_eq!((&*sim.decision("db"), sim.held_for("db")), ("c1", ""));
}

#[test]
fn growth_preempts_only_if_that_is_enough() {
    for (blocker_priority, expected) in [(0, ""), (9, "RequestsNotGranted")] {
        let mut sim = Sim::with_clusters(2, Settings::default());
        let web = |cpu| with(asking(cpu, 2), json!({"priority": 5, "preemptionPolicy": "PreemptLowerPriority"}));
        sim.place("web", web(2));
        sim.place("low", asking(6, 1));
        sim.place("blocker", with(asking(6, 1), json!({"priority": blocker_priority})));
        sim.wait(1.0);
        sim.place("web", web(4));
        sim.assert_right_at_rest();
        assert_eq!((&*sim.decision("web"), sim.held_for("web")), ("c0 c1", expected));
        assert_eq!(sim.decision("low").is_empty(), expected.is_empty());
    }
}

#[test]
fn a_restore_changes_no_holder() {
    for owner in [
        json!(null),
        json!([{"apiVersion": Kind::Placement.api_version(), "kind": "Placement", "name": "running", "uid": "old", "controller": true}]),
    ] {
        let mut sim = Sim::with_clusters(1, Settings::default());
        for name in ["running", "queued"] {
            sim.place(name, asking(8, 1));
            sim.wait(1.0);
        }
        sim.meddle("running-decision-1", json!({"metadata": {"ownerReferences": owner}}));
        sim.meddle("queued-decision-1", json!({"metadata": {"ownerReferences": null}}));
        ["running", "queued"].iter().for_each(|name| sim.delete(name));
        sim.place("queued", asking(8, 1));
        sim.restart();
        if owner.is_null() {
            sim.wait(1.0);
            assert_eq!(sim.decision("queued"), "");
        }
        sim.hub.now += Duration::from_secs(1);
        sim.place("running", asking(8, 1));
        sim.assert_right_at_rest();
        assert_eq!([sim.decision("running"), sim.decision("queued")], ["c0", ""]);
    }
}

#[test]
fn orphaning_frees_nothing_until_the_object_is_deleted() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    for name in ["running", "queued"] {
        sim.place(name, asking(8, 1));
        sim.wait(1.0);
    }
    // As the garbage collector does it, with the decision's watch the slower one.
    let finalizers = |sim: &mut Sim, list| {
        sim.hub.edit(Kind::Placement, &key("running"), |it| {
            json_patch::merge(it, &json!({"metadata": {"finalizers": list}}))
        });
    };
    sim.stalled_kinds.push(Kind::PlacementDecision);
    finalizers(&mut sim, json!(["orphan"]));
    sim.delete("running");
    sim.meddle("running-decision-1", json!({"metadata": {"ownerReferences": null}}));
    finalizers(&mut sim, json!(null));
    sim.wait(1.0);
    sim.stalled_kinds.clear();
    sim.wait(1.0);
    assert_eq!(sim.decision("queued"), "");
    sim.delete_object("running-decision-1");
    sim.wait(1.0);
    assert_eq!(sim.decision("queued"), "c0");
    sim.assert_nothing_is_left();
}

#[test]
fn a_cluster_that_a_grace_keeps_shows_in_the_status() {
    let mut sim = Sim::with_clusters(2, Settings::default());

    sim.place("web", json!({}));
    sim.settle();
    assert_eq!(sim.hub.view.placement(&key("web")).unwrap().status.as_ref().unwrap().conditions.len(), 2);
    sim.taint("c0", Some(api::UNREACHABLE_TAINT));
    sim.settle();
    let message = "Keeping the silent c0 for the grace, until 2026-01-01T00:03:00Z";
    assert_eq!((sim.held_for("web"), &*sim.hold("web").unwrap().message), ("Unreachable", message));
    sim.taint("c0", None);
    sim.settle();
    let conditions = &sim.hub.view.placement(&key("web")).unwrap().status.as_ref().unwrap().conditions;
    assert_eq!((&*conditions[2].status, &*conditions[2].reason), ("False", "NotHeld"));
}

#[test]
fn a_refused_write_is_quoted_in_the_status() {
    for clusters_before in [0, 1] {
        let mut sim = Sim::with_clusters(1, Settings::default());
        if clusters_before > 0 {
            sim.place("web", json!({}));
            sim.wait(1.0);
        }
        sim.refused.push(key("web-decision-1"));
        sim.join("c1", "east", 8);
        sim.place("web", json!({}));
        sim.wait(1.0);
        assert_eq!(sim.held_for("web"), "WriteRefused");
        assert!(sim.hold("web").unwrap().message.contains("denied by policy"));
        let status = sim.hub.view.placement(&key("web")).unwrap().status.as_ref().unwrap();
        assert_eq!(status.number_of_selected_clusters.unwrap_or(0), clusters_before);
        sim.refused.clear();
        sim.assert_right_at_rest();
        assert_eq!((&*sim.decision("web"), sim.held_for("web")), ("c0 c1", ""));
    }
}

#[test]
fn a_misconfigured_successor_keeps_the_room_of_the_object_that_it_adopts() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    for name in ["web", "db"] {
        sim.place(name, json!({"exclusiveKeys": ["port/443"]}));
        sim.wait(1.0);
    }
    sim.delete("web");
    sim.wait(1.0);
    assert_eq!([sim.decision("web"), sim.decision("db")], ["c0", ""]);
    sim.place("web", json!({}));
    sim.annotate("web", api::SPEC_ANNOTATION, Some("numberOfClustres: 1"));
    sim.assert_right_at_rest();
    assert_eq!([sim.decision("web"), sim.decision("db")], ["c0", ""]);
}
