//! The hub itself goes away, or isn't ready, and the controller carries on without a restart.

use std::time::Duration;

use crate::support::*;
use crate::trial::*;

#[test]
fn the_api_server_restarts() {
    let hub = hub();
    let mut trial = Trial::new(&hub);
    let proxy = hub.proxy();
    let controller = behind(&hub, &proxy).elect().start();
    trial.begin();
    let stop = proxy.stop_at_write(3);
    trial.lose_cluster();
    stop.wait_for_hits(1);

    hub.stop_api_server();
    stop.lift();
    controller.wait_for_log("trying again");
    assert_eq!(controller.https().get("/healthz").unwrap().status, 200);
    hub.restart_api_server();
    trial.expect_loss();
    trial.regain_cluster();
    trial.expect_all();
}

#[test]
fn missing_rights_and_crds_are_named_and_awaited() {
    let hub = bare_hub();
    let kubeconfig = hub.kubeconfig_for_service_account("default/late");
    let controller = hub.controller(BINARY).kubeconfig(kubeconfig).elect().start();
    controller.wait_for_log(&format!("can't list managedclusters.{GROUP}: the right to list it is missing"));

    let mut rules = controller_rules();
    rules[0]["resources"].as_array_mut().unwrap().retain(|resource| resource != "addonplacementscores");
    grant(&hub, "late", rules);
    controller.wait_for_log(&format!("can't list placements.{GROUP}: the hub doesn't serve its version v1beta1"));

    hub.install_crds(repository("crds"));
    let mut trial = Trial::new(&hub);
    for kind in ["ManagedCluster", "ManagedClusterSet", "ManagedClusterSetBinding", "Placement", "PlacementDecision"] {
        controller.wait_for_log(&format!("listed kind=\"{kind}\""));
    }
    consistently("nothing is written without the sixth", Duration::from_secs(1), || {
        hub.writes().decisions == 0 && hub.find(LEASE, "default/placement-lock").is_none()
    });
    assert_eq!(controller.https().get("/readyz").unwrap().status, 503);

    grant(&hub, "late", controller_rules());
    trial.begin();
    trial.round_trip();
    eventually("an Event is written", || !hub.list(EVENT, "apps").is_empty());
}

#[test]
fn a_namespace_is_deleted_with_its_placements() {
    let hub = collecting_hub();
    let mut trial = Trial::new(&hub);
    hub.create(binding("doomed", "all"));
    hub.create_all((0..5).map(|n| placement(&format!("doomed/p{n}"), json!({}))));
    let controller = controller(&hub, &[]);
    trial.begin();
    eventually_eq("the doomed decisions", || hub.list(DECISION, "doomed").len(), 5);

    hub.delete(NAMESPACE, "doomed");
    trial.round_trip();
    eventually("the namespace goes", || hub.find(NAMESPACE, "doomed").is_none());
    let gauge = |name| metric(&hub, &controller, name);
    eventually_eq("what is left", || [gauge("placewright_placements"), gauge("placewright_queue_depth")], [1.0, 0.0]);
    trial.round_trip();
}

#[test]
fn a_rotated_token_is_picked_up_when_the_old_one_is_refused() {
    let hub = hub();
    let (mut trial, proxy) = (Trial::new(&hub), hub.proxy());
    grant(&hub, "rotating", controller_rules());
    let (file, old) = (hub.unique_path("token"), hub.service_account_token("default/rotating"));
    // With a newline at its end, as `echo` leaves it. Such a file is read again only after a refusal.
    replace_file(&file, format!("{old}\n"));
    let kubeconfig = hub.kubeconfig_for(proxy.port(), json!({"tokenFile": file}));
    let _controller = hub.controller(BINARY).kubeconfig(kubeconfig).elect().start();
    trial.begin();

    replace_file(&file, hub.admin_token());
    let refusal = proxy.inject(Rule::any().when(move |request| request.token == old), Fault::Status(401));
    trial.round_trip();
    assert!(refusal.hits() > 0);
}

#[test]
fn an_undecodable_object_keeps_its_last_state_and_fails_no_list() {
    let hub = hub();
    let mut trial = Trial::new(&hub);
    let proxy = hub.proxy();
    let controller = behind(&hub, &proxy).start();
    trial.begin();

    let name = format!("managedclusters.{GROUP}");
    let mut versions = hub.get(CRD, &name)["spec"]["versions"].take();
    versions[0]["schema"] =
        json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    hub.patch(CRD, &name, json!({"spec": {"versions": versions}}));
    let garbage = json!({"spec": {"taints": 7}});
    eventually("the schema is gone", || hub.request("PATCH", &CLUSTER.path("c003"), Some(&garbage)).success());
    controller.wait_for_log("can't decode ManagedCluster c003");

    let lists = || proxy.requests(Rule::reads().path("/managedclusters?").path("limit=250")).len();
    let before = lists();
    proxy.inject(engine_watches().path("/managedclusters?").times(1), Fault::Gone);
    eventually("the clusters are listed again", || lists() > before);
    trial.round_trip();
}
