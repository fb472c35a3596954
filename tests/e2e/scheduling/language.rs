//! CEL, taints and expiry. The recipes cover preferences, `sticky` and spread.

use std::time::Instant;

use super::*;

#[test]
fn runaway_expressions_are_refused_and_others_are_decided() {
    let hub = hub();
    scored_fleet(&hub, &[("a", 10), ("b", 60)]);
    let controller = controller(&hub, &[UNPACED]);
    controller.wait_until_ready();
    let numbers = json!((0..40).collect::<Vec<_>>());
    let costly =
        ["a", "b", "c", "d", "e"].iter().fold("true".into(), |inner: String, x| format!("{numbers}.all({x}, {inner})"));
    let deep = format!("{}true{}", "(".repeat(4000), ")".repeat(4000));
    let roomy = "managedCluster.scores('usage').exists(s, s.name == 'free' && s.value > 50)";
    for (key, expression) in [("app/costly", &*costly), ("app/deep", &deep), ("app/roomy", roomy)] {
        hub.create(placement(key, json!({"predicates": [cel_predicate(expression)]})));
    }
    hub.expect_selected("app/roomy", &["b"]);
    for (key, limit) in [("app/costly", "1,000,000"), ("app/deep", "64")] {
        let message = expect_verdict(&hub, key, MISCONFIGURED, "True/Misconfigured");
        assert!(message.contains("celExpressions[0]") && message.contains(limit), "{message}");
    }

    let triple = json!({"name": "triple", "expression": "managedCluster.scores('usage')[0].value * 3", "weight": -1});
    hub.create(placement(
        "app/fullest",
        json!({"scoreExpressions": [triple], "sortBy": "Score", "scoreRateLimit": "0s"}),
    ));
    expect_entries(&hub, "app/fullest", &["a=-30", "b=-100"]);
    set_free(&hub, "a", 70);
    set_free(&hub, "b", 5);
    hub.expect_selected("app/roomy", &["a"]);
    expect_entries(&hub, "app/fullest", &["b=-15", "a=-100"]);
}

#[test]
fn taints_and_expiry_act_without_another_event() {
    let hub = hub();
    scored_fleet(&hub, &[("a", 30), ("b", 20), ("c", -10)]);
    let patient = json!({"tolerations": [{"key": "flaky", "operator": "Exists", "tolerationSeconds": 2}]});
    hub.create_all([
        by_free("app/best", json!({"numberOfClusters": 1})),
        by_free("app/strict", json!({"requireScores": true})),
        by_free("app/scored", json!({"publishScores": true, "scoreRateLimit": "0s"})),
        placement("app/patient", patient),
    ]);
    let _controller = controller(&hub, &[UNPACED, "--unreachable-grace=0s"]);
    hub.expect_selected("app/best", &["a"]);
    hub.expect_selected("app/strict", &["a", "b", "c"]);
    expect_entries(&hub, "app/scored", &["a=30", "b=20", "c=-10"]);
    hub.expect_selected("app/patient", &["a", "b", "c"]);

    hub.patch(CLUSTER, "a", json!({"spec": {"taints": [taint("old", "PreferNoSelect")]}}));
    hub.patch(CLUSTER, "b", json!({"spec": {"taints": [taint("full", "NoSelectIfNew")]}}));
    catch_up(&hub, "app", "a");
    hub.create(by_free("app/new", json!({"numberOfClusters": 3})));
    hub.expect_selected("app/new", &["a", "c"]);
    hub.create(by_free("app/new-best", json!({"numberOfClusters": 1})));
    hub.expect_selected("app/new-best", &["c"]);
    assert_eq!(hub.selected("app/best"), ["a"]);

    // Timestamps have whole seconds, so each of these has between one and two left.
    let start = Instant::now();
    hub.patch_status(SCORE, "a/usage", json!({"validUntil": seconds_from_now(2)}));
    hub.taint("c", "flaky");
    hub.expect_selected("app/patient", &["a", "b"]);
    assert!(start.elapsed() >= Duration::from_secs(1), "the toleration lasted {:?}", start.elapsed());
    hub.expect_selected("app/strict", &["b"]);
    expect_entries(&hub, "app/scored", &["a=0", "b=20"]);
}
