//! The operators' commands, with a controller that acts on them.

mod approve;
mod cordon;
mod drain;
mod freeze;
mod pause;
mod rebalance;
mod settling;

use crate::support::*;

/// One that holds a Lease, by which the commands find it.
fn leader(hub: &Hub, flags: &[&str]) -> Process {
    let leader = hub.controller(BINARY).args(flags).elect().start();
    leader.wait_for_log("leading");
    leader
}

fn run(hub: &Hub, words: &str) -> Output {
    hub.run(BINARY, words.split(' '), "")
}

fn one_cluster(key: &str) -> Object {
    placement(key, json!({"numberOfClusters": 1}))
}

fn with(placement: Object, spec: Value) -> Object {
    placement.with(json!({"spec": spec}))
}
