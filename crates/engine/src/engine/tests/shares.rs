//! The expressions in `replicas` and `values` are waited for, but never by a lost cluster or another placement.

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
