//! Reads the consumers' reports of one kind, wherever the hub serves it and grants the right.

use std::convert::Infallible;
use std::time::Duration;

use api::{Report, ReportId, ReportKind};
use engine::Event;
use engine::cache::{ReportEvent, View};
use futures::StreamExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc::error::SendError;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep};

use super::message::Message;
use super::tenure::Fence;
use crate::hub::{
    Backoff, Change, Client, Collection, Complaints, Decoder, Failure, Identified, Identity, Watcher, resource,
};
use crate::settings::Announcement;

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(2));
/// How often a kind that is not served, or is forbidden, is asked for again.
const AFTER_REFUSAL: Duration = Duration::from_secs(10);

/// After this long, a refusal is taken as meant, and the reports that were read are forgotten.
const LASTING_REFUSAL: Duration = Duration::from_secs(600);

/// One kind of report, and how to read its objects.
#[derive(Clone, PartialEq)]
pub struct ReportSource {
    pub kind: ReportKind,
    pub argocd_namespace: Option<String>,
}

/// An object that has the kind's label, and its report if the other labels make it one.
pub struct Labelled {
    namespace: String,
    name: String,
    version: String,
    pub report: Option<Report>,
}

impl ReportSource {
    pub async fn list(&self, client: &Client) -> Result<Vec<Report>, Failure> {
        Ok(self.collection().list(client, self).await?.into_iter().filter_map(|it| it.report).collect())
    }

    pub fn collection(&self) -> Collection {
        Collection::dynamic(&resource(self.kind.api_version(), self.kind.name()), None).labelled(self.kind.label())
    }
}

impl Decoder for ReportSource {
    type Wire<'a> = &'a RawValue;
    type Object = Labelled;

    fn decode(&self, json: &RawValue) -> Labelled {
        #[derive(Default, Deserialize)]
        struct Outline {
            metadata: api::Metadata,
        }
        let Outline { metadata } = serde_json::from_str(json.get()).unwrap_or_default();
        let report = Report::read(self.kind, &metadata, json.get(), self.argocd_namespace.as_deref());
        Labelled { namespace: metadata.namespace, name: metadata.name, version: metadata.resource_version, report }
    }
}

impl Identified for Labelled {
    fn identity(&self) -> Identity<'_> {
        Identity { namespace: &self.namespace, name: &self.name, version: &self.version }
    }
}

pub struct Follower {
    source: ReportSource,
    hub: Client,
    inbox: mpsc::Sender<Message>,
    announcement: watch::Sender<Announcement>,
    /// What the engine was last told.
    view: View,
    /// None until the hub has first answered.
    is_readable: Option<bool>,
    refused_since: Option<Instant>,
    complaints: Complaints,
}

type Delivery<T = ()> = Result<T, SendError<Message>>;

impl Follower {
    /// The engine must begin with [`View::Listing`] for this kind.
    pub fn new(
        source: ReportSource,
        hub: Client,
        inbox: mpsc::Sender<Message>,
        announcement: watch::Sender<Announcement>,
    ) -> Self {
        Self {
            source,
            hub,
            inbox,
            announcement,
            view: View::Listing,
            is_readable: None,
            refused_since: None,
            complaints: Complaints::default(),
        }
    }

    /// Runs until the inbox closes.
    pub async fn run(mut self, fence: Fence) {
        let Err(SendError(_)) = self.follow(fence).await;
    }

    async fn follow(&mut self, mut fence: Fence) -> Delivery<Infallible> {
        let mut restores = fence.restores();
        loop {
            let refusal = tokio::select! {
                biased;
                Ok(()) = restores.changed() => None,
                refusal = self.watch_until_refused() => Some(refusal?),
            };
            if let Some(refusal) = refusal {
                self.note_readable(Err(refusal));
                self.view = View::Current;
                let lasts = self.refused_since.get_or_insert_with(Instant::now).elapsed() >= LASTING_REFUSAL;
                self.tell(if lasts { ReportEvent::Listed(Vec::new()) } else { ReportEvent::Unavailable }).await?;
                // A new leader doesn't rely on an earlier refusal.
                let term = fence.term();
                tokio::select! {
                    () = sleep(AFTER_REFUSAL) => continue,
                    () = fence.leaves(term) => {}
                }
            }
            self.set_view(View::Listing).await?;
        }
    }

    async fn watch_until_refused(&mut self) -> Delivery<Failure> {
        let (kind, source) = (self.source.kind, self.source.clone());
        let mut changes = Watcher::new(self.hub.clone(), source.collection(), source, BACKOFF).changes().fuse();
        let mut list: Option<Vec<Report>> = None;
        loop {
            match (changes.select_next_some().await, &mut list) {
                (Change::Listing, _) => {
                    list = Some(Vec::new());
                    // Asking again for a kind that was refused holds up no move.
                    if self.is_readable != Some(false) {
                        self.set_view(self.view.max(View::Listing)).await?;
                    }
                }
                (Change::Put(object), Some(list)) => {
                    list.extend(object.report);
                    self.set_view(self.view.max(View::Listing)).await?;
                }
                (Change::Listed, _) => {
                    self.note_readable(Ok(()));
                    self.refused_since = None;
                    self.view = View::Current;
                    self.tell(ReportEvent::Listed(list.take().unwrap_or_default())).await?;
                }
                (Change::Put(Labelled { report: Some(report), .. }), None) => {
                    self.tell(ReportEvent::Put(report)).await?
                }
                (Change::Put(object) | Change::Deleted(object), _) => {
                    self.tell(ReportEvent::Removed(ReportId::new(kind, &object.namespace, &object.name))).await?;
                }
                (Change::Watching(true), _) => self.set_view(View::Current).await?,
                (Change::Watching(false) | Change::WentBack, _) => {}
                (Change::Failed(verb, failure), _) => match failure.code() {
                    Some(403 | 404) => return Ok(failure),
                    Some(410) => self.set_view(self.view.max(View::Listing)).await?,
                    _ => {
                        let name = kind.name();
                        self.complaints
                            .warn(&format!("can't {verb} {name}s, so no move begins: {failure}; trying again"));
                        self.set_view(View::Failing).await?;
                    }
                },
            }
        }
    }

    /// Says so in the log and on the Lease, if it is news.
    fn note_readable(&mut self, outcome: Result<(), Failure>) {
        let (kind, is_readable) = (self.source.kind, outcome.is_ok());
        if self.is_readable.replace(is_readable) == Some(is_readable) {
            return;
        }
        match outcome.map_err(|failure| failure.code()) {
            Ok(()) => tracing::info!(kind = kind.name(), "reading reports"),
            Err(Some(404)) => tracing::info!(kind = kind.name(), "reading no reports: the hub doesn't serve the kind"),
            Err(_) => {
                tracing::info!(kind = kind.name(), "reading no reports: the right to list and watch them is missing")
            }
        }
        self.announcement
            .send_if_modified(|it| if is_readable { it.reports.insert(kind) } else { it.reports.remove(&kind) });
    }

    async fn set_view(&mut self, view: View) -> Delivery {
        if std::mem::replace(&mut self.view, view) == view { Ok(()) } else { self.tell(ReportEvent::View(view)).await }
    }

    async fn tell(&self, event: ReportEvent) -> Delivery {
        self.inbox.send(Message::Engine(Event::Reports(self.source.kind, event))).await
    }
}
