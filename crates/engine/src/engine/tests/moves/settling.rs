//! A better cluster must stay better.

use super::*;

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
fn an_edit_that_a_standby_saw_is_not_the_cause_of_a_later_move() {
    let mut sim = hub_with(2, best(1));
    sim.engine.handle(Event::StandBy, sim.hub.now);
    sim.annotate("web", api::SPEC_ANNOTATION, Some("moves: {settleFor: 1h}"));
    sim.wait(10.0);
    sim.engine.handle(Event::Lead, sim.hub.now);
    sim.wait(10.0);
    sim.score("c1", 10);
    after(&mut sim, 10.0, "c0", "Settling");
}
