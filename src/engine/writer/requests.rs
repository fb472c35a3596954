//! Hands out requests, and takes in how they ended.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::outbox::Outbox;
use super::queue::WriteQueue;
use crate::api::Kind;
use crate::cache::{Name, PlacementId};
use crate::engine::decisions::DecisionCache;
use crate::engine::model::Model;
use crate::engine::placements::ActiveState;
use crate::engine::protocol::{Key, News, Request, RequestId, Verb};
use crate::engine::queue::SchedulingQueue;
use crate::engine::timers::Timer;
use crate::engine::update::{Trigger, Update, Urgency};
use crate::publish::{self, Content};

/// A request that is out.
#[derive(Clone)]
pub struct Flight {
    pub placement: Key,
    /// None if the request is about the placement itself.
    pub object: Option<Key>,
    pub writes: bool,
    /// The placement's version when the request was made.
    pub expected_version: u64,
}

/// Where a placement's writes have got to.
pub enum Progress {
    /// It is not active, or a request of its is out.
    Idle,
    Writing,
    /// The objects now hold the published decision and nothing else.
    Written(Update),
    /// It is left alone, and it is known what its last write did.
    HandedOver,
}

#[derive(Clone, Default)]
pub struct Writer {
    /// For the active placements.
    outboxes: HashMap<PlacementId, Box<Outbox>>,
    queue: WriteQueue,
    flights: HashMap<RequestId, Flight>,
    /// By key, so that a placement made anew waits for its predecessor's request too.
    busy: HashSet<Key>,
    serial: u64,
}

