//! A cluster that is removed voluntarily stays, as leaving, until its replacement has been published for a while
//! and, where consumers report on it, is ready.

use std::time::Duration;

use super::hold::{Hold, HoldReason, round_up};
use super::next::Transition;
use super::readiness::{self, Waits};
use super::removal::{Cause, Keep, Removal, Silence};
use super::situation::{Turn, Wanted};
use super::state::{ClusterList, Shift, State, fitting};
use super::{binding_grace, cause, give_up, room, shift};
use crate::cache::{ClusterId, Name};
use crate::clock::later;
use crate::policy::Toleration;
use crate::schedule::filters::taints;
use crate::schedule::quota;
use crate::schedule::shares::Portion;

/// What the leaving clusters and the spec may take together, beside the rest of the state and the record.
const MOST_BYTES: usize = 140 * 1024;
/// What an entry takes beside the cluster's name.
const ENTRY_BYTES: usize = r#""":"2026-01-01T00:00:00Z","#.len();
/// For a drain of a placement that has no `overlap`.
const DRAIN_OVERLAP: Duration = Duration::from_secs(300);

fn has_overlap(turn: &Turn, Removal { cluster, cause, .. }: &Removal) -> bool {
    // Whether its turn in the drain has come is not stored, so that must make no difference.
    let by_drain =
        cause.is_by_ranking() && taints::is_drained(turn.cx, *cluster) && turn.cx.placement().selected().len() > 1;
    cause.is_move() && turn.cx.policy.moves.overlap.map_or(by_drain, |overlap| !overlap.is_zero())
}

/// Whether a move that begins now can wait for readiness.
fn can_await_readiness(turn: &Turn) -> bool {
    !turn.cx.policy.never_runs_twice() && readiness::is_reported(turn.cx)
}

/// Whether a leaving cluster, or what is on top of the total, may have to go now, or be given its time.
pub(super) fn is_due(turn: &Turn) -> bool {
    let (cx, situation) = (turn.cx, turn.situation);
    situation.state.overlap_ends().any(|time| time.map_or(situation.is_written, |time| time <= cx.now))
        || cx.placement().leaving.iter().any(|&cluster| cause::is_lost(cx, cluster))
}

/// The clusters that the state has no room for stay selected, until others have left.
pub(super) fn keep_what_has_no_room(turn: &Turn, removals: &mut [Removal]) {
    let may_wait = !removals.is_empty() && can_await_readiness(turn);
    let may_leave = |removal: &Removal| has_overlap(turn, removal) || (may_wait && removal.cause.is_move());
    let leaving = turn.situation.state.leaving.keys().map(|name| name.len() + ENTRY_BYTES);
    let mut bytes = turn.schedule.spec.map_or(0, |spec| spec.json().len()) + leaving.sum::<usize>();
    for removal in removals.iter_mut().filter(|removal| !removal.is_kept() && may_leave(removal)) {
        bytes += turn.cx.cache.name(removal.cluster).len() + ENTRY_BYTES;
        if bytes > MOST_BYTES && !room::misfits(turn.cx, removal.cluster) {
            removal.keeps.push(Keep::NoRoomInState);
        }
    }
}

