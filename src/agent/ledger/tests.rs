use proptest::prelude::*;
use seeds::for_any;
use serde_json::{Value, json};

use super::*;

fn node(name: &str, allocatable: Value, ready: &str, unschedulable: bool) -> Node {
    let conditions = json!([{"type": "DiskPressure", "status": "True"}, {"type": "Ready", "status": ready}]);
    let status = json!({"allocatable": allocatable, "capacity": {"cpu": "64"}, "conditions": conditions});
    let node = json!({"metadata": {"name": name}, "spec": {"unschedulable": unschedulable}, "status": status});
    serde_json::from_value(node).unwrap()
}

fn pod(uid: &str, node: &str, requests: Value, phase: &str) -> Pod {
    let spec = json!({"nodeName": node, "containers": [{"resources": {"requests": requests}}]});
    serde_json::from_value(json!({"metadata": {"uid": uid}, "spec": spec, "status": {"phase": phase}})).unwrap()
}

fn list<T>(objects: impl IntoIterator<Item = T>) -> impl Iterator<Item = Change<T>> {
    let objects = objects.into_iter().map(Change::Put);
    [Change::Listing].into_iter().chain(objects).chain([Change::Listed, Change::Watching(true)])
}

fn ledger(flags: &[&str], nodes: Vec<Node>, pods: Vec<Pod>) -> Ledger {
    let flags: Vec<Scale> = flags.iter().map(|flag| flag.parse().unwrap()).collect();
    let mut ledger = Ledger::new(Scale::all(&flags));
    list(pods).for_each(|change| ledger.change_pods(change));
    list(nodes).for_each(|change| ledger.change_nodes(change));
    ledger
}

/// The node score and the cluster score of one resource.
fn scores(ledger: &Ledger, name: &str) -> [i32; 2] {
    let scores = ledger.scores().unwrap();
    ["NodeAvailable", "ClusterAvailable"]
        .map(|suffix| scores.iter().find(|score| score.name == format!("{name}{suffix}")).unwrap().value)
}

#[test]
fn free_is_allocatable_less_requests_on_nodes_that_take_pods() {
    let big = || json!({"cpu": "40", "memory": "512Gi", "nvidia.com/gpu": "8", "pods": "50"});
    let nodes = vec![
        node("busy", big(), "True", false),
        node("small", json!({"cpu": "15"}), "True", false),
        node("overcommitted", json!({"cpu": "4"}), "True", false),
        node("cordoned", big(), "True", true),
        node("lost", big(), "Unknown", false),
    ];
    let pods = vec![
        pod("1", "busy", json!({"cpu": "25", "memory": "256Gi", "nvidia.com/gpu": "3"}), "Running"),
        pod("2", "busy", json!({"cpu": "5"}), "Pending"),
        pod("3", "busy", json!({"cpu": "5"}), "Succeeded"),
        pod("4", "busy", json!({"cpu": "5"}), "Failed"),
        pod("5", "", json!({"cpu": "5"}), "Pending"),
        pod("6", "overcommitted", json!({"cpu": "9"}), "Running"),
        pod("7", "cordoned", json!({"cpu": "5"}), "Running"),
        pod("8", "unknown", json!({"cpu": "5"}), "Running"),
    ];
    let ledger = ledger(&["slots=pods:200"], nodes, pods);
    assert_eq!(scores(&ledger, "cpu"), [-70, -50]);
    assert_eq!(scores(&ledger, "mem"), [-50, -50]);
    assert_eq!(scores(&ledger, "gpu"), [-50, -50]);
    assert_eq!(scores(&ledger, "tpu"), [-100, -100]);
    assert_eq!(scores(&ledger, "slots"), [-52, -52]);
    let size = ledger.size().unwrap();
    assert_eq!([size.capacity["cpu"], size.allocatable["cpu"]].map(|sum| sum.to_string()), ["320", "59"]);
}

#[test]
fn a_fraction_of_a_byte_is_rounded_up_for_each_pod() {
    let pods = ["1", "2"].map(|uid| pod(uid, "n", json!({"memory": "100m"}), "Running"));
    let ledger = ledger(&["mem=200"], vec![node("n", json!({"memory": "100"}), "True", false)], pods.into());
    assert_eq!(scores(&ledger, "mem"), [-2, -2]);
}

#[test]
fn huge_amounts_leave_no_trace() {
    let huge = || json!({"cpu": "1e300"});
    let mut ledger = ledger(&[], vec![node("n", json!({"cpu": "60"}), "True", false)], vec![]);
    let before = (ledger.scores(), ledger.size());
    for name in ["a", "b", "c"] {
        ledger.change_nodes(Change::Put(node(name, huge(), "True", false)));
        ledger.change_pods(Change::Put(pod(name, "n", huge(), "Running")));
    }
    assert_eq!(scores(&ledger, "cpu"), [100, 100]);
    for name in ["a", "b", "c"] {
        ledger.change_nodes(Change::Deleted(node(name, huge(), "True", false)));
        ledger.change_pods(Change::Deleted(pod(name, "n", huge(), "Running")));
    }
    assert_eq!((ledger.scores(), ledger.size()), before);
}

#[test]
fn nothing_can_be_read_from_a_partial_list_or_without_a_watch() {
    let readable = |ledger: &Ledger| (ledger.scores().is_some(), ledger.size().is_some());
    let mut ledger = Ledger::new(Scale::all(&[]));
    assert_eq!(readable(&ledger), (false, false));
    list([]).for_each(|change| ledger.change_nodes(change));
    assert_eq!(readable(&ledger), (false, true));
    list([]).for_each(|change| ledger.change_pods(change));
    assert_eq!(scores(&ledger, "cpu"), [-100, -100]);

    ledger.change_pods(Change::Listing);
    assert_eq!(readable(&ledger), (false, true));
    ledger.change_pods(Change::Listed);
    assert_eq!(readable(&ledger), (true, true));
    ledger.change_nodes(Change::Watching(false));
    assert_eq!(readable(&ledger), (false, false));
}

