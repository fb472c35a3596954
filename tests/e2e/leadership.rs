//! One writer at a time, and another when it goes.

use std::time::Duration;

use crate::support::*;
use crate::trial::*;

const LOCK: &str = "default/placement-lock";
const SHORT_LEASE: [&str; 3] = [
    "--leader-election-lease-duration=4s",
    "--leader-election-renew-deadline=3s",
    "--leader-election-retry-period=250ms",
];
/// It outlasts every test, so only a release lets another take over.
const LONG_LEASE: [&str; 2] = ["--leader-election-lease-duration=1h", "--leader-election-renew-deadline=50m"];

struct Replica {
    process: Process,
    proxy: Proxy,
}

impl Replica {
    fn start(hub: &Hub, name: &str, flags: &[&str]) -> Self {
        let proxy = hub.proxy();
        let process = behind(hub, &proxy).elect().env("POD_NAME", name).args(flags).start();
        process.wait_until_ready();
        Self { process, proxy }
    }

    /// Those of the Lease and of token reviews aside.
    fn writes(&self) -> usize {
        self.proxy
            .requests(Rule::writes().when(|write| write.path.contains(GROUP) || write.path.contains("/events")))
            .len()
    }

    /// How often it has listed this kind, or with "", any. The monitor lists its own clusters in each term.
    fn lists(&self, plural: &str) -> usize {
        let is_list = |read: &Seen| read.path.contains("limit=250") && !read.path.contains("monitored");
        self.proxy.requests(Rule::reads().path(GROUP).path(&format!("{plural}?")).when(is_list)).len()
    }

    /// Returns once `next` leads.
    fn hand_over_to(&self, next: &Self) {
        self.process.terminate();
        next.process.wait_for_log("leading");
    }
}

/// The holder's pod name, or nothing.
fn holder(hub: &Hub, lease: &str) -> String {
    let lease = hub.find(LEASE, lease).unwrap_or_default();
    lease["spec"]["holderIdentity"].as_str().unwrap_or_default().split('_').next().unwrap().to_owned()
}

#[test]
fn sigterm_hands_over_to_a_standby_that_lists_and_writes_nothing() {
    let hub = hub();
    let mut trial = Trial::new(&hub);
    let first = Replica::start(&hub, "first", &LONG_LEASE);
    trial.begin();
    let second = Replica::start(&hub, "second", &LONG_LEASE);
    second.process.wait_for_log("standing by");
    trial.round_trip();
    let leads = |replica: &Replica| metric(&hub, &replica.process, "placewright_leader");
    assert_eq!((holder(&hub, LOCK).as_str(), leads(&first), leads(&second)), ("first", 1.0, 0.0));
    consistently("a standby writes nothing", Duration::from_millis(500), || second.writes() == 0);

    let lists = second.lists("");
    first.process.terminate();
    assert_eq!(first.process.wait().code(), Some(0));
    eventually_eq("the standby leads", || leads(&second), 1.0);
    assert!(lists >= 6 && second.lists("") == lists, "{}", second.process.log());
    consistently("a takeover at rest writes nothing", Duration::from_millis(500), || second.writes() == 0);
    assert_eq!(hub.get(LEASE, LOCK)["spec"]["leaseTransitions"], 1);
    trial.round_trip();
}

#[test]
fn a_hung_write_does_not_keep_a_stopping_leader_from_handing_over() {
    let hub = hub();
    let mut trial = Trial::new(&hub);
    let first = Replica::start(&hub, "first", &LONG_LEASE);
    trial.begin();
    let _second = Replica::start(&hub, "second", &LONG_LEASE);
    let stop = first.proxy.stop_at_write(2);
    trial.lose_cluster();
    stop.wait_for_hits(1);
    first.process.terminate();
    assert_eq!(first.process.wait().code(), Some(0));
    trial.expect_loss();
}

#[test]
fn a_standby_completes_the_update_of_a_crashed_leader() {
    let hub = hub();
    let mut trial = Trial::new(&hub);
    let first = Replica::start(&hub, "first", &SHORT_LEASE);
    trial.begin();
    let stop = first.proxy.stop_at_write(3);
    trial.lose_cluster();
    stop.wait_for_hits(1);
    let second = Replica::start(&hub, "second", &SHORT_LEASE);
    let lists = second.lists("placementdecisions");
    first.process.kill();
    trial.expect_loss();
    assert!(second.lists("placementdecisions") > lists);
    assert_eq!(holder(&hub, LOCK), "second");
}

