//! Hands out requests, and takes in how they ended.

use std::mem::take;

use api::Kind;
use api::text::quote;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::backoff::Failure;
use super::journal::{CHURN_GAP, JournalDue};
use super::outbox::{Outbox, is_removing};
use super::queue::WriteQueue;
use crate::cache::{Name, PlacementId};
use crate::causes::Changes;
use crate::clock::Monotonic;
use crate::engine::decisions::DecisionCache;
use crate::engine::hints;
use crate::engine::model::Model;
use crate::engine::placements::ActiveState;
use crate::engine::protocol::{Admit, EventClass, Key, News, Request, RequestId, Verb};
use crate::engine::queue::SchedulingQueue;
use crate::engine::timers::Timer;
use crate::engine::update::{Trigger, Update, Urgency};
use crate::publish::{self, Content, Observed};

/// A request that is out.
#[derive(Clone)]
pub struct Flight {
    pub placement: Key,
    /// None if the request is about the placement itself.
    pub object: Option<Key>,
    pub writes: bool,
    pub is_journal: bool,
    /// The placement's version when the request was made.
    pub expected_version: u64,
}

/// Where a placement's writes have got to.
pub enum Progress {
    /// It is not active, or a request of its is out.
    Idle,
    Writing,
    /// The next write needs a name that belongs to another owner.
    Blocked {
        is_news: bool,
    },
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
    /// The placements with a request out about a decision, and those with one about themselves. By key, so that a
    /// placement made anew waits for its predecessor's request too.
    busy: [HashSet<Key>; 2],
    serial: u64,
}

