//! The order of writes, and what the removal of a lost cluster doesn't wait for.

use std::time::Duration;

use serde_json::json;

use super::sim::*;
use crate::engine::{Lane, Settings};
use crate::policy::Moves;

const TAINT: Option<&str> = Some("maintenance");

#[test]
fn every_lost_cluster_is_dropped_before_any_regrouping() {
    let mut sim = Sim::with_clusters(9, Settings::default());
    let waves = ["a", "b", "c"];
    waves.iter().for_each(|name| sim.place(name, in_groups_of(2)));
    sim.place("blue-web", json!({}));
    sim.settle();
    for cluster in ["c7", "c0", "c4"] {
        sim.taint(cluster, TAINT);
        // One write each, though the regrouping for the last taint is unfinished.
        sim.settle_within(waves.len() + 1);
        for name in waves.iter().chain(&["blue-web"]) {
            assert!(!sim.decision(name).contains(cluster), "{name} still has {cluster}");
        }
    }
    sim.assert_right_at_rest();
}

#[test]
fn a_removal_that_can_be_an_object_s_last_write_is() {
    let mut sim = Sim::with_clusters(8, Settings::default());
    sim.place("web", in_groups_of(2));
    sim.wait(10.0);
    let before = sim.writes.len();
    ["c0", "c5"].into_iter().for_each(|cluster| sim.taint(cluster, TAINT));
    sim.settle();
    let written: Vec<_> = sim.writes[before..].iter().map(|(_, key)| key.name.replace("web-decision-", "")).collect();
    assert_eq!(written, ["1", "3", "2", "3", "4", "web"]);
}

#[test]
fn replacing_lost_clusters_costs_a_placement_one_write_under_either_profile() {
    let moves =
        Moves { overlap: Some(Duration::from_secs(300)), settle_for: Duration::from_secs(120), ..Moves::default() };
    let moves = Moves { max_removals: "25%".parse().unwrap(), ..moves };
    let safe = Settings { moves, stable_groups: true, ..Settings::default() };
    for settings in [Settings::default(), safe] {
        let mut sim = Sim::with_clusters(9, settings);
        ["a", "b", "c"].into_iter().for_each(|name| sim.place(name, best(4)));
        sim.wait(10.0);
        let before = sim.writes.len();
        ["c0", "c2"].into_iter().for_each(|cluster| sim.taint(cluster, TAINT));
        sim.wait(1.0);
        assert_eq!((sim.writes.len() - before, &*sim.decision("c")), (3, "c1 c3 c4 c5"));
    }
}

#[test]
fn a_backlog_in_one_namespace_delays_another_by_one_write() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    (0..20).for_each(|number| sim.place(&format!("p{number}"), json!({"priority": 9})));
    sim.settle_within(1);
    sim.place("blue-web", json!({}));
    sim.settle_within(4);
    assert_eq!(sim.decision("blue-web"), "c0");
}

#[test]
fn a_namespace_whose_writes_hang_ties_up_a_bounded_number() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    for number in 0..70 {
        sim.place(&format!("p{number}"), json!({}));
        sim.hanging.push(key(&format!("p{number}-decision-1")));
    }
    sim.place("blue-web", json!({}));
    sim.settle();
    assert_eq!((&*sim.decision("blue-web"), sim.requests_under_way()), ("c0", 16));
}

#[test]
fn a_lost_cluster_waits_for_no_status_that_is_refused_or_hangs() {
    for hangs in [false, true] {
        let mut sim = Sim::with_clusters(3, Settings::default());
        if hangs { &mut sim.hanging } else { &mut sim.refused }.push(key("web"));
        sim.place("web", json!({}));
        sim.wait(600.0);
        for (cluster, left) in [("c0", "c1 c2"), ("c1", "c2")] {
            sim.taint(cluster, TAINT);
            sim.settle();
            assert_eq!(sim.decision("web"), left);
        }
        (sim.hanging, sim.refused) = Default::default();
        sim.assert_right_at_rest();
    }
}

#[test]
fn a_lost_cluster_waits_for_no_verdict_after_a_restart() {
    let mut sim = Sim::with_clusters(4, Settings::default());
    sim.place("web", with(matching(&is_gold_at_a_cost()), json!({"numberOfClusters": 3})));
    sim.settle();
    sim.stalled_lanes.push(Lane::Slow);
    sim.taint("c0", TAINT);
    sim.restart();
    sim.wait(0.02);
    assert_eq!(sim.decision("web"), "c1 c2");
    sim.label("c1", api::CLUSTER_SET_LABEL, "unbound");
    // Gathering takes its longest, as the placement is yet to be evaluated.
    sim.wait(30.1);
    assert_eq!(sim.decision("web"), "c2");
    sim.stalled_lanes.clear();
    sim.settle();
    assert_eq!(sim.decision("web"), "c2 c3");
    sim.assert_right_at_rest();
}

#[test]
fn a_refused_write_backs_off_for_minutes_but_not_past_a_change() {
    let changes: [fn(&mut Sim); 3] = [
        |sim| sim.join("c2", "east", 8),
        |sim| sim.place("web", json!({"sticky": true})),
        |sim| sim.annotate("web", "example.com/ticket", Some("1")),
    ];
    for change in changes {
        let mut sim = Sim::with_clusters(1, Settings::default());
        sim.place("web", json!({}));
        sim.wait(1.0);
        sim.refused.push(key("web-decision-1"));
        sim.join("c1", "east", 8);
        sim.wait(3600.0);
        assert!((30..45).contains(&sim.refusals), "{} tries in an hour", sim.refusals);
        sim.refused.clear();
        change(&mut sim);
        sim.settle();
        assert!(sim.decision("web").contains("c1"));
        sim.assert_right_at_rest();
    }
}
