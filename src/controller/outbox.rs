//! Sends the engine's requests, and Events when there is nothing better to do.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::echoes::Echoes;
use super::events::Record;
use super::hub::{Failure, Hub};
use super::metrics::Metrics;
use super::nap::{self, RoundTrip};
use super::request::{perform, verb_name};
use super::slots::{Bucket, Cap, Slots, Ticket};
use super::tenure::{Fence, Term};
use super::{Complaints, Message};
use crate::engine::{Engine, Event, Key, Reply, Request, Verb};

const REQUEST_LIMIT: Duration = Duration::from_secs(15);
const QUEUED_EVENTS: usize = 4096;
const EVENTS_AT_ONCE: usize = 2;

/// How a request ended.
pub struct Sent {
    ticket: Ticket,
    outcome: Outcome,
}

/// The result is absent if the term ended first.
enum Outcome {
    Request(Request, Duration, Option<Result<Reply, Failure>>),
    Event(Key, Option<Result<(), Failure>>),
}

pub struct Outbox {
    hub: Hub,
    echoes: Echoes,
    fence: Fence,
    inbox: mpsc::Sender<Message>,
    metrics: Arc<Metrics>,
    tasks: JoinSet<()>,
    slots: Slots,
    round_trip: RoundTrip,
    cap: Option<Bucket>,
    /// Keeps Events to half of the cap, so that a backlog of them can't use up the burst.
    event_cap: Option<Bucket>,
    events: VecDeque<Record>,
    events_under_way: usize,
    complaints: Complaints,
    event_complaints: Complaints,
}

/// When to try again, if that doesn't depend on a request's end.
type Wait = Option<Instant>;

impl Outbox {
    pub fn new(
        hub: Hub,
        cap: Option<Cap>,
        echoes: Echoes,
        fence: Fence,
        inbox: mpsc::Sender<Message>,
        metrics: Arc<Metrics>,
    ) -> Self {
        let half = cap.map(|cap| Cap { interval: cap.interval.saturating_mul(2), burst: NonZeroU32::MIN });
        Self {
            hub,
            echoes,
            fence,
            inbox,
            metrics,
            tasks: JoinSet::new(),
            slots: Slots::default(),
            round_trip: RoundTrip::default(),
            cap: cap.and_then(Bucket::new),
            event_cap: half.and_then(Bucket::new),
            events: VecDeque::new(),
            events_under_way: 0,
            complaints: Complaints::default(),
            event_complaints: Complaints::default(),
        }
    }

    pub fn queue(&mut self, event: Record) {
        if self.events.len() >= QUEUED_EVENTS {
            self.events.pop_front();
            self.event_complaints.warn("dropping the oldest Events, as they come faster than they can be written");
        }
        self.events.push_back(event);
    }

    pub fn drop_events(&mut self) {
        self.events = VecDeque::new();
    }

    pub fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    pub fn is_sending(&self) -> bool {
        self.slots.under_way() > 0
    }

    /// Closes the connections of the requests under way, which makes the server drop them. They get no reply.
    pub async fn abandon(&mut self) {
        self.tasks.shutdown().await;
    }

    /// Starts as many of the engine's requests as may start now.
    pub fn send_requests(&mut self, engine: &mut Engine, term: Term) -> Result<(), Wait> {
        let evicts = engine.has_urgent_request();
        if evicts {
            nap::cancel();
        }
        while engine.has_request() {
            self.slots.vacancy()?;
            take(self.cap.as_ref())?;
            let Some(request) = engine.next_request() else { break };
            let (echoes, era) = (self.echoes.clone(), self.echoes.era());
            self.spawn(|hub, fence| async move {
                let (start, written) = (Instant::now(), |reply| echoes.expect(era, reply));
                let result = fence.within(term, perform(&hub, &request, fence.limit(REQUEST_LIMIT), written)).await;
                Outcome::Request(request, start.elapsed(), result)
            });
            if !evicts && engine.has_request() && self.slots.vacancy().is_err() {
                nap::while_replies_gather(&self.round_trip);
            }
        }
        Ok(())
    }

    pub fn send_events(&mut self, term: Term) -> Result<(), Wait> {
        while self.has_events() && self.events_under_way < EVENTS_AT_ONCE {
            self.slots.vacancy()?;
            // An update under way is about to need the next token.
            if let Some(until) = self.cap.as_ref().and(self.slots.busy_until()) {
                return Err(Some(until));
            }
            take(self.event_cap.as_ref())?;
            take(self.cap.as_ref())?;
            let Some(event) = self.events.pop_front() else { break };
            self.events_under_way += 1;
            self.spawn(|hub, fence| async move {
                let result = fence.within(term, event.create(&hub, fence.limit(REQUEST_LIMIT))).await;
                Outcome::Event(event.placement, result)
            });
        }
        Ok(())
    }

    fn spawn<F: Future<Output = Outcome> + Send + 'static>(&mut self, work: impl FnOnce(Hub, Fence) -> F) {
        while self.tasks.try_join_next().is_some() {}
        let (ticket, inbox) = (self.slots.occupy(), self.inbox.clone());
        // Boxed, because it is large and tokio copies a task several times.
        let work = Box::pin(work(self.hub.clone(), self.fence.clone()));
        self.tasks.spawn(async move {
            let outcome = work.await;
            // The inbox closes only as the process ends.
            let _ = inbox.send(Message::Sent(Box::new(Sent { ticket, outcome }))).await;
        });
    }

    /// Accounts for a request's end, and gives what the engine must be told.
    pub fn finish(&mut self, Sent { ticket, outcome }: Sent) -> Option<Event> {
        let failure = match &outcome {
            Outcome::Request(_, _, Some(Err(failure))) | Outcome::Event(_, Some(Err(failure))) => Some(failure),
            _ => None,
        };
        let overload = failure.filter(|failure| failure.status == Some(StatusCode::TOO_MANY_REQUESTS));
        self.slots.vacate(ticket, overload.and_then(|failure| failure.retry_after));
        match outcome {
            Outcome::Request(request, took, result) => {
                self.round_trip.note(took);
                let reply = result.map_or(Reply::Failed { retry_after: None }, |end| self.reply(&request, took, end));
                Some(Event::Replied(request.id, reply))
            }
            Outcome::Event(placement, result) => {
                self.events_under_way = self.events_under_way.saturating_sub(1);
                if let Some(Err(failure)) = result {
                    self.event_complaints.warn(&format!("can't record an Event on Placement {placement}: {failure}"));
                }
                None
            }
        }
    }

    fn reply(&mut self, request: &Request, took: Duration, result: Result<Reply, Failure>) -> Reply {
        let Request { kind, key, verb, .. } = request;
        if !matches!(verb, Verb::Get) {
            self.metrics.wrote(took, result.is_ok());
        }
        let verb = verb_name(verb);
        match result {
            Ok(reply) => {
                let answer = match reply {
                    Reply::Found(_) => "done",
                    Reply::Gone => "gone",
                    Reply::Conflict | Reply::Failed { .. } => "conflict",
                };
                tracing::debug!(answer, ?took, "{verb} {kind} {key}");
                reply
            }
            Err(failure) => {
                self.complaints.warn(&format!("can't {verb} {kind} {key}: {failure}"));
                Reply::Failed { retry_after: failure.retry_after }
            }
        }
    }
}

fn take(bucket: Option<&Bucket>) -> Result<(), Wait> {
    bucket.map_or(Ok(()), Bucket::take).map_err(Some)
}
