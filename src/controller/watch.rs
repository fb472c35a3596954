//! Keeps the engine's view of one kind current.

use std::mem::take;
use std::time::Duration;

use anyhow::anyhow;
use futures::StreamExt;
use kube::runtime::watcher;
use rand::Rng;
use tokio::sync::mpsc::{self, error::SendError};
use tokio::time::{Instant, timeout};

use super::echoes::Echoes;
use super::entry::{Change, Changes, Decoded, Unreadable, changes};
use super::hub::{Hub, root_cause};
use super::pulse::{PAGE_LIMIT, Pulse, SILENCE};
use super::tenure::{Fence, Term, sleep_until_some};
use super::{Complaints, Message};
use crate::api::{GROUP, Kind};
use crate::engine::{Event, Object};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Short, because decisions are stale for this long after the API server's return.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A failure after this long without one starts the pauses anew.
const CALM: Duration = Duration::from_secs(60);

/// Every object of one kind, from one consistent list.
#[derive(Default)]
pub struct List {
    pub objects: Vec<Object>,
    pub unreadable: Vec<Unreadable>,
}

impl List {
    fn push(&mut self, item: Decoded) {
        match item {
            Ok(object) => self.objects.push(object),
            Err(unreadable) => self.unreadable.push(unreadable),
        }
    }
}

/// Lists one kind in all namespaces, once and without retries.
pub async fn list(client: &kube::Client, kind: Kind) -> anyhow::Result<List> {
    let (mut changes, mut list) = (changes(client.clone(), kind), List::default());
    loop {
        match timeout(PAGE_LIMIT, changes.next()).await {
            Ok(Some(Ok(Change::Item(item)))) => list.push(item),
            Ok(Some(Ok(Change::Listed))) => return Ok(list),
            Ok(Some(Ok(_))) => {}
            Ok(Some(Err(error))) => return Err(anyhow!(describe(kind, &error))),
            Ok(None) | Err(_) => return Err(anyhow!(unanswered(kind))),
        }
    }
}

/// Runs until the inbox closes.
pub async fn follow(kind: Kind, hub: Hub, pulse: Pulse, echoes: Echoes, fence: Fence, inbox: mpsc::Sender<Message>) {
    let client = pulse.client(&hub, is_written(kind).then(|| echoes.clone()));
    let follower = Follower {
        changes: changes(client.clone(), kind),
        term: fence.term(),
        list: None,
        has_listed: false,
        failed: None,
        pause: Duration::ZERO,
        resume: None,
        complaints: Complaints::default(),
        kind,
        hub,
        client,
        pulse,
        echoes,
        fence,
        inbox,
    };
    let Err(SendError(_)) = follower.run().await;
}

fn is_written(kind: Kind) -> bool {
    matches!(kind, Kind::Placement | Kind::PlacementDecision)
}

struct Follower {
    kind: Kind,
    hub: Hub,
    client: kube::Client,
    pulse: Pulse,
    echoes: Echoes,
    fence: Fence,
    inbox: mpsc::Sender<Message>,
    changes: Changes,
    /// No list that is under way began before this term.
    term: Option<Term>,
    /// The list under way.
    list: Option<List>,
    /// Whether `changes` is past a complete list.
    has_listed: bool,
    failed: Option<Instant>,
    pause: Duration,
    /// When the pause after a failure ends.
    resume: Option<Instant>,
    complaints: Complaints,
}

type Delivery<T = ()> = Result<T, SendError<Message>>;

impl Follower {
    async fn run(mut self) -> Delivery<std::convert::Infallible> {
        loop {
            let page_deadline = self.list.is_some().then(|| Instant::now() + PAGE_LIMIT + Duration::from_secs(1));
            tokio::select! {
                biased;
                () = self.fence.leaves(self.term) => self.begin_term().await?,
                () = sleep_until_some(self.resume) => self.resume = None,
                Some(change) = self.changes.next(), if self.resume.is_none() => match change {
                    Ok(change) => self.apply(change).await?,
                    Err(error) => self.fail(&error),
                },
                () = sleep_until_some(page_deadline) => {
                    self.complaints.warn(&format!("{}; trying again", unanswered(self.kind)));
                    self.hub.reconnect();
                    self.start_over();
                }
            }
        }
    }

