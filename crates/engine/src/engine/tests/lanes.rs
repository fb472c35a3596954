//! CEL's two lanes: who waits for a verdict, and what is done with one that is out of date.

use serde_json::json;

use super::sim::*;
use crate::engine::{Lane, Settings};

fn hub_with(clusters: usize) -> Sim {
    let mut sim = Sim::with_clusters(clusters, Settings::default());
    sim.stalled_lanes.push(Lane::Slow);
    sim
}

#[test]
fn a_costly_expression_delays_no_other_placement() {
    let mut sim = hub_with(2);
    let needy = |priority: i32| json!({"resourceRequests": {"cpu": "1"}, "priority": priority});
    sim.place("costly", with(matching(&is_gold_at_a_cost()), needy(9)));
    sim.place("cheap", with(matching(IS_GOLD), needy(0)));
    sim.place("plain", needy(0));
    sim.settle();
    assert_eq!(["costly", "cheap", "plain"].map(|name| sim.decision(name)), ["", "c0 c1", "c0 c1"]);
    sim.label("c0", "tier", "tin");
    // While a placement is yet to be evaluated, gathering takes its longest.
    sim.wait(30.0);
    assert_eq!(sim.decision("cheap"), "c1");

    sim.stalled_lanes.clear();
    sim.rest();
    assert_eq!(sim.decision("costly"), "c1");
    sim.assert_nothing_is_left();
}

#[test]
fn nothing_is_dropped_for_want_of_a_verdict_after_a_restart_or_a_new_expression() {
    let mut sim = hub_with(2);
    sim.place("web", matching(IS_GOLD));
    sim.rest();
    let writes = sim.writes.len();
    sim.place("web", matching(&is_gold_at_a_cost()));
    sim.wait(60.0);
    sim.restart();
    sim.wait(60.0);
    assert_eq!(sim.writes.len(), writes);
    sim.stalled_lanes.clear();
    sim.assert_right_at_rest();
    assert_eq!(sim.decision("web"), "c0 c1");
}

#[test]
fn a_verdict_that_is_out_of_date_drops_nothing_and_keeps_no_lost_cluster() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.place("web", matching(IS_GOLD));
    sim.settle();
    sim.stalled_lanes.push(Lane::Quick);
    sim.label("c0", "tier", "tin");
    sim.settle();
    // The job that is out will say that c0 doesn't match.
    sim.label("c0", "tier", "gold");
    sim.settle();
    sim.finish_job(0);
    sim.taint("c1", Some("maintenance"));
    sim.wait(2.0);
    assert_eq!(sim.decision("web"), "c0");
    sim.stalled_lanes.clear();
    sim.assert_right_at_rest();
    assert_eq!(sim.events("web", "DecisionUpdate"), ["Removed c1 (has the taint maintenance)"]);
}

#[test]
fn a_verdict_that_is_out_of_date_evicts_no_one() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    let needy = json!({"resourceRequests": {"cpu": "8"}});
    sim.place("low", needy.clone());
    sim.place("other", matching(IS_GOLD));
    sim.settle();
    sim.stalled_lanes.push(Lane::Quick);
    sim.label("c0", "tier", "tin");
    let preempts = json!({"priority": 1, "preemptionPolicy": "PreemptLowerPriority"});
    sim.place("top", with(matching(IS_GOLD), with(needy, preempts)));
    sim.wait(10.0);
    sim.stalled_lanes.clear();
    sim.assert_right_at_rest();
    assert_eq!((&*sim.decision("low"), sim.engine.gauges().preemptions), ("c0", 0));
}

#[test]
fn a_costly_verdict_follows_its_cluster() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.place("web", matching(&is_gold_at_a_cost()));
    for (tier, expected) in [("gold", "c0 c1"), ("tin", "c1"), ("gold", "c0 c1")] {
        sim.label("c0", "tier", tier);
        sim.rest();
        assert_eq!(sim.decision("web"), expected);
    }
}

#[test]
fn a_follower_waits_for_the_verdicts_of_the_placement_that_it_names() {
    let mut sim = Sim::with_clusters(3, Settings::default());
    ["c0", "c1", "c2"].into_iter().for_each(|cluster| sim.label(cluster, "region", "eu"));
    let one = json!({"numberOfClusters": 1});
    sim.place("db", with(matching("managedCluster.metadata.labels.region == 'eu'"), one));
    sim.place("app", json!({"affinity": {"with": [{"placement": "db", "topologyKey": "region"}]}}));
    sim.wait(2.0);
    assert_eq!(["db", "app"].map(|name| sim.decision(name)), ["c0", "c0 c1 c2"]);
    sim.stalled_lanes.push(Lane::Quick);
    sim.label("c0", "region", "us");
    sim.settle();
    sim.stalled_lanes.clear();
    sim.rest();
    assert_eq!(sim.events("app", "DecisionUpdate"), ["Removed c0 (is not with db by the label region)"]);
}

