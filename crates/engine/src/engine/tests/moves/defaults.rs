//! Routine accidents that once took running copies away. With the default settings, none does.

use super::fleet::*;
use super::*;

const A_DAY: f64 = 86_400.0;

fn assert_a_deleted_set_awaits_approval(settings: Settings, is_frozen: bool) {
    let mut sim = fleet(settings);
    let before = decisions(&sim);
    freeze(&mut sim, if is_frozen { "*" } else { "" });
    delete_the_set(&mut sim);
    sim.wait(A_DAY);
    assert_eq!(decisions(&sim), before);
    assert!(tokens(&sim).keys().eq(before.keys()));

    sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", "east"), json!({"spec": {}}));
    sim.assert_right_at_rest();
    assert_eq!((decisions(&sim), tokens(&sim).len()), (before, 0));
}

#[test]
fn a_deleted_set_removes_nothing() {
    assert_a_deleted_set_awaits_approval(Settings::default(), false);
}

#[test]
fn a_deleted_set_removes_nothing_when_its_binding_grace_ends_frozen_or_not() {
    for is_frozen in [false, true] {
        let settings = Settings { binding_grace: Duration::from_secs(600), ..Settings::default() };
        assert_a_deleted_set_awaits_approval(settings, is_frozen);
    }
}

#[test]
fn a_label_typo_on_a_third_of_the_fleet_moves_nothing() {
    for max_removals in ["none", "25%"] {
        let mut sim = fleet(Settings::default());
        sim.configure(|settings| settings.moves.max_removals = max_removals.parse().unwrap());
        let before = decisions(&sim);
        // A script labels one cluster after another.
        for cluster in A_THIRD {
            mistype_label(&mut sim, &[cluster]);
            sim.wait(4.0);
        }
        sim.wait(A_DAY);
        assert_eq!(decisions(&sim), before);
        let affected: Vec<_> = before.keys().filter(|name| has_any(&before[*name], &A_THIRD)).collect();
        assert!(affected.iter().any(|name| name.contains("db")) && tokens(&sim).keys().eq(affected));

        A_THIRD.iter().for_each(|cluster| sim.label(cluster, "tier", "gold"));
        sim.assert_right_at_rest();
        assert_eq!((decisions(&sim), tokens(&sim).len()), (before, 0));
    }
}

#[test]
fn a_label_typo_on_one_cluster_moves_no_database_whatever_a_percentage_rounds_to() {
    for moves in [json!({}), json!({"maxRemovals": "25%"})] {
        let mut sim = hub_with(2, moving(moves, with(with(best(1), of_tier("gold")), json!({"sticky": true}))));
        mistype_label(&mut sim, &["c0"]);
        after(&mut sim, A_DAY, "c0", "TooManyRemovals");
        assert!(sim.hold("web").unwrap().message.starts_with("Removing c0 would move a sticky placement"));
    }
}

#[test]
fn a_selector_typo_removes_nothing_and_the_placement_still_fails_over() {
    let mut sim = hub_with(3, with(best(2), of_tier("gold")));
    sim.place("web", with(best(2), of_tier("glod")));
    after(&mut sim, A_DAY, "c0 c1", "TooManyRemovals");
    sim.taint("c0", TAINT);
    after(&mut sim, 0.0, "c1 c2", "TooManyRemovals");
    sim.place("web", with(best(2), of_tier("gold")));
    after(&mut sim, 0.0, "c1 c2", "");
}

#[test]
fn a_toleration_that_is_mistyped_while_no_controller_runs_removes_nothing() {
    let tolerating = |key| json!({"tolerations": [{"key": key, "operator": "Exists"}]});
    for (namespaces, held_for) in [("", "TooManyRemovals"), ("*", "Frozen")] {
        let mut sim = hub_with(8, tolerating("gpu"));
        let all = sim.decision("web");
        all.split(' ').for_each(|cluster| sim.taint(cluster, Some("gpu")));
        freeze(&mut sim, namespaces);
        after(&mut sim, 10.0, &all, "");
        sim.restart();
        sim.place("web", tolerating("gup"));
        after(&mut sim, A_DAY, &all, held_for);
        sim.assert_right_at_rest();
    }
}

/// Hubs on which `web` awaits approval: for an edit, for mismatches that add up, and in a sweep.
fn hubs_that_await_approval() -> [Sim; 3] {
    let limited = |spec| {
        let mut sim = hub_with(8, with(of_tier("gold"), spec));
        sim.configure(|settings| settings.moves.max_removals = "2".parse().unwrap());
        mistype_label(&mut sim, &["c0", "c1"]);
        sim.wait(10.0);
        sim
    };
    let (mut edited, mut mismatched, mut swept) = (limited(json!({})), limited(json!({})), hub_with(12, json!({})));
    edited.place("web", with(of_tier("gold"), best(5)));
    mistype_label(&mut mismatched, &["c2"]);
    delete_the_set(&mut swept);
    [edited, mismatched, swept].map(|mut sim| {
        sim.wait(10.0);
        sim
    })
}

