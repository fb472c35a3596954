//! What an evaluation proposes to publish, and which kind of update that is. Nothing here changes the model.

use std::sync::Arc;

use api::FieldError;
use api::text::quote;

use super::decisions::DecisionCache;
use super::fallback;
use super::model::Model;
use super::placements::{PlacementState, Published};
use super::update::{Trigger, UpdateKind};
use crate::cache::{Bits, ClusterId, Effect, Name, PlacementId};
use crate::invalidate::LastEvaluation;
use crate::layout::{self, Account, Answers, Groups, Keep, Layout, Shares};
use crate::moves::{HoldReason, Next, Situation};
use crate::policy::{MaxRemovals, Policy};
use crate::schedule::{Context, Outcome, Pins};

pub struct Proposal {
    pub candidates: Bits,
    /// Where it should be.
    pub result: Result<Outcome, FieldError>,
    /// How far it goes now. Empty if it is misconfigured.
    pub next: Next,
    pub published: Published,
    /// The published clusters that it must not keep a moment longer.
    pub lost: Vec<Name>,
    /// Whether the layout cuts stable groups anew.
    pub recut: bool,
    /// Of its shares and values.
    pub account: Account,
    pub names_taken: bool,
    /// None if there is nothing to update.
    pub trigger: Option<Trigger>,
    /// The kind of update that the rest of the result is, if a rate limit holds a part.
    pub rest: Option<UpdateKind>,
    /// Once it is published, another evaluation may well find something else.
    pub is_partial: bool,
    pub last_evaluation: Option<LastEvaluation>,
}

/// Lays out the next decision. Where a hold keeps its entries, that hold is added to `next`.
pub fn lay_out(
    situation: &Situation,
    placement: &PlacementState,
    decisions: &DecisionCache,
    answers: &dyn Answers,
    next: &mut Next,
) -> Result<(Layout, bool, Account), FieldError> {
    let Situation { cx, .. } = situation;
    let (previous, grouping) = (&*placement.published.layout, &placement.published.grouping);
    let leaving: Vec<_> = next.record.leaving.keys().filter_map(|name| cx.cache.id(name)).collect();
    let (policy, cache, selected, scores) = (cx.policy, cx.cache, &next.selected[..], &next.scores[..]);
    let groups = grouping.groups(policy, cx.rebalance);
    let whole =
        layout::Input { policy, cache, selected, scores, leaving: &leaving, keeps_entries: false, previous, groups };
    let is_halted = next.is_halted && !cx.placement().published.is_empty();
    let input = layout::Input {
        keeps_entries: next.keeps_entries,
        groups: if is_halted { Groups::Keep } else { groups },
        ..whole
    };
    let stands_still = is_halted && selected == cx.placement().selected() && next.departed.is_empty();
    let layout = if stands_still { previous.clone() } else { input.layout() };
    let recut = policy.stable_groups && !stands_still && input.cuts_anew();
    let shares = Shares { outputs: &policy.outputs, cache, answers, previous, leaving: &leaving, keep: Keep::Nothing };
    let keep = match next.keeps_entries {
        // A restore drops the status of the placement, and with that of its objects, their shares and values.
        _ if placement.object.status.is_none() && previous.entries().all(|it| it.reason.is_none()) => Keep::Nothing,
        _ if is_halted => Keep::Everything,
        true => Keep::WhatCanWait,
        false => Keep::Nothing,
    };
    let (layout, account) = Shares { keep, ..shares }.apply(layout);

    // No one is evicted for a decision that could never be written.
    let nominated = (!next.nominations.is_empty()).then(|| {
        let all: Bits = selected.iter().copied().chain(next.nominations.iter().map(|it| it.cluster)).collect();
        layout::Input { selected: &all.to_vec(), scores: &[], leaving: &[], ..input }.layout()
    });
    let taken = [&layout].into_iter().chain(&nominated).find_map(|it| decisions.name_taken(&placement.key, cx.id, it));
    if let Some(name) = taken {
        let problem = format!("needs the PlacementDecision {}, which belongs to another owner", quote(&name));
        return Err(FieldError::new("metadata.name", problem));
    }
    if next.keeps_entries
        && !next.is_paced
        && !next.holds.iter().any(|hold| hold.reason.halts())
        && shares.apply(whole.layout()).0 != layout
    {
        match situation.freeze {
            Some(freeze) => next.holds.insert(0, freeze.hold(Vec::new(), &[])),
            None => next.is_paced = true,
        }
    }
    Ok((layout, recut, account))
}

