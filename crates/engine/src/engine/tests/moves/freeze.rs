//! What a freeze holds, and what it lets happen.

use super::*;
use crate::engine::Lane;

#[test]
fn a_follower_is_held_by_neither_guard_nor_freeze() {
    let follower = json!({"affinity": {"with": [{"placement": "db"}]}, "moves": {"maxRemovals": 0, "freeze": true}});
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.place("db", best(1));
    sim.place("web", follower);
    sim.wait(1.0);
    sim.score("c1", 10);
    after(&mut sim, 0.0, "c1", "");
    sim.delete("db");
    after(&mut sim, 10.0, "c1", "Frozen");
    sim.assert_right_at_rest();
}

#[test]
fn a_follower_is_held_unless_its_own_domain_was_left() {
    let follower =
        json!({"affinity": {"with": [{"placement": "db", "topologyKey": "zone"}]}, "moves": {"freeze": true}});
    let mut sim = Sim::with_clusters(3, Settings::default());
    [("c1", "zone", "b"), ("c2", "tier", "tin")].into_iter().for_each(|(it, label, value)| sim.label(it, label, value));
    sim.place("db", of_tier("gold"));
    sim.place("web", follower);
    sim.wait(10.0);
    sim.label("c2", "zone", "typo");
    after(&mut sim, 10.0, "c0 c1 c2", "Frozen");
    sim.label("c1", "tier", "tin");
    after(&mut sim, 10.0, "c0 c2", "Frozen");

    // In a foreground deletion, the decisions go before their placement.
    let dying =
        json!({"metadata": {"finalizers": ["foregroundDeletion"], "deletionTimestamp": "2026-01-01T00:00:00Z"}});
    sim.hub.edit(Kind::Placement, &key("db"), |it| json_patch::merge(it, &dying));
    sim.settle();
    sim.delete_object("db-decision-1");
    after(&mut sim, 10.0, "c0 c2", "Frozen");
}

#[test]
fn a_freeze_holds_all_but_what_must_happen() {
    let spec = |number| with(with(best(number), of_tier("gold")), json!({"sortBy": "Score", "scoreRateLimit": "0s"}));
    let mut sim = hub_with(6, spec(2));
    freeze(&mut sim, "*,!blue");
    sim.score("c1", 5);
    after(&mut sim, 10.0, "c0 c1", "Frozen");
    assert_eq!(
        sim.object("web-decision-1")["status"]["decisions"][1],
        json!({"clusterName": "c1", "reason": "", "score": 0})
    );
    [("c4", 40), ("c5", 50)].into_iter().for_each(|(cluster, score)| sim.score(cluster, score));
    sim.label("c1", "tier", "tin");
    sim.annotate("web", api::REBALANCE_ANNOTATION, Some("1"));
    after(&mut sim, 10.0, "c0 c1", "Frozen");
    sim.taint("c0", TAINT);
    after(&mut sim, 0.0, "c1 c5", "Frozen");
    sim.place("web", spec(3));
    after(&mut sim, 0.0, "c1 c4 c5", "Frozen");
    sim.assert_right_at_rest();

    let until = sim.hub.now + Duration::from_secs(60);
    sim.configure(|settings| settings.freeze.until = Some(until));
    after(&mut sim, 59.0, "c1 c4 c5", "Frozen");
    after(&mut sim, 1.0, "c2 c4 c5", "");
    sim.assert_right_at_rest();
}

#[test]
fn a_long_freeze_wears_no_fleet_down() {
    let make = || hub_with(3, json!({"moves": {"freeze": true}}));
    with_crashes(
        make,
        |sim| sim.taint("c0", TAINT),
        |sim| {
            sim.join("c3", "east", 8);
            after(sim, 10.0, "c1 c2 c3", "");
            sim.restart();
            sim.taint("c0", None);
            after(sim, 10.0, "c0 c1 c2 c3", "");
            ["c0", "c1", "c2"].iter().for_each(|cluster| sim.taint(cluster, TAINT));
            after(sim, 0.0, "c3", "");
        },
    );
}

