//! A seeded fleet, and the same mix of placements as in the benchmark on a real API server.

use rand::Rng;
use rand::rngs::StdRng;
use serde_json::{Value, json};

const NAMESPACES: usize = 20;
const SITE_SIZE: usize = 50;
const REGIONS: usize = 8;
const ZONES: usize = 5;
const PLATFORMS: [&str; 3] = ["AWS", "Azure", "GCP"];
const SCORES: [&str; 3] = ["cpuClusterAvailable", "memClusterAvailable", "gpuClusterAvailable"];
const SCORE_OBJECT: &str = "resource-usage-score";

pub fn cluster_name(number: usize) -> String {
    format!("cluster-{number:06}")
}

pub fn cluster(number: usize, rng: &mut StdRng) -> Value {
    let cores = 8 * rng.random_range(1..=64);
    let resources = json!({"cpu": cores.to_string(), "memory": format!("{}Gi", cores * 4), "nvidia.com/gpu": "4"});
    json!({
        "metadata": {"name": cluster_name(number), "labels": {
            "site": format!("site-{}", number / SITE_SIZE),
            "region": format!("region-{}", number % REGIONS),
            "zone": format!("zone-{}", number / REGIONS % ZONES),
            "env": if rng.random_bool(0.7) { "prod" } else { "staging" },
        }},
        "spec": {"hubAcceptsClient": true},
        "status": {
            "allocatable": resources,
            "capacity": resources,
            "clusterClaims": [
                {"name": "id.k8s.io", "value": cluster_name(number)},
                {"name": "platform", "value": PLATFORMS[rng.random_range(0..PLATFORMS.len())]},
            ],
        },
    })
}

pub type Scores = [i32; SCORES.len()];

pub fn random_scores(rng: &mut StdRng) -> Scores {
    std::array::from_fn(|_| rng.random_range(-100..=100))
}

pub fn score(cluster: usize, values: Scores) -> Value {
    let scores: Value = SCORES.iter().zip(values).map(|(name, value)| json!({"name": name, "value": value})).collect();
    json!({"metadata": {"namespace": cluster_name(cluster), "name": SCORE_OBJECT}, "status": {"scores": scores}})
}

pub fn set() -> Value {
    json!({"metadata": {"name": "fleet"}, "spec": {"clusterSelector": {"selectorType": "LabelSelector", "labelSelector": {}}}})
}

pub fn bindings() -> impl Iterator<Item = Value> {
    (0..NAMESPACES).map(|number| json!({"metadata": {"namespace": format!("team-{number:02}"), "name": "fleet"}}))
}

pub fn placement(number: usize, mut spec: Value) -> Value {
    spec["sortBy"] = json!("ClusterName");
    let namespace = format!("team-{:02}", number / 10 % NAMESPACES);
    json!({"metadata": {"namespace": namespace, "name": format!("placement-{number:05}"), "generation": 1}, "spec": spec})
}

/// Of every ten: six of the best ten, two of three in a region, one whole site and one in CEL.
pub fn mixed_spec(number: usize, clusters: usize, rng: &mut StdRng) -> Value {
    let labelled = |labels: Value| json!([{"requiredClusterSelector": {"labelSelector": {"matchLabels": labels}}}]);
    match number % 10 {
        0..6 => {
            let add_on = json!({"resourceName": SCORE_OBJECT, "scoreName": SCORES[rng.random_range(0..SCORES.len())]});
            json!({"numberOfClusters": 10, "prioritizerPolicy": {"configurations": [
                {"scoreCoordinate": {"type": "AddOn", "addOn": add_on}},
                {"scoreCoordinate": {"type": "BuiltIn", "builtIn": "ResourceAllocatableCPU"}},
            ]}})
        }
        6..8 => {
            let region = format!("region-{}", rng.random_range(0..REGIONS));
            json!({"numberOfClusters": 3, "predicates": labelled(json!({"region": region}))})
        }
        8 => {
            json!({"predicates": labelled(json!({"site": format!("site-{}", rng.random_range(0..clusters) / SITE_SIZE)}))})
        }
        _ => {
            let expression = format!(
                "managedCluster.metadata.labels['env'] == '{}' && \
                 managedCluster.status.clusterClaims.exists(c, c.name == 'platform' && c.value == '{}')",
                if rng.random_bool(0.7) { "prod" } else { "staging" },
                PLATFORMS[rng.random_range(0..PLATFORMS.len())],
            );
            json!({"numberOfClusters": 5, "predicates": [{"requiredClusterSelector": {"celSelector": {"celExpressions": [expression]}}}]})
        }
    }
}
