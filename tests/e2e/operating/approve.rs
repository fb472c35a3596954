use super::*;

#[test]
fn a_typo_removes_nothing_until_it_is_approved() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let of_env = |env: &str| json!({"predicates": [label_predicate(json!({"env": env}))]});
    hub.create_all(["a", "b", "c"].map(|name| cluster(name).label("env", "prod")));
    hub.create(placement("app/web", of_env("prod")));
    let _leader = leader(&hub, &["--profile=safe", "--overlap=0s"]);
    hub.expect_selected("app/web", &["a", "b", "c"]);
    assert_eq!(run(&hub, "approve -A").success(), "No removal awaits approval\n");

    let watcher = hub.watch_decisions("app/web");
    hub.patch(PLACEMENT, "app/web", json!({"spec": of_env("prd")}));
    eventually_eq("the hold", || hub.verdict("app/web", HELD), "True/TooManyRemovals");
    let removals = "app/web: 3 of 3 clusters would go\n  - a\n  - b\n  - c\n";
    assert_eq!(run(&hub, "approve -A --dry-run").success(), format!("{removals}app/web approved (dry run)\n"));
    assert!(run(&hub, "approve app/web").failure().contains("pass --yes"));
    assert_eq!(hub.run(BINARY, ["approve", "app/web"], "\n").code, Some(1));
    assert!(hub.get(PLACEMENT, "app/web")["metadata"]["annotations"].is_null());
    watcher.assert_safe(&["a", "b", "c"]);

    let agreed = hub.run(BINARY, ["approve", "--all", "-n", "app"], "y\n");
    assert_eq!(agreed.success(), format!("{removals}app/web approved\n"));
    hub.expect_selected("app/web", &[]);
}

/// A new engine would not hold the second removal, as it knows nothing of the first.
#[test]
fn a_hold_that_adds_up_over_time_is_shown_and_approved_too() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    hub.create_all(["a", "b", "c"].map(|name| cluster(name).label("env", "prod")));
    hub.create(placement("app/web", json!({"predicates": [label_predicate(json!({"env": "prod"}))]})));
    let _leader = leader(&hub, &["--max-removals=1"]);
    hub.expect_selected("app/web", &["a", "b", "c"]);
    let relabel = |name| hub.patch(CLUSTER, name, json!({"metadata": {"labels": {"env": "dev"}}}));
    relabel("a");
    hub.expect_selected("app/web", &["b", "c"]);
    relabel("b");
    eventually_eq("the hold", || hub.verdict("app/web", HELD), "True/TooManyRemovals");
    let hold =
        "(TooManyRemovals): Removing b after 1 in ten minutes is more than the 1 that maxRemovals allows. To approve";
    let [plan, explanation] = ["plan --live", "explain app/web"].map(|command| run(&hub, command).stdout);
    assert!(plan.contains(hold), "{plan}");
    assert!(explanation.contains(hold) && explanation.contains("Nothing is due now"), "{explanation}");
    for limit in ["", "2"] {
        let what_if = run(&hub, &format!("plan --live --max-removals={limit}")).stdout;
        assert!(what_if.contains("  - b") && !what_if.contains("held"), "{what_if}");
    }
    assert!(run(&hub, "approve app/web --yes").success().contains("\n  - b\n"));
    hub.expect_selected("app/web", &["c"]);
}
