//! A placement's turn, from top to bottom.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::cel::{self, Gaps};
use super::proposal::{self, Occasion, Proposal};
use super::readiness::{self, Readiness};
use super::scheduler::Engine;
use super::specs::Compiled;
use super::update::{Trigger, UpdateKind};
use super::writer::Progress;
use super::{allocations, announce, lost};
use crate::cache::{Bits, ClusterId, PlacementId};
use crate::causes::Changes;
use crate::moves;
use crate::schedule::{Nomination, Stage, Stopwatch, Untimed};

impl Engine {
    /// Returns false if the placement must first wait for answers, to be evaluated again when they come.
    fn turn(&mut self, id: PlacementId, occasion: Occasion, stopwatch: &dyn Stopwatch) -> bool {
        self.activate(id);
        self.model.set_pins(id);
        let model = &self.model;
        let situation = model.situation(id, self.limits.wait(model, id), stopwatch);

        // 1. Schedule: where it should be.
        let consulted = Default::default();
        let (wanted, findings) = proposal::schedule(model, id, occasion, &consulted, stopwatch);
        // 2. Transition: how far to go now, and what holds the rest.
        let next = moves::transition(&situation, &wanted);
        // 3. Layout: in which groups and objects, and with what shares and values.
        let mut proposal = proposal::lay_out(model, &situation, wanted, findings, next);
        if self.ask_for_answers(id, &mut proposal, &consulted.map(RefCell::into_inner)) {
            return false;
        }
        // 4. Pace: an update that is not Required waits for the rate limits.
        self.pace(id, &mut proposal);
        // 5. Commit: from here on the result is the published decision, and other placements see it.
        self.drop_doubtful_nominations(id, &mut proposal);
        let nominations = proposal.next.nominations.clone();
        self.commit(id, proposal);
        self.preempt(id, &nominations);
        // 6. Publish: plan the writes, and line up the first for `next_request`.
        self.publish(id);
        true
    }

    /// Gives a queued placement its turn, if it has work and need not wait. Returns whether it was evaluated.
    pub(super) fn serve(&mut self, id: PlacementId, stopwatch: &dyn Stopwatch) -> bool {
        let readiness = self.readiness(id);
        let mut evaluated = false;
        if let Some(readiness) = &readiness
            && self.queue.take_work(&self.model, id)
        {
            self.limits.begin_evaluation(&mut self.model, id);
            stopwatch
                .time(Stage::Evaluation, &mut || evaluated = self.turn(id, Occasion::Evaluation(readiness), stopwatch));
        }
        if readiness.is_some_and(|readiness| readiness.is_provisional) {
            self.queue.keep_work(id);
        }
        self.limits.end_turn(id, evaluated);
        if !evaluated {
            self.publish(id);
        }
        readiness::wake_followers(&self.model, &mut self.queue, id);
        evaluated
    }

    /// For a placement that still can't be evaluated.
    pub(super) fn take_out_lost_clusters(&mut self, id: PlacementId) {
        if self.model.decides(id) && self.queue.blocked(id).is_some() {
            self.mirror_stale();
            self.observe_brake();
            self.turn(id, Occasion::Losses(&[]), &Untimed);
        }
    }

    /// None if it has nothing to do, or must wait.
    fn readiness(&mut self, id: PlacementId) -> Option<Readiness> {
        let found = self.model.decides(id).then(|| self.gaps(id)).filter(|_| self.queue.has_work(id));
        let readiness = found.map(|(gaps, readiness)| {
            let is_provisional = self.waiting.admit(&mut self.model, &mut self.queue, id, gaps)?;
            Ok(Readiness { is_provisional, ..readiness })
        });
        self.queue.set_blocked(id, readiness.as_ref().and_then(|it| it.as_ref().err().copied()));
        readiness?.inspect_err(|_| lost::watch(&mut self.model, id)).ok()
    }

    /// Which CEL verdicts the placement lacks, and the misconfigurations that the others show.
    pub(super) fn gaps(&mut self, id: PlacementId) -> (Gaps, Readiness) {
        self.cel.memory.settle(&mut self.model, &mut self.queue);
        let (model, specs, mut all) = (&self.model, &self.model.placements[id].specs, Gaps::default());
        let mut problem_of = |compiled: &Compiled| {
            if compiled.is_over_memory {
                return Some(cel::over_memory());
            }
            let sheet = model.outputs.sheet(id, &compiled.policy.outputs);
            cel::gaps(&model.context_of(id, compiled), sheet, &mut self.cel).map(|gaps| all.add(&gaps)).err()
        };
        let (applied_problem, edit_problem) = (problem_of(&specs.applied), specs.edit.as_deref().and_then(problem_of));
        (all, Readiness { applied_problem, edit_problem, is_provisional: false })
    }

