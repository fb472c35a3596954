//! Moves that wait for consumers' reports. No controller here has a flag.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::support::*;

const WEB: &str = "app/web";

fn hub_with_reports() -> PooledHub<'static> {
    let hub = hub();
    hub.install_consumer_crds().unwrap();
    bind_all(&hub, &["app"]);
    hub.create(cluster("a"));
    hub
}

fn leader(hub: &Hub) -> Process {
    let leader = hub.controller(BINARY).elect().start();
    leader.wait_for_log("leading");
    leader
}

fn run(hub: &Hub, words: &str) -> Output {
    hub.run(BINARY, words.split(' '), "")
}

fn one_cluster(key: &str, more: Value) -> Object {
    placement(key, json!({"numberOfClusters": 1})).with(json!({"spec": more}))
}

#[track_caller]
fn expect_metric(hub: &Hub, controller: &Process, line: &str) {
    eventually(line, || {
        let page = controller.https().with_token(hub.admin_token()).get("/metrics").unwrap().text;
        page.lines().any(|it| it == line)
    });
}

fn healthy(hub: &Hub) -> Vec<String> {
    let all = hub.list(APPLICATION, "").into_iter().filter(|it| it["status"]["health"]["status"] == "Healthy");
    all.map(|it| it["metadata"]["labels"]["placewright/cluster"].as_str().unwrap().to_owned()).collect()
}

/// `web` runs on `a`, and `b` has joined since.
fn run_web_on_a(hub: &Hub, controller: &Process, report: Object, more: Value) {
    hub.create(one_cluster(WEB, more));
    hub.expect_selected(WEB, &["a"]);
    hub.create_all([cluster("b"), report]);
    expect_metric(hub, controller, "placewright_reports 1");
}

fn begin_drain(hub: &Hub, cluster: &str) {
    hub.patch(CLUSTER, cluster, json!({"spec": {"taints": [taint("placewright/drain", "NoSelectIfNew")]}}));
}

