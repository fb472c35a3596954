//! The history and the copy of the clusters that `--record` keeps.

use api::Kind;
use serde_json::{Value, json};

use super::sim::*;
use crate::causes::HistoryEntry;
use crate::engine::{Event, News, Settings};

fn recording(clusters: usize, spec: Value) -> Sim {
    let mut sim = Sim::with_clusters(clusters, Settings::default());
    sim.place("web", spec);
    sim.wait(10.0);
    sim
}

fn history(sim: &Sim) -> Vec<String> {
    let text = sim.annotation("web-decision-1", api::HISTORY_ANNOTATION).unwrap_or_default();
    HistoryEntry::read(&text).iter().map(|entry| entry.changes.message()).collect()
}

#[test]
fn the_history_has_the_last_ten_updates_across_restarts() {
    let mut sim = recording(2, json!({}));
    assert_eq!(history(&sim), ["Added c0, c1 (the first decision)"]);
    for _ in 0..6 {
        for taint in [Some("maintenance"), None] {
            sim.taint("c0", taint);
            sim.wait(5.0);
        }
        sim.restart();
    }
    assert_eq!(history(&sim), ["Removed c0 (has the taint maintenance)", "Added c0 (became eligible)"].repeat(5));
}

#[test]
fn a_first_decision_is_created_with_its_record() {
    let writes = |record| {
        let mut sim = Sim::with_clusters(3, Settings { record, ..Settings::default() });
        let version = sim.hub.version;
        sim.place("web", in_groups_of(2));
        sim.wait(120.0);
        (sim.hub.version - version, history(&sim))
    };
    assert_eq!(writes(true), (writes(false).0, vec!["Added c0, c1, c2 (the first decision)".to_owned()]));
}

#[test]
fn moves_by_ranking_share_one_write_a_minute_until_something_else_happens() {
    let mut sim = recording(3, best(1));
    sim.wait(60.0);
    let mut lead = 0;
    let mut swap = |sim: &mut Sim| {
        lead += 1;
        sim.score(["c0", "c1"][lead as usize % 2], lead);
        sim.wait(5.0);
        history(sim).len()
    };
    assert_eq!([(); 5].map(|()| swap(&mut sim)), [2; 5]);
    sim.wait(40.0);
    assert_eq!((history(&sim).len(), swap(&mut sim)), (6, 6));
    sim.taint("c0", Some("maintenance"));
    sim.wait(3.0);
    assert_eq!(history(&sim).len(), 8);
}