/// `web` takes all of `c0` to `c2`, and is held from giving up `c2`: once by a freeze, and once by the guard.
fn held_hubs() -> [(Sim, &'static str); 2] {
    [(json!({"freeze": true}), "Frozen"), (json!({"maxRemovals": 0}), "TooManyRemovals")].map(|(moves, reason)| {
        let mut sim = hub_with(3, moving(moves, matching(&is_gold_at_a_cost())));
        sim.label("c2", "tier", "tin");
        after(&mut sim, 10.0, "c0 c1 c2", reason);
        (sim, reason)
    })
}

#[test]
fn a_held_placement_regains_what_it_lost_while_it_was_misconfigured() {
    for (mut sim, reason) in held_hubs() {
        sim.annotate("web", api::SPEC_ANNOTATION, Some("numberOfClustres: 1"));
        sim.settle();
        sim.label("c0", api::CLUSTER_SET_LABEL, "west");
        sim.join("c3", "east", 8);
        after(&mut sim, 10.0, "c1 c2 c3", reason);
        sim.restart();
        sim.label("c0", api::CLUSTER_SET_LABEL, "east");
        sim.annotate("web", api::SPEC_ANNOTATION, None);
        after(&mut sim, 10.0, "c0 c1 c2 c3", reason);
    }
}

#[test]
fn a_held_placement_regains_what_it_lost_without_an_evaluation_before_a_crash() {
    for is_new_leader in [false, true] {
        for (mut sim, reason) in held_hubs() {
            sim.stalled_lanes = vec![Lane::Slow];
            if is_new_leader {
                sim.restart();
            }
            sim.join("c3", "east", 8);
            sim.taint("c0", TAINT);
            after(&mut sim, 1.0, "c1 c2", reason);
            sim.restart();
            sim.stalled_lanes.clear();
            sim.taint("c0", None);
            after(&mut sim, 10.0, "c0 c1 c2 c3", reason);
        }
    }
}

#[test]
fn only_the_setting_shields_a_frozen_placement_from_preemption() {
    for (namespaces, expected) in [("red", "c0"), ("", "")] {
        let mut sim = hub_with(1, json!({"resourceRequests": {"cpu": "8"}, "moves": {"freeze": true}}));
        freeze(&mut sim, namespaces);
        sim.place(
            "top",
            json!({"resourceRequests": {"cpu": "8"}, "priority": 1, "preemptionPolicy": "PreemptLowerPriority"}),
        );
        sim.wait(1.0);
        assert_eq!(sim.decision("web"), expected);
        freeze(&mut sim, "");
        sim.wait(1.0);
        assert_eq!([sim.decision("web"), sim.decision("top")], ["", "c0"]);
    }
}

#[test]
fn the_edit_that_ends_a_freeze_is_not_the_cause_of_what_waited() {
    let spec = |freeze, priority| {
        with(moving(json!({"maxRemovals": 0, "freeze": freeze}), best(1)), json!({"priority": priority}))
    };
    let meanwhile: [&dyn Fn(&mut Sim); 3] =
        [&|_| {}, &|sim| sim.annotate("web", api::REBALANCE_ANNOTATION, Some("1")), &|sim| {
            sim.place("web", spec(true, 1));
            sim.settle();
            sim.restart();
        }];
    for change in meanwhile {
        let mut sim = hub_with(2, spec(true, 0));
        sim.score("c1", 10);
        after(&mut sim, 10.0, "c0", "Frozen");
        change(&mut sim);
        after(&mut sim, 10.0, "c0", "Frozen");
        sim.place("web", spec(false, 0));
        after(&mut sim, 1.0, "c1", "");
    }
}

#[test]
fn a_frozen_follower_follows_a_move_that_it_did_not_see_with_a_crash_after_any_write() {
    let make = || {
        let mut sim = Sim::with_clusters(4, Settings::default());
        ["c2", "c3"].into_iter().for_each(|cluster| sim.label(cluster, "zone", "b"));
        sim.place("db", best(1));
        sim.place("web", json!({"affinity": {"with": [{"placement": "db", "topologyKey": "zone"}]}}));
        sim.score("c2", -1);
        sim.score("c1", -2);
        sim.score("c3", -2);
        after(&mut sim, 10.0, "c0 c1", "");
        freeze(&mut sim, "*");
        sim
    };
    with_crashes(make, |sim| sim.taint("c0", TAINT), |sim| after(sim, 10.0, "c2 c3", ""));
}

#[test]
fn no_overlap_ends_and_no_share_shrinks_under_a_freeze() {
    let spec = |total| moving(json!({"overlap": "1m"}), with(best(1), json!({"replicas": {"total": total}})));
    let shares = |sim: &Sim| sim.object("web-decision-1")["status"]["decisions"].take();
    let mut sim = hub_with(2, spec(4));
    sim.score("c1", 10);
    after(&mut sim, 10.0, "c0 c1", "Overlapping");
    let before = shares(&sim);
    freeze(&mut sim, "red");
    sim.place("web", spec(1));
    after(&mut sim, 3600.0, "c0 c1", "Frozen");
    assert_eq!(shares(&sim), before);
    freeze(&mut sim, "");
    after(&mut sim, 1.0, "c1", "");
    assert_eq!(shares(&sim)[0]["reason"], r#"{"replicas":1}"#);
}

#[test]
fn a_change_of_tier_that_a_freeze_holds_gains_no_cluster_and_one_that_a_loss_forces_is_made_whole() {
    let mut sim = hub_with(2, json!({"preferences": [{"labelSelector": {"matchLabels": {"zone": "first"}}}]}));
    freeze(&mut sim, "red");
    for cluster in ["c2", "c3"] {
        sim.join(cluster, "east", 8);
        sim.label(cluster, "zone", "first");
    }
    after(&mut sim, 10.0, "c0 c1", "Frozen");
    sim.taint("c0", TAINT);
    after(&mut sim, 10.0, "c1", "Frozen");
    sim.set_reachable("c1", false);
    after(&mut sim, 179.0, "c1", "Unreachable");
    after(&mut sim, 1.0, "c2 c3", "");
}

#[test]
fn frozen_mismatches_whose_replacements_have_gone_await_approval_at_the_thaw() {
    for approves in [false, true] {
        let mut sim = hub_with(3, with(best(2), of_tier("gold")));
        freeze(&mut sim, "*");
        ["c0", "c1"].into_iter().for_each(|cluster| sim.label(cluster, "tier", "glod"));
        after(&mut sim, 60.0, "c0 c1", "Frozen");
        sim.label("c2", "tier", "glod");
        after(&mut sim, 60.0, "c0 c1", "Frozen");
        if approves {
            sim.annotate("web", api::APPROVE_ANNOTATION, sim.engine.summaries()[&key("web")].holds[1].token.as_deref());
            after(&mut sim, 60.0, "c0 c1", "Frozen");
        }
        freeze(&mut sim, "");
        after(&mut sim, 60.0, if approves { "" } else { "c0 c1" }, if approves { "" } else { "TooManyRemovals" });
    }
}
