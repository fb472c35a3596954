//! `placewright explain` on a hub.

use crate::support::*;
use crate::trial::grant;

fn explain(hub: &Hub, args: &[&str], input: &str) -> Output {
    hub.run(BINARY, ["explain"].iter().chain(args), input)
}

fn as_json(hub: &Hub, args: &[&str], input: &str) -> Value {
    serde_json::from_str(&explain(hub, &[args, &["-o", "json"]].concat(), input).success()).unwrap()
}

#[test]
fn it_follows_a_placement_through_its_life() {
    let hub = hub();
    bind_all(&hub, &["apps"]);
    hub.create_all([cluster("east"), cluster("west")]);
    hub.create_all([score("east", "load", &[("free", 50)]), score("west", "load", &[("free", 10)])]);
    let by_load = json!({"mode": "Exact", "configurations": [addon_prioritizer("load", "free", 1)]});
    let spec = json!({"numberOfClusters": 1, "prioritizerPolicy": by_load, "sortBy": "Score", "scoreRateLimit": "1h"});
    hub.create(placement("apps/web", spec));
    let state = || as_json(&hub, &["web", "-n", "apps"], "")["published"]["state"].clone();
    assert_eq!(state(), "Absent");
    assert_eq!(Writes { scores: 0, ..hub.writes() }, Writes::default());

    let controller = controller(&hub, &[]);
    eventually_eq("the first decision", state, "Current");
    eventually("its time", || hub.get(PLACEMENT, "apps/web")["status"]["lastScoreUpdateTime"].is_string());
    hub.set_scores("east", "load", &[("free", 60)]);
    assert_eq!(state(), "Held");
    assert!(explain(&hub, &["apps/web"], "").success().contains("delayed by scoreRateLimit until"));
    controller.terminate();
    controller.wait();

    let tainted = json!(cluster("east").taint("upgrade", "NoSelect")).to_string();
    let tried = as_json(&hub, &["apps/web", "--live", "-f", "-", "--cluster", "east"], &tainted);
    let reason = json!({"code": "TaintToleration", "message": "has the taint upgrade:NoSelect"});
    assert_eq!(
        tried["clusters"],
        json!([{"name": "east", "verdict": "Rejected", "published": true, "reasons": [reason]}])
    );
    assert_eq!(tried["published"]["message"], "With these files it would add west, and remove east.");

    hub.taint("east", "upgrade");
    assert_eq!(state(), "Due");
    hub.patch(PLACEMENT, "apps/web", json!({"spec": {"numberOfClusters": 2}}));
    assert_eq!(state(), "Unseen");
    hub.patch(PLACEMENT, "apps/web", json!({"spec": {"numberOfClusters": -2}}));
    assert_eq!(state(), "Misconfigured");
}

#[test]
fn errors_name_the_likely_word_and_the_missing_right() {
    let hub = hub();
    hub.create_all([cluster("east"), placement("apps/storefront", json!({}))]);
    let failure = |args: &[&str]| explain(&hub, args, "").failure();
    assert!(failure(&["storefront"]).contains("in the namespace \"default\"; did you mean apps/storefront?"));
    assert!(failure(&["apps/storefront", "--cluster", "eats"]).contains("no cluster \"eats\"; did you mean \"east\"?"));

    let kubeconfig = hub.kubeconfig_for_service_account("default/explainer");
    grant(&hub, "explainer", json!([{"apiGroups": [GROUP], "resources": ["placements"], "verbs": ["list"]}]));
    let refusal = failure(&["apps/storefront", "--kubeconfig", kubeconfig.to_str().unwrap()]);
    assert!(refusal.contains("list") && refusal.contains("addonplacementscores"), "{refusal}");
}
