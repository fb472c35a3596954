//! The steps of a turn that change nothing: what is wanted, its layout, and which kind of update that is.

use std::cell::RefCell;
use std::sync::Arc;

use api::FieldError;

use super::model::Model;
use super::readiness::Readiness;
use super::specs::Compiled;
use super::update::{Trigger, UpdateKind};
use crate::cache::{Bits, ClusterId, Effect, Name, PlacementId};
use crate::invalidate::LastEvaluation;
use crate::layout::{self, Account, Layout, Shares};
use crate::moves::{Cause, HoldReason, Schedule, Situation, Spec, State, Transition, Wanted};
use crate::policy::Prioritizer;
use crate::schedule::filters::scores;
use crate::schedule::{self, Context, Outcome, Stopwatch, preemption, prioritizers};

/// Why a placement has a turn.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    Evaluation(&'a Readiness),
    /// It can't be evaluated yet, and its lost clusters can't wait. It is preempted on these.
    Losses(&'a [ClusterId]),
}

/// What scheduling leaves for the steps after the transition.
pub struct Findings {
    /// The misconfiguration of the present spec.
    problem: Option<FieldError>,
    /// Under the applied spec, and under the edit.
    evaluations: [Option<LastEvaluation>; 2],
}

pub struct Proposal {
    pub is_evaluated: bool,
    pub problem: Option<FieldError>,
    /// These two are by the spec that is in force after the transition.
    pub candidates: Bits,
    pub outcome: Option<Outcome>,
    pub next: Transition,
    pub layout: Arc<Layout>,
    /// Whether the layout cuts stable groups anew.
    pub recut: bool,
    /// Of its shares and values.
    pub account: Account,
    /// None if there is nothing to update.
    pub trigger: Option<Trigger>,
    /// The kind of update that the rest of the result is, if a rate limit holds a part.
    pub rest: Option<UpdateKind>,
    /// Once it is published, another evaluation may well find something else.
    pub is_partial: bool,
    pub last_evaluation: Option<LastEvaluation>,
}

/// Where the placement should be, by its applied spec and by its edit.
pub fn schedule<'a>(
    model: &'a Model,
    id: PlacementId,
    occasion: Occasion<'a>,
    consulted: &'a [RefCell<Bits>; 2],
    stopwatch: &dyn Stopwatch,
) -> (Wanted<'a>, Findings) {
    let placement = &model.placements[id];
    let by = |compiled: &'a Compiled, is_usable: bool| {
        let is_edit = !std::ptr::eq(compiled, &placement.specs.applied);
        let cx = Context { consulted: Some(&consulted[usize::from(is_edit)]), ..model.turn_context(id, compiled) };
        let candidates = cx.candidates();
        let evaluation = is_usable.then(|| {
            let (outcome, ranking) = schedule::evaluate(&cx, &candidates, stopwatch);
            let last = LastEvaluation::new(&cx, &candidates, &outcome, ranking);
            (outcome, last)
        });
        let (outcome, last) = evaluation.unzip();
        (Schedule { cx, spec: compiled.spec.as_ref(), candidates, outcome }, last)
    };
    let (applied, edit) = (&placement.specs.applied, placement.specs.edit.as_deref());
    let lacks_total = placement.specs.lacks_total;
    let readiness = match occasion {
        Occasion::Evaluation(readiness) => readiness,
        Occasion::Losses(preempted) => {
            let (applied, is_sound) = (by(applied, false).0, is_surely_sound(model, id));
            let wanted = Wanted {
                applied,
                edit: None,
                has_unjudged_edit: edit.is_some(),
                lacks_total,
                is_evaluated: false,
                is_sound,
                preempted,
            };
            return (wanted, Findings { problem: None, evaluations: [None, None] });
        }
    };
    let applied_problem = applied.problem().or_else(|| readiness.applied_problem.clone());
    let is_sound = applied_problem.is_none();
    let problem = edit.map_or(applied_problem, |edit| edit.problem().or_else(|| readiness.edit_problem.clone()));
    let (applied, last_applied) = by(applied, is_sound);
    let has_unjudged_edit = edit.is_some() && problem.is_some();
    let (edit, last_edit) = edit.filter(|_| problem.is_none()).map(|edit| by(edit, true)).unzip();
    let findings =
        Findings { problem: problem.or_else(|| placement.cycle()), evaluations: [last_applied, last_edit.flatten()] };
    (Wanted { applied, edit, has_unjudged_edit, lacks_total, is_evaluated: true, is_sound, preempted: &[] }, findings)
}

/// Whether the applied spec is known to be well configured, without an evaluation.
fn is_surely_sound(model: &Model, id: PlacementId) -> bool {
    let (placement, applied) = (&model.placements[id], &model.placements[id].specs.applied);
    applied.policy.expressions.iter().all(|used| model.cache.expressions[used.id].runnable().is_some())
        && model.outputs.sheet(id, &applied.policy.outputs).compiles()
        && applied.problem().is_none()
        && (placement.specs.edit.is_some() || !placement.was_misconfigured())
}

