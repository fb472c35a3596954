//! The one task that owns the engine.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use api::Kind;
use engine::cache::list_names;
use engine::causes::Change;
use engine::{Admit, Engine, Event, EventClass, News, Notice, Settings};
use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use super::events::Record;
use super::handover::Versions;
use super::jobs::Link;
use super::lanes::Lanes;
use super::message::{INBOX, Message};
use super::metrics::Metrics;
use super::outbox::Outbox;
use super::rivals::Writers;
use super::tenure::{Fence, Term, sleep_until_some};
use crate::clock;
use crate::settings::{Effective, Values};

/// Container runtimes split a log line at 16 KiB, and an update has two lists.
const LOGGED_LIST_BYTES: usize = 7 * 1024;
/// After a signal, requests still start for this long. The next leader completes what is left.
const WIND_DOWN: Duration = Duration::from_millis(400);
/// After a signal, replies are awaited for this long.
const LAST_REPLY: Duration = Duration::from_secs(3);
/// Some of the engine's timers follow the wall clock, which can jump while we sleep.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

pub struct Driver {
    engine: Engine,
    messages: mpsc::Receiver<Message>,
    outbox: Outbox,
    lanes: Lanes,
    jobs: Link,
    /// None without an election.
    writers: Option<Writers>,
    fence: Fence,
    ready: watch::Sender<bool>,
    metrics: Arc<Metrics>,
    /// The kinds that have been listed, and the latest term for which each is current.
    current: BTreeMap<Kind, Option<Term>>,
    /// The term in which the engine leads.
    leading: Option<Term>,
    /// The values that the engine has, and whether they fail closed.
    settings: (Values, bool),
    /// The latest term for which the settings are current.
    settings_term: Option<Term>,
    outage_brake: bool,
    stopping_since: Option<Instant>,
}

impl Driver {
    #[expect(clippy::too_many_arguments, reason = "each is a part of its own")]
    pub fn new(
        engine: Engine,
        messages: mpsc::Receiver<Message>,
        outbox: Outbox,
        lanes: Lanes,
        jobs: Link,
        writers: Option<Writers>,
        fence: Fence,
        ready: watch::Sender<bool>,
        metrics: Arc<Metrics>,
    ) -> Self {
        let (current, leading, stopping_since) = (BTreeMap::new(), None, None);
        Self {
            engine,
            messages,
            outbox,
            lanes,
            jobs,
            writers,
            fence,
            ready,
            metrics,
            current,
            leading,
            settings: Default::default(),
            settings_term: None,
            outage_brake: false,
            stopping_since,
        }
    }

    /// When this returns, no request is under way.
    pub async fn run(&mut self, stop: impl Future<Output = ()>) -> Result<()> {
        let mut stop = pin!(stop);
        loop {
            for _ in 0..INBOX {
                let Ok(message) = self.messages.try_recv() else { break };
                self.receive(message)?;
            }
            let (term, held) = (self.fence.term(), self.fence.held());
            self.follow(term);
            let busy = self.engine.step(clock::now(), &*self.metrics);
            self.lanes.feed(&mut self.engine)?;
            self.report();
            let send_again = self.send(busy);
            if self.has_stopped(busy) {
                self.outbox.abandon().await;
                return Ok(());
            }
            let wake = [send_again, self.engine_wake(), self.stop_wake()].into_iter().flatten().min();
            tokio::select! {
                biased;
                () = &mut stop, if self.stopping_since.is_none() => {
                    self.stopping_since = Some(Instant::now());
                    self.engine.handle(Event::Stopping, clock::now());
                }
                () = tokio::task::yield_now(), if busy => {}
                Some(message) = self.messages.recv(), if !busy => self.receive(message)?,
                () = self.fence.stops_holding(held) => {}
                () = sleep_until_some(wake), if !busy => {}
            }
        }
    }

    /// What the next leader's view must have reached, once this one has stopped.
    pub fn versions(&self) -> Versions {
        match self.leading {
            Some(term) if self.fence.term() == Some(term) => self.outbox.versions(),
            _ => Versions::NONE,
        }
    }

    fn receive(&mut self, message: Message) -> Result<()> {
        let event = match message {
            Message::Engine(event) => Some(event),
            Message::Sent(sent) => self.outbox.finish(*sent),
            Message::Computed(result) => {
                let (event, took) = result.context("a CEL job panicked")?;
                self.metrics.ran_cel(took);
                Some(event)
            }
            Message::Current(kind, term) => {
                self.current.insert(kind, term);
                if self.current.len() == Kind::ALL.len() && !*self.ready.borrow() {
                    self.ready.send_replace(true);
                }
                None
            }
            Message::Settings(settings, term) => self.apply(*settings, term),
            Message::RivalsChecked(checked) => {
                self.writers.iter_mut().for_each(|writers| writers.checked = checked);
                None
            }
            Message::Inspect(look) => {
                look(&self.engine);
                None
            }
        };
        if let Some(mut event) = event {
            self.jobs.date_taints(&mut event);
            self.writers.iter().for_each(|writers| writers.note(&event));
            self.engine.handle(event, clock::now());
        }
        Ok(())
    }

