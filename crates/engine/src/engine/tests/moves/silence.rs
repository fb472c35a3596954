//! Silence removes nothing unless something better takes its place, and a cluster that comes back must prove itself.

use super::*;

fn preferring(zone: &str) -> Value {
    json!({"preferences": [{"labelSelector": {"matchLabels": {"zone": zone}}}]})
}

#[test]
fn a_silent_cluster_goes_with_its_grace_in_the_update_that_replaces_it() {
    let toleration = json!({"key": api::UNREACHABLE_TAINT, "operator": "Exists", "tolerationSeconds": 60});
    for (spec, grace) in
        [(json!({}), 180.0), (json!({"sticky": true}), 180.0), (json!({"tolerations": [toleration]}), 60.0)]
    {
        let mut sim = hub_with(2, with(best(1), spec));
        sim.checks_selection = false;
        sim.set_reachable("c0", false);
        sim.wait(30.0);
        sim.restart();
        sim.wait(grace - 31.0);
        assert_eq!(sim.decision("web"), "c0");
        after(&mut sim, 1.0, "c1", "");
        assert_eq!(sim.events("web", "DecisionUpdate").len(), 1);
    }
}

#[test]
fn without_a_replacement_it_goes_only_while_half_are_well_and_never_from_a_sticky_placement() {
    for (spec, silent, left, held_for) in [
        (json!({}), 2, "c2 c3", ""),
        (json!({}), 3, "c0 c1 c2 c3", "Unreachable"),
        (json!({"sticky": true}), 1, "c0 c1 c2 c3", "Unreachable"),
    ] {
        let mut sim = hub_with(4, spec);
        (0..silent).for_each(|index| sim.set_reachable(&format!("c{index}"), false));
        after(&mut sim, 180.0, left, held_for);
        sim.assert_right_at_rest();
    }
}

#[test]
fn a_cluster_that_the_hub_no_longer_accepts_gets_no_grace() {
    let mut sim = hub_with(1, json!({"sticky": true}));
    sim.checks_selection = false;
    sim.set_reachable("c0", false);
    after(&mut sim, 10.0, "c0", "Unreachable");
    sim.hub.edit(Kind::ManagedCluster, &Key::new("", "c0"), |it| it["spec"]["hubAcceptsClient"] = json!(false));
    after(&mut sim, 0.0, "", "");
}

#[test]
fn a_recovering_cluster_replaces_no_silent_one_until_it_has_recovered() {
    let mut sim = hub_with(2, best(1));
    ["c0", "c1"].into_iter().for_each(|cluster| sim.set_reachable(cluster, false));
    after(&mut sim, 600.0, "c0", "Unreachable");
    sim.set_reachable("c1", true);
    after(&mut sim, 179.0, "c0", "Unreachable");
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn a_placement_fails_back_only_after_the_recovery_which_a_flap_begins_again() {
    for number in [json!(1), json!(null)] {
        let mut sim = Sim::with_clusters(2, Settings::default());
        sim.label("c0", "zone", "first");
        sim.place("web", with(preferring("first"), json!({"numberOfClusters": number})));
        after(&mut sim, 10.0, "c0", "");
        sim.set_reachable("c0", false);
        after(&mut sim, 180.0, "c1", "");
        sim.set_reachable("c0", true);
        after(&mut sim, 179.0, "c1", "Settling");
        sim.set_reachable("c0", false);
        after(&mut sim, 10.0, "c1", "");
        sim.set_reachable("c0", true);
        after(&mut sim, 100.0, "c1", "Settling");
        sim.restart();
        after(&mut sim, 79.0, "c1", "Settling");
        after(&mut sim, 1.0, "c0", "");
    }
}

#[test]
fn a_first_decision_does_not_wait_for_a_recovery() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.set_reachable("c0", true);
    sim.place("web", best(1));
    after(&mut sim, 1.0, "c0", "");
}

#[test]
fn a_primary_fails_over_to_its_standby_and_waits_if_there_is_none() {
    let mut sim = Sim::with_clusters(3, Settings::default());
    sim.place("web", json!({"numberOfClusters": 1, "sticky": true, "preferences": [{"placement": "standby"}]}));
    after(&mut sim, 10.0, "c0", "");
    sim.set_reachable("c0", false);
    after(&mut sim, 3600.0, "c0", "Unreachable");
    sim.label("c2", "tier", "spare");
    sim.place("standby", of_tier("spare"));
    after(&mut sim, 1.0, "c2", "");
    sim.set_reachable("c0", true);
    after(&mut sim, 3600.0, "c2", "");
}

#[test]
fn an_expired_score_keeps_its_value_for_the_grace() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    score_for(&mut sim, "c0", 50, 60);
    sim.score("c1", 10);
    sim.place("web", best(1));
    sim.wait(239.0);
    assert_eq!(sim.decision("web"), "c0");
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn a_scores_grace_starts_no_earlier_than_the_controllers_connection() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    score_for(&mut sim, "c0", 50, 60);
    sim.score("c1", 10);
    sim.place("web", with(best(1), json!({"requireScores": true})));
    after(&mut sim, 10.0, "c0", "");
    sim.restart();
    sim.hub.now += Duration::from_secs(3600);
    after(&mut sim, 179.0, "c0", "Unreachable");
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn no_cluster_is_outranked_by_one_whose_score_has_expired() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.score("c0", -10);
    score_for(&mut sim, "c1", -50, 60);
    sim.place("web", best(1));
    after(&mut sim, 3600.0, "c0", "");
    sim.score("c1", 0);
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn a_cluster_that_goes_in_the_same_update_is_no_reason_to_spare_a_silent_one() {
    let mut sim = hub_with(2, json!({}));
    sim.pause();
    sim.set_reachable("c0", false);
    sim.taint("c1", TAINT);
    sim.wait(600.0);
    sim.resume();
    after(&mut sim, 60.0, "c0", "Unreachable");
}
