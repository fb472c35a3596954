//! A move ends when the new copy runs.

use api::Health::{BeingDeleted, NotReady, Ready};

use super::*;
use crate::cache::View;

/// `web` runs on the first clusters by name. Its consumer has reported those, and does no more by itself.
fn reported(clusters: usize, spec: Value) -> Sim {
    let mut sim = hub_with(clusters, spec);
    sim.deploy("web");
    sim.wait(10.0);
    sim.consumers.are_prompt = false;
    sim
}

/// `web` is moving from `c0` to `c1`.
fn moving_to_c1(spec: Value) -> Sim {
    let mut sim = reported(3, with(best(1), spec));
    sim.score("c1", 50);
    after(&mut sim, 60.0, "c0 c1", "NotReady");
    sim
}

#[test]
fn the_old_cluster_stays_until_the_new_copy_is_ready() {
    let mut sim = moving_to_c1(json!({}));
    assert!(sim.hold("web").unwrap().message.starts_with("Keeping c0 until c1 is ready. To stop waiting, annotate"));
    assert_eq!(sim.events("web", "AwaitingApproval"), [""; 0]);
    for health in [NotReady, BeingDeleted] {
        sim.report("web", "c1", Some(health));
        after(&mut sim, 60.0, "c0 c1", "NotReady");
    }
    sim.report("web", "c1", Some(Ready));
    after(&mut sim, 0.0, "c1", "");
    assert!(!sim.state("web").contains("awaiting") && !sim.state("web").contains("places"));
}

#[test]
fn it_waits_through_a_crash_after_any_write() {
    let make = || {
        let mut sim = reported(3, with(best(1), of_tier("gold")));
        sim.label("c1", "tier", "tin");
        sim
    };
    let changes: [fn(&mut Sim); 2] =
        [|sim| sim.drain("c0", 600), |sim| sim.place("web", with(best(1), of_tier("tin")))];
    for (change, new) in changes.into_iter().zip(["c2", "c1"]) {
        with_crashes(make, change, |sim| {
            after(sim, 600.0, &format!("c0 {new}"), "NotReady");
            sim.report("web", new, Some(Ready));
            after(sim, 0.0, new, "");
        });
    }
}

#[test]
fn an_overlap_is_the_least_that_it_waits() {
    let mut sim = moving_to_c1(json!({"moves": {"overlap": "5m"}}));
    sim.report("web", "c1", Some(Ready));
    after(&mut sim, 239.0, "c0 c1", "Overlapping");
    after(&mut sim, 2.0, "c1", "");
}

#[test]
fn a_reported_drain_ends_with_readiness_and_not_after_five_minutes() {
    let mut sim = reported(3, best(2));
    sim.drain("c0", 600);
    after(&mut sim, 5.0, "c0 c1 c2", "NotReady");
    sim.report("web", "c2", Some(Ready));
    after(&mut sim, 0.0, "c1 c2", "");
}

#[test]
fn one_that_never_runs_twice_waits_for_nothing_but_the_flag_s_zero_is_only_a_time() {
    for (spec, flag, clusters, held_for) in [
        (json!({"moves": {"overlap": "0s"}}), None, "c1", ""),
        (json!({"sticky": true}), None, "c1", ""),
        (json!({"sticky": true, "moves": {"overlap": "1s"}}), None, "c0 c1", "NotReady"),
        (json!({}), Some(Duration::ZERO), "c0 c1", "NotReady"),
    ] {
        let mut sim = reported(2, with(best(1), spec));
        sim.configure(|settings| settings.moves.overlap = flag);
        sim.score("c1", 50);
        sim.annotate("web", api::REBALANCE_ANNOTATION, Some("now"));
        after(&mut sim, 60.0, clusters, held_for);
    }
}

#[test]
fn every_consumer_must_have_it_ready_on_a_healthy_cluster() {
    let mut sim = moving_to_c1(json!({"tolerations": [{"operator": "Exists"}]}));
    sim.report_as("ocm", "web", "c0", Some(Ready));
    sim.report("web", "c1", Some(Ready));
    after(&mut sim, 60.0, "c0 c1", "NotReady");
    sim.taint("c1", Some(api::UNAVAILABLE_TAINT));
    sim.report_as("ocm", "web", "c1", Some(Ready));
    // This one was deleted long ago, and only a dead cluster keeps its last report.
    sim.report_as("flux", "web", "c2", Some(BeingDeleted));
    after(&mut sim, 60.0, "c0 c1", "NotReady");
    sim.taint("c1", None);
    after(&mut sim, 0.0, "c1", "");
}

#[test]
fn reports_that_vanish_release_nothing_and_an_approval_does() {
    let mut sim = moving_to_c1(json!({}));
    let token = sim.token("web");
    sim.report("web", "c0", None);
    sim.restart();
    after(&mut sim, 86_400.0, "c0 c1", "NotReady");
    assert_eq!(sim.token("web"), token);
    sim.approve("web");
    after(&mut sim, 0.0, "c1", "");

    // The annotation stays, and approves no later move of the same cluster.
    sim.deploy("web");
    sim.score("c0", 90);
    after(&mut sim, 60.0, "c0", "");
    sim.consumers.are_prompt = false;
    sim.score("c1", 100);
    after(&mut sim, 60.0, "c0 c1", "NotReady");
}

