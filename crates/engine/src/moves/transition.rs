//! From the stored state and what is wanted, to the next decision and the next state.

use jiff::Timestamp;

use super::drain::{self, Drain};
use super::edit::Judgement;
use super::next::Transition;
use super::removal::{Cause, Keep, Removal, Silence};
use super::situation::{Memory, Schedule, Situation, Turn, Wanted};
use super::state::{Origin, State};
use super::{
    binding_grace, cause, doubt, edit, explain, following, freeze, gathering, give_up, guard, overlap, pace, readiness,
    settling, shift, silence,
};
use crate::cache::{Bits, ClusterId, Name};
use crate::schedule::filters::taints;
use crate::schedule::{self, Context, Nomination, Outcome, Pins, preemption};

/// What ranking is to make of the published clusters. It comes before `schedule`.
pub fn pins(state: &State, memory: &Memory, cx: &Context, is_frozen: bool) -> Pins {
    let mut pins = pins_for_edit(state, memory, cx);
    if state.origin == Origin::BeforeHeldEdit {
        let selected = cx.placement().selected().iter().copied();
        pins.pinned = selected.filter(|&cluster| !cause::is_lost(cx, cluster)).collect();
    }
    give_up::pin(state, cx, is_frozen, &mut pins);
    pins
}

/// An edit is bound neither by what the applied spec pins, nor by what that has given up.
pub fn pins_for_edit(state: &State, memory: &Memory, cx: &Context) -> Pins {
    let selected = || cx.placement().selected().iter().copied();
    let mut pins = Pins { drained: drain::with_turn(memory, cx), ..Pins::default() };
    let overflow = state.overflow.iter().filter_map(|name| cx.cache.id(name));
    pins.overflow = overflow.filter(|it| cx.placement().selected().binary_search(it).is_ok()).collect();
    let is_short = cx.policy.is_short(selected().len()) && state.leaving.values().any(Option::is_some);
    if !state.leaving.is_empty() && (is_short || selected().any(|cluster| cause::is_lost(cx, cluster))) {
        // Prefer all published clusters, so that one loss brings back one leaving cluster.
        pins.standby = cx.placement().published.iter().copied().collect();
    }
    pins
}

