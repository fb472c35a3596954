//! What decisions hold, how they change, and that nothing is written at rest.

use super::*;
use crate::trial::behind;

fn groups(size: Value, named: &[(&str, &str)]) -> Value {
    let group = |&(name, wave): &(&str, &str)| json!({"groupName": name, "groupClusterSelector": {"labelSelector": {"matchLabels": {"wave": wave}}}});
    let named: Vec<_> = named.iter().map(group).collect();
    json!({"decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": size, "decisionGroups": named}}})
}

#[test]
fn decisions_are_sorted_scored_grouped_and_owned() {
    let hub = hub();
    scored_fleet(&hub, &[("a", -5), ("b", 0), ("c", 40), ("d", 40), ("e", 90)]);
    hub.patch(CLUSTER, "b", json!({"metadata": {"labels": {"wave": "1"}}}));
    let with_steady = [addon_prioritizer("usage", "free", 2), builtin_prioritizer("Steady", 3)];
    hub.create_all([
        by_free("app/plain", json!({"numberOfClusters": 2})),
        by_free("app/ranked", json!({"sortBy": "Score"})),
        placement("app/scored", json!({"publishScores": true, "prioritizerPolicy": {"configurations": with_steady}})),
        by_free("app/waves", groups(json!("50%"), &[("nobody", "0"), ("canary", "1")]))
            .with(json!({"spec": {"sortBy": "Score"}})),
        placement("app/none", json!({"numberOfClusters": 0})),
    ]);
    let _controller = controller(&hub, &[]);

    expect_entries(&hub, "app/plain", &["c", "e"]);
    expect_entries(&hub, "app/ranked", &["e=90", "c=40", "d=40", "b=0", "a=-5"]);
    expect_entries(&hub, "app/scored", &["a=-10", "b=0", "c=80", "d=80", "e=180"]);
    expect_objects(&hub, "app/waves", &["0 canary: b", "1 : e c d", "2 : a"]);
    expect_verdict(&hub, "app/none", SATISFIED, "False/NoManagedClusterMatched");
    assert_eq!(hub.get(DECISION, "app/none-decision-1")["status"], json!({"decisions": []}));

    let object = hub.get(DECISION, "app/plain-decision-1");
    let entries = json!([{"clusterName": "c", "reason": ""}, {"clusterName": "e", "reason": ""}]);
    assert_eq!(object["status"]["decisions"], entries);
    let owner = &object["metadata"]["ownerReferences"][0];
    assert_eq!(owner["uid"], hub.get(PLACEMENT, "app/plain")["metadata"]["uid"]);
    assert_eq!((&owner["kind"], &owner["controller"]), (&json!("Placement"), &json!(true)));

    expect_verdict(&hub, "app/waves", SATISFIED, ALL_SCHEDULED);
    let status = hub.get(PLACEMENT, "app/waves")["status"].take();
    let group = |index: usize, name: &str, count: usize| {
        let decisions = [format!("waves-decision-{}", index + 1)];
        json!({"decisionGroupIndex": index, "decisionGroupName": name, "clusterCount": count, "decisions": decisions})
    };
    assert_eq!(status["decisionGroups"], json!([group(0, "canary", 1), group(1, "", 3), group(2, "", 1)]));
    assert_eq!(status["numberOfSelectedClusters"], 5);
    assert!(status["lastScoreUpdateTime"].is_string(), "{status}");
}

#[test]
fn a_watcher_of_250_clusters_never_sees_a_bad_state() {
    const BIG: &str = "app/big";
    let hub = hub();
    bind_all(&hub, &["app"]);
    let wave = |number: usize| if number.is_multiple_of(5) { "1" } else { "2" };
    let names = cluster_names(0..250);
    hub.create_all(names.iter().enumerate().map(|(number, name)| cluster(name).label("wave", wave(number))));
    hub.create(placement(BIG, json!({})));
    let _controller = controller(&hub, &[UNPACED]);
    let expect_shape = |shape: &[(usize, &str, usize)]| {
        let expected: Vec<_> =
            shape.iter().map(|&(index, name, count)| (Some(index), name.to_owned(), count)).collect();
        let describe = |object: Decision| (object.group_index, object.group_name, object.entries.len());
        // Halfway through an update the sizes can be right already, with one cluster in two objects.
        let shape = || {
            let state = hub.decision_state(BIG);
            (state.doubled(), state.objects.into_iter().map(describe).collect::<Vec<_>>())
        };
        eventually_eq(BIG, shape, (Vec::new(), expected));
    };
    expect_shape(&[(0, "", 100), (0, "", 100), (0, "", 50)]);
    let watcher = hub.watch_decisions(BIG);
    let expect_shape = |shape: &[(usize, &str, usize)]| {
        expect_shape(shape);
        watcher.assert_safe(&names.iter().filter(|name| *name != "c001").collect::<Vec<_>>());
    };

    // A name that sorts first pushes one cluster over each border between objects.
    hub.create(cluster("a"));
    expect_shape(&[(0, "", 100), (0, "", 100), (0, "", 51)]);
    hub.delete(CLUSTER, "a");
    hub.taint("c001", "lost");
    expect_shape(&[(0, "", 100), (0, "", 100), (0, "", 49)]);
    respecify(&hub, BIG, groups(json!(60), &[]));
    expect_shape(&[(0, "", 60), (1, "", 60), (2, "", 60), (3, "", 60), (4, "", 9)]);
    respecify(&hub, BIG, groups(json!(150), &[("canary", "1"), ("main", "2")]));
    expect_shape(&[(0, "canary", 50), (1, "main", 100), (1, "main", 50), (2, "main", 49)]);
    respecify(&hub, BIG, groups(json!("100%"), &[("early", "2"), ("late", "1")]));
    expect_shape(&[(0, "early", 100), (0, "early", 99), (1, "late", 50)]);
    hub.untaint("c001");
    expect_shape(&[(0, "early", 100), (0, "early", 100), (1, "late", 50)]);
    respecify(&hub, BIG, groups(json!("100%"), &[("late", "2"), ("early", "1")]));
    expect_shape(&[(0, "late", 100), (0, "late", 100), (1, "early", 50)]);

    expect_event(&hub, BIG, "Normal DecisionCreate: Added c000, c001,");
    let events = events(&hub, BIG);
    let message = events[0].split_once(": ").unwrap().1;
    assert!(message.len() <= 1024 && message.ends_with(" more (the first decision)"), "{message}");
}

