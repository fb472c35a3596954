//! A placement's life: it comes, is edited, is taken over or handed on, and goes.

use super::drains::Drains;
use super::model::Model;
use super::protocol::Key;
use super::readiness::WaitList;
use super::scheduler::Engine;
use super::settings::Settings;
use super::specs::Specs;
use super::update::Trigger;
use super::{allocations, announce, changes, hints, lost};
use crate::cache::PlacementId;
use crate::moves::Batches;

impl Engine {
    pub(super) fn put_placement(&mut self, key: Key, wire: api::Placement) -> PlacementId {
        if self.model.placements.id(&key).is_some_and(|id| *self.model.placements[id].uid != *wire.metadata.uid) {
            self.remove_placement(&key);
        }
        let known = self.model.placements.id(&key);
        let id = known.unwrap_or_else(|| {
            let id = self.model.add_placement(&key, &wire.metadata);
            self.queue.reset(&self.model, id);
            self.queue.reorder();
            for other in hints::recheck_those_naming(&mut self.model, &key) {
                self.writer.report_changed(other);
                self.queue.enqueue(other);
            }
            self.decisions.reassign(&mut self.model, &key);
            self.take_object_changes();
            id
        });
        let edit = self.model.placements[id].replace(wire, &self.model.settings);
        self.model.cache.placements[id].is_being_deleted = self.model.placements[id].is_being_deleted();
        if edit.changed_hands && self.model.placements[id].is_being_deleted() {
            announce::tell_of_deletion(&mut self.model, id);
        }
        let starts_afresh = known.is_none() || edit.changed_hands;
        if starts_afresh || edit.intent {
            match self.model.placements[id].active_mut() {
                Some(active) => (active.required, active.hints_due) = (Some(Trigger::Edited), true),
                None if starts_afresh => self.deactivate(id),
                None => {}
            }
            self.compile(id);
        }
        // Where no state is stored, it is worked out from the placement.
        if self.model.placements[id].active().is_none() {
            self.model.placements.mark_stale(id);
        }
        if edit.metadata {
            self.writer.retry_now(id);
            self.queue.enqueue(id);
        }
        if edit.changed_hands {
            allocations::set_stuck(&mut self.model, &mut self.queue, id, false);
            self.publish(id);
        }
        if edit.status {
            self.writer.status_changed(&mut self.model, id);
            self.publish(id);
        }
        id
    }

    pub(super) fn remove_placement(&mut self, key: &Key) {
        if let Some(id) = self.model.placements.id(key).filter(|&id| self.model.placements[id].is_ours()) {
            announce::tell_of_deletion(&mut self.model, id);
        }
        let Some(id) = self.model.placements.unlist(key) else { return };
        let (is_writing, is_in_doubt) = (self.writer.is_writing_decision(key), self.decisions.has_doubts(key));
        self.orphans.inherit(&self.model, id, is_writing, is_in_doubt);
        self.deactivate(id);
        self.compile(id);
        self.decisions.reassign(&mut self.model, key);
        self.take_object_changes();
        self.mirror(id);
        self.affinities.forget(&key.namespace, id);
        self.model.free_placement(id);
    }

    pub(super) fn compile(&mut self, id: PlacementId) {
        let Model { placements, cache, settings, now, .. } = &mut self.model;
        let (object, published) = (&placements[id].object, &placements[id].published);
        let compile = || Specs::compile(object, published.state(), published.layout(), settings, cache, id, now.wall);
        let specs = placements[id].is_ours().then(compile).unwrap_or_default();
        self.set_specs(id, specs);
        self.queue.mark(&self.model, id);
        self.queue.remember(&self.model, id, None);
        self.waiting.wake_if_blocking(id);
    }

    pub(super) fn set_specs(&mut self, id: PlacementId, specs: Specs) {
        let model = &mut self.model;
        let priorities = |specs: &Specs| (specs.latest().policy.refused_priority, specs.latest().policy.priority);
        let is_capped_anew = priorities(&specs) != priorities(&model.placements[id].specs);
        model.placements[id].active_mut().into_iter().for_each(|active| active.hints_due |= is_capped_anew);
        model.outputs.set(
            id,
            &model.placements[id].key.namespace,
            specs.iter().map(|compiled| &compiled.policy.outputs),
        );
        // The old policies go last, so that what the new ones use too is not computed again.
        let Specs { applied, edit, .. } = model.placements.set_specs(id, specs);
        edit.into_iter().map(|edit| *edit).chain([applied]).for_each(|old| old.policy.release(&mut model.cache, id));
        self.cel.memory.note(model, id);
        self.affinities.note(model, id);
        self.affinities.reprioritize(model, &mut self.queue, id);
    }

    /// For when a wait that the cache depends on has changed.
    pub(super) fn refresh_clusters(&mut self) {
        for cluster in self.model.cache.present.to_vec() {
            changes::refresh_health(&mut self.model, &mut self.queue, cluster);
            changes::refresh_scores(&mut self.model, &mut self.queue, cluster);
        }
        self.keeping_silent.iter().for_each(|&id| self.queue.mark(&self.model, id));
    }

    pub(super) fn configure(&mut self, settings: Settings) {
        self.limits.set_cap(settings.hub_updates_per_minute);
        self.model.set_settings(settings);
        self.refresh_clusters();
        self.model.set_thaw_timer();
        for id in self.model.placements.listed() {
            self.compile(id);
            self.writer.review_journal(&self.model, &self.decisions, id);
            allocations::set_stuck(&mut self.model, &mut self.queue, id, false);
        }
    }

    pub(super) fn set_leading(&mut self, leading: bool) {
        (self.model.leading, self.waiting) = (leading, WaitList::starting());
        self.batches = Batches::starting();
        self.drains = Drains::resuming(&self.model);
        self.model.set_thaw_timer();
        let all = self.model.placements.listed();
        all.iter().for_each(|&id| self.deactivate(id));
        self.mirror_stale();
        all.iter().for_each(|&id| lost::hurry(&self.model, &mut self.queue, id));
    }

    /// From here on the engine says what is published, beginning with what the objects hold.
    pub(super) fn activate(&mut self, id: PlacementId) {
        if self.model.placements[id].active().is_none() {
            let state = self.writer.add(&self.model, &self.decisions, id);
            self.limits.add(&self.model, id);
            self.model.placements[id].activate(state, &self.model.cache);
        }
    }

    /// From here on the placement's objects say what is published.
    pub(super) fn deactivate(&mut self, id: PlacementId) {
        self.limits.remove(id);
        self.writer.remove(id);
        self.drains.set_waiting(id, &[]);
        self.batches.set(id, &[], true, self.model.now.monotonic);
        self.keeping_silent.remove(&id);
        self.awaiting_standby.remove(&id);
        self.reservations.remove(&mut self.model, &mut self.queue, id);
        self.model.cache.placements[id].forget_losses();
        self.waiting.remove(&mut self.model, id);
        self.model.placements[id].deactivate();
        self.model.placements.mark_stale(id);
        self.model.timers.clear_placement(id);
        self.queue.reset(&self.model, id);
        allocations::set_stuck(&mut self.model, &mut self.queue, id, false);
    }

    pub(super) fn mirror_stale(&mut self) {
        while let Some(id) = self.model.placements.pop_stale() {
            self.mirror(id);
        }
        if std::mem::take(&mut self.model.cache.sets.have_changed) {
            allocations::allocate_unmanaged(&mut self.model, &mut self.queue);
            self.orphans.note_all();
        }
        self.orphans.refresh(&mut self.model, &mut self.queue, &self.decisions);
    }
}