    /// A new leader must know all that the last one wrote, and must not undo it from a view that has fallen behind.
    async fn begin_term(&mut self) -> Delivery {
        self.term = self.fence.term();
        let Some(term) = self.term else { return Ok(()) };
        let heard = self.pulse.heard();
        let alive = self.has_listed && heard.elapsed() < SILENCE && self.failed.is_none_or(|failed| failed < heard);
        if alive && !is_written(self.kind) {
            return self.inbox.send(Message::Current(self.kind, term)).await;
        }
        self.start_over();
        Ok(())
    }

    fn start_over(&mut self) {
        self.changes = changes(self.client.clone(), self.kind);
        (self.list, self.has_listed) = (None, false);
    }

    async fn apply(&mut self, change: Change) -> Delivery {
        let kind = self.kind;
        let event = match change {
            Change::Listing => {
                (self.list, self.has_listed) = (Some(List::default()), false);
                Event::Listing(kind)
            }
            Change::Item(item) => {
                self.list.get_or_insert_default().push(item);
                return Ok(());
            }
            Change::Listed => return self.finish_list().await,
            Change::Put(Ok(object)) => Event::Put(object),
            Change::Put(Err(unreadable)) => {
                self.report(&unreadable);
                return Ok(());
            }
            Change::Deleted { key, version } => Event::Deleted { kind, key, version },
        };
        self.inbox.send(Message::Engine(event)).await
    }

    async fn finish_list(&mut self) -> Delivery {
        let List { objects, unreadable } = take(&mut self.list).unwrap_or_default();
        self.has_listed = true;
        tracing::info!(kind = self.kind.name(), objects = objects.len(), "listed");
        unreadable.iter().for_each(|unreadable| self.report(unreadable));
        let unreadable = unreadable.into_iter().map(|unreadable| unreadable.key).collect();
        self.inbox.send(Message::Engine(Event::Listed { kind: self.kind, objects, unreadable })).await?;
        self.echoes.note_list();
        self.inbox.send(Message::Current(self.kind, self.term.unwrap_or(0))).await
    }

    fn report(&mut self, Unreadable { key, error }: &Unreadable) {
        self.complaints.warn(&format!("can't decode {} {key}, so its last readable state stands: {error}", self.kind));
    }

    fn fail(&mut self, error: &watcher::Error) {
        match status(error) {
            Some(410) => tracing::debug!(kind = self.kind.name(), "the watch has expired"),
            _ => self.complaints.warn(&format!("{}; trying again", describe(self.kind, error))),
        }
        // Only after these is the watch's place sure to be good. The server may have been restored from a backup.
        let can_resume = matches!(error, watcher::Error::WatchFailed(kube::Error::ReadEvents(_)))
            || matches!(status(error), Some(401 | 403 | 429));
        if !(self.has_listed && can_resume) {
            self.start_over();
        }
        let now = Instant::now();
        let calm = self.failed.replace(now).is_none_or(|failed| now - failed > CALM);
        self.pause = if calm { FIRST_PAUSE } else { LONGEST_PAUSE.min(self.pause * 2) };
        let jitter = crate::random::rng().random_range(0.5..=1.0);
        self.resume = Some(self.pulse.next_request().max(now + self.pause.mul_f64(jitter)));
    }
}

fn refusal(error: &watcher::Error) -> Option<&kube::core::Status> {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        WatchError(status)
        | InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status)) => Some(status),
        _ => None,
    }
}

fn status(error: &watcher::Error) -> Option<u16> {
    refusal(error).map(|status| status.code)
}

fn describe(kind: Kind, error: &watcher::Error) -> String {
    let verb = if matches!(error, watcher::Error::InitialListFailed(_)) { "list" } else { "watch" };
    let reason = match refusal(error) {
        Some(status) if status.code == 404 => format!(
            "the hub doesn't serve its version {}. If the CRD is missing, `placewright crds` prints it",
            kind.version()
        ),
        Some(status) if status.code == 403 => format!("the right to {verb} it is missing: {}", status.message),
        Some(status) => format!("{} {}", status.code, status.message),
        None => root_cause(error),
    };
    format!("can't {verb} {}.{GROUP}: {reason}", kind.plural())
}

fn unanswered(kind: Kind) -> String {
    format!("can't list {}.{GROUP}: no answer in {} s", kind.plural(), PAGE_LIMIT.as_secs())
}
