//! A cluster on which the workload doesn't start, or has failed, is given up.

use api::Health::{Degraded, NotReady};

use super::*;

const READY_WITHIN: f64 = 901.0;
const A_DAY: f64 = 86_400.0;

/// `web` runs on the first clusters by name, and would never start on the `broken` ones.
fn deployed(clusters: usize, spec: Value, broken: &[&str]) -> Sim {
    let mut sim = hub_with(clusters, spec);
    sim.consumers.broken = broken.iter().map(|it| it.to_string()).collect();
    sim.deploy("web");
    sim.wait(10.0);
    sim
}

fn degrade(sim: &mut Sim, cluster: &str) {
    sim.consumers.broken.insert(cluster.into());
    sim.report("web", cluster, Some(Degraded(Some(sim.hub.now))));
}

#[test]
fn a_drain_passes_over_a_cluster_on_which_nothing_starts_through_a_crash_after_any_write() {
    let make = || {
        let mut sim = deployed(3, best(1), &["c1"]);
        sim.drain("c0", 600);
        after(&mut sim, 100.0, "c0 c1", "NotReady");
        sim.restart();
        after(&mut sim, 799.0, "c0 c1", "NotReady");
        sim
    };
    with_crashes(
        make,
        |sim| sim.hub.now += Duration::from_secs(2),
        |sim| {
            after(sim, 5.0, "c2", "");
            assert!(sim.state("web").contains(r#""givenUp":{"c1""#));
            sim.consumers.broken.clear();
        },
    );
    let mut sim = make();
    sim.wait(5.0);
    let events = sim.events("web", "DecisionUpdate");
    assert_eq!(events[1], "Added c2 (replaces c1); removed c1 (given up: not ready within moves.readyWithin)");
}

#[test]
fn it_is_tried_again_after_a_day_an_edit_or_a_rebalance() {
    let ways: [fn(&mut Sim); 3] = [
        |sim| sim.wait(3600.0),
        |sim| sim.place("web", with(best(1), json!({"maxUpdatesPerMinute": 30}))),
        |sim| sim.annotate("web", api::REBALANCE_ANNOTATION, Some("again")),
    ];
    for way in ways {
        let mut sim = deployed(2, best(1), &["c1"]);
        sim.score("c1", 50);
        after(&mut sim, READY_WITHIN, "c0", "");
        sim.consumers.broken.clear();
        after(&mut sim, A_DAY - 1800.0, "c0", "");
        way(&mut sim);
        after(&mut sim, 5.0, "c1", "");
    }
}

#[test]
fn it_still_replaces_a_lost_cluster_if_no_other_can() {
    for (clusters, replacement) in [(2, "c1"), (3, "c2")] {
        let mut sim = deployed(clusters, best(1), &["c1"]);
        sim.score("c1", 50);
        after(&mut sim, READY_WITHIN, "c0", "");
        sim.taint("c0", TAINT);
        after(&mut sim, 60.0, replacement, "");
    }
}

#[test]
fn after_three_nothing_more_is_tried_and_the_old_cluster_stays() {
    let changes: [(fn(&mut Sim), _); 3] = [
        (|sim| sim.score("c0", -50), "NotReady"),
        (|sim| sim.drain("c0", 600), "DrainBlocked"),
        (|sim| sim.label("c0", "tier", "tin"), "NotReady"),
    ];
    for (change, held_for) in changes {
        let mut sim = deployed(5, with(best(1), of_tier("gold")), &["c1", "c2", "c3"]);
        change(&mut sim);
        after(&mut sim, 10.0, "c0 c1", "NotReady");
        after(&mut sim, READY_WITHIN, "c0 c2", "NotReady");
        after(&mut sim, READY_WITHIN, "c0 c3", "NotReady");
        after(&mut sim, READY_WITHIN, "c0", held_for);
        sim.restart();
        after(&mut sim, A_DAY / 2.0, "c0", held_for);
        sim.taint("c0", TAINT);
        after(&mut sim, 0.0, "c4", "NotReady");
    }
}

#[test]
fn nothing_is_given_up_while_the_old_copy_is_not_ready_either_or_under_a_freeze() {
    let mut sim = deployed(3, best(1), &["c1"]);
    sim.drain("c0", 600);
    sim.consumers.broken.insert("c0".into());
    sim.report("web", "c0", Some(NotReady));
    after(&mut sim, 3600.0, "c0 c1", "NotReady");
    freeze(&mut sim, "*");
    sim.consumers.broken.remove("c0");
    after(&mut sim, 3600.0, "c0 c1", "Frozen");
    freeze(&mut sim, "");
    after(&mut sim, 5.0, "c2", "");
}

#[test]
fn a_change_of_tier_keeps_the_old_one_while_a_cluster_of_the_new_one_is_given_up() {
    let mut sim = Sim::with_clusters(4, Settings::default());
    ["c2", "c3"].iter().for_each(|cluster| sim.label(cluster, "tier", "tin"));
    sim.place("web", of_tier("gold"));
    sim.consumers.broken.insert("c3".into());
    sim.deploy("web");
    sim.wait(10.0);
    sim.place("web", of_tier("tin"));
    after(&mut sim, 3600.0, "c0 c1 c2", "NotReady");
    sim.approve("web");
    after(&mut sim, 0.0, "c2", "");
}

#[test]
fn copies_that_stay_degraded_move_one_at_a_time() {
    let mut sim = deployed(7, moving(json!({"failAfter": "10m"}), best(5)), &["c5"]);
    degrade(&mut sim, "c1");
    degrade(&mut sim, "c0");
    sim.wait(300.0);
    sim.restart();
    after(&mut sim, 299.0, "c0 c1 c2 c3 c4", "");
    after(&mut sim, 60.0, "c0 c1 c2 c3 c4 c5", "NotReady");
    sim.consumers.broken.remove("c5");
    after(&mut sim, 10.0, "c2 c3 c4 c5 c6", "");
    assert!(sim.events("web", "DecisionUpdate").concat().contains("c1 (given up: degraded for moves.failAfter)"));
}

#[test]
fn a_degraded_copy_stays_by_default_in_a_bad_release_when_sticky_or_with_nowhere_to_go() {
    let failing = |spec| moving(json!({"failAfter": "10m"}), spec);
    for (clusters, spec, degraded) in [
        (4, best(3), &["c0"][..]),
        (4, failing(best(3)), &["c0", "c1"]),
        (4, failing(with(best(3), json!({"sticky": true}))), &["c0"]),
        (3, failing(best(3)), &["c0"]),
        (3, failing(json!({})), &["c0"]),
    ] {
        let mut sim = deployed(clusters, spec, &[]);
        degraded.iter().for_each(|cluster| degrade(&mut sim, cluster));
        after(&mut sim, A_DAY, "c0 c1 c2", "");
    }
}

#[test]
fn a_report_without_a_time_is_degraded_from_when_it_was_first_seen() {
    let mut sim = deployed(2, moving(json!({"failAfter": "10m"}), best(1)), &[]);
    sim.consumers.broken.insert("c0".into());
    sim.report("web", "c0", Some(Degraded(None)));
    sim.wait(300.0);
    sim.lose_sight_of_reports(crate::cache::View::Listing);
    after(&mut sim, 299.0, "c0", "");
    after(&mut sim, 5.0, "c1", "");
}

#[test]
fn no_time_at_all_is_a_misconfiguration() {
    for field in ["readyWithin", "failAfter"] {
        let sim = hub_with(1, json!({"moves": {field: "0s"}}));
        assert_eq!(sim.problem("web"), Some(&*format!("spec.moves.{field}: must be more than 0s")));
    }
}

#[test]
fn an_edit_takes_nothing_from_a_placement_whose_replacement_is_gone() {
    for edit in [json!({"moves": {"readyWithin": "1h"}}), json!({"maxUpdatesPerMinute": 7})] {
        let spec = with(best(1), of_tier("gold"));
        let mut sim = hub_with(2, spec.clone());
        sim.deploy("web");
        sim.consumers.broken.insert("c1".into());
        sim.wait(1.0);
        sim.label("c0", "tier", "tin");
        after(&mut sim, 10.0, "c0 c1", "NotReady");
        sim.taint("c1", TAINT);
        after(&mut sim, 10.0, "c0", "NotReady");

        sim.place("web", with(spec, edit));
        after(&mut sim, 10.0, "c0", "NotReady");
    }
}

#[test]
fn a_replacement_that_has_run_is_not_given_up_when_it_falters() {
    let mut sim = hub_with(2, moving(json!({"overlap": "1h"}), best(1)));
    sim.deploy("web");
    sim.wait(1.0);
    sim.score("c1", 50);
    after(&mut sim, 1200.0, "c0 c1", "Overlapping");

    sim.consumers.broken.insert("c1".into());
    sim.report("web", "c1", Some(api::Health::NotReady));
    sim.restart();
    after(&mut sim, 3600.0, "c0 c1", "NotReady");
    sim.consumers.broken.clear();
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn new_keys_wait_for_a_rebalance_that_waits_for_the_reports() {
    let mut sim = hub_with(2, best(1));
    sim.place("other", with(best(1), json!({"exclusiveKeys": ["k"]})));
    sim.wait(1.0);
    sim.consumers.is_watch_stalled = true;
    sim.lose_sight_of_reports(crate::cache::View::Failing);
    sim.place("web", with(best(1), json!({"exclusiveKeys": ["k"]})));
    sim.annotate("web", api::REBALANCE_ANNOTATION, Some("1"));
    sim.taint("c1", TAINT);
    after(&mut sim, 1.0, "c0", "NotReady");
    assert!(!sim.state("web").contains("exclusiveKeys"));

    sim.taint("c1", None);
    sim.consumers.is_watch_stalled = false;
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn a_leaving_cluster_that_is_selected_again_is_not_given_up() {
    let mut sim = deployed(2, moving(json!({"overlap": "1m", "settleFor": "0s"}), best(1)), &[]);
    sim.score("c1", 10);
    after(&mut sim, 10.0, "c0 c1", "Overlapping");
    sim.consumers.broken.insert("c0".into());
    sim.report("web", "c0", Some(NotReady));
    sim.score("c0", 20);
    after(&mut sim, READY_WITHIN + 10.0, "c0 c1", "NotReady");
}