pub(super) fn decide(turn: &Turn, wanted: &Wanted, next: &mut Transition) {
    let (cx, situation, old) = (turn.cx, turn.situation, turn.situation.state);
    let shift_awaits = begin_shift(turn, wanted, next);
    if old.leaving.is_empty() && next.removed.is_empty() && next.state.shift.is_none() {
        (next.state.replacements, next.state.former_tolerations) = Default::default();
        return readiness::tidy(&mut next.state, &[]);
    }
    let mut excuses = old.former_tolerations.clone();
    let dropped = wanted.applied.cx.policy.tolerations.iter().filter(|it| !cx.policy.tolerations.contains(it));
    excuses.extend(dropped.filter(|it| !old.former_tolerations.contains(it)).cloned());

    let is_replacement =
        |&&it: &&ClusterId| old.replacements.contains(cx.cache.name(it)) || next.gained.binary_search(&it).is_ok();
    let replacements: Vec<_> = next.selected.iter().filter(is_replacement).copied().collect();
    let is_evaluated = turn.schedule.outcome.is_some();
    let may_end =
        is_evaluated && situation.freeze.is_none() && !replacements.iter().any(|&cluster| cause::is_lost(cx, cluster));
    let is_whole = is_evaluated && situation.is_written && next.selected.iter().all(|&it| cx.is_published(it));
    let is_whole = is_whole && next.growing().next().is_none();
    let spare = quota::most_published(cx).map_or(usize::MAX, |most| most.saturating_sub(next.selected.len()));
    let (beginning, waiting) = beginning(turn, wanted, next);
    readiness::note_selection(turn, next, &waiting, shift_awaits, is_whole);
    let waits = Waits::of(turn, &next.state, &next.selected, &next.portions);
    let published_waits = Waits::of(turn, old, cx.placement().selected(), &[]);
    let is_approved = published_waits.token(old).is_some_and(|token| situation.approves(&token));
    let approved = if is_approved { &published_waits.leaving[..] } else { &[] };

    if let Some(Shift { until, .. }) = &mut next.state.shift {
        *until = until.or(is_whole.then(|| round_up(later(cx.now, cx.policy.moves.overlap.unwrap_or_default()))));
        let until = *until;
        let is_taken_over = !waits.keeps_shares(&next.portions) || (is_approved && published_waits.shifts);
        match may_end && is_taken_over && until.is_some_and(|it| situation.has_ended(it)) {
            true => shift::end(next),
            false => next.expires = until.into_iter().chain(next.expires).filter(|&end| end > cx.now).min(),
        }
    }
    if is_approved && published_waits.shifts {
        next.state.awaiting.iter_mut().for_each(|awaited| awaited.shifts = false);
    }

    // Each call that passes takes that cluster's part of the quota.
    let mut replicas: u64 = next.portions.iter().map(|portion| u64::from(portion.replicas)).sum();
    let selected = next.selected.len();
    let mut fits = |state: &State, cluster| {
        let share = u64::from(cx.placement().share(cluster).unwrap_or(0));
        let most = || quota::most_published_replicas(cx, selected + state.leaving.len() + 1);
        let fits = state.leaving.len() < spare && !room::misfits(cx, cluster) && replicas + share <= most();
        replicas += if fits { share } else { 0 };
        fits
    };
    next.state.leaving.clear();
    let mut leaving: Vec<_> =
        cx.placement().leaving.iter().filter(|it| next.selected.binary_search(it).is_err()).collect();
    leaving.sort_by_key(|&&cluster| cx.cache.name(cluster));
    for &cluster in leaving {
        let name = cx.cache.name(cluster);
        let without_overlap = if old.awaits_readiness_for(name) { Duration::ZERO } else { DRAIN_OVERLAP };
        let overlap = cx.policy.moves.overlap.unwrap_or(without_overlap);
        let time = old.leaving.get(name).copied().flatten().or(is_whole.then(|| round_up(later(cx.now, overlap))));
        let (loss, keep) = loss(turn, wanted, cluster, &excuses).unzip();
        let loss = loss.filter(|_| keep == Some(None));
        let is_replaced = !waits.keeps(name) || approved.binary_search(name).is_ok();
        let is_over = may_end && is_replaced && time.is_some_and(|it| situation.has_ended(it));
        if loss.is_some() || is_over || !fits(&next.state, cluster) {
            next.departed.push((cluster, loss));
            continue;
        }
        next.state.leaving.insert(name.clone(), time);
        next.keeps_silent |= keep.is_some();
        let ends = time.into_iter().chain(keep.flatten().as_ref().and_then(Keep::end)).chain(next.expires);
        next.expires = ends.filter(|&end| end > cx.now).min();
    }
    for cluster in beginning {
        if fits(&next.state, cluster) {
            next.state.leaving.insert(cx.cache.name(cluster).clone(), None);
        }
    }
    readiness::tidy(&mut next.state, approved);
    next.expires = next.expires.into_iter().chain(waits.deadline).min();
    store_what_the_leaving_need(turn, next, &replacements, excuses);
}

/// Has the clusters that shrink keep their shares, if a leaving cluster would stay. Returns whether they begin to wait
/// for readiness.
fn begin_shift(turn: &Turn, wanted: &Wanted, next: &mut Transition) -> bool {
    let (cx, old) = (turn.cx, turn.situation.state);
    if turn.schedule.outcome.is_none() || (turn.situation.freeze.is_some() && !cx.placement().published.is_empty()) {
        return false;
    }
    let is_single =
        cx.policy.never_runs_twice() || (wanted.applied.cx.policy.sticky && cx.policy.own_overlap.is_none());
    let can_wait = || cx.policy.moves.overlap.is_some_and(|it| !it.is_zero()) || readiness::follows_shares(turn);
    let shrinks = next.portions.iter().any(|portion| portion.replicas < portion.offer.published);
    if !(shrinks && !is_single && (old.shift.is_some() || can_wait()) && shift::keep_on_top(turn, next)) {
        shift::end(next);
        // After a crash between two objects' writes, the sum of the shares would pass for what the quota had allowed.
        let begins = (shrinks || !next.removed.is_empty()) && next.growing().next().is_some();
        if (begins || (old.shift.is_some() && !turn.situation.is_written)) && is_cut_by_quota(turn, next) {
            next.state.shift = Some(Shift { total: next.replicas(), until: None });
        }
        return false;
    }
    let is_new = old.shift.is_none() || next.growing().next().is_some();
    next.state.shift =
        Some(Shift { total: next.replicas(), until: old.shift.filter(|_| !is_new).and_then(|it| it.until) });
    is_new && readiness::follows_shares(turn)
}

fn is_cut_by_quota(turn: &Turn, next: &Transition) -> bool {
    let total = turn.cx.policy.outputs.replicas.map_or(0, |replicas| replicas.total);
    quota::most_replicas(turn.cx, next.selected.len()).0 < total
}

