//! The chart and the binary together. No kubelet runs, so the tests start the Deployment's command themselves.

use std::collections::BTreeSet;
use std::process::Command;

use crate::chart::{CHART, DEPLOYMENT, arguments, assert_restricted, install, install_from, only, render};
use crate::support::*;

const KEY: &str = "placewright/placewright";

/// A copy of the chart whose Placement CRD lacks `spec.sticky`.
fn older_chart(hub: &Hub) -> String {
    let chart = hub.unique_path("chart").display().to_string();
    hub.run("cp", ["-R", CHART, &chart], "").success();
    let file = format!("{chart}/files/crds/placements.yaml");
    let mut crd = read_manifests(file.as_ref()).unwrap().remove(0);
    let fields = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
    fields.as_object_mut().unwrap().remove("sticky").unwrap();
    std::fs::write(file, crd.to_string()).unwrap();
    chart
}

/// Starts what a pod of the Deployment would, with its ServiceAccount's rights.
fn start_pod(hub: &Hub) -> Process {
    let deployment = hub.get(DEPLOYMENT, KEY);
    let account = deployment["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap();
    let kubeconfig = hub.kubeconfig_for_service_account(&format!("placewright/{account}"));
    hub.launch("pod", BINARY).args(arguments(&deployment)).env("KUBECONFIG", kubeconfig).start()
}

fn expect_probes_to_pass(hub: &Hub, port: &Port) {
    let deployment = hub.get(DEPLOYMENT, KEY);
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["ports"][0]["containerPort"], port.number());
    let https = Https::new(port.number(), None).unwrap();
    for probe in ["livenessProbe", "readinessProbe"] {
        eventually(probe, || https.get(container[probe]["httpGet"]["path"].as_str().unwrap())?.success());
    }
}

/// Scrapes as the ServiceMonitor says, and looks for every metric that an alert or the manual names.
fn assert_monitored(hub: &Hub, port: &Port) {
    let objects = render(&["--set=serviceMonitor.enabled=true,prometheusRule.enabled=true"]);
    let (endpoint, secret) = (&only(&objects, "ServiceMonitor")["spec"]["endpoints"][0], only(&objects, "Secret"));
    assert_eq!(endpoint["authorization"]["credentials"]["name"], secret["metadata"]["name"]);
    let account = secret["metadata"]["annotations"]["kubernetes.io/service-account.name"].as_str().unwrap();
    let token = hub.service_account_token(&format!("placewright/{account}"));
    let https = Https::new(port.number(), None).unwrap().with_token(&token);
    let metrics = https.get(endpoint["path"].as_str().unwrap()).unwrap().success().unwrap().text;

    let manual = std::fs::read_to_string(repository("docs/monitoring.md")).unwrap();
    let (manual, _) = manual.split_once("### Detailed metrics").unwrap();
    let names = |text: &str| -> BTreeSet<String> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words
            .filter(|word| word.starts_with("placewright_") || word.starts_with("scheduling_"))
            .map(Into::into)
            .collect()
    };
    let served = names(&metrics);
    for name in names(&format!("{manual} {}", only(&objects, "PrometheusRule"))) {
        assert!(served.contains(&name), "{name} is not served:\n{metrics}");
    }
}