    /// Returns whether the selection or the layout lacks any answer of the expressions in `replicas` and `values`.
    fn ask_for_answers(&mut self, id: PlacementId, proposal: &mut Proposal, consulted: &[Bits; 2]) -> bool {
        let unanswered = std::mem::take(&mut proposal.account.unanswered);
        let waits = proposal.is_evaluated && self.model.ask(id, proposal.next.applies_edit, unanswered, consulted);
        if waits {
            self.queue.keep_work(id);
            self.readiness(id);
        }
        waits
    }

    /// Takes the trigger from a proposal that must wait.
    fn pace(&mut self, id: PlacementId, proposal: &mut Proposal) {
        let mut held = None;
        for kind in proposal.trigger.map(Trigger::kind).into_iter().chain(proposal.rest) {
            if held.is_none() && !self.limits.try_acquire(&mut self.model, id, kind) {
                held = Some(kind);
            }
        }
        if proposal.trigger.is_some_and(|trigger| Some(trigger.kind()) == held) {
            proposal.trigger = None;
            proposal.next.show_published_moves();
        }
        match held.zip(proposal.last_evaluation.as_mut()) {
            Some((UpdateKind::Score, last)) => last.hold_scores(),
            Some((_, last)) => last.hold_membership(),
            None => {}
        }
    }

    /// No one is evicted on a verdict that is out of date, or for a decision that can't be written.
    fn drop_doubtful_nominations(&self, id: PlacementId, proposal: &mut Proposal) {
        let (placement, next) = (&self.model.placements[id], &mut proposal.next);
        if next.nominations.is_empty() {
            return;
        }
        let is_for_edit = next.applies_edit || next.nominates_for_edit;
        let cx =
            self.model.context_of(id, if is_for_edit { placement.specs.latest() } else { &placement.specs.applied });
        let is_pending =
            |cluster| cx.policy.expressions.iter().any(|used| cx.cache.expressions[used.id].pending.contains(cluster));
        next.nominations
            .retain(|nomination| nomination.evictions().next().is_none() || !is_pending(nomination.cluster));
        let all: Bits = next.selected.iter().copied().chain(next.nominations.iter().map(|it| it.cluster)).collect();
        let layout = proposal::objects_for(&cx, &proposal.layout, &all);
        if self.decisions.name_taken(&placement.key, id, &layout).is_some() {
            next.nominations.clear();
        }
        // The status speaks of the outcome's nominations.
        if let Some(outcome) = &mut proposal.outcome {
            outcome.nominations.retain(|it| next.nominations.iter().any(|kept| kept.cluster == it.cluster));
        }
    }

    /// Evicts the victims. Each loses its clusters by a turn of its own, and is evaluated later.
    fn preempt(&mut self, id: PlacementId, nominations: &[Nomination]) {
        let mut losses: BTreeMap<_, Vec<ClusterId>> = BTreeMap::new();
        for (victim, cluster) in nominations.iter().flat_map(Nomination::evictions) {
            losses.entry(victim).or_default().push(cluster);
        }
        for (&victim, clusters) in &mut losses {
            self.activate(victim);
            self.queue.mark(&self.model, victim);
            allocations::release_for(&mut self.model, victim, clusters, id);
            announce::tell_victim(&mut self.model, victim, clusters, id);
            self.turn(victim, Occasion::Losses(clusters), &Untimed);
        }
        losses.retain(|_, clusters| !clusters.is_empty());
        if !losses.is_empty() {
            announce::tell_preemptor(&mut self.model, id, losses);
        }
    }

    /// Any change of what a placement has to read or write ends here.
    pub(super) fn publish(&mut self, id: PlacementId) {
        match self.writer.plan(&mut self.model, &self.decisions, id) {
            Progress::Idle => return,
            Progress::HandedOver => return self.deactivate(id),
            Progress::Writing => {}
            Progress::Blocked { is_news } => {
                allocations::free_unlisted(&mut self.model, &mut self.queue, &self.decisions, id);
                if is_news && self.limits.holds_anything(id) {
                    self.queue.mark(&self.model, id);
                }
            }
            Progress::Written(update) => {
                let published = &self.model.placements[id].published;
                let awaits_its_time = published.state().lacks_a_time();
                let mut changes = Changes::default();
                if update.wrote && !(update.trigger.may_be_state_only() && update.before == *published.layout()) {
                    self.limits.note_update(id, self.model.now.monotonic);
                    changes = announce::tell_of_update(&mut self.model, id, &update);
                }
                self.writer.record(&self.model, &self.decisions, id, &update, &changes);
                if awaits_its_time || self.limits.holds_anything(id) {
                    self.queue.mark(&self.model, id);
                }
                // What it gave up is free now.
                allocations::allocate(&mut self.model, &mut self.queue, id);
            }
        }
        self.writer.enqueue(&mut self.model, &self.decisions, id);
    }
}
