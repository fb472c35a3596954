//! Conditions, their messages, and Events.

use super::*;

const WEB: &str = "app/web";

#[test]
fn the_status_says_what_is_missing_at_each_step() {
    let hub = hub();
    let long_ago = "2020-01-01T00:00:00Z";
    let condition = |kind: &str, status: &str| json!({"type": kind, "status": status, "reason": "Earlier", "message": "", "lastTransitionTime": long_ago});
    let spec =
        json!({"clusterSets": ["prod"], "numberOfClusters": 2, "predicates": [label_predicate(json!({"ok": "y"}))]});
    let conditions = [condition("Audited", "True"), condition(SATISFIED, "False")];
    hub.create(placement(WEB, spec).with(json!({"status": {"conditions": conditions}})));
    hub.create_all([binding("app", "missing"), set("prod"), set("dev"), cluster("outsider").label("ok", "y")]);
    let _controller = controller(&hub, &[UNPACED]);
    let expect = |verdict: &str| expect_verdict(&hub, WEB, SATISFIED, verdict);

    expect("False/NoManagedClusterSetBindings");
    expect_verdict(&hub, WEB, MISCONFIGURED, "False/Succeedconfigured");
    hub.create(binding("app", "dev"));
    expect("False/NoIntersection");
    hub.create(binding("app", "prod"));
    expect("False/AllManagedClusterSetsEmpty");
    hub.create_all(["x", "y"].map(|name| cluster(name).in_set("prod")));
    expect("False/NoManagedClusterMatched");
    let matching = |name: &str| cluster(name).in_set("prod").label("ok", "y");
    hub.create_all([matching("a"), matching("b").taint("maintenance", "NoSelect")]);
    expect("False/NotAllDecisionsScheduled");
    expect_message(&hub, WEB, "1 of 2 selected from 4 candidates: 2 match no predicate, 1 has the taint maintenance");
    assert_eq!(hub.condition(WEB, SATISFIED)["lastTransitionTime"], long_ago);

    hub.untaint("b");
    expect(ALL_SCHEDULED);
    assert_eq!(hub.selected(WEB), ["a", "b"], "the status comes after the decision");
    assert_ne!(hub.condition(WEB, SATISFIED)["lastTransitionTime"], long_ago);
    assert_eq!(hub.condition(WEB, "Audited"), conditions[0]);

    let in_zone = cel_predicate("managedCluster.metadata.labels.zone == 'z'");
    respecify(&hub, WEB, json!({"predicates": [in_zone], "moves": {"guard": false}}));
    let message = expect("False/NoManagedClusterMatched");
    assert!(message.ends_with(r#"fails on every candidate: no such key: "zone""#), "{message}");
    let told = [
        "DecisionCreate: Added a (became eligible)",
        "DecisionUpdate: Added b (became eligible)",
        "DecisionUpdate: Removed a, b (edited (generation 2))",
    ];
    eventually_eq("the Events", || events(&hub, WEB), told.map(|event| format!("Normal {event}")));
}
