//! Room, keys, preemption and affinity, in the situations where they are easy to get wrong.

use api::Kind;
use serde_json::{Value, json};

use super::sim::*;
use crate::engine::Settings;
use crate::schedule::PreemptionScope;

const PORT: &str = "nodeport/30080";

fn holder(cpu: i64, priority: i32) -> Value {
    json!({"numberOfClusters": 1, "resourceRequests": {"cpu": cpu.to_string()}, "priority": priority})
}

fn preemptor(cpu: i64, priority: i32) -> Value {
    with(holder(cpu, priority), json!({"preemptionPolicy": "PreemptLowerPriority"}))
}

fn keyed(spec: Value) -> Value {
    with(spec, json!({"exclusiveKeys": [PORT]}))
}

fn following(leader: &str, spec: Value) -> Value {
    with(spec, json!({"affinity": {"with": [{"placement": leader}]}}))
}

/// Places each in turn.
fn hub_with(clusters: usize, placements: &[(&str, Value)]) -> Sim {
    let mut sim = Sim::with_clusters(clusters, Settings::default());
    for (name, spec) in placements {
        sim.place(name, spec.clone());
        sim.wait(1.0);
    }
    sim
}

#[track_caller]
fn assert_decisions(sim: &mut Sim, expected: &[(&str, &str)]) {
    sim.assert_right_at_rest();
    for (name, clusters) in expected {
        assert_eq!(sim.decision(name), *clusters, "{name}");
    }
}

#[test]
fn the_fifth_says_what_it_lacks_and_is_placed_when_one_is_deleted() {
    let mut sim = hub_with(2, &["a", "b", "c", "d", "e"].map(|name| (name, holder(4, 0))));
    assert_eq!(
        sim.satisfied("e").message,
        "0 of 1 selected from 2 candidates: 2 lack free cpu (others leave less than 4)"
    );
    let freed = sim.decision("b");
    sim.delete_whole("b");
    sim.settle();
    assert_eq!(sim.decision("e"), freed);
}

#[test]
fn freed_room_goes_by_priority_then_age() {
    let specs = [("a", holder(8, 0)), ("older", holder(8, 1)), ("newer", holder(8, 1)), ("urgent", holder(8, 2))];
    let mut sim = hub_with(1, &specs);
    for (leaving, next) in [("a", "urgent"), ("urgent", "older"), ("older", "newer")] {
        sim.delete_whole(leaving);
        assert_decisions(&mut sim, &[(next, "c0")]);
    }
}

/// Two large clusters, of which `c0` scores 50, and the small `c2`.
fn hub_with_a_small_cluster(its_score: i64) -> Sim {
    let mut sim = hub_with(2, &[]);
    sim.join("c2", "east", 4);
    sim.label("c2", "tier", "small");
    [("c0", 50), ("c1", 0), ("c2", its_score)].into_iter().for_each(|(cluster, score)| sim.score(cluster, score));
    sim
}

fn filling_the_small_cluster() -> Value {
    let small = json!({"requiredClusterSelector": {"labelSelector": {"matchLabels": {"tier": "small"}}}});
    with(holder(4, 1), json!({"predicates": [small]}))
}

fn raise_the_small_cluster_while_it_is_briefly_taken(sim: &mut Sim) {
    sim.place("brief", filling_the_small_cluster());
    sim.evaluate_one();
    sim.score("c2", 100);
    sim.delete_whole("brief");
}

#[test]
fn a_score_that_rises_while_its_cluster_is_briefly_taken_counts() {
    // Under spread, the cluster's being taken queues the placement.
    for constraints in [json!([]), json!([{"topologyKey": "zone", "topologyKeyType": "Label"}])] {
        let mut sim = hub_with_a_small_cluster(0);
        sim.place(
            "a",
            with(with(holder(1, 0), by_score()), json!({"spreadPolicy": {"spreadConstraints": constraints}})),
        );
        sim.wait(5.0);
        assert_eq!(sim.decision("a"), "c0");

        raise_the_small_cluster_while_it_is_briefly_taken(&mut sim);
        assert_decisions(&mut sim, &[("a", "c2")]);
    }
}

