//! Gathering, sweeps and revocations.

use super::fleet::*;
use super::*;

fn unbind_both(sim: &mut Sim) {
    ["red", "blue"].into_iter().for_each(|namespace| sim.unbind(namespace, "east"));
}

fn of_blue(mut all: ByPlacement) -> ByPlacement {
    all.retain(|name, _| name.starts_with("blue-"));
    all
}

/// Four clusters, each in the decisions of two placements in each namespace.
fn small_fleet() -> Sim {
    let mut sim = Sim::with_clusters(4, Settings::default());
    ["web", "api", "blue-web", "blue-api"]
        .into_iter()
        .for_each(|name| sim.place(name, with(of_tier("gold"), in_groups_of(2))));
    sim.rest();
    sim
}

const SWEEPS: [fn(&mut Sim); 3] = [delete_the_set, unbind_both, |sim| mistype_label(sim, &["c0", "c1", "c2"])];

#[test]
fn what_is_undone_while_it_is_gathered_removes_nothing() {
    let mut sim = hub_with(3, of_tier("gold"));
    let writes = sim.writes.len();
    sim.hub.delete(Kind::ManagedCluster, &Key::new("", "c0"));
    mistype_label(&mut sim, &["c1"]);
    after(&mut sim, 4.9, "c0 c1 c2", "");
    ["c0", "c1"].into_iter().for_each(|cluster| sim.join(cluster, "east", 8));
    after(&mut sim, 60.0, "c0 c1 c2", "");
    assert_eq!(sim.writes.len(), writes);
}

#[test]
fn gathering_ends_after_five_quiet_seconds_or_thirty_in_all() {
    let mut sim = hub_with(10, of_tier("gold"));
    mistype_label(&mut sim, &["c0"]);
    after(&mut sim, 4.9, "c0 c1 c2 c3 c4 c5 c6 c7 c8 c9", "");
    after(&mut sim, 0.1, "c1 c2 c3 c4 c5 c6 c7 c8 c9", "");
    for index in 1..=8 {
        mistype_label(&mut sim, &[&format!("c{index}")]);
        after(&mut sim, 3.7, "c1 c2 c3 c4 c5 c6 c7 c8 c9", "");
    }
    after(&mut sim, 0.4, "c9", "");
}

#[test]
fn a_sweep_is_ten_entries_of_several_clusters_and_over_the_threshold() {
    for (placements, clusters, mistyped, is_sweep) in
        [(5, 9, 2, true), (5, 10, 2, false), (3, 4, 3, false), (10, 2, 1, false)]
    {
        let mut sim = Sim::with_clusters(clusters, Settings::default());
        (0..placements).for_each(|index| sim.place(&format!("p{index}"), of_tier("gold")));
        sim.rest();
        mistype_label(&mut sim, &A_THIRD[..mistyped]);
        sim.wait(5.0);
        let found = (has_any(&sim.decision("p0"), &["c0"]), tokens(&sim).len());
        assert_eq!(found, (is_sweep, if is_sweep { placements } else { 0 }), "{placements} on {clusters}");
    }
}

#[test]
fn a_namespace_that_would_lose_all_it_has_is_held_alone() {
    let mut sim = Sim::with_clusters(11, Settings { sweep_threshold: 100, ..Settings::default() });
    sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", "west"), json!({"spec": {}}));
    sim.bind("blue", "west");
    sim.join("w0", "west", 8);
    ["web", "blue-web"].into_iter().for_each(|name| sim.place(name, json!({})));
    sim.rest();
    let all = sim.decision("web");
    delete_the_set(&mut sim);
    after(&mut sim, 3600.0, &all, "TooManyRemovals");
    assert_eq!(sim.decision("blue-web"), "w0");
}

#[test]
fn entries_that_are_held_already_make_no_sweep_of_a_later_removal() {
    let mut sim = fleet(Settings::default());
    mistype_label(&mut sim, &A_THIRD);
    sim.wait(10.0);
    let held = tokens(&sim);
    sim.hub.delete(Kind::ManagedCluster, &Key::new("", "c9"));
    sim.wait(5.0);
    assert!(!decisions(&sim).values().any(|decision| has_any(decision, &["c9"])));
    assert_eq!(tokens(&sim), held);
}

