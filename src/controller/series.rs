//! The series of `--detailed-metrics`, which are as many as there are clusters and placements.

use std::sync::atomic::AtomicU64;

use api::Amount;
use engine::Census;
use engine::cache::Name;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

/// Prometheus gives each series the label `namespace` of the pod that it came from.
const NAMESPACE: &str = "placement_namespace";

type Series<const N: usize> = Family<[(&'static str, String); N], Gauge<f64, AtomicU64>>;

pub fn register(registry: &mut Registry, census: Census) {
    let Census { allocatable, requested_on, requested_by, unhappy } = census;
    for (name, help, owner, amounts) in [
        ("cluster_allocatable", "What a cluster reports of a resource", "cluster", allocatable),
        ("cluster_requested", "What placements hold of a resource on a cluster", "cluster", requested_on),
        ("namespace_requested", "What a namespace's placements hold of a resource", NAMESPACE, requested_by),
    ] {
        registry.register(name, help, by_resource(owner, amounts));
    }
    let series = Series::default();
    for (key, reason) in unhappy {
        let labels =
            [(NAMESPACE, key.namespace.to_string()), ("placement", key.name.to_string()), ("reason", reason.into())];
        series.get_or_create(&labels).set(1.0);
    }
    registry.register("placement_unhappy", "1 for each reason that a placement is unsatisfied, wrong or held", series);
}

fn by_resource(owner: &'static str, amounts: impl IntoIterator<Item = ((Name, Name), Amount)>) -> Series<2> {
    let series = Series::default();
    for ((name, resource), amount) in amounts {
        let labels = [(owner, name.to_string()), ("resource", resource.to_string())];
        series.get_or_create(&labels).set(amount.nanos() as f64 / 1e9);
    }
    series
}