impl Proposal {
    pub fn sound(
        situation: &Situation,
        placement: &PlacementState,
        (outcome, mut last_evaluation): (Outcome, LastEvaluation),
        next: Next,
        (layout, recut, account): (Layout, bool, Account),
    ) -> Self {
        let (cx, old) = (&situation.cx, &placement.published);
        let is_halted = next.holds.iter().any(|hold| hold.reason.halts());
        let mut published = Published {
            layout: Arc::new(layout),
            granted: next.requests.clone(),
            passes_again: false,
            rebalanced: placement.pending_rebalance().filter(|_| !is_halted).map(Name::from).or(old.rebalanced.clone()),
            record: next.record.clone(),
            grouping: old.grouping.clone(),
        };
        if !is_halted {
            let edited = placement.active().is_some_and(|active| active.required == Some(Trigger::Edited));
            published.grouping.assume(cx.policy, edited || recut);
        }
        let removed = next.removed.iter().filter(|removal| removal.cause.is_lost()).map(|removal| removal.cluster);
        let lost = names(cx, removed.chain(next.departed.iter().filter(|it| it.1.is_some()).map(|it| it.0)));
        let trigger = if lost.is_empty() {
            classify(cx, placement, &next, &published, is_halted)
        } else {
            Some(Trigger::ClusterLost)
        };

        let is_plain = next.selected == outcome.selected
            && next.holds.iter().all(|hold| hold.reason == HoldReason::Unreachable)
            && next.drain_waits.is_empty()
            && next.record.leaving.len() + old.record.leaving.len() == 0
            && *cx.pins == Pins::default();
        if !is_plain {
            last_evaluation.hold();
        }
        let rest =
            next.is_paced.then_some(if situation.wait.membership { UpdateKind::Membership } else { UpdateKind::Score });
        // Giving up a cluster may change a hold's message. A short placement's status then counts that cluster as
        // rejected if it is cordoned, and not at all if it was in its grace.
        let mut given_up = next.removed.iter().map(|it| it.cluster).chain(next.departed.iter().map(|it| it.0));
        let is_cordoned = |cluster| cx.cache.taints(cluster).iter().any(|taint| taint.effect == Effect::NoSelectIfNew);
        let is_short = cx.policy.is_short(next.selected.len());
        let rewords =
            given_up.any(|it| !next.holds.is_empty() || (is_short && (is_cordoned(it) || cx.pins.graced.contains(it))));
        let was_pinned = !cx.pins.standby.is_empty() || (next.selected != outcome.selected && !next.is_paced);
        let is_partial = rewords || (was_pinned && next.gains);
        let (candidates, result, last_evaluation) = (situation.candidates.clone(), Ok(outcome), Some(last_evaluation));
        Self {
            candidates,
            result,
            next,
            published,
            lost,
            recut,
            account,
            names_taken: false,
            trigger,
            rest,
            is_partial,
            last_evaluation,
        }
    }

