//! The grace for unreachable clusters, and the outage brake.

use std::time::Instant;

use super::*;

const WEB: &str = "app/web";
/// Less than the 15 minutes for which the brake holds.
const GRACE_SECONDS: i64 = 300;

/// The label lets a placement show that the controller has seen the taint.
fn go_down(hub: &Hub, cluster: &str, seconds_ago: i64) {
    let key = format!("{GROUP}/unreachable");
    let taint = json!({"key": key, "effect": "NoSelect", "timeAdded": seconds_from_now(-seconds_ago)});
    hub.patch(CLUSTER, cluster, json!({"metadata": {"labels": {"down": "y"}}, "spec": {"taints": [taint]}}));
}

#[test]
fn an_outage_removes_only_the_cluster_that_stays_down() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let names = cluster_names(0..10);
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    hub.create_all(names.iter().map(|name| cluster(name)));
    let down = json!({"predicates": [label_predicate(json!({"down": "y"}))], "tolerations": [{"operator": "Exists"}]});
    hub.create_all([placement(WEB, json!({})), placement("app/down", down)]);
    let grace = format!("--unreachable-grace={GRACE_SECONDS}s");
    let controller = controller(&hub, &[UNPACED, &grace, "--outage-recovery=3s"]);
    hub.expect_selected(WEB, &names);
    let watcher = hub.watch_decisions(WEB);

    for count in 1..=8 {
        go_down(&hub, names[count - 1], 0);
        hub.expect_selected("app/down", &names[..count]);
        expect_metric(&hub, &controller, "outage_brake", (count > 5).into());
    }
    controller.wait_for_log("the outage brake is on");
    go_down(&hub, names[0], 2 * GRACE_SECONDS);
    hub.create(placement("app/new", json!({})));
    hub.expect_selected("app/new", &names[8..]);
    consistently("the brake holds a cluster whose grace is over", A_MOMENT, || hub.selected(WEB) == names);
    watcher.assert_safe(&names);

    let start = Instant::now();
    names[1..8].iter().for_each(|name| become_available(&hub, name));
    hub.expect_selected(WEB, &names[1..]);
    assert!(start.elapsed() >= Duration::from_secs(2), "the recovery took {:?}", start.elapsed());
    watcher.assert_safe(&names[1..]);
    expect_metric(&hub, &controller, "outage_brake", 0);

    // Timestamps have whole seconds, so this grace has between one and two left.
    let start = Instant::now();
    go_down(&hub, names[9], GRACE_SECONDS - 2);
    hub.expect_selected(WEB, &names[1..9]);
    assert!(start.elapsed() >= Duration::from_secs(1), "the grace took {:?}", start.elapsed());
}
