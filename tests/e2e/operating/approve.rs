use super::*;

#[test]
fn a_typo_removes_nothing_until_it_is_approved() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let of_env = |env: &str| json!({"predicates": [label_predicate(json!({"env": env}))]});
    hub.create_all(["a", "b", "c"].map(|name| cluster(name).label("env", "prod")));
    hub.create(placement("app/web", of_env("prod")));
    let _leader = leader(&hub, &[]);
    hub.expect_selected("app/web", &["a", "b", "c"]);
    assert_eq!(run(&hub, "approve -A").success(), "No removal awaits approval\n");

    let watcher = hub.watch_decisions("app/web");
    hub.patch(PLACEMENT, "app/web", json!({"spec": of_env("prd")}));
    eventually_eq("the hold", || hub.verdict("app/web", HELD), "True/TooManyRemovals");
    let removals = "app/web: 3 of 3 clusters would go\n  - a\n  - b\n  - c\n";
    assert_eq!(run(&hub, "approve -A --dry-run").success(), format!("{removals}app/web approved (dry run)\n"));
    let headline =
        "Held for approval: 3 removals from 1 placement. Undo the cause, or run\n  placewright approve app/web\n";
    assert!(run(&hub, "status").success().contains(headline));
    assert!(run(&hub, "approve app/web").failure().contains("pass --yes"));
    assert_eq!(hub.run(BINARY, ["approve", "app/web"], "\n").code, Some(1));
    assert!(hub.get(PLACEMENT, "app/web")["metadata"]["annotations"].is_null());
    watcher.assert_safe(&["a", "b", "c"]);

    let agreed = hub.run(BINARY, ["approve", "--all", "-n", "app"], "y\n");
    assert_eq!(agreed.success(), format!("{removals}app/web approved\n"));
    hub.expect_selected("app/web", &[]);
}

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
    let what_if = run(&hub, "plan --live --max-removals=none").stdout;
    assert!(what_if.contains(hold), "a change of settings ends no hold: {what_if}");
    assert!(run(&hub, "approve app/web --yes").success().contains("\n  - b\n"));
    hub.expect_selected("app/web", &["c"]);
}

#[test]
fn one_command_approves_a_sweep_and_no_edit_beside_it() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let of_env = |env: &str| json!({"predicates": [label_predicate(json!({"env": env}))]});
    hub.create_all(["a", "b", "c"].map(|name| cluster(name).label("env", "prod")));
    let keys: Vec<_> = (0..5).map(|number| format!("app/p{number}")).collect();
    hub.create_all(keys.iter().map(|key| placement(key, of_env("prod"))).chain([placement("app/typo", json!({}))]));
    let _leader = leader(&hub, &[]);
    hub.expect_selected("app/typo", &["a", "b", "c"]);
    keys.iter().for_each(|key| hub.expect_selected(key, &["a", "b", "c"]));

    hub.patch(PLACEMENT, "app/typo", json!({"spec": of_env("prd")}));
    ["a", "b"].iter().for_each(|name| _ = hub.patch(CLUSTER, name, json!({"metadata": {"labels": {"env": "dev"}}})));
    eventually("the holds", || keys.iter().all(|key| hub.verdict(key, HELD) == "True/TooManyRemovals"));
    let status = run(&hub, "status").success();
    let headline = "A sweep awaits approval: 10 removals from 5 placements. Undo the cause, or run\n  placewright ";
    let command = status.split_once(headline).expect(&status).1.lines().next().unwrap();
    assert!(run(&hub, "plan --live").stdout.ends_with("Approval is needed for 13 removals.\n"));

    run(&hub, &format!("{command} --yes")).success();
    keys.iter().for_each(|key| hub.expect_selected(key, &["c"]));
    assert!(hub.get(PLACEMENT, "app/typo")["metadata"]["annotations"].is_null());
    assert!(!run(&hub, "status").success().contains("sweep"));
}
