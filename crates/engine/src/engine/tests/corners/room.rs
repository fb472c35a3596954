//! Changes of room that a placement was not shown, as they could not concern it then.

use rand::Rng;

use super::*;

fn needing(cpu: i64, spec: Value) -> Value {
    with(spec, json!({"resourceRequests": {"cpu": cpu.to_string()}}))
}

#[test]
fn a_cluster_that_got_better_while_it_was_full_is_taken_once_it_is_free() {
    let mut sim = hub_with(2, needing(4, best(1)));
    sim.label("c1", "tier", "tin");
    sim.wait(1.0);
    sim.place("other", needing(8, of_tier("tin")));
    sim.wait(1.0);
    sim.score("c1", 50);
    sim.wait(60.0);
    assert_eq!([sim.decision("web"), sim.decision("other")], ["c0", "c1"]);

    sim.delete_whole("other");
    sim.assert_right_at_rest();
    assert_eq!(sim.decision("web"), "c1");
}

#[test]
fn preemptors_that_count_on_the_same_freed_room_all_get_theirs() {
    seeds::for_each_seed(10, |rng| {
        let mut sim = Sim::with_clusters(8, Default::default());
        (0..8).for_each(|number| sim.place(&format!("low{number}"), needing(rng.random_range(6..=8), best(1))));
        sim.wait(1.0);
        let preempting = json!({"priority": 1, "preemptionPolicy": "PreemptLowerPriority"});
        for number in 0..8 {
            sim.place(&format!("high{number}"), needing(rng.random_range(1..=3), with(best(2), preempting.clone())));
        }
        sim.wait(1.0);
        for number in 0..8 {
            assert_eq!(sim.decision(&format!("high{number}")).split_whitespace().count(), 2, "high{number}");
        }
        sim.assert_right_at_rest();
    });
}

#[test]
fn a_placement_that_its_own_grant_queues_again_lets_none_overtake_those_behind_it() {
    let mut sim = Sim::with_clusters(2, Default::default());
    let (any, keyed) = (matching("managedCluster.metadata.name != ''"), json!({"exclusiveKeys": ["k"]}));
    let capped = json!({"replicas": {"total": 100, "requests": {"cpu": "1"}}});
    let specs = [("a", needing(1, any.clone())), ("b", capped), ("c", keyed.clone()), ("d", with(any, keyed))];
    for (rank, (name, spec)) in specs.into_iter().enumerate() {
        sim.place(name, with(spec, json!({"priority": 4 - rank})));
    }
    sim.restart();
    sim.wait(1.0);
    assert_eq!([sim.decision("c"), sim.decision("d")], ["c0 c1", ""]);
}
