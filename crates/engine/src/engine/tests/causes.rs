//! What is said of each cluster that an update adds or removes.

use std::time::Duration;

use api::Kind;
use serde_json::{Value, json};

use super::sim::*;
use crate::causes::{Changes, Code};
use crate::engine::{Key, News, Settings};
use crate::schedule::PreemptionScope;

/// `web` is on `c0`, which has the best score, and `c1` has the next.
fn hub_with(spec: Value) -> Sim {
    let mut sim = Sim::with_clusters(2, Settings::default());
    [("c0", 40), ("c1", 30)].into_iter().for_each(|(cluster, score)| sim.score(cluster, score));
    sim.place("web", spec);
    sim.wait(10.0);
    sim
}

fn updates(sim: &Sim) -> Vec<&Changes> {
    let updates = sim.notices.iter().filter(|it| it.placement == key("web")).filter_map(|it| match &it.news {
        News::Updated { changes, .. } => Some(changes).filter(|it| !it.is_empty()),
        _ => None,
    });
    updates.collect()
}

#[track_caller]
fn assert_removal(spec: Value, change: impl Fn(&mut Sim), code: Code, words: &str) {
    let mut sim = hub_with(with(best(1), spec));
    change(&mut sim);
    sim.rest();
    assert_eq!(sim.events("web", "DecisionUpdate"), [format!("Added c1 (replaces c0); removed c0 ({words})")]);
    let changes = updates(&sim)[1];
    assert_eq!((changes.added[0].why.code, changes.removed[0].why.code), (Code::Replacement, code));
}

fn edit_cluster(sim: &mut Sim, patch: Value) {
    sim.hub.edit(Kind::ManagedCluster, &Key::new("", "c0"), |it| json_patch::merge(it, &patch));
}

#[test]
fn a_lost_cluster_has_its_cause() {
    let delete = |sim: &mut Sim| sim.hub.delete(Kind::ManagedCluster, &Key::new("", "c0"));
    assert_removal(json!({}), delete, Code::ClusterDeleted, "was deleted");
    let leave = |sim: &mut Sim| sim.label("c0", api::CLUSTER_SET_LABEL, "west");
    assert_removal(json!({}), leave, Code::Unbound, "is in no set that is bound to the namespace");
    assert_removal(json!({}), |sim| sim.taint("c0", Some("maintenance")), Code::Tainted, "has the taint maintenance");
    let unscore = |sim: &mut Sim| sim.hub.delete(Kind::AddOnPlacementScore, &Key::new("c0", "load"));
    assert_removal(json!({"requireScores": true}), unscore, Code::NoScore, "has no current score AddOn/load/free");
}

#[test]
fn a_cluster_that_stops_matching_has_what_changed() {
    let demote = |sim: &mut Sim| sim.label("c0", "tier", "tin");
    assert_removal(of_tier("gold"), demote, Code::PredicateFailed, "label tier changed to tin");
    assert_removal(matching(IS_GOLD), demote, Code::PredicateFailed, "matches no predicate");
    let unlabel =
        |label: &'static str| move |sim: &mut Sim| edit_cluster(sim, json!({"metadata": {"labels": {label: null}}}));
    assert_removal(of_tier("gold"), unlabel("tier"), Code::PredicateFailed, "label tier was removed");
    let by_zone = json!({"spreadPolicy": {"spreadConstraints": [
        {"topologyKey": "zone", "topologyKeyType": "Label", "whenUnsatisfiable": "DoNotSchedule"}
    ]}});
    assert_removal(by_zone, unlabel("zone"), Code::Filtered, "lacks the label zone");
    let change_sets = |sim: &mut Sim| {
        sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", "west"), json!({"spec": {}}));
        sim.bind("red", "west");
        sim.settle();
        sim.label("c0", api::CLUSTER_SET_LABEL, "west");
    };
    let words = "is in no set that spec.clusterSets lists";
    assert_removal(json!({"clusterSets": ["east"]}), change_sets, Code::LeftSet, words);
}