    /// A misconfiguration removes no workload: the decision stands, less the clusters that are no longer candidates.
    pub fn misconfigured(
        situation: &Situation,
        placement: &PlacementState,
        decisions: &DecisionCache,
        problem: FieldError,
    ) -> Self {
        let (cx, key, previous) = (&situation.cx, &placement.key, &*placement.published.layout);
        let may_be_halted = situation.freeze.is_some() || cx.policy.moves.max_removals != MaxRemovals::Unlimited;
        // Leaving `clusterSets` is voluntary, and no rule that would weigh it runs now.
        let is_guarded = may_be_halted || !cx.policy.moves.overlap.is_zero();
        let is_kept =
            |it| (is_guarded || cx.placement().is_leaving(it)) && cx.cache.sets.is_available(&key.namespace, it);
        let published = cx.placement().published.iter().copied();
        // What a deleted predecessor held may be another's by now, and there are no terms to check that by.
        let may_keep = !placement.published.passes_again;
        let may_stay = |it| may_keep && (situation.candidates.contains(it) || is_kept(it));
        let lost: Vec<_> = published.filter(|&it| !may_stay(it)).collect();
        let layout = previous.retaining(cx.policy.stable_groups, |name| cx.cache.id(name).is_some_and(may_stay));
        let lacks_names =
            |layout: &_| !Policy::can_label(&key.name) || decisions.name_taken(key, cx.id, layout).is_some();
        let fallback = lacks_names(&layout).then(|| fallback::to_objects(cx, placement, decisions, may_stay));
        let fallback = fallback.filter(|it| *it.layout != layout);
        let mut published = fallback.unwrap_or_else(|| placement.published.with_layout(layout));
        let names_taken = lacks_names(&published.layout);
        let trigger = placement.active().and_then(|active| {
            let changed = names_taken != active.names_taken || *published.layout != *previous;
            let changed = changed.then_some(Trigger::NamesChangedHands);
            (!lost.is_empty()).then_some(Trigger::ClusterLost).or(active.required).or(changed)
        });
        // The leaving clusters have lost a replacement, so their overlap begins again with the next one.
        if lost.iter().any(|&cluster| !cx.placement().is_leaving(cluster)) {
            published.record.leaving.values_mut().for_each(|time| *time = None);
        }
        let lost = names(cx, lost.into_iter());
        if may_be_halted {
            published.record.lost = situation.record.lost_with(lost.iter());
        }
        Self {
            candidates: situation.candidates.clone(),
            result: Err(problem),
            next: Next::default(),
            published,
            lost,
            recut: false,
            account: Account::default(),
            names_taken,
            trigger,
            rest: None,
            is_partial: false,
            last_evaluation: None,
        }
    }

    /// No one is evicted on grounds that are out of date. Returns whether to evaluate again right away.
    pub fn drop_doubtful_nominations(&mut self, model: &Model, id: PlacementId) -> bool {
        let nominations = &mut self.next.nominations;
        let PlacementState { policy, own_priority, .. } = &model.placements[id];
        let is_pending =
            |cluster| policy.expressions.iter().any(|used| model.cache.expressions[used.id].pending.contains(cluster));
        nominations.retain(|nomination| nomination.evictions().next().is_none() || !is_pending(nomination.cluster));
        // It was misconfigured until now, and so was ranked with the priority of its record.
        *own_priority != policy.priority && !std::mem::take(nominations).is_empty()
    }
}

fn names(cx: &Context, clusters: impl Iterator<Item = ClusterId>) -> Vec<Name> {
    clusters.map(|cluster| cx.cache.name(cluster).clone()).collect()
}

fn classify(
    cx: &Context,
    placement: &PlacementState,
    next: &Next,
    new: &Published,
    is_halted: bool,
) -> Option<Trigger> {
    let (old, had, active) = (&placement.published, cx.placement().selected(), placement.active()?);
    let is_edited = old.record.edit.as_ref().is_some_and(|edit| edit.pending) || old.grouping.is_outdated(cx.policy);
    let is_stamped = |(name, time): (_, &Option<_>)| time.is_some() && old.record.leaving.get(name) != Some(time);
    Some(if next.removed.iter().any(|removal| !removal.is_eligible) {
        Trigger::Ineligible
    } else if let Some(trigger) = active.required {
        trigger
    } else if new.rebalanced != old.rebalanced {
        Trigger::Rebalance
    } else if new.granted != old.granted {
        Trigger::RequestsChanged
    } else if is_edited && !is_halted {
        Trigger::Edited
    } else if active.names_taken {
        Trigger::NamesFreed
    } else if !next.departed.is_empty() {
        Trigger::OverlapEnded
    } else if next.gains && had.is_empty() {
        Trigger::WasEmpty
    } else if next.gains && cx.policy.requests.is_some() && cx.policy.is_short(had.len()) {
        Trigger::RoomFreed
    } else if new.record.leaving.iter().any(is_stamped) {
        Trigger::Recorded
    } else if next.selected != had || (new.layout != old.layout && !new.layout.same_membership(&old.layout)) {
        Trigger::Membership
    } else if new.layout != old.layout {
        Trigger::Scores
    } else if new.record != old.record {
        Trigger::Recorded
    } else {
        return None;
    })
}
