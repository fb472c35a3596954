//! A hub that an earlier release wrote: its decisions stand, and the commands and routes answer as they did.

use std::collections::BTreeMap;
use std::time::Duration;

use super::*;
use crate::settings::SETTINGS;
use crate::trial::metric;

/// In an order in which they can be restored.
const KINDS: [Kind; 6] = [CLUSTER, SET, BINDING, SCORE, PLACEMENT, DECISION];
/// What releases before 0.2.0 stored in place of `placewright/state`.
const EARLIER_STATE: [&str; 3] = ["placewright/granted", "placewright/held", "placewright/strategy"];
/// Fields whose text is for people, or differs from run to run.
const FREE_TEXT: [&str; 11] = [
    "message",
    "found",
    "hints",
    "misconfiguration",
    "error",
    "uid",
    "lastTransitionTime",
    "lastScoreUpdateTime",
    "time",
    "since",
    "words",
];

fn wait_until_at_rest(hub: &Hub, controller: &Process) {
    controller.wait_until_ready();
    let gauges = || {
        ["placements", "queue_depth", "updates_held"]
            .map(|name| metric(hub, controller, &format!("placewright_{name}")))
    };
    eventually_eq("the controller's gauges", gauges, [hub.list(PLACEMENT, "").len() as f64, 0.0, 0.0]);
}

fn hold_some_edits(hub: &Hub) {
    let of_env = |env: &str| json!({"predicates": [label_predicate(json!({"env": env}))]});
    for (key, spec, reason) in [
        ("shop/guarded", of_env("prd"), "True/TooManyRemovals"),
        ("shop/overlapping", of_env("staging"), "True/Overlapping"),
        ("sale/frozen", json!({"numberOfClusters": 1}), "True/Frozen"),
    ] {
        hub.patch(PLACEMENT, key, json!({"spec": spec}));
        eventually_eq("the hold", || hub.verdict(key, HELD), reason);
    }
}

fn is_recorded(decision: &Value) -> bool {
    let recorded = decision["metadata"]["annotations"]["placewright/clusters"].as_str();
    let mut entries = items(&decision["status"]["decisions"]);
    recorded.is_some_and(|recorded| entries.all(|entry| recorded.contains(&entry["clusterName"].to_string())))
}

/// Ends in decisions that only their history explains, so a controller that misreads a record would change them.
fn record(release: &Path) {
    let hub = hub();
    hub.apply_path(repository("examples"));
    hub.apply_path(repository("tests/e2e/compatibility/scenario.yaml"));
    hub.apply_path(repository("tests/e2e/compatibility/holds.yaml"));
    let controller = hub.controller(binary()).start();
    eventually_eq("the clusters", || hub.selected("ml/granted").len() + hub.selected("shop/rebalanced").len(), 3);
    wait_until_at_rest(&hub, &controller);
    for name in [hub.selected("ml/granted"), hub.selected("shop/rebalanced")].concat() {
        hub.patch_status(CLUSTER, &name, json!({"allocatable": {"memory": "1Gi"}}));
    }
    // Events of one kind arrive in order, so this one shows that those were seen.
    hub.create(cluster("latecomer").in_set("staging").label("region", "ap-south"));
    eventually("it is selected", || hub.selected("shop/storefront").contains(&"latecomer".into()));
    hold_some_edits(&hub);
    wait_until_at_rest(&hub, &controller);
    eventually("the record is written", || hub.list(DECISION, "").iter().all(is_recorded));
    controller.terminate();
    assert!(controller.wait().success());

    let line = |mut object: Value| {
        object["metadata"].as_object_mut().unwrap().retain(|key, _| key != "managedFields" && key != "resourceVersion");
        object.to_string()
    };
    let objects = KINDS.into_iter().flat_map(|kind| hub.list(kind, ""));
    let objects: Vec<_> = objects.chain([hub.get(CONFIG_MAP, SETTINGS)]).map(line).collect();
    fs::write(release.join("hub.json"), format!("[\n{}\n]\n", objects.join(",\n"))).unwrap();
}

/// The server gives each object a new UID and the generation 1, so owner references and conditions are made to follow.
fn restore(hub: &Hub, release: &Path) {
    let objects: Vec<Value> = serde_json::from_slice(&fs::read(release.join("hub.json")).unwrap()).unwrap();
    let mut uids = BTreeMap::<String, Value>::new();
    for mut object in objects {
        let generation = object["metadata"]["generation"].clone();
        let conditions = object.pointer_mut("/status/conditions").and_then(Value::as_array_mut).into_iter().flatten();
        conditions
            .filter(|it| it["observedGeneration"] == generation)
            .for_each(|it| it["observedGeneration"] = json!(1));
        let metadata = object["metadata"].as_object_mut().unwrap();
        let old = metadata.remove("uid").unwrap();
        for owner in metadata.get_mut("ownerReferences").and_then(Value::as_array_mut).into_iter().flatten() {
            owner["uid"] = uids[&owner["uid"].to_string()].clone();
        }
        uids.insert(old.to_string(), hub.create(object)["metadata"]["uid"].clone());
    }
}

/// All that must stay as it is: what consumers read, the owner, and when each leaving cluster goes.
fn without_state(decision: Value) -> Value {
    let metadata = &decision["metadata"];
    let leaving = &metadata["annotations"]["placewright/leaving"];
    json!([
        key_of(&decision),
        metadata["uid"],
        metadata["labels"],
        metadata["ownerReferences"],
        leaving,
        decision["status"]
    ])
}

