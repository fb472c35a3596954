//! A move of a decision with several objects ends the same, with no hold left over, after a crash at any of its writes.

use super::*;

/// `web` has `c0` to `c2` of six clusters, each in an object of its own.
fn hub_with_three_objects(spec: Value) -> Sim {
    let sim = hub_with(6, three_objects(spec));
    assert_eq!(sim.decision("web"), "c0 c1 c2");
    sim
}

fn three_objects(spec: Value) -> Value {
    with(with(with(best(3), of_tier("gold")), in_groups_of(1)), spec)
}

fn demote(sim: &mut Sim, clusters: &[&str]) {
    clusters.iter().for_each(|cluster| sim.label(cluster, "tier", "tin"));
    approach(sim, 5.0);
}

#[test]
fn mismatches_within_the_limit_go_and_count_once() {
    for overlap in ["0s", "1m"] {
        let make = || hub_with_three_objects(json!({"moves": {"maxRemovals": 3, "overlap": overlap}}));
        with_crashes(
            make,
            |sim| demote(sim, &["c0", "c1"]),
            |sim| {
                after(sim, 70.0, "c2 c3 c4", "");
                demote(sim, &["c2"]);
                after(sim, 70.0, "c3 c4 c5", "");
                demote(sim, &["c3"]);
                after(sim, 70.0, "c3 c4 c5", "TooManyRemovals");
            },
        );
    }
}

#[test]
fn approved_mismatches_of_a_sticky_placement_go() {
    for overlap in ["0s", "1m"] {
        let make = || {
            let mut sim = hub_with_three_objects(json!({"sticky": true, "moves": {"overlap": overlap}}));
            demote(&mut sim, &["c0", "c2"]);
            after(&mut sim, 10.0, "c0 c1 c2", "TooManyRemovals");
            sim
        };
        with_crashes(make, |sim| sim.approve("web"), |sim| after(sim, 70.0, "c1 c3 c4", ""));
    }
}

#[test]
fn an_approved_edit_moves_a_sticky_placement() {
    for overlap in ["0s", "1m"] {
        let spec = || json!({"sticky": true, "moves": {"overlap": overlap}});
        let make = || {
            let mut sim = hub_with_three_objects(spec());
            demote(&mut sim, &["c3", "c4", "c5"]);
            sim.place("web", three_objects(with(spec(), of_tier("tin"))));
            after(&mut sim, 10.0, "c0 c1 c2", "TooManyRemovals");
            sim
        };
        with_crashes(make, |sim| sim.approve("web"), |sim| after(sim, 70.0, "c3 c4 c5", ""));
    }
}

#[test]
fn a_frozen_sticky_placement_replaces_its_silent_clusters() {
    let make = || hub_with_three_objects(json!({"sticky": true, "moves": {"freeze": true}}));
    let fall_silent = |sim: &mut Sim| {
        ["c0", "c2"].into_iter().for_each(|cluster| sim.set_reachable(cluster, false));
        approach(sim, 180.0);
    };
    with_crashes(make, fall_silent, |sim| after(sim, 10.0, "c1 c3 c4", ""));
}

#[test]
fn a_sticky_placement_replaces_its_deleted_clusters() {
    let make = || hub_with_three_objects(json!({"sticky": true}));
    let delete = |sim: &mut Sim| {
        ["c0", "c2"].into_iter().for_each(|cluster| sim.hub.delete(Kind::ManagedCluster, &Key::new("", cluster)));
        approach(sim, 5.0);
    };
    with_crashes(make, delete, |sim| after(sim, 10.0, "c1 c3 c4", ""));
}

#[test]
fn a_failover_releases_no_hold() {
    let make = || {
        let mut sim = hub_with_three_objects(json!({"sticky": true}));
        demote(&mut sim, &["c1"]);
        after(&mut sim, 10.0, "c0 c1 c2", "TooManyRemovals");
        sim
    };
    let token = make().token("web");
    with_crashes(
        make,
        |sim| sim.taint("c0", TAINT),
        |sim| {
            after(sim, 60.0, "c1 c2 c3", "TooManyRemovals");
            assert_eq!(sim.token("web"), token);
        },
    );
}

#[test]
fn an_overlap_ends() {
    let make = || {
        let mut sim = hub_with_three_objects(json!({"moves": {"overlap": "1m", "maxRemovals": 2}}));
        demote(&mut sim, &["c0", "c2"]);
        after(&mut sim, 10.0, "c0 c1 c2 c3 c4", "Overlapping");
        sim
    };
    with_crashes(make, |sim| approach(sim, 50.0), |sim| after(sim, 0.0, "c1 c3 c4", ""));
}

#[test]
fn a_sticky_placement_changes_its_tier_in_a_rebalance() {
    let make = || {
        let preferences = json!([{"labelSelector": {"matchLabels": {"zone": "first"}}}]);
        let mut sim = hub_with(2, with(in_groups_of(1), json!({"sticky": true, "preferences": preferences})));
        sim.checks_selection = false;
        for cluster in ["c2", "c3"] {
            sim.join(cluster, "east", 8);
            sim.label(cluster, "zone", "first");
        }
        after(&mut sim, 10.0, "c0 c1", "");
        sim
    };
    let rebalance = |sim: &mut Sim| sim.annotate("web", api::REBALANCE_ANNOTATION, Some("1"));
    with_crashes(make, rebalance, |sim| after(sim, 10.0, "c2 c3", ""));
}

#[test]
fn a_mismatch_that_is_held_beside_a_withdrawal_stays_held() {
    let change = |sim: &mut Sim| {
        sim.hub.delete(Kind::ManagedCluster, &Key::new("", "c0"));
        sim.label("c1", "tier", "glod");
        approach(sim, 5.0);
    };
    with_crashes(|| hub_with(2, of_tier("gold")), change, |sim| after(sim, 60.0, "c1", "TooManyRemovals"));
}
