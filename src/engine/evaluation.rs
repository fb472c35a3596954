//! Evaluates one placement, and decides what becomes of the result.

use super::model::Tracked;
use super::readiness::Readiness;
use super::release::{Reason, Urgency};
use super::timers::Timer;
use super::{Engine, News, UpdateKind};
use crate::api::text::quote;
use crate::api::{self, FieldError};
use crate::fleet::{Bits, Name, PlacementId};
use crate::policy::Policy;
use crate::publish::{Evidence, Layout, Report, object_name};
use crate::schedule::{self, Claim, Context, Outcome, Stage, Stopwatch};

const LOST: Reason =
    Reason { kind: UpdateKind::Required, urgency: Urgency::Lost, cause: "a cluster is no longer eligible" };

impl Engine {
    /// Gives a queued placement its turn. Returns whether it was evaluated.
    pub(super) fn attend(&mut self, id: PlacementId, stopwatch: &dyn Stopwatch) -> bool {
        let readiness = if self.model.decides(id) { self.readiness(id) } else { Readiness::Wait };
        let evaluates = !matches!(readiness, Readiness::Wait) && self.agenda.take_work(&self.model, id);
        if evaluates {
            stopwatch.time(Stage::Evaluation, &mut || self.evaluate(id, &readiness, stopwatch));
        }
        if matches!(readiness, Readiness::Provisional) {
            self.agenda[id].settled = false;
        }
        self.agenda[id].blocked = matches!(readiness, Readiness::Wait) && self.agenda[id].has_work();
        self.end_turn(id);
        self.advance(id);
        if !(self.agenda[id].blocked && self.model.decides(id)) {
            for follower in self.direct_followers(id) {
                if self.agenda[follower].parked {
                    self.agenda.enqueue(follower);
                }
            }
        }
        evaluates
    }

    fn evaluate(&mut self, id: PlacementId, readiness: &Readiness, stopwatch: &dyn Stopwatch) {
        self.take_over(id);
        self.begin_pacing(id);
        let (_, candidates, result) = self.consider(id, readiness, stopwatch);
        match result {
            Ok((outcome, layout)) => self.propose(id, &candidates, outcome, layout),
            Err(problem) => self.keep_published(id, &candidates, &problem),
        }
        self.end_pacing(id);
        self.reprioritize(id);
    }

    /// The placement's candidates and its result, which changes nothing yet.
    pub(super) fn consider(
        &self,
        id: PlacementId,
        readiness: &Readiness,
        stopwatch: &dyn Stopwatch,
    ) -> (Context<'_>, Bits, Result<(Outcome, Layout), FieldError>) {
        let placement = &self.model.placements[id];
        let provisional = matches!(readiness, Readiness::Provisional);
        let cx = Context { rebalance: pending_rebalance(placement).is_some(), provisional, ..self.model.context(id) };
        let candidates = cx.candidates();
        let in_cel = if let Readiness::Misconfigured(problem) = readiness { Some(problem.clone()) } else { None };
        let problem = standing_problem(placement).or(in_cel);
        let result = problem.map_or_else(|| self.schedule(&cx, &candidates, stopwatch), Err);
        (cx, candidates, result)
    }

    fn schedule(
        &self,
        cx: &Context,
        candidates: &Bits,
        stopwatch: &dyn Stopwatch,
    ) -> Result<(Outcome, Layout), FieldError> {
        let outcome = schedule::evaluate(cx, candidates, stopwatch);
        let layout = Layout::new(cx.policy, cx.fleet, &outcome.selected, &outcome.scores);
        // No one is evicted for a decision that could never be written.
        let claimed = (!outcome.claims.is_empty()).then(|| {
            let clusters = outcome.selected.iter().copied().chain(outcome.claims.iter().map(|claim| claim.cluster));
            Layout::new(cx.policy, cx.fleet, &clusters.collect::<Vec<_>>(), &[])
        });
        let taken = [&layout].into_iter().chain(&claimed).find_map(|layout| self.name_taken(cx.id, layout));
        let Some(name) = taken else { return Ok((outcome, layout)) };
        let problem = format!("needs the PlacementDecision {}, which belongs to another owner", quote(&name));
        Err(FieldError::new("metadata.name", problem))
    }

    fn name_taken(&self, id: PlacementId, layout: &Layout) -> Option<Name> {
        let key = &self.model.placements[id].key;
        let mut names = (0..layout.slices().len()).map(|position| object_name(&key.name, position));
        names.find(|name| self.decisions.is_anothers(&key.sibling(name), id))
    }

    fn propose(&mut self, id: PlacementId, candidates: &Bits, mut outcome: Outcome, layout: Layout) {
        self.drop_doubtful_claims(id, &mut outcome.claims);
        let reason = self.classify(id, &outcome, &layout);
        let held = reason.map(|reason| reason.kind).filter(|&kind| !self.may_update(id, kind));
        match held {
            Some(UpdateKind::Score) => outcome.memo.hold_scores(),
            Some(_) => outcome.memo.hold_membership(),
            None => {}
        }
        let released = reason.filter(|_| held.is_none());
        if let Some(reason) = released {
            let placement = &mut self.model.placements[id];
            placement.granted = placement.policy.grant.clone();
            placement.rebalanced = pending_rebalance(placement).map(Name::from).or(placement.rebalanced.take());
            self.release(id, layout, false, reason);
        }
        self.report(id, candidates, Evidence::Scheduled(&outcome), released.is_some());
        self.timers.set(Timer::Expiry(id), outcome.expires);
        self.agenda.remember(&self.model, id, outcome.memo);
        self.claim(id, outcome.claims);
    }

