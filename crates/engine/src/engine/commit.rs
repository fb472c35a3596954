//! Changes a placement's published decision and its state: by a turn's result, or from its objects while it isn't active.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::proposal::Proposal;
use super::protocol::{EventClass, News};
use super::scheduler::Engine;
use super::specs::Specs;
use super::timers::Timer;
use super::update::{Trigger, Update};
use super::{allocations, announce};
use crate::cache::{Name, PlacementId};
use crate::layout::Layout;
use crate::moves::{Cause, Hold, Origin, Removal, State, StoredState};
use crate::policy::Policy;
use crate::publish::{Report, describe_failures, observed_layout};

impl Engine {
    /// Makes the model believe a turn's result: the decision, the ledger, the timers, the queue and the status.
    pub(super) fn commit(&mut self, id: PlacementId, mut proposal: Proposal) {
        if proposal.next.applies_edit {
            let applied = self.model.placements[id].specs.edit.take().map(|edit| *edit).unwrap_or_default();
            self.set_specs(id, Specs { applied, ..Specs::default() });
        }
        // What a preemptor took is counted when it does.
        let info = &self.model.cache.placements[id];
        let preempted = proposal.next.removed.iter().filter(|it| it.cause == Cause::Preempted);
        let had_replicas = preempted.filter_map(|it| info.share(it.cluster)).fold(info.replicas, u32::saturating_sub);
        if let Some(trigger) = proposal.trigger {
            self.assume(id, trigger, &proposal);
        }
        let (model, next) = (&mut self.model, &mut proposal.next);
        let memory = std::mem::take(&mut next.memory);
        let has_new_turns = memory.drain_turns != model.placements[id].memory.drain_turns;
        model.placements[id].memory = memory;
        self.batches.set(id, &next.gathered, proposal.is_evaluated, model.now.monotonic);
        match next.keeps_silent {
            true => self.keeping_silent.insert(id),
            false => self.keeping_silent.remove(&id),
        };
        match next.keeps_silent && model.placements[id].policy().preferences.iter().any(|it| it.placement.is_some()) {
            true => self.awaiting_standby.insert(id),
            false => self.awaiting_standby.remove(&id),
        };
        if proposal.is_evaluated {
            self.conclude(id, proposal);
            // The edit that waits was judged by the drains' earlier turns.
            if has_new_turns && self.queue.invalidator().watches_edit(id) {
                self.queue.mark(&self.model, id);
            }
        } else {
            next.expires.into_iter().for_each(|time| model.timers.wall.set_no_later_than(Timer::Expiry(id), time));
            // The placement keeps the lost clusters' share of the quota for their replacements.
            let lost = next.removed.iter().filter(|it| it.cause != Cause::Preempted).count();
            let info = &mut model.cache.placements[id];
            info.replacing += lost;
            info.replacing_replicas += if lost > 0 { had_replicas.saturating_sub(info.replicas) } else { 0 };
        }
        let placement = &self.model.placements[id];
        if placement.specs.edit.is_some() && Specs::is_first(placement.published.state(), placement.published.layout())
        {
            self.compile(id);
        }
        allocations::allocate(&mut self.model, &mut self.queue, id);
        self.affinities.reprioritize(&mut self.model, &mut self.queue, id);
    }