/// The removed clusters that are to stay as leaving, and those of them that are to wait for readiness.
fn beginning<'a>(turn: &'a Turn, wanted: &Wanted, next: &Transition) -> (Vec<ClusterId>, Vec<&'a Name>) {
    let (cx, old) = (turn.cx, turn.situation.state);
    // An edit is judged as sticky if either spec is.
    if next.removed.is_empty() || (wanted.applied.cx.policy.sticky && cx.policy.own_overlap.is_none()) {
        return Default::default();
    }
    // Where no cluster is added, no report can tell when a drain may go on.
    let has_own_time = cx.policy.moves.overlap.is_some_and(|overlap| !overlap.is_zero());
    // A move under way goes on waiting, although its reports have vanished.
    let is_reported = can_await_readiness(turn) || (old.awaits_readiness() && !cx.policy.never_runs_twice());
    let has_successor = !next.gained.is_empty() || (next.growing().next().is_some() && readiness::follows_shares(turn));
    // Its replicas may be among those that a shift under way has yet to hand over.
    let waits = is_reported && (has_successor || has_own_time || old.awaiting.iter().any(|awaited| awaited.shifts));
    let staying = next.removed.iter().filter(|it| has_overlap(turn, it) || (waits && it.cause.is_move()));
    let staying: Vec<_> = staying.map(|removal| removal.cluster).collect();
    let waiting = staying.iter().filter(|_| waits).map(|&cluster| cx.cache.name(cluster)).collect();
    (staying, waiting)
}

/// The replacements, and the tolerations that an edit dropped and that still cover a leaving cluster.
fn store_what_the_leaving_need(
    turn: &Turn,
    next: &mut Transition,
    replacements: &[ClusterId],
    excuses: Vec<Toleration>,
) {
    let cx = turn.cx;
    let leaving = || next.state.leaving.keys().filter_map(|name| cx.cache.id(name));
    let leaving_taints: Vec<_> = leaving().flat_map(|cluster| taints::all_blocking(cx, cluster)).collect();
    let is_needed = |it: &Toleration| {
        leaving_taints.iter().any(|taint| taints::is_covered(taint, std::slice::from_ref(it), cx.now))
    };
    let excuses: Vec<_> = fitting(excuses.into_iter().filter(is_needed)).collect();
    let excuse_ends = excuses.iter().flat_map(|it| leaving_taints.iter().filter_map(|taint| it.end(taint)));
    next.expires = excuse_ends.chain(next.expires).filter(|&end| end > cx.now).min();
    let replacements = replacements.iter().filter(|_| leaving().next().is_some()).map(|&it| cx.cache.name(it));
    (next.state.replacements, next.state.former_tolerations) = (ClusterList::at_least(replacements), excuses);
}

/// Why a leaving cluster is lost, and the grace or brake that keeps it all the same.
fn loss(turn: &Turn, wanted: &Wanted, cluster: ClusterId, excuses: &[Toleration]) -> Option<(Cause, Option<Keep>)> {
    let (cx, is_sound) = (turn.cx, wanted.is_sound || turn.applies_edit);
    let eviction = || cause::eviction(cx, cluster, excuses).filter(|_| is_sound);
    if let Some(cause) = wanted.preempted.contains(&cluster).then_some(Cause::Preempted).or_else(eviction) {
        return Some((cause, None));
    }
    let withdrawn = cause::withdrawal(cx, cluster).map(|cause| (binding_grace::keep(turn, cluster, &cause), cause));
    let silent = Silence::by_taint(cx, cluster, excuses).filter(|_| is_sound);
    let silent = silent.map(|silence| (silence.wait(turn, cluster), Cause::Silent(silence.rejection)));
    let (keep, cause) = withdrawn.into_iter().chain(silent).min_by_key(|(keep, _)| keep.is_some())?;
    Some((cause, keep))
}

/// Why the leaving clusters of this state are still there, and its replicas on top of the total.
pub(super) fn holds(
    turn: &Turn,
    state: &State,
    selected: &[ClusterId],
    portions: &[Portion],
) -> impl Iterator<Item = Hold> + use<> {
    let waits = Waits::of(turn, state, selected, portions);
    let by_time = || state.leaving.iter().filter(|(name, _)| !waits.keeps(name));
    let shift = state.shift.filter(|_| !waits.shifts);
    let words = |list: &str| format!("Keeping {} for the overlap", readiness::what_is_kept(list, shift.is_some()));
    let overlap = (by_time().next().is_some() || shift.is_some()).then(|| {
        Hold::new(HoldReason::Overlapping, by_time().map(|(name, _)| name.clone()).collect(), words)
            .until(by_time().filter_map(|(_, time)| *time).chain(shift.and_then(|shift| shift.until)).min())
    });
    [waits.hold(turn, state), give_up::hold(turn.cx, state), overlap].into_iter().flatten()
}