#[test]
fn install_upgrade_uninstall_and_reinstall_lose_nothing() {
    let hub = bare_hub();
    hub.create(object(NAMESPACE, "placewright").label("pod-security.kubernetes.io/enforce", "restricted"));
    let port = Port::reserve().unwrap();
    let listen = format!("controller.listen=127.0.0.1:{}", port.number());
    install_from(&older_chart(&hub), &hub, "placewright", &[&listen]).success();
    assert_restricted(&hub, KEY);
    for kind in [CLUSTER, SET, BINDING, SCORE, PLACEMENT, DECISION] {
        eventually("the CRD is served", || hub.call("GET", &kind.collection(""), None));
    }

    // Between them these make the controller create, relabel and delete decisions, and write both statuses and Events.
    let groups = |size: u32| json!({"decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": size}}});
    let pod = start_pod(&hub);
    hub.create_all([selector_set("all", json!({})), binding("app", "all"), cluster("a"), cluster("b"), cluster("c")]);
    hub.create(placement("app/web", groups(1)));
    hub.expect_selected("app/web", &["a", "b", "c"]);
    eventually_eq("the status", || hub.verdict("app/web", SATISFIED), "True/AllDecisionsScheduled");
    hub.patch(PLACEMENT, "app/web", json!({"spec": groups(2)}));
    eventually_eq("the objects", || hub.decisions("app/web").len(), 2);
    eventually("an Event", || !hub.list(EVENT, "app").is_empty());
    expect_probes_to_pass(&hub, &port);
    assert_monitored(&hub, &port);
    stop(&hub, pod);

    let sticky = || hub.patch(PLACEMENT, "app/web", json!({"spec": {"sticky": true}}))["spec"]["sticky"] == true;
    assert!(!sticky(), "the older CRD drops the field");
    install(&hub, "placewright", &[&listen, "controller.unreachableGrace=1h"]).success();
    eventually("the upgraded CRD keeps the field", sticky);
    let pod = start_pod(&hub);
    hub.taint("a", &format!("{GROUP}/unreachable"));
    hub.taint("b", "maintenance");
    hub.expect_selected("app/web", &["a", "c"]);
    stop(&hub, pod);

    let everything = || [CRD, CLUSTER, SET, BINDING, PLACEMENT, DECISION].map(|kind| hub.list(kind, ""));
    let before = everything();
    hub.helm(["uninstall", "placewright", "--namespace=placewright"]).success();
    assert_eq!(hub.find(DEPLOYMENT, KEY), None);
    assert!(everything() == before, "the uninstall changed a CRD or one of its objects");

    install(&hub, "placewright", &[&listen]).success();
    let manifest = hub.helm(["get", "manifest", "placewright", "--namespace=placewright"]).success();
    assert_eq!(manifest.matches("\nkind: CustomResourceDefinition\n").count(), 6, "the CRDs are taken back");
    let _pod = start_pod(&hub);
    hub.taint("a", "maintenance");
    hub.expect_selected("app/web", &["c"]);
}

/// Ends a pod as the kubelet would. It must have lacked no right, down to that of releasing its Lease.
fn stop(hub: &Hub, pod: Process) {
    let holder = || hub.get(LEASE, "placewright/placement-lock")["spec"]["holderIdentity"].as_str().map_or(0, str::len);
    assert_ne!(holder(), 0);
    pod.terminate();
    assert!(pod.wait().success());
    assert_eq!(holder(), 0);
    assert!(!pod.log().to_lowercase().contains("forbidden"), "{}", pod.log());
}

#[test]
fn every_flag_has_a_value() {
    let values = [
        "controller.profile=safe,controller.paused=false,controller.unreachableGrace=1m",
        "controller.monitorClusters=true,controller.clusterProfiles=fleet,controller.refreshArgocd=true",
        "controller.argocdNamespace=argocd",
        "controller.featureGates={SIGPlacementDecision=true},controller.healthyFirst=true,controller.stableGroups=true",
        "controller.bindingGrace=1m,controller.overlap=1m,controller.settleFor=1m,controller.maxRemovals=25%",
        "controller.record=true,controller.freeze=shop,controller.freezeUntil=2030-01-01T00:00:00Z",
        "controller.tenants.ml.maxPriority=1,controller.specAnnotation=false,controller.reserveAfter=15m",
        "controller.grantRequests=false,controller.guard=true,controller.sweepThreshold=30",
        "controller.maxUpdatesPerMinute=60,controller.outageThreshold=55,controller.outageRecovery=1m,controller.preemption=hub",
        "tlsSecret=tls,kubeconfigSecret=hub,replicas=1,controller.context=hub,controller.namespace=locks",
        "controller.claimedOnly=true,controller.publishScores=true,controller.disableLeaderElection=true",
        "controller.kubeApiBurst=100,controller.verbosity=2,controller.detailedMetrics=true,controller.tlsMinVersion=VersionTLS12",
        "controller.tlsCipherSuites={TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256}",
    ];
    let numbers = "--set-json=controller.hubUpdatesPerMinute=1000000,controller.kubeApiQps=2.5";
    let args = arguments(only(&render(&["--set", &values.join(","), numbers]), "Deployment"));
    let set: BTreeSet<&str> = args[1..].iter().filter_map(|arg| arg.split('=').next()).collect();

    let help = Output::of(Command::new(BINARY).args(["controller", "--help"]), "").unwrap().success();
    let options = help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
    let mut offered: BTreeSet<&str> =
        options.filter_map(|line| line.split([' ', ',', '[']).find(|w| !w.is_empty())).collect();
    offered.remove("-h");
    assert_eq!(set, offered);

    // The binary accepts them all, and gets as far as the kubeconfig that only a pod would have.
    let error = Output::of(Command::new(BINARY).args(&args), "").unwrap().failure();
    assert!(error.contains("/etc/placewright/hub/kubeconfig"), "{error}");
}
