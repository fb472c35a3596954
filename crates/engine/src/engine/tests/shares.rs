//! The expressions in `replicas` and `values` are waited for, but never by a lost cluster or another placement.

use api::{Health, Key, Kind};
use serde_json::{Value, json};

use super::sim::*;
use crate::engine::{Lane, Settings};

fn reasons(sim: &Sim, name: &str) -> Vec<String> {
    let object = sim.hub.view.decision(&key(&format!("{name}-decision-1")));
    let entries = object.iter().flat_map(|object| &object.status).flat_map(|status| &status.decisions);
    entries.map(|entry| format!("{} {}", entry.cluster_name, entry.reason)).collect()
}

fn weighted(weight: &str) -> Value {
    json!({"numberOfClusters": 2, "replicas": {"total": 6, "weight": weight}})
}

#[test]
fn a_lost_cluster_goes_while_its_replacements_weight_is_awaited() {
    let mut sim = Sim::with_clusters(3, Settings::default());
    sim.place("web", weighted(&format!("{} ? 1 : 0", is_gold_at_a_cost())));
    sim.wait(1.0);
    sim.stalled_lanes = vec![Lane::Slow];
    sim.taint("c0", Some("maintenance"));
    sim.place("other", weighted("1"));
    sim.wait(0.1);
    assert_eq!(reasons(&sim, "web"), [r#"c1 {"replicas":3}"#]);
    assert_eq!(reasons(&sim, "other"), [r#"c1 {"replicas":3}"#, r#"c2 {"replicas":3}"#]);

    sim.stalled_lanes.clear();
    sim.settle();
    assert_eq!(reasons(&sim, "web"), [r#"c1 {"replicas":3}"#, r#"c2 {"replicas":3}"#]);
}

#[test]
fn a_new_total_needs_no_cel() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.place("web", weighted("1"));
    sim.wait(1.0);
    sim.stalled_lanes = vec![Lane::Quick, Lane::Slow];
    sim.place("web", with(weighted("1"), json!({"replicas": {"total": 8}})));
    sim.settle();
    assert_eq!(reasons(&sim, "web"), [r#"c0 {"replicas":4}"#, r#"c1 {"replicas":4}"#]);
}

#[test]
fn too_much_cost_everywhere_is_a_misconfiguration_until_a_cluster_changes() {
    let nested = |inner: String, name| format!("[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all({name}, {inner})");
    let endless = ["a", "b", "c", "d", "e", "f", "g"].into_iter().fold(IS_GOLD.to_owned(), nested);
    let mut sim = Sim::with_clusters(1, Settings::default());
    sim.place("web", weighted(&format!("{endless} ? 1 : 2")));
    sim.wait(1.0);
    assert!(sim.problem("web").unwrap().starts_with("spec.replicas.weight: exceeds the cost limit"));
    sim.label("c0", "tier", "tin");
    sim.wait(1.0);
    assert_eq!(reasons(&sim, "web"), [r#"c0 {"replicas":6}"#]);
}

#[test]
fn a_restore_keeps_shares_and_values_that_only_their_history_explains() {
    let mut sim = Sim::with_clusters(3, Settings { record: true, ..Settings::default() });
    let weight = "int(managedCluster.metadata.labels.size)";
    let values = json!([{"name": "size", "expression": "managedCluster.metadata.labels.size"}]);
    [("c0", "2"), ("c1", "1"), ("c2", "1")].into_iter().for_each(|(cluster, size)| sim.label(cluster, "size", size));
    sim.place("web", json!({"replicas": {"total": 40, "weight": weight}, "values": values}));
    sim.wait(100.0);
    let before = reasons(&sim, "web");
    assert_eq!(before[0], r#"c0 {"replicas":20,"size":"2"}"#);

    sim.hub.edit(Kind::ManagedCluster, &Key::new("", "c0"), |it| {
        it["metadata"]["labels"].as_object_mut().unwrap().remove("size");
    });
    sim.hub
        .edit(Kind::PlacementDecision, &key("web-decision-1"), |it| _ = it.as_object_mut().unwrap().remove("status"));
    sim.restart();
    sim.wait(100.0);
    assert_eq!(reasons(&sim, "web"), before);
}

#[test]
fn a_share_shrinks_when_the_one_that_grew_is_reported_ready_with_its_number() {
    for tell_shares in [true, false] {
        let mut sim = Sim::with_clusters(2, Settings::default());
        sim.consumers.tell_shares = tell_shares;
        sim.place("web", weighted(&format!("{IS_GOLD} ? 2 : 1")));
        sim.wait(1.0);
        sim.deploy("web");
        sim.wait(100.0);
        sim.consumers.are_prompt = false;
        sim.label("c0", "tier", "tin");
        sim.wait(100.0);
        if tell_shares {
            for health in [None, Some(Health::NotReady)] {
                health.inspect(|_| sim.report("web", "c1", health));
                sim.restart();
                sim.wait(3600.0);
                assert_eq!(reasons(&sim, "web"), [r#"c0 {"replicas":3}"#, r#"c1 {"replicas":4}"#]);
                assert_eq!(sim.held_for("web"), "NotReady");
            }
            sim.report("web", "c1", Some(Health::Ready));
            sim.wait(1.0);
        }
        assert_eq!(reasons(&sim, "web"), [r#"c0 {"replicas":2}"#, r#"c1 {"replicas":4}"#]);
    }
}
