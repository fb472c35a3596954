//! Requests that are raised while a cluster is leaving.

use super::*;
use crate::engine::Settings;

fn urgent(clusters: usize, cpu: i64) -> Value {
    let spec = json!({"priority": 1, "preemptionPolicy": "PreemptLowerPriority", "moves": {"overlap": "1m"}});
    with(with(spec, best(clusters)), json!({"resourceRequests": {"cpu": cpu.to_string()}}))
}

/// Gives the cluster a placement `low`, which can go nowhere else.
fn occupy(sim: &mut Sim, cluster: &str, cpu: i64) {
    sim.label(cluster, "tier", "tin");
    sim.place("low", with(of_tier("tin"), json!({"resourceRequests": {"cpu": cpu.to_string()}})));
    sim.wait(10.0);
}

fn decision_and_evictions_of_low(sim: &Sim) -> (String, usize) {
    (sim.decision("low"), sim.events("low", "Preempted").len())
}

#[test]
fn raised_requests_that_fit_only_the_drained_cluster_do_not_undo_the_drain() {
    let mut sim = hub_with(1, urgent(1, 2));
    sim.join("c1", "east", 4);
    sim.drain("c0", 10);
    after(&mut sim, 10.0, "c0 c1", "Overlapping");
    sim.place("web", urgent(1, 6));
    after(&mut sim, 49.0, "c0 c1", "RequestsNotGranted");
    after(&mut sim, 1.0, "c1", "RequestsNotGranted");
    sim.assert_right_at_rest();
}

#[test]
fn no_one_is_evicted_for_raised_requests_that_need_the_drained_cluster() {
    for occupied in ["c0", "c1"] {
        let mut sim = hub_with(2, urgent(2, 2));
        occupy(&mut sim, occupied, 4);
        sim.join("c2", "east", 4);
        sim.drain("c0", 10);
        after(&mut sim, 10.0, "c0 c1 c2", "Overlapping");
        sim.place("web", urgent(2, 6));
        after(&mut sim, 60.0, "c1 c2", "RequestsNotGranted");
        sim.assert_right_at_rest();
        assert_eq!(decision_and_evictions_of_low(&sim), (occupied.into(), 0));
    }
}

#[test]
fn raised_requests_preempt_for_quota_only_after_the_overlap_and_only_if_they_still_must() {
    for (cpu_of_low, expected) in [(5, ("c2".into(), 0)), (6, (String::new(), 1))] {
        let mut sim = hub_with(3, urgent(1, 2));
        sim.configure(|settings| settings.tenants = "red: {quota: {cpu: 10}}".parse().unwrap());
        occupy(&mut sim, "c2", cpu_of_low);
        sim.score("c1", 10);
        after(&mut sim, 10.0, "c0 c1", "Overlapping");
        sim.place("web", urgent(1, 5));
        after(&mut sim, 49.0, "c0 c1", "RequestsNotGranted");
        assert_eq!(decision_and_evictions_of_low(&sim), ("c2".into(), 0));
        after(&mut sim, 10.0, "c1", "");
        sim.assert_right_at_rest();
        assert_eq!(decision_and_evictions_of_low(&sim), expected);
    }
}

#[test]
fn a_follower_keeps_its_place_in_the_line_for_room_while_its_leader_waits_for_cel() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    let asking = json!({"resourceRequests": {"cpu": "5"}});
    sim.place("a-follower", with(asking.clone(), json!({"affinity": {"with": [{"placement": "b-leader"}]}})));
    sim.place("b-leader", json!({"values": [{"name": "zone", "expression": "managedCluster.metadata.labels.zone"}]}));
    sim.place("c-rival", asking);
    // Past the leader's rate limit.
    sim.wait(5.0);
    sim.join("c2", "east", 8);
    sim.rest();
    assert_eq!([sim.decision("a-follower"), sim.decision("c-rival")], ["c0 c1 c2", ""]);
}

#[test]
fn the_victim_of_an_edit_that_is_then_held_does_not_preempt_back() {
    let asking = |priority: i32, cpu: &str| json!({"priority": priority, "preemptionPolicy": "PreemptLowerPriority", "resourceRequests": {"cpu": cpu}, "exclusiveKeys": ["port/80"], "moves": {"maxRemovals": 0}});
    let mut sim = Sim::with_clusters(1, Settings::default());
    sim.place("middle", with(asking(1, "1"), json!({"numberOfClusters": 1})));
    sim.rest();
    sim.join("c1", "east", 4);
    sim.place("web", asking(0, "3"));
    after(&mut sim, 10.0, "c1", "");
    sim.place("web", asking(2, "6"));
    sim.rest();
    assert!(sim.events("middle", "Preempted").len() <= 1 && sim.events("web", "Preempted").is_empty());
}

/// `web` has three clusters, and is edited to want only that of `low`, with requests that fit nowhere beside the others.
fn edit_towards_the_victim(number: Value) -> Sim {
    let mut sim = Sim::with_clusters(3, Settings::default());
    let sticky =
        json!({"sticky": true, "priority": 1, "preemptionPolicy": "PreemptLowerPriority", "moves": {"guard": false}});
    sim.place("web", with(sticky.clone(), json!({"resourceRequests": {"cpu": "1"}})));
    sim.place("high", json!({"numberOfClusters": 2, "priority": 2, "resourceRequests": {"cpu": "5"}}));
    sim.wait(10.0);
    occupy(&mut sim, "c2", 5);
    let edit =
        json!({"numberOfClusters": number, "preferences": [{"placement": "low"}], "resourceRequests": {"cpu": "4"}});
    sim.place("web", with(sticky, edit));
    sim.rest();
    sim
}

