//! A status whose grounds change after it was written.

use super::*;

#[test]
fn a_cluster_that_is_lost_during_its_binding_grace_no_longer_counts_as_a_candidate() {
    let mut sim = hub_with(1, json!({"numberOfClusters": 2}));
    sim.configure(|settings| settings.binding_grace = Duration::from_secs(600));
    sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", "west"), json!({"spec": {}}));
    sim.bind("red", "west");
    sim.join("c1", "west", 8);
    sim.unbind("red", "east");
    after(&mut sim, 10.0, "c0 c1", "BindingGrace");
    sim.taint("c0", Some("maintenance"));
    after(&mut sim, 10.0, "c1", "");
    assert_eq!(sim.satisfied("web").message, "1 of 2 selected from 1 candidate");
    sim.assert_right_at_rest();
}

#[test]
fn a_hold_of_the_guard_keeps_its_words_once_the_leaving_cluster_has_gone() {
    let mut sim = hub_with(2, moving(json!({"overlap": "1m", "maxRemovals": 0}), with(best(1), of_tier("gold"))));
    sim.score("c1", 10);
    after(&mut sim, 10.0, "c0 c1", "Overlapping");
    sim.label("c1", "tier", "tin");
    after(&mut sim, 10.0, "c0 c1", "TooManyRemovals");
    let message = sim.hold("web").unwrap().message.clone();
    assert!(message.starts_with("Removing c1 is more than the 0"));
    sim.drain("c0", 10);
    after(&mut sim, 60.0, "c1", "TooManyRemovals");
    assert_eq!(sim.hold("web").unwrap().message, message);
    sim.assert_right_at_rest();
}

#[test]
fn a_frozen_rebalance_that_has_no_move_left_is_no_hold_and_is_handled_at_the_thaw() {
    let mut sim = hub_with(1, json!({"numberOfClusters": 1}));
    sim.place("other", json!({"numberOfClusters": 1}));
    sim.wait(10.0);
    sim.join("c1", "east", 8);
    freeze(&mut sim, "red");
    sim.annotate("web", api::REBALANCE_ANNOTATION, Some("1"));
    after(&mut sim, 10.0, "c0", "Frozen");

    // This changes only Balance, which starts no evaluation.
    sim.delete("other");
    sim.delete_object("other-decision-1");
    after(&mut sim, 10.0, "c0", "Frozen");
    sim.restart();
    after(&mut sim, 10.0, "c0", "");
    assert_eq!(sim.annotation("web-decision-1", api::REBALANCE_ANNOTATION), None);
    freeze(&mut sim, "");
    after(&mut sim, 10.0, "c0", "");
    assert_eq!(sim.annotation("web-decision-1", api::REBALANCE_ANNOTATION).unwrap(), "1");
    sim.assert_right_at_rest();
}
