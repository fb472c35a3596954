//! The ConfigMap of settings, the pause, and how the commands learn of both.

use std::time::{Duration, Instant};

use crate::chart::{arguments, only, render};
use crate::support::*;

pub const SETTINGS: &str = "default/placewright-settings";
const A_WHILE: Duration = Duration::from_millis(700);

pub fn set_settings(hub: &Hub, data: Value) {
    hub.apply(object(CONFIG_MAP, SETTINGS).with(json!({"data": data})));
}

#[track_caller]
pub fn expect_metric(hub: &Hub, controller: &Process, line: &str) {
    let page =
        || controller.https().with_token(hub.admin_token()).get("/metrics").map(|reply| reply.text).unwrap_or_default();
    eventually(line, || page().lines().any(|found| found == line));
}

/// What these flags come to, but for the profile's name.
fn settings_of(flags: &str) -> Value {
    let mut status = std::process::Command::new(BINARY);
    status.args(["status", "-o=json", "-f"]).arg(repository("examples")).args(flags.split_whitespace());
    let mut status: Value = serde_json::from_str(&Output::of(&mut status, "").unwrap().success()).unwrap();
    status["hub"]["settings"]["profile"].take();
    status["hub"]["settings"].take()
}

fn two_clusters(hub: &Hub) {
    bind_all(hub, &["app"]);
    hub.create_all([cluster("a"), cluster("b"), placement("app/web", json!({"scoreRateLimit": "0s"}))]);
}

