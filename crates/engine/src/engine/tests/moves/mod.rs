//! The rules of moves, and their stored state, judged by what the hub shows.

mod binding_grace;

mod crashes;
mod defaults;
mod drain;
mod fleet;
mod freeze;
mod give_up;
mod guard;
mod overlap;

mod readiness;
mod settling;
mod silence;
mod state;
mod sweep;
mod upgrade;

use std::time::Duration;

use api::Kind;
use serde_json::{Value, json};

use super::sim::*;
use crate::engine::{Event, Key, Settings};
use crate::offline::DryRun;

const TAINT: Option<&str> = Some("maintenance");

pub(super) fn moving(moves: Value, spec: Value) -> Value {
    with(spec, json!({"moves": moves}))
}

pub(super) fn hub_with(clusters: usize, spec: Value) -> Sim {
    let mut sim = Sim::with_clusters(clusters, Settings::default());
    sim.place("web", spec);
    sim.wait(10.0);
    sim
}

pub(super) fn freeze(sim: &mut Sim, namespaces: &str) {
    sim.configure(|settings| settings.freeze.namespaces = namespaces.parse().unwrap());
}

/// A score that expires after so many seconds.
fn score_for(sim: &mut Sim, cluster: &str, value: i64, seconds: u64) {
    sim.score(cluster, value);
    let status = json!({"status": {"validUntil": api::time::format(sim.hub.now + Duration::from_secs(seconds))}});
    sim.hub.apply(Kind::AddOnPlacementScore, &Key::new(cluster, "load"), status);
}

#[track_caller]
pub(super) fn after(sim: &mut Sim, seconds: f64, clusters: &str, held_for: &str) {
    sim.wait(seconds);
    assert_eq!((&*sim.decision("web"), sim.held_for("web")), (clusters, held_for));
}

/// Stops at the moment at which so many seconds are over, before the engine has seen to it.
fn approach(sim: &mut Sim, seconds: f64) {
    sim.wait(seconds - 1.0);
    sim.hub.now += Duration::from_secs(1);
}

/// Runs `story` without a crash, and then with one after each write in turn of what `change` brings about.
fn with_crashes(make: impl Fn() -> Sim, change: impl Fn(&mut Sim), story: impl Fn(&mut Sim)) {
    for writes in 0.. {
        let mut sim = make();
        change(&mut sim);

        let is_done = sim.settle_within(writes + 1);
        if !is_done {
            sim.restart();
        }
        story(&mut sim);
        sim.assert_right_at_rest();
        if is_done {
            return assert!(writes > 0);
        }
    }
}
