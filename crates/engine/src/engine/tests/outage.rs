//! The outage brake: when it is on, and what it holds for how long.

use serde_json::json;

use super::moves::after;
use super::sim::*;
use crate::engine::Settings;

const ALL: &str = "c0 c1 c2 c3 c4 c5 c6 c7";
const SPARES: &str = "s0 s1 s2 s3 s4 s5 s6 s7";

/// `web` has the eight clusters, and eight spare ones are in no decision.
fn hub_with(outage_threshold: u8) -> Sim {
    let mut sim = Sim::with_clusters(8, Settings { outage_threshold, ..Settings::default() });
    SPARES.split(' ').for_each(|cluster| sim.join(cluster, "east", 8));
    sim.place("web", json!({"numberOfClusters": 8}));
    after(&mut sim, 1.0, ALL, "");
    sim
}

fn set_reachable(sim: &mut Sim, clusters: impl IntoIterator<Item = usize>, is_reachable: bool) {
    clusters.into_iter().for_each(|index| sim.set_reachable(&format!("c{index}"), is_reachable));
}

#[test]
fn the_brake_keeps_workloads_through_an_outage_and_its_recovery() {
    let mut sim = hub_with(55);
    set_reachable(&mut sim, 0..6, false);
    sim.place("new", json!({"numberOfClusters": 2}));
    after(&mut sim, 899.0, ALL, "Unreachable");
    assert_eq!(sim.decision("new"), "s0 s1");

    set_reachable(&mut sim, 1..6, true);
    after(&mut sim, 179.0, ALL, "Unreachable");
    assert!(sim.engine.outage_brake());
    after(&mut sim, 1.0, "c1 c2 c3 c4 c5 c6 c7 s2", "");
    assert!(!sim.engine.outage_brake());
    sim.assert_right_at_rest();
}

#[test]
fn too_few_clusters_or_a_threshold_of_100_never_trip_it() {
    for (threshold, unreachable, is_on) in
        [(10, 4, false), (10, 5, true), (100, 8, false), (75, 6, false), (74, 6, true)]
    {
        let mut sim = hub_with(threshold);
        set_reachable(&mut sim, 0..unreachable, false);
        sim.wait(179.0);
        assert_eq!(sim.engine.outage_brake(), is_on, "{unreachable} at {threshold}%");
        sim.wait(1.0);
        assert_eq!(sim.decision("web").matches('s').count(), if is_on { 0 } else { unreachable });
    }
}

#[test]
fn the_grace_covers_taints_that_arrive_one_by_one() {
    let mut sim = hub_with(55);
    for index in 0..8 {
        set_reachable(&mut sim, [index], false);
        after(&mut sim, 30.0, ALL, "Unreachable");
    }
    after(&mut sim, 869.0, ALL, "Unreachable");
    after(&mut sim, 1.0, SPARES, "");
}

#[test]
fn a_process_that_starts_during_the_recovery_ends_it_on_time() {
    let mut sim = hub_with(70);
    set_reachable(&mut sim, 0..8, false);
    sim.wait(600.0);
    set_reachable(&mut sim, 5..8, true);
    sim.wait(100.0);
    sim.restart();
    after(&mut sim, 79.0, ALL, "Unreachable");
    after(&mut sim, 1.0, "c5 c6 c7 s0 s1 s2 s3 s4", "");
}

#[test]
fn the_brake_holds_a_sticky_placement_for_as_long_as_it_is_on() {
    let mut sim = Sim::with_clusters(6, Settings::default());
    sim.place("web", json!({"numberOfClusters": 1, "sticky": true}));
    sim.place("daemon", json!({}));
    after(&mut sim, 1.0, "c0", "");
    set_reachable(&mut sim, 0..5, false);
    after(&mut sim, 86_400.0, "c0", "Unreachable");
    set_reachable(&mut sim, [4], true);
    after(&mut sim, 179.0, "c0", "Unreachable");
    sim.wait(1.0);
    assert!(["c4", "c5"].contains(&&*sim.decision("web")));
}

#[test]
fn without_the_guard_only_the_brake_keeps_a_cluster_that_has_no_replacement() {
    for (unreachable, left) in [(4, "c4 c5 c6 c7"), (5, ALL)] {
        let mut sim = Sim::with_clusters(8, Settings::like_ocm());
        sim.place("web", json!({}));
        sim.wait(1.0);
        set_reachable(&mut sim, 0..unreachable, false);
        sim.rest();
        assert_eq!(sim.decision("web"), left);
    }
}
