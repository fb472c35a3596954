//! Keeps the engine's view of one kind current.

use std::convert::Infallible;
use std::time::Duration;

use api::Kind;
use engine::{Event, Key};
use futures::stream::{self, BoxStream, StreamExt};
use tokio::sync::mpsc::error::SendError;
use tokio::sync::mpsc::{self};
use tokio::time::{Instant, timeout_at};

use super::kinds::{Decoded, List, Unreadable, collection, describe};
use super::message::Message;
use super::tenure::{Fence, Term};
use crate::hub::{Backoff, Change, Client, Complaints, Finding, History, Identified, WatchHealth, Watcher};

/// Short, because decisions are stale for this long after the API server's return.
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_millis(1300));
/// How long a new leader waits for a watch to catch up with the old leader, before it lists instead.
const PATIENCE: Duration = Duration::from_millis(300);

/// Runs until the inbox closes.
pub async fn follow(
    kind: Kind,
    hub: Client,
    history: History,
    health: WatchHealth,
    fence: Fence,
    inbox: mpsc::Sender<Message>,
) {
    let follower = Follower {
        changes: stream::empty().boxed(),
        term: None,
        list: None,
        is_sound: false,
        complaints: Complaints::default(),
        kind,
        hub,
        history,
        health,
        fence,
        inbox,
    };
    let Err(SendError(_)) = follower.run().await;
}

struct Follower {
    kind: Kind,
    hub: Client,
    history: History,
    health: WatchHealth,
    fence: Fence,
    inbox: mpsc::Sender<Message>,
    changes: BoxStream<'static, Change<Decoded>>,
    /// No list that is under way began before this term.
    term: Option<Term>,
    /// The list under way.
    list: Option<List>,
    /// Whether `changes` is past a complete list, and any failure since has been made good.
    is_sound: bool,
    complaints: Complaints,
}

type Delivery<T = ()> = Result<T, SendError<Message>>;

impl Follower {
    async fn run(mut self) -> Delivery<Infallible> {
        let mut restores = self.fence.restores();
        self.start_over();
        loop {
            tokio::select! {
                biased;
                Ok(()) = restores.changed() => {
                    self.history.forget();
                    self.start_over();
                }
                () = self.fence.leaves(self.term) => self.begin_term().await?,
                Some(change) = self.changes.next() => self.apply(change).await?,
            }
        }
    }

    /// A new leader must know all that the last one wrote, and must not undo it from a view that has fallen behind.
    async fn begin_term(&mut self) -> Delivery {
        self.term = self.fence.term();
        let Some(term) = self.term else { return Ok(()) };
        let is_current = match self.fence.inherited(term).of(self.kind) {
            _ if !self.is_sound || self.health.silence() >= WatchHealth::LONGEST_SILENCE => false,
            Some(version) => self.reach(version).await? && self.is_of_this_history().await,
            None => !matches!(self.kind, Kind::Placement | Kind::PlacementDecision),
        };
        if is_current {
            return self.inbox.send(Message::Current(self.kind, self.term)).await;
        }
        self.start_over();
        Ok(())
    }

    /// Returns whether the engine has been sent every change up to this version.
    async fn reach(&mut self, version: u64) -> Delivery<bool> {
        let deadline = Instant::now() + PATIENCE;
        while self.is_sound && self.history.newest() < version {
            let Ok(Some(change)) = timeout_at(deadline, self.changes.next()).await else { break };
            self.apply(change).await?;
        }
        Ok(self.is_sound && self.history.newest() >= version)
    }

    /// Versions prove nothing if the hub was restored, which neither leader may have noticed yet.
    async fn is_of_this_history(&mut self) -> bool {
        matches!(self.history.check(&self.hub, &collection(self.kind)).await, Ok(Finding::Unchanged))
    }

    fn start_over(&mut self) {
        let watcher = Watcher::new(self.hub.clone(), collection(self.kind), self.kind, BACKOFF);
        self.changes = Watcher { history: self.history.clone(), health: self.health.clone(), ..watcher }.changes();
        (self.term, self.list, self.is_sound) = (self.fence.term(), None, false);
    }

    async fn apply(&mut self, change: Change<Decoded>) -> Delivery {
        let kind = self.kind;
        match (change, &mut self.list) {
            (Change::Listing, _) => {
                (self.list, self.is_sound) = (Some(List::default()), false);
                self.tell(Event::Listing(kind)).await?;
            }
            (Change::Listed, _) => self.finish_list().await?,
            (Change::Put(item), Some(list)) => list.push(item),
            (Change::Put(Ok(object)), None) => self.tell(Event::Put(object)).await?,
            (Change::Put(Err(unreadable)), None) => self.report(&unreadable),
            (Change::Deleted(item), _) => {
                let gone = item.identity();
                let (key, version) = (Key::new(gone.namespace, gone.name), gone.version.into());
                self.tell(Event::Deleted { kind, key, version }).await?;
            }
            (Change::Watching(watching), _) => self.is_sound = watching,
            (Change::WentBack, _) => self.fence.note_restore(),
            (Change::Failed(verb, failure), _) => {
                self.is_sound = false;
                match failure.code() {
                    Some(410) => tracing::debug!(kind = kind.name(), "the {verb} has expired"),
                    _ => self.complaints.warn(&format!("{}; trying again", describe(kind, verb, &failure))),
                }
            }
        }
        Ok(())
    }

    async fn tell(&mut self, event: Event) -> Delivery {
        self.inbox.send(Message::Engine(event)).await
    }

    async fn finish_list(&mut self) -> Delivery {
        let List { objects, unreadable } = self.list.take().unwrap_or_default();
        self.is_sound = true;
        tracing::info!(kind = self.kind.name(), objects = objects.len(), "listed");
        unreadable.iter().for_each(|unreadable| self.report(unreadable));
        let unreadable = unreadable.into_iter().map(|unreadable| unreadable.key).collect();
        self.tell(Event::Listed { kind: self.kind, objects, unreadable }).await?;
        self.inbox.send(Message::Current(self.kind, self.term)).await
    }

    fn report(&mut self, Unreadable { key, error, .. }: &Unreadable) {
        self.complaints.warn(&format!("can't decode {} {key}, so its last readable state stands: {error}", self.kind));
    }
}
