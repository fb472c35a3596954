//! Random runs: users, a faulty server, lagging watches and crashes, all interleaved.

use std::sync::Mutex;
use std::time::Duration;

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use seeds::for_each_seed;
use serde_json::json;

use super::run::{Aim, Move, Run, begin};
use super::*;

const MOVES: usize = 2500;

/// Returns how often each hold, and each way out of one, was met.
fn run(rng: &mut StdRng, aim: Aim) -> BTreeMap<&'static str, usize> {
    let (Aim { moving, quotas, varied, reported, .. }, mut run) = (aim, begin(rng, aim));

    // Each move, and the weights of which a run takes one.
    let moves: [(Move, &[u32]); 14] = [
        (|run| run.work(), &[200]),
        (|run| run.transmit(), &[150, 400]),
        (|run| run.deliver(), &[100, 300]),
        (|run| run.compute(), &[10, 100]),
        (|run| run.pass_time(), &[50]),
        (|run| run.change_placement(), &[5, 20]),
        (|run| run.change_fleet(), &[5, 20]),
        (|run| run.meddle(), if reported { &[0, 0, 0, 5] } else { &[0, 0, 5, 20] }),
        (|run| run.collect_garbage(), &[0, 5, 50]),
        (|run| run.stall(), &[0, 10]),
        (|run| run.relist(), &[0, 3, 15]),
        (|run| run.change_leader(), &[0, 8]),
        (|run| run.sim.restart(), if moving || quotas { &[1, 4, 20] } else { &[0, 1, 4] }),
        (|run| run.operate(), if moving { &[5, 20] } else { &[0, 5] }),
    ];
    let moves = moves.map(|(action, weights)| (action, run.pick(weights)));
    let mut bag: Vec<Move> = Vec::new();
    moves.into_iter().for_each(|(action, weight)| bag.extend(std::iter::repeat_n(action, weight as usize)));
    if varied {
        bag.extend([(|run| run.change_sets()) as Move; 15]);
    }
    if aim.replicas {
        bag.extend([(|run| run.scale()) as Move; 10]);
    }
    if reported {
        // Most runs are to begin with copies that run, or no move would have anything to lose.
        run.sim.consumers.are_prompt = true;
        run.sim.wait(1.0);
        run.sim.consumers.are_prompt = false;
        bag.extend([(|run| run.consume()) as Move; 60]);
        bag.extend([(|run| _ = run.sim.deliver_report()) as Move; 150]);
        bag.extend([(|run| run.disturb_reports()) as Move; 15]);
    }
    for round in 0..if moving || quotas { 1 } else { 3 } {
        (0..MOVES / 3).for_each(|_| run.pick(&bag)(&mut run));
        run.sim.trace(format_args!("round {round} comes to rest"));
        run.sim.stalled_kinds.clear();
        if run.sim.role == Role::Standby {
            run.sim.elect();
        }
        if reported {
            run.sim.assert_writes_stop_with_the_input();
            run.sim.consumers.broken.clear();
        }
        run.sim.assert_right_at_rest();
    }
    if moving {
        run.placements.iter().for_each(|name| run.sim.approve(name));
        run.sim.assert_right_at_rest();
        run.sim.configure(|it| (it.freeze, it.moves.max_removals) = Default::default());
        run.sim.assert_right_at_rest();
    }
    if aim.replicas && reported {
        shift_replicas(&mut run);
    }
    if quotas {
        run.sim.assert_quotas_hold_and_a_lower_one_removes_nothing();
    }

    // An echo that a relist swallowed is expected until the next one.
    if run.has_relisted || moves[12].1 > 0 || aim.replicas {
        run.sim.end_watch(Kind::PlacementDecision);
        run.sim.settle();
    }
    run.sim.assert_nothing_is_left();
    std::mem::take(&mut run.sim.moves.tally)
}

