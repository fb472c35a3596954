//! The loads beyond the standard one, and what is measured on each.

use anyhow::Result;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use testhub::load::{Cluster, Load, PLATFORM_CLAIM, Placement, SITE_SIZE, best, placement_key};
use testhub::objects::{Object, cel_predicate, label_predicate};

use super::session::Election;
use super::trial::Trial;
use super::{Args, bursts, handover, neighbours, reports, steady};

pub const BUSY_TENANT: &str = "team-00";
const SMALL_TENANT: &str = "team-01";

pub struct Scenario {
    pub name: &'static str,
    pub about: &'static str,
    clusters: usize,
    placements: usize,
    /// A placement's size and spec, from the fleet and its number.
    spec: fn(&Load, usize, &mut StdRng) -> (usize, Value),
    /// Puts the placements in one namespace, and adds a tenant whose one placement has one more site to itself.
    small_tenant: bool,
    pub election: Election,
    /// False where OCM lacks the feature, or would take too long.
    pub with_peer: bool,
    pub measure: fn(&mut Trial) -> Result<()>,
}

const USUAL: Scenario = Scenario {
    name: "",
    about: "",
    clusters: 1000,
    placements: 1000,
    spec: |load, number, rng| {
        let Placement { size, spec, .. } = load.placement(number, rng);
        (size, spec)
    },
    small_tenant: false,
    election: Election::Off,
    with_peer: true,
    measure: steady::footprint,
};

/// By the size of the fleet, since they share a hub whose fleet only grows.
pub const ALL: &[Scenario] = &[
    Scenario {
        name: "winners",
        about: "The standard placements, while 20 clusters' scores are drawn afresh each second",
        measure: steady::changing_winners,
        ..USUAL
    },
    Scenario {
        name: "heartbeats",
        about: "A fifth of the clusters send a heartbeat, and each placement has its own CEL expression over claims",
        spec: |_, number, _| {
            let test = format!("c.name == '{PLATFORM_CLAIM}' && c.value in ['AWS', 'other-{number}']");
            let predicate = cel_predicate(&format!("managedCluster.status.clusterClaims.exists(c, {test})"));
            (5, json!({"numberOfClusters": 5, "predicates": [predicate]}))
        },
        measure: bursts::heartbeats,
        ..USUAL
    },
    Scenario {
        name: "mass-taint",
        about: "Placements pick a tenth of the clusters, and every tenth cluster is tainted",
        placements: 500,
        spec: |load, _, _| (load.clusters.len() / 10, json!({"numberOfClusters": load.clusters.len() / 10})),
        measure: bursts::mass_taint,
        ..USUAL
    },
    Scenario {
        name: "join",
        about: "A cluster that sorts first joins a placement that takes all",
        placements: 1,
        spec: |load, _, _| (load.clusters.len(), json!({})),
        measure: bursts::join,
        ..USUAL
    },
    Scenario {
        name: "join-groups",
        about: "A cluster that sorts first joins a placement that takes all, in groups of 10%",
        placements: 1,
        spec: |load, _, _| (load.clusters.len(), groups_of("10%".into())),
        measure: bursts::join,
        ..USUAL
    },
    Scenario {
        name: "sort-by-score",
        about: "Placements list all clusters by score, under 20 small score moves a second",
        placements: 3,
        spec: |load, _, rng| {
            let size = load.clusters.len();
            (size, with(best(size, rng), json!({"sortBy": "Score", "scoreRateLimit": "0s"})))
        },
        with_peer: false,
        measure: steady::reordering,
        ..USUAL
    },
    Scenario {
        name: "kubefleet",
        about: "KubeFleet's published size: each placement takes the best tenth of the clusters, under the standard churn",
        spec: |load, _, rng| (load.clusters.len() / 10, best(load.clusters.len() / 10, rng)),
        ..USUAL
    },
    Scenario {
        name: "reports",
        about: "Each placement takes 20 clusters and has an Application for each, of which 50 change a second",
        spec: |_, _, rng| (20, best(20, rng)),
        with_peer: false,
        measure: reports::run,
        ..USUAL
    },
    Scenario {
        name: "tenant-webhook",
        about: "A small tenant's evictions, while another's new placements hang in an admission webhook",
        placements: 0,
        small_tenant: true,
        election: Election::On,
        measure: neighbours::beside_webhook,
        ..USUAL
    },
    Scenario {
        name: "tenant-taints",
        about: "A small tenant's evictions, while another's placements of all clusters, in groups of 20, lose one a second",
        placements: 30,
        spec: |load, _, _| (load.clusters.len(), groups_of(20.into())),
        small_tenant: true,
        measure: neighbours::beside_taints,
        ..USUAL
    },
    Scenario {
        name: "handover",
        about: "The leader gets SIGTERM, on a hub whose placements take all clusters",
        placements: 200,
        spec: |load, _, _| (load.clusters.len(), json!({})),
        small_tenant: true,
        election: Election::On,
        measure: handover::run,
        ..USUAL
    },
    Scenario {
        name: "wide-spread",
        about: "Placements spread over half of the clusters by site, under two score moves a second, beside a small tenant",
        clusters: 5000,
        placements: 20,
        spec: |load, _, rng| (load.clusters.len() / 2, with(best(load.clusters.len() / 2, rng), spread(&["site"]))),
        small_tenant: true,
        with_peer: false,
        measure: neighbours::beside_spread,
        ..USUAL
    },
    Scenario {
        name: "largest",
        about: "The standard placements and churn, on a far larger hub",
        clusters: 10_000,
        placements: 10_000,
        with_peer: false,
        ..USUAL
    },
];

