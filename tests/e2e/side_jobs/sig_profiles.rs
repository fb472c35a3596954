//! Clusters from SIG-Multicluster's ClusterProfiles.

use super::sig_twins::TWIN;
use super::*;

const PROFILE: Kind = Kind::new("multicluster.x-k8s.io/v1alpha1", "ClusterProfile");
const EXAMPLE: &str = "examples/cluster-profiles";

fn profile(key: &str, manager: &str) -> Object {
    object(PROFILE, key).with(json!({"spec": {"clusterManager": {"name": manager}}}))
}

fn set_health(hub: &Hub, name: &str, status: &str) {
    let health = json!({
        "type": "ControlPlaneHealthy", "status": status, "reason": "Probed", "message": "",
        "lastTransitionTime": seconds_from_now(0),
    });
    hub.patch_status(PROFILE, &format!("fleet/{name}"), json!({"conditions": [health]}));
}

#[test]
fn a_placement_selects_by_their_labels_and_properties_and_fails_over() {
    let hub = hub();
    hub.install_crds(sig_crds());
    hub.apply_path(repository(EXAMPLE));
    hub.create_all([profile("fleet/mirror", "open-cluster-management"), profile("other/far", "any")]);
    hub.create(profile("fleet/own", "any").label("env", "prod"));
    let own = hub.create(cluster("own"));
    let no_waits = "controller.unreachableGrace=0s,controller.outageRecovery=0s";
    let pod = installed(
        &hub,
        &["controller.clusterProfiles=fleet", "controller.featureGates={SIGPlacementDecision=true}", no_waits],
    );
    pod.wait_for_log("ClusterProfile own is not imported");
    eventually_eq("the clusters", || hub.list(CLUSTER, "").len(), 5);
    ["berlin", "dublin", "lab", "ohio"].iter().for_each(|name| expect_taints(&hub, name, &[]));
    assert_eq!(hub.get(CLUSTER, "berlin")["status"]["version"]["kubernetes"], "v1.34.3");

    let first = eventually("one is chosen", || hub.selected("shop/checkout").pop());
    let second = if first == "berlin" { "dublin" } else { "berlin" };
    hub.taint(&first, "maintenance");
    hub.expect_selected("shop/checkout", &[second]);
    set_health(&hub, &first, "Unknown");
    expect_taints(&hub, &first, &["maintenance", "unreachable"]);
    set_health(&hub, &first, "True");
    expect_taints(&hub, &first, &["maintenance"]);
    hub.untaint(&first);

    set_health(&hub, second, "False");
    hub.expect_selected("shop/checkout", &[&first]);
    assert_eq!(taints(&hub, second), ["unavailable"]);
    let reference =
        || hub.find(TWIN, "shop/checkout-decision-1").unwrap_or_default()["decisions"][0]["clusterProfileRef"].take();
    eventually_eq("the twin", reference, json!({"name": first, "namespace": "fleet"}));

    hub.patch(CLUSTER, "lab", json!({"metadata": {"labels": {"team": "blue"}}}));
    hub.patch(PROFILE, "fleet/lab", json!({"metadata": {"labels": {"env": null, "gpu": "yes"}}}));
    let labels = json!({"team": "blue", "gpu": "yes", "placewright/imported-from": "fleet"});
    eventually_eq("the labels", || hub.get(CLUSTER, "lab")["metadata"]["labels"].take(), labels);

    // Files go over the hub's imported clusters.
    let edit = json!(profile("fleet/ohio", "any").label("env", "prod").with(json!({
        "status": {"properties": [{"name": "region", "value": "eu"}]},
    })));
    let explained = hub.run(BINARY, ["explain", "shop/checkout", "--live", "-f", "-"], &edit.to_string()).success();
    assert!(explained.contains("· ohio") || explained.contains("✓ ohio"), "{explained}");

    let accepted = json!({
        "type": "HubAcceptedManagedCluster", "status": "True", "reason": "Accepted", "message": "",
        "lastTransitionTime": seconds_from_now(0),
    });
    hub.patch_status(CLUSTER, "ohio", json!({"conditions": [accepted]}));
    pod.wait_for_log("ClusterProfile ohio is not imported: OCM's hub has registered");

    hub.delete(PROFILE, "fleet/own");
    hub.delete(PROFILE, "fleet/lab");
    eventually("its cluster goes", || hub.find(CLUSTER, "lab").is_none());
    hub.delete(CRD, "clusterprofiles.multicluster.x-k8s.io");
    pod.wait_for_log("clusterprofiles: the hub doesn't serve it");
    assert_eq!(hub.list(CLUSTER, "").iter().map(key_of).collect::<Vec<_>>(), ["berlin", "dublin", "ohio", "own"]);
    assert_eq!(hub.get(CLUSTER, "own"), own);
}

#[test]
fn plan_names_what_is_wrong_with_a_profile() {
    let plan = |profile: Object| {
        let mut command = std::process::Command::new(BINARY);
        command.args(["plan", "-f", "-", "-f"]).arg(repository(EXAMPLE));
        Output::of(&mut command, &json!(profile).to_string()).unwrap()
    };
    let error = plan(profile("fleet/x", "any").with(json!({"status": {"properties": {"a": "b"}}}))).failure();
    assert!(error.contains("<stdin>:1: ClusterProfile: status.properties has the wrong type"), "{error}");
    for (key, manager, why) in
        [("fleet/x", "open-cluster-management", "OCM made it"), ("other/lab", "any", "has its name")]
    {
        let planned = plan(profile(key, manager));
        assert!(planned.code == Some(0) && planned.stderr.contains(why), "{planned:?}");
    }
}
