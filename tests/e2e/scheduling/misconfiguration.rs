//! A mistake is named, removes no workload, and disturbs no other placement.

use super::*;

const WEB: &str = "app/web";
const SPEC: &str = "placewright/spec";

#[track_caller]
fn expect_problem(hub: &Hub, placement: &str, parts: &[&str]) {
    let message = expect_verdict(hub, placement, MISCONFIGURED, "True/Misconfigured");
    assert!(parts.iter().all(|part| message.contains(part)), "{placement}: {message}\nshould have {parts:?}");
}

#[test]
fn each_mistake_is_named_and_disturbs_no_other_placement() {
    let hub = hub();
    bind_all(&hub, &["app", "broken"]);
    let bad_selector = json!({"matchExpressions": [{"key": "env", "operator": "In"}]});
    hub.create_all([cluster("a"), cluster("b"), selector_set("bad", bad_selector), binding("broken", "bad")]);
    let controller = controller(&hub, &[]);
    hub.create(placement(WEB, json!({})));
    hub.expect_selected(WEB, &["a", "b"]);
    let watcher = hub.watch_decisions(WEB);

    let selector = |requirement: Value| json!({"predicates": [{"requiredClusterSelector": {"labelSelector": {"matchExpressions": [requirement]}}}]});
    let prioritizer = |entry: Value| json!({"prioritizerPolicy": {"configurations": [entry]}});
    let follows = |name: &str| json!({"affinity": {"with": [{"placement": name}]}});
    let mistakes: [(&str, Value, &[&str]); _] = [
        ("app/negative", json!({"numberOfClusters": -1}), &["spec.numberOfClusters", "negative"]),
        ("unbound/negative", json!({"numberOfClusters": -1}), &["spec.numberOfClusters"]),
        ("broken/web", json!({}), &[r#"ManagedClusterSet "bad""#, "matchExpressions[0]"]),
        ("app/operator", selector(json!({"key": "a", "operator": "Exist"})), &["[0].operator", r#"mean "Exists""#]),
        ("app/label", selector(json!({"key": "a b", "operator": "Exists"})), &["matchExpressions[0].key"]),
        ("app/mode", json!({"prioritizerPolicy": {"mode": "exact"}}), &["prioritizerPolicy.mode", r#"mean "Exact""#]),
        ("app/built-in", prioritizer(builtin_prioritizer("Stedy", 1)), &[".builtIn", r#"mean "Steady""#]),
        ("app/add-on", prioritizer(json!({"scoreCoordinate": {"type": "AddOn"}})), &[".addOn", "required"]),
        ("app/toleration", json!({"tolerations": [{"operator": "Exists", "value": "x"}]}), &["spec.tolerations[0]"]),
        ("app/cel", json!({"predicates": [cel_predicate("managedClustr.a")]}), &[r#"mean "managedCluster""#]),
        (
            "app/quoted",
            json!({"decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": "2"}}}),
            &["clustersPerDecisionGroup", "without quotes"],
        ),
        ("app/huge", json!({"exclusiveKeys": cluster_names(0..4097)}), &["the limit is 4096"]),
        ("app/hen", follows("egg"), &["spec.affinity", "cycle"]),
        ("app/egg", follows("hen"), &["spec.affinity", "cycle"]),
    ];
    let long = format!("app/{}", "n".repeat(70));
    hub.create(placement(&long, json!({})));
    hub.create_all(mistakes.iter().map(|(key, spec, _)| placement(key, spec.clone())));
    hub.create(placement("broken/narrow", json!({"clusterSets": ["all"]})));
    for (key, _, parts) in &mistakes {
        expect_problem(&hub, key, parts);
        hub.expect_selected(key, &[]);
    }
    expect_problem(&hub, &long, &["metadata.name", "the limit is 63"]);
    assert_eq!(hub.find(DECISION, &format!("{long}-decision-1")), None);
    expect_metric(&hub, &controller, "placements_misconfigured", mistakes.len() as u32 + 1);

    hub.expect_selected("broken/narrow", &["a", "b"]);
    assert!(watcher.updates().is_empty(), "the sound placement was updated");
    hub.taint("a", "lost");
    hub.expect_selected(WEB, &["b"]);
}

#[test]
fn after_a_mistake_the_last_good_spec_goes_on() {
    let hub = hub();
    hub.create_all([set("prod"), binding("app", "prod"), placement(WEB, json!({"numberOfClusters": 1}))]);
    hub.create_all(["a", "b", "c", "d"].map(|name| cluster(name).in_set("prod")));
    let _controller = controller(&hub, &[UNPACED]);
    hub.expect_selected(WEB, &["a"]);
    annotate(&hub, WEB, json!({SPEC: "numberOfClusters: 3\npublishScores: true"}));
    expect_entries(&hub, WEB, &["a=0", "b=0", "c=0"]);
    let watcher = hub.watch_decisions(WEB);

    annotate(&hub, WEB, json!({SPEC: r#"{"numberOfClusters": 3, "stiky": true}"#}));
    expect_problem(&hub, WEB, &["[placewright/spec].stiky", r#"did you mean "sticky"?"#]);
    expect_verdict(&hub, WEB, SATISFIED, "False/Misconfigured");
    hub.taint("a", "maintenance");
    hub.patch(CLUSTER, "b", json!({"metadata": {"labels": null}}));
    hub.expect_selected(WEB, &["c", "d"]);
    expect_event(&hub, WEB, "Normal DecisionUpdate: Added d (replaces a); removed a (has the taint maintenance)");
    expect_event(&hub, WEB, "Normal DecisionUpdate: Removed b");
    watcher.assert_safe(&["c"]);

    annotate(&hub, WEB, json!({SPEC: r#"{"numberOfClusters": 3}"#}));
    expect_entries(&hub, WEB, &["c", "d"]);
    expect_verdict(&hub, WEB, MISCONFIGURED, "False/Succeedconfigured");
    let warnings = || events(&hub, WEB).iter().filter(|event| event.starts_with("Warning Misconfigured")).count();
    eventually_eq("the Warnings", warnings, 1);

    let select = |selector: Value| {
        let selector = json!({"selectorType": "LabelSelector", "labelSelector": selector});
        hub.patch(SET, "prod", json!({"spec": {"clusterSelector": selector}}));
    };
    select(json!({"matchExpressions": [{"key": "env", "operator": "Near"}]}));
    expect_problem(&hub, WEB, &[r#"ManagedClusterSet "prod""#]);
    assert_eq!(hub.selected(WEB), ["c", "d"]);
    hub.delete(BINDING, "app/prod");
    hub.expect_selected(WEB, &[]);
}

#[test]
fn the_largest_spec_fits_in_the_stored_state() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    hub.create(cluster("a"));
    let _controller = controller(&hub, &[]);
    let spec = |bytes: usize| json!({"exclusiveKeys": ["k".repeat(bytes)]});
    hub.create(placement(WEB, spec(127 * 1024)));
    hub.expect_selected(WEB, &["a"]);
    let state = hub.decisions(WEB)[0]["metadata"]["annotations"]["placewright/state"].take();
    assert!(state.as_str().unwrap().len() > 127 * 1024);

    hub.patch(PLACEMENT, WEB, json!({"spec": spec(128 * 1024)}));
    expect_problem(&hub, WEB, &["the limit is"]);
    assert_eq!(hub.selected(WEB), ["a"]);
}
