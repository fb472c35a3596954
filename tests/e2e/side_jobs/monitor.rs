//! Dead clusters on a hub without OCM.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::*;

const AVAILABLE: &str = "ManagedClusterConditionAvailable";

fn quick_cluster(name: &str) -> Object {
    cluster(name).with(json!({"spec": {"leaseDurationSeconds": 1}}))
}

fn renew(hub: &Hub, cluster: &str) {
    let spec = json!({"renewTime": format!("{:.6}", jiff::Timestamp::now())});
    hub.apply(object(LEASE, &format!("{cluster}/managed-cluster-lease")).with(json!({"spec": spec})));
}

/// Stands in for the agent of this cluster while `test` runs.
fn while_renewing(hub: &Hub, cluster: &str, test: impl FnOnce()) {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                renew(hub, cluster);
                std::thread::sleep(Duration::from_millis(300));
            }
        });
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(test));
        done.store(true, Ordering::Relaxed);
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
}

fn status(hub: &Hub, cluster: &str, condition: &str) -> Value {
    let cluster = hub.get(CLUSTER, cluster);
    let mut conditions = cluster["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|it| it["type"] == condition).map(|it| it["status"].clone()).unwrap_or_default()
}

#[test]
fn a_new_install_without_ocm_notices_a_silent_agent_and_leaves_an_older_one_alone() {
    let hub = hub();
    hub.create_all([quick_cluster("east"), quick_cluster("west"), placement("app/web", json!({}))]);
    let old = hub.create(quick_cluster("old"));
    bind_all(&hub, &["app"]);
    let pod = installed(&hub, &["controller.unreachableGrace=0s,controller.outageRecovery=0s"]);
    while_renewing(&hub, "west", || {
        while_renewing(&hub, "east", || {
            eventually_eq("east has joined", || status(&hub, "east", "ManagedClusterJoined"), "True");
            hub.expect_selected("app/web", &["east", "old", "west"]);
        });
        hub.expect_selected("app/web", &["old", "west"]);
        assert_eq!(
            (status(&hub, "east", AVAILABLE), taints(&hub, "east")),
            (json!("Unknown"), vec!["unreachable".into()])
        );

        // To a new leader, a Lease that is merely there is no sign of life.
        drop(pod);
        let dead = hub.get(CLUSTER, "east");
        let _pod = start_pod(&hub);
        hub.patch(CLUSTER, "west", json!({"spec": {"taints": [taint(&format!("{GROUP}/unavailable"), "NoSelect")]}}));
        expect_taints(&hub, "west", &[]);
        assert_eq!(hub.get(CLUSTER, "east"), dead);
        while_renewing(&hub, "east", || hub.expect_selected("app/web", &["east", "old", "west"]));
    });
    assert_eq!(hub.get(CLUSTER, "old"), old);

    let monitors = |values: &[&str]| {
        install(&hub, "placewright", values).success();
        arguments(&hub.get(DEPLOYMENT, "placewright/placewright")).contains(&"--monitor-clusters".to_owned())
    };
    let upgrades = [&[][..], &["controller.monitorClusters=false"], &["controller.monitorClusters=auto"]];
    assert_eq!(upgrades.map(monitors), [true, false, false]);
}

#[test]
fn a_controller_that_is_cut_off_or_frozen_declares_nobody_dead() {
    let hub = hub();
    hub.create(quick_cluster("east"));
    let proxy = hub.proxy();
    let controller = hub.controller(BINARY).kubeconfig(proxy.kubeconfig()).arg("--monitor-clusters").start();
    let verdicts = || proxy.requests(Rule::writes().path("managedclusters").mentions("LeaseExpired")).len();
    let is_alive = || eventually_eq("east is available", || status(&hub, "east", AVAILABLE), "True");
    let six_periods = || consistently("no verdict", Duration::from_secs(7), || verdicts() == 0);

    // The agent can't reach the hub either.
    while_renewing(&hub, "east", is_alive);
    let outage = proxy.inject(Rule::any(), Fault::Hang);
    six_periods();
    renew(&hub, "east");
    outage.lift();
    while_renewing(&hub, "east", || {
        controller.freeze();
        six_periods();
        controller.resume();

        // Only the watch is dead, and doesn't show it.
        let looks = || proxy.requests(Rule::reads().path("/leases/managed-cluster-lease")).len();
        let before = looks();
        let _silence = proxy.inject(Rule::watches().path("/leases"), Fault::Silence);
        eventually("it asks the hub", || looks() >= before + 2);
    });
    assert_eq!(verdicts(), 0);
}

#[test]
fn a_taint_without_a_time_is_tolerated_from_when_it_is_seen_and_given_one() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let tolerations = json!([{"key": "repair", "operator": "Exists", "tolerationSeconds": 3600}]);
    hub.create_all([cluster("a"), cluster("b"), placement("app/web", json!({"tolerations": tolerations}))]);
    let proxy = hub.proxy();
    let held = proxy.inject(Rule::writes().path("managedclusters"), Fault::Status(500));
    let _controller = hub.controller(BINARY).kubeconfig(proxy.kubeconfig()).arg("--monitor-clusters").start();
    hub.expect_selected("app/web", &["a", "b"]);

    let watcher = hub.watch_decisions("app/web");
    hub.patch(CLUSTER, "a", json!({"spec": {"taints": [{"key": "repair", "effect": "NoSelect"}]}}));
    hub.delete(CLUSTER, "b");
    hub.expect_selected("app/web", &["a"]);
    held.lift();
    eventually("it has a time", || hub.get(CLUSTER, "a")["spec"]["taints"][0]["timeAdded"].is_string());
    watcher.assert_safe(&["a"]);
}

