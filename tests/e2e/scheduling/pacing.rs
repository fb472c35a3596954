//! The rate limit. Times are those at which writes reach a proxy, so a slow watch can't shorten a gap.

use std::time::Instant;

use super::*;
use crate::trial::behind;

const WEB: &str = "app/web";

fn entry_writes(proxy: &Proxy) -> Vec<Instant> {
    proxy.requests(Rule::writes().path("-decision-1/status")).iter().map(|seen| seen.at).collect()
}

#[test]
fn flapping_scores_are_written_four_seconds_apart_and_the_last_one_lands() {
    let hub = hub();
    scored_fleet(&hub, &[("a", 0), ("b", 45)]);
    hub.create(by_free(WEB, json!({"sortBy": "Score", "scoreRateLimit": "4s"})));
    let proxy = hub.proxy();
    let first = behind(&hub, &proxy).start();
    expect_entries(&hub, WEB, &["b=45", "a=0"]);

    let start = Instant::now();
    for free in 1..=90 {
        set_free(&hub, "a", free.into());
        std::thread::sleep((Duration::from_millis(100) * free).saturating_sub(start.elapsed()));
    }
    expect_entries(&hub, WEB, &["a=90", "b=45"]);

    // The status carries the wait across a restart.
    expect_metric(&hub, &first, "queue_depth", 0);
    first.kill();
    set_free(&hub, "a", 1);
    let _second = behind(&hub, &proxy).start();
    expect_entries(&hub, WEB, &["b=45", "a=1"]);

    let gaps: Vec<_> = entry_writes(&proxy).windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(gaps.len() >= 2 && gaps.iter().all(|gap| *gap >= Duration::from_secs(4)), "{gaps:?}");
}

#[test]
fn a_better_cluster_waits_but_a_lost_one_is_replaced_at_once() {
    let hub = hub();
    scored_fleet(&hub, &[("a", 30), ("b", 20), ("c", 10)]);
    let controller = controller(&hub, &[]);
    controller.wait_until_ready();
    let start = Instant::now();
    hub.create(by_free(WEB, json!({"numberOfClusters": 1, "maxUpdatesPerMinute": 1})));
    expect_verdict(&hub, WEB, SATISFIED, ALL_SCHEDULED);
    let watcher = hub.watch_decisions(WEB);

    set_free(&hub, "c", 50);
    expect_metric(&hub, &controller, "updates_held", 1);
    assert_eq!(hub.selected(WEB), ["a"]);

    hub.taint("a", "lost");
    hub.expect_selected(WEB, &["c"]);
    // Until the controller has the reply, a further change would join this update.
    expect_metric(&hub, &controller, r#"updates_total{kind="required"}"#, 2);
    respecify(&hub, WEB, json!({"numberOfClusters": 2}));
    hub.expect_selected(WEB, &["b", "c"]);
    assert!(start.elapsed() < Duration::from_secs(60), "these updates waited for the limit");

    let updates: Vec<_> = watcher.updates().iter().map(|state| state.clusters().join(" ")).collect();
    assert_eq!(updates, ["c", "b c"]);
    expect_metric(&hub, &controller, "updates_held", 0);
    expect_metric(&hub, &controller, r#"updates_total{kind="required"}"#, 3);
    expect_metric(&hub, &controller, r#"updates_total{kind="membership"}"#, 0);
}

#[test]
fn both_caps_space_out_changes_of_membership() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let keys = ["app/p", "app/q", "app/r", "app/s"];
    hub.create(cluster("a"));
    hub.create_all(keys.map(|key| placement(key, json!({"maxUpdatesPerMinute": 60000}))));
    let capped = controller(&hub, &["--hub-updates-per-minute=120"]);
    keys.iter().for_each(|key| hub.expect_selected(key, &["a"]));
    let start = Instant::now();
    hub.create(cluster("b"));
    keys.iter().for_each(|key| hub.expect_selected(key, &["a", "b"]));
    assert!(start.elapsed() >= Duration::from_millis(1500), "four updates took {:?}", start.elapsed());
    capped.kill();

    keys.iter().for_each(|key| remove(&hub, key));
    hub.create(placement(WEB, json!({})));
    let proxy = hub.proxy();
    let _controller = behind(&hub, &proxy).arg("--max-updates-per-minute=30").start();
    hub.expect_selected(WEB, &["a", "b"]);
    hub.create(cluster("c"));
    hub.expect_selected(WEB, &["a", "b", "c"]);
    let writes = entry_writes(&proxy);
    assert!(writes.len() == 2 && writes[1] - writes[0] >= Duration::from_secs(2), "{writes:?}");
}
