//! The controller's side jobs, each with the arguments and the rights that the chart gives it.

pub mod argo_cd;
mod argo_copies;
mod monitor;
mod sig_profiles;
mod sig_twins;

use std::path::PathBuf;

use crate::chart::{DEPLOYMENT, arguments, install};
use crate::support::*;

/// `SIG_CRDS` names a folder with the real ones.
fn sig_crds() -> PathBuf {
    std::env::var_os("SIG_CRDS").map_or_else(|| repository("tests/e2e/side_jobs/sig-crds"), Into::into)
}

/// Installs the chart, and starts what its pod would.
fn installed(hub: &Hub, values: &[&str]) -> Process {
    install(hub, "placewright", &[values, &["replicas=1", "controller.disableLeaderElection=true"]].concat()).success();
    start_pod(hub)
}

fn start_pod(hub: &Hub) -> Process {
    let launch = hub.launch("pod", BINARY).args(arguments(&hub.get(DEPLOYMENT, "placewright/placewright")));
    let account = hub.kubeconfig_for_service_account("placewright/placewright");
    launch.arg("--listen=127.0.0.1:0").env("KUBECONFIG", account).start()
}

/// The keys of a cluster's taints, without their prefixes.
fn taints(hub: &Hub, cluster: &str) -> Vec<String> {
    let cluster = hub.find(CLUSTER, cluster).unwrap_or_default();
    let keys = cluster["spec"]["taints"].as_array().into_iter().flatten().map(|taint| taint["key"].as_str().unwrap());
    keys.map(|key| key.rsplit('/').next().unwrap().to_owned()).collect()
}

#[track_caller]
fn expect_taints(hub: &Hub, cluster: &str, expected: &[&str]) {
    eventually_eq(&format!("the taints of {cluster}"), || taints(hub, cluster), expected);
}

#[test]
fn the_chart_grants_their_rights_only_on_request_and_the_monitor_s_only_without_ocm() {
    let rendered = |flags: &[&str]| json!(crate::chart::render(flags)).to_string();
    let (alone, beside_ocm) = (
        rendered(&[]),
        rendered(&[
            "--set=controller.claimedOnly=true",
            "--api-versions=work.open-cluster-management.io/v1/ManifestWork",
        ]),
    );
    assert!(alone.contains("managed-cluster-lease") && !alone.contains("--monitor-clusters"));
    assert!(!alone.contains("clusterprofiles") && !alone.contains("applicationsets"));
    assert!(!beside_ocm.contains("other-systems"));
}
