//! The engine: events in, requests out. It has one owner, and no lock, I/O or clock of its own.

mod agenda;
mod cel;
mod decisions;
mod evaluation;
mod impact;
mod inbox;
mod inspect;
mod links;
mod model;
mod outbox;
mod pacing;
mod placements;
mod protocol;
mod readiness;
mod release;
mod replies;
mod requests;
mod standing;
mod sweep;
#[cfg(test)]
mod tests;
mod timers;

use std::collections::VecDeque;

use jiff::Timestamp;

pub use cel::{Computed, Job, Lane, subject};
pub use inspect::{Due, Inspection, Uninspected};
pub use protocol::*;
pub use standing::Standing;

use crate::fleet::PlacementId;
use crate::schedule::Stopwatch;
use timers::Timer;

/// Evaluations in one step. The caller gets to send requests and take in events between steps.
const BATCH: usize = 128;

#[derive(Clone)]
pub struct Engine {
    model: model::Model,
    decisions: decisions::Decisions,
    links: links::Links,
    agenda: agenda::Agenda,
    sweep: sweep::Sweep,
    waiting: readiness::Waiting,
    workers: cel::Workers,
    hub_line: Option<pacing::HubLine>,
    paced: bool,
    post: outbox::Post,
    timers: timers::Timers,
    notices: VecDeque<Notice>,
    start: inbox::Start,
    preemptions: u64,
}

impl Engine {
    /// It stands by until [`Event::Lead`].
    pub fn new(settings: Settings) -> Self {
        Self {
            hub_line: settings.hub_updates_per_minute.map(pacing::HubLine::new),
            paced: true,
            model: model::Model::new(settings),
            decisions: Default::default(),
            links: Default::default(),
            agenda: Default::default(),
            sweep: Default::default(),
            waiting: Default::default(),
            workers: Default::default(),
            post: Default::default(),
            timers: Default::default(),
            notices: Default::default(),
            start: Default::default(),
            preemptions: 0,
        }
    }

    /// Applies an event to the model. Nothing is evaluated before the next [`Self::step`].
    pub fn handle(&mut self, event: Event, now: Timestamp) {
        self.set_time(now);
        match event {
            Event::Put(object) => self.put(object),
            Event::Deleted { kind, key, version } => self.delete(kind, key, &version),
            Event::Listing(kind) => self.begin_list(kind),
            Event::Listed { kind, objects, unreadable } => self.end_list(kind, objects, unreadable),
            Event::Replied(id, reply) => self.take_reply(id, reply),
            Event::Computed(computed) => self.take_computed(computed),
            Event::Lead => self.set_leading(true),
            Event::StandBy => self.set_leading(false),
        }
    }

    /// Evaluates a batch of the placements that events and timers have touched. Returns whether more are left.
    pub fn step(&mut self, now: Timestamp, stopwatch: &dyn Stopwatch) -> bool {
        self.step_by(BATCH, now, stopwatch)
    }

    fn step_by(&mut self, batch: usize, now: Timestamp, stopwatch: &dyn Stopwatch) -> bool {
        self.catch_up(now);
        self.offer_turn();
        let mut evaluations = 0;
        while evaluations < batch {
            let Some(id) = self.next_turn() else { return false };
            evaluations += usize::from(self.attend(id, stopwatch));
        }
        true
    }

    fn next_turn(&mut self) -> Option<PlacementId> {
        self.relink();
        self.sweep_to_next_turn();
        if self.agenda.is_empty() {
            self.offer_turn();
        }
        let next = self.agenda.pop(&self.model.fleet);
        if next.is_none() {
            self.waiting.note_idle();
        }
        next
    }

    pub fn next_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front()
    }

    /// When [`Self::step`] is due although nothing has happened.
    pub fn next_wake(&self) -> Option<Timestamp> {
        self.timers.next()
    }

    pub fn outage_brake(&self) -> bool {
        self.model.outage.brake_is_on()
    }

    pub fn gauges(&self) -> Gauges {
        let mut gauges =
            Gauges { outage_brake: self.outage_brake(), preemptions: self.preemptions, ..Gauges::default() };
        for (id, placement) in self.model.placements().filter(|(_, placement)| placement.ours) {
            let todo = &self.agenda[id];
            let duty = placement.duty.as_deref();
            let report = duty.and_then(|duty| duty.report.as_ref());
            gauges.placements += 1;
            gauges.unsatisfied += usize::from(report.is_some_and(|report| !report.is_satisfied()));
            gauges.misconfigured += usize::from(report.is_some_and(|report| report.problem.is_some()));
            gauges.waiting_for_room += usize::from(todo.memo.as_ref().is_some_and(|memo| memo.waits_for_room()));
            gauges.held += usize::from(duty.is_some_and(|duty| duty.pace.holds_update));
            gauges.queue_depth +=
                usize::from(self.model.leading && (todo.has_work() || duty.is_some_and(|duty| duty.is_writing())));
        }
        gauges
    }

    /// Brings up to date what events leave for the next evaluation.
    fn catch_up(&mut self, now: Timestamp) {
        self.set_time(now);
        self.mirror_stale();
        self.finish_start();
        self.prompt_costly();
        self.model.fleet.sort_names();
    }

    fn set_time(&mut self, now: Timestamp) {
        self.model.now = now;
        while let Some(timer) = self.timers.pop_due(now) {
            match timer {
                Timer::ScoreExpiry(cluster) => self.refresh_scores(cluster),
                Timer::Recovery => self.observe_outage(),
                Timer::HubTurn => {}
                Timer::Expiry(id) | Timer::Pace(id) => self.mark(id),
                Timer::Patience(id) => self.agenda.enqueue(id),
                Timer::Retry(id) => self.advance(id),
                Timer::Unstick(id) => self.set_stuck(id, false),
            }
        }
    }

    fn mark(&mut self, id: PlacementId) {
        self.agenda.mark(id, self.model.now);
    }

    fn notify(&mut self, id: PlacementId, news: News) {
        let placement = &self.model.placements[id];
        self.notices.push_back(Notice { placement: placement.key.clone(), uid: placement.uid.to_string(), news });
    }
}
