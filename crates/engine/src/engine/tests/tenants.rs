//! Quotas and the queue, where time, crashes and slow CEL come into it. `tests/cases/tenants.yaml` has the rules.

use std::time::Duration;

use serde_json::{Value, json};

use super::sim::*;
use crate::engine::{Lane, Settings};

fn job(cpu: i64) -> Value {
    json!({"numberOfClusters": 1, "resourceRequests": {"cpu": cpu.to_string()}})
}

fn with_quota(cpu: i64) -> Settings {
    Settings { tenants: format!("red: {{quota: {{cpu: {cpu}}}}}").parse().unwrap(), ..Settings::default() }
}

/// A small job comes each minute and runs for three. Returns the minute in which the large one is served.
fn minutes_to_serve(reserve_after: Option<Duration>, crashes: &[usize]) -> Option<usize> {
    let mut sim = Sim::with_clusters(2, Settings { reserve_after, ..Settings::default() });
    (0..30).find(|&minute: &usize| {
        sim.place(&format!("blue-{minute}"), job(1));
        sim.settle();
        match minute.checked_sub(3) {
            Some(0) => sim.place("large", job(8)),
            Some(done) => sim.delete_whole(&format!("blue-{}", done - 1)),
            None => {}
        }
        if crashes.contains(&minute) {
            sim.settle_within(1);
            sim.restart();
        }
        sim.wait(60.0);
        !sim.decision("large").is_empty()
    })
}

#[test]
fn a_large_job_is_served_while_small_ones_keep_coming() {
    let after = Some(Duration::from_secs(300));
    assert_eq!(minutes_to_serve(None, &[]), None);
    let served = minutes_to_serve(after, &[]).unwrap();
    assert!((8..=12).contains(&served), "{served}");
    for crash in 4..=served {
        let served = minutes_to_serve(after, &[crash]).unwrap();
        assert!(served <= crash + 9, "after a crash in minute {crash}, it takes until {served}");
    }
}

#[test]
fn over_a_lowered_quota_a_placement_keeps_and_replaces_its_clusters_but_gains_none() {
    let mut sim = Sim::with_clusters(4, with_quota(8));
    sim.place("web", with(job(2), json!({"numberOfClusters": 2})));
    sim.wait(1.0);
    sim.configure(|it| *it = with_quota(1));
    sim.place("web", with(job(2), json!({"numberOfClusters": 3})));
    sim.wait(1.0);
    assert_eq!(sim.decision("web"), "c0 c1");
    sim.taint("c0", Some("down"));
    sim.wait(1.0);
    assert_eq!(sim.decision("web"), "c1 c2");
    sim.configure(|it| *it = with_quota(6));
    sim.wait(1.0);
    assert_eq!(sim.decision("web"), "c1 c2 c3");
}

#[test]
fn the_quota_of_a_lost_cluster_is_kept_while_its_replacement_waits_for_cel() {
    let mut sim = Sim::with_clusters(2, with_quota(2));
    sim.place("web", with(job(2), matching(&is_gold_at_a_cost())));
    sim.wait(1.0);
    sim.place("waiting", with(job(2), json!({"priority": 9})));
    sim.wait(1.0);
    sim.stalled_lanes = vec![Lane::Slow];
    sim.join("c2", "east", 8);
    sim.taint("c0", Some("down"));
    sim.wait(5.0);
    assert_eq!([sim.decision("web"), sim.decision("waiting")], ["", ""]);
    sim.stalled_lanes.clear();
    sim.wait(1.0);
    assert_eq!([sim.decision("web"), sim.decision("waiting")], ["c1", ""]);
}

#[test]
fn the_queue_says_who_waits_and_for_what() {
    let mut sim = Sim::with_clusters(1, Settings { reserve_after: Some(Duration::from_secs(60)), ..with_quota(4) });
    sim.place("running", job(3));
    sim.wait(1.0);
    let start = sim.hub.now;
    sim.place("over", with(job(2), json!({"priority": 2})));
    sim.place("blue-huge", with(job(9), json!({"priority": 1})));
    sim.place("blue-large", with(job(8), json!({"numberOfClusters": 2})));
    sim.wait(60.0);
    let describe = |it: &crate::engine::reservations::Waiting| {
        assert_eq!(it.since, start);
        let (cpu, why) = (it.requests.amount("cpu"), (&it.quota, it.is_too_large, &it.reserved));
        format!("{} at {}: {} × {cpu} {why:?}", it.key, it.priority, it.missing)
    };
    assert_eq!(
        Vec::from_iter(sim.engine.waiting().iter().map(describe)),
        [
            r#"red/over at 2: 1 × 2 (Some("cpu"), false, None)"#,
            "blue/blue-huge at 1: 1 × 9 (None, true, None)",
            r#"blue/blue-large at 0: 2 × 8 (None, false, Some("c0"))"#,
        ]
    );
}