impl Writer {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
            && self.flights.len() + self.outboxes.len() == 0
            && self.busy.iter().all(HashSet::is_empty)
    }

    /// Takes over the placement's objects, and says what they and its status leave to do.
    pub fn add(&mut self, model: &Model, decisions: &DecisionCache, id: PlacementId) -> ActiveState {
        let placement = &model.placements[id];
        let (object, layout) = (&placement.object, placement.published.layout());
        let groups = object.status.iter().flat_map(|status| &status.decision_groups);
        let objects = decisions.of(&placement.key, id);
        let names = objects.iter().map(|object| object.name.clone());
        let outbox = Outbox {
            established: groups.map(|group| group.decisions.len()).sum(),
            rereads: names.filter(|name| decisions.is_in_doubt(&placement.key.sibling(name))).collect(),
            ..Outbox::default()
        };
        let required = if objects.is_empty() {
            Some(Trigger::FirstDecision)
        } else if objects.iter().any(|object| object.content.is_restored) {
            Some(Trigger::Unfinished)
        } else if !publish::is_current(object) {
            Some(Trigger::StatusOutdated)
        } else if decisions.stored_state(&placement.key, Some(id)) != *placement.published.stored() {
            Some(Trigger::StateMissing)
        } else if !publish::describes(object, layout) || !outbox.plan(placement, id, decisions).is_empty() {
            Some(Trigger::Unfinished)
        } else {
            None
        };
        self.outboxes.insert(id, Box::new(outbox));
        self.review_journal(model, decisions, id);
        let is_known = object.status.is_some() || objects.iter().any(|object| object.journal.history.is_some());
        ActiveState { required, announced: is_known && layout.cluster_count() > 0, ..Default::default() }
    }

    pub fn remove(&mut self, id: PlacementId) {
        self.queue.remove(id);
        self.outboxes.remove(&id);
    }

    pub fn most_urgent(&self, admit: Admit) -> Option<Urgency> {
        self.queue.peek(admit).map(|(class, _)| class.urgency)
    }

    pub fn is_writing_decision(&self, placement: &Key) -> bool {
        self.busy[0].contains(placement)
    }

    pub fn is_writing(&self, model: &Model, id: PlacementId) -> bool {
        model.placements[id].update().is_some() || self.outboxes.get(&id).is_some_and(|outbox| outbox.status_stale)
    }

    /// The published decision has changed, or the objects have.
    pub fn restart(&mut self, id: PlacementId, trigger: Trigger) {
        let Some(outbox) = self.outboxes.get_mut(&id) else { return };
        outbox.steps.clear();
        outbox.is_blocked = false;
        outbox.urgency = outbox.urgency.min(trigger.urgency()).max(Urgency::Required);
        if trigger != Trigger::Repair {
            outbox.repairs.lift();
            outbox.lift_backoff();
        }
    }

    /// Has the journal brought into line with the objects and the settings.
    pub fn review_journal(&mut self, model: &Model, decisions: &DecisionCache, id: PlacementId) {
        let Some(outbox) = self.outboxes.get_mut(&id) else { return };
        let journal = outbox.journal.get_or_insert_with(|| JournalDue::new(model.now.monotonic));
        journal.review(model.settings.record, &decisions.of(&model.placements[id].key, id));
        journal.hurry(model.now.monotonic);
    }

    /// The update, which made these changes, is written whole.
    pub fn record(
        &mut self,
        model: &Model,
        decisions: &DecisionCache,
        id: PlacementId,
        update: &Update,
        changes: &Changes,
    ) {
        let (Some(outbox), now) = (self.outboxes.get_mut(&id), model.now) else { return };
        let follows_closely = outbox.updated.is_some_and(|last| now.monotonic.since(last) < CHURN_GAP);
        outbox.updated = update.wrote.then_some(now.monotonic).or(outbox.updated);
        let (first_entry, is_stale) = (outbox.first_entry.take(), take(&mut outbox.has_stale_journal));
        if !model.settings.record && !is_stale {
            return;
        }
        let objects = decisions.of(&model.placements[id].key, id);
        let journal = outbox.journal.get_or_insert_with(|| JournalDue::new(now.monotonic));
        journal.review(model.settings.record, &objects);
        if !(follows_closely && (update.trigger == Trigger::Scores || update.is_by_ranking())) {
            journal.hurry(now.monotonic);
        }
        if model.settings.record {
            journal.append(now.wall, changes, update.effect(&model.context(id), changes), first_entry, &objects);
        }
    }

    /// Returns whether the placement has a journal to write.
    pub fn flush_journal(&mut self, id: PlacementId, now: Monotonic) -> bool {
        let journal = self.outboxes.get_mut(&id).and_then(|outbox| outbox.journal.as_mut());
        journal.map(|journal| journal.make_due(now)).is_some()
    }

    pub fn retry_now(&mut self, id: PlacementId) {
        self.outboxes.entry(id).and_modify(|outbox| outbox.lift_backoff());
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
        let was_at_rest = !self.busy.iter().any(|busy| busy.contains(&placement.key)) && !self.is_writing(model, id);
        let Some(outbox) = self.outboxes.get_mut(&id) else { return };
        outbox.status_stale = true;
        if was_at_rest && outbox.status_to_write(placement, model.now).is_some() {
            self.note_interference(model, id);
        }
    }

    fn note_interference(&mut self, model: &mut Model, id: PlacementId) {
        if self.outboxes.get_mut(&id).is_some_and(|outbox| outbox.repairs.note_interference(model.now.monotonic)) {
            let message = "Something else keeps writing this placement's decisions or status, so repairs now back off. \
                           Is another placement controller running?";
            model.notify(
                id,
                News::Event { class: EventClass::Warning, reason: "DecisionConflict", message: message.into() },
            );
        }
    }

    /// Takes the placement out of line, and plans its next writes if it has none.
    pub fn plan(&mut self, model: &mut Model, decisions: &DecisionCache, id: PlacementId) -> Progress {
        self.queue.remove(id);
        let placement = &mut model.placements[id];
        let [about_decision, about_itself] = self.busy.each_ref().map(|busy| busy.contains(&placement.key));
        let Some(outbox) = self.outboxes.get_mut(&id).filter(|_| !about_decision) else { return Progress::Idle };
        if is_removing(placement) && outbox.rereads.is_empty() {
            let objects = decisions.of(&placement.key, id);
            let written = objects.iter().flat_map(|object| object.content.entries()).map(|entry| &entry.cluster);
            if let Some(Update { lost, .. }) = placement.update_mut() {
                *lost = written.filter(|name| lost.contains(*name)).cloned().collect();
            }
        }
        if about_itself && !is_removing(placement) {
            return Progress::Idle;
        }
        if !placement.is_ours() && outbox.rereads.is_empty() {
            return Progress::HandedOver;
        }
        if outbox.must_read(placement) || placement.update().is_none() || !outbox.steps.is_empty() {
            return Progress::Writing;
        }
        outbox.steps = outbox.plan(placement, id, decisions).into();
        let taken = outbox.steps.iter().position(|step| decisions.is_anothers(&placement.key.sibling(&step.name), id));
        let blocker = outbox.steps.drain(taken.unwrap_or(outbox.steps.len())..).next().filter(|_| taken == Some(0));
        outbox.is_blocked = blocker.is_some();
        if let Some((step, update)) = blocker.zip(placement.update_mut()) {
            let refusal = Some(format!("the PlacementDecision {} belongs to another owner", quote(&step.name)));
            let is_news = std::mem::replace(&mut update.refusal, refusal.clone()) != refusal;
            outbox.status_stale |= is_news;
            return Progress::Blocked { is_news };
        }
        let (layout, writes_scores) = (placement.published.layout().clone(), placement.policy().writes_scores());
        let has_score_time = placement.object.status.as_ref().is_some_and(|it| it.last_score_update_time.is_some());
        let Some(active) = placement.active_mut().filter(|_| outbox.steps.is_empty()) else { return Progress::Writing };
        let Some(update) = active.update.take() else { return Progress::Writing };
        outbox.established = layout.slices().len();
        (outbox.sent, outbox.status_stale) = (None, true);
        if update.wrote && writes_scores && (update.before != layout || !has_score_time) {
            outbox.scores_updated = Timestamp::from_second(model.now.wall.as_second()).ok();
        }
        Progress::Written(update)
    }

    /// Puts the placement in line if it has something to send, or sets the time for that.
    pub fn enqueue(&mut self, model: &mut Model, decisions: &DecisionCache, id: PlacementId) {
        let Some(outbox) = self.outboxes.get_mut(&id) else { return };
        if outbox.status_stale {
            hints::refresh(model, id, outbox.status_to_write(&model.placements[id], model.now).is_some());
        }
        let placement = &model.placements[id];
        let is_asking = self.busy[1].contains(&placement.key);
        if !is_asking && outbox.has_only_moved(placement, model.now) {
            let due = outbox.place.note_change(model.now.monotonic);
            model.timers.waits.set(Timer::Place(id), Some(due).filter(|&due| due > model.now.monotonic));
        }
        outbox.status_stale = !is_asking && outbox.status_to_write(placement, model.now).is_some();
        let is_done = outbox.is_done(placement);
        if is_done {
            (outbox.urgency, outbox.serial) = (Urgency::Paced, None);
            outbox.repairs.note_rest();
            (outbox.decision_backoff, outbox.status_backoff) = Default::default();
            outbox.journal.take_if(|journal| journal.next(&placement.key, id, decisions).is_none());
        }
        let (not_before, class) = outbox.turn(placement, model.now.monotonic);
        if is_done && outbox.journal.is_none() {
            model.timers.waits.set(Timer::Retry(id), None);
        } else if let Some(time) = not_before.filter(|&time| time > model.now.monotonic) {
            outbox.serial = None;
            model.timers.waits.set(Timer::Retry(id), Some(time));
        } else {
            let serial = *outbox.serial.get_or_insert_with(|| next(&mut self.serial));
            self.queue.push(id, &placement.key.namespace, class, serial);
            if let Some(journal) = outbox.journal.as_ref().filter(|_| is_done) {
                model.timers.waits.set(Timer::Retry(id), journal.urgency(model.now.monotonic).1);
            }
        }
    }

    pub fn next_request(
        &mut self,
        model: &mut Model,
        decisions: &mut DecisionCache,
        turns: &SchedulingQueue,
        admit: Admit,
    ) -> Option<Request> {
        loop {
            let id = self.queue.pop(admit)?;
            let (state, records) = (&mut model.placements[id], model.settings.record);
            // A placement that is about to be evaluated comes back here afterwards, with its newest result. A removal
            // doesn't wait for a look at new scores.
            let is_ready = !turns.is_queued(id) || (is_removing(state) && !turns.is_marked(id));
            let outbox = self.outboxes.get_mut(&id).filter(|_| is_ready);
            let is_journal = outbox.as_ref().is_some_and(|it| it.is_done(state));
            let Some((name, verb)) = outbox.and_then(|it| it.next_call(state, id, decisions, records, model.now))
            else {
                continue;
            };
            let placement = state.key.clone();
            let object = name.map(|name| placement.sibling(&name));
            let (kind, key) =
                object.clone().map_or((Kind::Placement, placement.clone()), |key| (Kind::PlacementDecision, key));
            object.iter().for_each(|key| decisions.await_reply(key.clone()));
            let (request, writes) = (RequestId(next(&mut self.serial)), !matches!(verb, Verb::Get));
            self.busy[usize::from(object.is_none())].insert(placement.clone());
            self.queue.note_sent(&placement.namespace);
            self.flights
                .insert(request, Flight { placement, object, writes, is_journal, expected_version: state.version() });
            return Some(Request { id: request, kind, key, verb });
        }
    }

    pub fn land(&mut self, request: RequestId) -> Option<Flight> {
        let flight = self.flights.remove(&request)?;
        self.busy[usize::from(flight.object.is_none())].remove(&flight.placement);
        self.queue.note_ended(&flight.placement.namespace);
        Some(flight)
    }

    /// `answer` is the decision by the reply, if there was one. Returns whether the request did its job.
    pub fn note_decision(
        &mut self,
        id: PlacementId,
        name: &Name,
        writes: bool,
        answer: Option<Option<&Observed>>,
    ) -> bool {
        let Some(outbox) = self.outboxes.get_mut(&id) else { return answer.is_some() };
        if answer.is_none() {
            outbox.rereads.insert(name.clone());
        }
        answer.is_some_and(|object| outbox.note_answer(name, object, writes))
    }

    pub fn note_placement(&mut self, id: PlacementId, writes: bool, answered: bool) {
        if let Some(outbox) = self.outboxes.get_mut(&id) {
            (outbox.reread_placement, outbox.status_stale) = (!answered || (outbox.reread_placement && writes), true);
        }
    }

    /// Returns, if this request shows it, whether the placement's decisions have been failing for too long.
    pub fn note_end(
        &mut self,
        model: &Model,
        id: PlacementId,
        flight: &Flight,
        failure: Option<Failure>,
    ) -> Option<bool> {
        let (outbox, now) = (self.outboxes.get_mut(&id)?, model.now.monotonic);
        if flight.is_journal {
            let (journal, failure) = outbox.journal.as_mut().zip(failure)?;
            journal.backoff.note_failure(failure, &flight.placement, now);
            return None;
        }
        if flight.object.is_none() && flight.writes && failure.is_none() {
            outbox.place.note_written(now);
        }
        let backoff = if flight.object.is_some() { &mut outbox.decision_backoff } else { &mut outbox.status_backoff };
        match failure {
            Some(failure) => backoff.note_failure(failure, &flight.placement, now),
            None if flight.writes => backoff.note_success(),
            None => return None,
        }
        let is_stuck = backoff.is_stuck(now);
        if failure.is_some() {
            outbox.steps.clear();
        }
        // A status that fails delays no removal, but the room is free only once the placement can be read again.
        (flight.object.is_some() || !flight.writes).then_some(is_stuck)
    }
}

fn next(serial: &mut u64) -> u64 {
    *serial += 1;
    *serial
}
