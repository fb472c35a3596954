//! A replacement that doesn't become ready, or a copy that stays degraded, is given up: for a day, and three at most.

use std::time::Duration;

use jiff::Timestamp;

use super::cause::{is_lost, mismatch};
use super::hold::{Hold, HoldReason, round_up};
use super::next::Transition;
use super::readiness;
use super::removal::Cause;
use super::situation::Turn;
use super::state::State;
use crate::cache::{Bits, ClusterId, Copies, Name};
use crate::clock::later;
use crate::schedule::{Context, GivenUp, Pins};

const REMEMBERED: Duration = Duration::from_secs(24 * 3600);
const MOST: usize = 3;

/// The clusters that count as given up now, each with when that ends.
pub fn given_up(state: &State, now: Timestamp) -> impl Iterator<Item = (&Name, Timestamp)> {
    state.given_up.iter().map(|(name, &time)| (name, later(time, REMEMBERED))).filter(move |&(_, end)| now < end)
}

pub(super) fn pin(state: &State, cx: &Context, is_frozen: bool, pins: &mut Pins) {
    let has_nothing = state.given_up.is_empty() && !state.awaits_readiness() && cx.policy.moves.fail_after.is_none();
    if has_nothing || (cx.rebalance && !is_frozen) {
        return;
    }
    let (placement, copies) = (cx.placement(), cx.cache.copies(cx.placement()));
    let mut count = given_up(state, cx.now).count();
    let mut clusters: Bits = given_up(state, cx.now).filter_map(|(name, _)| cx.cache.id(name)).collect();
    let mut failing = None;
    if !is_frozen && readiness::is_known(cx) {
        for cluster in overdue(state, cx, &copies) {
            if count < MOST && !clusters.contains(cluster) {
                clusters.set(cluster, true);
                count += 1;
            }
        }
        failing = first_failing(state, cx, &copies).filter(|&it| count < MOST && !clusters.contains(it));
    }

    // A leaving cluster still runs the workload, so the place that it is to hand over is no lack.
    let stays = |&&it: &&ClusterId| !is_lost(cx, it) && (placement.is_leaving(it) || !clusters.contains(it));
    let running: Vec<_> = placement.published.iter().filter(stays).copied().collect();
    let fitting = running.iter().filter(|&&it| placement.is_leaving(it) || mismatch(cx, it).is_none());
    let is_exhausted = count >= MOST;
    let tries_no_other =
        is_exhausted && !cx.policy.is_short(fitting.count()) && (cx.number.is_some() || state.awaits_readiness());
    if is_exhausted {
        pins.standby = placement.published.iter().copied().collect();
    }
    let are_last_resort = !clusters.is_empty() && cx.policy.is_short(running.len());
    pins.given_up = GivenUp { clusters, are_last_resort, failing: failing.into_iter().collect(), tries_no_other };
}

/// The replacements that have had their time and aren't ready, while a copy that waits for them is.
fn overdue(state: &State, cx: &Context, copies: &Copies) -> Vec<ClusterId> {
    let (mut found, mut is_old_copy_ready) = (Vec::new(), false);
    for awaited in &state.awaiting {
        is_old_copy_ready |= awaited.leaving.names().filter_map(|name| cx.cache.id(name)).any(|it| copies.is_ready(it));
        if is_old_copy_ready && awaited.written.is_some_and(|it| later(it, cx.policy.moves.ready_within) <= cx.now) {
            let added = awaited
                .added
                .names()
                .filter(|name| !awaited.started.contains(name))
                .filter_map(|name| cx.cache.id(name));
            found.extend(added.filter(|&it| cx.is_published(it) && !copies.is_ready(it) && !is_lost(cx, it)));
        }
    }
    found
}

/// When each selected cluster's copy has been degraded for `failAfter`.
fn failures<'a>(cx: &'a Context, copies: &'a Copies) -> impl Iterator<Item = (Timestamp, ClusterId)> + 'a {
    let limit = cx.policy.moves.fail_after.filter(|_| !cx.policy.sticky);
    let selected = cx.placement().selected().iter().take_while(move |_| limit.is_some());
    selected.filter_map(move |&cluster| Some((later(copies.degraded_since(cluster)?, limit?), cluster)))
}

fn first_failing(state: &State, cx: &Context, copies: &Copies) -> Option<ClusterId> {
    let published = &cx.placement().published;
    let is_degraded = |cluster: ClusterId| copies.degraded_since(cluster).is_some();
    let is_bad_release =
        published.len() > 1 && published.iter().filter(|&&it| is_degraded(it)).count() * 2 > published.len();
    // A placement that never runs twice has no leaving cluster to show that the last such move is still under way.
    let is_starting = given_up(state, cx.now).next().is_some()
        && cx.placement().selected().iter().any(|&it| !copies.is_ready(it) && !is_degraded(it));
    let has_its_turn = |cluster: ClusterId| {
        let is_awaited = state.awaiting.iter().any(|awaited| awaited.added.contains(cx.cache.name(cluster)));
        !is_bad_release && !is_starting && (!state.awaits_readiness() || is_awaited) && !is_lost(cx, cluster)
    };
    let due = failures(cx, copies).filter(|&(time, cluster)| time <= cx.now && has_its_turn(cluster));
    due.min_by_key(|&(time, cluster)| (time, cx.cache.name(cluster))).map(|(_, cluster)| cluster)
}

/// An edit or a rebalance gives every cluster another chance.
pub(super) fn forgive(old: &State, state: &mut State) {
    if state.spec != old.spec || state.rebalanced != old.rebalanced {
        state.given_up.clear();
    }
}

/// Old entries go only with new ones, so that time alone causes no write.
pub(super) fn store(turn: &Turn, next: &mut Transition) {
    let (cx, state) = (turn.cx, &mut next.state);
    next.gained.iter().for_each(|&cluster| _ = state.given_up.remove(cx.cache.name(cluster)));
    for removal in next.removed.iter().filter(|it| matches!(it.cause, Cause::GivenUp | Cause::Failing)) {
        state.given_up.retain(|_, time| cx.now < later(*time, REMEMBERED));
        state.given_up.entry(cx.cache.name(removal.cluster).clone()).or_insert(round_up(cx.now));
    }
}

/// When a cluster gets another chance, or a degraded copy's time is up.
pub(super) fn next_change(cx: &Context, state: &State) -> Option<Timestamp> {
    let copies = cx.policy.moves.fail_after.map(|_| cx.cache.copies(cx.placement()));
    let failures = copies.iter().flat_map(|copies| failures(cx, copies)).map(|(time, _)| time);
    given_up(state, cx.now).map(|(_, end)| end).chain(failures).filter(|&time| time > cx.now).min()
}

pub(super) fn hold(cx: &Context, state: &State) -> Option<Hold> {
    let (clusters, ends): (Vec<_>, Vec<_>) = given_up(state, cx.now).map(|(name, end)| (name.clone(), end)).unzip();
    let words = |_: &str| {
        let list = super::hold::list(&clusters);
        format!("Gave up on {list}. Without an edit or a rebalance no other cluster is tried")
    };
    (clusters.len() >= MOST).then(|| Hold::new(HoldReason::NotReady, Vec::new(), words).until(ends.into_iter().min()))
}