#[test]
fn an_edit_whose_tier_names_its_victim_takes_the_cluster_that_it_cleared() {
    let sim = edit_towards_the_victim(json!(1));
    assert_eq!((sim.decision("web"), decision_and_evictions_of_low(&sim)), ("c2".into(), (String::new(), 1)));
}

#[test]
fn an_edit_evicts_no_one_if_that_would_change_the_only_tier_that_it_takes() {
    let sim = edit_towards_the_victim(Value::Null);
    assert_eq!((sim.decision("web"), decision_and_evictions_of_low(&sim)), ("c0 c1 c2".into(), ("c2".into(), 0)));
}

#[test]
fn an_edit_evicts_no_one_if_the_cleared_cluster_would_raise_what_it_must_match() {
    let mut sim = Sim::with_clusters(3, Settings::default());
    occupy(&mut sim, "c2", 8);
    sim.join("c3", "east", 4);
    sim.place("web", with(best(3), json!({"resourceRequests": {"cpu": "2"}})));
    sim.wait(10.0);
    sim.set_reachable("c1", false);
    sim.place("web", urgent(3, 6));
    after(&mut sim, 10.0, "c0 c1 c3", "RequestsNotGranted");
    assert_eq!(decision_and_evictions_of_low(&sim), ("c2".into(), 0));
}

#[test]
fn what_was_cleared_for_an_edit_that_is_then_frozen_stays_reserved_through_a_restart() {
    let mut sim = hub_with(1, urgent(1, 2));
    occupy(&mut sim, "c0", 5);
    sim.place("web", urgent(1, 6));
    while sim.decision("low") == "c0" {
        sim.settle_within(1);
        sim.answer(0);
    }
    sim.place("web", with(urgent(1, 6), json!({"moves": {"freeze": true}})));
    sim.wait(10.0);
    sim.restart();
    sim.wait(10.0);
    assert_eq!(decision_and_evictions_of_low(&sim), (String::new(), 1));
    sim.place("web", urgent(1, 6));
    after(&mut sim, 10.0, "c0", "");
    assert_eq!(decision_and_evictions_of_low(&sim), (String::new(), 1));
    sim.assert_right_at_rest();
}

/// `web` has no number, and its one cluster falls silent while its rate limit's wait lasts.
fn silent_beside_low(tenants: &str) -> Sim {
    let settings = Settings {
        unreachable_grace: Duration::from_secs(5),
        tenants: tenants.parse().unwrap(),
        ..Settings::default()
    };
    let mut sim = Sim::with_clusters(2, settings);
    occupy(&mut sim, "c1", 5);
    sim.place("web", with(urgent(1, 6), json!({"numberOfClusters": null, "maxUpdatesPerMinute": 1})));
    sim.wait(1.0);
    sim.set_reachable("c0", false);
    sim.rest();
    sim
}

#[test]
fn a_cluster_that_is_cleared_for_a_silent_one_is_taken_in_spite_of_rate_limit_and_quota() {
    for quota in [11, 12, 16, 100] {
        let sim = silent_beside_low(&format!("red: {{quota: {{cpu: {quota}}}}}"));
        assert_eq!((sim.decision("web"), decision_and_evictions_of_low(&sim)), ("c1".into(), (String::new(), 1)));
    }
}

#[test]
fn a_placement_without_a_number_fails_over_at_its_quota() {
    let settings = Settings { tenants: "red: {quota: {cpu: 6}}".parse().unwrap(), ..Settings::default() };
    let mut sim = Sim::with_clusters(2, settings);
    sim.place("web", json!({"resourceRequests": {"cpu": "6"}}));
    after(&mut sim, 10.0, "c0", "");
    sim.set_reachable("c0", false);
    after(&mut sim, 179.0, "c0", "Unreachable");
    after(&mut sim, 1.0, "c1", "");
    sim.assert_right_at_rest();
}

#[test]
fn no_rate_limit_holds_the_cluster_that_replaces_a_silent_one_at_the_quota() {
    let tenants = "red: {quota: {cpu: 8}}".parse().unwrap();
    let mut sim = Sim::with_clusters(3, Settings { tenants, unreachable_grace: Duration::ZERO, ..Settings::default() });
    sim.place("web", json!({"resourceRequests": {"cpu": "4"}, "maxUpdatesPerMinute": 1}));
    after(&mut sim, 1.0, "c0 c1", "");
    sim.set_reachable("c0", false);
    sim.set_reachable("c1", false);
    after(&mut sim, 1.0, "c2", "");
}

#[test]
fn a_share_that_only_smaller_requests_allow_is_written_after_them() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    sim.checks_selection = false;
    sim.place("web", json!({"replicas": {"total": 20, "requests": {"cpu": "1"}}}));
    sim.settle_within(1);
    sim.place("web", json!({"replicas": {"total": 20}}));
    while !sim.settle_within(1) {
        let has_grown = sim.object("web-decision-1")["status"].to_string().contains(":20}");
        assert!(!has_grown || !sim.state("web").contains("requests"));
    }
    assert_eq!(sim.object("web-decision-1")["status"]["decisions"][0]["reason"], r#"{"replicas":20}"#);
}