    /// No one is evicted on grounds that are out of date. Another evaluation follows once they are current.
    fn drop_doubtful_claims(&mut self, id: PlacementId, claims: &mut Vec<Claim>) {
        let (Tracked { policy, own_priority, .. }, fleet) = (&self.model.placements[id], &self.model.fleet);
        let is_pending =
            |cluster| policy.expressions.iter().any(|used| fleet.expressions[used.id].pending.contains(cluster));
        claims.retain(|claim| claim.victims.is_empty() || !is_pending(claim.cluster));
        // It was misconfigured until now, and so was ranked with the priority of its record.
        if *own_priority != policy.priority && !claims.is_empty() {
            claims.clear();
            self.mark(id);
        }
    }

    /// Which kind of update the result is, if any.
    pub(super) fn classify(&self, id: PlacementId, outcome: &Outcome, layout: &Layout) -> Option<Reason> {
        let (placement, resident) = (&self.model.placements[id], &self.model.fleet.residents[id]);
        let (policy, duty) = (&placement.policy, placement.duty.as_ref()?);
        let gains = outcome.selected.iter().any(|&cluster| !resident.has_published(cluster));
        Some(if resident.published.iter().any(|&cluster| !outcome.eligible.contains(cluster)) {
            LOST
        } else if let Some(cause) = duty.required {
            Reason::required(cause)
        } else if pending_rebalance(placement).is_some() {
            Reason::required("a rebalance")
        } else if placement.granted != policy.grant {
            Reason::required("its requests, keys or priority changed")
        } else if duty.frozen {
            Reason::required("its objects' names are free")
        } else if *layout == *placement.layout {
            return None;
        } else if resident.published.is_empty() {
            Reason::required("the decision was empty")
        } else if gains && policy.grant.is_some() && policy.is_short(resident.published.len()) {
            Reason::required("there is room for it")
        } else if layout.same_membership(&placement.layout) {
            Reason { kind: UpdateKind::Score, urgency: Urgency::Paced, cause: "scores or their order changed" }
        } else {
            Reason { kind: UpdateKind::Membership, urgency: Urgency::Paced, cause: "other clusters are selected" }
        })
    }

    /// A misconfiguration removes no workload: the decision stands, less the clusters that are no longer candidates.
    fn keep_published(&mut self, id: PlacementId, candidates: &Bits, problem: &FieldError) {
        let (placement, fleet) = (&self.model.placements[id], &self.model.fleet);
        let stays = |name: &str| fleet.id(name).is_some_and(|cluster| candidates.contains(cluster));
        let mut layout = placement.layout.retaining(stays);
        let lost = layout.cluster_count() < placement.layout.cluster_count();
        let lacks_names = |layout: &_| !Policy::can_label(&placement.key.name) || self.name_taken(id, layout).is_some();
        if lacks_names(&layout) {
            let written = Layout::observed(self.decisions.of(&placement.key, id).into_iter());
            let is_published =
                |name: &str| fleet.id(name).is_some_and(|cluster| fleet.residents[id].has_published(cluster));
            layout = written.retaining(|name| stays(name) && is_published(name));
        }
        let frozen = lacks_names(&layout);
        let Some(duty) = &placement.duty else { return };
        let changed = frozen != duty.frozen || layout != *placement.layout;
        let cause = duty.required.or(changed.then_some("its objects' names changed hands"));
        let reason = if lost { Some(LOST) } else { cause.map(Reason::required) };
        if let Some(reason) = reason {
            self.release(id, layout, frozen, reason);
        }
        self.report(id, candidates, Evidence::Misconfigured(problem), reason.is_some());
        self.timers.set(Timer::Expiry(id), None);
        self.agenda[id].memo = None;
        self.claim(id, Vec::new());
    }

    /// Takes on the new conditions, unless all that changed is a message and that must wait.
    fn report(&mut self, id: PlacementId, candidates: &Bits, evidence: Evidence, with_update: bool) {
        let placement = &self.model.placements[id];
        let report = Report::new(&self.model.context(id), placement.object.metadata.generation, candidates, evidence);
        let old = placement.duty.as_ref().and_then(|duty| duty.report.as_ref());
        if old == Some(&report) {
            return;
        }
        let was_misconfigured = old.map_or_else(|| says_misconfigured(&placement.object), |old| old.problem.is_some());
        if !with_update && old.is_some_and(|old| old.differs_only_in_message(&report)) && !self.may_reword(id) {
            return;
        }
        if let Some(message) = report.problem.clone().filter(|_| !was_misconfigured) {
            self.notify(id, News::Event { warning: true, reason: "Misconfigured", message });
        }
        if let Some(duty) = self.model.duty(id) {
            duty.report = Some(report);
            duty.outbox.status_stale = true;
        }
    }
}

/// A misconfiguration that shows without running CEL or selecting.
fn standing_problem(placement: &Tracked) -> Option<FieldError> {
    let cycle =
        || FieldError::new("spec.affinity", "is part of a cycle: the placements that it names lead back to this one");
    placement
        .policy
        .problem
        .clone()
        .or_else(|| placement.scope.problem.clone())
        .or_else(|| placement.in_cycle.then(cycle))
}

fn pending_rebalance(placement: &Tracked) -> Option<&str> {
    let wanted = placement.object.metadata.annotations.get(api::REBALANCE_ANNOTATION)?;
    (placement.rebalanced.as_deref() != Some(wanted)).then_some(wanted)
}

pub(super) fn says_misconfigured(placement: &api::Placement) -> bool {
    let mut conditions = placement.status.iter().flat_map(|status| &status.conditions);
    conditions.any(|condition| condition.type_ == api::MISCONFIGURED_CONDITION && condition.status == "True")
}