#[test]
fn a_new_leader_does_not_act_on_decisions_that_its_watch_has_missed() {
    let hub = hub();
    bind_all(&hub, &["apps"]);
    hub.create_all([cluster("a"), cluster("b")]);
    hub.create(placement(WEB, json!({"numberOfClusters": 1})));
    let first = Replica::start(&hub, "first", &LONG_LEASE);
    hub.expect_selected(WEB, &["a"]);
    let second = Replica::start(&hub, "second", &LONG_LEASE);
    second.proxy.inject(Rule::watches().path("/placementdecisions"), Fault::Silence).wait_for_hits(1);
    hub.taint("a", "lost");
    hub.expect_selected(WEB, &["b"]);
    hub.untaint("a");

    let watcher = hub.watch_decisions(WEB);
    first.process.terminate();
    second.process.wait_for_log("leading");
    hub.patch(PLACEMENT, WEB, json!({"spec": {"tolerations": [{"key": "any", "operator": "Exists"}]}}));
    eventually_eq("the new spec is handled", || hub.condition(WEB, SATISFIED)["observedGeneration"].clone(), 2);
    watcher.assert_safe(&["b"]);
    assert_eq!(second.proxy.requests(Rule::writes().path("/placementdecisions").path("/status")).len(), 0);
    // In the view that its watch gave it, this would change nothing.
    hub.taint("b", "lost");
    hub.expect_selected(WEB, &["a"]);
}

#[test]
fn a_new_leader_does_not_bring_back_a_cluster_whose_taint_its_watch_has_missed() {
    let hub = hub();
    bind_all(&hub, &["apps"]);
    hub.create_all([cluster("a"), cluster("b"), placement(WEB, json!({}))]);
    let first = Replica::start(&hub, "first", &LONG_LEASE);
    hub.expect_selected(WEB, &["a", "b"]);
    let second = Replica::start(&hub, "second", &LONG_LEASE);
    second.proxy.inject(Rule::watches().path("/managedclusters?"), Fault::Silence).wait_for_hits(1);
    hub.taint("a", "lost");
    hub.expect_selected(WEB, &["b"]);

    first.hand_over_to(&second);
    hub.patch(PLACEMENT, WEB, json!({"spec": {"sticky": true}}));
    eventually_eq("the new spec is handled", || hub.condition(WEB, SATISFIED)["observedGeneration"].clone(), 2);
    assert_eq!(second.proxy.requests(Rule::writes().path("/placementdecisions").path("/status")).len(), 0);
}

#[test]
fn a_write_that_neither_watch_has_shown_reaches_the_new_leader_even_if_its_reply_never_came() {
    for is_answered in [true, false] {
        let hub = hub();
        bind_all(&hub, &["apps"]);
        hub.create_all([cluster("a"), cluster("b"), placement(WEB, json!({"numberOfClusters": 1}))]);
        let first = Replica::start(&hub, "first", &LONG_LEASE);
        eventually_eq("the status", || hub.condition(WEB, SATISFIED)["status"].clone(), "True");
        let second = Replica::start(&hub, "second", &LONG_LEASE);
        for replica in [&first, &second] {
            replica.proxy.inject(Rule::watches().path("/placementdecisions"), Fault::Silence).wait_for_hits(1);
        }
        let _held = (!is_answered).then(|| first.proxy.inject(decision_writes(), Fault::HangReply));
        hub.taint("a", "lost");
        hub.expect_selected(WEB, &["b"]);

        let lists = second.lists("placementdecisions");
        first.hand_over_to(&second);
        assert!(second.lists("placementdecisions") > lists);
    }
}

#[test]
fn a_leader_frozen_past_its_lease_sends_nothing_when_it_resumes() {
    let hub = hub();
    let mut trial = Trial::new(&hub);
    let first = Replica::start(&hub, "first", &SHORT_LEASE);
    trial.begin();
    // It wakes in the middle of an update, with the reply that it was waiting for.
    let held = first.proxy.inject(decision_writes(), Fault::HangReply);
    trial.lose_cluster();
    held.wait_for_hits(1);
    first.process.freeze();
    held.lift();
    let second = Replica::start(&hub, "second", &LONG_LEASE);
    trial.expect_loss();

    let before = first.writes();
    first.process.resume();
    first.process.wait_for_log("lost the Lease");
    trial.regain_cluster();
    trial.expect_all();
    assert_eq!((first.writes(), holder(&hub, LOCK).as_str()), (before, "second"));

    // It is a standby again, and as good as any.
    second.process.terminate();
    second.process.wait();
    trial.round_trip();
}

