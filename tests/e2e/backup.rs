//! A restore by docs/back-up-and-restore.md, of a full hub that collects garbage.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Arc, Mutex};

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use crate::agent::{mount_secret, node, start_deployment};
use crate::manual::{Shell, blocks};
use crate::support::*;

const PLACEMENTS: usize = 400;

type Decided = BTreeMap<String, Value>;

fn decided(hub: &Hub) -> Decided {
    hub.list(DECISION, "").iter().map(|it| (key_of(it), it["status"]["decisions"].clone())).collect()
}

fn steps() -> [String; 5] {
    blocks("docs/back-up-and-restore.md", "sh").try_into().expect("the page has other steps")
}

fn resources() -> Value {
    json!({"allocatable": {"cpu": "32"}, "capacity": {"cpu": "32"}})
}

/// Sticky databases and others, which fill nine tenths of the fleet.
fn fill(hub: &Hub) {
    bind_all(hub, &["app"]);
    hub.create_all(cluster_names(0..60).iter().map(|name| cluster(name).with(json!({"status": resources()}))));
    hub.create_all((0..PLACEMENTS).map(|number| {
        let requests = json!({"cpu": (2 + number % 3).to_string()});
        let spec = json!({"numberOfClusters": 1 + number % 2, "sticky": number % 4 < 2, "resourceRequests": requests});
        placement(&format!("app/p{number:03}"), spec)
    }));
}

fn start(hub: &Hub) -> Process {
    let controller = hub.controller(BINARY).args(["--profile=safe", "--namespace=placewright"]).elect().start();
    controller.wait_for_log("leading");
    controller
}

fn wait_for_statuses(hub: &Hub) {
    let is_satisfied = |it: &&Value| it["status"]["conditions"].to_string().contains("AllDecisionsScheduled");
    eventually_eq(
        "the satisfied placements",
        || hub.list(PLACEMENT, "app").iter().filter(is_satisfied).count(),
        PLACEMENTS,
    );
}

fn wipe(hub: &Hub, controller: &Process) {
    controller.kill();
    controller.wait();
    let namespaced =
        [(DECISION, "app"), (PLACEMENT, "app"), (BINDING, "app"), (LEASE, "placewright"), (CONFIG_MAP, "placewright")];
    for (kind, namespace) in namespaced.into_iter().chain([(SET, ""), (CLUSTER, "")]) {
        hub.call("DELETE", &kind.collection(namespace), None).unwrap();
    }
}

#[test]
fn a_restore_by_the_manual_moves_nothing_in_any_order() {
    let [back_up, pause, create, _, resume] = &steps();
    let hub = collecting_hub();
    let shell = Shell::new(&[("hub", &hub)]);
    let plan = || hub.run(BINARY, ["plan", "--live"], "");

    hub.namespace("placewright");
    fill(&hub);
    let mut controller = start(&hub);
    wait_for_statuses(&hub);
    let is_recorded = |it: &Value| it["metadata"]["annotations"]["placewright/clusters"].is_string();
    eventually("the record", || hub.list(DECISION, "app").iter().all(is_recorded));
    let before = decided(&hub);
    shell.run(back_up);
    let as_json = shell.run("kubectl patch --local -f backup.yaml --type merge -p {} -o json");
    let mut objects: Vec<Value> =
        serde_json::Deserializer::from_str(&as_json).into_iter().map(Result::unwrap).collect();

    for seed in seeds::seeds(1) {
        wipe(&hub, &controller);
        if seed == 0 {
            let mut owned = objects.iter().find(|it| it["kind"] == DECISION.name).unwrap().clone();
            owned["metadata"]["resourceVersion"].take();
            hub.call("POST", &DECISION.collection("app"), Some(&owned)).unwrap();
            eventually("a decision with its old owner to be collected", || hub.list(DECISION, "app").is_empty());
        }
        objects.shuffle(&mut StdRng::seed_from_u64(seed));
        fs::write(
            shell.dir.join("backup.yaml"),
            json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
        )
        .unwrap();
        let (moves, expected) = (Arc::new(Mutex::new(Vec::new())), before.clone());
        let seen = Arc::clone(&moves);
        let _watch = hub.watch(&DECISION.collection(""), move |change: Change<Value>, _| match change {
            Change::Applied(it) if it["status"].is_null() => {}
            Change::Applied(it) if expected.get(&key_of(&it)) == Some(&it["status"]["decisions"]) => {}
            Change::Applied(it) | Change::Deleted(it) => seen.lock().unwrap().push(it),
            Change::Listed(_) => {}
        });

        controller = start(&hub);
        shell.run(pause);
        shell.run(create);
        let Output { stdout, stderr, .. } = plan();
        assert!(
            stderr.contains("no status on 400 decisions") && stderr.contains("reported by 60 clusters"),
            "{stderr}"
        );
        assert!(!stdout.contains("\n  - ") && !stdout.contains("\n  + "), "{stdout}");
        shell.run(resume);
        wait_for_statuses(&hub);

        cluster_names(0..60).iter().for_each(|name| drop(hub.patch_status(CLUSTER, name, resources())));
        let last = plan();
        let warnings: Vec<_> = last.stderr.lines().filter(|line| !line.contains("nothing monitors 60")).collect();
        assert_eq!((last.code, warnings), (Some(0), Vec::new()), "{}", last.stdout);
        assert_eq!((decided(&hub), &*moves.lock().unwrap()), (before.clone(), &Vec::new()), "seed {seed}");
    }
}

#[test]
fn a_running_agent_joins_a_new_hub_while_that_is_paused() {
    let [back_up, pause, create, join, resume] = &steps();
    let (old, new, east) = (bare_hub(), hub(), hub());
    old.install_crds(repository("crds"));
    east.create(node("a", "8"));
    let before = Shell::new(&[("hub", &old), ("east", &east)]);
    before.run("placewright join east --cluster-context east --lease-duration 2s --resource cpu=16 --timeout 0s");
    // With the defaults, its next writes could be minutes away.
    let add = |flag| json!({"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": flag});
    let patch = json!(["--valid-for=4s", "--max-updates-per-minute=600"].map(add));
    before.run(&format!(
        "kubectl --context east -n placewright patch deployment placewright-agent --type json -p '{patch}'"
    ));
    let _agent = start_deployment(&east);
    before.run(back_up);
    old.stop_api_server();

    let after = Shell::new(&[("hub", &new), ("east", &east)]);
    for file in ["backup.yaml", "settings.yaml"] {
        fs::copy(before.dir.join(file), after.dir.join(file)).unwrap();
    }
    new.namespace("placewright");
    let controller = new.controller(BINARY).args(["--monitor-clusters", "--namespace=placewright"]).elect().start();
    controller.wait_for_log("leading");
    after.run(pause);
    after.run(create);
    let said = std::thread::scope(|scope| {
        let joining = scope.spawn(|| after.run(join));
        let address = format!("127.0.0.1:{}", new.port());
        eventually("the new Secret", || fs::read_to_string(mount_secret(&east)).unwrap().contains(&address));
        joining.join().unwrap()
    });
    assert!(said.contains("east has joined. The controller is paused"), "{said}");
    assert_eq!(new.get(CLUSTER, "east")["status"]["allocatable"]["cpu"], "8");

    after.run(resume);
    after.run("kubectl wait --for condition=ManagedClusterConditionAvailable managedcluster/east --timeout 90s");
}