#[test]
fn a_labelled_cluster_is_monitored_without_the_flag_and_the_others_are_named() {
    let hub = hub();
    let labelled = |name| quick_cluster(name).with(json!({"metadata": {"labels": {"placewright/monitored": "true"}}}));
    hub.create_all([
        labelled("alive"),
        labelled("locked-out"),
        quick_cluster("other"),
        placement("app/web", json!({})),
    ]);
    bind_all(&hub, &["app"]);
    hub.patch(CLUSTER, "locked-out", json!({"spec": {"hubAcceptsClient": null}}));
    renew(&hub, "other");
    let other = hub.get(CLUSTER, "other");
    let pod = installed(
        &hub,
        &["controller.monitorClusters=false,controller.unreachableGrace=0s,controller.outageRecovery=0s"],
    );
    while_renewing(&hub, "alive", || {
        expect_taints(&hub, "locked-out", &["unreachable"]);
        hub.expect_selected("app/web", &["alive", "other"]);
        assert_eq!((status(&hub, "alive", AVAILABLE), hub.get(CLUSTER, "other")), (json!("True"), other));

        let printed = |command: &[&str]| {
            let output = hub.run(BINARY, command, "");
            output.stderr.clone() + &output.success()
        };
        assert!(printed(&["status"]).contains("Not monitored, so no failover: other."));
        assert!(printed(&["plan", "--live"]).contains("nothing monitors 1 cluster in use (other)"));
    });
    drop(pod);
    let standby = controller(&hub, &["--paused"]);
    eventually_eq("the metric", || crate::trial::metric(&hub, &standby, "placewright_unmonitored_clusters"), 1.0);
}

#[test]
fn a_renewal_leaves_another_s_verdict_that_a_cluster_is_unavailable() {
    let hub = hub();
    hub.create(quick_cluster("east").with(json!({"spec": {"leaseDurationSeconds": 60}})));
    let _controller = controller(&hub, &["--monitor-clusters"]);
    let condition = json!({
        "type": AVAILABLE, "status": "False", "reason": "Probed", "message": "", "lastTransitionTime": seconds_from_now(0),
    });
    hub.patch_status(CLUSTER, "east", json!({"conditions": [condition]}));
    while_renewing(&hub, "east", || {
        eventually_eq("east has joined", || status(&hub, "east", "ManagedClusterJoined"), "True");
        assert_eq!(status(&hub, "east", AVAILABLE), "False");
        expect_taints(&hub, "east", &["unavailable"]);
    });
}
