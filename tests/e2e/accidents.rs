//! With no flags, routine accidents take no running copy away.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::settings::expect_metric;
use crate::support::*;

const PLACEMENTS: usize = 30;
const AWAITS_APPROVAL: &str = "True/TooManyRemovals";

fn of_env(env: &str) -> Value {
    json!({"predicates": [label_predicate(json!({"env": env}))]})
}

fn key(number: usize) -> String {
    format!("app/p{number:02}")
}

fn clusters_of(decision: &Value) -> BTreeSet<String> {
    let entries = decision["status"]["decisions"].as_array().into_iter().flatten();
    entries.map(|entry| entry["clusterName"].as_str().unwrap().to_owned()).collect()
}

fn decided(hub: &Hub) -> BTreeMap<String, BTreeSet<String>> {
    hub.list(DECISION, "app").iter().map(|it| (key_of(it), clusters_of(it))).collect()
}

#[track_caller]
fn expect_holds(hub: &Hub, verdict: &str, expected: impl Fn(usize) -> bool) {
    let (status, reason) = verdict.split_once('/').unwrap();
    let is_held = |it: &Value| it["type"] == HELD && it["status"] == status && it["reason"] == reason;
    let has_hold = |it: &&Value| it["status"]["conditions"].as_array().is_some_and(|all| all.iter().any(is_held));
    eventually(&format!("the holds {verdict}"), || {
        let count = hub.list(PLACEMENT, "app").iter().filter(has_hold).count();
        if expected(count) { Ok(()) } else { Err(count) }
    });
}

/// Twenty placements have two of the first eight clusters, which a fresh start would spread over all twelve. Ten have all.
fn settle(hub: &Hub) -> Process {
    let in_prod = |name: &String| cluster(name).in_set("prod").label("env", "prod");
    let counted = |number| placement(&key(number), of_env("prod")).with(json!({"spec": {"numberOfClusters": 2}}));
    let expect_entries = |count: usize| eventually_eq("the entries", || decided(hub).values().flatten().count(), count);
    hub.create_all([set("prod"), binding("app", "prod")]);
    hub.create_all(cluster_names(0..8).iter().map(in_prod).chain((0..20).map(counted)));
    let controller = controller(hub, &[]);
    expect_entries(40);
    hub.create_all(cluster_names(8..12).iter().map(in_prod));
    hub.create_all((20..PLACEMENTS).map(|number| placement(&key(number), of_env("prod"))));
    expect_entries(160);
    controller
}

/// Runs the accident, and then checks every write to a decision that it led to.
fn removes_nothing(accident: impl FnOnce(&Hub, Process) -> Process) {
    let hub = hub();
    let controller = settle(&hub);
    let (before, writes) = (decided(&hub), Arc::new(Mutex::new(Vec::new())));
    let seen = Arc::clone(&writes);
    let watch = hub.watch(&DECISION.collection(""), move |change: Change<Value>, _| {
        if let Change::Applied(decision) = change {
            seen.lock().unwrap().push(decision);
        }
    });
    let _watch = watch.unwrap();
    let controller = accident(&hub, controller);

    // Its decision shows that the controller is at work, and that the watch has caught up.
    expect_metric(&hub, &controller, "placewright_queue_depth 0");
    hub.create(placement("witness/last", json!({})));
    eventually("the last write", || writes.lock().unwrap().iter().any(|it| key_of(it).starts_with("witness/")));
    for decision in writes.lock().unwrap().iter().filter(|it| !it["status"].is_null()) {
        assert!(before.get(&key_of(decision)).is_none_or(|had| had.is_subset(&clusters_of(decision))), "{decision:#}");
    }
    assert_eq!(decided(&hub), before);
}

fn stop(controller: Process) {
    controller.terminate();
    assert!(controller.wait().success());
}

