//! Requests that fail on their way to the API server. Staying clusters stay, and the hub converges.

use std::time::{Duration, Instant};

use crate::support::*;
use crate::trial::*;

/// Runs a test once a controller behind a proxy has made its first decision.
fn on_trial(test: impl FnOnce(&Hub, &Trial, &Proxy, &Process)) {
    let hub = hub();
    let (mut trial, proxy) = (Trial::new(&hub), hub.proxy());
    let controller = behind(&hub, &proxy).start();
    trial.begin();
    test(&hub, &trial, &proxy, &controller);
    assert!(controller.is_running());
}

fn lists(proxy: &Proxy, plural: &str) -> usize {
    proxy.requests(Rule::reads().path(&format!("/{plural}?")).path("limit=250")).len()
}

#[test]
fn a_429_is_obeyed_for_as_long_as_it_asks() {
    on_trial(|_, trial, proxy, controller| {
        let rule = Rule::writes().path("/placementdecisions").after(1).times(1);
        proxy.inject(rule, Fault::TooManyRequests { retry_after: 2 });
        trial.lose_cluster();
        trial.expect_loss();
        let writes = proxy.requests(decision_writes());
        let refused = writes.iter().position(|write| write.fault.is_some()).unwrap();
        assert!(writes[refused + 1].at - writes[refused].at >= Duration::from_secs(2));
        controller.wait_for_log("429 Too Many Requests");
    });
}

#[test]
fn a_429_to_a_list_is_obeyed_too() {
    let hub = hub();
    let proxy = hub.proxy();
    let rule = Rule::reads().path("/managedclusters?");
    proxy.inject(rule.clone().times(1), Fault::TooManyRequests { retry_after: 2 });
    let controller = behind(&hub, &proxy).start();
    controller.wait_until_ready();
    let lists = proxy.requests(rule);
    assert!(lists[1].at - lists[0].at >= Duration::from_secs(2));
}

#[test]
fn server_errors_are_retried_counted_and_logged_once() {
    on_trial(|hub, trial, proxy, controller| {
        proxy.inject(Rule::writes().path("/placementdecisions").after(2).times(3), Fault::Status(500));
        trial.round_trip();
        assert_eq!(metric(hub, controller, "placewright_write_errors_total"), 3.0);
        let log = controller.log();
        let lines: Vec<_> = log.lines().filter(|line| line.contains("500 Internal Server Error")).collect();
        assert!(lines.len() == 1 && lines[0].contains("PlacementDecision apps/web-decision-"), "{log}");
    });
}

#[test]
fn a_404_from_a_server_that_is_starting_is_no_deletion() {
    on_trial(|_, trial, proxy, _| {
        let fault = proxy.inject(Rule::any().path("/namespaces/apps/placement").times(3), Fault::Status(404));
        let creates = || proxy.requests(decision_writes().method("POST")).len();
        let before = creates();
        trial.lose_cluster();
        trial.expect_loss();
        assert_eq!((fault.hits(), creates()), (3, before));
    });
}

#[test]
fn a_reply_may_be_lost_after_any_write() {
    on_trial(|_, trial, proxy, _| {
        for passed in 0.. {
            let fault = proxy.inject(decision_writes().after(passed).times(1), Fault::LoseReply);
            trial.round_trip();
            if fault.hits() == 0 {
                assert!(passed > 6, "a round trip took only {passed} writes");
                break;
            }
        }
    });
}

#[test]
fn hung_writes_hold_up_no_other_placement() {
    on_trial(|hub, trial, proxy, controller| {
        // One fewer than a namespace may have under way.
        let stuck: Vec<_> = (0..15).map(|n| format!("apps/stuck-{n}")).collect();
        let hang = proxy.inject(decision_writes().mentions("stuck-"), Fault::Hang);
        hub.create_all(
            stuck.iter().map(|key| placement(key, json!({"predicates": [label_predicate(json!({"a": "b"}))]}))),
        );
        hang.wait_for_hits(stuck.len());
        trial.round_trip();
        assert!(hub.decisions(&stuck[0]).is_empty());
        hang.lift();
        stuck.iter().for_each(|key| hub.expect_selected(key, &[]));
        assert!(controller.is_running());
    });
}

#[test]
fn hung_events_hold_up_no_decision() {
    on_trial(|_, trial, proxy, _| {
        let hang = proxy.inject(Rule::writes().path("/events"), Fault::Hang);
        trial.round_trip();
        hang.wait_for_hits(2);
        trial.round_trip();
    });
}

#[test]
fn an_event_says_how_many_before_it_were_left_out() {
    on_trial(|hub, trial, proxy, controller| {
        eventually("the first Event is written", || !hub.list(EVENT, "apps").is_empty());
        proxy.inject(Rule::writes().path("/events").times(1), Fault::Status(500));
        trial.lose_cluster();
        controller.wait_for_log("can't record an Event");
        trial.regain_cluster();
        let says_so = |event: &Value| event["message"].as_str().unwrap().ends_with("(1 earlier Event was left out)");
        eventually("an Event counts it", || hub.list(EVENT, "apps").iter().any(says_so));
    });
}