/// Among edits and lost clusters a placement seldom has running replicas to lose. From rest, it has.
fn shift_replicas(run: &mut Run) {
    let moves: [(Move, usize); 10] = [
        (|run| run.work(), 40),
        (|run| run.transmit(), 60),
        (|run| run.deliver(), 50),
        (|run| run.compute(), 20),
        (|run| run.pass_time(), 10),
        (|run| run.consume(), 15),
        (|run| _ = run.sim.deliver_report(), 30),
        (|run| run.reweigh(), 5),
        (|run| run.scale(), 1),
        (|run| run.sim.restart(), 2),
    ];
    let (name, total, min) = (run.pick(run.placements), run.pick(&[5, 8, 12]), run.pick(&[0, 1]));
    let more = json!({"numberOfClusters": run.pick(&[2, 3]), "replicas": {"overflow": run.pick(&[0, 2])}});
    run.sim.delete(name);
    run.sim.rest();
    run.sim.place(name, with(shares::outputs(total, min), more));
    run.sim.deploy(name);
    run.sim.rest();
    run.sim.consumers.are_prompt = false;

    let bag = Vec::from_iter(moves.into_iter().flat_map(|(action, weight)| std::iter::repeat_n(action, weight)));
    (0..MOVES / 4).for_each(|_| run.pick(&bag)(run));
    run.sim.consumers.are_prompt = true;
    if run.sim.role == Role::Standby {
        run.sim.elect();
    }
    run.sim.assert_right_at_rest();
}

#[test]
fn decisions_are_safe_under_any_faults_and_come_to_rest() {
    for_each_seed(30, |rng| drop(run(rng, Aim { neighbourly: 0.1, ..Aim::default() })));
}

#[test]
fn room_and_keys_are_never_granted_twice_under_any_faults() {
    for_each_seed(30, |rng| drop(run(rng, Aim { neighbourly: 0.9, ..Aim::default() })));
}

fn run_with_quotas(rng: &mut StdRng) {
    let moving = rng.random_bool(0.3);
    run(rng, Aim { neighbourly: 0.9, moving, quotas: true, ..Aim::default() });
}

#[test]
fn no_namespace_is_granted_more_than_its_quota_under_any_faults() {
    for_each_seed(40, run_with_quotas);
}

fn run_with_moves(rng: &mut StdRng) -> BTreeMap<&'static str, usize> {
    let neighbourly = *[0.1, 0.9].choose(rng).unwrap();
    run(rng, Aim { neighbourly, moving: true, ..Aim::default() })
}

#[test]
fn moves_keep_every_rule_under_any_faults_and_come_to_rest() {
    let seen = Mutex::new(BTreeMap::<_, usize>::new());
    for_each_seed(60, |rng| {
        for (what, times) in run_with_moves(rng) {
            *seen.lock().unwrap().entry(what).or_default() += times;
        }
    });
    let expected = [
        "overlaps",
        "failovers",
        "approvals",
        "Unreachable",
        "Frozen",
        "TooManyRemovals",
        "RequestsNotGranted",
        "BindingGrace",
        "DrainBlocked",
        "Settling",
    ];
    assert_met(&seen.into_inner().unwrap(), &expected);
}

fn assert_met(seen: &BTreeMap<&'static str, usize>, expected: &[&str]) {
    println!("{seen:?}");
    let is_sample = std::env::var_os("PLACEWRIGHT_SEEDS").is_some();
    assert!(is_sample || expected.iter().all(|what| seen.get(what) > Some(&0)), "the runs have lost their aim");
}

fn run_with_varied_specs(rng: &mut StdRng) {
    let neighbourly = *[0.1, 0.1, 0.9].choose(rng).unwrap();
    run(rng, Aim { neighbourly, moving: true, varied: true, ..Aim::default() });
}

#[test]
fn moves_keep_their_rules_with_varied_specs_and_changing_sets() {
    for_each_seed(30, run_with_varied_specs);
}

