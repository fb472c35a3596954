//! Two named schedulers on one hub, each as the chart installs it.

use crate::chart::{CHART, DEPLOYMENT, arguments};
use crate::support::*;

/// The release and its namespace have this name.
fn install(hub: &Hub, name: &str, values: &str) -> Output {
    hub.helm(["install", name, CHART, "--create-namespace", "--namespace", name, "--set", values])
}

/// With the Deployment's arguments and rights.
fn start_pod(hub: &Hub, proxy: &Proxy, namespace: &str, name: &str) -> Process {
    let key = format!("{namespace}/{name}");
    let mut args = arguments(&hub.get(DEPLOYMENT, &key));
    args.retain(|arg| arg != "controller" && !arg.starts_with("--listen"));
    let kubeconfig = hub.kubeconfig_for(proxy.port(), json!({"token": hub.service_account_token(&key)}));
    let pod = hub.controller(BINARY).kubeconfig(kubeconfig).elect().args(args).start();
    pod.wait_for_log("leading");
    pod
}

fn of_blue(key: &str, spec: Value) -> Object {
    placement(key, spec).with(json!({"metadata": {"annotations": {DISABLE: "true", "placewright/scheduler": "blue"}}}))
}

#[test]
fn each_has_its_own_lease_settings_and_placements_and_only_one_grants_requests() {
    let hub = hub();
    let (main_proxy, blue_proxy) = (hub.proxy(), hub.proxy());
    install(&hub, "placewright", "replicas=1").success();
    let _main = start_pod(&hub, &main_proxy, "placewright", "placewright");

    let blue = "controller.claimedOnly=true,controller.schedulerName=blue";
    let granting = format!("{blue},controller.grantRequests=true");
    for (values, remedy) in [("controller.claimedOnly=true", "schedulerName=NAME"), (&granting, "grantRequests=false")]
    {
        let error = install(&hub, "blue", values).failure();
        assert!(error.contains("placewright/placement-lock") && error.contains(remedy), "{error}");
    }
    install(&hub, "blue", blue).success();
    hub.create(object(CONFIG_MAP, "blue/placewright-settings").with(json!({"data": {"publish-scores": "true"}})));
    let _blue = start_pod(&hub, &blue_proxy, "blue", "blue-placewright");
    for lease in ["placewright/placement-lock", "blue/blue-lock"] {
        assert_ne!(hub.get(LEASE, lease)["spec"]["holderIdentity"], "");
    }

    bind_all(&hub, &["apps"]);
    hub.create_all([cluster("a"), cluster("b")]);
    let keyed = json!({"numberOfClusters": 1, "exclusiveKeys": ["port"]});
    hub.create_all([placement("apps/main-web", keyed.clone()), of_blue("apps/blue-web", json!({}))]);
    hub.expect_selected("apps/main-web", &["a"]);
    hub.expect_selected("apps/blue-web", &["a", "b"]);
    let score = |placement| hub.decision_state(placement).entries()[0].1;
    assert_eq!((score("apps/main-web"), score("apps/blue-web")), (None, Some(0)));

    hub.taint("a", "maintenance");
    hub.expect_selected("apps/main-web", &["b"]);
    hub.expect_selected("apps/blue-web", &["b"]);
    for (proxy, own, other) in [(&main_proxy, "main-web", "blue-web"), (&blue_proxy, "blue-web", "main-web")] {
        let writes = |placement| proxy.requests(Rule::writes().mentions(placement)).len();
        assert!(writes(own) > 0 && writes(other) == 0);
    }

    // A placement that takes its key to the other scheduler keeps its cluster, and still holds the key there.
    let watcher = hub.watch_decisions("apps/main-web");
    hub.patch(PLACEMENT, "apps/main-web", of_blue("apps/main-web", json!({})).0);
    eventually_eq("the key is refused", || hub.verdict("apps/main-web", MISCONFIGURED), "True/Misconfigured");
    hub.create(placement("apps/rival", keyed));
    eventually_eq("the rival waits", || hub.verdict("apps/rival", SATISFIED), "False/NoManagedClusterMatched");
    watcher.assert_safe(&["b"]);
}
