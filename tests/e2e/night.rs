//! `history --summary` and `plan --without-each`: what happened last night, and what a night could bring.

use crate::status::from_files;
use crate::support::*;

const EU: [&str; 3] = ["eu-1", "eu-2", "eu-3"];

fn in_region(region: &str, number: usize) -> Value {
    json!({"numberOfClusters": number, "predicates": [label_predicate(json!({"region": region}))]})
}

pub fn fleet() -> Vec<Object> {
    let names = EU.into_iter().chain(["us-1", "us-2", "us-3", "ap-1", "ap-2"]);
    let prefers_eu = json!([{"labelSelector": {"matchLabels": {"region": "eu"}}}]);
    let replicas = json!({"total": 12, "requests": {"cpu": "4"}});
    let others = [
        selector_set("all", json!({})),
        binding("shop", "all"),
        placement("shop/everywhere", json!({})),
        placement("shop/wide", json!({"numberOfClusters": 8, "resourceRequests": {"cpu": "8"}})),
        placement("shop/web", json!({"numberOfClusters": 2, "preferences": prefers_eu, "replicas": replicas})),
        placement("shop/reports", in_region("us", 1)),
        placement("shop/api", in_region("ap", 1)),
    ];
    let available = json!({"status": {"conditions": [{
        "type": "ManagedClusterConditionAvailable", "status": "True", "reason": "Renewed", "message": "",
        "lastTransitionTime": "2020-01-01T00:00:00Z",
    }]}});
    let member =
        |name: &str| cluster(name).label("region", &name[..2]).allocatable("cpu", "40").with(available.clone());
    names.map(member).chain(others).collect()
}

/// A region is lost and comes back, a cluster is drained, and a typo is held.
pub fn stage_a_night(hub: &Hub) -> String {
    let count = |key: &str| hub.selected(key).len();
    let in_eu = || hub.selected("shop/web").iter().filter(|it| it.starts_with("eu")).count();
    let standing = || [count("shop/everywhere"), count("shop/wide"), count("shop/web"), in_eu()];
    eventually_eq("the first decisions", standing, [8, 8, 2, 2]);
    let past_its_grace =
        Object(taint(&format!("{GROUP}/unreachable"), "NoSelect")).with(json!({"timeAdded": seconds_from_now(-200)}));
    EU.iter().for_each(|name| _ = hub.patch(CLUSTER, name, json!({"spec": {"taints": [past_its_grace]}})));
    eventually_eq("the failover", standing, [5, 5, 2, 0]);
    EU.iter().for_each(|name| hub.untaint(name));
    eventually_eq("the return", standing, [8, 8, 2, 2]);

    let drained = eventually("a cluster to drain", || hub.selected("shop/reports").pop());
    hub.patch(CLUSTER, &drained, json!({"spec": {"taints": [taint("placewright/drain", "NoSelectIfNew")]}}));
    eventually("the drain", || !hub.selected("shop/reports").contains(&drained));
    hub.patch(PLACEMENT, "shop/api", json!({"spec": in_region("pa", 1)}));
    eventually_eq("the hold", || hub.verdict("shop/api", HELD), "True/TooManyRemovals");
    drained
}