#[test]
fn a_restart_writes_nothing_and_an_empty_cluster_moves_nothing() {
    stays_at_rest(&hub(), &["b=30", "c=20", "a=10"]);
}

#[test]
fn fields_that_an_older_crd_drops_are_not_written_again() {
    let hub = bare_hub();
    let mut crds = read_manifests(&repository("crds")).unwrap();
    let mut drop_fields = |kind: &str, parent: &str, is_new: fn(&str, &Value) -> bool| {
        let crd = crds.iter_mut().find(|crd| crd["spec"]["names"]["kind"] == kind).unwrap();
        let pointer = format!("/spec/versions/0/schema/openAPIV3Schema/properties/{parent}/properties");
        let fields = crd.pointer_mut(&pointer).unwrap().as_object_mut().unwrap();
        let before = fields.len();
        fields.retain(|name, schema| !is_new(name, schema));
        assert!(fields.len() < before, "{kind} has nothing to drop in {parent}");
    };
    drop_fields("Placement", "spec", |name, _| ["sortBy", "scoreRateLimit"].contains(&name));
    drop_fields("Placement", "spec", |_, schema| schema["description"].to_string().contains("Placewright extension"));
    drop_fields("Placement", "status", |name, _| name == "lastScoreUpdateTime");
    drop_fields("PlacementDecision", "status/properties/decisions/items", |name, _| name == "score");
    let file = hub.unique_path("crds");
    std::fs::write(&file, crds.iter().map(|crd| format!("---\n{crd}\n")).collect::<String>()).unwrap();
    hub.install_crds(file);

    stays_at_rest(&hub, &["b", "c", "a"]);
}

/// `ranked` is what a placement that sorts by score shows on this hub.
fn stays_at_rest(hub: &Hub, ranked: &[&str]) {
    scored_fleet(hub, &[("a", 10), ("b", 30), ("c", 20)]);
    let extended = |key: &str, spec: &str| by_free(key, json!({})).annotation("placewright/spec", spec);
    let mut placements = vec![
        placement("app/all", groups(json!(2), &[])).annotation("placewright/rebalance", "1"),
        extended("app/ranked", "{sortBy: Score, scoreRateLimit: 0s, requireScores: true}"),
        extended("app/keyed", "{exclusiveKeys: [port], numberOfClusters: 1, publishScores: true}"),
    ];
    placements.extend((0..6).map(|n| placement(&format!("app/one-{n}"), json!({"numberOfClusters": 1}))));
    hub.create_all(&placements);
    hub.create(extended("app/typo", "stiky: true"));
    let first = controller(hub, &["--record=false"]);
    for placement in &placements {
        expect_verdict(hub, &key_of(&placement.0), SATISFIED, ALL_SCHEDULED);
    }
    expect_verdict(hub, "app/typo", MISCONFIGURED, "True/Misconfigured");
    expect_entries(hub, "app/ranked", ranked);
    let homes = || (0..6).flat_map(|n| hub.selected(&format!("app/one-{n}"))).collect::<Vec<_>>();
    let before = homes();
    assert!(["a", "b", "c"].iter().all(|name| before.iter().any(|home| home == name)), "Balance spreads: {before:?}");
    first.kill();

    let proxy = hub.proxy();
    let second = behind(hub, &proxy).arg(UNPACED).start();
    second.wait_until_ready();
    expect_metric(hub, &second, "placements", 10);
    expect_metric(hub, &second, "placements_misconfigured", 1);
    expect_metric(hub, &second, "queue_depth", 0);
    let writes_to = |part: &str| {
        let writes = proxy.requests(Rule::writes().path(part));
        if writes.is_empty() { Ok(()) } else { Err(writes) }
    };
    consistently("nothing is written", A_MOMENT, || writes_to("/namespaces/"));

    hub.create(cluster("empty"));
    hub.expect_selected("app/all", &["a", "b", "c", "empty"]);
    consistently("no workload moves", A_MOMENT, || writes_to("/one-"));
    assert_eq!(homes(), before);
}
