//! What the engine does with an event, a reply or a timer.

use std::time::Duration;

use api::Kind;
use foldhash::HashSet;

use super::cel::CelJobs;
use super::decisions::ObjectChange;
use super::protocol::{Key, Object, Reply, RequestId, version_number};
use super::scheduler::{Engine, Event};
use super::timers::Timer;
use super::update::Trigger;
use super::writer::{Failure, Flight};
use super::{allocations, changes, lost, reports};
use crate::clock::Now;

/// A placement that is held has no short cut for scores, so it looks at them together.
const RESCORE_AFTER: Duration = Duration::from_secs(1);

impl Engine {
    /// Applies an event to the model, and queues the placements that it touches for the next [`Self::step`].
    pub fn handle(&mut self, event: Event, now: impl Into<Now>) {
        self.set_time(now.into());
        match event {
            Event::Put(object) => self.put(object),
            Event::Deleted { kind, key, version } => self.remove(kind, key, Some(&version)),
            // The list will be newer than any reply so far, and after a restore of etcd its versions may be lower.
            Event::Listing(Kind::PlacementDecision) => self.decisions.accept_any_version(),
            Event::Listing(Kind::Placement) => self.model.placements.accept_any_version(),
            Event::Listing(_) => {}
            Event::Listed { kind, objects, unreadable } => self.relist(kind, objects, unreadable),
            Event::Reports(kind, event) => {
                reports::apply(&mut self.model, &mut self.queue, &self.awaiting_standby, kind, event);
            }
            Event::Replied(request, reply) => self.take_reply(request, reply),
            Event::Computed(computed) => {
                self.cel.finish(&mut self.model, &mut self.queue, computed, |id| self.waiting.contains(id));
            }
            Event::Settings(settings) => self.configure(*settings),
            Event::Lead => self.set_leading(true),
            Event::Stopping => self.flush_journals(),
            Event::StandBy => self.set_leading(false),
        }
    }

    fn flush_journals(&mut self) {
        for id in self.model.placements.listed() {
            if self.writer.flush_journal(id, self.model.now.monotonic) {
                self.publish(id);
            }
        }
    }

    /// Brings up to date what events leave for the next evaluation.
    pub(super) fn catch_up(&mut self, now: Now) {
        self.set_time(now);
        self.mirror_stale();
        self.observe_brake();
        CelJobs::prompt_costly(&mut self.model.cache, &mut self.queue);
        self.model.cache.sort_names();
        if self.queue.has_put_off() {
            self.model.timers.waits.set_no_later_than(Timer::Rescore, now.monotonic + RESCORE_AFTER);
        }
    }

    pub(super) fn set_time(&mut self, now: Now) {
        self.model.now = now;
        while let Some(timer) = self.model.timers.pop_due(now) {
            let (model, queue) = (&mut self.model, &mut self.queue);
            match timer {
                Timer::ScoreExpiry(cluster) => changes::refresh_scores(model, queue, cluster),
                Timer::Recovery(cluster) => changes::refresh_health(model, queue, cluster),
                Timer::Reservation => self.reservations.note_timer(),
                Timer::HubTurn | Timer::DrainTurn | Timer::Batch => {}
                Timer::Doubt => self.orphans.note_all(),
                Timer::Thaw => self.configure(self.model.settings.clone()),
                Timer::Rescore => queue.mark_put_off(model),
                Timer::Hold(id) | Timer::Pace(id) => queue.mark(model, id),
                Timer::Expiry(id) => {
                    queue.mark(model, id);
                    lost::hurry(model, queue, id);
                }
                Timer::Patience(id) => queue.enqueue(id),
                Timer::Lost(id) => self.take_out_lost_clusters(id),
                Timer::Retry(id) => self.publish(id),
                Timer::Place(id) => {
                    self.writer.report_changed(id);
                    self.publish(id);
                }
                Timer::Unstick(id) => allocations::set_stuck(model, queue, id, false),
            }
        }
    }

    fn put(&mut self, object: Object) {
        let (model, queue, key) = (&mut self.model, &mut self.queue, Key::of(object.metadata()));
        match object {
            Object::Cluster(cluster, json) => changes::put_cluster(model, queue, *cluster, json),
            Object::Set(set) => changes::set_cluster_set(model, queue, &key.name, Some(&set.spec)),
            Object::Binding(_) => changes::set_binding(model, queue, &key, true),
            Object::Score(score) => changes::set_scores(model, queue, &key, Some((*score).into())),
            Object::Placement(wire) if model.placements.is_old_news(&key, &wire.metadata.resource_version) => {}
            Object::Placement(wire) => _ = self.put_placement(key, *wire),
            Object::Decision(wire) => {
                self.decisions.watched(model, key, version_number(&wire.metadata.resource_version), Some(wire));
            }
        }
        self.take_object_changes();
    }

    /// Without a version, the object is missing from a list.
    fn remove(&mut self, kind: Kind, key: Key, version: Option<&str>) {
        let (model, queue) = (&mut self.model, &mut self.queue);
        match (kind, version) {
            (Kind::ManagedCluster, _) => {
                let Some(cluster) = model.cache.id(&key.name) else { return };
                changes::set_cluster(model, queue, cluster, None);
                self.waiting.wake_all(queue);
            }
            (Kind::ManagedClusterSet, _) => changes::set_cluster_set(model, queue, &key.name, None),
            (Kind::ManagedClusterSetBinding, _) => changes::set_binding(model, queue, &key, false),
            (Kind::AddOnPlacementScore, _) => changes::set_scores(model, queue, &key, None),
            (Kind::Placement, Some(version)) if model.placements.is_old_news(&key, version) => {}
            (Kind::Placement, _) => self.remove_placement(&key),
            (Kind::PlacementDecision, Some(version)) => {
                self.decisions.watched(model, key, version_number(version), None)
            }
            (Kind::PlacementDecision, None) => self.decisions.unlisted(model, key),
        }
        self.take_object_changes();
    }