/// In which groups and objects the next decision goes, and with what shares and values.
pub fn lay_out(
    model: &Model,
    situation: &Situation,
    wanted: Wanted,
    findings: Findings,
    mut next: Transition,
) -> Proposal {
    let Findings { problem, evaluations: [last_applied, last_edit] } = findings;
    let strategy = |spec: Option<&Spec>| spec.map(|spec| spec.parse().decision_strategy);
    let changes_strategy = next.applies_edit && strategy(wanted.applied.spec) != strategy(next.state.spec.as_ref());
    let (Schedule { cx, candidates, outcome, .. }, mut last_evaluation) = match wanted.edit {
        Some(edit) if next.applies_edit => (edit, last_edit),
        _ => (wanted.applied, last_applied.or(last_edit)),
    };
    let placement = &model.placements[cx.id];
    let previous = placement.published.layout();
    let (layout, recut, account) = match outcome {
        Some(_) => arrange(model, situation, &cx, changes_strategy, &mut next),
        None => {
            let is_selected = |cluster| next.selected.binary_search(&cluster).is_ok();
            let stays =
                |name: &str| next.state.leaving.contains_key(name) || cx.cache.id(name).is_some_and(is_selected);
            let loses_any = !next.removed.is_empty() || !next.departed.is_empty();
            let layout =
                if loses_any { previous.retaining(cx.policy.stable_groups, stays) } else { Layout::clone(previous) };
            (layout, false, Account::default())
        }
    };

    if let Some(last) = last_evaluation.as_mut().filter(|_| cx.each.is_some()) {
        last.note_shares(&cx, &next.portions, next.replicas());
    }
    let has_edit = !next.applies_edit && placement.specs.edit.as_ref().is_some_and(|it| it.policy.problem.is_none());
    // The short cuts know only the applied spec, and nothing of a rebalance that a freeze holds.
    let watches_edit = has_edit || (cx.rebalance && situation.freeze.is_some());
    match &mut last_evaluation {
        Some(last) if watches_edit => last.watch_edit(),
        Some(last) if !next.is_plain || next.holds_shares => last.hold(),
        _ => {}
    }
    let required = placement.active().and_then(|active| active.required).filter(|_| wanted.is_evaluated);
    let ends_shift = situation.state.shift.is_some() && next.state.shift.is_none();
    // What waits was judged by the clusters from before this turn.
    let outdates_edit = watches_edit && (moves(&cx, &next) || next.selected.len() != cx.placement().selected().len());
    let paced = if situation.wait.membership { UpdateKind::Membership } else { UpdateKind::Score };
    Proposal {
        is_evaluated: wanted.is_evaluated,
        problem,
        trigger: classify(&cx, situation, required, &next, previous, &layout),
        rest: next.is_paced.then_some(paced),
        is_partial: outcome
            .as_ref()
            .is_some_and(|outcome| is_partial(&cx, outcome, &next) || ends_shift || outdates_edit),
        candidates,
        outcome,
        next,
        layout: Arc::new(layout),
        recut,
        account,
        last_evaluation,
    }
}

/// Where a freeze keeps the entries as they are, its hold is added to `next`.
fn arrange(
    model: &Model,
    situation: &Situation,
    cx: &Context,
    changes_strategy: bool,
    next: &mut Transition,
) -> (Layout, bool, Account) {
    let (placement, policy, cache) = (&model.placements[cx.id], cx.policy, cx.cache);
    let (previous, unfit) = (&**placement.published.layout(), &next.unfit);
    let leaving: &Vec<_> = &next.state.leaving.keys().filter_map(|name| cache.id(name)).collect();
    let (selected, scores) = (&next.selected[..], &next.scores[..]);
    let recuts = cx.rebalance || changes_strategy || situation.state.is_recutting;
    let whole =
        layout::Input { policy, cache, selected, scores, leaving, unfit, keeps_entries: false, previous, recuts };
    let is_frozen = situation.freeze.is_some() && !cx.placement().published.is_empty();
    let input = layout::Input { keeps_entries: next.keeps_entries, recuts: recuts && !is_frozen, ..whole };
    let stands_still = is_frozen && selected == cx.placement().selected() && next.departed.is_empty();
    let layout = if stands_still { previous.clone() } else { input.layout() };
    let recut = policy.stable_groups && !stands_still && input.cuts_anew();

    let answers = model.outputs.sheet(cx.id, &policy.outputs);
    let (outputs, portions) = (&policy.outputs, &next.portions[..]);
    let shares = Shares { outputs, cache, answers, previous, leaving, unfit, portions, keeps_values: false };
    // A restore drops the status of the placement, and with that of its objects, any values that were not recorded.
    let is_restored = placement.object.status.is_none()
        && previous.entries().any(|it| it.reason.as_ref().is_none_or(|it| it.values().is_empty()));
    let (layout, account) = Shares { keeps_values: next.keeps_entries && !is_restored, ..shares }.apply(layout);

    let is_explained = next.is_paced || next.holds.iter().any(|hold| hold.reason == HoldReason::Frozen);
    if next.keeps_entries && !is_explained && (next.holds_shares || shares.apply(whole.layout()).0 != layout) {
        next.is_plain = false;
        match situation.freeze {
            Some(freeze) => {
                next.holds.insert(0, freeze.hold("a change of groups, order, scores, shares or values", Vec::new()))
            }
            None => next.is_paced = true,
        }
    }
    (layout, recut, account)
}