#[test]
fn a_score_counts_though_its_cluster_is_freed_twice_before_the_placement_s_turn() {
    let mut sim = hub_with_a_small_cluster(100);
    sim.place("first", filling_the_small_cluster());
    sim.place("a", with(holder(1, 0), by_score()));
    sim.wait(5.0);
    assert_eq!(sim.decision("a"), "c0");

    // The freed room queues `a`, and the changes that follow take away the reason.
    sim.delete_whole("first");
    sim.deliver_all();
    sim.score("c2", 0);
    sim.deliver_all();
    for taint in [Some("maintenance"), None] {
        sim.taint("c2", taint);
        sim.deliver_all();
    }
    raise_the_small_cluster_while_it_is_briefly_taken(&mut sim);
    assert_decisions(&mut sim, &[("a", "c2")]);
}

#[test]
fn freed_room_goes_by_priority_though_the_first_in_line_has_had_its_turn() {
    let tolerant = |spec| with(spec, json!({"tolerations": [{"operator": "Exists"}]}));
    let mut sim = hub_with(1, &[("old", tolerant(holder(8, 0))), ("low", tolerant(holder(8, 0)))]);
    sim.taint("c0", Some("maintenance"));
    sim.wait(5.0);
    // `plain` keeps the round going.
    sim.place("top", holder(8, 1));
    sim.place("plain", json!({}));
    sim.evaluate_one();
    sim.taint("c0", None);
    sim.delete_whole("old");
    assert_decisions(&mut sim, &[("top", "c0"), ("low", "")]);
}

#[test]
fn a_follower_waits_for_a_leader_that_freed_room_moves() {
    let follower = following("db", json!({"numberOfClusters": 1}));
    let mut sim = hub_with(2, &[("app", follower.clone())]);
    sim.score("c1", 100);
    sim.place("other", with(holder(8, 0), by_score()));
    sim.wait(5.0);
    sim.place("db", with(holder(8, 0), by_score()));
    sim.wait(5.0);
    assert_decisions(&mut sim, &[("other", "c1"), ("db", "c0"), ("app", "c0")]);

    sim.delete_whole("other");
    sim.place("app", with(follower, json!({"sticky": true})));
    sim.evaluate_one();
    assert_eq!(sim.engine.summaries()[&key("db")].layout.clusters().collect::<Vec<_>>(), [&"c1".into()]);
    assert_decisions(&mut sim, &[("db", "c1"), ("app", "c1")]);
}

#[test]
fn a_keys_holder_is_the_only_victim_though_another_has_a_lower_priority() {
    let mut sim = hub_with(1, &[("big", holder(5, 1)), ("port", keyed(holder(2, 2))), ("new", keyed(preemptor(3, 3)))]);
    assert_decisions(&mut sim, &[("big", "c0"), ("port", ""), ("new", "c0")]);
    assert_eq!(sim.events("port", "Preempted"), ["Preempted on c0 by new, which has a higher priority"]);
    assert_eq!(sim.events("new", "Preempting"), ["Preempting placements of lower priority on c0: port"]);
}

#[test]
fn no_one_is_evicted_if_that_would_not_be_enough() {
    let mut sim = hub_with(1, &[("low", holder(2, 0)), ("equal", holder(4, 5)), ("new", preemptor(5, 5))]);
    assert_decisions(&mut sim, &[("low", "c0"), ("equal", "c0"), ("new", "")]);
}

#[test]
fn room_that_a_holder_is_giving_up_anyway_costs_no_one_its_cluster() {
    for smaller in [holder(2, 0), json!({"numberOfClusters": 1})] {
        let mut sim = hub_with(1, &[("low", holder(8, 0))]);
        sim.failing.insert(key("low"), None);
        sim.place("low", smaller);
        sim.settle();
        sim.place("top", preemptor(6, 1));
        sim.wait(1.0);
        assert_eq!(sim.decision("top"), "");
        sim.failing.clear();
        assert_decisions(&mut sim, &[("low", "c0"), ("top", "c0")]);
        assert_eq!(sim.engine.gauges().preemptions, 0);
    }
}

