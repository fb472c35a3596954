//! What docs/scheduling.md promises, as a user sees it.

mod decisions;
mod language;
mod manual;
mod misconfiguration;
mod neighbours;
mod outage;
mod ownership;
mod pacing;
mod recipes;
mod status;

use std::time::Duration;

use crate::support::*;
use crate::trial::metric;

const ALL_SCHEDULED: &str = "True/AllDecisionsScheduled";
/// For tests that aren't about the rate limit.
const UNPACED: &str = "--max-updates-per-minute=60000";
/// How long a test looks for a write that must not come, once the controller has shown that it saw the cause.
const A_MOMENT: Duration = Duration::from_millis(500);

/// Waits until a condition of the placement's present spec has this verdict, and gives its message.
#[track_caller]
fn expect_verdict(hub: &Hub, placement: &str, condition_type: &str, verdict: &str) -> String {
    let generation = hub.get(PLACEMENT, placement)["metadata"]["generation"].clone();
    eventually(&format!("{condition_type} of {placement} is {verdict}"), || {
        let condition = hub.condition(placement, condition_type);
        let text = |field: &str| condition[field].as_str().unwrap_or_default();
        let found = format!("{}/{}", text("status"), text("reason"));
        if found == verdict && condition["observedGeneration"] == generation {
            Ok(text("message").to_owned())
        } else {
            Err(condition)
        }
    })
}

/// Waits for the message of `PlacementSatisfied`.
#[track_caller]
fn expect_message(hub: &Hub, placement: &str, message: &str) {
    eventually_eq(placement, || hub.condition(placement, SATISFIED)["message"].clone(), message);
}

/// The placement's Events, oldest first, as `Normal DecisionCreate: Added a`.
fn events(hub: &Hub, placement: &str) -> Vec<String> {
    let (namespace, name) = split_key(placement);
    let describe = |event: Value| {
        let [kind, reason, message] = ["type", "reason", "message"].map(|field| event[field].as_str().unwrap());
        format!("{kind} {reason}: {message}")
    };
    hub.list(EVENT, namespace)
        .into_iter()
        .filter(|event| event["involvedObject"]["name"] == name)
        .map(describe)
        .collect()
}

/// Waits for an Event that starts like this.
#[track_caller]
fn expect_event(hub: &Hub, placement: &str, start: &str) {
    eventually(&format!("{placement} has the Event {start}"), || {
        let events = events(hub, placement);
        if events.iter().any(|event| event.starts_with(start)) { Ok(()) } else { Err(events) }
    });
}

/// Waits for the value of `placewright_<series>`.
#[track_caller]
fn expect_metric(hub: &Hub, controller: &Process, series: &str, value: u32) {
    eventually_eq(series, || metric(hub, controller, &format!("placewright_{series}")), f64::from(value));
}

/// Waits for the decision's entries, each as `a` or, with a score, `a=10`.
#[track_caller]
fn expect_entries(hub: &Hub, placement: &str, entries: &[&str]) {
    let describe = |(name, score): (String, Option<i64>)| score.map_or(name.clone(), |score| format!("{name}={score}"));
    let found = || hub.decision_state(placement).entries().into_iter().map(describe).collect::<Vec<_>>();
    eventually_eq(placement, found, entries);
}

/// Waits for the decision's objects, each as `<group index> <group name>: <clusters>`.
#[track_caller]
fn expect_objects(hub: &Hub, placement: &str, objects: &[&str]) {
    let describe = |object: Decision| {
        let clusters: Vec<_> = object.entries.into_iter().map(|(name, _)| name).collect();
        format!("{} {}: {}", object.group_index.unwrap(), object.group_name, clusters.join(" "))
    };
    let found = || hub.decision_state(placement).objects.into_iter().map(describe).collect::<Vec<_>>();
    eventually_eq(placement, found, objects);
}

/// Clusters with the score `usage/free`, in a set that the namespace `app` may use.
fn scored_fleet(hub: &Hub, scores: &[(&str, i64)]) {
    bind_all(hub, &["app"]);
    hub.create_all(scores.iter().flat_map(|&(name, free)| [cluster(name), score(name, "usage", &[("free", free)])]));
}

fn set_free(hub: &Hub, cluster: &str, free: i64) {
    hub.set_scores(cluster, "usage", &[("free", free)]);
}

/// A placement that ranks by `usage/free` alone.
fn by_free(key: &str, spec: Value) -> Object {
    let policy = json!({"mode": "Exact", "configurations": [addon_prioritizer("usage", "free", 1)]});
    placement(key, json!({"prioritizerPolicy": policy})).with(json!({"spec": spec}))
}

fn respecify(hub: &Hub, placement: &str, spec: Value) {
    hub.patch(PLACEMENT, placement, json!({"spec": spec}));
}

fn annotate(hub: &Hub, placement: &str, annotations: Value) {
    hub.patch(PLACEMENT, placement, json!({"metadata": {"annotations": annotations}}));
}

/// Waits until the controller has seen every change to clusters so far. The namespace must be able to use this cluster.
#[track_caller]
fn catch_up(hub: &Hub, namespace: &str, cluster: &str) {
    let version = hub.get(CLUSTER, cluster)["metadata"]["resourceVersion"].take();
    let (key, labels) = (format!("{namespace}/witness"), json!({"witness": version}));
    hub.patch(CLUSTER, cluster, json!({"metadata": {"labels": labels}}));
    hub.create(placement(
        &key,
        json!({"predicates": [label_predicate(labels)], "tolerations": [{"operator": "Exists"}]}),
    ));
    expect_verdict(hub, &key, SATISFIED, ALL_SCHEDULED);
    remove(hub, &key);
}

/// Deletes a placement and, as the garbage collector would, its decisions.
fn remove(hub: &Hub, placement: &str) {
    hub.delete(PLACEMENT, placement);
    hub.decisions(placement).iter().for_each(|object| hub.delete(DECISION, &key_of(object)));
}