pub fn transition(situation: &Situation, wanted: &Wanted) -> Transition {
    // 1. Which spec is in force?
    let edit = edit::judge(situation, wanted);
    let schedule = wanted.edit.as_ref().filter(|_| edit.is_applied).unwrap_or(&wanted.applied);
    let (cx, had) = (&schedule.cx, schedule.cx.placement().selected());
    let drain = Drain::of(situation, schedule);
    let coming = schedule.outcome.iter().flat_map(|outcome| outcome.selected.iter().copied());
    let coming = coming.filter(|&it| had.binary_search(&it).is_err() && !drain.shed.contains(it)).collect();
    let turn = &Turn { situation, schedule, cx, applies_edit: edit.is_applied, coming };

    // 2. What would go, and why?
    let mut removals = find_removals(situation.state, wanted, schedule, &edit.removed, &drain.shed);
    gathering::advance(turn, &mut removals, edit.is_approved);

    // 3. What keeps it? Silence comes last, as it needs to know which places are left.
    let spared = doubt::spared(turn, &removals);
    for removal in &mut removals {
        let keeps = [
            doubt::keep(turn, removal, &spared),
            gathering::keep(removal),
            binding_grace::keep(turn, removal.cluster, &removal.cause),
            freeze::keep(turn, removal),
            settling::keep(turn, removal),
            readiness::keep(turn, removal),
        ];
        removal.keeps = keeps.into_iter().flatten().collect();
    }
    silence::decide(turn, &mut removals);
    overlap::keep_what_has_no_room(turn, &mut removals);

    // 4. What must a restart know of that?
    let state = next_state(turn, wanted, &edit, &removals);
    let must_be_stored = state != *situation.state;

    // 5. Select, with what is kept pinned, and divide the replicas.
    let pace = pace::decide(turn, &mut removals, must_be_stored);
    let pinned = select_around_kept(turn, &removals, &drain.shed, pace.bars_gains);
    let outcome = pinned.as_ref().or(schedule.outcome.as_ref());
    let stays = |cluster: ClusterId| outcome.is_some_and(|outcome| outcome.selects(cluster));
    let (kept, removed): (Vec<_>, Vec<_>) = removals.into_iter().partition(|it| it.is_kept() || stays(it.cluster));
    let without_removed = || {
        let removed: Bits = removed.iter().map(|removal| removal.cluster).collect();
        had.iter().copied().filter(|&cluster| !removed.contains(cluster)).collect()
    };
    let selected: Vec<_> = outcome.map_or_else(without_removed, |outcome| outcome.selected.clone());
    let is_unfit = |removal: &&Removal| removal.cause.is_withdrawal() || removal.cause.is_mismatch();
    let mut next = Transition {
        memory: Memory {
            drain_turns: drain.turns.clone(),
            verdicts: gathering::lasting_verdicts(turn, &kept),
            just_lost: just_lost(turn, wanted, &removed),
            outranked_since: settling::outranked_since(turn, &kept, &removed),
        },
        applies_edit: edit.is_applied,
        scores: outcome.map(|outcome| outcome.scores.clone()).unwrap_or_default(),
        gained: selected.iter().copied().filter(|cluster| had.binary_search(cluster).is_err()).collect(),
        deferred: turn.coming.iter().copied().filter(|&cluster| !stays(cluster)).collect(),
        unfit: kept.iter().filter(is_unfit).map(|removal| removal.cluster).collect(),
        keeps_silent: kept.iter().any(|removal| removal.silence.is_some()),
        keeps_entries: pace.keeps_entries || situation.freeze.is_some(),
        is_paced: pace.holds_clusters,
        nominations: nominations(turn, &edit, &kept, outcome),
        nominates_for_edit: !edit.nominations.is_empty(),
        gathered: gathering::entries(turn, &kept),
        expires: next_expiry(turn, wanted, &kept),
        wakes: settling::next_end(&kept),
        state,
        must_be_stored,
        selected,
        removed,
        ..Transition::default()
    };
    shift::divide(turn, outcome, &kept, &mut next);
    guard::store_removals(turn, &next.removed, &mut next.state);
    next.state.writer = situation.writer.cloned().or(next.state.writer);
    give_up::store(turn, &mut next);
    next.expires = next.expires.into_iter().chain(give_up::next_change(cx, &next.state)).min();

    // 6. What stays as leaving or keeps its share, and whose overlap and wait for readiness are over?
    overlap::decide(turn, wanted, &mut next);

    // 7. Say why it is not where it should be.
    let (drain_waits, frozen_drains) = drain.waits(turn, &kept);
    let frozen = freeze::hold(turn, &edit, &kept, frozen_drains, &next.state);
    let unknown = readiness::hold_for_unknown_reports(turn, &kept, edit.awaits_reports);
    let others = [frozen, drain.hold(turn), settling::for_recovery(turn, &next), unknown].into_iter().flatten();
    let of_moves = overlap::holds(turn, &next.state, &next.selected, &next.portions);
    next.holds = edit.holds.into_iter().chain(explain::holds(turn, &kept)).chain(of_moves).chain(others).collect();
    next.holds_of_published = overlap::holds(turn, situation.state, had, &[]).collect();
    next.holds.sort_by_key(|hold| hold.reason);
    let watches = !drain_waits.is_empty()
        || !situation.state.leaving.is_empty()
        || situation.state.shift.is_some()
        || settling::awaits_recovery(turn);
    next.is_plain = pinned.is_none() && next.holds.is_empty() && *cx.pins == Pins::default() && !watches;
    next.drain_waits = drain_waits;
    next
}

fn next_state(turn: &Turn, wanted: &Wanted, edit: &Judgement, removals: &[Removal]) -> State {
    let mut state = turn.situation.state.clone();
    edit.store(&mut state, wanted);
    gathering::store(turn, removals, &mut state);
    binding_grace::store(turn, removals, &mut state);
    following::store(turn, removals, &mut state);
    let awaits_reports =
        edit.awaits_reports || removals.iter().any(|removal| removal.keeps.contains(&Keep::UnknownReports));
    if turn.schedule.outcome.is_some() && turn.situation.freeze.is_none() && !awaits_reports {
        state.rebalanced = turn.situation.rebalance.map(Into::into).or(state.rebalanced);
        state.is_recutting = false;
    }
    give_up::forgive(turn.situation.state, &mut state);
    state
}

fn nominations(turn: &Turn, edit: &Judgement, kept: &[Removal], outcome: Option<&Outcome>) -> Vec<Nomination> {
    let for_edit = Some(edit.nominations.clone()).filter(|nominations| !nominations.is_empty());
    for_edit
        .or_else(|| silence::nominations(turn, kept))
        .or_else(|| Some(outcome?.nominations.clone()))
        .unwrap_or_default()
}

/// When a grace, the brake or a toleration next runs out.
fn next_expiry(turn: &Turn, wanted: &Wanted, kept: &[Removal]) -> Option<Timestamp> {
    let ends = kept.iter().flat_map(|removal| &removal.keeps).filter_map(Keep::end);
    let outcomes = [&wanted.applied].into_iter().chain(&wanted.edit).filter_map(|it| it.outcome.as_ref()?.expires);
    let tolerations = turn.cx.placement().published.iter().filter_map(|&it| taints::next_change(turn.cx, it));
    ends.chain(outcomes).chain(tolerations).filter(|&end| end > turn.cx.now).min()
}