fn assert_approves_nothing(event: impl Fn(&mut Sim)) {
    for mut sim in hubs_that_await_approval() {
        let (clusters, token) = (sim.decision("web"), sim.token("web").unwrap());
        event(&mut sim);
        after(&mut sim, 60.0, &clusters, "TooManyRemovals");
        assert_eq!((sim.token("web"), sim.events("web", "AwaitingApproval").len()), (Some(token), 1));
        sim.approve("web");
        sim.settle();
        assert!(sim.decision("web").len() < clusters.len() && sim.hold("web").is_none());
    }
}

#[test]
fn a_restart_approves_nothing_and_changes_no_token() {
    assert_approves_nothing(Sim::restart);
}

#[test]
fn a_pause_approves_nothing_and_changes_no_token() {
    assert_approves_nothing(|sim| {
        sim.pause();
        sim.wait(3600.0);
        sim.resume();
    });
}

#[test]
fn ten_minutes_of_waiting_approve_nothing_and_change_no_token() {
    assert_approves_nothing(|sim| {
        sim.wait(601.0);
        sim.join("c7", "east", 16);
    });
}

#[test]
fn settings_without_a_guard_approve_nothing_and_change_no_token() {
    assert_approves_nothing(|sim| {
        sim.configure(|settings| *settings = Settings::like_ocm());
        sim.wait(60.0);
        sim.restart();
    });
}

#[test]
fn a_lost_state_books_no_room_twice() {
    let whole = |priority| json!({"resourceRequests": {"cpu": "8"}, "priority": priority});
    for restarts in [false, true] {
        let mut sim = hub_with(1, whole(0));
        sim.place("first-in-line", whole(9));
        sim.wait(10.0);
        let state = sim.state("web");
        sim.strip_annotations("web");
        if restarts {
            sim.restart();
        }
        after(&mut sim, 60.0, "c0", "");
        assert_eq!((sim.events("first-in-line", "DecisionCreate").len(), sim.state("web")), (0, state));
    }
}

#[test]
fn half_a_second_of_the_taint_unavailable_moves_no_database() {
    let mut sim = hub_with(2, json!({"numberOfClusters": 1, "sticky": true}));
    sim.taint("c0", Some(api::UNAVAILABLE_TAINT));
    after(&mut sim, 0.5, "c0", "Unreachable");
    sim.taint("c0", None);
    after(&mut sim, A_DAY, "c0", "");
}

#[test]
fn scores_that_all_expire_empty_no_placement_that_requires_them() {
    let mut sim = Sim::with_clusters(4, Settings::default());
    sim.checks_selection = false;
    (0..4).for_each(|index| score_for(&mut sim, &format!("c{index}"), 10, 60));
    sim.place("web", with(best(3), json!({"requireScores": true})));
    after(&mut sim, 59.0, "c0 c1 c2", "");
    after(&mut sim, A_DAY, "c0 c1 c2", "Unreachable");
    sim.restart();
    after(&mut sim, A_DAY, "c0 c1 c2", "Unreachable");
    sim.score("c3", 10);
    after(&mut sim, A_DAY, "c1 c2 c3", "Unreachable");
}

#[test]
fn a_fleet_of_four_that_is_cut_off_keeps_everything() {
    let mut sim = hub_with(4, json!({}));
    sim.place("api", json!({"numberOfClusters": 2}));
    sim.wait(10.0);
    let before = decisions(&sim);
    A_THIRD.iter().for_each(|cluster| sim.set_reachable(cluster, false));
    after(&mut sim, A_DAY, "c0 c1 c2 c3", "Unreachable");
    // The clusters that come back first take nothing from the others.
    for cluster in ["c3", "c2", "c1", "c0"] {
        sim.set_reachable(cluster, true);
        sim.wait(30.0);
    }
    sim.assert_right_at_rest();
    assert_eq!((decisions(&sim), sim.events("api", "DecisionUpdate").len()), (before, 0));
    assert_eq!(sim.events("web", "DecisionUpdate"), [""; 0]);
}