#[test]
fn a_leader_that_cannot_renew_stops_writing_until_it_can() {
    let hub = hub();
    let mut trial = Trial::new(&hub);
    let only = Replica::start(&hub, "only", &SHORT_LEASE);
    trial.begin();
    let hang = only.proxy.inject(Rule::any().path("/leases"), Fault::Hang);
    only.process.wait_for_log("can't hold the Lease default/placement-lock");
    eventually_eq("it stops leading", || metric(&hub, &only.process, "placewright_leader"), 0.0);
    trial.lose_cluster();
    consistently("nothing is written", Duration::from_secs(1), || trial.still_has_all());
    hang.lift();
    trial.expect_loss();
}

#[test]
fn another_holder_s_duration_counts_and_its_clock_does_not() {
    let hub = hub();
    let trial = Trial::new(&hub);
    let spec =
        json!({"holderIdentity": "ocm", "leaseDurationSeconds": 3600, "renewTime": "2001-01-01T00:00:00.000000Z"});
    hub.create(object(LEASE, LOCK).with(json!({"spec": spec})));
    let ours = Replica::start(&hub, "ours", &SHORT_LEASE);
    ours.process.wait_for_log("standing by");
    consistently("it waits for longer than its own duration", Duration::from_secs(5), || ours.writes() == 0);
    assert_eq!(holder(&hub, LOCK), "ocm");

    // With --claimed-only there is a Lease apart.
    let _claimer = Replica::start(&hub, "claimer", &["--claimed-only=true", "--scheduler-name=canary"]);
    eventually_eq("the other Lease", || holder(&hub, "default/canary-lock"), "claimer");

    hub.patch(LEASE, LOCK, json!({"spec": {"leaseDurationSeconds": 1}}));
    trial.expect_all();
}

#[test]
fn deleting_the_lease_makes_no_second_leader() {
    let hub = hub();
    let mut trial = Trial::new(&hub);
    let _first = Replica::start(&hub, "first", &LONG_LEASE);
    trial.begin();
    let second = Replica::start(&hub, "second", &LONG_LEASE);
    second.process.wait_for_log("standing by");
    hub.delete(LEASE, LOCK);
    eventually_eq("the Lease is back", || holder(&hub, LOCK), "first");
    trial.round_trip();
    assert_eq!(second.proxy.requests(Rule::writes()).len(), 0);
}

#[test]
fn a_standby_that_is_ready_before_it_has_seen_the_lease_writes_nothing() {
    let hub = hub();
    let _first = Replica::start(&hub, "first", &LONG_LEASE);
    eventually_eq("the Lease is taken", || holder(&hub, LOCK), "first");
    let proxy = hub.proxy();
    let list = proxy.inject(Rule::any().path("/leases?").method("GET"), Fault::Hang);
    let second = behind(&hub, &proxy).elect().args(LONG_LEASE).start();
    list.wait_for_hits(1);
    second.wait_for_log("standing by");
    assert_eq!(proxy.requests(Rule::writes()).len(), 0);
}

#[test]
fn a_second_controller_with_a_lease_of_its_own_gives_way_until_the_first_stops() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    hub.create_all([cluster("a"), cluster("b"), placement("app/web", json!({})), binding("second", "all")]);
    let first = Replica::start(&hub, "first", &SHORT_LEASE);
    hub.expect_selected("app/web", &["a", "b"]);

    let second =
        Replica::start(&hub, "second", &[&SHORT_LEASE[..], &["--namespace=second", "--publish-scores"]].concat());
    second.process.wait_for_log("holds the Lease default/placement-lock, which is older than second/placement-lock");
    hub.taint("a", "maintenance");
    hub.expect_selected("app/web", &["b"]);
    assert_eq!(second.writes(), 0);

    first.hand_over_to(&second);
    hub.untaint("a");
    hub.expect_selected("app/web", &["a", "b"]);

    // The first one's Lease is still the older one.
    let back = Replica::start(&hub, "back", &SHORT_LEASE);
    back.process.wait_for_log("leading");
    let looks = || second.proxy.requests(Rule::reads().path("/namespaces/default/leases/")).len();
    let before = looks();
    eventually("the second has seen that", || looks() >= before + 3);
    let writes = second.writes();
    hub.taint("b", "maintenance");
    hub.expect_selected("app/web", &["a"]);
    assert_eq!(second.writes(), writes);
}
