//! `placewright status`, and the other summaries of a large fleet.

use crate::plan::stream;
use crate::support::*;

const GPU: &str = "nvidia.com/gpu";

pub fn from_files(objects: &[Object], words: &str) -> Output {
    let mut command = std::process::Command::new(BINARY);
    Output::of(command.env("KUBECONFIG", "/no/such/file").args(words.split(' ')).args(["-f", "-"]), &stream(objects))
        .unwrap()
}

fn requesting(key: &str, clusters: usize, requests: Value) -> Object {
    placement(key, json!({"numberOfClusters": clusters, "resourceRequests": requests}))
}

fn small_fleet() -> Vec<Object> {
    let sized = |name, cpus| cluster(name).allocatable("cpu", cpus);
    let in_eu = json!({"spec": {"predicates": [label_predicate(json!({"region": "eu"}))]}});
    vec![
        selector_set("all", json!({})),
        binding("ml", "all"),
        binding("shop", "all"),
        sized("eu-1", "32").label("region", "eu").allocatable(GPU, "8"),
        sized("eu-2", "32").label("region", "eu").taint("placewright/drain", "NoSelectIfNew"),
        sized("us-1", "64").claim("region", "us"),
        cluster("lab").taint(&format!("{GROUP}/unreachable"), "NoSelect"),
        requesting("ml/first", 1, json!({GPU: "8", "cpu": "4"})),
        requesting("ml/second", 1, json!({GPU: "8"})),
        requesting("shop/db", 1, json!({"cpu": "16"}))
            .with(json!({"spec": {"preferences": [{"labelSelector": {"matchLabels": {"region": "eu"}}}]}})),
        placement("shop/everywhere", json!({})),
        placement("shop/in-eu", json!({"numberOfClusters": 1})).with(in_eu),
        placement("shop/typo", json!({"numberOfClusters": -1})),
    ]
}

#[test]
fn each_view_of_a_small_fleet() {
    let views = [
        "status",
        "status --by region",
        "status --by namespace",
        "status --by namespace -l region=eu",
        "status --cluster eu-1",
        "status --cluster eu-1 -o yaml",
        "status --by regoin",
        "status -l region=ap",
        "plan --without-selector region=eu --summary",
        "plan --without-selector region=ap",
    ];
    let show = |words: &str| {
        let Output { code, stdout, stderr, .. } = from_files(&small_fleet(), words);
        // The settings are the subject of other tests, and grow.
        let stdout = stdout.split_once("\ncluster:\n").map_or(stdout.as_str(), |(_, cluster)| cluster);
        format!("=== {words}: exit code {code:?}\n{stderr}{stdout}")
    };
    insta::assert_snapshot!(views.map(show).concat());
}

#[test]
fn the_queue_and_the_quotas() {
    let gpus = |key, count: &str, priority: i32, year: u32| {
        let created = json!({"creationTimestamp": format!("{year}-01-01T00:00:00Z")});
        requesting(key, 1, json!({GPU: count})).with(json!({"metadata": created, "spec": {"priority": priority}}))
    };
    let objects = [
        selector_set("all", json!({})),
        binding("ml", "all"),
        binding("shop", "all"),
        cluster("a").allocatable(GPU, "8"),
        gpus("ml/running", "4", 9, 2020),
        gpus("ml/beyond-quota", "2", 0, 2021),
        gpus("shop/huge", "16", 0, 2022),
        gpus("shop/large", "8", 5, 2023),
    ];
    let show = |words: &str| {
        let flags = r#"--tenants={"ml":{"quota":{"nvidia.com/gpu":5}}} --reserve-after=0s"#;
        format!("=== {words}\n{}", from_files(&objects, &format!("{words} {flags}")).success())
    };
    insta::assert_snapshot!(["queue", "queue -n ml", "queue -n other", "status --by namespace"].map(show).concat());
    let data: Value = serde_json::from_str(show("queue -n ml -o json").split_once('\n').unwrap().1).unwrap();
    assert_eq!(data["waiting"][0]["quota"], json!({"resource": GPU, "used": "4", "limit": "5"}));
}

#[test]
fn a_large_fleet_with_long_names_fits_on_a_screen() {
    let long = |number: usize| format!("{}{number}", "x".repeat(58));
    let resources = ["cpu", "memory", GPU, "example.com/a", "example.com/b", "example.com/c"];
    let roomy = |number| resources.iter().fold(cluster(&long(number)), |it, name| it.allocatable(name, "100"));
    let requests: Value = resources.iter().map(|name| (*name, "1")).collect();
    let mut objects = vec![selector_set("all", json!({})), binding(&long(0), "all")];
    objects.extend((0..60).map(roomy));
    objects.extend((0..60).map(|number| requesting(&format!("{}/{}", long(0), long(number)), 61, requests.clone())));
    for view in ["status".into(), format!("status --cluster {}", long(1))] {
        let page = from_files(&objects, &view).success();
        assert!(page.lines().count() < 55 && page.contains("… and 40 more"), "{page}");
        // In a pipe no sentence is cut, but the rows with gauges still fit.
        let widest = page.lines().filter(|line| line.contains('█')).map(|line| line.chars().count()).max();
        assert!(widest.is_some_and(|width| width <= 100), "{page}");
        assert!(from_files(&objects, &format!("{view} --all")).success().lines().count() > 60);
    }
    let data: Value = serde_json::from_str(&from_files(&objects, "status -o json").success()).unwrap();
    assert_eq!(data["total"]["resources"]["cpu"], json!({"requested": "3600", "limit": "6k", "waiting": 0}));
    assert_eq!(["groups", "attention"].map(|list| data[list].as_array().unwrap().len()), [60, 60]);
}