#[test]
fn a_reservation_lasts_while_another_holder_shrinks() {
    let mut sim = hub_with(1, &[("peer", holder(4, 1)), ("low", holder(2, 0))]);
    sim.failing.insert(key("peer"), None);
    sim.place("peer", holder(2, 1));
    sim.settle();
    sim.place("top", preemptor(6, 1));
    sim.wait(1.0);
    sim.failing.clear();
    assert_decisions(&mut sim, &[("peer", "c0"), ("low", ""), ("top", "c0")]);
    assert_eq!(sim.engine.gauges().preemptions, 1);
}

#[test]
fn a_cluster_that_spread_rules_out_is_not_preempted_on() {
    let mut sim = hub_with(3, &[("a", holder(8, 2)), ("b", holder(8, 1))]);
    assert_eq!([sim.decision("a"), sim.decision("b")], ["c0", "c1"]);
    // The cheaper victim is in the zone of the free cluster.
    sim.label("c0", "zone", "b");
    let constraint = json!({"topologyKey": "zone", "topologyKeyType": "Label", "whenUnsatisfiable": "DoNotSchedule"});
    let spread = json!({"numberOfClusters": 2, "spreadPolicy": {"spreadConstraints": [constraint]}});
    sim.place("new", with(preemptor(8, 9), spread));
    assert_decisions(&mut sim, &[("a", ""), ("b", "c1"), ("new", "c0 c2")]);
}

#[test]
fn the_victim_gets_its_room_back_if_the_preemptor_is_deleted_at_any_write() {
    for writes in 1.. {
        let mut sim = hub_with(1, &[("low", keyed(holder(8, 0)))]);
        sim.place("new", keyed(preemptor(8, 1)));
        let finished = sim.settle_within(writes);
        sim.delete_whole("new");
        assert_decisions(&mut sim, &[("low", "c0")]);
        if finished {
            return assert_eq!(sim.events("low", "Preempted").len(), 1);
        }
    }
}

#[test]
fn a_chain_of_preemptions_ends_the_same_after_a_crash_at_any_write() {
    for writes in 1.. {
        let mut sim = hub_with(2, &[("mid", preemptor(8, 1)), ("low", holder(8, 0))]);
        sim.label("c1", "tier", "tin");
        sim.place("top", with(preemptor(8, 2), matching(IS_GOLD)));
        let finished = sim.settle_within(writes);
        sim.restart();
        assert_decisions(&mut sim, &[("top", "c0"), ("mid", "c1"), ("low", "")]);
        if finished {
            return;
        }
    }
}

#[test]
fn a_preemptor_spares_the_placement_that_it_must_be_with() {
    let mut sim = hub_with(1, &[("db", holder(4, 0)), ("app", following("db", preemptor(6, 9)))]);
    assert_decisions(&mut sim, &[("db", "c0"), ("app", "")]);
    assert_eq!(sim.engine.gauges().preemptions, 0);

    let mut sim =
        hub_with(1, &[("db", holder(2, 0)), ("job", holder(4, 1)), ("app", following("db", preemptor(6, 9)))]);
    assert_decisions(&mut sim, &[("db", "c0"), ("job", ""), ("app", "c0")]);
}

#[test]
fn a_chain_of_affinities_moves_as_one_with_no_detour() {
    let one = json!({"numberOfClusters": 1});
    let apart = json!({"affinity": {"awayFrom": [{"placement": "z", "topologyKey": "zone"}]}});
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.label("c1", "zone", "b");
    sim.place("a", following("b", one.clone()));
    sim.place("b", with(one.clone(), apart));
    sim.place("z", with(one, matching(IS_GOLD)));
    assert_decisions(&mut sim, &[("z", "c0"), ("b", "c1"), ("a", "c1")]);
    sim.label("c0", "tier", "tin");
    assert_decisions(&mut sim, &[("z", "c1"), ("b", "c0"), ("a", "c0")]);
    assert_eq!(sim.events("a", "DecisionUpdate"), ["Added c0 (replaces c1); removed c1 (is not with b)"]);
}

