//! Sends the engine's requests, and Events with what room is left.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use api::Kind;
use engine::{Admit, Engine, Event, Reply, Request, Verb};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::bucket::{Bucket, Cap};
use super::event_queue::EventQueue;
use super::handover::Versions;
use super::message::{Message, Sent};
use super::metrics::Metrics;
use super::request::{Caller, REQUEST_LIMIT, verb_name};
use super::slots::Slots;
use super::tenure::Term;
use super::trail::Trail;
use crate::hub::{Complaints, Failure, History};

/// They take no slots.
const EVENTS_AT_ONCE: usize = 2;
/// Under a backlog, one Event goes after this many requests.
const REQUESTS_AN_EVENT: usize = 20;
/// The same while lost clusters wait to be removed.
const URGENT_REQUESTS_AN_EVENT: usize = 100;

pub struct Outbox {
    pub events: EventQueue,
    caller: Arc<Caller>,
    inbox: mpsc::Sender<Message>,
    metrics: Arc<Metrics>,
    tasks: JoinSet<()>,
    slots: Slots,
    trails: BTreeMap<Kind, Trail>,
    cap: Bucket,
    /// Keeps Events to half of the cap, so that a backlog of them can't use up the burst.
    event_cap: Bucket,
    events_under_way: usize,
    /// The end of the `Retry-After` that an Event got.
    events_resume: Instant,
    /// Those that went ahead of the next Event.
    requests_since_event: usize,
    complaints: Complaints,
    event_complaints: Complaints,
}

/// When to try again, if that doesn't depend on a request's end.
type Wait = Option<Instant>;

impl Outbox {
    pub fn new(caller: Caller, cap: Option<Cap>, inbox: mpsc::Sender<Message>, metrics: Arc<Metrics>) -> Self {
        let half = cap.map(|cap| Cap { interval: cap.interval.saturating_mul(2), burst: NonZeroU32::MIN });
        Self {
            events: EventQueue::default(),
            caller: Arc::new(caller),
            inbox,
            metrics,
            tasks: JoinSet::new(),
            slots: Slots::default(),
            trails: BTreeMap::new(),
            cap: Bucket::new(cap),
            event_cap: Bucket::new(half),
            events_under_way: 0,
            events_resume: Instant::now(),
            requests_since_event: 0,
            complaints: Complaints::default(),
            event_complaints: Complaints::default(),
        }
    }

    pub fn is_sending(&self) -> bool {
        self.slots.under_way() + self.events_under_way > 0
    }

    pub fn begin_term(&mut self) {
        self.trails.values_mut().for_each(Trail::forget_ended);
    }

    /// How far this term's watches and requests have got.
    pub fn versions(&self) -> Versions {
        Versions::from_fn(|kind| {
            let watched = self.caller.histories.get(&kind)?.newest_change()?;
            Some(watched.max(self.trails.get(&kind).map_or(Some(0), Trail::bound)?))
        })
    }

    /// Closes the connections of the requests under way, which makes the server drop them. They get no reply.
    pub async fn abandon(&mut self) {
        self.tasks.shutdown().await;
    }

    /// Starts as many of the engine's requests as may start now, and the Events that are their share.
    pub fn send_requests(&mut self, engine: &mut Engine, term: Term) -> Result<(), Wait> {
        while engine.has_request(Admit::Any) {
            let share = if engine.has_urgent_request() { URGENT_REQUESTS_AN_EVENT } else { REQUESTS_AN_EVENT };
            if self.requests_since_event >= share && self.has_next_event() && self.events_resume <= Instant::now() {
                self.send_event(term)?;
            }
            let admit = self.slots.vacancy().filter(|&admit| engine.has_request(admit));
            let admit = admit.ok_or_else(|| self.slots.next_free())?;
            self.cap.take()?;
            let Some(request) = engine.next_request_of(admit) else { break };
            self.requests_since_event += usize::from(!self.events.is_empty());
            self.slots.occupy();
            let watched = self.caller.histories.get(&request.kind).map_or(0, History::newest);
            let departure =
                self.trails.entry(request.kind).or_default().begin(!matches!(request.verb, Verb::Get), watched);
            self.spawn(|caller| async move {
                let start = Instant::now();
                let result = caller.fence.within(term, caller.perform(&request)).await;
                Sent::Request(departure, request, start.elapsed(), result)
            });
        }
        Ok(())
    }

    /// For when no request waits.
    pub fn send_events(&mut self, term: Term) -> Result<(), Wait> {
        while self.has_next_event() {
            // An update under way is about to need the next token.
            let busy_until = self.slots.busy_until().filter(|_| self.cap.is_capped());
            let resting_until = Some(self.events_resume).filter(|until| *until > Instant::now());
            if let Some(until) = resting_until.or(busy_until.filter(|_| self.requests_since_event < REQUESTS_AN_EVENT))
            {
                return Err(Some(until));
            }
            self.event_cap.take()?;
            self.send_event(term)?;
        }
        Ok(())
    }

    fn has_next_event(&self) -> bool {
        !self.events.is_empty() && self.events_under_way < EVENTS_AT_ONCE
    }

    fn send_event(&mut self, term: Term) -> Result<(), Wait> {
        self.cap.take()?;
        let Some(event) = self.events.pop() else { return Ok(()) };
        (self.events_under_way, self.requests_since_event) = (self.events_under_way + 1, 0);
        self.spawn(|caller| async move {
            let result = caller.fence.within(term, event.create(&caller.hub, caller.fence.limit(REQUEST_LIMIT))).await;
            Sent::Event(event, result)
        });
        Ok(())
    }

    fn spawn<F: Future<Output = Sent> + Send + 'static>(&mut self, work: impl FnOnce(Arc<Caller>) -> F) {
        while self.tasks.try_join_next().is_some() {}
        // Boxed, because it is large and tokio copies a task several times.
        let (work, inbox) = (Box::pin(work(Arc::clone(&self.caller))), self.inbox.clone());
        self.tasks.spawn(async move {
            let sent = Box::new(work.await);
            // The inbox closes only as the process ends.
            let _ = inbox.send(Message::Sent(sent)).await;
        });
    }

    /// Accounts for a request's end, and gives what the engine must be told.
    pub fn finish(&mut self, sent: Sent) -> Option<Event> {
        let rest = |failure: &Failure| failure.retry_after.filter(|_| failure.code() == Some(429));
        match sent {
            Sent::Request(departure, request, took, result) => {
                self.trails.entry(request.kind).or_default().end(departure, result.as_ref());
                self.slots.vacate(result.as_ref().and_then(|end| rest(end.as_ref().err()?)));
                let reply = result.map_or(Reply::Failed { retry_after: None }, |end| self.reply(&request, took, end));
                Some(Event::Replied(request.id, reply))
            }
            Sent::Event(event, result) => {
                self.events_under_way = self.events_under_way.saturating_sub(1);
                if let Some(Err(failure)) = result {
                    self.events_resume = self.events_resume.max(Instant::now() + rest(&failure).unwrap_or_default());
                    self.events.leave_out(&event);
                    let placement = event.placement;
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
                    _ => "conflict",
                };
                tracing::debug!(answer, ?took, "{verb} {kind} {key}");
                reply
            }
            Err(failure) => {
                self.complaints.warn(&format!("can't {verb} {kind} {key}: {failure}"));
                match failure.code() {
                    Some(400 | 403 | 413 | 422) => Reply::Refused { message: failure.message },
                    _ => Reply::Failed { retry_after: failure.retry_after },
                }
            }
        }
    }
}
