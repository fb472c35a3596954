//! Hubs that earlier releases wrote. Format 1 has `granted` and `rebalance`; format 2 adds `held`, `leaving` and `strategy`.

use super::super::waves::{stable, waves};
use super::*;
use crate::engine::PlacementSummary;

/// The token for `c0` and `c1`: `printf 'c0\nc1' | sha256sum`.
const TOKEN: &str = "r859b98bf7d20";
const EARLIER_ANNOTATIONS: [&str; 3] = ["placewright/granted", "placewright/held", "placewright/strategy"];

/// Stops the controller, and leaves these annotations in place of its own. Each key is without its prefix.
fn downgrade(sim: &mut Sim, name: &str, annotations: &[(&str, &str)]) {
    sim.restart();
    sim.strip_annotations(name);
    add_annotations(sim, name, annotations);
}

fn add_annotations(sim: &mut Sim, name: &str, annotations: &[(&str, &str)]) {
    let annotations = Value::from_iter(annotations.iter().map(|&(key, value)| (format!("placewright/{key}"), value)));
    sim.meddle(&format!("{name}-decision-1"), json!({"metadata": {"annotations": annotations}}));
}

fn show_hold(sim: &mut Sim, reason: &str) {
    let condition = json!({"type": api::HELD_CONDITION, "status": "True", "reason": reason});
    sim.hub.edit(Kind::Placement, &key("web"), |it| it["status"]["conditions"].as_array_mut().unwrap().push(condition));
}

/// Upgrades with a crash after each write in turn. No cluster comes or goes in the first minute, and then `story` goes on.
fn upgrade(make: impl Fn() -> Sim, clusters: &str, held_for: &str, story: impl Fn(&mut Sim)) {
    with_crashes(
        make,
        |_| (),
        |sim| {
            after(sim, 60.0, clusters, held_for);
            sim.restart();
            after(sim, 60.0, clusters, held_for);
            assert_eq!(sim.events("web", "DecisionUpdate"), [""; 0]);
            assert_eq!(EARLIER_ANNOTATIONS.map(|name| sim.annotation("web-decision-1", name)), [None, None, None]);
            story(sim);
        },
    );
}

fn asking(cpu: i64) -> Value {
    json!({"resourceRequests": {"cpu": cpu.to_string()}})
}