fn messages(summary: &str) -> Vec<String> {
    let summary: Value = serde_json::from_str(summary).unwrap();
    summary["incidents"].as_array().unwrap().iter().map(|it| it["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_summary_of_a_night_has_its_incidents_and_no_others() {
    let hub = hub();
    hub.create_all(fleet());
    let controller = controller(&hub, &[]);
    let drained = stage_a_night(&hub);
    controller.terminate();
    controller.wait();

    let mut found = messages(&hub.run(BINARY, ["history", "--summary", "--since=12h", "-o=json"], "").success());
    found.sort();
    let expected = [
        "3 clusters in region eu became unreachable: 1 moved, 1 had nowhere to go, 1 shrank",
        "3 clusters in region eu came back: 1 moved, 2 gained clusters",
        "shop/api was held for approval, which is still awaited",
        &format!("{drained} was drained: 1 moved"),
    ];
    assert_eq!(found, expected);
    let of_one = hub.run(BINARY, ["history", "--summary", "shop/reports", "-o=json"], "").success();
    assert_eq!(messages(&of_one), expected[3..]);
}

fn on_files(objects: &[Object], words: &str) -> String {
    let Output { code, stdout, stderr, .. } = from_files(objects, words);
    format!("=== {words}: exit code {code:?}\n{stderr}{stdout}")
}

#[test]
fn updates_become_incidents_by_time_and_cause() {
    // Each update is its time, and then its changes, as in `-a:Tainted`.
    let record = |name: &str, updates: &[&str], first: Value| {
        let entry = |update: &&str| {
            let (time, changes) = update.split_once(' ').unwrap();
            let with_sign = |sign| {
                let changes = changes.split(' ').filter_map(|it| it.strip_prefix(sign)?.split_once(':'));
                Value::from_iter(
                    changes.map(|(cluster, code)| json!({"clusters": [cluster], "code": code, "words": code})),
                )
            };
            json!({"time": format!("2026-03-01T{time}:00Z"), "added": with_sign('+'), "removed": with_sign('-')})
        };
        let mut entries: Vec<_> = updates.iter().map(entry).collect();
        json_patch::merge(&mut entries[0], &first);
        object(DECISION, &format!("shop/{name}-decision-1"))
            .label(&format!("{GROUP}/placement"), name)
            .annotation("placewright/history", &json!(entries).to_string())
    };
    let objects = [
        record("overlapping", &["01:00 +b:Replacement", "01:20 -a:Drained"], json!({})),
        record("at-once", &["01:08 +b:Replacement -a:Drained", "05:00 +a:Replacement -b:Outranked"], json!({})),
        record("replaced-later", &["02:00 -c:Tainted", "02:01 +d:Replacement"], json!({"short": true})),
        record("stranded", &["02:30 -c:Tainted"], json!({"short": true, "dropped": 3})),
        record("scaled", &["03:00 ", "06:00 +e:Replacement"], json!({"replicas": {"from": 2, "to": 9}})),
        record("overtaken", &["07:00 +g:Replacement", "07:02 -f:ClusterDeleted", "11:00 -g:Edited"], json!({})),
        record("large", &["08:00 -h:ClusterDeleted"], json!({"more": 120})),
        record("new", &["04:00 +a:FirstDecision"], json!({})),
    ];
    let views = ["history --summary", "history --summary --cluster c -o yaml", "history stranded", "history scaled"];
    insta::assert_snapshot!(views.map(|words| on_files(&objects, words)).concat());
}

#[test]
fn the_loss_of_each_region_is_rehearsed() {
    let objects: Vec<_> = fleet().into_iter().chain([cluster("lab").taint("lab", "NoSelect")]).collect();
    let views = [
        "plan --without-each region",
        "plan --without-each region --fail-on emptied,removals=7",
        "plan --without-each region --without-selector region=us -o yaml",
        "plan --without-each region --without us-1 --fail-on emptied",
        "plan --without-each region --fail-on held",
        "plan --without-each regoin",
    ];
    insta::assert_snapshot!(views.map(|words| on_files(&objects, words)).concat());
}

#[test]
fn only_replicas_on_healthy_clusters_survive_a_loss() {
    let outcome_without_eu = |us: Object, web: Object, others: Vec<Object>| {
        let fleet = [selector_set("all", json!({})), binding("shop", "all"), cluster("eu-1").label("region", "eu")];
        let objects = Vec::from_iter(fleet.into_iter().chain([us.label("region", "us"), web]).chain(others));
        let output = on_files(&objects, "plan --without-each region -o json");
        let answer: Value = serde_json::from_str(&output[output.find('{').unwrap()..]).unwrap();
        answer["values"][0]["placements"][0]["outcome"].clone()
    };
    let dead = || cluster("us-1").taint(&format!("{GROUP}/unreachable"), "NoSelect");
    let tolerant =
        |number| placement("shop/web", json!({"numberOfClusters": number, "tolerations": [{"operator": "Exists"}]}));
    assert_eq!(outcome_without_eu(cluster("us-1"), tolerant(1), vec![]), "moves");
    assert_eq!(outcome_without_eu(dead(), tolerant(1), vec![]), "emptied");
    assert_eq!(outcome_without_eu(dead(), tolerant(2), vec![]), "emptied");

    let capped = |most: u32| {
        let max = format!("managedCluster.metadata.name == 'us-1' ? {most} : 5");
        placement("shop/web", json!({"replicas": {"total": 5, "max": max}}))
    };
    for (most, outcome) in [(0, "emptied"), (4, "short"), (5, "shrinks")] {
        assert_eq!(outcome_without_eu(cluster("us-1"), capped(most), vec![]), outcome);
    }

    let entries = ["eu-1", "us-1"].map(|name| json!({"clusterName": name, "reason": ""}));
    let decision = object(DECISION, "shop/web-decision-1").label(&format!("{GROUP}/placement"), "web");
    let unmanaged = placement("shop/web", json!({})).annotation(DISABLE, "true");
    let decisions = vec![decision.with(json!({"status": {"decisions": entries}}))];
    assert_eq!(outcome_without_eu(cluster("us-1"), unmanaged, decisions), "short");
}

#[test]
fn a_row_agrees_with_the_plan_for_that_region_alone() {
    let hub = hub();
    hub.create_all(fleet());
    let _controller = controller(&hub, &[]);
    eventually("the hub is at rest", || hub.run(BINARY, ["plan", "--live"], "").code == Some(0));
    let plan = |flags: &[&str]| {
        serde_json::from_str::<Value>(&hub.run(BINARY, [&["plan", "--live"], flags].concat(), "").stdout).unwrap()
    };
    let each = plan(&["--without-each=region", "-o=json"]);
    assert_eq!(each["values"].as_array().unwrap().len(), 3);
    for row in each["values"].as_array().unwrap() {
        let alone =
            plan(&["--without-selector", &format!("region={}", row["value"].as_str().unwrap()), "-o=diff-json"]);
        let clusters =
            |moves: &Value| Value::from_iter(moves.as_array().unwrap().iter().map(|it| it["cluster"].clone()));
        let reviews = alone["placements"].as_array().unwrap().iter().filter(|it| it["action"] != "none");
        let mut expected: Vec<_> = reviews
            .map(|it| json!([it["placement"], clusters(&it["removed"]), clusters(&it["added"])]).to_string())
            .collect();
        let impacts = row["placements"].as_array().unwrap().iter();
        let mut found: Vec<_> =
            impacts.map(|it| json!([it["placement"], it["lost"], it["gained"]]).to_string()).collect();
        [&mut expected, &mut found].into_iter().for_each(|list| list.sort());
        assert_eq!(found, expected, "without {}", row["value"]);
    }
}