#[test]
fn a_new_placement_is_decided_though_some_verdict_is_always_out_of_date() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.stalled_lanes.push(Lane::Quick);
    sim.place("web", matching(IS_GOLD));
    sim.wait(2.0);
    // First the compiler's job, then the verdicts'.
    for beat in ["1", "2"] {
        sim.label("c1", "beat", beat);
        sim.settle();
        sim.finish_job(0);
        sim.settle();
    }
    assert_eq!(sim.decision("web"), "c0 c1");
}

fn all_of(expressions: impl Iterator<Item = String>) -> serde_json::Value {
    let expressions = Vec::from_iter(expressions);
    json!({"predicates": [{"requiredClusterSelector": {"celSelector": {"celExpressions": expressions}}}]})
}

/// Each takes megabytes once it is compiled.
fn large_patterns(numbers: std::ops::Range<usize>) -> impl Iterator<Item = String> {
    numbers.map(|number| format!("!managedCluster.metadata.name.matches('.{{999}}.{{999}}.{{999}}x{number}')"))
}

fn kept_mib(sim: &Sim) -> usize {
    let programs = sim.engine.cache().expressions.iter().filter_map(|(.., it)| it.runnable());
    programs.map(|program| program.bytes()).sum::<usize>() >> 20
}

#[test]
fn a_namespace_s_newest_expressions_past_its_memory_are_a_misconfiguration() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    let values =
        large_patterns(0..30).enumerate().map(|(it, text)| json!({"name": format!("v{it}"), "expression": text}));
    let specs = [
        ("old", all_of(large_patterns(0..8))),
        ("huge", all_of(large_patterns(0..150))),
        ("values", json!({"values": Vec::from_iter(values)})),
        ("newer", all_of(large_patterns(200..208))),
        ("small", matching(IS_GOLD)),
        ("blue-other", all_of(large_patterns(200..208))),
    ];
    for (name, spec) in specs.clone() {
        sim.place(name, spec);
        sim.wait(2.0);
    }
    let refused = |sim: &Sim| -> Vec<_> {
        let is_refused = |name: &&str| sim.problem(name).is_some_and(|it| it.contains("over 32 MiB of memory"));
        specs.iter().map(|it| it.0).filter(is_refused).collect()
    };
    for _ in 0..2 {
        assert_eq!(refused(&sim), ["huge", "values", "newer"]);
        assert_eq!(["old", "small", "blue-other"].map(|name| sim.decision(name)), ["c0"; 3]);
        assert!((32..64).contains(&kept_mib(&sim)), "{}", kept_mib(&sim));
        sim.restart();
        sim.wait(10.0);
    }

    // An edit that is too large leaves the applied spec in force.
    sim.place("old", all_of(large_patterns(0..150)));
    sim.wait(10.0);
    assert_eq!((refused(&sim), &*sim.decision("old")), (vec!["old", "huge", "values", "newer"], "c0"));
    sim.place("old", json!({}));
    sim.wait(10.0);
    assert_eq!((refused(&sim), &*sim.decision("newer")), (vec!["huge", "values"], "c0"));
}

#[test]
fn a_namespace_with_thousands_of_expressions_has_one_turn_for_each_of_another_s() {
    let cheap: fn(usize) -> String = |number| format!("{IS_GOLD} || {number} < 0");
    let costly: fn(usize) -> String = |number| format!("{} || {number} < 0", is_gold_at_a_cost());
    for (lane, count, expression) in [(Lane::Quick, 1500, cheap), (Lane::Slow, 60, costly)] {
        let mut sim = Sim::with_clusters(10, Settings::default());
        sim.stalled_lanes.push(lane);
        sim.place("many", all_of((1..count).map(expression)));
        sim.settle();
        let finish_jobs = |sim: &mut Sim, count| {
            for _ in 0..count {
                sim.finish_job(0);
                sim.settle();
            }
        };
        finish_jobs(&mut sim, 10);
        // That the busy namespace uses it too must not put it in that one's line.
        ["blue-one", "one"].into_iter().for_each(|name| sim.place(name, matching(&expression(0))));
        sim.settle();
        finish_jobs(&mut sim, if lane == Lane::Quick { 5 } else { 22 });
        assert_eq!((sim.decision("blue-one").split(' ').count(), &*sim.decision("many")), (10, ""), "{lane:?}");
    }
}
