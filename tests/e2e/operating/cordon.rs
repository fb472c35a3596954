use super::*;

fn taints(hub: &Hub, cluster: &str) -> Vec<Value> {
    hub.get(CLUSTER, cluster)["spec"]["taints"].as_array().cloned().unwrap_or_default()
}

#[test]
fn a_cordon_keeps_new_work_away_and_leaves_other_taints_alone() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let [a, b] = ["a", "b"].map(|name| cluster(name).label("zone", "east"));
    hub.create_all([a.taint("theirs", "PreferNoSelect"), b, cluster("c"), placement("app/old", json!({}))]);
    let _controller = controller(&hub, &[]);
    hub.expect_selected("app/old", &["a", "b", "c"]);
    let theirs = taints(&hub, "a");

    assert!(run(&hub, "cordon a cc").failure().contains(r#"there is no cluster "cc""#));
    assert!(run(&hub, "cordon -l zone=west").failure().contains("no cluster matches"));
    assert_eq!(run(&hub, "cordon a --dry-run").success(), "a cordoned (dry run)\n");
    assert_eq!(taints(&hub, "a"), theirs);

    run(&hub, "cordon a").success();
    let cordoned = taints(&hub, "a");
    assert_eq!((&cordoned[0], &cordoned[1]["effect"]), (&theirs[0], &json!("NoSelectIfNew")));
    assert!(cordoned[1]["timeAdded"].is_string());
    assert_eq!(run(&hub, "cordon -l zone=east").success(), "a already cordoned\nb cordoned\n");
    assert_eq!(taints(&hub, "a"), cordoned);
    hub.create(cluster("d"));
    hub.expect_selected("app/old", &["a", "b", "c", "d"]);
    hub.create(placement("app/new", json!({})));
    hub.expect_selected("app/new", &["c", "d"]);

    assert_eq!(run(&hub, "uncordon a c").success(), "a uncordoned\nc already uncordoned\n");
    assert_eq!(taints(&hub, "a"), theirs);
    hub.expect_selected("app/new", &["a", "c", "d"]);
}

#[test]
fn it_outlasts_a_conflict_and_a_webhook_that_wants_to_set_the_time() {
    let hub = hub();
    hub.create(cluster("a"));
    let proxy = hub.proxy();
    let _conflict = proxy.inject(Rule::writes().mentions("timeAdded").times(1), Fault::Status(409));
    let webhook = proxy.inject(Rule::writes().mentions("timeAdded"), Fault::Status(400));
    run(&hub, &format!("cordon a --kubeconfig {}", proxy.kubeconfig().display())).success();
    assert_eq!((webhook.hits(), proxy.requests(Rule::writes()).len()), (1, 3));
    assert_eq!(taints(&hub, "a"), [json!({"key": "placewright/cordon", "effect": "NoSelectIfNew"})]);
}