#[test]
fn updates_in_quick_succession_share_one_later_write() {
    let mut sim = recording(3, json!({}));
    for cluster in ["c0", "c1"] {
        sim.taint(cluster, Some("maintenance"));
        sim.wait(0.5);
    }
    assert_eq!((&*sim.decision("web"), history(&sim).len()), ("c2", 1));
    let version = sim.hub.version;
    sim.wait(60.0);
    assert_eq!((sim.hub.version - version, history(&sim).len()), (1, 3));
    assert_eq!(sim.annotation("web-decision-1", api::CLUSTERS_ANNOTATION).unwrap(), r#"["c2"]"#);
}

#[test]
fn the_copy_of_the_clusters_comes_and_goes_with_the_setting() {
    let mut sim = recording(3, in_groups_of(2));
    let copies =
        |sim: &Sim| ["web-decision-1", "web-decision-2"].map(|it| sim.annotation(it, api::CLUSTERS_ANNOTATION));
    for record in [false, true] {
        sim.configure(|settings| settings.record = record);
        sim.wait(10.0);
        assert_eq!(copies(&sim), [r#"["c0","c1"]"#, r#"["c2"]"#].map(|it| record.then(|| it.to_owned())));
    }
}

#[test]
fn without_the_setting_a_copy_that_a_restore_brings_goes_when_it_turns_stale() {
    let mut sim = Sim::with_clusters(2, Settings { record: false, ..Settings::default() });
    sim.place("web", json!({}));
    sim.wait(10.0);
    sim.meddle("web-decision-1", json!({"metadata": {"annotations": {api::CLUSTERS_ANNOTATION: r#"["c0","c1"]"#}}}));
    sim.taint("c0", Some("maintenance"));
    sim.wait(10.0);
    assert_eq!(sim.annotation("web-decision-1", api::CLUSTERS_ANNOTATION), None);
}

#[test]
fn the_record_yields_to_another_placement_s_write_but_follows_within_a_minute() {
    let mut sim = recording(2, json!({}));
    sim.hanging.push(key("blue-web-decision-1"));
    sim.place("blue-web", json!({}));
    sim.taint("c0", Some("maintenance"));
    sim.wait(10.0);
    assert_eq!(history(&sim).len(), 1);
    sim.wait(50.0);
    assert_eq!(history(&sim).len(), 2);
}

#[test]
fn objects_without_a_status_keep_their_recorded_clusters() {
    let mut sim = recording(4, with(with(best(2), in_groups_of(1)), json!({"sticky": true})));
    [("c2", 50), ("c3", 50)].into_iter().for_each(|(cluster, score)| sim.score(cluster, score));
    sim.wait(10.0);
    for object in ["web-decision-1", "web-decision-2"] {
        sim.hub.edit(Kind::PlacementDecision, &key(object), |it| _ = it.as_object_mut().unwrap().remove("status"));
    }
    assert_eq!(sim.decision("web"), "");
    sim.restart();
    sim.wait(10.0);
    assert_eq!((&*sim.decision("web"), history(&sim).len()), ("c0 c1", 1));
}

#[test]
fn a_record_that_is_refused_delays_no_repair() {
    let mut sim = recording(2, json!({}));
    sim.taint("c0", Some("maintenance"));
    sim.wait(0.5);
    sim.refused.push(key("web-decision-1"));
    sim.wait(600.0);
    assert!((5..20).contains(&sim.refusals), "{} tries", sim.refusals);
    assert_eq!(sim.held_for("web"), "");
    sim.refused.clear();
    sim.delete_object("web-decision-1");
    sim.wait(0.5);
    assert_eq!(sim.decision("web"), "c1");
}

#[test]
fn a_leader_that_is_stopping_writes_what_it_has_gathered() {
    let mut sim = recording(2, best(1));
    sim.score("c1", 50);
    sim.wait(5.0);
    assert_eq!((&*sim.decision("web"), history(&sim).len()), ("c1", 1));
    sim.engine.handle(Event::Stopping, sim.hub.now);
    sim.settle();
    assert_eq!(history(&sim).len(), 2);
}

#[test]
fn a_first_decision_that_the_next_leader_fills_is_told_of_and_recorded_once() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.place("web", best(1));
    sim.settle_within(1);
    assert_eq!((&*sim.decision("web"), history(&sim).len()), ("", 1));
    sim.restart();
    sim.wait(10.0);
    assert!(sim.notices.iter().any(|it| matches!(it.news, News::Updated { selected: 1, .. })));
    sim.taint("c0", Some("maintenance"));
    sim.wait(10.0);
    assert_eq!((sim.events("web", "DecisionUpdate").len(), history(&sim).len()), (1, 2));
}

#[test]
fn scaling_is_recorded_and_dropped_before_any_move() {
    let scaled = |total: u32| with(best(1), json!({"replicas": {"total": total}}));
    let mut sim = recording(2, scaled(1));
    sim.taint("c0", Some("maintenance"));
    for total in 1..=14 {
        sim.place("web", scaled(total));
        sim.wait(70.0);
    }
    let entries = HistoryEntry::read(&sim.annotation("web-decision-1", api::HISTORY_ANNOTATION).unwrap());
    let totals: Vec<_> = entries.iter().map(|it| it.effect.replicas.map(|it| (it.from, it.to))).collect();
    assert_eq!(totals, Vec::from_iter([None, None].into_iter().chain((6..14).map(|from| Some((from, from + 1))))));
    assert_eq!(Vec::from_iter(entries.iter().map(|it| it.dropped)), [5, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
}
