//! A withdrawal or a mismatch goes through stages: it is gathered, judged with its batch, and perhaps held for approval.

use std::collections::BTreeMap;

use super::guard::{self, Case};
use super::hold::names;
use super::removal::{Cause, Keep, Removal, Stage};
use super::situation::Turn;
use super::state::{ClusterList, State, fitting};
use super::sweep::{Entry, Verdict};
use crate::cache::{Bits, ClusterId, Name};
use crate::schedule::filters::predicates::{self, Reads};
use crate::schedule::{Context, Rejection};

/// The names of the namespace's bindings that the spec draws on, whether or not their sets exist.
fn bindings_in_use(cx: &Context) -> Vec<Name> {
    let is_listed = |set: &&Name| cx.policy.cluster_sets.is_empty() || cx.policy.cluster_sets.contains(&***set);
    let bindings = cx.cache.sets.bound_to(&cx.placement().namespace).filter(is_listed);
    // Deleting a binding that has no room here is judged like any other withdrawal.
    fitting(bindings.cloned()).collect()
}

/// Gives each withdrawal and mismatch its stage.
pub(super) fn advance(turn: &Turn, removals: &mut [Removal], is_edit_approved: bool) {
    for removal in removals.iter_mut() {
        removal.is_approved = is_edit_approved && removal.cause == Cause::Edited;
        removal.stage = (removal.cause.is_withdrawal() || removal.cause.is_mismatch()).then(|| stage(turn, removal));
    }
    let cx = turn.cx;
    let names_at = |removals: &[Removal], stages: &dyn Fn(&Removal) -> bool| {
        names(cx.cache, removals.iter().filter(|removal| stages(removal)).map(|removal| removal.cluster))
    };
    let leaves_none = turn.schedule.outcome.as_ref().is_some_and(|outcome| outcome.selected.is_empty());
    let is_going = |it: &Removal| it.cause.is_mismatch() && matches!(it.stage, Some(Stage::Released | Stage::Passed));
    // What the guard let pass under a freeze may have lost its replacements since.
    if leaves_none && turn.situation.freeze.is_some() {
        removals.iter_mut().filter(|it| is_going(it)).for_each(|it| it.stage = Some(Stage::Released));
    }
    if removals.iter().any(|removal| removal.stage == Some(Stage::Released)) {
        let case = Case {
            cx,
            removed: &names_at(removals, &is_going),
            leaves_none,
            is_meant: cx.number == Some(0) || cx.placement().selected().len() == 1,
            is_sticky: cx.policy.sticky,
            takes_up_spread: false,
        };
        let judged = guard::rule(turn.situation, &case).map_or(Stage::Passed, Stage::Guarded);
        removals.iter_mut().filter(|it| it.stage == Some(Stage::Released)).for_each(|it| it.stage = Some(judged));
    }
    let awaiting = names_at(removals, &|removal| keep(removal) == Some(Keep::Approval));
    if !awaiting.is_empty() && turn.situation.approves(&guard::token(&awaiting)) {
        for removal in removals.iter_mut().filter(|removal| keep(removal) == Some(Keep::Approval)) {
            (removal.stage, removal.is_approved) = (Some(Stage::Passed), true);
        }
    }
}

fn stage(turn: &Turn, removal: &Removal) -> Stage {
    let (situation, state, name) = (turn.situation, turn.situation.state, turn.cx.cache.name(removal.cluster));
    let is_withdrawal = removal.cause.is_withdrawal();
    let (passed, released) = match is_withdrawal {
        true => (&state.passed_withdrawals, Stage::Passed),
        false => (&state.passed_mismatches, Stage::Released),
    };
    let (is_swept, is_revoked) = (state.swept.contains(name), is_revoked(turn, removal));
    if passed.contains(name) {
        return Stage::Passed;
    }
    if is_swept && !is_revoked {
        return Stage::Swept;
    }
    if let Some(rule) = state.guard_rule.filter(|_| !is_withdrawal && state.guarded.contains(name)) {
        return if situation.has_new_limits { Stage::Released } else { Stage::Guarded(rule) };
    }
    if !situation.is_guarded || reads(turn, removal) == Reads::Scores {
        return released;
    }
    match situation.memory.verdicts.get(&(removal.cluster, is_withdrawal)) {
        None => Stage::Gathering,
        Some(Verdict::Sweep) => Stage::Swept,
        Some(Verdict::Pass) if is_swept => Stage::Swept,
        Some(Verdict::Pass | Verdict::Revocation) => released,
    }
}

/// Whether a binding in use is deleted, unless that is plainly another set's and the namespace has more.
fn is_revoked(turn: &Turn, removal: &Removal) -> bool {
    let (sets, bindings) = (&turn.cx.cache.sets, &turn.situation.state.bindings);
    let is_deleted = |binding: &Name| !sets.is_bound(&turn.cx.placement().namespace, binding);
    let may_have_it = |set: &Name| !sets.exists(set) || sets.holding(removal.cluster).any(|holder| holder == set);
    removal.cause.is_withdrawal()
        && bindings.iter().any(|it| is_deleted(it) && (may_have_it(it) || bindings.iter().all(is_deleted)))
}