    /// Releases the result for writing.
    fn assume(&mut self, id: PlacementId, trigger: Trigger, proposal: &Proposal) {
        self.begin_update(id, trigger);
        announce::note_causes(&mut self.model, self.queue.invalidator(), id, trigger, proposal);
        let (next, cache) = (&proposal.next, &self.model.cache);
        // An approval or a new hold is stored before a withdrawal, or a crash would have the rest judged by itself.
        let begins_hold = next.must_be_stored && next.holds.iter().any(Hold::awaits_approval);
        let goes_first =
            |it: &&Removal| it.cause.is_lost() && !it.is_approved && !(begins_hold && it.cause.is_withdrawal());
        let removed = next.removed.iter().filter(goes_first).map(|it| it.cluster);
        let lost = removed.chain(next.departed.iter().filter(|it| it.1.is_some()).map(|it| it.0));
        let placement = &mut self.model.placements[id];
        placement.specs.has_new_limits &= !proposal.is_evaluated;
        if let Some(active) = placement.active_mut() {
            active.required = active.required.or(Some(trigger)).filter(|_| !proposal.is_evaluated);
            if let Some(update) = &mut active.update {
                update.recut |= proposal.recut;
                update.lost.extend(lost.map(|cluster| cache.name(cluster).clone()));
                proposal.layout.clusters().for_each(|name| _ = update.lost.remove(name));
            }
        }
        self.set_published(id, proposal.layout.clone(), &next.state);
        self.limits.note_assumed(&self.model, id);
        self.writer.restart(id, trigger);
    }

    /// Keeps what an evaluation leaves behind, whether or not a rate limit holds its update.
    fn conclude(&mut self, id: PlacementId, proposal: Proposal) {
        let Proposal { problem, candidates, mut outcome, next, account, trigger, is_partial, last_evaluation, .. } =
            proposal;
        let model = &mut self.model;
        model.cache.placements[id].forget_losses();
        // The published overlaps end on time, whatever an update that a rate limit holds would make of them.
        let overlaps =
            model.placements[id].published.state().overlap_ends().flatten().filter(|&end| end > model.now.wall);
        model.timers.wall.set(Timer::Expiry(id), overlaps.chain(next.expires).min());
        model.timers.waits.set(Timer::Hold(id), next.wakes);
        self.drains.set_waiting(id, &next.drain_waits);
        self.queue.remember(model, id, last_evaluation);
        if is_partial && trigger.is_some() {
            self.queue.mark(model, id);
        }
        let placement = &mut model.placements[id];
        let terms = if next.nominates_for_edit { placement.specs.latest() } else { &placement.specs.applied };
        let reserved_for = terms.policy.requests.clone();
        if let Some(active) = placement.active_mut() {
            active.deferred = next.deferred.iter().map(|&cluster| model.cache.name(cluster).clone()).collect();
            active.reserved = next.nominations.iter().map(|nomination| nomination.cluster).collect();
            (active.reserved_for, active.reserves_for_edit) = (reserved_for, next.nominates_for_edit);
        }
        if outcome.is_some() {
            let outputs = &placement.specs.applied.policy.outputs;
            let failures = model.outputs.conclude(id, outputs, &next.selected, &account.failures);
            for message in describe_failures(&model.context(id), failures.into_iter()) {
                model.notify(id, News::Event { class: EventClass::Warning, reason: "ExpressionFailed", message });
            }
        }
        let (cx, placement) = (model.context(id), &model.placements[id]);
        // A cluster that a hold keeps may leave fewer picks that `maxSkew` allows, and the status says so.
        if let Some(outcome) = outcome.as_mut().filter(|it| next.selected.len() < it.selected.len())
            && cx.policy.limits_skew()
        {
            outcome.selected = next.selected;
        }
        let generation = placement.object.metadata.generation;
        let report = Report::new(&cx, generation, &candidates, outcome.as_ref(), problem.as_ref(), next.holds)
            .with_replicas(&cx, &next.portions);
        self.report(id, report, trigger.is_some());
        self.reservations.note(&mut self.model, &self.queue, id, self.limits.is_lifted());
    }

    /// Takes on the new conditions, unless all that changed is a message and that must wait.
    fn report(&mut self, id: PlacementId, report: Report, with_update: bool) {
        let old = self.model.placements[id].report();
        let rewords = !with_update && old.is_some_and(|old| old.differs_only_in_message(&report));
        if old == Some(&report) || (rewords && !self.limits.try_reword(&mut self.model, id)) {
            return;
        }
        announce::warn(&mut self.model, id, &report);
        if let Some(active) = self.model.placements[id].active_mut() {
            active.report = Some(report);
        }
        self.writer.report_changed(id);
    }

