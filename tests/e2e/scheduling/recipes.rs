//! Each file in examples/recipes does what its header says, on the example fleet.

use std::collections::BTreeSet;
use std::time::UNIX_EPOCH;

use super::*;

/// Gets the hub, and a way to run the header's nth command.
type Story = fn(&Hub, &dyn Fn(usize));

const STORIES: [(&str, Story); 11] = [
    ("drain.yaml", drain),
    ("failover-on-request.yaml", failover_on_request),
    ("failover.yaml", failover),
    ("gpu-queue.yaml", gpu_queue),
    ("most-free-gpus.yaml", most_free_gpus),
    ("overflow.yaml", overflow),
    ("primary-and-standby.yaml", primary_and_standby),
    ("replicas.yaml", replicas),
    ("spread.yaml", spread),
    ("wait-for-its-cluster.yaml", wait_for_its_cluster),
    ("waves.yaml", waves),
];

#[test]
fn each_recipe_does_what_it_says() {
    let folder = repository("examples/recipes");
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(files.collect::<BTreeSet<_>>(), STORIES.map(|(file, _)| file.to_owned()).into());

    let hub = hub();
    let mut fleet = read_manifests(&repository("examples")).unwrap();
    fleet.retain(|object| object["kind"] != PLACEMENT.name);
    hub.apply_all(&fleet).unwrap();
    let controller = controller(&hub, &[UNPACED]);
    let kubectl = tools::Tool::Kubectl.require().unwrap();
    for (file, story) in STORIES {
        let text = std::fs::read_to_string(folder.join(file)).unwrap();
        let commands: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("#   kubectl ")).collect();
        hub.apply_yaml(&text);
        story(&hub, &|number| {
            hub.run("sh", ["-c", &format!(r#""$0" {}"#, commands[number]), kubectl.to_str().unwrap()], "").success();
        });
        for placement in hub.list(PLACEMENT, "") {
            let warns = || hub.verdict(&key_of(&placement), "PlacementWarning").starts_with("True");
            eventually(&format!("no warning on {file}"), || !warns());
        }
        hub.list(PLACEMENT, "").iter().for_each(|placement| remove(&hub, &key_of(placement)));
        expect_metric(&hub, &controller, "placements", 0);
    }
}

/// Removes the clusters' taints, and waits until the controller has seen that.
fn recover(hub: &Hub, clusters: &[&str]) {
    clusters.iter().for_each(|cluster| hub.untaint(cluster));
    catch_up(hub, "shop", clusters[0]);
}

fn overflow(hub: &Hub, run: &dyn Fn(usize)) {
    let given_out = || hub.get(PLACEMENT, "shop/workers")["status"]["replicas"].take();
    eventually_eq("the replicas", given_out, json!(8));
    let first = hub.shares("shop/workers");
    run(0);
    eventually_eq("the replicas", given_out, json!(50));
    assert_eq!((first.split(' ').count(), hub.selected("shop/workers").len() > 1), (1, true));
    run(1);
    eventually_eq("the shares", || hub.shares("shop/workers"), first);
}

fn drain(hub: &Hub, run: &dyn Fn(usize)) {
    hub.expect_selected("shop/search", &["prod-us-1"]);
    hub.expect_selected("shop/log-shipper", &["prod-us-1", "prod-us-2"]);
    let tolerant = hub.watch_decisions("shop/log-shipper");
    run(0);
    catch_up(hub, "shop", "prod-us-1");
    hub.create(placement("shop/new", json!({"numberOfClusters": 8})));
    expect_message(hub, "shop/new", "7 of 8 selected from 8 candidates: 1 has the taint maintenance");
    assert_eq!(hub.selected("shop/search"), ["prod-us-1"]);
    run(1);
    hub.expect_selected("shop/search", &["prod-us-2"]);
    run(2);
    hub.expect_selected("shop/search", &["prod-us-1"]);
    tolerant.assert_safe(&["prod-us-1", "prod-us-2"]);
}

fn replicas(hub: &Hub, run: &dyn Fn(usize)) {
    let expect = |shares: &[(&str, u32)]| {
        let reason = |&(region, share): &(&str, u32)| json!(format!(r#"{{"region":"{region}","replicas":{share}}}"#));
        let reasons = || {
            let entries = hub.decisions("shop/catalog").pop()?["status"]["decisions"].take();
            Some(entries.as_array()?.iter().map(|entry| entry["reason"].clone()).collect::<Vec<_>>())
        };
        eventually_eq("the shares", reasons, Some(shares.iter().map(reason).collect()));
    };
    expect(&[("eu-west", 9), ("eu-west", 7), ("us-east", 14)]);
    run(0);
    expect(&[("eu-west", 12), ("eu-west", 9), ("us-east", 19)]);
    let scale = "/apis/cluster.open-cluster-management.io/v1beta1/namespaces/shop/placements/catalog/scale";
    eventually_eq(
        "the scale",
        || hub.kubectl(["get", "--raw", scale]).success().contains(r#""status":{"replicas":40,"#),
        true,
    );
    hub.taint("prod-us-1", "down");
    expect(&[("eu-west", 18), ("eu-west", 13), ("us-east", 9)]);
    recover(hub, &["prod-us-1"]);
}

fn failover(hub: &Hub, _: &dyn Fn(usize)) {
    hub.expect_selected("shop/checkout", &["prod-eu-1", "prod-eu-2"]);
    hub.taint("prod-eu-1", "down");
    hub.taint("prod-eu-2", "down");
    hub.expect_selected("shop/checkout", &["prod-us-1", "prod-us-2"]);
    recover(hub, &["prod-eu-1"]);
    consistently("one cluster is too few", A_MOMENT, || hub.selected("shop/checkout") == ["prod-us-1", "prod-us-2"]);
    recover(hub, &["prod-eu-2"]);
    hub.expect_selected("shop/checkout", &["prod-eu-1", "prod-eu-2"]);
}

fn failover_on_request(hub: &Hub, run: &dyn Fn(usize)) {
    const LEDGER: &str = "shop/ledger";
    hub.expect_selected(LEDGER, &["prod-eu-1"]);
    // The second round shows that the annotation that is left from the first moves nothing.
    for _ in 0..2 {
        hub.taint("prod-eu-1", "down");
        hub.expect_selected(LEDGER, &["prod-us-1"]);
        recover(hub, &["prod-eu-1"]);
        consistently("it stays where it is", A_MOMENT, || hub.selected(LEDGER) == ["prod-us-1"]);
        run(0);
        hub.expect_selected(LEDGER, &["prod-eu-1"]);
        let value = |kind, key| hub.get(kind, key)["metadata"]["annotations"]["placewright/rebalance"].take();
        eventually_eq("the value handled", || value(DECISION, "shop/ledger-decision-1"), value(PLACEMENT, LEDGER));
        let handled: u64 = value(PLACEMENT, LEDGER).as_str().unwrap().parse().unwrap();
        eventually("the command would give a new value", || UNIX_EPOCH.elapsed().unwrap().as_secs() > handled);
    }
}

fn gpu_queue(hub: &Hub, run: &dyn Fn(usize)) {
    expect_verdict(hub, "ml/release", SATISFIED, ALL_SCHEDULED);
    expect_verdict(hub, "ml/research", SATISFIED, ALL_SCHEDULED);
    let why = "4 are too small for 32 nvidia.com/gpu, 2 lack free nvidia.com/gpu (others leave less than 32)";
    expect_message(hub, "ml/nightly", &format!("0 of 1 selected from 6 candidates: {why}"));
    (1..=4).for_each(|number| hub.expect_selected(&format!("ml/notebook-{number}"), &["prod-ap-1"]));
    let freed = hub.selected("ml/release");
    run(0);
    // This hub collects no garbage.
    hub.delete(DECISION, "ml/release-decision-1");
    hub.expect_selected("ml/nightly", &[&freed[0]]);
}

fn most_free_gpus(hub: &Hub, _: &dyn Fn(usize)) {
    const INFERENCE: &str = "ml/inference";
    let set_free = |value| hub.set_scores("prod-eu-2", "resource-usage-score", &[("gpuClusterAvailable", value)]);
    expect_entries(hub, INFERENCE, &["prod-eu-1=400", "prod-us-1=325"]);
    set_free(84);
    consistently("a lead of 19 moves nothing", A_MOMENT, || hub.selected(INFERENCE) == ["prod-eu-1", "prod-us-1"]);
    set_free(86);
    expect_entries(hub, INFERENCE, &["prod-eu-2=430", "prod-eu-1=400"]);
}

fn primary_and_standby(hub: &Hub, _: &dyn Fn(usize)) {
    let expect_regions = |expected: [&str; 2]| {
        let region = |key| hub.selected(key).iter().map(|name| &name[..7]).collect::<String>();
        eventually_eq("the regions", || ["shop/db-primary", "shop/db-standby"].map(region), expected);
    };
    expect_regions(["prod-eu", "prod-us"]);
    let (primary, standby) = (hub.selected("shop/db-primary"), hub.selected("shop/db-standby"));
    let spare = if primary == ["prod-eu-1"] { "prod-eu-2" } else { "prod-eu-1" };
    hub.taint(spare, "down");
    hub.taint(&primary[0], "down");
    expect_regions(["prod-us", "prod-ap"]);
    assert_eq!(hub.selected("shop/db-primary"), standby);
    recover(hub, &["prod-eu-1", "prod-eu-2"]);
    expect_regions(["prod-us", "prod-ap"]);
}

fn wait_for_its_cluster(hub: &Hub, run: &dyn Fn(usize)) {
    hub.expect_selected("shop/archive", &["prod-eu-1"]);
    hub.taint("prod-eu-1", &format!("{GROUP}/unreachable"));
    catch_up(hub, "shop", "prod-eu-2");
    consistently("it waits", A_MOMENT, || hub.selected("shop/archive") == ["prod-eu-1"]);
    run(0);
    hub.expect_selected("shop/archive", &["prod-eu-2"]);
    recover(hub, &["prod-eu-1"]);
}

fn spread(hub: &Hub, _: &dyn Fn(usize)) {
    expect_verdict(hub, "shop/probes", SATISFIED, ALL_SCHEDULED);
    let zones = || {
        let zone = |name: &String| hub.get(CLUSTER, name)["metadata"]["labels"]["zone"].to_string();
        hub.selected("shop/probes").iter().map(zone).collect::<BTreeSet<_>>().len()
    };
    assert_eq!(zones(), 6);
    hub.taint("prod-eu-1", "down");
    eventually("a replacement", || !hub.selected("shop/probes").contains(&"prod-eu-1".into()));
    assert_eq!(zones(), 6);
    recover(hub, &["prod-eu-1"]);
}

fn waves(hub: &Hub, _: &dyn Fn(usize)) {
    let groups = [
        "0 canary: staging-eu-1 staging-us-1",
        "1 early: prod-ap-1 prod-ap-2",
        "2 : prod-eu-1 prod-eu-2",
        "3 : prod-us-1 prod-us-2",
    ];
    expect_objects(hub, "shop/frontend", &groups);
}
