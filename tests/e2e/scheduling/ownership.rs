//! Which placements and which decision objects the controller writes, and which it leaves.

use super::*;

const SCHEDULER: &str = "placewright/scheduler";

fn decision(key: &str, cluster: &str) -> Object {
    object(DECISION, key).with(json!({"status": {"decisions": [{"clusterName": cluster, "reason": ""}]}}))
}

fn owned_by(api_version: &str, kind: &str, name: &str) -> Value {
    let owner = json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": "earlier", "controller": true});
    json!({"metadata": {"ownerReferences": [owner]}})
}

#[test]
fn annotations_say_whose_a_placement_is() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let new = |name: &str| placement(&format!("app/{name}"), json!({}));
    hub.create_all([
        cluster("a"),
        new("plain"),
        new("named").annotation(SCHEDULER, "placewright"),
        new("claimed").annotation(SCHEDULER, "placewright").annotation(DISABLE, "true"),
        new("disabled").annotation(DISABLE, "true"),
        new("other").annotation(SCHEDULER, "other").annotation(DISABLE, "true"),
        new("leaving").with(json!({"metadata": {"finalizers": ["example.com/hold"]}})),
    ]);
    hub.delete(PLACEMENT, "app/leaving");
    let expect_handled = |names: &[&str]| {
        let named = |object: &Value| object["metadata"]["name"].as_str().unwrap().to_owned();
        let written = || {
            let with_status = hub.list(PLACEMENT, "app").into_iter().filter(|object| !object["status"].is_null());
            let with_decision = hub.list(DECISION, "app").iter().map(named).collect::<Vec<_>>();
            (with_status.map(|object| named(&object)).collect::<Vec<_>>(), with_decision)
        };
        let each = |suffix: &str| names.iter().map(|name| format!("{name}{suffix}")).collect::<Vec<_>>();
        let expected = (each(""), each("-decision-1"));
        eventually_eq("what is written", written, expected.clone());
        consistently("nothing else is", A_MOMENT, || written() == expected);
    };

    let first = controller(&hub, &["--claimed-only"]);
    expect_handled(&["claimed"]);
    first.kill();
    let _second = controller(&hub, &[UNPACED]);
    expect_handled(&["claimed", "named", "plain"]);

    annotate(&hub, "app/claimed", json!({SCHEDULER: null}));
    annotate(&hub, "app/disabled", json!({DISABLE: null}));
    hub.expect_selected("app/disabled", &["a"]);
    hub.taint("a", "lost");
    hub.expect_selected("app/plain", &[]);
    consistently("what was given back stays as it was", A_MOMENT, || hub.selected("app/claimed") == ["a"]);
}

#[test]
fn stray_objects_are_adopted_and_edits_are_undone() {
    const WEB: &str = "app/web";
    const FIRST: &str = "app/web-decision-1";
    let hub = hub();
    bind_all(&hub, &["app"]);
    let label = format!("{GROUP}/placement");
    let foreign = || owned_by("v1", "ConfigMap", "theirs");
    hub.create_all([
        cluster("a"),
        cluster("b"),
        decision(FIRST, "b").label("team", "shop").annotation("note", "kept"),
        decision("app/web-decision-2", "b").with(owned_by(PLACEMENT.api_version, "Placement", "web")),
        decision("app/leftover", "b").label(&label, "web"),
        placement(WEB, json!({"numberOfClusters": 1})),
        placement("app/blocked", json!({})),
    ]);
    let theirs = [
        hub.create(decision("app/web-decision-3", "b").with(foreign())),
        hub.create(decision("app/blocked-decision-1", "b").with(foreign())),
    ];
    let _controller = controller(&hub, &[]);

    // A new placement would take `a`, which is first by name and in no decision.
    expect_verdict(&hub, WEB, SATISFIED, ALL_SCHEDULED);
    expect_objects(&hub, WEB, &["0 : b"]);
    assert_eq!((hub.find(DECISION, "app/web-decision-2"), hub.find(DECISION, "app/leftover")), (None, None));
    let metadata = hub.get(DECISION, FIRST)["metadata"].take();
    assert_eq!(metadata["ownerReferences"][0]["uid"], hub.get(PLACEMENT, WEB)["metadata"]["uid"]);
    assert_eq!([&metadata["labels"]["team"], &metadata["annotations"]["note"]], ["shop", "kept"]);

    let message = expect_verdict(&hub, "app/blocked", HELD, "True/WriteRefused");
    assert!(message.contains("blocked-decision-1") && message.contains("another owner"), "{message}");
    for object in theirs {
        assert_eq!(hub.get(DECISION, &key_of(&object)), object);
    }
    hub.delete(DECISION, "app/blocked-decision-1");
    hub.expect_selected("app/blocked", &["a", "b"]);

    let watcher = hub.watch_decisions(WEB);
    hub.delete(DECISION, FIRST);
    expect_objects(&hub, WEB, &["0 : b"]);
    let states = watcher.states();
    assert!(states.iter().flat_map(|state| &state.objects).all(|object| !object.entries.is_empty()), "{states:?}");
    hub.patch(DECISION, FIRST, json!({"metadata": {"labels": {&label: null}}}));
    expect_objects(&hub, WEB, &["0 : b"]);
    eventually("repeated edits get a Warning", || {
        hub.patch_status(DECISION, FIRST, json!({"decisions": [{"clusterName": "a", "reason": ""}]}));
        hub.expect_selected(WEB, &["b"]);
        events(&hub, WEB).iter().any(|event| event.starts_with("Warning DecisionConflict"))
    });
}
