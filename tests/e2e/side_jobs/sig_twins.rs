//! Decisions in SIG-Multicluster's API.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use super::*;

pub const TWIN: Kind = Kind::new("multicluster.x-k8s.io/v1alpha1", "PlacementDecision");
const GATE: &str = "--feature-gates=SIGPlacementDecision=true";

fn names(list: &Value, pointer: &str) -> Vec<String> {
    list.as_array().into_iter().flatten().map(|it| it.pointer(pointer).unwrap().as_str().unwrap().into()).collect()
}

fn clusters_of(twin: &Value) -> Vec<String> {
    names(&twin["decisions"], "/clusterProfileRef/name")
}

#[track_caller]
fn expect_twins(hub: &Hub, clusters: usize) {
    eventually_eq("the decision's size", || hub.selected("app/web").len(), clusters);
    eventually("the twins equal the decision objects", || {
        let original = |it: &Value| (key_of(it), names(&it["status"]["decisions"], "/clusterName"));
        let originals: Vec<_> = hub.list(DECISION, "app").iter().map(original).collect();
        let twins: Vec<_> = hub.list(TWIN, "app").iter().map(|it| (key_of(it), clusters_of(it))).collect();
        let is_settled = twins.iter().map(|(_, clusters)| clusters.len()).sum::<usize>() == clusters;
        if twins == originals && is_settled { Ok(()) } else { Err(twins) }
    });
}

/// Collects every one of these clusters that some state of the twins lacks.
fn watch_absences(hub: &Hub, staying: Vec<String>) -> (Watch, Arc<Mutex<BTreeSet<String>>>) {
    let (absent, mut twins) = (Arc::new(Mutex::new(BTreeSet::new())), BTreeMap::new());
    let found = Arc::clone(&absent);
    let watch = hub.watch(&TWIN.collection("app"), move |change: Change<Value>, _| {
        match change {
            Change::Listed(all) => twins = all.iter().map(|twin| (key_of(twin), clusters_of(twin))).collect(),
            Change::Applied(twin) => drop(twins.insert(key_of(&twin), clusters_of(&twin))),
            Change::Deleted(twin) => drop(twins.remove(&key_of(&twin))),
        }
        let present: BTreeSet<_> = twins.values().flatten().collect();
        found.lock().unwrap().extend(staying.iter().filter(|cluster| !present.contains(cluster)).cloned());
    });
    (watch.unwrap(), absent)
}

#[test]
fn no_staying_cluster_is_absent_while_30_join_250_or_their_object_is_collected() {
    let crds = tempfile::tempdir().unwrap();
    let all = [repository("crds"), sig_crds()].map(|folder| read_manifests(&folder).unwrap()).concat();
    std::fs::write(crds.path().join("all.yaml"), all.iter().map(|crd| format!("---\n{crd}\n")).collect::<String>())
        .unwrap();
    let hub = Hub::options().crds(crds.path()).garbage_collector(true).start().unwrap();
    let (joining, staying): (Vec<_>, Vec<_>) = (0..280).partition(|number| number % 9 == 0 && *number < 270);
    let named = |numbers: &[usize]| numbers.iter().map(|number| format!("c{number:03}")).collect::<Vec<_>>();
    let (joining, staying) = (named(&joining), named(&staying));
    hub.create_all(staying.iter().map(|name| cluster(name)));
    bind_all(&hub, &["app"]);
    hub.create(placement("app/web", json!({})));
    hub.create(
        placement("app/theirs", json!({})).annotation("placewright/scheduler", "another").annotation(DISABLE, "true"),
    );
    let pod = installed(&hub, &["controller.featureGates={SIGPlacementDecision=true}"]);
    expect_twins(&hub, 250);

    let (twin, original) = (hub.get(TWIN, "app/web-decision-2"), hub.get(DECISION, "app/web-decision-2"));
    let labels = json!({
        "x-k8s.io/cluster-manager": "open-cluster-management",
        "multicluster.x-k8s.io/placement-key": "web",
        "multicluster.x-k8s.io/decision-key": "web",
        "multicluster.x-k8s.io/decision-index": "0",
    });
    assert_eq!((&twin["metadata"]["labels"], &twin["schedulerName"]), (&labels, &json!("open-cluster-management")));
    assert_eq!(twin["metadata"]["ownerReferences"][0]["uid"], original["metadata"]["uid"]);
    assert_eq!(twin["decisions"][0], json!({"clusterProfileRef": {"name": staying[100], "namespace": "app"}}));

    // Damage is mended, and others' labels stay.
    let damage = json!({"x-k8s.io/cluster-manager": null, "team": "blue"});
    hub.patch(TWIN, "app/web-decision-2", json!({"metadata": {"labels": damage}, "decisions": []}));
    hub.delete(TWIN, "app/web-decision-3");
    expect_twins(&hub, 250);
    assert_eq!(hub.get(TWIN, "app/web-decision-2")["metadata"]["labels"]["team"], "blue");

    let (_watch, absent) = watch_absences(&hub, staying);
    hub.create_all(joining.iter().map(|name| cluster(name)));
    expect_twins(&hub, 280);
    let groups =
        |size: Value| json!({"spec": {"decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": size}}}});
    hub.patch(PLACEMENT, "app/web", groups(json!(70)));
    eventually_eq("the objects", || hub.list(TWIN, "app").len(), 4);
    expect_twins(&hub, 280);
    drop(pod);

    // The twins fall behind, and the garbage collector gets to the fourth one first.
    let proxy = hub.proxy();
    let held = proxy.inject(Rule::writes().path("multicluster.x-k8s.io"), Fault::Status(500));
    let _controller = hub.controller(BINARY).kubeconfig(proxy.kubeconfig()).arg(GATE).start();
    hub.patch(PLACEMENT, "app/web", groups(json!("100%")));
    eventually("the fourth twin has lost its first owner", || {
        hub.get(TWIN, "app/web-decision-4")["metadata"]["ownerReferences"][0]["kind"] == "Placement"
    });
    held.lift();
    expect_twins(&hub, 280);
    assert_eq!(*absent.lock().unwrap(), BTreeSet::new());

    hub.delete(PLACEMENT, "app/web");
    eventually("the twins go with the placement", || hub.list(TWIN, "app").is_empty());
}

#[test]
fn a_missing_crd_is_reported_and_delays_no_decision() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    hub.create_all([cluster("a"), placement("app/web", json!({}))]);
    let controller = controller(&hub, &[GATE, "--cluster-profiles=fleet", "--refresh-argocd"]);
    hub.expect_selected("app/web", &["a"]);
    for plural in ["placementdecisions", "clusterprofiles", "applicationsets"] {
        controller.wait_for_log(&format!("{plural}: the hub doesn't serve it"));
    }
}
