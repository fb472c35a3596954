//! The incremental engine agrees with the plain reference, and its skips with plain evaluations, under seeded sequences of events.

mod dice;
mod properties;
mod referee;
mod specs;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use referee::{Oracle, Tally};
use world::{Theme, World};

fn seeds() -> impl Iterator<Item = u64> {
    seeds::seeds(30)
}

/// Each of `expected` must have happened once in three seeds or more, or the generators have lost their aim.
fn play(theme: Theme, oracle: Oracle, rounds: usize, expected: &[&str]) {
    let (mut tally, mut failed) = (Tally::new(), Vec::new());
    for seed in seeds() {
        let mut world = World::new(theme, oracle, seed);
        if catch_unwind(AssertUnwindSafe(|| world.play(rounds))).is_err() {
            if failed.is_empty() {
                println!("{}", world.referee.log.join("\n"));
            }
            println!("{theme:?} failed with the seed {seed}");
            failed.push(seed);
        }
        world.referee.tally.into_iter().for_each(|(what, count)| *tally.entry(what).or_default() += count);
    }
    println!("{theme:?}: {tally:?}");
    assert!(failed.is_empty(), "the engine and its oracle differ with the seeds {failed:?}");
    for what in expected.iter().filter(|_| seeds().count() >= 30) {
        assert!(tally.get(what).is_some_and(|count| *count >= seeds().count() / 3), "too few of {what:?}: {tally:?}");
    }
}

fn agree(theme: Theme, rounds: usize, expected: &[&str]) {
    play(theme, Oracle::Reference, rounds, expected);
}

#[test]
fn on_close_rankings_with_constant_balance() {
    agree(Theme::Alone, 200, &["moves", "skips of a relevant change"]);
}

#[test]
fn on_close_rankings_with_drifting_balance() {
    agree(Theme::Crowded, 50, &["moves", "skips of a relevant change", "irrelevant changes that could have moved it"]);
}

#[test]
fn on_spread() {
    agree(Theme::Spread, 60, &["moves", "new picks under maxSkew", "selections that skew stopped short"]);
}

#[test]
fn on_spread_under_changing_scores() {
    agree(Theme::SpreadByScore, 60, &["moves", "skips of a relevant change"]);
}

#[test]
fn on_requests_keys_and_affinity() {
    agree(Theme::Neighbours, 70, &["moves", "skips of a relevant change", "victims", "requests that were not granted"]);
}

#[test]
fn on_quotas() {
    agree(Theme::Quotas, 50, &["moves", "selections that the quota stopped short"]);
}

#[test]
fn on_everything_at_once() {
    agree(
        Theme::Everything,
        75,
        &["moves", "held updates", "updates that did only what they must", "misconfigurations"],
    );
}

#[test]
fn skips_under_holds_on_close_rankings() {
    play(Theme::Alone, Oracle::PlainEvaluation, 200, &["Unreachable", "Settling"]);
}

#[test]
fn skips_under_holds_on_spread() {
    play(Theme::SpreadByScore, Oracle::PlainEvaluation, 80, &["Unreachable", "Settling"]);
}

#[test]
fn skips_under_holds_among_neighbours() {
    play(Theme::Neighbours, Oracle::PlainEvaluation, 70, &["Unreachable", "RequestsNotGranted", "held edits"]);
}

#[test]
fn skips_under_holds_and_quotas() {
    play(Theme::Quotas, Oracle::PlainEvaluation, 50, &["Unreachable", "RequestsNotGranted"]);
}

#[test]
fn skips_under_holds_on_everything_at_once() {
    let expected = ["Unreachable", "TooManyRemovals", "Frozen", "Overlapping", "held edits", "gatherings"];
    play(Theme::Everything, Oracle::PlainEvaluation, 100, &expected);
}