#[test]
fn the_brake_counts_only_the_clusters_in_decisions() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let names = cluster_names(0..12);
    hub.create_all(
        names.iter().map(|name| cluster(name)).chain([placement("app/web", json!({"numberOfClusters": 5}))]),
    );
    let _leader = hub.controller(BINARY).elect().start();
    eventually_eq("the clusters", || hub.selected("app/web"), names[..5].to_vec());
    let fall_silent = |names: &[String]| names.iter().for_each(|name| hub.taint(name, &format!("{GROUP}/unreachable")));
    let claims = || {
        let outputs = ["status", "plan"].map(|command| hub.run(BINARY, [command], ""));
        outputs.map(|it| (it.stdout + &it.stderr).contains("outage brake is on"))
    };
    fall_silent(&names[5..]);
    assert_eq!(claims(), [false; 2]);
    fall_silent(&names[..5]);
    assert_eq!(claims(), [true; 2]);
}

#[test]
fn on_a_hub_it_shows_what_is_published_and_who_leads() {
    let hub = hub();
    hub.create_all(small_fleet());
    let leader = hub.controller(BINARY).arg("--profile=safe").env("POD_NAME", "pod-1").elect().start();
    eventually("every status", || hub.list(PLACEMENT, "").iter().all(|it| it["status"]["conditions"].is_array()));
    hub.run(BINARY, ["pause"], "").success();
    let status = |flags: &[&str]| hub.run(BINARY, [&["status"], flags].concat(), "").success();
    let before = status(&["--by=namespace", "-o=json"]);
    hub.taint("eu-1", "maintenance");
    let page = status(&[]);
    assert!(page.starts_with("Paused: ") && page.contains("8/8"), "{page}");
    assert!(page.contains("\nLeader: default/pod-1. Profile: safe.\n"), "{page}");
    let placed = |json: &str| serde_json::from_str::<Value>(json).unwrap()["groups"][1].clone();
    assert_eq!(placed(&status(&["--by=namespace", "-o=json"])), placed(&before));

    leader.terminate();
    leader.wait();
    assert!(status(&[]).starts_with("No leader in default"));
}

#[test]
fn replicas_requests_count_in_every_view() {
    let replicas = |key, total: u32, year: u32| {
        let created = json!({"metadata": {"creationTimestamp": format!("{year}-01-01T00:00:00Z")}});
        placement(key, json!({"replicas": {"total": total, "requests": {"cpu": 2}}})).with(created)
    };
    let objects = [
        selector_set("all", json!({})),
        binding("ml", "all"),
        binding("shop", "all"),
        cluster("a").allocatable("cpu", "20"),
        replicas("ml/beyond-quota", 5, 2020),
        replicas("shop/beyond-room", 9, 2021),
    ];
    let show = |words: &str| {
        let flags = r#"--tenants={"ml":{"quota":{"cpu":6}}}"#;
        format!("=== {words}\n{}", from_files(&objects, &format!("{words} {flags}")).success())
    };
    let views = ["queue", "status --by namespace", "status --cluster a", "explain shop/beyond-room"];
    insta::assert_snapshot!(views.map(show).concat());
}

#[test]
fn a_region_that_is_down_leads_and_placements_with_one_cause_share_a_row() {
    let region = |number: usize| ["ap", "eu", "sa", "us"][number / 15];
    let member = |number| {
        cluster(&format!("{}-{number}", region(number))).label("region", region(number)).allocatable("cpu", "8")
    };
    let down = |number| member(number).taint(&format!("{GROUP}/unreachable"), "NoSelect");
    let in_us = json!({"predicates": [label_predicate(json!({"region": "us"}))]});
    let mut objects = vec![selector_set("all", json!({})), binding("shop", "all")];
    objects.extend((0..45).map(member).chain((45..60).map(down)));
    objects.extend((0..30).map(|number| placement(&format!("shop/in-us-{number}"), in_us.clone())));
    objects.extend((0..50).map(|number| requesting(&format!("shop/large-{number}"), 1, json!({"cpu": "8"}))));
    insta::assert_snapshot!(from_files(&objects, "status").success());
    assert!(from_files(&objects, "plan").success().starts_with("35 of 80 placements would be left short.\n"));
}
