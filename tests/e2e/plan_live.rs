//! What `placewright plan` foretells is what the controller then does.

use crate::plan::{clusters, stream};
use crate::support::*;
use crate::trial::grant;

/// Creates the placements last and by name, which is the order that `plan` assumes, and then lets a controller decide.
pub fn settle(hub: &Hub, objects: &[Value]) {
    let (mut placements, others): (Vec<_>, Vec<_>) =
        objects.iter().cloned().partition(|object| object["kind"] == "Placement");
    placements
        .sort_by_key(|object| ["name", "namespace"].map(|field| object["metadata"][field].as_str().map(String::from)));
    hub.apply_all(&[others, placements].concat()).unwrap();
    // With a Lease, which tells the commands its settings.
    let controller = hub.controller(BINARY).elect().start();
    let is_decided = |placement: &Value| placement["status"]["conditions"].is_array();
    eventually("every placement to have a status", || hub.list(PLACEMENT, "").iter().all(is_decided));
    controller.terminate();
    controller.wait();
}

/// The decisions without their record, by namespace and name.
pub fn essence(decisions: &[Value]) -> Vec<Value> {
    let essence = |decision: &Value| {
        let mut metadata =
            ["namespace", "name", "labels", "annotations"].map(|field| decision["metadata"][field].clone());
        let record = ["placewright/history", "placewright/clusters"];
        let annotations = metadata[3].as_object().into_iter().flatten();
        metadata[3] = annotations
            .filter(|(name, _)| !record.contains(&name.as_str()))
            // `plan` takes no Lease, so the states that it makes name none.
            .map(|(name, value)| (name, value.as_str().unwrap().replace(r#""writer":"default/placement-lock","#, "")))
            .collect();
        json!([metadata, decision["status"]])
    };
    let mut essences: Vec<_> = decisions.iter().map(essence).collect();
    essences.sort_by_cached_key(Value::to_string);
    essences
}

pub fn planned(output: &Output) -> Vec<Value> {
    essence(serde_json::from_str::<Value>(&output.stdout).unwrap()["items"].as_array().unwrap())
}

#[test]
fn the_list_is_what_the_controller_writes() {
    let mut objects = read_manifests(&repository("examples")).unwrap();
    let gpus = json!({"numberOfClusters": 2, "resourceRequests": {"nvidia.com/gpu": "16"}});
    let zones = json!({"spreadConstraints": [{"topologyKey": "region", "topologyKeyType": "Label"}]});
    let more = [
        placement("ml/batch-1", gpus.clone()),
        placement("ml/batch-2", gpus.clone()),
        placement("ml/urgent", gpus).with(json!({"spec": {"priority": 5}})),
        placement("shop/broken", json!({"numberOfClusters": -1})),
        placement(
            "shop/in-cel",
            json!({"numberOfClusters": 2, "predicates": [cel_predicate("managedCluster.metadata.labels.env == 'prod'")]}),
        ),
        placement("shop/spread", json!({"numberOfClusters": 3, "spreadPolicy": zones})),
        placement(
            "shop/standby",
            json!({"numberOfClusters": 1, "affinity": {"awayFrom": [{"placement": "orders-db", "topologyKey": "region"}]}}),
        ),
    ];
    objects.extend(more.map(|object| json!(object)));
    let hub = hub();
    let offline = hub.run(BINARY, ["plan", "-f", "-", "-o", "json"], &stream(&objects));
    settle(&hub, &objects);

    let written = essence(&hub.list(DECISION, ""));
    assert!(written.len() > 10);
    assert_eq!(planned(&offline), written);
    let kinds = "managedclusters,managedclustersets,managedclustersetbindings,addonplacementscores,placements,placementdecisions";
    let dump = hub.kubectl(["get", kinds, "-A", "-o", "yaml"]).success();
    assert_eq!(planned(&hub.run(BINARY, ["plan", "-f", "-", "-o", "json"], &dump)), written);
    let live = hub.run(BINARY, ["plan", "--live", "-o", "json"], "");
    assert_eq!((live.code, planned(&live)), (Some(0), written));
}

#[test]
fn an_edit_lands_as_foretold_and_plan_writes_nothing() {
    let hub = hub();
    let east = json!({"predicates": [label_predicate(json!({"zone": "east"}))]});
    let cpus = |cpus: &str| json!({"numberOfClusters": 1, "resourceRequests": {"cpu": cpus}});
    let largest = json!({"mode": "Exact", "configurations": [builtin_prioritizer("ResourceAllocatableCPU", 1)]});
    let objects = [
        selector_set("all", json!({})),
        binding("app", "all"),
        cluster("a").label("zone", "east").allocatable("cpu", "8"),
        cluster("b").label("zone", "east").allocatable("cpu", "4"),
        cluster("c").label("zone", "west"),
        placement("app/batch", cpus("4")).with(json!({"spec": {"prioritizerPolicy": largest}})),
        placement("app/east", east.clone()),
    ];
    // With kubectl, so that the next apply removes what it leaves out.
    let kubectl = tools::Tool::Kubectl.require().unwrap();
    hub.namespace("app");
    hub.run(
        &kubectl,
        ["apply", "-f", "-"],
        &stream([placement("app/any", east).with(json!({"spec": {"numberOfClusters": 1}}))]),
    )
    .success();
    settle(&hub, &objects.map(|object| json!(object)));

    let urgent = json!({"spec": {"priority": 1, "preemptionPolicy": "PreemptLowerPriority"}});
    let edits = stream([
        object(CLUSTER, "c").label("zone", "east"),
        placement("app/any", json!({})),
        placement("app/urgent", cpus("6")).with(urgent),
    ]);
    let proxy = hub.proxy();
    let kubeconfig = proxy.kubeconfig();
    let plan = |args: &[&str]| {
        hub.run(BINARY, [&["plan", "--live", "--kubeconfig", kubeconfig.to_str().unwrap()], args].concat(), &edits)
    };
    let writes = hub.writes();
    let outputs = [plan(&[]), plan(&["--without", "b"]), plan(&["-f", "-"])];
    let foretold = planned(&plan(&["-f", "-", "-o", "json"]));
    assert_eq!(hub.writes(), writes);
    assert!(proxy.requests(Rule::writes()).is_empty() && proxy.requests(Rule::reads()).len() >= 24);
    insta::assert_snapshot!(
        outputs.map(|Output { code, stdout, stderr, .. }| format!("=== exit code {code:?}\n{stderr}{stdout}")).concat()
    );

    hub.run(&kubectl, ["apply", "-f", "-"], &edits).success();
    let _controller = controller(&hub, &[]);
    eventually_eq("the decisions", || essence(&hub.list(DECISION, "")), foretold);
}

#[test]
fn kubectl_s_dry_run_of_several_clusters_is_read_as_the_error_advises() {
    let hub = hub();
    let east = placement("app/east", json!({"predicates": [label_predicate(json!({"zone": "east"}))]}));
    bind_all(&hub, &["app"]);
    hub.create_all([cluster("a"), cluster("b"), cluster("c"), east]);
    let plan = |format| {
        let dry_run = hub.kubectl(["label", "managedcluster", "a", "b", "zone=east", "--dry-run=client", "-o", format]);
        hub.run(BINARY, ["plan", "--live", "-f", "-", "-o", "json"], &dry_run.success())
    };
    assert!(plan("yaml").failure().contains("give it `-o json`"));
    assert_eq!(clusters(&plan("json").stdout), [["a", "b"]]);
}

#[test]
fn a_field_that_the_hub_s_crd_lacks_counts_only_in_the_annotation() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    hub.create_all([cluster("a"), cluster("b").label("zone", "east")]);
    hub.create(placement("app/old", json!({"numberOfClusters": 0})));
    let east = json!({"preferences": [{"labelSelector": {"matchLabels": {"zone": "east"}}}]});
    let one = |key| placement(key, json!({"numberOfClusters": 1, "prioritizerPolicy": {"mode": "Exact"}}));
    let files = stream([
        one("app/annotated").annotation("placewright/spec", &east.to_string()),
        one("app/new").with(json!({"spec": east})),
        one("app/old").with(json!({"spec": east})),
    ]);
    // A user with no right to read CRDs.
    grant(
        &hub,
        "reader",
        json!([{"apiGroups": [GROUP, "", "coordination.k8s.io"], "resources": ["*"], "verbs": ["list"]}]),
    );
    let reader = hub.kubeconfig_for_service_account("default/reader");
    let plan = |flags: &[&str]| {
        let args = ["plan", "--live", "-f", "-", "-o", "json", "--kubeconfig", reader.to_str().unwrap()];
        hub.run(BINARY, [&args[..], flags].concat(), &files)
    };
    eventually("the rights", || plan(&["--fail-on=warnings"]).result());
    assert_eq!(clusters(&plan(&[]).stdout), [["b"], ["b"], ["b"]]);

    let field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/preferences";
    let removal = json!([{"op": "remove", "path": field}]).to_string();
    hub.kubectl(["patch", "crd", &format!("placements.{GROUP}"), "--type=json", "-p", &removal]).success();
    eventually_eq("the decisions", || clusters(&plan(&[]).stdout), [["b"], ["a"], ["a"]]);
    let Output { code, stderr, .. } = plan(&["--fail-on=warnings"]);
    let warnings = stderr.lines().filter(|line| line.starts_with("warning: <stdin>"));
    assert_eq!(warnings.filter(|line| line.contains("left out: spec.preferences; use")).count(), 2, "{stderr}");
    assert_eq!(code, Some(1));

    let base = hub.unique_path("base");
    std::fs::write(&base, &files).unwrap();
    plan(&["--fail-on=warnings,removals=0", "--base", base.to_str().unwrap()]).success();
}

#[test]
fn it_says_what_goes_when_a_grace_ends() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    hub.create_all([cluster("a"), cluster("b"), cluster("c"), placement("app/web", json!({"numberOfClusters": 2}))]);
    let _controller = hub.controller(BINARY).elect().start();
    hub.expect_selected("app/web", &["a", "b"]);
    hub.taint("a", &format!("{GROUP}/unreachable"));
    eventually_eq("the hold", || hub.verdict("app/web", HELD), "True/Unreachable");
    let Output { code, stdout, .. } = hub.run(BINARY, ["plan", "--live"], "");
    assert!(stdout.contains("app/web is still due to gain c and lose a when its waits end\n"), "{stdout}");
    let summary = "Nothing would change now for 1 placement. When the waits end, 1 removal will follow.\n";
    assert!(code == Some(1) && stdout.ends_with(summary), "{stdout}");
}

#[test]
fn a_rehearsed_loss_of_most_clusters_fails_over_without_an_approval() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    hub.create_all(["a", "b", "c", "d"].map(cluster));
    let names = Vec::from_iter((0..10).map(|index| format!("app/web-{index}")));
    hub.create_all(
        names
            .iter()
            .map(|name| placement(name, json!({"numberOfClusters": 2, "prioritizerPolicy": {"mode": "Exact"}}))),
    );
    let _controller = hub.controller(BINARY).elect().start();
    names.iter().for_each(|name| hub.expect_selected(name, &["a", "b"]));
    let Output { stdout, .. } = hub.run(BINARY, ["plan", "--live", "--without", "a,b"], "");
    assert!(stdout.ends_with("10 of 10 placements would change, gaining 20 clusters and losing 20.\n"), "{stdout}");
}

#[test]
fn every_missing_right_is_named() {
    let hub = hub();
    let kubeconfig = hub.kubeconfig_for_service_account("app/nobody");
    let output = hub.run(BINARY, ["plan", "--kubeconfig", kubeconfig.to_str().unwrap()], "");
    assert_eq!((output.code, output.stdout.as_str()), (Some(2), ""));
    for plural in ["managedclusters", "placements", "placementdecisions", "addonplacementscores"] {
        let line = format!("can't list {plural}.{GROUP}: the right to list it is missing");
        assert!(output.stderr.contains(&line), "{}", output.stderr);
    }
}
