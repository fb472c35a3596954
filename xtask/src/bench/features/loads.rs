//! For each feature: placements that use it, and a change that puts it to work.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use testhub::load::{self, Cluster, Load, NAMESPACES, PLATFORM_CLAIM, Placement, best, placement_key};
use testhub::objects::{Object, cel_predicate, label_predicate, taint};

pub struct Feature {
    pub name: &'static str,
    spec: fn(usize, &mut StdRng) -> Value,
    change: Change,
    has_quotas: bool,
    pub has_reports: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    /// One cluster in fifty is lost.
    Loss,
    /// The placements that preempt come after the others.
    Preemptors,
    /// Every placement gets a selector that matches nothing, which the guard holds.
    Typo,
    /// A third of the clusters lose the label that the placements select.
    Relabelling,
    /// One cluster in fifty is drained.
    Drain,
}

const USUAL: Feature =
    Feature { name: "", spec: |_, rng| best(3, rng), change: Change::Loss, has_quotas: false, has_reports: false };

pub const ALL: &[Feature] = &[
    Feature { name: "plain", ..USUAL },
    Feature { name: "requests", spec: |_, rng| requesting(rng), ..USUAL },
    Feature {
        name: "preemption",
        spec: |number, rng| {
            let policy = if is_preemptor(number) { "PreemptLowerPriority" } else { "Never" };
            with(requesting(rng), json!({"priority": rng.random_range(0..10), "preemptionPolicy": policy}))
        },
        change: Change::Preemptors,
        ..USUAL
    },
    Feature { name: "quotas", spec: |_, rng| requesting(rng), has_quotas: true, ..USUAL },
    Feature { name: "affinity", spec: following, ..USUAL },
    Feature {
        name: "spread",
        spec: |_, rng| {
            let constraints = ["region", "zone"].map(|key| json!({"topologyKey": key, "topologyKeyType": "Label"}));
            with(best(10, rng), json!({"spreadPolicy": {"spreadConstraints": constraints}}))
        },
        ..USUAL
    },
    Feature {
        name: "cel",
        spec: |number, rng| {
            let test = format!("c.name == '{PLATFORM_CLAIM}' && c.value in ['AWS', 'other-{}']", number % EXPRESSIONS);
            let predicate = cel_predicate(&format!("managedCluster.status.clusterClaims.exists(c, {test})"));
            with(best(3, rng), json!({"predicates": [predicate]}))
        },
        ..USUAL
    },
    Feature {
        name: "values",
        spec: |_, rng| {
            let region = json!({"name": "region", "expression": "managedCluster.metadata.labels.region"});
            with(best(3, rng), json!({"values": [region, {"name": "wave", "expression": "group.index"}]}))
        },
        ..USUAL
    },
    Feature {
        name: "replicas",
        spec: |_, rng| {
            let weight = "quantity(managedCluster.status.allocatable.cpu).asInteger()";
            let (total, by) = (rng.random_range(10..=100), json!({"topologyKey": "region"}));
            with(
                best(5, rng),
                json!({"replicas": {"total": total, "weight": weight, "requests": {"cpu": 2}, "by": by}}),
            )
        },
        ..USUAL
    },
    Feature { name: "holds", spec: in_production, change: Change::Typo, ..USUAL },
    Feature { name: "sweep", spec: in_production, change: Change::Relabelling, ..USUAL },
    Feature { name: "drain", change: Change::Drain, ..USUAL },
    Feature { name: "reports", change: Change::Drain, has_reports: true, ..USUAL },
];

/// Each different expression must run on each cluster, so their number is kept as the hub grows.
const EXPRESSIONS: usize = 500;
/// The mean of what [`requesting`] asks for on all its clusters.
const MEAN_CPUS: usize = 132;

fn with(spec: Value, fields: Value) -> Value {
    Object(spec).with(fields).0
}

/// Together they ask for about a quarter more than the fleet has.
fn requesting(rng: &mut StdRng) -> Value {
    with(best(3, rng), json!({"resourceRequests": {"cpu": 8 * rng.random_range(1..=10)}}))
}

fn is_preemptor(number: usize) -> bool {
    number.is_multiple_of(5)
}

/// Every other placement stays with the one before it, or out of its regions.
fn following(number: usize, rng: &mut StdRng) -> Value {
    let leader = placement_key(number & !1).rsplit('/').next().map(str::to_owned);
    let affinity = match number % 4 {
        1 => json!({"with": [{"placement": leader}]}),
        3 => json!({"awayFrom": [{"placement": leader, "topologyKey": "region"}]}),
        _ => return best(3, rng),
    };
    with(best(3, rng), json!({"affinity": affinity}))
}

fn in_production(_: usize, rng: &mut StdRng) -> Value {
    with(best(3, rng), json!({"predicates": [label_predicate(json!({"env": "prod"}))]}))
}

pub struct Workload {
    /// Before the change.
    pub load: Load,
    /// The objects that the change edits or adds, as they are afterwards.
    pub changed: Vec<Object>,
    pub flags: Vec<String>,
}

impl Feature {
    pub fn workload(&self, seed: u64, clusters: usize, placements: usize) -> Workload {
        let (mut load, mut rng) = (Load::new(seed, clusters, 0), StdRng::seed_from_u64(seed));
        let placement = |number| Placement { key: placement_key(number), size: 0, spec: (self.spec)(number, &mut rng) };
        let (late, early): (Vec<_>, Vec<_>) = (0..placements)
            .map(placement)
            .enumerate()
            .partition(|&(number, _)| self.change == Change::Preemptors && is_preemptor(number));
        load.placements = early.into_iter().map(|(_, placement)| placement).collect();
        let every = |step: usize| load.clusters.iter().step_by(step).map(Cluster::object);
        let typo = json!({"spec": {"predicates": [label_predicate(json!({"env": "prdo"}))]}});
        let drain = Object(taint("placewright/drain", "NoSelectIfNew")).with(json!({"value": "60000"}));
        let changed = match self.change {
            Change::Loss => every(50).map(|it| it.taint("example.com/lost", "NoSelect")).collect(),
            Change::Preemptors => late.iter().map(|(_, placement)| placement.object()).collect(),
            Change::Typo => load.placements.iter().map(|it| it.object().with(typo.clone())).collect(),
            Change::Relabelling => every(3).map(|it| it.label("env", "prdo")).collect(),
            Change::Drain => every(50).map(|it| it.with(json!({"spec": {"taints": [&drain]}}))).collect(),
        };
        let quota = json!({"*": {"quota": {"cpu": placements * MEAN_CPUS / NAMESPACES / 2}}});
        let flags = Vec::from_iter(self.has_quotas.then(|| format!("--tenants={quota}")));
        Workload { load, changed, flags }
    }
}

impl Workload {
    pub fn after(&self) -> Vec<Object> {
        let identity = |object: &Object| (object.0["kind"].to_string(), testhub::kind::key_of(&object.0));
        let changed: std::collections::HashSet<_> = self.changed.iter().map(identity).collect();
        let kept = self.load.objects().into_iter().filter(|object| !changed.contains(&identity(object)));
        kept.chain(self.changed.iter().map(|object| Object(object.0.clone()))).collect()
    }

    pub fn first_placement(&self) -> String {
        self.load.placements.first().map_or_else(|| load::placement_key(0), |it| it.key.clone())
    }
}
