//! Lists and then watches one kind of object in the managed cluster, for ever.
//!
//! kube-runtime's watcher doesn't say when a broken watch works again. The agent has to know, because it must renew
//! scores in a quiet cluster and must not in one that it can't see.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures::StreamExt;
use kube::Client;
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::core::Request;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};

use super::describe;
use super::ledger::Change;
use super::objects::{Node, Pod};
use super::pacer::{backoff, jittered};

/// A page is held whole while it is decoded, and a Node can be tens of kilobytes.
const PAGE_SIZE: u32 = 250;
/// The API server gives up on a list after a minute.
const PAGE_TIMEOUT: Duration = Duration::from_secs(65);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The server is asked to end each watch after this long, so a longer silence means a dead connection.
const WATCH_SECONDS: u32 = 60;
const LONGEST_SILENCE: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 5);
/// A watch opens before it replays what was missed, or says that it can't. It is trusted once it has lasted this long.
const SETTLE: Duration = Duration::from_secs(1);

pub trait Followed: Clone + DeserializeOwned {
    const PLURAL: &'static str;
    const FIELD_SELECTOR: Option<&'static str>;

    fn resource_version(&self) -> &str;
}

impl Followed for Node {
    const PLURAL: &'static str = "nodes";
    const FIELD_SELECTOR: Option<&'static str> = None;

    fn resource_version(&self) -> &str {
        &self.metadata.resource_version
    }
}

impl Followed for Pod {
    const PLURAL: &'static str = "pods";
    const FIELD_SELECTOR: Option<&'static str> = Some("spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed");

    fn resource_version(&self) -> &str {
        &self.metadata.resource_version
    }
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: PageMetadata,
    items: Option<Vec<T>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageMetadata {
    resource_version: String,
    #[serde(default, rename = "continue")]
    next: String,
}

struct Follower<'a, T> {
    client: &'a Client,
    request: Request,
    report: &'a mut dyn FnMut(Change<T>),
    /// Where to watch from. Without it, a list comes first.
    version: Option<String>,
    watching: bool,
    failures: u32,
}

pub async fn follow<T: Followed>(client: &Client, mut report: impl FnMut(Change<T>)) -> Infallible {
    let request = Request::new(format!("/api/v1/{}", T::PLURAL));
    let mut follower = Follower { client, request, report: &mut report, version: None, watching: false, failures: 0 };
    loop {
        let (verb, result) = match follower.version.clone() {
            None => ("list", follower.list().await),
            Some(version) => ("watch", follower.watch(&version).await),
        };
        if let Err(error) = result {
            follower.set_watching(false);
            if verb == "watch" && cannot_resume(&error) {
                follower.version = None;
            }
            warn!(error = describe(&error), "cannot {verb} the managed cluster's {}; will try again", T::PLURAL);
            let wait = jittered(backoff(follower.failures), &mut crate::random::rng());
            follower.failures = follower.failures.saturating_add(1);
            sleep(wait).await;
        }
    }
}

/// Whether the same watch would fail in the same way: its version is too old (410) or too new (504), or leads to an
/// event that can't be read (which kube reports as a status without a code).
fn cannot_resume(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(kube::Error::Api(status)) => matches!(status.code, 0 | 410 | 504),
        Some(kube::Error::SerdeError(_)) => true,
        _ => false,
    }
}

impl<T: Followed> Follower<'_, T> {
    async fn list(&mut self) -> anyhow::Result<()> {
        (self.report)(Change::ListStarted);
        let mut params = ListParams { field_selector: T::FIELD_SELECTOR.map(Into::into), ..ListParams::default() };
        params.limit = Some(PAGE_SIZE);
        let mut count = 0usize;
        loop {
            // `Client::request` would log a page that it can't decode, and pods can hold secrets.
            let text = within(PAGE_TIMEOUT, self.client.request_text(self.request.list(&params)?)).await??;
            let Page { metadata, items } = serde_json::from_str(&text).context("the reply is not a list")?;
            for object in items.into_iter().flatten() {
                (self.report)(Change::Applied(object));
                count += 1;
            }
            if metadata.next.is_empty() {
                (self.report)(Change::ListEnded);
                self.version = Some(metadata.resource_version);
                info!(count, "listed the managed cluster's {}", T::PLURAL);
                return Ok(());
            }
            params.continue_token = Some(metadata.next);
        }
    }

    /// Runs one watch to its end.
    async fn watch(&mut self, version: &str) -> anyhow::Result<()> {
        let mut params = WatchParams::default().timeout(WATCH_SECONDS);
        params.field_selector = T::FIELD_SELECTOR.map(Into::into);
        let request = self.request.watch(&params, version)?;
        let mut events = pin!(within(CONNECT_TIMEOUT, self.client.request_events::<T>(request)).await??);
        let (opened, mut settled) = (Instant::now(), false);
        let mut settling = pin!(sleep(SETTLE));
        loop {
            let event = tokio::select! {
                event = within(LONGEST_SILENCE, events.next()) => event?.transpose()?,
                () = &mut settling, if !settled => {
                    (settled, self.failures) = (true, 0);
                    self.set_watching(true);
                    continue;
                }
            };
            match event {
                Some(WatchEvent::Added(object) | WatchEvent::Modified(object)) => self.pass(object, Change::Applied),
                Some(WatchEvent::Deleted(object)) => self.pass(object, Change::Deleted),
                Some(WatchEvent::Bookmark(bookmark)) => self.version = Some(bookmark.metadata.resource_version),
                Some(WatchEvent::Error(status)) => {
                    self.version = None;
                    bail!(kube::Error::Api(status));
                }
                None if opened.elapsed() < SETTLE => bail!("the watch ended at once"),
                None => return Ok(()),
            }
        }
    }

    fn pass(&mut self, object: T, change: fn(T) -> Change<T>) {
        self.version = Some(object.resource_version().to_owned());
        (self.report)(change(object));
    }

    fn set_watching(&mut self, watching: bool) {
        if std::mem::replace(&mut self.watching, watching) != watching {
            (self.report)(Change::Watching(watching));
        }
    }
}

async fn within<T>(limit: Duration, future: impl Future<Output = T>) -> anyhow::Result<T> {
    timeout(limit, future).await.map_err(|_| anyhow!("no answer in {limit:?}"))
}

#[cfg(test)]
mod tests;