#[test]
fn events_get_a_small_share_of_the_writes_under_a_backlog() {
    let hub = hub();
    let proxy = hub.proxy();
    bind_all(&hub, &["apps"]);
    hub.create(cluster("a"));
    // Each has a Warning from the start.
    hub.create_all((0..60).map(|n| placement(&format!("apps/p{n}"), json!({"numberOfClusters": -1}))));
    let _controller = behind(&hub, &proxy).args(["--kube-api-qps=50", "--kube-api-burst=1"]).start();
    let writes = eventually("100 writes", || proxy.requests(Rule::writes()).get(..100).map(<[_]>::to_vec));
    let events = writes.iter().filter(|write| write.path.contains("/events")).count();
    assert!((1..=5).contains(&events), "{events} of the first 100 writes are Events");
}

#[test]
fn what_happens_while_watches_are_cut_is_not_missed() {
    on_trial(|_, trial, proxy, _| {
        let cut = proxy.inject(Rule::any().when(|request| !request.is_write()), Fault::Cut);
        cut.wait_for_hits(12);
        trial.lose_cluster();
        cut.lift();
        trial.expect_loss();
    });
}

#[test]
fn expired_watches_are_listed_again_and_change_only_what_differs() {
    on_trial(|hub, trial, proxy, _| {
        let (writes, listed) = (proxy.requests(decision_writes()).len(), lists(proxy, "placementdecisions"));
        let gone = proxy.inject(Rule::watches(), Fault::Gone);
        eventually("two more lists", || lists(proxy, "placementdecisions") >= listed + 2);
        assert_eq!(proxy.requests(decision_writes()).len(), writes);
        // Only a list can show this deletion.
        hub.delete(CLUSTER, "c000");
        trial.expect_loss();
        gone.lift();
        hub.create(cluster("c000"));
        trial.expect_all();
    });
}

#[test]
fn a_silent_watch_shows_as_stale_and_is_replaced() {
    on_trial(|hub, trial, proxy, controller| {
        proxy.inject(engine_watches().path("/managedclusters?").times(1), Fault::Silence).wait_for_hits(1);
        trial.lose_cluster();
        let staleness = || metric(hub, controller, r#"placewright_watch_staleness_seconds{kind="ManagedCluster"}"#);
        let mut longest = 0.0_f64;
        eventually("the cluster leaves", || {
            longest = longest.max(staleness());
            !trial.still_has_all()
        });
        trial.expect_loss();
        assert!(staleness() < longest, "the staleness stayed at {longest}");
    });
}

#[test]
fn a_crash_at_any_write_of_an_update_is_repaired() {
    let hub = hub();
    let mut trial = Trial::new(&hub);
    let mut proxy = hub.proxy();
    let mut controller = behind(&hub, &proxy).start();
    trial.begin();
    for write in 1.. {
        let stop = proxy.stop_at_write(write);
        trial.lose_cluster();
        let done = || hub.get(PLACEMENT, WEB)["status"]["numberOfSelectedClusters"] == 6;
        eventually("the update stops or ends", || stop.hits() > 0 || done());
        if stop.hits() == 0 {
            assert!(write > 3, "the update took only {} writes", write - 1);
            break;
        }
        controller.kill();
        proxy = hub.proxy();
        controller = behind(&hub, &proxy).start();
        trial.expect_loss();
        trial.regain_cluster();
        trial.expect_all();
    }
}

#[test]
fn the_rate_cap_covers_decisions_and_events() {
    let hub = hub();
    let (trial, proxy) = (Trial::new(&hub), hub.proxy());
    let start = Instant::now();
    let _controller = behind(&hub, &proxy).args(["--kube-api-qps=4", "--kube-api-burst=2"]).start();
    trial.expect_all();
    eventually("the Event is written", || !hub.list(EVENT, "apps").is_empty());
    let writes = proxy.requests(Rule::writes());
    for (earlier, write) in writes.iter().enumerate().skip(2) {
        assert!(write.at - start >= Duration::from_millis(250) * (earlier as u32 - 1), "write {earlier} came early");
    }
}

#[test]
fn a_namespace_whose_writes_hang_has_few_under_way_and_delays_no_other() {
    let hub = hub();
    bind_all(&hub, &["stuck", "app"]);
    hub.create_all([cluster("a"), cluster("b"), placement("app/web", json!({}))]);
    hub.create_all((0..100).map(|number| placement(&format!("stuck/p{number}"), json!({}))));
    let proxy = hub.proxy();
    let of_stuck = || Rule::writes().path("/namespaces/stuck/placementdecisions");
    proxy.inject(of_stuck(), Fault::Hang);
    let _controller = behind(&hub, &proxy).start();
    hub.expect_selected("app/web", &["a", "b"]);
    hub.taint("a", "maintenance");
    hub.expect_selected("app/web", &["b"]);
    consistently("16 hang, and no more", Duration::from_secs(2), || proxy.requests(of_stuck()).len() == 16);
}