#[test]
fn cel_that_reads_scores_skips_gathering_and_cel_that_reads_status_makes_no_sweep() {
    type Change = fn(&mut Sim, &str);
    let cases: [(&str, Change, f64); 2] = [
        ("managedCluster.scores('load')[0].value > 0", |sim, cluster| sim.score(cluster, 0), 0.0),
        ("managedCluster.status.allocatable.cpu == '8'", |sim, cluster| sim.join(cluster, "east", 4), 5.0),
    ];
    for (expression, change, seconds) in cases {
        let mut sim = Sim::with_clusters(12, Settings::default());
        sim.checks_selection = false;
        (0..12).for_each(|index| sim.score(&format!("c{index}"), 1));
        sim.place("web", matching(expression));
        sim.rest();
        (2..12).for_each(|index| change(&mut sim, &format!("c{index}")));
        after(&mut sim, seconds, "c0 c1", "");
        ["c0", "c1"].into_iter().for_each(|cluster| change(&mut sim, cluster));
        after(&mut sim, seconds, "c0 c1", "TooManyRemovals");
    }
}

#[test]
fn without_the_guard_nothing_is_gathered_or_held() {
    let mut sim = fleet(Settings::like_ocm());
    delete_the_set(&mut sim);
    sim.settle();
    assert_eq!(decisions(&sim), ByPlacement::new());
}

#[test]
fn a_revocation_is_no_sweep_with_a_crash_after_any_write() {
    let make = || {
        let mut sim = small_fleet();
        sim.place("third", json!({}));
        freeze(&mut sim, "*");
        sim.rest();
        sim
    };
    let others = of_blue(decisions(&make()));
    let revoke = |sim: &mut Sim| {
        sim.unbind("red", "east");
        approach(sim, 5.0);
    };
    with_crashes(make, revoke, |sim| {
        sim.wait(5.0);
        assert_eq!((decisions(sim), tokens(sim).len()), (others.clone(), 0));
    });
}

#[test]
fn a_revocation_takes_also_what_a_hold_was_keeping() {
    for sweep in [delete_the_set, |sim: &mut Sim| mistype_label(sim, &A_THIRD)] {
        for restarts in [false, true] {
            let mut sim = fleet(Settings::default());
            sweep(&mut sim);
            sim.wait(10.0);
            let (others, held) = (of_blue(decisions(&sim)), of_blue(tokens(&sim)));
            if restarts {
                sim.restart();
                sim.settle();
            }
            sim.unbind("red", "east");
            sim.wait(5.0);
            assert_eq!((decisions(&sim), tokens(&sim)), (others, held), "restarts: {restarts}");
        }
    }
}

#[test]
fn deleting_the_bindings_of_several_namespaces_is_a_sweep_whether_or_not_a_controller_runs() {
    for restarts in [false, true] {
        let mut sim = fleet(Settings::default());
        let before = decisions(&sim);
        if restarts {
            sim.restart();
        }
        unbind_both(&mut sim);
        sim.wait(3600.0);
        assert!(decisions(&sim) == before && tokens(&sim).keys().eq(before.keys()));
        // What is left of the sweep doesn't turn into a revocation.
        sim.bind("blue", "east");
        sim.wait(3600.0);
        sim.restart();
        sim.wait(3600.0);
        assert_eq!((decisions(&sim), tokens(&sim).len()), (before, 5));
    }
}

#[test]
fn what_a_new_leader_finds_is_a_batch_of_its_own_unless_a_sweep_awaits_approval() {
    for (mistyped, is_held) in [(&[][..], false), (&A_THIRD, true)] {
        let mut sim = fleet(Settings::default());
        mistype_label(&mut sim, mistyped);
        sim.wait(10.0);
        sim.restart();
        sim.hub.delete(Kind::ManagedCluster, &Key::new("", "c9"));
        sim.wait(60.0);
        assert_eq!(has_any(&sim.decision("daemon"), &["c9"]), is_held);
    }
}

#[test]
fn a_crash_after_any_write_of_a_sweep_releases_none_of_it() {
    for sweep in SWEEPS {
        let mut uninterrupted = small_fleet();
        let before = decisions(&uninterrupted);
        sweep(&mut uninterrupted);
        uninterrupted.rest();
        let expected = (before, tokens(&uninterrupted));
        assert_eq!(expected.1.len(), 4);
        let change = |sim: &mut Sim| {
            sweep(sim);
            approach(sim, 5.0);
        };
        with_crashes(small_fleet, change, |sim| {
            sim.wait(60.0);
            assert_eq!((decisions(sim), tokens(sim)), expected);
        });
    }
}