    /// Results that are assumed before the earlier one is written make one update with it.
    pub(super) fn begin_update(&mut self, id: PlacementId, trigger: Trigger) {
        let (cx, placement) = (self.model.context(id), &self.model.placements[id]);
        let mut before = placement.published.layout().clone();
        if placement.object.status.is_none() && before.cluster_count() > 0 {
            // Adopted objects may name any cluster, and no Event may name one that was never a candidate.
            let is_candidate = |name: &str| cx.cache.id(name).is_some_and(|cluster| cx.is_candidate(cluster));
            before = Arc::new(before.retaining(true, is_candidate));
        }
        let replicas_before = before.replicas().map(|_| cx.placement().replicas);
        let new = Update { replicas_before, ..Update::new(trigger, self.queue.since(id), before) };
        let Some(active) = self.model.placements[id].active_mut() else { return };
        let update = active.update.get_or_insert(new);
        if trigger.urgency() < update.trigger.urgency() {
            update.trigger = trigger;
        }
    }

    /// Has a placement that is not active take its decision and its state from its objects.
    pub(super) fn mirror(&mut self, id: PlacementId) {
        let placement = &self.model.placements[id];
        let layout = observed_layout(self.decisions.of(&placement.key, id));
        let (stored, has_clusters) =
            (self.decisions.stored_state(&placement.key, Some(id)), layout.cluster_count() > 0);
        let mut state = match has_clusters {
            // A standby sees every update, and most change no state.
            _ if stored == *placement.published.stored() && stored != StoredState::default() => {
                placement.published.state().clone()
            }
            true => {
                let present = Policy::read(&placement.object, self.model.settings.defaults(&placement.object));
                let cache = &self.model.cache;
                let taints = layout.clusters().map(|name| cache.id(name).map_or(&[][..], |id| cache.taints(id)));
                stored.recover(&placement.object, present.as_deref().ok(), &taints.collect::<Vec<_>>())
            }
            false => stored.decode(),
        };
        if !state.leaving.is_empty() {
            let clusters: BTreeSet<&Name> = layout.clusters().collect();
            state.leaving.retain(|name, _| clusters.contains(name));
        }
        let Specs { applied, edit, .. } = &placement.specs;
        let is_applied = state.spec.is_some() && state.spec == applied.spec && state.origin == Origin::Applied;
        let is_compiled = edit.is_none() && (is_applied || Specs::is_first(&state, &layout));
        if is_applied {
            // The two then share their requests.
            state.spec.clone_from(&applied.spec);
        }
        self.set_published(id, Arc::new(layout), &state);
        if is_compiled {
            self.model.placements[id].specs.has_new_limits = false;
        } else {
            self.compile(id);
        }
        allocations::allocate(&mut self.model, &mut self.queue, id);
    }

    fn set_published(&mut self, id: PlacementId, layout: Arc<Layout>, state: &State) {
        let model = &mut self.model;
        let clusters = layout.clusters().map(|name| model.cache.intern(name)).collect();
        let (key, followers) = (&model.placements[id].key, model.direct_followers(id));
        // A primary whose cluster is silent waits for its standby.
        let names_it = |&other: &PlacementId| model.placements[other].names(key);
        let watchers: Vec<_> = followers.chain(self.awaiting_standby.iter().copied().filter(names_it)).collect();
        let before = (!watchers.is_empty()).then(|| model.cache.placements[id].selected().to_vec());
        model.cache.set_shares(id, Vec::new(), None);
        model.cache.set_published(id, clusters, |name| state.leaving.contains_key(name));
        let shares = layout.shares().filter_map(|(name, share)| Some((model.cache.id(name)?, share))).collect();
        model.cache.set_shares(id, shares, state.shift.map(|shift| shift.total));
        model.placements[id].published.set(layout, state);
        if before.is_some_and(|before| before != model.cache.placements[id].selected()) {
            watchers.into_iter().for_each(|watcher| self.queue.mark(model, watcher));
        }
    }
}