fn reads(turn: &Turn, removal: &Removal) -> Reads {
    match removal.cause {
        Cause::Mismatched(Rejection::NoPredicate) => predicates::failing_reads(turn.cx, removal.cluster),
        _ => Reads::Configuration,
    }
}

pub(super) fn keep(removal: &Removal) -> Option<Keep> {
    match removal.stage? {
        Stage::Gathering => Some(Keep::Gathering),
        Stage::Swept | Stage::Guarded(_) => Some(Keep::Approval),
        Stage::Released | Stage::Passed => None,
    }
}

pub(super) fn store(turn: &Turn, removals: &[Removal], state: &mut State) {
    let (cx, old) = (turn.cx, turn.situation.state);
    let kept = || removals.iter().filter(|removal| removal.is_kept() && removal.stage.is_some());
    // Without an evaluation there is no telling whether a mismatch is over, so it stays listed.
    let judged: Bits = removals.iter().map(|removal| removal.cluster).collect();
    let is_unjudged = |&&cluster: &&ClusterId| turn.schedule.outcome.is_none() && !judged.contains(cluster);
    let listed = |old: &ClusterList, is_listed: &dyn Fn(&Removal, bool) -> bool| -> Vec<&Name> {
        let unjudged =
            cx.placement().selected().iter().filter(|&&it| old.contains(cx.cache.name(it))).filter(is_unjudged);
        let judged = kept().filter(|it| is_listed(it, old.contains(cx.cache.name(it.cluster)))).map(|it| &it.cluster);
        unjudged.chain(judged).map(|&cluster| cx.cache.name(cluster)).collect()
    };
    let is_at = |removal: &Removal, stage| removal.stage == Some(stage);
    let guard_rule = |removal: &Removal| if let Some(Stage::Guarded(rule)) = removal.stage { Some(rule) } else { None };
    // A hold outlasts a withdrawal that comes on top of it, as that may be undone.
    let swept = listed(&old.swept, &|it, was| is_at(it, Stage::Swept) || (was && is_at(it, Stage::Gathering)));
    let guarded = listed(&old.guarded, &|it, was| guard_rule(it).is_some() || (was && it.cause.is_withdrawal()));
    let mismatches = listed(&old.passed_mismatches, &|it, _| is_at(it, Stage::Passed) && it.cause.is_mismatch());
    let withdrawals = kept().filter(|it| is_at(it, Stage::Passed) && it.cause.is_withdrawal());

    state.guard_rule = kept().find_map(guard_rule).or(old.guard_rule).filter(|_| !guarded.is_empty());
    let is_unbinding = kept().any(|removal| is_at(removal, Stage::Swept) && is_revoked(turn, removal));
    state.sweeps_bindings = (old.sweeps_bindings || is_unbinding) && !swept.is_empty();
    state.swept = ClusterList::at_least(swept.into_iter());
    state.guarded = ClusterList::at_least(guarded.into_iter());
    state.passed_mismatches = ClusterList::at_most(mismatches.into_iter());
    state.passed_withdrawals = ClusterList::at_most(withdrawals.map(|removal| cx.cache.name(removal.cluster)));
    if !kept().any(|removal| is_at(removal, Stage::Gathering) && is_revoked(turn, removal)) {
        state.bindings = bindings_in_use(cx);
    }
}

/// The verdicts that are still needed: for what the state has no room for, or what could not be looked at.
pub(super) fn lasting_verdicts(turn: &Turn, kept: &[Removal]) -> BTreeMap<(ClusterId, bool), Verdict> {
    let mut verdicts = turn.situation.memory.verdicts.clone();
    verdicts.retain(|&(_, is_withdrawal), _| turn.schedule.outcome.is_none() && !is_withdrawal);
    // What an applied edit has yet to remove looks like a mismatch from now on, and is no sweep.
    let passed = kept.iter().filter(|removal| removal.stage == Some(Stage::Passed) || removal.cause == Cause::Edited);
    verdicts.extend(passed.map(|removal| ((removal.cluster, removal.cause.is_withdrawal()), Verdict::Pass)));
    verdicts
}

pub(super) fn entries(turn: &Turn, kept: &[Removal]) -> Vec<Entry> {
    let entry = |removal: &Removal| {
        let is_held = turn.situation.state.swept.contains(turn.cx.cache.name(removal.cluster));
        let is_routine = matches!(removal.cause, Cause::Mismatched(Rejection::Affinity { .. }))
            || reads(turn, removal) != Reads::Configuration;
        Entry {
            cluster: removal.cluster,
            is_withdrawal: removal.cause.is_withdrawal(),
            is_revoked: is_revoked(turn, removal),
            is_held,
            counts: !is_held && !is_routine,
        }
    };
    kept.iter().filter(|removal| removal.stage == Some(Stage::Gathering)).map(entry).collect()
}
