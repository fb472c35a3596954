use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::*;

fn only_on(key: &str, cluster: &str) -> Object {
    with(one_cluster(key), json!({"predicates": [label_predicate(json!({"name": cluster}))]}))
}

/// Everything runs on `a`, and `b` has joined since.
fn fleet(hub: &Hub, placements: Vec<Object>) {
    bind_all(hub, &["app"]);
    hub.create(cluster("a").label("name", "a"));
    let count = placements.len();
    hub.create_all(placements);
    eventually_eq("the placements on a", || holders(hub, "a").len(), count);
    hub.create(cluster("b"));
}

fn holders(hub: &Hub, cluster: &str) -> Vec<String> {
    let has = |decision: &Value| decision["status"]["decisions"].to_string().contains(&format!(r#":"{cluster}""#));
    let name = |decision: Value| decision["metadata"]["ownerReferences"][0]["name"].as_str().unwrap().to_owned();
    hub.list(DECISION, "app").into_iter().filter(has).map(name).collect()
}

#[test]
fn it_says_who_stays_and_why() {
    let hub = hub();
    let _leader = leader(&hub, &[]);
    let tolerates = json!({"tolerations": [{"key": "placewright/drain", "operator": "Exists"}]});
    let placements = vec![
        with(one_cluster("app/broken"), json!({"priority": 1})),
        placement("app/daemon", json!({})),
        with(one_cluster("app/db"), json!({"sticky": true})),
        only_on("app/pinned", "a"),
        with(one_cluster("app/tolerant"), tolerates),
        one_cluster("app/web"),
    ];
    fleet(&hub, placements);
    hub.patch(PLACEMENT, "app/broken", json!({"spec": {"numberOfClusters": -1}}));
    eventually_eq("the verdict", || hub.verdict("app/broken", MISCONFIGURED), "True/Misconfigured");

    let preview = run(&hub, "drain a --dry-run");
    assert!(hub.get(CLUSTER, "a")["spec"]["taints"].is_null());
    let mut drained = run(&hub, "drain a --rate 600");
    // Their turns are a tenth of a second apart, so either write can land first.
    for moved in ["app/broken has left", "app/web has left"] {
        assert!(drained.stdout.contains(moved), "{}", drained.stdout);
        drained.stdout = drained.stdout.replace(moved, "[one of two] has left");
    }
    assert_eq!(holders(&hub, "a"), ["daemon", "db", "pinned", "tolerant"]);
    ["app/broken", "app/pinned", "app/tolerant"].iter().for_each(|key| hub.delete(PLACEMENT, key));
    let with_sticky = run(&hub, "drain a --include-sticky");
    assert_eq!((hub.selected("app/db"), hub.selected("app/daemon")), (vec!["b".into()], vec!["a".into(), "b".into()]));
    let show = |Output { code, stdout, stderr, .. }| format!("=== exit code {code:?}\n{stderr}{stdout}");
    insta::assert_snapshot!([preview, drained, with_sticky].map(show).concat());
}

#[test]
fn a_follower_moves_with_its_sticky_placement() {
    let hub = hub();
    let _leader = leader(&hub, &[]);
    let follower = with(one_cluster("app/api"), json!({"affinity": {"with": [{"placement": "db"}]}}));
    fleet(&hub, vec![with(one_cluster("app/db"), json!({"sticky": true})), follower]);
    let said = run(&hub, "drain a --include-sticky --rate 600").success();
    assert!(said.starts_with("2 placements will move, 600 a minute:\n  app/api  from a to b\n"), "{said}");
    assert_eq!(holders(&hub, "b"), ["api", "db"]);
    assert!(hub.get(PLACEMENT, "app/api")["metadata"]["annotations"].is_null());
}

#[test]
fn it_counts_placements_keeps_a_slow_rate_and_names_a_toleration_that_pins_a_tier() {
    let hub = hub();
    let _leader = leader(&hub, &[]);
    bind_all(&hub, &["app"]);
    hub.create_all(["a", "b"].map(|name| cluster(name).label("site", "primary")));
    let primary = json!({"preferences": [{"labelSelector": {"matchLabels": {"site": "primary"}}}]});
    let tolerates = json!({"tolerations": [{"key": "placewright/drain", "operator": "Exists"}]});
    hub.create_all([placement("app/web", primary.clone()), with(placement("app/tolerant", primary), tolerates)]);
    ["app/web", "app/tolerant"].iter().for_each(|key| hub.expect_selected(key, &["a", "b"]));
    hub.create(cluster("c"));
    let slow = json!({"key": "placewright/drain", "value": "0.5", "effect": "NoSelectIfNew", "timeAdded": "2026-01-01T00:00:00Z"});
    hub.patch(CLUSTER, "a", json!({"spec": {"taints": [slow]}}));

    let Output { code, stdout, .. } = run(&hub, "drain a b --dry-run");
    let expected = "\
1 placement will move, 0.5 a minute:
  app/web  from a to c
  app/web  from b to c
1 is blocked:
  app/tolerant  on a tolerates the taint
  app/tolerant  on b tolerates the taint
a already draining (dry run)
b draining (dry run)
";
    assert_eq!((code, &*stdout), (Some(1), expected));
}

#[test]
fn it_goes_on_after_a_timeout_or_a_signal() {
    let hub = hub();
    let _leader = leader(&hub, &["--overlap=1h"]);
    fleet(&hub, vec![one_cluster("app/web")]);
    let how_to_stop = "The drain goes on. To stop it: placewright uncordon a\n";
    let waited = run(&hub, "drain a --timeout 1ms");
    assert!(waited.code == Some(1) && waited.stdout.contains("yet to move: app/web"), "{waited:?}");
    assert!(waited.stdout.ends_with(how_to_stop), "{waited:?}");

    let command = hub.launch("drain", BINARY).args(["drain", "a"]).start();
    command.wait_for_log("app/web is leaving a");
    command.terminate();
    assert_eq!(command.wait().code(), Some(130));
    assert!(command.log().ends_with(how_to_stop));
    let taint = &hub.get(CLUSTER, "a")["spec"]["taints"][0];
    assert!(taint["key"] == "placewright/drain" && taint["value"] == "10" && taint["timeAdded"].is_string());
}

/// Only lower bounds of time are checked, by when the requests reached the proxy.
#[test]
fn it_keeps_its_pace_and_overlaps_when_the_leader_is_killed() {
    let (interval, overlap) = (Duration::from_millis(40), Duration::from_secs(1));
    let hub = hub();
    let proxy = hub.proxy();
    let start = || hub.controller(BINARY).kubeconfig(proxy.kubeconfig()).arg("--overlap=1s").elect().start();
    let first = start();
    let movers = (0..198).map(|number| one_cluster(&format!("app/p{number:03}")));
    let blocked = [with(one_cluster("app/db"), json!({"sticky": true})), only_on("app/pinned", "a")];
    fleet(&hub, movers.chain(blocked).collect());

    let began = Instant::now();
    let command = hub.launch("drain", BINARY).args(["drain", "a", "--rate=1500"]).start();
    eventually("half to have moved", || holders(&hub, "b").len() >= 100);
    first.kill();
    first.wait();
    let has_had_turn =
        |it: &&Value| it.to_string().contains("placewright/leaving") || it.to_string().contains(r#":"b""#);
    let before = hub.list(DECISION, "app").iter().filter(has_had_turn).count();
    // So that the next leader needn't wait for it to run out.
    hub.delete(LEASE, "default/placement-lock");
    let resumed = Instant::now();
    let _second = start();
    eventually("the drain to end", || command.exit_status());
    assert_eq!((command.wait().code(), holders(&hub, "a")), (Some(1), vec!["db".into(), "pinned".into()]));

    let (mut added, mut removed) = (BTreeMap::new(), BTreeMap::new());
    for write in proxy.requests(Rule::writes().path("/placementdecisions/").path("/status").mentions(r#":"b""#)) {
        let times = if write.body.contains(r#":"a""#) { &mut added } else { &mut removed };
        times.entry(write.path.split('?').next().unwrap().to_owned()).or_insert(write.at);
    }
    assert_eq!((added.len(), removed.len()), (198, 198));
    added.iter().for_each(|(path, at)| assert!(removed[path] >= *at + overlap, "{path} had too short an overlap"));
    let mut turns: Vec<_> = added.into_values().collect();
    turns.sort();
    for (since, turns) in [(began, &turns[..]), (resumed, turns.get(before + 5..).unwrap_or_default())] {
        (0..).zip(turns).for_each(|(turn, at)| assert!(*at >= since + interval * turn, "turn {turn} came early"));
    }
}
