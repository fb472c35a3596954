//! A better cluster must prove itself: by staying better for `settleFor`, and by being past its recovery.

use std::collections::BTreeMap;

use super::hold::{Hold, HoldReason, list, names};
use super::next::Transition;
use super::removal::{Cause, Keep, Removal};
use super::situation::Turn;
use crate::cache::ClusterId;
use crate::clock::{Monotonic, Now, later};
use crate::schedule::{self, Context};

pub(super) fn keep(turn: &Turn, removal: &Removal) -> Option<Keep> {
    let (situation, wait) = (turn.situation, turn.cx.policy.moves.settle_for);
    let was_decided =
        turn.applies_edit || situation.state.passed_mismatches.contains(turn.cx.cache.name(removal.cluster));
    let since = since(turn, removal.cluster);
    let end = Now { wall: later(since.wall, wait), monotonic: since.monotonic + wait };
    let is_early = situation.now.monotonic < end.monotonic && !situation.skips_waits;
    (removal.cause == Cause::Outranked && is_early && !was_decided).then_some(Keep::Settling(end))
}

fn since(turn: &Turn, cluster: ClusterId) -> Now {
    turn.situation.memory.outranked_since.get(&cluster).copied().unwrap_or(turn.situation.now)
}

/// The removed clusters too, as a rate limit may hold the whole update.
pub(super) fn outranked_since(turn: &Turn, kept: &[Removal], removed: &[Removal]) -> BTreeMap<ClusterId, Now> {
    if turn.schedule.outcome.is_none() {
        return turn.situation.memory.outranked_since.clone();
    }
    let outranked = kept.iter().chain(removed).filter(|removal| removal.cause == Cause::Outranked);
    outranked.map(|removal| (removal.cluster, since(turn, removal.cluster))).collect()
}

pub(super) fn next_end(kept: &[Removal]) -> Option<Monotonic> {
    let keeps = kept.iter().flat_map(|removal| &removal.keeps);
    keeps.filter_map(|keep| if let Keep::Settling(end) = keep { Some(end.monotonic) } else { None }).min()
}

/// Whether an eligible cluster ranks last only because it is recovering.
pub(super) fn awaits_recovery(turn: &Turn) -> bool {
    recovering(turn).next().is_some()
}

fn recovering<'a>(turn: &'a Turn) -> impl Iterator<Item = ClusterId> + 'a {
    let (cx, outcome) = (turn.cx, turn.schedule.outcome.as_ref());
    let is_passed_over = move |&it: &ClusterId| outcome.is_some_and(|by| by.eligible.contains(it) && !by.selects(it));
    cx.cache.recovering.iter().filter(move |_| cx.policy.healthy_first).filter(is_passed_over)
}

/// The hold of a placement that will move once a cluster has recovered.
pub(super) fn for_recovery(turn: &Turn, next: &Transition) -> Option<Hold> {
    let cx = turn.cx;
    recovering(turn).next().filter(|_| !cx.rebalance)?;
    let recovered = Context { minds_recovery: false, ..*cx };
    let (then, _) = schedule::evaluate(&recovered, &turn.schedule.candidates, turn.situation.stopwatch);
    let awaited: Vec<_> = recovering(turn).filter(|&cluster| then.selects(cluster)).collect();
    let gives_way = |&it: &ClusterId| cx.is_published(it) && turn.schedule.selects(it) && !then.selects(it);
    let kept = names(cx.cache, next.selected.iter().copied().filter(gives_way));
    let end =
        awaited.iter().filter_map(|&cluster| cx.cache.recovery_end(cluster)).min().filter(|_| !kept.is_empty())?;
    let words = |kept: &str| format!("Keeping {kept} during the recovery of {}", list(&names(cx.cache, awaited)));
    Some(Hold::new(HoldReason::Settling, kept, words).until(Some(end)))
}