#[test]
fn a_cycle_of_affinities_is_a_misconfiguration_that_removes_nothing() {
    let one = || json!({"numberOfClusters": 1});
    let mut sim = hub_with(2, &[("a", one()), ("b", following("a", one())), ("c", following("b", one()))]);
    sim.place("a", with(one(), json!({"affinity": {"awayFrom": [{"placement": "b"}]}})));
    assert_decisions(&mut sim, &[("a", "c0"), ("b", "c0"), ("c", "c0")]);
    assert_eq!(
        ["a", "b", "c"].map(|name| sim.problem(name).is_some_and(|it| it.contains("cycle"))),
        [true, true, false]
    );
    sim.place("b", one());
    assert_decisions(&mut sim, &[("a", "c1"), ("b", "c0"), ("c", "c0")]);
}

#[test]
fn a_holder_with_a_typo_holds_by_its_record() {
    let mut sim = hub_with(1, &[("a", keyed(holder(6, 5)))]);
    sim.annotate("a", api::SPEC_ANNOTATION, Some("exclusivKeys: []"));
    sim.settle();
    sim.restart();
    sim.place("same-key", keyed(preemptor(1, 4)));
    sim.place("too-big", preemptor(3, 5));
    assert_decisions(&mut sim, &[("a", "c0"), ("same-key", ""), ("too-big", "")]);
    assert!(sim.problem("a").unwrap().contains("exclusiveKeys"));
    sim.place("too-big", preemptor(3, 6));
    assert_decisions(&mut sim, &[("a", ""), ("too-big", "c0")]);
}

#[test]
fn a_holder_in_a_cycle_has_its_records_priority_from_the_start() {
    let mut sim = hub_with(1, &[("a", holder(8, 5)), ("b", preemptor(8, 3))]);
    sim.place("a", following("a", holder(8, 0)));
    assert_decisions(&mut sim, &[("a", "c0"), ("b", "")]);
}

#[test]
fn a_placement_that_is_mended_does_not_preempt_with_its_records_priority() {
    let mut sim = hub_with(2, &[("a", holder(8, 5)), ("b", holder(8, 3))]);
    sim.annotate("a", api::SPEC_ANNOTATION, Some("typo: 1"));
    sim.settle();
    sim.place("a", with(preemptor(8, 1), json!({"numberOfClusters": 2})));
    assert_decisions(&mut sim, &[("a", "c0"), ("b", "c1")]);
    assert_eq!(sim.engine.gauges().preemptions, 0);
}

#[test]
fn requests_that_grow_while_the_controller_is_down_are_granted_only_if_they_fit() {
    let mut sim = hub_with(1, &[("a", holder(4, 9)), ("b", holder(3, 0))]);
    sim.restart();
    sim.place("a", holder(5, 9));
    assert_decisions(&mut sim, &[("a", "c0"), ("b", "c0")]);
    sim.restart();
    sim.place("a", holder(6, 9));
    assert_decisions(&mut sim, &[("a", "c0"), ("b", "c0")]);
    assert_eq!(sim.held_for("a"), "RequestsNotGranted");
}

#[test]
fn a_holder_stays_when_allocatable_shrinks() {
    let mut sim = hub_with(1, &[("a", holder(6, 0))]);
    sim.join("c0", "east", 2);
    assert_decisions(&mut sim, &[("a", "c0")]);
}

#[test]
fn a_reservation_lapses_when_the_removal_fails_for_good() {
    let mut sim = hub_with(2, &[("low", holder(6, 0)), ("mid", holder(8, 1))]);
    sim.failing.insert(key("low"), None);
    sim.place("top", preemptor(8, 9));
    sim.place("small", holder(2, 0));
    sim.wait(20.0);
    assert_eq!(["low", "mid", "top", "small"].map(|name| sim.decision(name)), ["c0", "c1", "", ""]);
    sim.wait(20.0);
    assert_eq!(["low", "mid", "top", "small"].map(|name| sim.decision(name)), ["c0", "", "c1", "c0"]);
    sim.failing.clear();
    sim.assert_right_at_rest();
}