/// The objects that the placement would need if it had these clusters.
pub fn objects_for(cx: &Context, previous: &Layout, clusters: &Bits) -> Layout {
    let (policy, cache, selected, unfit) = (cx.policy, cx.cache, &clusters.to_vec(), &Bits::default());
    let (keeps_entries, recuts) = (false, false);
    layout::Input { policy, cache, selected, scores: &[], leaving: &[], unfit, keeps_entries, previous, recuts }
        .layout()
}

/// A negative Steady wants other clusters at every evaluation, so its moves don't count: they must start none.
fn moves(cx: &Context, next: &Transition) -> bool {
    !(next.gained.is_empty() && next.removed.is_empty() && next.departed.is_empty())
        && prioritizers::weight(cx, Prioritizer::Steady) >= 0
}

fn is_partial(cx: &Context, outcome: &Outcome, next: &Transition) -> bool {
    let given_up = || next.removed.iter().map(|it| it.cluster).chain(next.departed.iter().map(|it| it.0));
    let is_changed = next.applies_edit || next.must_be_stored || moves(cx, next);
    // A short placement's status counts a cordoned cluster as rejected once it is given up.
    let is_cordoned = |cluster| cx.cache.taints(cluster).iter().any(|taint| taint.effect == Effect::NoSelectIfNew);
    (is_changed && (!next.is_plain || outcome.is_fitted))
        || ((cx.policy.is_short(next.selected.len()) || next.selected.is_empty()) && given_up().any(is_cordoned))
        // An expired score counts only for a published cluster.
        || (is_changed && next.gained.iter().copied().chain(given_up()).collect::<Bits>().meets(&scores::expired(cx)))
}

/// If such an update waited, a placement behind this one would get the room.
fn takes_freed_room(cx: &Context, next: &Transition) -> bool {
    let is_short = cx.policy.requests.is_some() && cx.policy.is_short(cx.placement().selected().len());
    next.gained.iter().any(|&cluster| is_short || preemption::must_take(cx, cluster))
        || (cx.each.is_some() && next.replicas() > cx.placement().replicas)
}

fn classify(
    cx: &Context,
    situation: &Situation,
    required: Option<Trigger>,
    next: &Transition,
    old: &Layout,
    new: &Layout,
) -> Option<Trigger> {
    let (state, had, gains) = (situation.state, cx.placement().selected(), !next.gained.is_empty());
    let causes = || next.removed.iter().map(|it| &it.cause).chain(next.departed.iter().filter_map(|it| it.1.as_ref()));
    let is_stamped = |(name, time): (&Name, &Option<_>)| time.is_some() && state.leaving.get(name) != Some(time);
    let until = |state: &State| state.shift.and_then(|shift| shift.until);
    let is_shift_stamped = until(&next.state).is_some() && until(state).is_none();
    Some(if causes().any(|cause| *cause == Cause::Preempted) {
        Trigger::Preempted
    } else if causes().any(Cause::is_lost) {
        Trigger::ClusterLost
    } else if next.applies_edit {
        Trigger::Edited
    } else if !causes().all(Cause::is_by_ranking) {
        Trigger::Ineligible
    } else if let Some(trigger) = required {
        trigger
    } else if next.state.rebalanced != state.rebalanced {
        Trigger::Rebalance
    } else if !next.departed.is_empty() || (state.shift.is_some() && next.state.shift.is_none()) {
        Trigger::OverlapEnded
    } else if gains && had.is_empty() {
        Trigger::WasEmpty
    } else if takes_freed_room(cx, next) {
        Trigger::RoomFreed
    } else if next.must_be_stored || next.state.leaving.iter().any(is_stamped) || is_shift_stamped {
        Trigger::Recorded
    } else if next.selected != had || (new != old && !new.same_membership(old)) {
        Trigger::Membership
    } else if new != old {
        Trigger::Scores
    } else if next.state != *state {
        Trigger::Recorded
    } else {
        return None;
    })
}