    /// Changes the model only by what differs.
    fn relist(&mut self, kind: Kind, objects: Vec<Object>, unreadable: Vec<Key>) {
        let listed: HashSet<Key> = objects.iter().map(|object| Key::of(object.metadata())).chain(unreadable).collect();
        let mut missing = match kind {
            Kind::Placement => self.model.placements.keys().cloned().collect(),
            Kind::PlacementDecision => self.decisions.keys().cloned().collect(),
            _ => changes::known_keys(&self.model.cache, kind),
        };
        missing.retain(|key| !listed.contains(key));
        missing.sort_unstable();
        drop(listed);
        missing.into_iter().for_each(|key| self.remove(kind, key, None));
        objects.into_iter().for_each(|object| self.put(object));
        if kind == Kind::AddOnPlacementScore && !self.model.is_long_connected {
            self.model.cache.timing.connected = self.model.now.wall;
            self.refresh_clusters();
        }
    }

    pub(super) fn take_object_changes(&mut self) {
        for change in self.decisions.take_changes() {
            match change {
                ObjectChange::Content(id, ..) if self.model.placements[id].active().is_none() => {
                    self.model.placements.mark_stale(id);
                }
                ObjectChange::Unclaimed(placement) => self.orphans.note(placement),
                ObjectChange::Content(id, name, content) => {
                    if self.writer.object_changed(&mut self.model, id, &name, content.as_ref()) {
                        self.model.placements[id].require(Trigger::Repair);
                        self.queue.mark(&self.model, id);
                        self.begin_update(id, Trigger::Repair);
                    }
                }
                ObjectChange::NameContested(id) => {
                    self.writer.restart(id, Trigger::Unfinished);
                    self.queue.mark(&self.model, id);
                }
                ObjectChange::InDoubt(id, name) => {
                    self.writer.reread(id, name);
                    self.publish(id);
                }
            }
        }
    }

    fn take_reply(&mut self, request: RequestId, reply: Reply) {
        let Some(flight) = self.writer.land(request) else { return };
        let (failure, refusal) = match &reply {
            Reply::Refused { message } => (Failure::Lasting, Some(message.clone())),
            Reply::Failed { retry_after } => (Failure::Passing(*retry_after), None),
            Reply::Conflict | Reply::Gone => (Failure::Passing(None), None),
            // The server stored something other than what was sent.
            Reply::Found(_) => (Failure::Lasting, None),
        };
        let may_have_landed = flight.writes && matches!(reply, Reply::Failed { .. });
        let succeeded = match &flight.object {
            Some(key) => self.take_decision_reply(&flight, key, reply),
            None => self.take_placement_reply(&flight, reply),
        };
        if flight.object.is_some() {
            self.orphans.note_reply(&flight.placement, may_have_landed, self.model.now.monotonic);
        }
        let Some(id) = self.model.placements.id(&flight.placement) else { return };
        if let Some(stuck) = self.writer.note_end(&self.model, id, &flight, (!succeeded).then_some(failure)) {
            allocations::set_stuck(&mut self.model, &mut self.queue, id, stuck);
        }
        let wrote_decision =
            flight.writes && flight.object.is_some() && !flight.is_journal && (succeeded || refusal.is_some());
        if let Some(update) =
            self.model.placements[id].update_mut().filter(|it| wrote_decision && it.refusal != refusal)
        {
            update.refusal = refusal;
            self.writer.report_changed(id);
            if self.limits.holds_anything(id) {
                self.queue.mark(&self.model, id);
            }
        }
        self.publish(id);
    }

    /// Returns whether the request did its job.
    fn take_decision_reply(&mut self, flight: &Flight, key: &Key, reply: Reply) -> bool {
        let answer = match reply {
            Reply::Found(Object::Decision(wire)) => Some(Some(*wire)),
            Reply::Gone => Some(None),
            _ => None,
        };
        let answered = answer.map(|wire| self.decisions.replied(&mut self.model, key, wire));
        self.decisions.set_in_doubt(key, answered.is_none());
        self.take_object_changes();
        let answer = answered.map(|()| self.decisions.get(key));
        let id = self.model.placements.id(&flight.placement);
        let succeeded = id.is_some_and(|id| self.writer.note_decision(id, &key.name, flight.writes, answer));
        self.decisions.stop_awaiting(&mut self.model, key.clone());
        self.take_object_changes();
        succeeded
    }

    /// Returns whether the request did its job.
    fn take_placement_reply(&mut self, flight: &Flight, reply: Reply) -> bool {
        let Some(id) = self.model.placements.id(&flight.placement) else { return true };
        let wire = if let Reply::Found(Object::Placement(wire)) = reply { Some(*wire) } else { None };
        self.writer.note_placement(id, flight.writes, wire.is_some());
        // A deletion is left to the watch, as a 404 can also mean that the API is not being served.
        let Some(wire) = wire else { return false };
        let version = version_number(&wire.metadata.resource_version);
        if version > self.model.placements[id].version() {
            let id = self.put_placement(flight.placement.clone(), wire);
            self.model.placements[id].ignore_events_up_to(version);
        }
        // A write that left the version as it was changed nothing: the server drops some of the status.
        !flight.writes || version != flight.expected_version
    }
}