#[test]
fn granted_requests_hold_their_room_and_larger_ones_go_on_waiting() {
    let make = || {
        let mut sim = hub_with(1, asking(4));
        sim.place("other", asking(3));
        sim.rest();
        downgrade(
            &mut sim,
            "web",
            &[("granted", r#"{"resourceRequests":{"cpu":"4"},"exclusiveKeys":[],"priority":0}"#)],
        );
        sim.place("web", asking(6));
        [("small", 1), ("large", 2)].into_iter().for_each(|(name, cpu)| sim.place(name, asking(cpu)));
        sim
    };
    upgrade(make, "c0", "RequestsNotGranted", |sim| {
        assert_eq!(["other", "small", "large"].map(|name| sim.decision(name)), ["c0", "c0", ""]);
        ["large", "other"].into_iter().for_each(|name| sim.delete_whole(name));
        after(sim, 1.0, "c0", "");
    });
}

#[test]
fn a_placement_whose_requests_wait_for_room_keeps_its_spread() {
    let constraint = json!({"topologyKey": "zone", "topologyKeyType": "Label"});
    let spec = |cpu| with(with(best(2), asking(cpu)), json!({"spreadPolicy": {"spreadConstraints": [constraint]}}));
    let spread = json!({"prioritizerPolicy": {"mode": "Additive"}});
    let mut sim = Sim::with_clusters(3, Settings::default());
    sim.label("c2", "zone", "b");
    [("c0", 100), ("c1", 90), ("c2", -50)].into_iter().for_each(|(cluster, score)| sim.score(cluster, score));
    sim.place("web", with(spec(4), spread.clone()));
    after(&mut sim, 10.0, "c0 c2", "");
    downgrade(&mut sim, "web", &[("granted", r#"{"resourceRequests":{"cpu":"4"},"exclusiveKeys":[],"priority":0}"#)]);
    sim.place("web", with(spec(9), spread));
    after(&mut sim, 60.0, "c0 c2", "RequestsNotGranted");
}

#[test]
fn a_misconfigured_placement_holds_by_the_priority_that_it_was_granted() {
    type Mistake = fn(&mut Sim);
    let mistakes: [Mistake; 2] = [
        |sim| sim.annotate("web", api::SPEC_ANNOTATION, Some("priorty: 7")),
        |sim| sim.place("web", with(asking(8), matching("1 +"))),
    ];
    for mistake in mistakes {
        let mut sim = hub_with(1, with(asking(8), json!({"priority": 7})));
        mistake(&mut sim);
        sim.rest();
        downgrade(
            &mut sim,
            "web",
            &[("granted", r#"{"resourceRequests":{"cpu":"8"},"exclusiveKeys":[],"priority":7}"#)],
        );
        sim.place("lower", with(asking(8), json!({"priority": 3, "preemptionPolicy": "PreemptLowerPriority"})));
        for _ in 0..2 {
            after(&mut sim, 60.0, "c0", "");
            sim.restart();
        }
        assert_eq!(sim.decision("lower"), "");
    }
}

#[test]
fn a_held_edit_that_drops_a_toleration_stays_held_with_its_token() {
    let limited = |spec| moving(json!({"maxRemovals": 1}), spec);
    let make = || {
        let mut sim = hub_with(3, limited(json!({"tolerations": [{"key": "gpu", "operator": "Exists"}]})));
        ["c0", "c1"].into_iter().for_each(|cluster| sim.taint(cluster, Some("gpu")));
        let held = r#"{"edit":{"pending":true,"droppedTolerations":[{"key":"gpu","operator":"Exists"}],"changesAffinity":false}}"#;
        downgrade(&mut sim, "web", &[("held", held)]);
        sim.place("web", limited(json!({})));
        show_hold(&mut sim, "TooManyRemovals");
        sim
    };
    upgrade(make, "c0 c1 c2", "TooManyRemovals", |sim| {
        assert_eq!(sim.token("web").unwrap(), TOKEN);
        sim.approve("web");
        after(sim, 0.0, "c2", "");
    });
}

#[test]
fn any_other_held_edit_stays_held_with_its_token_until_it_is_approved_or_undone() {
    for edit in [of_tier("gold"), best(1), with(by_score(), json!({"requireScores": true}))] {
        let make = || {
            let mut sim = hub_with(3, json!({}));
            sim.checks_selection = edit.get("requireScores").is_none();
            ["c0", "c1"].into_iter().for_each(|cluster| sim.label(cluster, "tier", "tin"));
            sim.score("c2", 10);
            let required = Vec::from_iter(edit.get("requireScores").map(|_| "AddOn/load/free"));
            let held = json!({"edit": {"pending": true, "requiredScores": required, "changesAffinity": false}});
            downgrade(&mut sim, "web", &[("held", &held.to_string())]);
            sim.place("web", edit.clone());
            show_hold(&mut sim, "TooManyRemovals");
            sim
        };
        upgrade(make, "c0 c1 c2", "TooManyRemovals", |sim| {
            assert_eq!(sim.token("web").unwrap(), TOKEN);
            sim.approve("web");
            after(sim, 0.0, "c2", "");
        });
        upgrade(make, "c0 c1 c2", "TooManyRemovals", |sim| {
            sim.place("web", json!({}));
            after(sim, 0.0, "c0 c1 c2", "");
        });
    }
}

#[test]
fn a_frozen_edit_is_applied_at_the_thaw() {
    let make = || {
        let mut sim = hub_with(2, best(2));
        freeze(&mut sim, "red");
        downgrade(&mut sim, "web", &[("held", r#"{"edit":{"pending":true,"changesAffinity":false}}"#)]);
        sim.place("web", best(1));
        show_hold(&mut sim, "Frozen");
        sim
    };
    upgrade(make, "c0 c1", "Frozen", |sim| {
        freeze(sim, "");
        after(sim, 0.0, "c0", "");
    });
}

#[test]
fn held_mismatches_stay_held_with_their_token() {
    let make = || {
        let mut sim = hub_with(4, of_tier("gold"));
        downgrade(&mut sim, "web", &[]);
        ["c0", "c1"].into_iter().for_each(|cluster| sim.label(cluster, "tier", "tin"));
        show_hold(&mut sim, "TooManyRemovals");
        sim
    };
    upgrade(make, "c0 c1 c2 c3", "TooManyRemovals", |sim| {
        assert_eq!(sim.token("web").unwrap(), TOKEN);
        sim.approve("web");
        after(sim, 0.0, "c2 c3", "");
        sim.label("c2", "tier", "tin");
        after(sim, 5.0, "c3", "");
    });
}

#[test]
fn a_leaving_cluster_keeps_its_time_and_the_toleration_that_an_edit_dropped() {
    let make = || {
        let mut sim = hub_with(2, best(2));
        sim.taint("c0", Some("gpu"));
        let held = r#"{"edit":{"pending":false,"droppedTolerations":[{"key":"gpu","operator":"Exists"}],"changesAffinity":false}}"#;
        downgrade(&mut sim, "web", &[("held", held), ("leaving", r#"{"c0":"2026-01-01T00:03:10Z"}"#)]);
        sim.place("web", moving(json!({"overlap": "5m"}), best(1)));
        sim
    };
    upgrade(make, "c0 c1", "Overlapping", |sim| {
        after(sim, 59.0, "c0 c1", "Overlapping");
        after(sim, 1.0, "c1", "");
    });
}

#[test]
fn stable_groups_are_cut_anew_only_if_they_were_cut_by_another_strategy() {
    // The first is what b678a04 wrote for groups of two.
    for (strategy, expected) in [("301015d6715c97ef", "c1 | c2 c3 | c4"), ("7303be7e773cd9da", "c1 c2 | c3 c4")] {
        let make = || {
            let mut sim = hub_with(5, stable(2));
            sim.taint("c0", TAINT);
            sim.rest();
            sim.notices.clear();
            downgrade(&mut sim, "web", &[("strategy", strategy)]);
            sim
        };
        upgrade(make, "c1 c2 c3 c4", "", |sim| assert_eq!(waves(sim), expected));
    }
}

#[test]
fn a_rebalance_is_made_only_if_the_object_shows_an_earlier_one() {
    for (handled, expected) in [(&[("rebalance", "2")][..], "c0"), (&[], "c0"), (&[("rebalance", "1")], "c1")] {
        let mut sim = hub_with(2, with(best(1), json!({"sticky": true})));
        downgrade(&mut sim, "web", handled);
        sim.score("c1", 10);
        sim.annotate("web", api::REBALANCE_ANNOTATION, Some("2"));
        sim.assert_right_at_rest();
        assert_eq!(sim.decision("web"), expected, "{handled:?}");
    }
}

#[test]
fn a_state_that_a_rollback_left_behind_undoes_nothing_that_the_earlier_release_did() {
    let granted = [("granted", r#"{"resourceRequests":{"cpu":"2"},"exclusiveKeys":[],"priority":0}"#)];
    for (requests, annotations) in [(json!({}), &[][..]), (asking(2), &granted)] {
        let spec = |tier| with(with(of_tier(tier), json!({"sticky": true})), requests.clone());
        let mut sim = hub_with(1, spec("gold"));
        sim.restart();
        sim.join("c1", "east", 8);
        sim.label("c1", "tier", "tin");
        sim.place("web", spec("tin"));
        sim.meddle("web-decision-1", json!({"status": {"decisions": [{"clusterName": "c1", "reason": ""}]}}));
        add_annotations(&mut sim, "web", annotations);
        after(&mut sim, 60.0, "c1", "");
        assert_eq!(sim.events("web", "DecisionUpdate"), [""; 0]);
    }
}

/// Takes over a hub that a release wrote. Returns the holds, after checking that no entry changes within an hour.
fn holds_after_upgrading(hub: &str, frozen: &str) -> Vec<String> {
    let mut settings = Settings::default();
    settings.freeze.namespaces = frozen.parse().unwrap();
    let mut run = DryRun::new(settings, "2027-01-01T00:00:00Z".parse().unwrap());
    for object in serde_json::from_str::<Value>(hub).unwrap().as_array().unwrap() {
        let kind = Kind::ALL.into_iter().find(|kind| object["kind"] == kind.name());
        kind.into_iter().for_each(|kind| run.put(kind, object.clone()).unwrap());
    }
    run.settle();
    let layouts =
        |run: &DryRun| Vec::from_iter(run.engine.summaries().into_iter().map(|(key, it)| (key, it.layout, it.leaving)));
    let before = layouts(&run);
    assert!(before.iter().filter(|(_, layout, _)| layout.cluster_count() > 0).count() >= 6);
    run.send(Event::Lead);
    run.run_until(run.now + Duration::from_secs(3600));
    layouts(&run).into_iter().zip(before).for_each(|(after, before)| assert_eq!(after, before));
    let holds = |(key, PlacementSummary { holds, .. }): (Key, _)| {
        holds
            .into_iter()
            .map(move |hold| format!("{} {} {}", key.name, hold.reason.name(), hold.token.unwrap_or_default()))
    };
    let mut holds: Vec<_> = run.engine.summaries().into_iter().flat_map(holds).collect();
    holds.sort();
    holds
}

#[test]
fn the_hub_of_4e5c021_is_taken_over_as_it_is() {
    assert_eq!(holds_after_upgrading(include_str!("../../../../../../tests/releases/4e5c021/hub.json"), ""), [""; 0]);
}

#[test]
fn the_hub_of_b678a04_is_taken_over_with_its_holds_and_its_token() {
    assert_eq!(
        holds_after_upgrading(include_str!("../../../../../../tests/releases/b678a04/hub.json"), "sale"),
        ["frozen Frozen ", "guarded TooManyRemovals r27304d7e24dd", "overlapping Overlapping "]
    );
}

#[test]
fn a_typo_during_the_upgrade_is_held_like_any_edit() {
    let tolerating = |key: &str| json!({"tolerations": [{"key": key, "operator": "Exists"}]});
    for typo in [tolerating("gpus"), with(tolerating("gpu"), of_tier("glod"))] {
        let make = || {
            let mut sim = hub_with(1, tolerating("gpu"));
            sim.taint("c0", Some("gpu"));
            sim.rest();
            downgrade(&mut sim, "web", &[]);
            sim.place("web", typo.clone());
            sim
        };
        upgrade(make, "c0", "TooManyRemovals", |sim| {
            sim.place("web", tolerating("gpu"));
            after(sim, 1.0, "c0", "");
        });
    }
}