#[test]
fn a_voluntary_move_has_its_cause() {
    assert_removal(json!({}), |sim| sim.score("c1", 80), Code::Outranked, "outscored by c1, 80 to 40");
    assert_removal(
        json!({"preferences": [{"labelSelector": {"matchLabels": {"tier": "platinum"}}}]}),
        |sim| sim.label("c1", "tier", "platinum"),
        Code::Outranked,
        "a better tier has enough clusters",
    );
    assert_removal(json!({}), |sim| sim.drain("c0", 60), Code::Drained, "drained");
    let rebalance = |sim: &mut Sim| {
        sim.score("c1", 80);
        sim.wait(10.0);
        sim.annotate("web", api::REBALANCE_ANNOTATION, Some("1"));
    };
    assert_removal(json!({"sticky": true}), rebalance, Code::Rebalanced, "rebalanced");
    let edit = |sim: &mut Sim| {
        sim.label("c1", "tier", "tin");
        sim.place("web", with(best(1), of_tier("tin")));
    };
    assert_removal(json!({}), edit, Code::Edited, "edited (generation 2)");
}

#[test]
fn a_neighbour_is_a_cause_but_is_named_only_within_the_namespace() {
    let arrive = |sim: &mut Sim| sim.place("db", best(1));
    assert_removal(
        json!({"affinity": {"awayFrom": [{"placement": "db"}]}}),
        arrive,
        Code::Affinity,
        "is not away from db",
    );

    let mut sim = hub_with(with(best(1), json!({"resourceRequests": {"cpu": "8"}})));
    sim.configure(|settings| settings.preemption = PreemptionScope::Hub);
    sim.taint("c1", Some("maintenance"));
    sim.place(
        "blue-db",
        json!({"resourceRequests": {"cpu": "8"}, "priority": 5, "preemptionPolicy": "PreemptLowerPriority"}),
    );
    sim.wait(10.0);
    sim.delete_whole("blue-db");
    sim.wait(10.0);
    assert_eq!(sim.events("web", "DecisionUpdate"), ["Removed c0 (preempted)", "Added c0 (has free capacity for it)"]);
}

#[test]
fn an_added_cluster_has_its_cause() {
    let mut sim = hub_with(of_tier("gold"));
    sim.label("c0", "tier", "tin");
    // The newcomer joins as gathering ends, so that one update has both.
    sim.wait(4.0);
    sim.hub.now += Duration::from_secs(1);
    sim.join("c2", "east", 8);
    sim.wait(10.0);
    sim.place("web", json!({}));
    sim.wait(10.0);
    assert_eq!(sim.events("web", "DecisionCreate"), ["Added c0, c1 (the first decision)"]);
    let moved = "Added c2 (became eligible); removed c0 (label tier changed to tin)";
    assert_eq!(sim.events("web", "DecisionUpdate"), [moved, "Added c0 (edited (generation 2))"]);

    let mut sim = hub_with(json!({"resourceRequests": {"cpu": "16"}}));
    sim.join("c1", "east", 16);
    sim.wait(10.0);
    assert_eq!(sim.events("web", "DecisionCreate"), ["Added c1 (has free capacity for it)"]);
}

#[test]
fn a_cause_outlasts_an_overlap() {
    for (restarts, removal) in [(false, "outscored by c1, 80 to 40"), (true, "its overlap has ended")] {
        let mut sim = hub_with(with(best(1), json!({"moves": {"overlap": "1m"}})));
        sim.score("c1", 80);
        sim.wait(10.0);
        if restarts {
            sim.restart();
        }
        sim.wait(60.0);
        let addition = "Added c1 (replaces c0, which is leaving: outscored by c1, 80 to 40)";
        assert_eq!(sim.events("web", "DecisionUpdate"), [addition, &format!("Removed c0 ({removal})")]);
    }
}

#[test]
fn a_deleted_placement_tells_which_clusters_it_had() {
    let mut sim = hub_with(json!({}));
    sim.delete("web");
    sim.wait(1.0);
    let told = sim.notices.iter().filter_map(|it| match &it.news {
        News::Deleted { clusters } => Some(clusters.join(" ")),
        _ => None,
    });
    assert_eq!(told.collect::<Vec<_>>(), ["c0 c1"]);
}

#[test]
fn a_cluster_that_returns_or_joins_is_not_said_to_have_room() {
    let mut sim = hub_with(with(best(3), json!({"resourceRequests": {"cpu": "1"}})));
    sim.join("c2", "east", 8);
    sim.wait(10.0);
    for taint in [Some("maintenance"), None] {
        sim.taint("c0", taint);
        sim.wait(10.0);
    }
    let events = sim.events("web", "DecisionUpdate");
    assert_eq!([events[0], events[2]], ["Added c2 (became eligible)", "Added c0 (became eligible)"]);
}