#[test]
fn no_move_costs_a_ready_copy_under_any_faults_and_writes_stop() {
    let seen = Mutex::new(BTreeMap::<_, usize>::new());
    for_each_seed(60, |rng| {
        let (neighbourly, varied) = (*[0.0, 0.1, 0.9].choose(rng).unwrap(), rng.random());
        let quotas = neighbourly > 0.5 && rng.random_bool(0.3);
        for (what, times) in
            run(rng, Aim { neighbourly, moving: true, quotas, varied, reported: true, ..Aim::default() })
        {
            *seen.lock().unwrap().entry(what).or_default() += times;
        }
    });
    assert_met(&seen.into_inner().unwrap(), &["NotReady", "waits for readiness", "given up"]);
}

#[test]
fn shares_keep_to_room_and_quota_add_up_and_cost_no_running_replica_under_any_faults() {
    let seen = Mutex::new(BTreeMap::<_, usize>::new());
    for_each_seed(60, |rng| {
        let (neighbourly, varied, reported) =
            (*[0.0, 0.1, 0.6].choose(rng).unwrap(), rng.random(), rng.random_bool(0.6));
        let aim = Aim {
            neighbourly,
            moving: true,
            quotas: rng.random_bool(0.3),
            varied,
            reported,
            replicas: true,
            ..Aim::default()
        };
        for (what, times) in run(rng, aim) {
            *seen.lock().unwrap().entry(what).or_default() += times;
        }
    });
    assert_met(&seen.into_inner().unwrap(), &["shifts", "RequestsNotGranted"]);
}

/// Events that touch the whole fleet, and scores that expire.
fn upheaval(run: &mut Run) {
    let (choice, clusters) = (run.rng.random_range(0..8), (0..run.clusters).map(|index| format!("c{index}")));
    let (score, seconds) = (Key::new(&run.cluster(), "load"), run.pick(&[1, 60]));
    let sim = &mut run.sim;
    sim.trace(format_args!("upheaval {choice}"));
    match choice {
        0 => clusters.for_each(|cluster| sim.taint(&cluster, Some(api::UNREACHABLE_TAINT))),
        1 | 2 => clusters.for_each(|cluster| sim.taint(&cluster, None)),
        3 => clusters.for_each(|cluster| sim.label(&cluster, "tier", "tin")),
        4 => clusters.for_each(|cluster| sim.join(&cluster, "east", 8)),
        5 => sim.hub.delete(Kind::ManagedClusterSet, &Key::new("", "east")),
        6 => sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", "east"), json!({"spec": {}})),
        _ => {
            let end = api::time::format(sim.hub.now + Duration::from_secs(seconds));
            sim.hub.edit(Kind::AddOnPlacementScore, &score, |object| object["status"]["validUntil"] = json!(end));
        }
    }
}

#[test]
fn a_restart_after_any_event_is_invisible() {
    for_each_seed(40, |rng| {
        let (neighbourly, quotas) = (*[0.0, 0.3, 0.9].choose(rng).unwrap(), rng.random_bool(0.2));
        let (reported, replicas) = (rng.random(), rng.random_bool(0.4));
        let aim = Aim { neighbourly, moving: true, quotas, varied: true, without_balance: true, reported, replicas };
        let mut run = begin(rng, aim);
        let events: [Move; 9] = [
            |run| run.change_placement(),
            |run| run.change_placement(),
            |run| run.change_fleet(),
            |run| run.change_fleet(),
            |run| run.change_fleet(),
            |run| run.change_sets(),
            |run| run.operate(),
            |run| run.collect_garbage(),
            upheaval,
        ];
        for _ in 0..25 {
            let seconds = run.pick(&[0.0, 0.0, 1.0, 6.0, 6.0, 70.0, 200.0, 1000.0]);
            (run.sim.consumers.are_prompt, run.sim.consumers.is_watch_stalled) = (run.rng.random_bool(0.7), false);
            run.sim.wait(seconds);
            run.sim.consumers.are_prompt = false;
            if reported && run.rng.random_bool(0.3) {
                run.disturb_reports()
            } else {
                run.pick(&events)(&mut run)
            }
            run.sim.consumers.is_watch_stalled = false;
            run.sim.assert_a_restart_is_invisible();
        }
    });
}