#[test]
fn a_typo_in_a_selector_a_label_or_a_set() {
    removes_nothing(|hub, controller| {
        let select = |env| [0, 29].map(|number| hub.patch(PLACEMENT, &key(number), json!({"spec": of_env(env)})));
        select("prd");
        expect_holds(hub, AWAITS_APPROVAL, |count| count == 2);
        select("prod");
        expect_holds(hub, AWAITS_APPROVAL, |count| count == 0);

        let label = |env| {
            ["c000", "c001", "c002", "c003"]
                .map(|name| hub.patch(CLUSTER, name, json!({"metadata": {"labels": {"env": env}}})))
        };
        label("prd");
        expect_holds(hub, AWAITS_APPROVAL, |count| count > 10);
        label("prod");
        expect_holds(hub, AWAITS_APPROVAL, |count| count == 0);

        hub.delete(SET, "prod");
        expect_holds(hub, AWAITS_APPROVAL, |count| count == PLACEMENTS);
        hub.create(set("prod"));
        expect_holds(hub, AWAITS_APPROVAL, |count| count == 0);
        controller
    });
}

#[test]
fn a_control_plane_that_restarts_and_a_hub_that_is_cut_off() {
    removes_nothing(|hub, controller| {
        let fall_silent = |name: &str, key: &str, seconds_ago: i64| {
            let time = seconds_from_now(-seconds_ago);
            let taint = json!({"key": format!("{GROUP}/{key}"), "effect": "NoSelect", "timeAdded": time});
            hub.patch(CLUSTER, name, json!({"spec": {"taints": [taint]}}));
        };
        fall_silent("c000", "unavailable", 0);
        expect_holds(hub, "True/Unreachable", |count| count > 10);
        become_available(hub, "c000");
        expect_holds(hub, "True/Unreachable", |count| count == 0);

        let (all, before) = (cluster_names(0..12), decided(hub));
        all.iter().for_each(|name| fall_silent(name, "unreachable", 0));
        expect_holds(hub, "True/Unreachable", |count| count == PLACEMENTS);
        // Instead of waiting until the grace is over.
        all.iter().for_each(|name| fall_silent(name, "unreachable", 600));
        expect_metric(hub, &controller, "placewright_outage_brake 1");
        consistently("the decisions stand", Duration::from_millis(500), || decided(hub) == before);
        all.iter().for_each(|name| become_available(hub, name));
        expect_holds(hub, "True/Unreachable", |count| count == 0);
        controller
    });
}

#[test]
fn a_typo_while_no_controller_runs_and_a_restore() {
    removes_nothing(|hub, first| {
        let is_recorded = |it: &Value| {
            let record = it["metadata"]["annotations"]["placewright/clusters"].as_str();
            record.is_some_and(|record| clusters_of(it).iter().all(|name| record.contains(name)))
        };
        eventually("the record", || hub.list(DECISION, "app").iter().all(is_recorded));
        let kinds = [(CLUSTER, ""), (SET, ""), (BINDING, "app"), (PLACEMENT, "app"), (DECISION, "app")];
        let backup = kinds.map(|(kind, namespace)| hub.list(kind, namespace));

        stop(first);
        [0, 29].iter().for_each(|&number| _ = hub.patch(PLACEMENT, &key(number), json!({"spec": of_env("prd")})));
        let second = controller(hub, &[]);
        expect_holds(hub, AWAITS_APPROVAL, |count| count == 2);

        stop(second);
        for (kind, namespace) in kinds {
            hub.call("DELETE", &kind.collection(namespace), None).unwrap();
        }
        // A backup tool keeps no status, and nothing that a server assigns.
        hub.create_all(backup.into_iter().flatten().map(|mut object| {
            let assigned = ["uid", "resourceVersion", "ownerReferences", "managedFields", "creationTimestamp"];
            object["metadata"].as_object_mut().unwrap().retain(|field, _| !assigned.contains(&field.as_str()));
            object.as_object_mut().unwrap().remove("status");
            object
        }));
        let third = controller(hub, &[]);
        let is_decided = |it: &Value| it["status"]["conditions"].is_array();
        eventually("every status", || hub.list(PLACEMENT, "app").iter().all(is_decided));
        third
    });
}
