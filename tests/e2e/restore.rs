//! The hub's etcd is put back to an older state, behind a front that lets no connection fail.

use crate::agent::{expect_cpu_scores, node, start_agent};
use crate::support::*;
use crate::trial::*;

/// The controller takes over what the hub has, with no write, and goes on from there.
fn expect_takeover(trial: &Trial, proxy: &Proxy, controller: &Process, earlier_writes: usize) {
    controller.wait_for_log("the hub has gone back in time");
    eventually("it leads again", || controller.log().matches("leading").count() == 2);
    let writes = proxy.requests(decision_writes());
    let landed: Vec<_> = writes[earlier_writes..].iter().filter(|write| matches!(write.status, Some(..300))).collect();
    assert!(landed.is_empty(), "{landed:#?}");
    trial.expect_all();
    trial.round_trip();
}

#[test]
fn the_controller_and_the_agent_notice_by_themselves() {
    let (hub, scores) = (hub(), hub());
    let (trial, proxy) = (Trial::new(&hub), hub.proxy());
    hub.create(node("a", "100"));
    scores.namespace("east");
    let controller = behind(&hub, &proxy).start();
    let _agent = start_agent(&hub, &proxy.kubeconfig(), &scores.kubeconfig());
    trial.expect_all();
    expect_cpu_scores(&scores, [100, 100]);

    let backup = hub.back_up_etcd();
    hub.apply(node("a", "25"));
    trial.lose_cluster();
    trial.expect_loss();
    expect_cpu_scores(&scores, [-50, -50]);

    let (held, writes) = (proxy.inject(Rule::any(), Fault::Hang), proxy.requests(decision_writes()).len());
    hub.restore_etcd(&backup);
    held.lift();
    expect_takeover(&trial, &proxy, &controller, writes);
    expect_cpu_scores(&scores, [100, 100]);
}

#[test]
fn a_handover_between_replicas_that_have_not_noticed_undoes_nothing() {
    let hub = hub();
    let (trial, proxy) = (Trial::new(&hub), hub.proxy());
    let lease = ["--leader-election-lease-duration=1h", "--leader-election-renew-deadline=50m"];
    let first = behind(&hub, &proxy).elect().args(lease).start();
    trial.expect_all();
    let second = behind(&hub, &proxy).elect().args(lease).start();
    second.wait_until_ready();
    let backup = hub.back_up_etcd();
    trial.lose_cluster();
    trial.expect_loss();

    proxy.inject(engine_watches().times(12), Fault::Silence).wait_for_hits(12);
    let held = proxy.inject(Rule::any().path("/leases"), Fault::Hang);
    hub.restore_etcd(&backup);
    let renewed = || hub.get(LEASE, "default/placement-lock")["spec"]["renewTime"].clone();
    let restored = renewed();
    held.lift();
    eventually("the leader renews the restored Lease", || renewed() != restored);
    first.terminate();
    second.wait_for_log("leading");
    let log = second.log();
    assert!(log.split("leading").next().unwrap().contains("the hub has gone back in time"), "{log}");
    trial.expect_all();
}

#[test]
fn a_write_from_before_the_restore_leads_to_no_repair() {
    let hub = hub();
    let (trial, proxy) = (Trial::new(&hub), hub.proxy());
    let controller = behind(&hub, &proxy).start();
    trial.expect_all();
    let backup = hub.back_up_etcd();
    trial.lose_cluster();
    trial.expect_loss();

    let (writes, stop) = (proxy.requests(decision_writes()).len(), proxy.stop_at_write(1));
    hub.taint("c001", "lost");
    stop.wait_for_hits(1);
    // The watches are of no help for the next 20 seconds.
    let silence = proxy.inject(Rule::watches(), Fault::Silence);
    silence.wait_for_hits(6);
    silence.lift();
    hub.restore_etcd(&backup);
    stop.lift();
    expect_takeover(&trial, &proxy, &controller, writes);
}