#[test]
fn the_guard_s_approval_of_a_removal_does_not_end_its_wait() {
    let limited = json!({"moves": {"maxRemovals": 0}});
    let mut sim = reported(2, with(with(best(1), of_tier("gold")), limited));
    sim.label("c0", "tier", "tin");
    after(&mut sim, 60.0, "c0", "TooManyRemovals");
    sim.approve("web");
    after(&mut sim, 60.0, "c0 c1", "NotReady");
}

#[test]
fn a_cluster_waits_only_for_those_that_came_with_or_after_its_removal() {
    let mut sim = reported(4, best(2));
    sim.score("c2", 50);
    after(&mut sim, 10.0, "c0 c1 c2", "NotReady");
    sim.score("c3", 50);
    after(&mut sim, 10.0, "c0 c1 c2 c3", "NotReady");
    sim.report("web", "c3", Some(Ready));
    after(&mut sim, 0.0, "c1 c2 c3", "NotReady");
    sim.report("web", "c2", Some(Ready));
    after(&mut sim, 0.0, "c2 c3", "");
}

#[test]
fn a_cluster_that_makes_way_for_a_leaving_one_takes_over_its_wait() {
    let mut sim = reported(3, best(2));
    sim.score("c2", 50);
    after(&mut sim, 10.0, "c0 c1 c2", "NotReady");
    sim.score("c1", 50);
    after(&mut sim, 60.0, "c0 c1 c2", "NotReady");
    sim.report("web", "c2", Some(Ready));
    after(&mut sim, 0.0, "c1 c2", "");
}

#[test]
fn the_old_cluster_stays_when_its_only_replacement_is_lost() {
    let mut sim = reported(2, with(best(1), of_tier("gold")));
    sim.label("c0", "tier", "tin");
    after(&mut sim, 60.0, "c0 c1", "NotReady");
    sim.taint("c1", TAINT);
    after(&mut sim, 3600.0, "c0", "NotReady");
    assert!(sim.hold("web").unwrap().message.starts_with("Keeping c0 until another cluster can take over"));
    sim.taint("c1", None);
    sim.deploy("web");
    after(&mut sim, 5.0, "c1", "");
}

#[test]
fn a_new_leader_begins_no_move_before_it_has_listed_the_reports_and_still_evicts() {
    let changes: [fn(&mut Sim); 3] = [
        |sim| sim.drain("c0", 600),
        |sim| sim.place("web", with(json!({"numberOfClusters": 2}), of_tier("gold"))),
        |sim| sim.annotate("web", api::REBALANCE_ANNOTATION, Some("now")),
    ];
    for change in changes {
        let mut sim = reported(4, json!({"numberOfClusters": 2}));
        sim.place("other", with(json!({}), of_tier("tin")));
        sim.label("c0", "tier", "tin");
        sim.wait(10.0);
        sim.consumers.is_watch_stalled = true;
        sim.restart();
        change(&mut sim);
        after(&mut sim, 60.0, "c0 c1", "");
        sim.taint("c1", TAINT);
        after(&mut sim, 0.0, "c0 c2", "");
        sim.lose_sight_of_reports(View::Failing);
        after(&mut sim, 5.0, "c0 c2", "NotReady");
        sim.consumers.is_watch_stalled = false;
        after(&mut sim, 5.0, "c0 c2 c3", "NotReady");
    }
}

#[test]
fn a_primary_fails_over_only_to_a_standby_that_runs() {
    let mut sim = Sim::with_clusters(3, Settings::default());
    sim.label("c2", "tier", "tin");
    sim.place("web", json!({"numberOfClusters": 1, "sticky": true, "preferences": [{"placement": "standby"}]}));
    sim.wait(10.0);
    sim.place("standby", of_tier("tin"));
    sim.report("standby", "c2", Some(NotReady));
    sim.set_reachable("c0", false);
    after(&mut sim, 3600.0, "c0", "Unreachable");
    sim.report("standby", "c2", Some(Ready));
    after(&mut sim, 0.0, "c2", "");
}

#[test]
fn a_move_of_more_clusters_than_the_state_can_name_waits_for_all() {
    let mut sim = Sim::with_clusters(0, Settings::default());
    let name = |number: usize| format!("c{number:060}");
    for number in 0..240 {
        sim.join(&name(number), "east", 8);
        sim.label(&name(number), "tier", if number < 120 { "gold" } else { "tin" });
    }
    sim.place("web", of_tier("gold"));
    sim.wait(10.0);
    sim.report("web", &name(0), Some(Ready));
    sim.place("web", of_tier("tin"));
    (121..240).for_each(|number| sim.report("web", &name(number), Some(Ready)));
    sim.wait(3600.0);
    assert_eq!((sim.decision("web").split(' ').count(), sim.held_for("web")), (240, "NotReady"));
    sim.report("web", &name(120), Some(Ready));
    sim.settle();
    assert_eq!((sim.decision("web").split(' ').count(), sim.held_for("web")), (120, ""));
}
