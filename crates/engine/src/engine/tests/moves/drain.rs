//! The taint that empties a cluster.

use super::*;

#[test]
fn a_drain_moves_placements_in_order_at_its_pace_and_leaves_the_blocked() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    let one = |more| with(json!({"numberOfClusters": 1}), more);
    sim.place("blocked", one(with(of_tier("gold"), json!({"priority": 9}))));
    sim.place("sticky", one(json!({"sticky": true, "priority": 9})));
    sim.place("tolerant", one(json!({"tolerations": [{"key": api::DRAIN_TAINT, "operator": "Exists"}]})));
    sim.place("daemon", json!({}));
    let movers = ["c", "a", "b"];
    movers.iter().zip([3, 2, 1]).for_each(|(name, priority)| sim.place(name, one(json!({"priority": priority}))));
    sim.wait(10.0);
    sim.join("c1", "east", 8);
    sim.label("c1", "tier", "tin");
    sim.drain("c0", 6);
    sim.settle();
    for moved in 1..=movers.len() {
        sim.wait(if moved == 3 { 0.0 } else { 9.9 });
        assert_eq!(movers.map(|name| sim.decision(name) == "c1"), [0, 1, 2].map(|index| index < moved));
        if moved == 2 {
            // A new leader can't know that the last turn was a while ago.
            sim.restart();
            sim.wait(9.9);
            assert_eq!(sim.decision("b"), "c0");
        }
        sim.wait(0.1);
    }
    sim.assert_right_at_rest();
    let stayers = ["blocked", "sticky", "tolerant", "daemon"];
    assert_eq!(stayers.map(|name| sim.decision(name)), ["c0", "c0", "c0", "c0 c1"]);
    assert_eq!(stayers.map(|name| sim.held_for(name)), ["DrainBlocked", "DrainBlocked", "", ""]);

    sim.label("c1", "tier", "gold");
    sim.annotate("sticky", api::REBALANCE_ANNOTATION, Some("1"));
    sim.assert_right_at_rest();
    assert_eq!([sim.decision("blocked"), sim.decision("sticky")], ["c1", "c1"]);
}

#[test]
fn a_drain_has_its_overlap_waits_for_a_thaw_and_stops_with_its_taint() {
    let mut sim =
        hub_with(2, json!({"numberOfClusters": 1, "moves": {"overlap": "1m", "settleFor": "1h", "maxRemovals": 0}}));
    freeze(&mut sim, "red");
    sim.drain("c0", 10);
    after(&mut sim, 100.0, "c0", "Frozen");
    sim.taint("c0", None);
    freeze(&mut sim, "");
    after(&mut sim, 100.0, "c0", "");
    sim.drain("c0", 10);
    after(&mut sim, 59.0, "c0 c1", "Overlapping");
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn a_drain_does_not_wait_for_settling_and_keeps_its_pace() {
    let spec = || moving(json!({"settleFor": "1h"}), best(1));
    let mut sim = hub_with(2, spec());
    sim.place("younger", spec());
    sim.wait(10.0);
    sim.score("c1", 10);
    after(&mut sim, 10.0, "c0", "Settling");
    sim.drain("c0", 6);
    after(&mut sim, 9.0, "c1", "");
    assert_eq!(sim.decision("younger"), "c0");
    sim.wait(1.0);
    assert_eq!(sim.decision("younger"), "c1");
    sim.assert_right_at_rest();
}

#[test]
fn a_drain_gives_five_minutes_only_to_a_placement_with_several_clusters_that_may_run_twice() {
    let mut sim = hub_with(3, best(2));
    sim.drain("c0", 10);
    after(&mut sim, 100.0, "c0 c1 c2", "Overlapping");
    sim.restart();
    after(&mut sim, 199.0, "c0 c1 c2", "Overlapping");
    after(&mut sim, 1.0, "c1 c2", "");

    let sticky = with(best(2), json!({"sticky": true}));
    for (spec, expected) in [(best(1), "c1"), (moving(json!({"overlap": "0s"}), best(2)), "c1 c2"), (sticky, "c1 c2")] {
        let mut sim = hub_with(3, spec);
        sim.drain("c0", 10);
        sim.annotate("web", api::REBALANCE_ANNOTATION, Some("1"));
        after(&mut sim, 0.0, expected, "");
    }
}

#[test]
fn a_drain_moves_nothing_to_a_cluster_that_is_recovering() {
    let mut sim = hub_with(2, best(1));
    sim.set_reachable("c1", true);
    sim.drain("c0", 10);
    after(&mut sim, 179.0, "c0", "DrainBlocked");
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn a_drained_cluster_that_is_outranked_before_its_turn_has_its_five_minutes_too() {
    let mut sim = hub_with(3, best(2));
    sim.drain("c1", 1);
    sim.restart();
    after(&mut sim, 1.0, "c0 c1", "");
    sim.score("c2", 50);
    after(&mut sim, 299.0, "c0 c1 c2", "Overlapping");
    after(&mut sim, 2.0, "c0 c2", "");
}