#[test]
fn a_drain_of_a_hundred_passes_over_a_broken_cluster_and_leaves_none_short() {
    let hub = hub_with_reports();
    let (controller, _stand_in) = (leader(&hub), hub.start_argo_stand_in(Duration::ZERO).unwrap());
    let patience = json!({"moves": {"readyWithin": "15s"}});
    hub.create_all((0..100).map(|number| one_cluster(&format!("app/p{number:02}"), patience.clone())));
    eventually_eq("the healthy copies", || healthy(&hub), ["a"; 100]);
    expect_metric(&hub, &controller, "placewright_reports 100");
    hub.create_all([cluster("broken").label(BROKEN_LABEL, "true"), cluster("sound")]);

    // Both kinds are in one etcd, so their versions put all changes in order.
    let changes = Arc::new(Mutex::new(BTreeMap::new()));
    let _watches = [DECISION, APPLICATION].map(|kind| {
        let changes = Arc::clone(&changes);
        let note = move |change: Change<Value>, _| {
            let (objects, exists) = match change {
                Change::Listed(objects) => (objects, true),
                Change::Applied(object) => (vec![object], true),
                Change::Deleted(object) => (vec![object], false),
            };
            let version = |it: &Value| it["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap();
            changes.lock().unwrap().extend(objects.into_iter().map(|it| (version(&it), (it, exists))));
        };
        hub.watch(&kind.collection("app"), note).unwrap()
    });

    let said = run(&hub, "drain a --rate 3000").success();
    assert!(said.starts_with("100 placements will move") && said.ends_with("Drained.\n"), "{said}");
    assert!(!said.contains("will lose the old copy"), "{said}");
    eventually_eq("the healthy copies", || healthy(&hub), ["sound"; 100]);
    let status = run(&hub, "status").stdout;
    assert!(status.contains("Check broken: ") && status.contains("didn't run there"), "{status}");

    eventually("the watches have caught up", || {
        let (mut published, mut ready, mut has_run) = (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
        for (object, exists) in changes.lock().unwrap().values() {
            let name = object["metadata"]["name"].as_str().unwrap();
            let placement = &name[..3];
            if object["kind"] == DECISION.name {
                let entries = object["status"]["decisions"].as_array().unwrap().iter();
                let copies = entries.map(|it| format!("{placement}-{}", it["clusterName"].as_str().unwrap()));
                published.insert(placement.to_owned(), Vec::from_iter(copies));
            } else if *exists && object["status"]["health"]["status"] == "Healthy" {
                ready.insert(name.to_owned());
            } else {
                ready.remove(name);
            }
            let runs = published.get(placement).is_some_and(|copies| copies.iter().any(|it| ready.contains(it)));
            assert!(runs || !has_run.contains(placement), "{placement} is short after {object}");
            has_run.extend(runs.then(|| placement.to_owned()));
        }
        has_run.len() == 100 && published.iter().all(|(name, copies)| *copies == [format!("{name}-sound")])
    });
}

#[test]
fn a_wait_shows_everywhere_outlasts_a_restart_and_ends_on_approval() {
    let hub = hub_with_reports();
    let first = leader(&hub);
    run_web_on_a(&hub, &first, application(WEB, "a", "Healthy"), json!({}));
    hub.create(application(WEB, "b", "Progressing"));
    let waited = run(&hub, "drain a --timeout 1ms");
    assert!(waited.code == Some(1) && waited.stdout.contains("yet to move: app/web"), "{waited:?}");
    eventually_eq("the hold", || hub.verdict(WEB, HELD), "True/NotReady");

    first.terminate();
    first.wait();
    hub.delete(APPLICATION, "app/web-a");
    hub.delete(APPLICATION, "app/web-b");
    let second = leader(&hub);
    expect_metric(&hub, &second, r#"placewright_holds{reason="NotReady"} 1"#);
    assert_eq!(hub.selected(WEB), ["a", "b"]);
    for (command, words) in
        [("status", "Waiting for new copies to be ready: app/web"), ("explain app/web", "Keeping a until b is ready")]
    {
        let said = run(&hub, command).stdout;
        assert!(said.contains(words), "{said}");
    }
    eventually("the hold has its token", || hub.condition(WEB, HELD).to_string().contains("placewright/approve="));
    run(&hub, "approve -A --yes").result().ok();
    assert!(hub.get(PLACEMENT, WEB)["metadata"]["annotations"].is_null());
    run(&hub, "approve app/web --yes").success();
    hub.expect_selected(WEB, &["b"]);
}

#[test]
fn a_manifest_work_counts_only_at_its_current_generation() {
    let condition = |type_: &str, status: &str, generation: u32| {
        json!({"type": type_, "status": status, "observedGeneration": generation, "reason": "Test", "message": "",
            "lastTransitionTime": seconds_from_now(0)})
    };
    let status = |generation, progressing| {
        let all = [("Applied", "True"), ("Available", "True"), ("Progressing", progressing)];
        json!({"conditions": all.map(|(type_, status)| condition(type_, status, generation))})
    };
    let work = |cluster: &str, status: Value| {
        object(MANIFEST_WORK, &format!("{cluster}/web"))
            .label("work.open-cluster-management.io/placementname", "web")
            .label("work.open-cluster-management.io/manifestworkreplicaset", "app.web")
            .with(json!({"spec": {}, "status": status}))
    };
    let hub = hub_with_reports();
    let controller = leader(&hub);
    run_web_on_a(&hub, &controller, work("a", status(1, "False")), json!({}));
    begin_drain(&hub, "a");
    eventually_eq("the hold", || hub.verdict(WEB, HELD), "True/NotReady");

    hub.create(work("b", status(1, "True")));
    hub.patch(MANIFEST_WORK, "b/web", json!({"spec": {"deleteOption": {"propagationPolicy": "Orphan"}}}));
    hub.patch_status(MANIFEST_WORK, "b/web", status(1, "False"));
    // Once this has been read, so has all before it.
    hub.create(work("elsewhere", status(1, "False")));
    expect_metric(&hub, &controller, "placewright_reports 3");
    expect_metric(&hub, &controller, "placewright_leaving_clusters 1");
    hub.patch_status(MANIFEST_WORK, "b/web", status(2, "False"));
    hub.expect_selected(WEB, &["b"]);
}

#[test]
fn a_drain_names_the_gaps_beforehand_and_fails_for_what_never_starts() {
    let hub = hub_with_reports();
    let controller = leader(&hub);
    hub.create(one_cluster("app/silent", json!({})));
    hub.expect_selected("app/silent", &["a"]);
    let never_twice = json!({"moves": {"overlap": "0s", "readyWithin": "1s"}});
    run_web_on_a(&hub, &controller, application(WEB, "a", "Healthy"), never_twice);
    let Output { code, stdout, .. } = run(&hub, "drain a --rate 600");
    for words in [
        "1 will lose the old copy before the new one runs: app/silent\n  Nothing reports on them",
        "1 will lose the old copy before the new one runs: app/web\n  They have moves.overlap: 0s",
        "All that can move has moved.\n1 is not ready:\n  app/web  on b\n",
    ] {
        assert!(stdout.contains(words), "{stdout}");
    }
    assert_eq!(code, Some(1));
}

#[test]
fn a_cluster_that_is_given_up_is_in_the_history_and_the_metrics() {
    let hub = hub_with_reports();
    let controller = leader(&hub);
    run_web_on_a(&hub, &controller, application(WEB, "a", "Healthy"), json!({"moves": {"readyWithin": "1s"}}));
    let Output { code, stdout, .. } = run(&hub, "drain a");
    assert!(code == Some(1) && stdout.contains("1 is blocked"), "{stdout}");
    assert_eq!(hub.selected(WEB), ["a"]);
    expect_metric(&hub, &controller, "placewright_given_up_clusters 1");
    for (command, words) in [("history app/web", "ready"), ("status", "app/web has given up on b")] {
        eventually(command, || {
            Some(run(&hub, command).stdout).filter(|said| !said.contains(words)).map_or(Ok(()), Err)
        });
    }
}

#[test]
fn without_the_kind_or_the_right_it_says_so_once_and_moves_as_ever() {
    let hub = hub_with_reports();
    hub.delete(CRD, "manifestworks.work.open-cluster-management.io");
    let proxy = hub.proxy();
    let refusal = proxy.inject(Rule::any().path("/applications"), Fault::Status(403));
    let controller = hub.controller(BINARY).kubeconfig(proxy.kubeconfig()).start();
    hub.create_all([one_cluster(WEB, json!({})), application(WEB, "a", "Healthy")]);
    hub.expect_selected(WEB, &["a"]);
    hub.create(cluster("b"));
    begin_drain(&hub, "a");
    hub.expect_selected(WEB, &["b"]);

    refusal.lift();
    expect_metric(&hub, &controller, "placewright_reports 1");
    assert_eq!(controller.log().matches("the right to list and watch them is missing").count(), 1);
}
