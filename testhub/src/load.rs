//! The seeded fleet and placements that the benchmarks run on.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::objects::{
    Object, addon_prioritizer, binding, builtin_prioritizer, cel_predicate, cluster, label_predicate, placement, score,
    selector_set,
};

pub const NAMESPACES: usize = 20;
pub const SITE_SIZE: usize = 50;
const REGIONS: usize = 8;
const ZONES: usize = 5;
const PLATFORMS: [&str; 3] = ["AWS", "Azure", "GCP"];
pub const PLATFORM_CLAIM: &str = "platform.open-cluster-management.io";
/// A cluster that became available a moment ago would count as recovering.
const LONG_AGO: &str = "2020-01-01T00:00:00Z";
const SCORE_OBJECT: &str = "resource-usage-score";
const SCORE_NAMES: [&str; 3] = ["cpuClusterAvailable", "memClusterAvailable", "gpuClusterAvailable"];

pub struct Load {
    pub seed: u64,
    pub clusters: Vec<Cluster>,
    pub placements: Vec<Placement>,
}

#[derive(Clone)]
pub struct Cluster {
    pub name: String,
    pub scores: [i64; SCORE_NAMES.len()],
    site: usize,
    pub region: usize,
    zone: usize,
    production: bool,
    platform: &'static str,
    cores: u32,
}

pub struct Placement {
    pub key: String,
    /// How many clusters a right decision has.
    pub size: usize,
    pub spec: Value,
}

impl Load {
    pub fn new(seed: u64, clusters: usize, placements: usize) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let clusters = (0..clusters).map(|number| Cluster::new(number, &mut rng)).collect();
        let mut load = Self { seed, clusters, placements: Vec::new() };
        load.placements = (0..placements).map(|number| load.placement(number, &mut rng)).collect();
        load
    }

    /// Of every ten: six of the best ten, two of three in a region, one whole site and one in CEL.
    pub fn placement(&self, number: usize, rng: &mut StdRng) -> Placement {
        // Taking the selector's values from a real cluster means that something always matches.
        let model = &self.clusters[rng.random_range(0..self.clusters.len())];
        let count = |like: &dyn Fn(&Cluster) -> bool| self.clusters.iter().filter(|cluster| like(cluster)).count();
        let (size, spec) = match number % 10 {
            0..6 => (10, best(10, rng)),
            6..8 => {
                let predicate = label_predicate(json!({"region": model.region()}));
                (3, json!({"numberOfClusters": 3, "predicates": [predicate]}))
            }
            8 => {
                let predicate = label_predicate(json!({"site": model.site()}));
                (count(&|cluster| cluster.site == model.site), json!({"predicates": [predicate]}))
            }
            _ => {
                let expression = format!(
                    "managedCluster.metadata.labels['env'] == '{}' && \
                     managedCluster.status.clusterClaims.exists(c, c.name == '{PLATFORM_CLAIM}' && c.value == '{}')",
                    model.env(),
                    model.platform
                );
                let matching = count(&|other| (other.production, other.platform) == (model.production, model.platform));
                (matching.min(5), json!({"numberOfClusters": 5, "predicates": [cel_predicate(&expression)]}))
            }
        };
        Placement { key: placement_key(number), size, spec }
    }

    pub fn objects(&self) -> Vec<Object> {
        let mut objects = tenancy();
        objects.extend(self.clusters.iter().flat_map(Cluster::objects));
        objects.extend(self.placements.iter().map(Placement::object));
        objects
    }
}

/// Lets every namespace use every cluster.
pub fn tenancy() -> Vec<Object> {
    let bindings = (0..NAMESPACES).map(|number| binding(&namespace(number), "fleet"));
    std::iter::once(selector_set("fleet", json!({}))).chain(bindings).collect()
}

pub fn placement_key(number: usize) -> String {
    // Dividing first gives every namespace all four types.
    format!("{}/placement-{number:05}", namespace(number / 10 % NAMESPACES))
}

pub fn namespace(number: usize) -> String {
    format!("team-{number:02}")
}

impl Placement {
    pub fn object(&self) -> Object {
        placement(&self.key, self.spec.clone())
    }