/// The selected clusters that `schedule` doesn't keep, by name. `edited` are the ones that its edit removes, and `shed`
/// the ones that a drain takes although they are wanted.
fn find_removals(state: &State, wanted: &Wanted, schedule: &Schedule, edited: &Bits, shed: &Bits) -> Vec<Removal> {
    let (cx, is_sound) = (&schedule.cx, wanted.is_sound || schedule.outcome.is_some());
    let needs_less_overflow = schedule.outcome.as_ref().is_some_and(|it| it.overflow.len() < cx.pins.overflow.len());
    let removal = |&cluster: &ClusterId| {
        // A deleted cluster takes its scores along, and that must not get it past a sweep.
        let silence = Silence::of(cx, cluster).filter(|_| is_sound && cx.cache.live.contains(cluster));
        let cause = if wanted.preempted.contains(&cluster) {
            Cause::Preempted
        } else if edited.contains(cluster) {
            Cause::Edited
        } else if let Some(lost) =
            cause::eviction(cx, cluster, &[]).filter(|_| is_sound).or(cause::withdrawal(cx, cluster))
        {
            lost
        } else if let Some(mismatch) = schedule.outcome.as_ref().and_then(|_| cause::mismatch(cx, cluster)) {
            following::recognise(state, cx, cluster, mismatch)
        } else if let Some(silence) = &silence {
            Cause::Silent(silence.rejection.clone())
        } else if schedule.outcome.is_none() {
            return None;
        } else if cx.pins.given_up.clusters.contains(cluster) {
            Cause::GivenUp
        } else if cx.pins.given_up.failing.contains(cluster) {
            Cause::Failing
        } else if cx.pins.drained.contains(cluster) {
            Cause::Drained
        } else if cx.rebalance {
            Cause::Rebalanced
        } else if cx.pins.overflow.contains(&cluster) && needs_less_overflow {
            Cause::Unneeded
        } else {
            Cause::Outranked
        };
        Some(Removal { cluster, cause, silence, stage: None, is_approved: false, keeps: Vec::new() })
    };
    let unwanted = cx.placement().selected().iter().filter(|&&it| !schedule.selects(it) || shed.contains(it));
    let mut removals: Vec<_> = unwanted.filter_map(removal).collect();
    removals.sort_by_key(|removal| cx.cache.name(removal.cluster));
    removals
}

/// None if nothing stands in the way of the wanted selection.
fn select_around_kept(turn: &Turn, removals: &[Removal], shed: &Bits, bars_gains: bool) -> Option<Outcome> {
    let (cx, wanted) = (turn.cx, turn.schedule.outcome.as_ref()?);
    let doubtful = doubt::barred(turn, removals);
    if !removals.iter().any(Removal::is_kept) && shed.is_empty() && !bars_gains && doubtful.is_none() {
        return None;
    }
    // A change of tier is one move, held or made whole. An edit that is applied has made it.
    let holds_tier = turn.changes_tier() && !removals.iter().any(|removal| removal.cause == Cause::Edited);
    let mut pinned: Bits = cx.placement().selected().iter().copied().collect();
    for removal in removals.iter().filter(|removal| !removal.is_kept()) {
        pinned.set(removal.cluster, holds_tier && removal.cause == Cause::Outranked);
    }
    let mut barred = doubtful.unwrap_or_default();
    if cx.number.is_none() {
        barred.clone_from(&wanted.eligible);
        barred.subtract(&pinned);
        let cannot_wait = |cluster| cx.is_published(cluster) || preemption::must_take(cx, cluster);
        let may_come = |&&cluster: &&ClusterId| !holds_tier && (!bars_gains || cannot_wait(cluster));
        turn.coming.iter().filter(may_come).for_each(|&cluster| barred.set(cluster, false));
    }
    let kept: Bits = removals.iter().filter(|it| it.is_kept()).map(|it| it.cluster).collect();
    // While anything is kept, each cluster that stays keeps its part, and the overflow its order.
    let staying_overflow = cx.pins.overflow.iter().copied().filter(|&cluster| pinned.contains(cluster));
    let new_overflow = wanted.overflow.iter().copied().filter(|&cluster| !pinned.contains(cluster));
    let overflow: Vec<_> = staying_overflow.chain(new_overflow).collect();
    let pins = Pins { pinned, barred, kept, stays_overflow: !overflow.is_empty(), overflow, ..cx.pins.clone() };
    let number = cx.number.map(|number| number.max(pins.pinned_for_places()));
    let cx = Context { pins: &pins, number, ..*cx };
    Some(schedule::evaluate(&cx, &turn.schedule.candidates, turn.situation.stopwatch).0)
}

fn just_lost(turn: &Turn, wanted: &Wanted, removed: &[Removal]) -> Vec<Name> {
    let newly = removed.iter().map(|removal| turn.cx.cache.name(removal.cluster));
    turn.situation.memory.just_lost.iter().chain(newly).filter(|_| !wanted.is_evaluated).cloned().collect()
}