impl Scenario {
    pub fn load(&self, args: &Args) -> Load {
        let clusters = args.scaled(self.clusters).next_multiple_of(SITE_SIZE);
        let (fleet, mut rng) = (Load::new(args.seed, clusters, 0), StdRng::seed_from_u64(args.seed));
        let placement = |number| {
            let (size, spec) = (self.spec)(&fleet, number, &mut rng);
            Placement { key: placement_key(number), size, spec }
        };
        let placements: Vec<_> = (0..args.scaled(self.placements)).map(placement).collect();
        if self.small_tenant {
            with_small_tenant(args.seed, clusters, placements)
        } else {
            Load { placements, ..fleet }
        }
    }
}

fn with_small_tenant(seed: u64, clusters: usize, mut placements: Vec<Placement>) -> Load {
    let load = Load::new(seed, clusters + SITE_SIZE, 0);
    let site = load.clusters[clusters].site();
    let elsewhere = json!({"matchExpressions": [{"key": "site", "operator": "NotIn", "values": [site]}]});
    for (number, placement) in placements.iter_mut().enumerate() {
        placement.key = format!("{BUSY_TENANT}/placement-{number:05}");
        placement.spec["predicates"] = json!([{"requiredClusterSelector": {"labelSelector": elsewhere}}]);
    }
    let spec = json!({"predicates": [label_predicate(json!({"site": site}))]});
    placements.push(Placement { key: format!("{SMALL_TENANT}/small"), size: SITE_SIZE, spec });
    Load { placements, ..load }
}

/// The busy tenant's clusters, and the small tenant's.
pub fn split_fleet(load: &Load) -> (&[Cluster], &[Cluster]) {
    load.clusters.split_at(load.clusters.len() - SITE_SIZE)
}

fn with(spec: Value, fields: Value) -> Value {
    Object(spec).with(fields).0
}

fn spread(keys: &[&str]) -> Value {
    let constraints: Value = keys.iter().map(|key| json!({"topologyKey": key, "topologyKeyType": "Label"})).collect();
    json!({"spreadPolicy": {"spreadConstraints": constraints}})
}

fn groups_of(size: Value) -> Value {
    json!({"decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": size}}})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shared_fleet_only_grows() {
        assert!(ALL.is_sorted_by_key(|scenario| (scenario.clusters, scenario.small_tenant)));
    }
}