    fn apply(&mut self, settings: Effective, term: Option<Term>) -> Option<Event> {
        self.fence.set_paused(settings.paused);
        self.metrics.set_settings(&settings);
        self.settings_term = term;
        let old = std::mem::replace(&mut self.settings, (settings.values, settings.fails_closed));
        (old != self.settings).then(|| {
            tracing::info!(settings = %serde_json::json!(self.settings.0), "in force");
            Event::Settings(Box::new(Settings { lease: self.writers.as_ref().map(Writers::own), ..settings.engine }))
        })
    }

    /// Makes the engine lead exactly while the Lease is held and its view is current.
    fn follow(&mut self, term: Option<Term>) {
        if let Some(ended) = self.leading.take_if(|leading| Some(*leading) != term) {
            if self.fence.held().is_none_or(|term| term.tenure != ended.tenure) {
                tracing::warn!("lost the Lease; no longer writing");
            }
            self.outbox.events.clear();
            self.engine.handle(Event::StandBy, clock::now());
        }
        let is_current = |term| Kind::ALL.iter().all(|kind| self.current.get(kind) == Some(&Some(term)));
        let is_current = term.is_some_and(is_current) && self.settings_term == term;
        let is_checked = |term: Term| self.writers.iter().all(|writers| writers.are_checked_in(term.tenure));
        if self.leading.is_none() && self.stopping_since.is_none() && is_current && term.is_some_and(is_checked) {
            tracing::info!("leading");
            self.leading = term;
            self.outbox.begin_term();
            self.engine.handle(Event::Lead, clock::now());
        }
        self.jobs.set_leading(self.leading);
        self.metrics.set_leader(self.leading.is_some() || self.fence.held() != term);
    }

    /// Gives the time at which more could be sent.
    fn send(&mut self, busy: bool) -> Option<Instant> {
        let term = self.leading.filter(|_| !self.stopping_for(WIND_DOWN))?;
        let sent = self.outbox.send_requests(&mut self.engine, term);
        sent.and_then(|()| if busy { Ok(()) } else { self.outbox.send_events(term) }).err()?
    }

    fn report(&mut self) {
        while let Some(Notice { placement, uid, news }) = self.engine.next_notice() {
            let time = Timestamp::now();
            match news {
                News::Updated { kind, cause, changes, selected, since } => {
                    let latency = Duration::try_from(time.duration_since(since)).unwrap_or_default();
                    self.jobs.note_update(&placement);
                    self.metrics.updated(kind, &changes, latency);
                    let lists = [&changes.added, &changes.removed];
                    let [added, removed] = lists.map(|it| Change::count(it));
                    let [added_clusters, removed_clusters] =
                        lists.map(|it| (!it.is_empty()).then(|| Change::list(it, LOGGED_LIST_BYTES)));
                    let kind = kind.name();
                    tracing::info!(
                        %placement, kind, cause, added, removed, selected, added_clusters, removed_clusters, "updated"
                    );
                }
                News::Deleted { clusters } => {
                    let removed_clusters = list_names(&clusters.iter().collect::<Vec<_>>(), LOGGED_LIST_BYTES);
                    tracing::info!(%placement, removed = clusters.len(), removed_clusters, "deleted");
                }
                News::Preempted { by, clusters } => {
                    tracing::info!(%placement, %by, clusters = clusters.len(), "preempted");
                }
                News::Event { class, reason, message } => {
                    if class == EventClass::Warning {
                        tracing::warn!(%placement, reason, "{message}");
                    }
                    self.outbox.events.push(Record { placement, uid, class, reason, message, time, left_out: 0 });
                }
            }
        }
        match (std::mem::replace(&mut self.outage_brake, self.engine.outage_brake()), self.outage_brake) {
            (false, true) => {
                tracing::warn!("the outage brake is on: silent clusters stay in their decisions for longer")
            }
            (true, false) => tracing::info!("the outage brake is off"),
            _ => {}
        }
    }

    fn engine_wake(&self) -> Option<Instant> {
        let wait = self.engine.next_wake()?.monotonic.since(clock::now().monotonic);
        Some(Instant::now() + wait.min(LONGEST_SLEEP))
    }

    fn stopping_for(&self, time: Duration) -> bool {
        self.stopping_since.is_some_and(|since| since.elapsed() >= time)
    }

    fn has_stopped(&self, busy: bool) -> bool {
        let has_more =
            self.leading.is_some() && (busy || self.engine.has_request(Admit::Any) || !self.outbox.events.is_empty());
        let sent_all = self.stopping_for(if has_more { WIND_DOWN } else { Duration::ZERO });
        (sent_all && !self.outbox.is_sending()) || self.stopping_for(LAST_REPLY)
    }

    fn stop_wake(&self) -> Option<Instant> {
        Some(
            self.stopping_since?
                + if self.stopping_for(WIND_DOWN) && self.outbox.is_sending() { LAST_REPLY } else { WIND_DOWN },
        )
    }
}
