//! The old cluster stays while the new one starts.

use super::*;

#[test]
fn the_old_cluster_goes_an_overlap_after_the_new_one_came() {
    let make = || hub_with(3, moving(json!({"overlap": "5m"}), best(1)));
    with_crashes(
        make,
        |sim| sim.score("c1", 10),
        |sim| {
            after(sim, 0.0, "c0 c1", "Overlapping");
            let leaving = |sim: &Sim| sim.annotation("web-decision-1", api::LEAVING_ANNOTATION);
            assert_eq!(leaving(sim).unwrap(), r#"{"c0":"2026-01-01T00:05:10Z"}"#);
            after(sim, 200.0, "c0 c1", "Overlapping");
            sim.restart();
            after(sim, 99.0, "c0 c1", "Overlapping");
            after(sim, 1.0, "c1", "");
            assert_eq!(leaving(sim), None);
        },
    );
}

#[test]
fn a_leaving_cluster_stays_if_it_is_needed_again_and_goes_at_once_if_it_is_lost() {
    type Change = fn(&mut Sim);
    let cases: [(Change, &str); 3] =
        [(|sim| sim.score("c0", 30), "c0"), (|sim| sim.taint("c1", TAINT), "c0"), (|sim| sim.taint("c0", TAINT), "c1")];
    for (change, expected) in cases {
        let mut sim = hub_with(3, with(moving(json!({"overlap": "5m"}), best(1)), json!({"maxUpdatesPerMinute": 6})));
        [("c1", 20), ("c2", 10)].into_iter().for_each(|(cluster, score)| sim.score(cluster, score));
        after(&mut sim, 10.0, "c0 c1", "Overlapping");
        change(&mut sim);
        sim.wait(1.0);
        let leaving = sim.object("web-decision-1")["metadata"]["annotations"][api::LEAVING_ANNOTATION].to_string();
        assert!(sim.decision("web").contains(expected) && !leaving.contains(expected) && !leaving.contains("c0"));
        assert!(!sim.decision("web").contains("c2"));
        sim.assert_right_at_rest();
    }
}

#[test]
fn the_flag_gives_no_overlap_to_a_sticky_placement() {
    for (spec, expected) in [(json!({}), "c0 c1"), (json!({"sticky": true}), "c1")] {
        let mut sim = hub_with(2, with(with(spec, best(1)), of_tier("gold")));
        sim.configure(|settings| settings.moves.overlap = Some(Duration::from_secs(60)));
        sim.label("c0", "tier", "tin");
        sim.wait(5.0);
        sim.approve("web");
        sim.settle();
        assert_eq!(sim.decision("web"), expected);
    }
}

#[test]
fn no_overlap_ends_while_a_grace_keeps_the_replacement() {
    let mut sim = hub_with(2, moving(json!({"overlap": "1m"}), best(1)));

    sim.score("c1", 10);
    sim.wait(30.0);
    sim.taint("c1", Some(api::UNREACHABLE_TAINT));
    after(&mut sim, 179.0, "c0 c1", "Unreachable");
    after(&mut sim, 1.0, "c0", "");
}

#[test]
fn a_loss_during_an_overlap_brings_back_only_one_cluster() {
    let mut sim = hub_with(4, moving(json!({"overlap": "5m"}), with(best(2), json!({"sticky": true}))));
    [("c2", 10), ("c3", 10)].into_iter().for_each(|(cluster, score)| sim.score(cluster, score));
    sim.annotate("web", api::REBALANCE_ANNOTATION, Some("1"));
    after(&mut sim, 10.0, "c0 c1 c2 c3", "Overlapping");
    sim.taint("c3", TAINT);
    after(&mut sim, 600.0, "c0 c2", "");
}

#[test]
fn a_misconfiguration_cuts_no_overlap_short() {
    let spec = || moving(json!({"overlap": "1m"}), best(1));
    let mut sim = hub_with(3, spec());
    sim.place("web", with(spec(), json!({"clusterSets": ["west"], "numberOfClusters": -1})));
    after(&mut sim, 10.0, "c0", "");

    sim.place("web", spec());
    [("c1", 20), ("c2", 10)].into_iter().for_each(|(cluster, score)| sim.score(cluster, score));
    after(&mut sim, 10.0, "c0 c1", "Overlapping");
    sim.place("web", with(spec(), json!({"numberOfClusters": -1})));
    sim.settle();
    sim.hub.delete(Kind::ManagedCluster, &Key::new("", "c1"));
    // It goes on by the applied spec: the leaving cluster takes the place, and gives it to the next best.
    after(&mut sim, 5.0, "c0", "");
    after(&mut sim, 30.0, "c0 c2", "Overlapping");
    sim.place("web", spec());
    after(&mut sim, 30.0, "c0 c2", "Overlapping");
    after(&mut sim, 1.0, "c2", "");
}

#[test]
fn no_overlap_ends_while_the_replacement_is_silent_and_it_ends_once_that_is_back() {
    let mut sim = hub_with(2, moving(json!({"overlap": "1m"}), best(1)));
    sim.score("c1", 10);
    sim.wait(30.0);
    sim.set_reachable("c1", false);
    after(&mut sim, 60.0, "c0 c1", "Unreachable");
    sim.restart();
    after(&mut sim, 60.0, "c0 c1", "Unreachable");
    sim.set_reachable("c1", true);
    after(&mut sim, 0.0, "c1", "");
}

#[test]
fn a_silent_cluster_that_the_move_did_not_add_prolongs_no_overlap() {
    let mut sim = hub_with(3, moving(json!({"overlap": "1m"}), best(2)));
    sim.score("c2", 10);
    after(&mut sim, 30.0, "c0 c1 c2", "Overlapping");
    sim.set_reachable("c0", false);
    sim.score("c1", -10);
    after(&mut sim, 30.0, "c0 c2", "Unreachable");
}

#[test]
fn an_overlap_that_a_rate_limit_holds_is_not_shown_before_it_begins() {
    let mut sim = hub_with(2, moving(json!({"overlap": "5m"}), with(best(1), json!({"maxUpdatesPerMinute": 1}))));
    sim.score("c1", 10);
    after(&mut sim, 49.0, "c0", "");
    after(&mut sim, 1.0, "c0 c1", "Overlapping");
}

#[test]
fn an_edit_that_ends_stickiness_runs_nothing_twice() {
    let mut sim = hub_with(2, with(with(best(1), of_tier("gold")), json!({"sticky": true})));
    sim.configure(|settings| settings.moves.overlap = Some(Duration::from_secs(60)));
    sim.label("c1", "tier", "tin");
    sim.place("web", with(best(1), of_tier("tin")));
    after(&mut sim, 60.0, "c0", "TooManyRemovals");
    sim.approve("web");
    after(&mut sim, 0.0, "c1", "");
}

#[test]
fn no_overlap_ends_while_the_replacement_is_withdrawn_and_still_being_gathered() {
    let mut sim = hub_with(2, moving(json!({"overlap": "60s"}), best(1)));
    sim.score("c1", 50);
    after(&mut sim, 58.0, "c0 c1", "Overlapping");
    sim.hub.delete(Kind::ManagedCluster, &Key::new("", "c1"));
    after(&mut sim, 4.0, "c0 c1", "Overlapping");
    after(&mut sim, 2.0, "c0", "");
}