#[test]
fn nothing_is_written_before_the_settings_are_read_or_while_they_say_paused() {
    let hub = hub();
    two_clusters(&hub);
    set_settings(&hub, json!({"paused": "ture", "publish-score": "true"}));
    let proxy = hub.proxy();
    let outage = proxy.inject(Rule::reads().path("/configmaps"), Fault::Status(500));
    let controller = hub.controller(BINARY).kubeconfig(proxy.kubeconfig()).elect().start();
    controller.wait_for_log("holding the Lease");
    let is_untouched = || hub.list(DECISION, "").is_empty() && hub.get(PLACEMENT, "app/web")["status"].is_null();
    consistently("no write", A_WHILE, is_untouched);

    outage.lift();
    for line in ["placewright_paused 1", "placewright_bad_settings 2", "placewright_leader 1"] {
        expect_metric(&hub, &controller, line);
    }
    let warning =
        eventually("a Warning", || hub.list(EVENT, "default").into_iter().find(|it| it["reason"] == "BadSettings"));
    let message = warning["message"].as_str().unwrap();
    assert!(message.contains(r#"paused can't be "ture""#) && message.contains(r#"did you mean "publish-scores"?"#));
    assert!(controller.log().contains(r#"so it counts as "true""#));
    consistently("no write", A_WHILE, is_untouched);

    hub.delete(CONFIG_MAP, SETTINGS);
    let deleted = Instant::now();
    hub.expect_selected("app/web", &["a", "b"]);
    assert!(deleted.elapsed() > Duration::from_millis(4500), "a deletion counts after five seconds");
    expect_metric(&hub, &controller, "placewright_bad_settings 0");

    set_settings(&hub, json!({"paused": "true"}));
    expect_metric(&hub, &controller, "placewright_paused 1");
    hub.taint("a", "maintenance");
    consistently("no write", A_WHILE, || hub.selected("app/web") == ["a", "b"]);
    set_settings(&hub, json!({"paused": "false"}));
    hub.expect_selected("app/web", &["b"]);
    assert!(!controller.log().contains("lost the Lease"));
}

#[test]
fn without_the_right_the_flags_stand_for_the_commands_too() {
    let hub = hub();
    two_clusters(&hub);
    set_settings(&hub, json!({"paused": "true", "publish-scores": "true"}));
    let proxy = hub.proxy();
    let _refusal = proxy.inject(Rule::reads().path("/configmaps"), Fault::Status(403));
    let _controller = hub.controller(BINARY).kubeconfig(proxy.kubeconfig()).elect().start();
    hub.expect_selected("app/web", &["a", "b"]);
    eventually("plan to agree", || hub.run(BINARY, ["plan"], "").result());
}

#[test]
fn a_key_applies_at_once_and_the_commands_use_it_and_the_flags() {
    let hub = hub();
    two_clusters(&hub);
    let plan = |flags: &[&str]| hub.run(BINARY, [&["plan"], flags].concat(), "");
    assert!(plan(&[]).stderr.contains("can't find the controller's settings"));

    let controller = hub.controller(BINARY).arg("--publish-scores").elect().start();
    let has_scores = || hub.decision_state("app/web").entries().iter().any(|(_, score)| score.is_some());
    eventually("scores", has_scores);
    let agrees = || plan(&[]).result();
    eventually("plan to agree", agrees);
    assert!(plan(&[]).stderr.lines().all(|line| line.contains("nothing monitors")), "{}", plan(&[]).stderr);
    assert_eq!(plan(&["--publish-scores=false"]).code, Some(1));

    set_settings(&hub, json!({"publish-scores": "false"}));
    eventually("no scores", || !has_scores());
    eventually("plan to agree", agrees);
    set_settings(&hub, json!({"publish-scores": "nope"}));
    controller.wait_for_log(r#"so it stays "false""#);
    eventually("plan to know the last good value", || plan(&[]).stderr.contains(r#"so it stays "false""#));
    assert!(agrees().is_ok() && !has_scores());
}

#[test]
fn a_new_leader_keeps_the_last_good_value_and_without_one_freezes_the_hub() {
    let hub = hub();
    two_clusters(&hub);
    let lead = || {
        let leader = hub.controller(BINARY).elect().start();
        leader.wait_for_log("leading");
        leader
    };
    let stop = |leader: Process| {
        leader.terminate();
        assert!(leader.wait().success());
    };
    let has_scores = || hub.decision_state("app/web").entries().iter().any(|(_, score)| score.is_some());
    set_settings(&hub, json!({"publish-scores": "true"}));
    let first = lead();
    eventually("scores", has_scores);
    stop(first);

    set_settings(&hub, json!({"publish-scores": "ture"}));
    stop(lead());
    let leader = lead();
    leader.wait_for_log(r#"so it stays "true""#);
    hub.create(cluster("c"));
    hub.expect_selected("app/web", &["a", "b", "c"]);
    assert!(has_scores());
    expect_metric(&hub, &leader, "placewright_freeze 0");

    set_settings(&hub, json!({"publish-scores": "true", "max-removals": "many"}));
    expect_metric(&hub, &leader, "placewright_freeze 1");
    hub.patch(PLACEMENT, "app/web", json!({"spec": {"numberOfClusters": 1}}));
    eventually_eq("the hold", || hub.verdict("app/web", HELD), "True/Frozen");
    assert!(hub.run(BINARY, ["unfreeze", "-A"], "").failure().contains(r#"max-removals can't be "many""#));
    set_settings(&hub, json!({"publish-scores": "true", "max-removals": "2"}));
    hub.expect_selected("app/web", &["a"]);
}

#[test]
fn the_chart_passes_no_setting_but_those_that_are_given() {
    let flags = |values: &[&str]| arguments(only(&render(values), "Deployment"));
    let status = settings_of("");
    let is_setting = |flag: &&String| status.get(flag.trim_start_matches('-').split('=').next().unwrap()).is_some();
    assert_eq!(Vec::from_iter(flags(&[]).iter().filter(is_setting)), ["--scheduler-name=placewright"]);
    assert!(flags(&["--set=controller.unreachableGrace=0s"]).contains(&"--unreachable-grace=0s".into()));
}

#[test]
fn the_chart_s_defaults_leave_the_profile_alone_and_it_makes_no_settings() {
    let flags = |values: &[&str]| arguments(only(&render(values), "Deployment"));
    assert!(!flags(&[]).iter().any(|flag| flag.starts_with("--profile")));
    let safe = flags(&["--set=controller.profile=safe,controller.paused=false"]);
    assert!(["--profile=safe", "--paused=false"].iter().all(|flag| safe.contains(&flag.to_string())), "{safe:?}");
    let manual = std::fs::read_to_string(repository("docs/settings.md")).unwrap();
    let profile = manual.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(settings_of(profile), settings_of("--profile=safe"), "docs/settings.md has another profile");
    for (name, _) in profile.split_whitespace().map(|flag| flag.split_once('=').unwrap_or((flag, ""))) {
        assert!(!safe.iter().any(|flag| flag.starts_with(name)), "the chart overrides {name}");
    }
    assert!(!render(&[]).iter().any(|object| object["kind"] == "ConfigMap"));
}
