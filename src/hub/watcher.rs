//! Lists a collection and then watches it, for ever.
//!
//! kube-runtime's watcher won't do: one refused page loses its whole list, it doesn't say whether a quiet watch is
//! alive, and it doesn't notice a server that has gone back in time.

use std::collections::VecDeque;
use std::io;
use std::mem::{replace, take};
use std::pin::Pin;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{AsyncBufRead, AsyncBufReadExt, StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use kube::api::WatchEvent;
use tokio::time::{Instant, sleep, timeout_at};

use super::backoff::{Backoff, jittered};
use super::client::Client;
use super::collection::{Collection, Decoder, Identified, Page};
use super::failure::Failure;
use super::health::WatchHealth;
use super::history::{Finding, History, Seen};

/// A watch opens before it replays what was missed, or says that it can't. It is trusted once it has lasted this long.
const SETTLE: Duration = Duration::from_secs(1);

pub enum Change<T> {
    /// A list is about to be requested. Every object follows as `Put`, and then `Listed`, unless it starts again.
    Listing,
    Listed,
    Put(T),
    Deleted(T),
    /// Whether a watch is delivering changes.
    Watching(bool),
    /// The server has lost changes that were reported. A list follows.
    WentBack,
    /// The server would not `list` or `watch`. That is tried again after a pause.
    Failed(&'static str, Failure),
}

pub struct Watcher<D> {
    pub client: Client,
    pub collection: Collection,
    pub decoder: D,
    pub backoff: Backoff,
    pub history: History,
    pub health: WatchHealth,
}

impl<D: Decoder> Watcher<D> {
    pub fn new(client: Client, collection: Collection, decoder: D, backoff: Backoff) -> Self {
        Self { client, collection, decoder, backoff, history: History::default(), health: WatchHealth::default() }
    }

    /// Never ends, and does nothing while it is not polled.
    pub fn changes(self) -> BoxStream<'static, Change<D::Object>> {
        let (step, changes, version) = (Step::Check(Resume::Never), VecDeque::new(), String::new());
        let running = Box::new(Running { watcher: self, step, changes, version, pause: None, watching: false });
        stream::unfold(running, |mut running| async move { Some((running.next().await, running)) }).boxed()
    }
}

enum Step {
    /// Ask whether the server has gone back in time.
    Check(Resume),
    /// Get the page that this token leads to.
    List(String, Seen),
    Open,
    Read(Events),
}

/// When the watch may go on from its last version, without a list.
#[derive(Clone, Copy, PartialEq)]
enum Resume {
    Gladly,
    /// The last one ended early, so the server may have been away.
    Warily,
    Never,
}

struct Events {
    body: Pin<Box<dyn AsyncBufRead + Send>>,
    line: Vec<u8>,
    requested: Instant,
    /// Absent once it has.
    settles: Option<Instant>,
}

struct Running<D: Decoder> {
    watcher: Watcher<D>,
    step: Step,
    changes: VecDeque<Change<D::Object>>,
    /// Where to watch from.
    version: String,
    pause: Option<Duration>,
    watching: bool,
}

impl<D: Decoder> Running<D> {
    async fn next(&mut self) -> Change<D::Object> {
        loop {
            if let Some(change) = self.changes.pop_front() {
                return change;
            }
            if let Some(pause) = self.pause.take() {
                sleep(pause).await;
            }
            if let Err(failure) = self.advance().await {
                self.fail(failure);
            }
        }
    }

    async fn advance(&mut self) -> Result<(), Failure> {
        let Watcher { client, collection, decoder, history, .. } = &self.watcher;
        match &mut self.step {
            &mut Step::Check(resume) => match (history.check(client, collection).await?, resume) {
                (Finding::Unchanged, Resume::Gladly | Resume::Warily) | (Finding::Changed, Resume::Gladly) => {
                    self.step = Step::Open;
                }
                (finding, _) => self.start_list(finding),
            },
            Step::List(token, seen) => {
                let page = collection.page(client, decoder, token).await?;
                let seen = take(seen);
                self.take_page(page, seen);
            }
            Step::Open => {
                let requested = Instant::now();
                let pieces = collection.watch(client, &self.version).await?.into_data_stream();
                let body = Box::pin(pieces.map_err(io::Error::other).into_async_read());
                let settles = Some(Instant::now() + SETTLE);
                self.step = Step::Read(Events { body, line: Vec::new(), requested, settles });
            }
            Step::Read(_) => return self.read().await,
        }
        Ok(())
    }

    fn start_list(&mut self, finding: Finding) {
        self.set_watching(false);
        if finding == Finding::WentBack {
            self.watcher.history.forget();
            self.changes.push_back(Change::WentBack);
        }
        self.changes.push_back(Change::Listing);
        self.step = Step::List(String::new(), Seen::default());
    }

    fn take_page(&mut self, Page { metadata, items }: Page<D::Object>, mut seen: Seen) {
        self.watcher.health.hear();
        for object in items.into_iter().flatten() {
            seen.note_object(object.identity(), false);
            self.changes.push_back(Change::Put(object));
        }
        if !metadata.next.is_empty() {
            self.step = Step::List(metadata.next, seen);
            return;
        }
        seen.note_list(&metadata.version);
        *self.watcher.history.seen() = seen;
        self.changes.push_back(Change::Listed);
        (self.step, self.version) = (Step::Open, metadata.version);
    }

    /// Waits for one event, or for the watch to settle or end.
    async fn read(&mut self) -> Result<(), Failure> {
        let Step::Read(events) = &mut self.step else { return Ok(()) };
        let now = Instant::now();
        if events.settles.take_if(|settles| *settles <= now).is_some() {
            self.watcher.backoff.reset();
            self.changes.shrink_to_fit();
            self.set_watching(true);
            return Ok(());
        }
        let deadline = events.settles.unwrap_or(now + WatchHealth::LONGEST_SILENCE);
        match timeout_at(deadline, events.body.read_until(b'\n', &mut events.line)).await {
            Ok(_) if events.line.ends_with(b"\n") => {
                let event = serde_json::from_slice::<WatchEvent<D::Wire<'_>>>(&events.line);
                let change = accept(&self.watcher, event.map_err(Failure::unreadable)?, &mut self.version)?;
                self.changes.extend(change);
                events.line.clear();
            }
            Ok(_) if events.settles.is_some() => return Err(Failure::unanswered("the watch ended at once")),
            Ok(Ok(_)) if events.requested.elapsed() + SETTLE >= WatchHealth::WATCH_TIME => {
                self.watcher.health.hear();
                self.step = Step::Check(Resume::Gladly);
            }
            Ok(_) => self.step = Step::Check(Resume::Warily),
            Err(_) if events.settles.is_some() => {}
            Err(_) => {
                self.watcher.client.reconnect();
                return Err(Failure::unanswered("the watch has gone silent"));
            }
        }
        Ok(())
    }

    fn fail(&mut self, failure: Failure) {
        let (listing, rng) = (matches!(self.step, Step::Check(_) | Step::List(..)), &mut crate::random::rng());
        // Only a refusal leaves our place sure to be good. After anything else, the server may have been restored.
        match (failure.code(), &self.step) {
            (Some(401 | 403 | 429), Step::Open | Step::Read(_)) => self.step = Step::Check(Resume::Gladly),
            (Some(401 | 403 | 429), _) => {}
            (Some(503), Step::List(..)) if failure.busy_for().is_some() => {}
            _ => self.step = Step::Check(Resume::Never),
        }
        // A long list may be refused often, and must still end.
        self.pause = Some(match failure.busy_for() {
            Some(pause) if matches!(self.step, Step::List(..)) => jittered(pause, rng),
            pause => self.watcher.backoff.fail(pause.unwrap_or_default(), rng),
        });
        self.set_watching(false);
        self.changes.push_back(Change::Failed(if listing { "list" } else { "watch" }, failure));
    }

    fn set_watching(&mut self, watching: bool) {
        if replace(&mut self.watching, watching) != watching {
            self.changes.push_back(Change::Watching(watching));
        }
    }
}

/// Decodes an event, and moves `version` past it.
fn accept<D: Decoder>(
    watcher: &Watcher<D>,
    event: WatchEvent<D::Wire<'_>>,
    version: &mut String,
) -> Result<Option<Change<D::Object>>, Failure> {
    let mut pass = |wire, deleted| {
        let object = watcher.decoder.decode(wire);
        object.identity().version.clone_into(version);
        watcher.history.seen().note_object(object.identity(), deleted);
        object
    };
    let change = match event {
        WatchEvent::Added(wire) | WatchEvent::Modified(wire) => Some(Change::Put(pass(wire, false))),
        WatchEvent::Deleted(wire) => Some(Change::Deleted(pass(wire, true))),
        WatchEvent::Bookmark(bookmark) => {
            *version = bookmark.metadata.resource_version;
            watcher.history.seen().note_version(version);
            None
        }
        WatchEvent::Error(status) => return Err((*status).into()),
    };
    watcher.health.hear();
    Ok(change)
}

#[cfg(test)]
mod tests;