/// Each held placement, with the reason and the token that its status shows.
fn holds(hub: &Hub) -> Vec<String> {
    let token = regex::Regex::new(r"placewright/approve=\w+").unwrap();
    let describe = |key: String| {
        let held = Some(hub.condition(&key, HELD)).filter(|held| held["status"] == "True")?;
        let token = token.find(held["message"].as_str()?).map_or("", |found| found.as_str());
        Some(format!("{key} {} {token}", held["reason"]))
    };
    hub.list(PLACEMENT, "").iter().map(key_of).filter_map(describe).collect()
}

/// Each path with its type, or with its value where that is a word that a program may compare.
fn shape(path: &str, value: &Value, promises: &mut Promises) {
    let is_free = || FREE_TEXT.iter().any(|field| path.trim_end_matches("[]").ends_with(&format!(".{field}")));
    let leaf = match value {
        Value::Object(_) => {
            return fields(value).for_each(|(name, value)| shape(&format!("{path}.{name}"), value, promises));
        }
        Value::Array(list) => {
            list.iter().for_each(|item| shape(&format!("{path}[]"), item, promises));
            "a list".into()
        }
        Value::Number(_) => "a number".into(),
        Value::String(_) if is_free() => "text".into(),
        other => other.to_string(),
    };
    promises.insert(format!("{path} is {leaf}"));
}

fn json_output(hub: &Hub, client: &Https) -> Promises {
    let mut promises = Promises::new();
    let run = |args: &[&str]| {
        let printed = Output::of(hub.command(binary()).args(args).args(["-o", "json"]), "").unwrap();
        serde_json::from_str::<Value>(&printed.success()).unwrap()
    };
    for command in ["plan", "status", "queue"] {
        shape(command, &run(&[command, "--live"]), &mut promises);
    }
    shape("history", &run(&["history"]), &mut promises);
    for placement in hub.list(PLACEMENT, "") {
        let key = key_of(&placement);
        shape("explain", &run(&["explain", &key, "--live"]), &mut promises);
        shape("debug", &client.get(&format!("/debug/placements/{key}")).unwrap().json(), &mut promises);
        shape(&format!("{key} status"), &placement["status"], &mut promises);
    }
    promises
}

fn metrics(client: &Https) -> Promises {
    let page = client.get("/metrics").unwrap().success().unwrap().text;
    let bound = regex::Regex::new(r#",?le="[^"]*""#).unwrap();
    let mut promises = Promises::new();
    for line in page.lines() {
        if let Some(declared) = line.strip_prefix("# TYPE ") {
            promises.insert(declared.replace(' ', " is a "));
        } else if !line.starts_with('#') {
            let series = line.rsplit_once(' ').unwrap().0;
            promises.insert(match bound.find(series) {
                Some(le) => format!("{} has {}", series.split('{').next().unwrap(), le.as_str().trim_matches(',')),
                None => series.to_owned(),
            });
        }
    }
    promises
}

fn routes(anonymous: &Https, admin: &Https) -> Promises {
    let mut promises = Promises::new();
    for (who, client) in [("anyone", anonymous), ("an administrator", admin)] {
        for path in ["/healthz", "/livez", "/readyz", "/metrics", "/debug/placements/ml/granted"] {
            promises.insert(format!("GET {path} gives {who} {}", client.get(path).unwrap().status));
        }
        let reply = client.post("/debug/placements/", json!(placement("ml/new", json!({}))).to_string()).unwrap();
        promises.insert(format!("POST /debug/placements/ gives {who} {}", reply.status));
    }
    promises
}

#[test]
fn a_controller_carries_on_from_each_release_s_hub() {
    recording().inspect(|release| record(release));
    for release in releases() {
        let hub = hub();
        restore(&hub, &release);
        let (decisions, held) = (hub.list(DECISION, ""), holds(&hub));
        let controller = hub.controller(binary()).start();
        // Shows that the controller has begun to write. It has no clusters, so it affects no other placement.
        hub.create(placement("unbound/last", json!({})));
        eventually("the last placement is decided", || hub.condition("unbound/last", SATISFIED).is_object());
        wait_until_at_rest(&hub, &controller);
        let stored = || hub.list(DECISION, "").into_iter().filter(|it| it["metadata"]["namespace"] != "unbound");
        assert_eq!(
            Vec::from_iter(stored().map(without_state)),
            Vec::from_iter(decisions.into_iter().map(without_state))
        );
        assert_eq!(holds(&hub), held);
        for annotations in stored().map(|it| it["metadata"]["annotations"].clone()) {
            assert!(EARLIER_STATE.iter().all(|name| annotations[name].is_null()), "{annotations}");
        }
        // What the first controller stored is all that the next one needs.
        let versions = || Vec::from_iter(stored().map(|it| it["metadata"]["resourceVersion"].clone()));
        eventually("the record is written", || stored().all(|it| is_recorded(&it)));
        controller.terminate();
        assert!(controller.wait().success());
        let (migrated, controller) = (versions(), hub.controller(binary()).start());
        controller.wait_for_log("leading");
        wait_until_at_rest(&hub, &controller);
        consistently("no decision is rewritten", Duration::from_secs(1), || versions() == migrated);
        assert_eq!(holds(&hub), held);

        let admin = controller.https().with_token(hub.admin_token());
        assert_kept(&release, "json.txt", &json_output(&hub, &admin));
        assert_kept(&release, "metrics.txt", &metrics(&admin));
        assert_kept(&release, "routes.txt", &routes(&controller.https(), &admin));
    }
}
