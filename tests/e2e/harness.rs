//! The other tests trust the harness to be clean, and to notice what they ask it to.

use crate::support::*;

fn decision(number: usize, index: &str, name: &str, clusters: &[&str]) -> Object {
    let entries: Vec<Value> = clusters.iter().map(|name| json!({"clusterName": name, "reason": ""})).collect();
    object(DECISION, &format!("app/web-decision-{number}"))
        .label(&format!("{GROUP}/placement"), "web")
        .label(&format!("{GROUP}/decision-group-index"), index)
        .label(&format!("{GROUP}/decision-group-name"), name)
        .with(json!({"status": {"decisions": entries}}))
}

#[test]
fn a_pooled_hub_comes_back_empty() {
    let pool = Pool::new(Hub::options().crds(repository("crds")));
    let hub = pool.take().unwrap();
    let port = hub.port();
    bind_all(&hub, &["app"]);
    hub.create(cluster("a").claim("region", "eu").with(json!({"metadata": {"finalizers": ["example.com/hold"]}})));
    hub.create_all([score("a", "load", &[("free", 1)]), placement("app/web", json!({})), object(LEASE, "app/lock")]);
    hub.create(decision(1, "0", "", &["a"]));
    let token = hub.service_account_token("app/reader");
    assert_eq!(hub.https().with_token(&token).get(&CLUSTER.path("a")).unwrap().status, 403);
    assert_eq!(hub.kubectl(["get", "managedclusters", "-o=jsonpath={..clusterClaims[0].value}"]).success(), "eu");
    // An API server that has just started may write an Event of its own.
    let writes = || Writes { events: 0, ..hub.writes() };
    eventually_eq("the counters", writes, Writes { decisions: 2, statuses: 0, events: 0, scores: 2 });
    let forgotten = hub.launch("sleep", "sleep").arg("600").start();
    drop(hub);

    let hub = pool.take().unwrap();
    assert_eq!(hub.port(), port);
    assert!(!forgotten.is_running());
    for kind in [CLUSTER, SET, BINDING, SCORE, PLACEMENT, DECISION] {
        assert_eq!(hub.list(kind, ""), [Value::Null; 0], "{kind:?}");
    }
    assert_eq!((hub.find(LEASE, "app/lock"), hub.find(SERVICE_ACCOUNT, "app/reader")), (None, None));
    assert_eq!(hub.find(NAMESPACE, "app"), None);
    assert_eq!(hub.writes(), Writes::default());

    hub.delete(CRD, &format!("placements.{GROUP}"));
    drop(hub);
    assert_eq!(pool.take().unwrap().list(CRD, "").len(), 6);
}

#[test]
fn the_decision_watcher_notices_each_unsafe_state() {
    let hub = hub();
    hub.create(decision(1, "0", "canary", &["a", "b"]));
    let watcher = hub.watch_decisions("app/web");
    watcher.assert_safe(&["a", "b"]);

    let relabel = |name: &str, value: &str| {
        hub.patch(DECISION, "app/web-decision-2", json!({"metadata": {"labels": {format!("{GROUP}/{name}"): value}}}))
    };
    hub.patch_status(DECISION, "app/web-decision-1", json!({"decisions": [{"clusterName": "a", "reason": ""}]}));
    hub.create(decision(2, "2", "", &["b"]));
    relabel("decision-group-index", "0");
    relabel("decision-group-name", "canary");
    hub.delete(DECISION, "app/web-decision-2");

    let verdict = |state: &DecisionState| state.check(&["a", "b"]).err().map(|e| e.to_string()).unwrap_or_default();
    let absent = r#"staying clusters are absent: ["b"]"#;
    let (gap, two_names) = ("the group indexes have a gap: [0, 2]", r#"index 0 has two names: "canary" and """#);
    // The last state equals the second, so a watch that lags may seem to have caught up.
    let verdicts = || watcher.states().iter().map(verdict).collect::<Vec<_>>();
    eventually_eq("the verdicts", verdicts, ["", absent, absent, gap, two_names, "", absent]);
}