/// Changes one of a few objects. While a kind's watch is cut, its changes reach the ledger only with the next list.
#[derive(Clone, Debug)]
enum Step {
    Node { id: u8, cpus: Option<u8>, ready: bool, cordoned: bool },
    Pod { id: u8, cpus: Option<u8>, node: u8, finished: bool },
    Cut,
    FailedList { objects: usize },
    List,
}

fn step() -> impl Strategy<Value = Step> {
    let (mostly, seldom) = (prop::bool::weighted(0.8), prop::bool::weighted(0.2));
    prop_oneof![
        4 => (0..4u8, prop::option::weighted(0.8, 0..40u8), mostly, seldom)
            .prop_map(|(id, cpus, ready, cordoned)| Step::Node { id, cpus, ready, cordoned }),
        8 => (0..10u8, prop::option::weighted(0.8, 0..15u8), 0..4u8, seldom)
            .prop_map(|(id, cpus, node, finished)| Step::Pod { id, cpus, node, finished }),
        1 => Just(Step::Cut),
        1 => (0..6usize).prop_map(|objects| Step::FailedList { objects }),
        2 => Just(Step::List),
    ]
}

fn set<T: Clone>(objects: &mut BTreeMap<u8, T>, id: u8, object: T, exists: bool) -> Change<T> {
    if exists {
        objects.insert(id, object.clone());
        Change::Put(object)
    } else {
        objects.remove(&id);
        Change::Deleted(object)
    }
}

fn check_against_a_recount(ledger: &Ledger, nodes: &BTreeMap<u8, Node>, pods: &BTreeMap<u8, Pod>) {
    let cpus = |resources: &Resources| (resources.of("cpu").nanos() / 1_000_000_000) as i32;
    let live: Vec<_> = pods.values().filter(|pod| pod.status.phase == "Running").collect();
    let free = |node: &Node| {
        let here = live.iter().filter(|pod| pod.spec.node_name == node.metadata.name);
        let used: i32 = here.map(|pod| cpus(&pod.spec.containers[0].resources.requests)).sum();
        (cpus(&node.status.allocatable) - used).max(0)
    };
    let usable = || nodes.values().filter(|node| node.is_ready() && !node.spec.unschedulable);
    let free: Vec<_> = usable().map(free).collect();
    let expected = [free.iter().copied().max().unwrap_or(0), free.iter().sum()];
    assert_eq!(scores(ledger, "cpu"), expected.map(|free| (2 * free - 100).min(100)));

    let allocatable = usable().map(|node| node.status.allocatable.of("cpu")).fold(Amount::ZERO, Amount::saturating_add);
    let size = ledger.size().unwrap();
    assert_eq!(size.allocatable.get("cpu").copied(), (!nodes.is_empty()).then_some(allocatable));
    assert_eq!(size.capacity.get("cpu").map_or(0, |sum| sum.nanos() / 64_000_000_000), nodes.len() as i128);

    let names = nodes.values().map(|node| &node.metadata.name).chain(live.iter().map(|pod| &pod.spec.node_name));
    assert_eq!(ledger.accounts.len(), names.collect::<std::collections::BTreeSet<_>>().len());
    assert_eq!(ledger.pods.len(), live.len());
}

#[test]
fn any_history_equals_a_recount() {
    for_any(100, prop::collection::vec(step(), 1..80), |steps| {
        let (mut nodes, mut pods) = (BTreeMap::new(), BTreeMap::new());
        let (mut ledger, mut watching) = (ledger(&[], vec![], vec![]), true);
        for step in steps.into_iter().chain([Step::List]) {
            match step {
                Step::Node { id, cpus, ready, cordoned } => {
                    let ready = if ready { "True" } else { "False" };
                    let node = node(&id.to_string(), json!({"cpu": cpus.unwrap_or(1)}), ready, cordoned);
                    let change = set(&mut nodes, id, node, cpus.is_some());
                    if watching {
                        ledger.change_nodes(change);
                    }
                }
                Step::Pod { id, cpus, node, finished } => {
                    let phase = if finished { "Failed" } else { "Running" };
                    let pod = pod(&id.to_string(), &node.to_string(), json!({"cpu": cpus.unwrap_or(1)}), phase);
                    let change = set(&mut pods, id, pod, cpus.is_some());
                    if watching {
                        ledger.change_pods(change);
                    }
                }
                Step::Cut => {
                    ledger.change_nodes(Change::Watching(false));
                    ledger.change_pods(Change::Watching(false));
                    watching = false;
                }
                Step::FailedList { objects } => {
                    let (of_nodes, of_pods) = (1 + objects.min(nodes.len()), 1 + objects.min(pods.len()));
                    list(nodes.values().cloned()).take(of_nodes).for_each(|change| ledger.change_nodes(change));
                    list(pods.values().cloned()).take(of_pods).for_each(|change| ledger.change_pods(change));
                    watching = false;
                }
                Step::List => {
                    list(nodes.values().cloned()).for_each(|change| ledger.change_nodes(change));
                    list(pods.values().cloned()).for_each(|change| ledger.change_pods(change));
                    watching = true;
                }
            }
            if watching {
                check_against_a_recount(&ledger, &nodes, &pods);
            } else {
                prop_assert_eq!(ledger.scores(), None);
            }
        }
        Ok(())
    });
}