#[test]
fn preemption_reaches_as_far_as_the_flag_allows() {
    use PreemptionScope::{Hub, Namespace, Off};
    for (preemption, victim, evicts) in
        [(Off, "low", false), (Namespace, "low", true), (Namespace, "blue-low", false), (Hub, "blue-low", true)]
    {
        let mut sim = Sim::with_clusters(1, Settings { preemption, ..Settings::default() });
        sim.place(victim, holder(8, 0));
        sim.settle();
        sim.place("red-top", preemptor(8, 1));
        let (loser, winner) = if evicts { (victim, "red-top") } else { ("red-top", victim) };
        assert_decisions(&mut sim, &[(loser, ""), (winner, "c0")]);
        assert_eq!(sim.events(victim, "Preempted").len(), usize::from(evicts));
    }
}

#[test]
fn a_placement_that_is_left_alone_holds_and_is_never_a_victim() {
    let mut sim = hub_with(1, &[("low", holder(8, 0))]);
    sim.annotate("low", api::DISABLE_ANNOTATION, Some("true"));
    sim.place("top", preemptor(8, 1));
    assert_decisions(&mut sim, &[("low", "c0"), ("top", "")]);
    sim.annotate("low", api::DISABLE_ANNOTATION, None);
    assert_decisions(&mut sim, &[("low", ""), ("top", "c0")]);
}

#[test]
fn an_unmanaged_or_orphaned_decision_holds_only_on_its_namespace_s_candidates() {
    let disable: fn(&mut Sim, &str) = |sim, name| sim.annotate(name, api::DISABLE_ANNOTATION, Some("true"));
    for abandon in [disable, Sim::delete] {
        let mut sim = hub_with(1, &[("squatter", keyed(holder(1, 0))), ("blue-next", keyed(holder(1, 0)))]);
        let set = sim.engine.cache().sets.bound_to("red").next().unwrap().clone();
        abandon(&mut sim, "squatter");
        assert_decisions(&mut sim, &[("blue-next", "")]);
        sim.unbind("red", &set);
        assert_decisions(&mut sim, &[("blue-next", "c0")]);

        sim.delete_whole("blue-next");
        sim.bind("red", &set);
        sim.place("blue-later", keyed(holder(1, 0)));
        assert_decisions(&mut sim, &[("blue-later", "")]);
    }
}

#[test]
fn a_placement_that_is_left_alone_holds_what_a_write_under_way_adds() {
    let mut sim = hub_with(1, &[]);
    sim.settle();
    sim.stalled_kinds.push(Kind::PlacementDecision);
    sim.place("a", keyed(holder(1, 0)));
    sim.settle_within(1);
    sim.lose_a_reply();
    assert_eq!(sim.decision("a"), "c0");
    sim.annotate("a", api::DISABLE_ANNOTATION, Some("true"));
    sim.place("b", keyed(holder(1, 0)));
    sim.wait(5.0);
    sim.stalled_kinds.clear();
    assert_decisions(&mut sim, &[("a", "c0"), ("b", "")]);
}

#[test]
fn a_placement_made_anew_has_its_room_only_if_its_objects_stayed() {
    for (delete, a, b) in [(Sim::delete as fn(&mut Sim, &str), "c0", ""), (Sim::delete_whole, "", "c0")] {
        let mut sim = hub_with(1, &[("a", keyed(holder(1, 0))), ("b", keyed(holder(1, 0)))]);
        delete(&mut sim, "a");
        sim.settle();
        sim.place("a", keyed(holder(1, 0)));
        assert_decisions(&mut sim, &[("a", a), ("b", b)]);
    }
}

#[test]
fn a_mistake_in_a_follower_does_not_expose_its_leader() {
    let app = following("db", json!({"priority": 9}));
    let mut sim = hub_with(1, &[("db", holder(8, 0)), ("app", app.clone()), ("job", preemptor(8, 5))]);
    for mistake in [json!({"numberOfClusters": -1}), matching("managedCluster.")] {
        sim.place("app", with(app.clone(), mistake));
        sim.wait(1.0);
        assert!(sim.problem("app").is_some());
        assert_eq!(["db", "app", "job"].map(|name| sim.decision(name)), ["c0", "c0", ""]);
    }
    assert_eq!(sim.engine.gauges().preemptions, 0);
}
