use super::*;
use crate::settings::set_settings;

#[test]
fn five_flaps_cause_two_moves() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let prefers_a = json!({"preferences": [{"labelSelector": {"matchLabels": {"site": "main"}}}]});
    hub.create_all([cluster("a").label("site", "main"), cluster("b"), with(one_cluster("app/web"), prefers_a)]);
    let _leader = leader(&hub, &["--settle-for=1h", "--unreachable-grace=0s", "--max-updates-per-minute=6000"]);
    hub.expect_selected("app/web", &["a"]);

    let watcher = hub.watch_decisions("app/web");
    for _ in 0..5 {
        hub.taint("a", &format!("{GROUP}/unreachable"));
        hub.expect_selected("app/web", &["b"]);
        eventually("no hold", || hub.verdict("app/web", HELD) != "True/Settling");
        hub.untaint("a");
        eventually_eq("the hold", || hub.verdict("app/web", HELD), "True/Settling");
    }
    // Instead of waiting for an hour.
    set_settings(&hub, json!({"settle-for": "1s"}));
    hub.expect_selected("app/web", &["a"]);
    assert_eq!(watcher.updates().iter().map(DecisionState::clusters).collect::<Vec<_>>(), [["b"], ["a"]]);
}

#[test]
fn a_freeze_is_not_called_settling() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let prefers_b = json!({"preferences": [{"labelSelector": {"matchLabels": {"site": "main"}}}]});
    hub.create_all([cluster("a"), with(one_cluster("app/web"), prefers_b)]);
    let _leader = leader(&hub, &["--settle-for=1h", "--freeze=app"]);
    hub.expect_selected("app/web", &["a"]);
    hub.create(cluster("b").label("site", "main"));
    eventually_eq("the hold", || hub.verdict("app/web", HELD), "True/Frozen");
    for command in ["plan --live", "plan --live -o diff-json", "explain app/web", "status"] {
        let said = run(&hub, command).success();
        assert!(said.to_lowercase().contains("frozen") && !said.contains("Settling"), "{command}: {said}");
    }
}
