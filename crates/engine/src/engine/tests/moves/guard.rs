//! The removal guard, and which removals it counts.

use super::*;

#[test]
fn taking_out_a_toleration_is_a_voluntary_move() {
    let spec = || moving(json!({"overlap": "1m", "maxRemovals": 0}), best(1));
    let make = || {
        let mut sim = hub_with(2, with(spec(), json!({"tolerations": [{"key": "maintenance", "operator": "Exists"}]})));
        sim.taint("c0", TAINT);
        sim.settle();
        sim
    };
    with_crashes(
        make,
        |sim| sim.place("web", spec()),
        |sim| {
            after(sim, 3600.0, "c0", "TooManyRemovals");
            sim.approve("web");
            after(sim, 30.0, "c0 c1", "Overlapping");
            sim.restart();
            after(sim, 29.0, "c0 c1", "Overlapping");
            after(sim, 1.0, "c1", "");
        },
    );
}

#[test]
fn a_typo_removes_nothing_until_it_is_approved() {
    let spec = |tier| moving(json!({"maxRemovals": "100%"}), of_tier(tier));
    with_crashes(
        || hub_with(3, spec("gold")),
        |sim| sim.place("web", spec("glod")),
        |sim| {
            after(sim, 3600.0, "c0 c1 c2", "TooManyRemovals");
            sim.annotate("web", api::APPROVE_ANNOTATION, Some("yes"));
            after(sim, 1.0, "c0 c1 c2", "TooManyRemovals");
            assert!(
                sim.hold("web")
                    .unwrap()
                    .message
                    .ends_with(r#"in place of "yes", which is not the token of these removals"#)
            );
            sim.taint("c0", TAINT);
            after(sim, 1.0, "c1 c2", "TooManyRemovals");
            sim.approve("web");
            after(sim, 0.0, "", "");
        },
    );
}

#[test]
fn a_lower_number_is_held_although_the_generation_does_not_show_it() {
    let spec = |number| moving(json!({"maxRemovals": 1}), best(number));
    let in_the_annotation = |sim: &mut Sim| {
        sim.annotate("web", api::SPEC_ANNOTATION, Some("numberOfClusters: 1"));
        sim.restart();
    };
    let in_a_successor = |sim: &mut Sim| {
        sim.delete("web");
        sim.place("web", spec(1));
    };
    for lower in [&in_the_annotation as &dyn Fn(&mut Sim), &in_a_successor] {
        let mut sim = hub_with(5, spec(4));
        lower(&mut sim);
        after(&mut sim, 3600.0, "c0 c1 c2 c3", "TooManyRemovals");
        sim.assert_right_at_rest();
        sim.approve("web");
        after(&mut sim, 0.0, "c0", "");
    }
}

#[test]
fn the_surplus_that_a_crash_leaves_is_not_taken_for_a_lower_number() {
    with_crashes(
        || hub_with(4, moving(json!({"maxRemovals": 0}), with(best(2), in_groups_of(1)))),
        |sim| [("c0", -10), ("c2", 10)].into_iter().for_each(|(cluster, score)| sim.score(cluster, score)),
        |sim| after(sim, 10.0, "c1 c2", ""),
    );
}

#[test]
fn a_lower_number_stays_held_across_a_restart_and_lost_clusters_are_still_replaced() {
    let spec = |number| moving(json!({"maxRemovals": 1}), best(number));
    with_crashes(
        || hub_with(5, spec(4)),
        |sim| sim.place("web", spec(1)),
        |sim| {
            sim.settle();
            sim.restart();
            after(sim, 1.0, "c0 c1 c2 c3", "TooManyRemovals");
            sim.place("web", spec(3));
            after(sim, 0.0, "c0 c1 c2", "");
        },
    );

    let mut sim = hub_with(5, with(spec(3), of_tier("gold")));
    sim.label("c3", "tier", "tin");
    sim.place("web", with(spec(3), of_tier("tin")));
    after(&mut sim, 1.0, "c0 c1 c2", "TooManyRemovals");
    sim.taint("c0", TAINT);
    after(&mut sim, 1.0, "c1 c2 c4", "TooManyRemovals");
    sim.assert_right_at_rest();
}

#[test]
fn the_guard_counts_ten_minutes_of_label_changes_and_no_ranking() {
    for (pause, clusters, held_for) in [(499.0, "c2 c3 c4 c5 c6 c7", "TooManyRemovals"), (500.0, "c3 c4 c5 c6 c7", "")]
    {
        let mut sim = hub_with(8, moving(json!({"maxRemovals": "25%"}), of_tier("gold")));
        sim.label("c0", "tier", "tin");
        after(&mut sim, 100.0, "c1 c2 c3 c4 c5 c6 c7", "");
        sim.label("c1", "tier", "tin");
        after(&mut sim, pause, "c2 c3 c4 c5 c6 c7", "");
        sim.restart();
        sim.label("c2", "tier", "tin");
        after(&mut sim, 3600.0, clusters, held_for);
    }

    let mut sim = hub_with(2, moving(json!({"maxRemovals": 0}), best(1)));
    sim.score("c1", 10);
    after(&mut sim, 0.0, "c1", "");
}

#[test]
fn a_misconfigured_placement_keeps_its_guard() {
    let mut sim = hub_with(2, json!({}));
    sim.place("web", json!({"clusterSets": ["eats"], "moves": {"maxRemovals": "150%"}}));
    after(&mut sim, 1.0, "c0 c1", "");
    assert!(sim.problem("web").unwrap().starts_with("spec.moves.maxRemovals: \"150%\" is not"));
}

#[test]
fn the_guard_counts_a_lower_number_even_for_clusters_that_were_settling() {
    let spec = |number| moving(json!({"maxRemovals": "100%", "settleFor": "1h"}), best(number));
    let mut sim = hub_with(2, spec(1));
    sim.score("c1", 10);
    after(&mut sim, 10.0, "c0", "Settling");
    sim.place("web", spec(0));
    after(&mut sim, 10.0, "c0", "TooManyRemovals");
}

#[test]
fn the_guard_does_not_count_failing_back_to_a_smaller_tier_with_an_edit() {
    let primary = json!({"preferences": [{"labelSelector": {"matchLabels": {"zone": "first"}}}]});
    let spec = moving(json!({"maxRemovals": 0, "settleFor": "1h"}), primary);
    let mut sim = hub_with(3, spec.clone());
    sim.label("c0", "zone", "first");
    after(&mut sim, 10.0, "c0 c1 c2", "Settling");
    sim.place("web", with(spec, json!({"priority": 1})));
    after(&mut sim, 1.0, "c0", "");
}

#[test]
fn a_score_that_goes_during_a_misconfiguration_is_no_doing_of_the_edit_that_mends_it() {
    let mut sim = Sim::with_clusters(3, Settings::default());
    ["c0", "c1", "c2"].into_iter().for_each(|cluster| sim.score(cluster, 1));
    sim.place("web", moving(json!({"maxRemovals": 0}), with(best(2), json!({"requireScores": true}))));
    after(&mut sim, 10.0, "c0 c1", "");
    sim.annotate("web", api::SPEC_ANNOTATION, Some("numberOfClustres: 1"));
    sim.hub.delete(Kind::AddOnPlacementScore, &Key::new("c0", "load"));
    after(&mut sim, 10.0, "c0 c1", "Unreachable");
    sim.annotate("web", api::SPEC_ANNOTATION, None);
    after(&mut sim, 169.0, "c0 c1", "Unreachable");
    after(&mut sim, 1.0, "c1 c2", "");
}

#[test]
fn one_warning_marks_each_wait_for_approval_and_gives_the_token() {
    let mut sim = hub_with(3, of_tier("gold"));
    sim.place("web", of_tier("glod"));
    after(&mut sim, 0.0, "c0 c1 c2", "TooManyRemovals");
    let message = sim.hold("web").unwrap().message.clone();
    assert!(message.ends_with(&format!("placewright/approve={}", sim.token("web").unwrap())));
    sim.taint("c0", TAINT);
    sim.wait(10.0);
    sim.restart();
    after(&mut sim, 10.0, "c1 c2", "TooManyRemovals");
    assert_eq!(sim.events("web", "AwaitingApproval"), [&message]);

    for tier in ["gold", "glod"] {
        sim.place("web", of_tier(tier));
        sim.wait(10.0);
    }
    assert_eq!(sim.events("web", "AwaitingApproval").len(), 2);
}

#[test]
fn no_cluster_is_meant_by_a_number_of_zero_and_by_a_mismatch_of_the_only_one() {
    let mut sim = hub_with(2, json!({}));
    sim.place("web", json!({"numberOfClusters": 0}));
    after(&mut sim, 0.0, "", "");

    for (clusters, left, held_for) in [(1, "", ""), (2, "c0 c1", "TooManyRemovals")] {
        let mut sim = hub_with(clusters, of_tier("gold"));
        ["c0", "c1"].into_iter().for_each(|cluster| sim.label(cluster, "tier", "tin"));
        after(&mut sim, 5.0, left, held_for);
    }
}

#[test]
fn a_token_that_is_committed_with_the_edit_approves_it_at_once() {
    let mut first = hub_with(2, of_tier("gold"));
    first.place("web", of_tier("tin"));
    first.settle();
    let mut sim = hub_with(2, json!({"sticky": true}));
    sim.checks_selection = false;
    sim.place("web", of_tier("lead"));
    sim.annotate("web", api::APPROVE_ANNOTATION, first.token("web").as_deref());
    after(&mut sim, 0.0, "", "");
    assert_eq!(sim.events("web", "AwaitingApproval"), [""; 0]);
}

#[test]
fn the_placements_own_moves_end_a_hold_of_the_guard_but_not_that_of_max_removals() {
    let unguarded = |spec| moving(json!({"guard": false}), spec);
    for (limit, left, held_for) in [(json!(null), "", ""), (json!(1), "c0 c1", "TooManyRemovals")] {
        for tier in ["gold", "glod"] {
            let spec = |tier| moving(json!({"maxRemovals": limit}), of_tier(tier));
            let mut sim = hub_with(2, spec("gold"));
            sim.checks_selection = false;
            sim.place("web", spec(tier));
            if tier == "gold" {
                ["c0", "c1"].into_iter().for_each(|cluster| sim.label(cluster, "tier", "tin"));
            }
            after(&mut sim, 10.0, "c0 c1", "TooManyRemovals");
            sim.place("web", unguarded(spec(tier)));
            after(&mut sim, 0.0, left, held_for);
        }
    }
}

#[test]
fn a_crash_after_any_write_of_an_approved_edit_needs_no_second_approval() {
    let make = || {
        let mut sim = hub_with(4, with(with(of_tier("gold"), in_groups_of(1)), json!({"sticky": true})));
        sim.place("web", with(with(best(1), in_groups_of(1)), json!({"sticky": true})));
        after(&mut sim, 10.0, "c0 c1 c2 c3", "TooManyRemovals");
        sim
    };
    with_crashes(make, |sim| sim.approve("web"), |sim| after(sim, 10.0, "c0", ""));
}

/// Each takes `c0` and `c1` out of the running for a moment, and then undoes that.
const FLAPS: [fn(&mut Sim, bool); 3] = [
    |sim, is_over| if is_over { sim.bind("red", "east") } else { sim.unbind("red", "east") },
    |sim, is_over| ["c0", "c1"].iter().for_each(|it| sim.label(it, "tier", if is_over { "gold" } else { "tin" })),
    |sim, is_over| ["c0", "c1"].iter().for_each(|it| sim.set_reachable(it, is_over)),
];

#[test]
fn a_held_edit_stays_held_while_its_clusters_are_kept_for_another_reason() {
    let database = |number| with(of_tier("gold"), json!({"numberOfClusters": number, "sticky": true}));
    let single = |tier| with(of_tier(tier), json!({"numberOfClusters": 1}));
    for (spec, edit, clusters) in [(single("gold"), single("glod"), "c0"), (database(2), database(1), "c0 c1")] {
        for flap in FLAPS {
            let mut sim = hub_with(2, spec.clone());
            sim.place("web", edit.clone());
            after(&mut sim, 10.0, clusters, "TooManyRemovals");
            let (token, state) = (sim.token("web"), sim.state("web"));
            flap(&mut sim, false);
            sim.wait(1.0);
            flap(&mut sim, true);
            after(&mut sim, 600.0, clusters, "TooManyRemovals");
            assert_eq!((sim.token("web"), sim.state("web")), (token, state));
        }
    }
}

#[test]
fn a_lower_number_takes_no_cluster_from_a_sticky_placement_while_that_is_kept_for_another_reason() {
    let database = |number| with(of_tier("gold"), json!({"numberOfClusters": number, "sticky": true}));
    for flap in FLAPS {
        let mut sim = hub_with(2, database(2));
        flap(&mut sim, false);
        sim.wait(1.0);
        sim.place("web", database(1));
        sim.wait(1.0);
        flap(&mut sim, true);
        after(&mut sim, 600.0, "c0 c1", "TooManyRemovals");
        sim.approve("web");
        after(&mut sim, 0.0, "c0", "");
    }
}

#[test]
fn an_edit_stays_held_through_a_misconfiguration_and_a_change_of_settings() {
    let mut sim = hub_with(4, json!({"numberOfClusters": 4}));
    sim.configure(|settings| settings.moves.max_removals = "1".parse().unwrap());
    sim.place("web", json!({"numberOfClusters": 1}));
    after(&mut sim, 1.0, "c0 c1 c2 c3", "TooManyRemovals");
    sim.annotate("web", api::SPEC_ANNOTATION, Some("numberOfClustres: 1"));
    sim.configure(|settings| settings.moves.max_removals = "none".parse().unwrap());
    after(&mut sim, 1.0, "c0 c1 c2 c3", "");
    sim.annotate("web", api::SPEC_ANNOTATION, None);
    after(&mut sim, 1.0, "c0 c1 c2 c3", "TooManyRemovals");
}
