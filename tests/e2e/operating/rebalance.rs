use std::time::{Duration, Instant};

use super::*;

#[test]
fn in_bulk_it_is_paced_and_skips_the_sticky() {
    let hub = hub();
    bind_all(&hub, &["app", "other"]);
    let sticky = with(one_cluster("app/db"), json!({"sticky": true}));
    hub.create_all([cluster("a"), one_cluster("app/api"), sticky, one_cluster("app/web"), one_cluster("other/web")]);
    let _leader = leader(&hub, &[]);
    let all = ["app/api", "app/db", "app/web", "other/web"];
    all.iter().for_each(|key| hub.expect_selected(key, &["a"]));
    hub.create(cluster("b"));
    let asked =
        || all.map(|key| hub.get(PLACEMENT, key)["metadata"]["annotations"]["placewright/rebalance"].is_string());

    assert_eq!(run(&hub, "rebalance app/db --dry-run").success(), "app/db would move from a to b (dry run)\n");
    assert_eq!(asked(), [false; 4]);
    let start = Instant::now();
    let said = run(&hub, "rebalance --all -n app --rate 60").success();
    assert!(start.elapsed() >= Duration::from_secs(1) && said.contains("app/db skipped, as it is sticky"), "{said}");
    assert_eq!(asked(), [true, false, true, false]);
    hub.expect_selected("app/api", &["b"]);

    run(&hub, "rebalance db -n app").success();
    assert_eq!(asked(), [true, true, true, false]);
    assert!(run(&hub, "rebalance -n app").failure().contains("--all"));
}

#[test]
fn it_says_what_a_freeze_holds() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let keys = ["app/api", "app/web"];
    hub.create(cluster("a").label("rank", "low"));
    let prefers_high = json!({"sticky": true, "preferences": [{"labelSelector": {"matchLabels": {"rank": "high"}}}]});
    hub.create_all(keys.map(|key| with(one_cluster(key), prefers_high.clone())));
    let _leader = leader(&hub, &["--freeze=app"]);
    keys.iter().for_each(|key| hub.expect_selected(key, &["a"]));
    hub.create(cluster("b").label("rank", "high"));

    let held = "and is held (Frozen): The freeze holds the removal of a, until the hub's administrator lifts it";
    assert_eq!(
        run(&hub, "rebalance app/web --dry-run").success(),
        format!("app/web would stay as it is, {held} (dry run)\n")
    );
    assert_eq!(run(&hub, "rebalance app/web").success(), format!("app/web asked to rebalance, {held}\n"));

    keys.iter().for_each(|key| _ = hub.patch(PLACEMENT, key, json!({"spec": {"sticky": false}})));
    let in_bulk = run(&hub, "rebalance -A --dry-run");
    assert!(in_bulk.stderr.contains("2 placements are held"), "{in_bulk:?}");
}
