//! A fleet with many placements, for the rules that look at the whole hub.

use std::collections::BTreeMap;

use super::*;

pub type ByPlacement = BTreeMap<String, String>;

pub const A_THIRD: [&str; 4] = ["c0", "c1", "c2", "c3"];

/// Twelve clusters. Each of the two namespaces has a daemon, two services on three clusters, and two sticky databases.
pub fn fleet(settings: Settings) -> Sim {
    let mut sim = Sim::with_clusters(12, settings);
    let (service, database) = (json!({"numberOfClusters": 3}), json!({"numberOfClusters": 1, "sticky": true}));
    for (name, spec) in
        [("db0", &database), ("db1", &database), ("api", &service), ("web", &service), ("daemon", &json!({}))]
    {
        for prefix in ["", "blue-"] {
            sim.place(&format!("{prefix}{name}"), with(of_tier("gold"), spec.clone()));
        }
    }
    sim.rest();
    sim
}

fn of_each(sim: &Sim, read: impl Fn(&str) -> Option<String>) -> ByPlacement {
    let names = sim.hub.view.keys(Kind::Placement).into_iter().map(|key| key.name.to_string());
    names.filter_map(|name| Some((name.clone(), read(&name)?))).collect()
}

/// Of the placements that have any cluster.
pub fn decisions(sim: &Sim) -> ByPlacement {
    of_each(sim, |name| Some(sim.decision(name)).filter(|clusters| !clusters.is_empty()))
}

/// Of the placements that await approval.
pub fn tokens(sim: &Sim) -> ByPlacement {
    of_each(sim, |name| sim.token(name))
}

pub fn approve_all(sim: &mut Sim) {
    tokens(sim).keys().for_each(|name| sim.approve(name));
}

pub fn has_any(decision: &str, clusters: &[&str]) -> bool {
    decision.split(' ').any(|cluster| clusters.contains(&cluster))
}

pub fn mistype_label(sim: &mut Sim, clusters: &[&str]) {
    clusters.iter().for_each(|cluster| sim.label(cluster, "tier", "glod"));
}

pub fn delete_the_set(sim: &mut Sim) {
    sim.hub.delete(Kind::ManagedClusterSet, &Key::new("", "east"));
}
