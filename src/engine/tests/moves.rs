//! Overlap, settling, the removal guard, a freeze, a drain and the binding grace, judged by what the hub shows.

use std::time::Duration;

use serde_json::{Value, json};

use super::sim::*;
use crate::api::{self, Kind};
use crate::engine::{Key, Settings};

const TAINT: Option<&str> = Some("maintenance");

fn moving(moves: Value, spec: Value) -> Value {
    with(spec, json!({"moves": moves}))
}

fn hub_with(clusters: usize, spec: Value) -> Sim {
    let mut sim = Sim::with_clusters(clusters, Settings::default());
    sim.place("web", spec);
    sim.wait(10.0);
    sim
}

fn freeze(sim: &mut Sim, namespaces: &str) {
    sim.configure(|settings| settings.freeze.namespaces = namespaces.parse().unwrap());
}

#[track_caller]
fn after(sim: &mut Sim, seconds: f64, clusters: &str, held_for: &str) {
    sim.wait(seconds);
    assert_eq!((&*sim.decision("web"), sim.held_for("web")), (clusters, held_for));
}

/// Runs `story` without a crash, and then with one after each write in turn of what `change` brings about.
fn with_crashes(make: impl Fn() -> Sim, change: impl Fn(&mut Sim), story: impl Fn(&mut Sim)) {
    for writes in 0.. {
        let mut sim = make();
        change(&mut sim);
        // The first process must see an edit, to know what it took away.
        let is_done = sim.settle_within(writes + 1);
        if !is_done {
            sim.restart();
        }
        story(&mut sim);
        sim.assert_right_at_rest();
        if is_done {
            return assert!(writes > 0);
        }
    }
}

