//! Clusters from SIG-Multicluster's ClusterProfiles.

use std::time::Duration;

use super::sig_twins::TWIN;
use super::*;

const PROFILE: Kind = Kind::new("multicluster.x-k8s.io/v1alpha1", "ClusterProfile");
const EXAMPLE: &str = "examples/cluster-profiles";
const PROFILE_CRD: &str = "clusterprofiles.multicluster.x-k8s.io";
const A_WHILE: Duration = Duration::from_millis(700);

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

fn set_age(hub: &Hub, name: &str, seconds: i64) {
    hub.set_age(&format!("multicluster.x-k8s.io/clusterprofiles/fleet/{name}"), seconds).unwrap();
}

fn in_the_eu(name: &str) -> Object {
    let status = json!({"properties": [{"name": "region", "value": "eu"}]});
    profile(&format!("fleet/{name}"), "any").with(json!({"status": status}))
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
    hub.delete(CRD, PROFILE_CRD);
    pod.wait_for_log("clusterprofiles: the hub doesn't serve it");
    assert_eq!(hub.list(CLUSTER, "").iter().map(key_of).collect::<Vec<_>>(), ["berlin", "dublin", "ohio", "own"]);
    assert_eq!(hub.get(CLUSTER, "own"), own);
}

#[test]
fn clusters_outlast_a_reinstalled_crd_until_the_profiles_are_back() {
    let hub = hub();
    hub.install_crds(sig_crds());
    for name in ["a", "b", "c"] {
        hub.create(in_the_eu(name));
        set_age(&hub, name, 3600);
    }
    let clusters = || hub.list(CLUSTER, "");
    let names = || clusters().iter().map(key_of).collect::<Vec<_>>();
    let pod = installed(&hub, &["controller.clusterProfiles=fleet"]);
    eventually_eq("the clusters", names, ["a", "b", "c"]);
    ["a", "b", "c"].iter().for_each(|name| expect_taints(&hub, name, &[]));
    let before = clusters();

    hub.delete(CRD, PROFILE_CRD);
    eventually("the CRD goes", || hub.find(CRD, PROFILE_CRD).is_none());
    hub.install_crds(sig_crds());
    pod.wait_for_log("has no profile yet");
    drop(pod);
    hub.set_age(&format!("apiextensions.k8s.io/customresourcedefinitions/{PROFILE_CRD}"), 600).unwrap();
    let pod = start_pod(&hub);
    pod.wait_for_log("has no profile yet");

    // The first to come back takes no other cluster away, nor its own cluster's claims while it has no status.
    hub.create(profile("fleet/a", "any"));
    pod.wait_for_log("is still getting profiles");
    consistently("no cluster changes", A_WHILE, || clusters() == before);

    hub.create(in_the_eu("b"));
    ["a", "b"].iter().for_each(|name| set_age(&hub, name, 60));
    eventually_eq("the clusters whose profiles came back", names, ["a", "b"]);
    hub.delete(PROFILE, "fleet/a");
    hub.delete(PROFILE, "fleet/b");
    eventually("even the last profile takes its cluster along", || names().is_empty());
}

#[test]
fn a_profile_without_status_stays_out_of_decisions_for_its_first_minute() {
    let hub = hub();
    hub.install_crds(sig_crds());
    bind_all(&hub, &["app"]);
    hub.create(placement("app/web", json!({})));
    let _pod = installed(&hub, &["controller.clusterProfiles=fleet"]);
    hub.create_all([profile("fleet/mute", "any"), profile("fleet/slow", "any")]);
    ["mute", "slow"].iter().for_each(|name| expect_taints(&hub, name, &["importing"]));
    consistently("neither is selected", A_WHILE, || hub.selected("app/web").is_empty());

    set_health(&hub, "slow", "True");
    hub.expect_selected("app/web", &["slow"]);
    // No event marks the end of the minute.
    set_age(&hub, "mute", 57);
    hub.expect_selected("app/web", &["mute", "slow"]);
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
