use std::time::Duration;

use super::*;
use crate::settings::{SETTINGS, set_settings};

#[test]
fn a_pause_holds_once_the_command_returns() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    hub.create_all([cluster("a"), cluster("b"), placement("app/web", json!({}))]);
    assert!(run(&hub, "pause").failure().contains("--controller-namespace"));
    let _leader = leader(&hub, &[]);
    hub.expect_selected("app/web", &["a", "b"]);
    assert!(run(&hub, "pause --dry-run").success().ends_with("(dry run)\n"));
    assert_eq!(hub.find(CONFIG_MAP, SETTINGS), None);

    set_settings(&hub, json!({"outage-recovery": "1m"}));
    run(&hub, "pause").success();
    hub.taint("a", "maintenance");
    consistently("no write", Duration::from_millis(500), || hub.selected("app/web") == ["a", "b"]);
    assert_eq!(run(&hub, "resume").success(), "Resumed\n");
    hub.expect_selected("app/web", &["b"]);
    assert_eq!(hub.get(CONFIG_MAP, SETTINGS)["data"], json!({"outage-recovery": "1m"}));
}

#[test]
fn resume_overrides_the_flag() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    hub.create_all([cluster("a"), placement("app/web", json!({}))]);
    let leader = hub.controller(BINARY).arg("--paused").elect().start();
    leader.wait_for_log("holding the Lease");
    assert_eq!(run(&hub, "resume").success(), "Resumed\n");
    hub.expect_selected("app/web", &["a"]);
}
