//! The outage brake, and the grace for unreachable clusters.

use std::time::Duration;

use api::UNREACHABLE_TAINT;
use serde_json::json;

use super::sim::*;
use crate::engine::Settings;
use crate::schedule::OutageSettings;

const ALL: &str = "c0 c1 c2 c3 c4 c5 c6 c7";

fn hub_with(outage: OutageSettings) -> Sim {
    let mut sim = Sim::with_clusters(8, Settings { outage, ..Settings::default() });
    sim.place("web", json!({}));
    sim.wait(1.0);
    sim
}

fn set_unreachable(sim: &mut Sim, clusters: impl IntoIterator<Item = usize>, unreachable: bool) {
    clusters.into_iter().for_each(|index| sim.taint(&format!("c{index}"), unreachable.then_some(UNREACHABLE_TAINT)));
}

#[test]
fn the_brake_keeps_workloads_through_an_outage_and_its_recovery() {
    let mut sim = hub_with(OutageSettings::default());
    set_unreachable(&mut sim, 0..6, true);
    sim.place("new", json!({}));
    sim.wait(3600.0);
    assert_eq!([sim.decision("web"), sim.decision("new")], [ALL, "c6 c7"]);

    set_unreachable(&mut sim, 1..6, false);
    sim.wait(179.0);
    assert_eq!((&*sim.decision("web"), sim.engine.outage_brake()), (ALL, true));
    sim.wait(1.0);
    assert_eq!((&*sim.decision("web"), sim.engine.outage_brake()), (&ALL[3..], false));
    sim.assert_right_at_rest();
}

#[test]
fn too_few_clusters_or_a_threshold_of_100_never_trip_it() {
    for (threshold_percent, unreachable) in [(10, 4), (100, 8), (75, 6)] {
        let mut sim = hub_with(OutageSettings { threshold_percent, ..OutageSettings::default() });
        set_unreachable(&mut sim, 0..unreachable, true);
        sim.settle();
        assert_eq!(sim.decision("web").split_whitespace().count(), 8 - unreachable);
    }
}

#[test]
fn the_grace_covers_taints_that_arrive_one_by_one() {
    let mut sim = hub_with(OutageSettings { grace: Duration::from_secs(180), ..OutageSettings::default() });
    for index in 0..8 {
        set_unreachable(&mut sim, [index], true);
        sim.wait(30.0);
    }
    sim.rest();
    assert_eq!(sim.decision("web"), ALL);

    set_unreachable(&mut sim, 0..8, false);
    sim.rest();
    set_unreachable(&mut sim, [0], true);
    sim.wait(179.0);
    assert_eq!(sim.decision("web"), ALL);
    sim.wait(1.0);
    assert_eq!(sim.decision("web"), ALL[3..]);
}

#[test]
fn a_process_that_starts_during_the_recovery_begins_with_one() {
    let mut sim = hub_with(OutageSettings { threshold_percent: 70, ..OutageSettings::default() });
    set_unreachable(&mut sim, 0..8, true);
    sim.settle();
    set_unreachable(&mut sim, 5..8, false);
    sim.wait(100.0);
    sim.restart();
    sim.wait(179.0);
    assert_eq!(sim.decision("web"), ALL);
    sim.wait(1.0);
    assert_eq!(sim.decision("web"), "c5 c6 c7");
}
