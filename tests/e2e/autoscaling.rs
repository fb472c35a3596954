//! The manual's HorizontalPodAutoscaler, under the real kube-controller-manager.

use std::time::Duration;

use crate::manual::blocks;
use crate::support::*;

const WORKERS: &str = "shop/workers";
const METRIC: &str = "/apis/external.metrics.k8s.io/v1beta1/namespaces/shop/orders-waiting";

/// A CRD stands in for a metrics adapter: the autoscaler only lists a resource that is named after the metric.
const ADAPTER: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: orders-waiting.external.metrics.k8s.io
  annotations: {api-approved.kubernetes.io: unapproved}
spec:
  group: external.metrics.k8s.io
  scope: Namespaced
  names: {plural: orders-waiting, kind: ExternalMetricValue}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
";

fn set_metric(hub: &Hub, value: u32) {
    let metric = json!({
        "apiVersion": "external.metrics.k8s.io/v1beta1", "kind": "ExternalMetricValue", "metadata": {"name": "now"},
        "metricName": "orders-waiting", "timestamp": seconds_from_now(0), "value": value.to_string(),
    });
    let path = format!("{METRIC}/now?fieldManager=adapter");
    eventually("the metric is served", || {
        hub.https().request("PATCH", &path, "application/apply-patch+yaml", metric.to_string().into())?.success()
    });
}

#[test]
fn an_autoscaler_takes_a_placement_to_more_clusters_and_back_to_its_first() {
    let hub = bare_hub();
    hub.install_crds(repository("crds"));
    hub.install_consumer_crds().unwrap();
    hub.apply_yaml(ADAPTER);
    bind_all(&hub, &["shop"]);
    set_metric(&hub, 800);
    // 10 replicas fill a cluster.
    let holding_ten = |name| cluster(name).allocatable("cpu", "80");
    hub.create(holding_ten("first"));
    let (_controller, _stand_in) = (controller(&hub, &[]), hub.start_argo_stand_in(Duration::ZERO).unwrap());
    hub.apply_path(repository("examples/recipes/overflow.yaml"));
    eventually_eq("the shares", || hub.shares(WORKERS), "first:8");
    hub.create_all(["a", "b", "c"].map(holding_ten));

    // As its own ServiceAccount, with the rights that Kubernetes gives it.
    hub.start_controller_manager(&[
        "--controllers=horizontalpodautoscaling",
        "--use-service-account-credentials",
        "--horizontal-pod-autoscaler-sync-period=500ms",
        "--horizontal-pod-autoscaler-downscale-stabilization=1s",
    ])
    .unwrap();
    let manifests = blocks("docs/scale-with-load.md", "yaml");
    hub.apply_yaml(manifests.iter().find(|it| it.contains("kind: HorizontalPodAutoscaler")).unwrap());
    for (waiting, total, shares) in [(2500, 25, "a:10 b:5 first:10"), (800, 8, "first:8")] {
        set_metric(&hub, waiting);
        eventually_eq("the shares", || hub.shares(WORKERS), shares);
        eventually_eq("status.replicas", || hub.get(PLACEMENT, WORKERS)["status"]["replicas"].take(), json!(total));
        eventually_eq("the verdict", || hub.verdict(WORKERS, SATISFIED), "True/AllDecisionsScheduled");
    }
    eventually("kubectl shows where it is", || hub.kubectl(["get", "placements", "-A"]).success().contains(" first"));
}