#[test]
fn the_old_cluster_goes_an_overlap_after_the_new_one_came() {
    let make = || hub_with(3, moving(json!({"overlap": "5m"}), best(1)));
    with_crashes(
        make,
        |sim| sim.score("c1", 10),
        |sim| {
            after(sim, 0.0, "c0 c1", "Overlapping");
            let annotations = sim.object("web-decision-1")["metadata"]["annotations"].take();
            assert_eq!(annotations, json!({api::LEAVING_ANNOTATION: r#"{"c0":"2026-01-01T00:05:10Z"}"#}));
            after(sim, 200.0, "c0 c1", "Overlapping");
            sim.restart();
            after(sim, 99.0, "c0 c1", "Overlapping");
            after(sim, 1.0, "c1", "");
            assert_eq!(sim.object("web-decision-1")["metadata"]["annotations"], json!({}));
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
        sim.configure(|settings| settings.moves.overlap = Duration::from_secs(60));
        sim.label("c0", "tier", "tin");
        sim.settle();
        assert_eq!(sim.decision("web"), expected);
    }
}

#[test]
fn no_overlap_ends_while_a_grace_keeps_the_replacement() {
    let mut sim = hub_with(2, moving(json!({"overlap": "1m"}), best(1)));
    sim.configure(|settings| settings.outage.grace = Duration::from_secs(180));
    sim.score("c1", 10);
    sim.wait(30.0);
    sim.taint("c1", Some(api::UNREACHABLE_TAINT));
    after(&mut sim, 179.0, "c0 c1", "Unreachable");
    after(&mut sim, 1.0, "c0", "");
}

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
fn five_flaps_cause_two_moves() {
    let primary = json!({"preferences": [{"labelSelector": {"matchLabels": {"zone": "first"}}}]});
    for number in [json!(1), json!(null)] {
        let mut sim = Sim::with_clusters(2, Settings::default());
        sim.label("c0", "zone", "first");
        sim.place(
            "web",
            moving(json!({"settleFor": "2m"}), with(primary.clone(), json!({"numberOfClusters": number}))),
        );
        after(&mut sim, 10.0, "c0", "");
        for _ in 0..5 {
            sim.taint("c0", TAINT);
            after(&mut sim, 5.0, "c1", "");
            sim.taint("c0", None);
            after(&mut sim, 119.0, "c1", "Settling");
        }
        after(&mut sim, 1.0, "c0", "");
        assert_eq!(sim.events("web", "DecisionUpdate").len(), 2);
    }
}

#[test]
fn a_score_that_dips_restarts_the_settling_and_an_edit_or_a_rebalance_skips_it() {
    let spec = || moving(json!({"settleFor": "2m"}), best(1));
    let skips: [&dyn Fn(&mut Sim); 2] = [&|sim| sim.place("web", with(spec(), json!({"priority": 1}))), &|sim| {
        sim.annotate("web", api::REBALANCE_ANNOTATION, Some("1"))
    }];
    for skip in skips {
        let mut sim = hub_with(2, spec());
        for (score, held_for) in [(10, "Settling"), (-10, ""), (10, "Settling")] {
            sim.score("c1", score);
            after(&mut sim, 100.0, "c0", held_for);
        }
        skip(&mut sim);
        after(&mut sim, 0.0, "c1", "");
    }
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
    sim.place("web", with(spec(5), of_tier("tin")));
    ["c3", "c4"].iter().for_each(|cluster| sim.label(cluster, "tier", "tin"));
    after(&mut sim, 1.0, "c0 c1 c2", "TooManyRemovals");
    sim.taint("c0", TAINT);
    after(&mut sim, 1.0, "c1 c2 c3", "TooManyRemovals");
    sim.assert_right_at_rest();
}

#[test]
fn the_guard_counts_ten_minutes_of_label_changes_and_no_ranking() {
    let mut sim = hub_with(8, moving(json!({"maxRemovals": "25%"}), of_tier("gold")));
    for (cluster, expected, held_for) in [("c0", 7, ""), ("c1", 6, ""), ("c2", 6, "TooManyRemovals")] {
        sim.label(cluster, "tier", "tin");
        sim.wait(100.0);
        assert_eq!((sim.decision("web").split(' ').count(), sim.held_for("web")), (expected, held_for));
    }
    after(&mut sim, 299.0, "c2 c3 c4 c5 c6 c7", "TooManyRemovals");
    after(&mut sim, 1.0, "c3 c4 c5 c6 c7", "");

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
fn a_follower_is_held_by_neither_guard_nor_freeze() {
    let follower = json!({"affinity": {"with": [{"placement": "db"}]}, "moves": {"maxRemovals": 0, "freeze": true}});
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.place("db", best(1));
    sim.place("web", follower);
    sim.wait(1.0);
    sim.score("c1", 10);
    after(&mut sim, 0.0, "c1", "");
    sim.delete("db");
    after(&mut sim, 1.0, "c1", "Frozen");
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
fn a_loss_during_an_overlap_brings_back_only_one_cluster() {
    let mut sim = hub_with(4, moving(json!({"overlap": "5m"}), with(best(2), json!({"sticky": true}))));
    [("c2", 10), ("c3", 10)].into_iter().for_each(|(cluster, score)| sim.score(cluster, score));
    sim.annotate("web", api::REBALANCE_ANNOTATION, Some("1"));
    after(&mut sim, 10.0, "c0 c1 c2 c3", "Overlapping");
    sim.taint("c3", TAINT);
    after(&mut sim, 600.0, "c0 c2", "");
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
            after(sim, 10.0, "c1 c2", "Frozen");
            sim.restart();
            sim.taint("c0", None);
            after(sim, 10.0, "c0 c1 c2", "Frozen");
            ["c0", "c1", "c2"].iter().for_each(|cluster| sim.taint(cluster, TAINT));
            after(sim, 0.0, "c3", "");
        },
    );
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
fn a_drain_moves_placements_in_order_at_its_pace_and_leaves_the_blocked() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    let one = |more| with(json!({"numberOfClusters": 1}), more);
    sim.place("blocked", one(with(of_tier("gold"), json!({"priority": 9}))));
    sim.place("sticky", one(json!({"sticky": true, "priority": 9})));
    sim.place("tolerant", one(json!({"tolerations": [{"key": api::DRAIN_TAINT, "operator": "Exists"}]})));
    sim.place("daemon", json!({}));
    let movers = ["c", "a", "b"];
    movers.iter().zip([3, 2, 1]).for_each(|(name, priority)| sim.place(name, one(json!({"priority": priority}))));
    sim.wait(10.0);
    sim.join("c1", "east", 8);
    sim.label("c1", "tier", "tin");
    sim.drain("c0", 6);
    sim.settle();
    for moved in 1..=movers.len() {
        sim.wait(if moved == 3 { 0.0 } else { 9.9 });
        assert_eq!(movers.map(|name| sim.decision(name) == "c1"), [0, 1, 2].map(|index| index < moved));
        if moved == 2 {
            // A new leader can't know that the last turn was a while ago.
            sim.restart();
            sim.wait(9.9);
            assert_eq!(sim.decision("b"), "c0");
        }
        sim.wait(0.1);
    }
    sim.assert_right_at_rest();
    let stayers = ["blocked", "sticky", "tolerant", "daemon"];
    assert_eq!(stayers.map(|name| sim.decision(name)), ["c0", "c0", "c0", "c0 c1"]);
    assert_eq!(stayers.map(|name| sim.held_for(name)), ["DrainBlocked", "DrainBlocked", "", ""]);

    sim.label("c1", "tier", "gold");
    sim.annotate("sticky", api::REBALANCE_ANNOTATION, Some("1"));
    sim.assert_right_at_rest();
    assert_eq!([sim.decision("blocked"), sim.decision("sticky")], ["c1", "c1"]);
}

#[test]
fn a_drain_has_its_overlap_waits_for_a_thaw_and_stops_with_its_taint() {
    let mut sim =
        hub_with(2, json!({"numberOfClusters": 1, "moves": {"overlap": "1m", "settleFor": "1h", "maxRemovals": 0}}));
    freeze(&mut sim, "red");
    sim.drain("c0", 10);
    after(&mut sim, 100.0, "c0", "Frozen");
    sim.taint("c0", None);
    freeze(&mut sim, "");
    after(&mut sim, 100.0, "c0", "");
    sim.drain("c0", 10);
    after(&mut sim, 59.0, "c0 c1", "Overlapping");
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn a_drain_does_not_wait_for_settling_and_keeps_its_pace() {
    let spec = || moving(json!({"settleFor": "1h"}), best(1));
    let mut sim = hub_with(2, spec());
    sim.place("younger", spec());
    sim.wait(10.0);
    sim.score("c1", 10);
    after(&mut sim, 10.0, "c0", "Settling");
    sim.drain("c0", 6);
    after(&mut sim, 9.0, "c1", "");
    assert_eq!(sim.decision("younger"), "c0");
    sim.wait(1.0);
    assert_eq!(sim.decision("younger"), "c1");
    sim.assert_right_at_rest();
}

#[test]
fn the_edit_that_ends_a_freeze_is_not_the_cause_of_the_ranking_that_waited() {
    let spec = |freeze| moving(json!({"maxRemovals": 0, "freeze": freeze}), best(1));
    let mut sim = hub_with(2, spec(true));
    sim.score("c1", 10);
    after(&mut sim, 10.0, "c0", "Frozen");
    sim.place("web", spec(false));
    after(&mut sim, 1.0, "c1", "");
}

/// `c0` is in the set `east`, `c1` in `west`, and both in `all`. The namespace binds all three.
fn hub_with_a_binding_grace(spec: Value) -> Sim {
    let mut sim = Sim::with_clusters(1, Settings { binding_grace: Duration::from_secs(600), ..Settings::default() });
    sim.join("c1", "west", 8);
    let everything = json!({"clusterSelector": {"selectorType": "LabelSelector", "labelSelector": {}}});
    for (set, spec) in [("west", json!({})), ("all", everything)] {
        sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", set), json!({"spec": spec}));
        sim.bind("red", set);
    }
    sim.place("web", spec);
    after(&mut sim, 10.0, "c0", "");
    sim
}

#[test]
fn an_edit_ends_a_binding_grace_only_if_it_drops_the_set() {
    let mut sim = hub_with_a_binding_grace(json!({"clusterSets": ["east"]}));
    sim.unbind("red", "east");
    after(&mut sim, 100.0, "c0", "BindingGrace");
    sim.place("web", json!({"clusterSets": ["east"], "priority": 1}));
    after(&mut sim, 100.0, "c0", "BindingGrace");
    sim.place("web", json!({"clusterSets": ["west"]}));
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn a_set_that_was_never_bound_gives_no_grace_to_what_an_edit_removed() {
    let spec = |set| moving(json!({"overlap": "1m"}), json!({"clusterSets": [set, "unbound"]}));
    let mut sim = hub_with_a_binding_grace(spec("east"));
    sim.place("web", spec("west"));
    after(&mut sim, 59.0, "c0 c1", "Overlapping");
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn a_binding_that_is_made_again_within_its_grace_removes_nothing() {
    let mut sim = hub_with(2, json!({}));
    sim.configure(|settings| settings.binding_grace = Duration::from_secs(600));
    sim.unbind("red", "east");
    sim.place("new", json!({}));
    after(&mut sim, 599.0, "c0 c1", "BindingGrace");
    assert_eq!(sim.decision("new"), "");
    sim.bind("red", "east");
    after(&mut sim, 100.0, "c0 c1", "");

    sim.unbind("red", "east");
    sim.wait(100.0);
    sim.hub.delete(api::Kind::ManagedCluster, &Key::new("", "c0"));
    after(&mut sim, 499.0, "c1", "BindingGrace");
    after(&mut sim, 1.0, "", "");
    sim.assert_right_at_rest();
}

#[test]
fn a_score_that_goes_during_a_misconfiguration_is_no_doing_of_the_edit_that_mends_it() {
    let mut sim = Sim::with_clusters(3, Settings::default());
    ["c0", "c1", "c2"].into_iter().for_each(|cluster| sim.score(cluster, 1));
    sim.place("web", moving(json!({"maxRemovals": 0}), with(best(2), json!({"requireScores": true}))));
    after(&mut sim, 10.0, "c0 c1", "");
    sim.annotate("web", api::SPEC_ANNOTATION, Some("numberOfClustres: 1"));
    sim.hub.delete(Kind::AddOnPlacementScore, &Key::new("c0", "load"));
    after(&mut sim, 10.0, "c0 c1", "");
    sim.annotate("web", api::SPEC_ANNOTATION, None);
    after(&mut sim, 1.0, "c1 c2", "");
}