impl Writer {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.most_urgent().is_none() && self.flights.len() + self.busy.len() + self.outboxes.len() == 0
    }

    /// Takes over the placement's objects, and says what they and its status leave to do.
    pub fn add(&mut self, model: &Model, decisions: &DecisionCache, id: PlacementId) -> ActiveState {
        let placement = &model.placements[id];
        let (object, layout) = (&placement.object, &placement.published.layout);
        let groups = object.status.iter().flat_map(|status| &status.decision_groups);
        let outbox = Outbox { established: groups.map(|group| group.decisions.len()).sum(), ..Outbox::default() };
        let required = if decisions.of(&placement.key, id).is_empty() {
            Some(Trigger::FirstDecision)
        } else if !publish::is_current(object) {
            Some(Trigger::StatusOutdated)
        } else if !publish::describes(object, layout) || !outbox.plan(placement, id, decisions).is_empty() {
            Some(Trigger::Unfinished)
        } else {
            None
        };
        self.outboxes.insert(id, Box::new(outbox));
        ActiveState { required, announced: object.status.is_some() && layout.cluster_count() > 0, ..Default::default() }
    }

    pub fn remove(&mut self, id: PlacementId) {
        self.queue.remove(id);
        self.outboxes.remove(&id);
    }

    pub fn most_urgent(&self) -> Option<Urgency> {
        self.queue.most_urgent()
    }

    pub fn is_writing(&self, model: &Model, id: PlacementId) -> bool {
        model.placements[id].update().is_some() || self.outboxes.get(&id).is_some_and(|outbox| outbox.status_stale)
    }

    /// The published decision has changed, or the objects have.
    pub fn restart(&mut self, id: PlacementId, trigger: Trigger) {
        let Some(outbox) = self.outboxes.get_mut(&id) else { return };
        outbox.steps.clear();
        outbox.urgency = outbox.urgency.min(trigger.urgency());
        if trigger != Trigger::Repair {
            outbox.backoff.lift_repair_delay();
        }
    }

    pub fn report_changed(&mut self, id: PlacementId) {
        self.outboxes.entry(id).and_modify(|outbox| outbox.status_stale = true);
    }

    pub fn reread(&mut self, id: PlacementId, name: Name) {
        self.outboxes.entry(id).and_modify(|outbox| _ = outbox.rereads.insert(name));
    }

    /// Returns whether someone else is behind the change, which then calls for a repair.
    pub fn object_changed(
        &mut self,
        model: &mut Model,
        id: PlacementId,
        name: &Name,
        content: Option<&Content>,
    ) -> bool {
        let interfered = self.outboxes.get_mut(&id).is_some_and(|outbox| outbox.note_change(name, content));
        if interfered {
            self.restart(id, Trigger::Repair);
            self.note_interference(model, id);
            self.queue.remove(id);
        }
        interfered
    }

    pub fn status_changed(&mut self, model: &mut Model, id: PlacementId) {
        let placement = &model.placements[id];
        let was_at_rest = !self.busy.contains(&placement.key) && !self.is_writing(model, id);
        let Some(outbox) = self.outboxes.get_mut(&id) else { return };
        outbox.status_stale = true;
        if was_at_rest && outbox.status_to_write(placement, model.now.wall).is_some() {
            self.note_interference(model, id);
        }
    }

    fn note_interference(&mut self, model: &mut Model, id: PlacementId) {
        if self.outboxes.get_mut(&id).is_some_and(|outbox| outbox.backoff.note_interference(model.now.monotonic)) {
            let message = "Something else keeps writing this placement's decisions or status, so repairs now back off. \
                           Is another placement controller running?";
            model.notify(id, News::Event { warning: true, reason: "DecisionConflict", message: message.into() });
        }
    }

    /// Takes the placement out of line, and plans its next writes if it has none.
    pub fn plan(&mut self, model: &mut Model, decisions: &DecisionCache, id: PlacementId) -> Progress {
        self.queue.remove(id);
        let placement = &mut model.placements[id];
        let Some(outbox) = self.outboxes.get_mut(&id).filter(|_| !self.busy.contains(&placement.key)) else {
            return Progress::Idle;
        };
        if !placement.is_ours() && outbox.rereads.is_empty() {
            return Progress::HandedOver;
        }
        if outbox.must_read() || placement.update().is_none() || !outbox.steps.is_empty() {
            return Progress::Writing;
        }
        outbox.steps = outbox.plan(placement, id, decisions).into();
        let (objects, writes_scores) = (placement.published.layout.slices().len(), placement.policy.writes_scores());
        let Some(active) = placement.active_mut().filter(|_| outbox.steps.is_empty()) else { return Progress::Writing };
        let Some(update) = active.update.take() else { return Progress::Writing };
        outbox.established = if active.names_taken { 0 } else { objects };
        (outbox.sent, outbox.status_stale) = (None, true);
        // Other placements' lost clusters come before this one's status.
        outbox.urgency = outbox.urgency.max(Urgency::Required);
        if update.wrote && writes_scores {
            outbox.scores_updated = Timestamp::from_second(model.now.wall.as_second()).ok();
        }
        Progress::Written(update)
    }

    /// Puts the placement in line if it has something to send, or sets the time for that.
    pub fn enqueue(&mut self, model: &mut Model, id: PlacementId) {
        let (placement, Some(outbox)) = (&model.placements[id], self.outboxes.get_mut(&id)) else { return };
        outbox.status_stale = outbox.status_to_write(placement, model.now.wall).is_some();
        if !outbox.must_read() && placement.update().is_none() && !outbox.status_stale {
            (outbox.urgency, outbox.serial) = (Urgency::Paced, None);
            outbox.backoff.note_rest();
        } else if let Some(time) = outbox.backoff.not_before().filter(|&time| time > model.now.monotonic) {
            outbox.serial = None;
            model.timers.waits.set(Timer::Retry(id), Some(time));
        } else {
            let serial = *outbox.serial.get_or_insert_with(|| next(&mut self.serial));
            self.queue.push(id, outbox.urgency, serial);
        }
    }

    pub fn next_request(
        &mut self,
        model: &mut Model,
        decisions: &mut DecisionCache,
        turns: &SchedulingQueue,
    ) -> Option<Request> {
        loop {
            let id = self.queue.pop()?;
            let state = &mut model.placements[id];
            // A placement that is about to be evaluated comes back here afterwards, with its newest result.
            let outbox = self.outboxes.get_mut(&id).filter(|_| !turns.is_queued(id));
            let Some((name, verb)) = outbox.and_then(|it| it.next_call(state, decisions, model.now.wall)) else {
                continue;
            };
            let placement = state.key.clone();
            let object = name.map(|name| placement.sibling(&name));
            let (kind, key) =
                object.clone().map_or((Kind::Placement, placement.clone()), |key| (Kind::PlacementDecision, key));
            object.iter().for_each(|key| decisions.await_reply(key.clone()));
            let (request, writes) = (RequestId(next(&mut self.serial)), !matches!(verb, Verb::Get));
            self.busy.insert(placement.clone());
            self.flights.insert(request, Flight { placement, object, writes, expected_version: state.version() });
            return Some(Request { id: request, kind, key, verb });
        }
    }

    pub fn land(&mut self, request: RequestId) -> Option<Flight> {
        self.flights.remove(&request).inspect(|flight| _ = self.busy.remove(&flight.placement))
    }

    /// `answer` is the decision's content by the reply, if there was one. Returns whether the request did its job.
    pub fn note_decision(
        &mut self,
        id: PlacementId,
        name: &Name,
        writes: bool,
        answer: Option<Option<&Content>>,
    ) -> bool {
        let Some(outbox) = self.outboxes.get_mut(&id) else { return answer.is_some() };
        if answer.is_none() {
            outbox.rereads.insert(name.clone());
        }
        answer.is_some_and(|content| outbox.note_answer(name, content, writes))
    }

    pub fn note_placement(&mut self, id: PlacementId, writes: bool, answered: bool) {
        self.outboxes.entry(id).and_modify(|it| it.reread_placement = !answered || (it.reread_placement && writes));
    }

    /// Returns whether the placement is active.
    pub fn note_success(&mut self, id: PlacementId) -> bool {
        self.outboxes.get_mut(&id).map(|outbox| outbox.backoff.note_success()).is_some()
    }

    /// Returns whether it has been failing for too long.
    pub fn note_failure(&mut self, model: &Model, id: PlacementId, retry_after: Option<Duration>) -> bool {
        self.outboxes.get_mut(&id).is_some_and(|outbox| {
            outbox.steps.clear();
            outbox.backoff.note_failure(retry_after, model.now.monotonic)
        })
    }
}

fn next(serial: &mut u64) -> u64 {
    *serial += 1;
    *serial
}