#[test]
fn a_crash_after_any_write_of_an_approval_needs_no_second_one_and_approves_no_one_else() {
    for (sweep, left) in SWEEPS.into_iter().zip(["", "", "c3"]) {
        let make = || {
            let mut sim = small_fleet();
            sweep(&mut sim);
            sim.rest();
            sim
        };
        with_crashes(
            make,
            |sim| sim.approve("web"),
            |sim| {
                after(sim, 60.0, left, "");
                assert_eq!((&*sim.decision("api"), tokens(sim).len()), ("c0 c1 c2 c3", 3));
            },
        );
    }
}

#[test]
fn an_approved_sweep_still_waits_for_the_binding_grace() {
    let mut sim = fleet(Settings { binding_grace: Duration::from_secs(600), ..Settings::default() });
    let before = decisions(&sim);
    delete_the_set(&mut sim);
    sim.wait(10.0);
    approve_all(&mut sim);
    sim.wait(10.0);
    sim.restart();
    sim.wait(579.0);
    assert_eq!((decisions(&sim), sim.held_for("web")), (before, "BindingGrace"));
    sim.wait(1.0);
    assert_eq!(decisions(&sim), ByPlacement::new());
}

#[test]
fn a_cluster_that_a_sweep_keeps_is_still_evicted_and_replaced_when_silent() {
    let mut sim = small_fleet();
    sim.place("web", with(best(3), of_tier("gold")));
    sim.rest();
    mistype_label(&mut sim, &["c0", "c1", "c2"]);
    after(&mut sim, 10.0, "c0 c1 c2", "TooManyRemovals");
    sim.set_reachable("c0", false);
    after(&mut sim, 180.0, "c1 c2 c3", "TooManyRemovals");
    sim.taint("c1", TAINT);
    after(&mut sim, 0.0, "c2 c3", "TooManyRemovals");
}

#[test]
fn a_revocation_that_a_new_leader_finds_joins_no_sweep() {
    let mut sim = small_fleet();
    mistype_label(&mut sim, &["c0", "c1", "c2"]);
    after(&mut sim, 10.0, "c0 c1 c2 c3", "TooManyRemovals");
    sim.unbind("red", "east");
    sim.restart();
    after(&mut sim, 10.0, "", "");
    assert_eq!(sim.decision("blue-web"), "c0 c1 c2 c3");
}

#[test]
fn deleted_clusters_are_a_sweep_although_their_required_scores_go_with_them() {
    let mut sim = Sim::with_clusters(12, Settings::default());
    let clusters: Vec<_> = (0..12).map(|index| format!("c{index}")).collect();
    clusters.iter().for_each(|cluster| sim.score(cluster, 1));
    sim.place("web", with(by_score(), json!({"requireScores": true})));
    sim.rest();
    let all = sim.decision("web");
    for cluster in &clusters {
        sim.hub.delete(Kind::AddOnPlacementScore, &Key::new(cluster, "load"));
        sim.hub.delete(Kind::ManagedCluster, &Key::new("", cluster));
    }
    after(&mut sim, 3600.0, &all, "TooManyRemovals");
}

#[test]
fn deleting_the_binding_of_another_set_releases_no_sweep() {
    let mut sim = fleet(Settings::default());
    sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", "west"), json!({"spec": {}}));
    sim.bind("red", "west");
    delete_the_set(&mut sim);
    sim.wait(10.0);
    let before = (decisions(&sim), tokens(&sim));
    sim.unbind("red", "west");
    sim.wait(60.0);
    assert_eq!((decisions(&sim), tokens(&sim)), before);
    sim.unbind("red", "east");
    sim.wait(5.0);
    assert_eq!(decisions(&sim), of_blue(before.0));
}

#[test]
fn a_binding_that_a_restore_has_yet_to_bring_back_is_not_revoked() {
    let mut sim = hub_with(12, json!({}));
    let all = sim.decision("web");
    sim.restart();
    sim.unbind("red", "east");
    sim.delete("web");
    sim.place("web", json!({}));
    after(&mut sim, 60.0, &all, "TooManyRemovals");
    sim.bind("red", "east");
    after(&mut sim, 60.0, &all, "");
    sim.unbind("red", "east");
    after(&mut sim, 5.0, "", "");
}

#[test]
fn what_a_new_leader_finds_is_a_batch_of_its_own() {
    let mut sim = small_fleet();
    mistype_label(&mut sim, &["c0", "c1", "c2"]);
    sim.restart();
    sim.wait(1.0);
    sim.hub.delete(Kind::ManagedCluster, &Key::new("", "c3"));
    after(&mut sim, 4.5, "c0 c1 c2 c3", "TooManyRemovals");
    after(&mut sim, 1.0, "c0 c1 c2", "TooManyRemovals");
}