#[test]
fn a_cluster_that_settling_keeps_brings_in_no_other_region() {
    let tier = |zone| json!({"labelSelector": {"matchLabels": {"zone": zone}}, "minClusters": 2});
    let mut sim = Sim::with_clusters(6, Settings::default());
    for (cluster, zone) in [("c0", "eu"), ("c1", "eu"), ("c2", "us"), ("c3", "us")] {
        sim.label(cluster, "zone", zone);
    }
    sim.place("web", json!({"preferences": [tier("eu"), tier("us")], "moves": {"settleFor": "2m"}}));
    after(&mut sim, 10.0, "c0 c1", "");
    sim.taint("c0", TAINT);
    after(&mut sim, 119.0, "c1", "Settling");
    after(&mut sim, 1.0, "c2 c3", "");

    sim.taint("c0", None);
    after(&mut sim, 60.0, "c2 c3", "Settling");
    sim.taint("c2", TAINT);
    after(&mut sim, 59.0, "c3", "Settling");
    after(&mut sim, 1.0, "c0 c1", "");

    // The cluster that is kept is now in the last tier, which has enough clusters.
    sim.taint("c2", None);
    sim.label("c1", "zone", "a");
    after(&mut sim, 119.0, "c0 c1", "Settling");
    after(&mut sim, 1.0, "c2 c3", "");
    assert!(!sim.events("web", "DecisionUpdate").iter().any(|event| event.contains("c4") || event.contains("c5")));
}

/// `db` is on `c0`, and `web` on the rest of that zone. `db` also has `c3`, which is alone in another zone.
fn hub_with_a_frozen_follower() -> Sim {
    let mut sim = Sim::with_clusters(4, Settings::default());
    [("c0", "tier", "data"), ("c3", "tier", "data"), ("c3", "zone", "b")]
        .into_iter()
        .for_each(|(it, label, value)| sim.label(it, label, value));
    sim.place("db", of_tier("data"));
    sim.place(
        "web",
        with(of_tier("gold"), json!({"affinity": {"with": [{"placement": "db", "topologyKey": "zone"}]}})),
    );
    after(&mut sim, 10.0, "c1 c2", "");
    freeze(&mut sim, "*");
    sim
}

#[test]
fn deleting_an_unrelated_cluster_does_not_empty_a_frozen_follower() {
    for deletes_first in [false, true] {
        let mut sim = hub_with_a_frozen_follower();
        sim.label("c0", "zone", "typo");
        if !deletes_first {
            after(&mut sim, 60.0, "c1 c2", "Frozen");
        }
        sim.hub.delete(Kind::ManagedCluster, &Key::new("", "c3"));
        after(&mut sim, A_DAY, "c1 c2", "Frozen");
    }
}

#[test]
fn relabelling_during_a_pause_does_not_empty_a_frozen_follower() {
    let mut sim = hub_with_a_frozen_follower();
    sim.pause();
    sim.label("c0", "zone", "typo");
    sim.wait(60.0);
    sim.resume();
    after(&mut sim, A_DAY, "c1 c2", "Frozen");
    freeze(&mut sim, "");
    after(&mut sim, A_DAY, "c1 c2", "TooManyRemovals");
}

#[test]
fn idle_clusters_that_are_off_do_not_put_the_brake_on() {
    let mut sim = hub_with(10, best(2));
    (3..10).for_each(|index| sim.set_reachable(&format!("c{index}"), false));
    sim.wait(3600.0);
    sim.set_reachable("c0", false);
    after(&mut sim, 179.0, "c0 c1", "Unreachable");
    assert!(!sim.engine.outage_brake());
    after(&mut sim, 1.0, "c1 c2", "");
}

#[test]
fn the_brake_delays_a_failover_by_fifteen_minutes_and_no_more() {
    let mut sim = hub_with(7, best(1));
    sim.place("daemon", json!({}));
    sim.wait(10.0);
    (0..6).for_each(|index| sim.set_reachable(&format!("c{index}"), false));
    after(&mut sim, 600.0, "c0", "Unreachable");
    sim.restart();
    after(&mut sim, 299.0, "c0", "Unreachable");
    after(&mut sim, 1.0, "c6", "");
    assert!(sim.engine.outage_brake());
    assert_eq!(sim.decision("daemon"), "c0 c1 c2 c3 c4 c5 c6");
}

#[test]
fn a_takeover_applies_no_spread_that_would_remove_a_cluster() {
    for (topology_key, words, approved) in [
        ("region", "Removing c0, c1 would leave no cluster", ""),
        ("zone", "Removing c1 would take up spreadPolicy", "c0 c2"),
    ] {
        let mut sim = hub_with(3, json!({"numberOfClusters": 2}));
        sim.checks_selection = false;
        sim.label("c2", "zone", "b");
        sim.restart();
        sim.leave_as_ocm_does("web");
        let constraint =
            json!({"topologyKey": topology_key, "topologyKeyType": "Label", "whenUnsatisfiable": "DoNotSchedule"});
        sim.place("web", json!({"numberOfClusters": 2, "spreadPolicy": {"spreadConstraints": [constraint]}}));
        after(&mut sim, 10.0, "c0 c1", "TooManyRemovals");
        sim.restart();
        after(&mut sim, A_DAY, "c0 c1", "TooManyRemovals");
        assert!(sim.hold("web").unwrap().message.starts_with(words), "{:?}", sim.hold("web"));
        sim.approve("web");
        after(&mut sim, 0.0, approved, "");
    }
}