    /// Adds a term that is always true but that no other placement has, so that a cache of selectors must let go of it.
    pub fn with_own_selector(mut self) -> Self {
        if let Some(selector) = self.spec.pointer_mut("/predicates/0/requiredClusterSelector") {
            let name = self.key.replace('/', "-");
            match selector.pointer_mut("/celSelector/celExpressions/0") {
                Some(Value::String(expression)) => {
                    *expression += &format!(" && managedCluster.metadata.name != '{name}'")
                }
                _ => selector["labelSelector"]["matchExpressions"] = json!([{"key": name, "operator": "DoesNotExist"}]),
            }
        }
        self
    }
}

impl Cluster {
    fn new(number: usize, rng: &mut StdRng) -> Self {
        Self {
            name: format!("cluster-{number:05}"),
            scores: std::array::from_fn(|_| rng.random_range(-100..=100)),
            site: number / SITE_SIZE,
            region: number % REGIONS,
            zone: number / REGIONS % ZONES,
            production: rng.random_bool(0.7),
            platform: PLATFORMS[rng.random_range(0..PLATFORMS.len())],
            cores: 8 * rng.random_range(1..=64),
        }
    }

    /// A cluster beyond the fleet. It is a site of its own, so the sizes of the fleet's sites stay right.
    pub fn visitor(number: usize, rng: &mut StdRng) -> Self {
        Self { site: number, ..Self::new(number, rng) }
    }

    pub fn site(&self) -> String {
        format!("site-{}", self.site)
    }

    fn region(&self) -> String {
        format!("region-{}", self.region)
    }

    fn env(&self) -> &'static str {
        if self.production { "prod" } else { "staging" }
    }

    pub fn object(&self) -> Object {
        cluster(&self.name)
            .label("site", &self.site())
            .label("region", &self.region())
            .label("zone", &format!("zone-{}", self.zone))
            .label("env", self.env())
            .claim("id.k8s.io", &self.name)
            .claim(PLATFORM_CLAIM, self.platform)
            .claim("kubeversion.open-cluster-management.io", "v1.34.1")
            .allocatable("cpu", &self.cores.to_string())
            .allocatable("memory", &format!("{}Gi", self.cores * 4))
            .allocatable("nvidia.com/gpu", "4")
            .with(json!({"status": heartbeat(0)}))
    }

    pub fn objects(&self) -> [Object; 2] {
        [self.object(), self.score()]
    }

    pub fn score(&self) -> Object {
        let values: Vec<(&str, i64)> = SCORE_NAMES.into_iter().zip(self.scores).collect();
        score(&self.name, SCORE_OBJECT, &values)
    }
}

/// The spec that takes this many clusters, the best by one of the add-on scores and allocatable CPU.
pub fn best(size: usize, rng: &mut StdRng) -> Value {
    let score = addon_prioritizer(SCORE_OBJECT, SCORE_NAMES[rng.random_range(0..SCORE_NAMES.len())], 1);
    let prioritizers = [score, builtin_prioritizer("ResourceAllocatableCPU", 1)];
    json!({"numberOfClusters": size, "prioritizerPolicy": {"configurations": prioritizers}})
}

/// A score's next value, too near for Steady to let go of a cluster.
pub fn drift(old: i64, rng: &mut StdRng) -> i64 {
    (old + rng.random_range(-20..=20)).clamp(-100, 100)
}

/// A score's next value, whatever it was, so that winners change.
pub fn afresh(_old: i64, rng: &mut StdRng) -> i64 {
    rng.random_range(-100..=100)
}

/// A cluster's status fields that differ each time, and that no placement reads.
pub fn heartbeat(number: u64) -> Value {
    json!({"conditions": [{
        "type": "ManagedClusterConditionAvailable", "status": "True", "reason": "ManagedClusterAvailable",
        "message": format!("heartbeat {number}"), "lastTransitionTime": LONG_AGO,
    }]})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn specs(seed: u64) -> Vec<String> {
        Load::new(seed, 200, 200).placements.iter().map(|placement| placement.spec.to_string()).collect()
    }

    #[test]
    fn the_seed_fixes_the_load() {
        assert_eq!(specs(1), specs(1));
        assert_ne!(specs(1), specs(2));
    }

    #[test]
    fn the_mix_is_as_documented() {
        let specs = specs(1);
        let share = |word: &str| specs.iter().filter(|spec| spec.contains(word)).count() / 2;
        assert_eq!(["AddOn", "region-", "site-", "celExpressions"].map(share), [60, 20, 10, 10]);
    }
}
