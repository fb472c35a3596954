//! Watches the ConfigMap, and tells the driver and the Lease what the settings are.

use std::convert::Infallible;
use std::time::Duration;

use api::text::cut;
use futures::stream::{BoxStream, StreamExt};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Resource;
use tokio::sync::mpsc::error::SendError;
use tokio::sync::mpsc::{self};
use tokio::sync::watch;

use super::events;
use super::message::Message;
use super::request::REQUEST_LIMIT;
use super::tenure::{Fence, Term};
use crate::hub::{Backoff, Change, Client, Collection, Complaints, Failure, Identified, Identity, Typed, Watcher};
use crate::settings::{Announcement, CONFIG_MAP, Effective, Values, resolve};

/// As short as that of the other watches, since no write is made before a list.
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_millis(1300));
/// How often a refusal is put to the test again.
const AFTER_REFUSAL: Duration = Duration::from_secs(10);

/// Where the settings come from.
pub struct Sources {
    pub namespace: String,
    /// Only those that were given.
    pub flags: Values,
}

pub struct Follower {
    sources: Sources,
    hub: Client,
    fence: Fence,
    inbox: mpsc::Sender<Message>,
    announcement: watch::Sender<Announcement>,
    /// As last read, if it exists.
    config_map: Option<ConfigMap>,
    has_read: bool,
    last_good: Values,
    /// The problems that were last reported, and in which term.
    reported: (Values, Option<Term>),
    complaints: Complaints,
}

type Delivery<T = ()> = Result<T, SendError<Message>>;

impl Follower {
    pub fn new(sources: Sources, hub: Client, fence: Fence, inbox: mpsc::Sender<Message>) -> Self {
        Self {
            announcement: watch::Sender::new(Announcement { flags: sources.flags.clone(), ..Default::default() }),
            config_map: None,
            has_read: false,
            last_good: Values::new(),
            reported: Default::default(),
            complaints: Complaints::default(),
            sources,
            hub,
            fence,
            inbox,
        }
    }

    pub fn announcements(&self) -> watch::Receiver<Announcement> {
        self.announcement.subscribe()
    }

    /// Runs until the inbox closes. Each term starts with a new list: a new leader must not miss a freeze.
    pub async fn run(mut self) {
        loop {
            let (mut fence, term) = (self.fence.clone(), self.fence.held());
            tokio::select! {
                () = fence.stops_holding(term) => {}
                Err(SendError(_)) = self.follow(term) => return,
            }
        }
    }

    async fn follow(&mut self, term: Option<Term>) -> Delivery<Infallible> {
        let mut changes = self.changes();
        // What the list under way has found.
        let mut list = None;
        loop {
            match (changes.select_next_some().await, &mut list) {
                (Change::Listing, _) => list = Some(None),
                (Change::Put(config_map), Some(found)) => *found = Some(config_map),
                (Change::Listed, _) => self.read(list.take().flatten(), term).await?,
                (Change::Put(config_map), None) => self.read(Some(config_map), term).await?,
                (Change::Deleted(_), _) => self.read(None, term).await?,
                (Change::Failed(verb, failure), _) => self.fail(verb, &failure, term).await?,
                (Change::Watching(_) | Change::WentBack, _) => {}
            }
        }
    }

    fn changes(&self) -> futures::stream::Fuse<BoxStream<'static, Change<ConfigMap>>> {
        let by_name = format!("metadata.name={CONFIG_MAP}");
        let collection = Collection::of::<ConfigMap>(Some(&self.sources.namespace), Some(by_name));
        Watcher::new(self.hub.clone(), collection, Typed::default(), BACKOFF).changes().fuse()
    }

    async fn read(&mut self, config_map: Option<ConfigMap>, term: Option<Term>) -> Delivery {
        (self.config_map, self.has_read) = (config_map, true);
        self.apply(term).await
    }

    /// After a refusal, what was last read stands: a right that flickers must not lift a freeze.
    async fn fail(&mut self, verb: &str, failure: &Failure, term: Option<Term>) -> Delivery {
        let problem = format!("can't {verb} the ConfigMap {}/{CONFIG_MAP}: {failure}", self.sources.namespace);
        match failure.code() {
            Some(403) if !self.has_read && self.announcement.borrow().lacks_right => tracing::debug!("{problem}"),
            Some(403) if !self.has_read => tracing::info!("the flags stand; {problem}"),
            Some(410) => tracing::debug!("{problem}"),
            _ => self.complaints.warn(&format!("{problem}; trying again")),
        }
        if failure.code() == Some(403) {
            self.apply(term).await?;
            tokio::time::sleep(AFTER_REFUSAL).await;
        }
        Ok(())
    }

    async fn apply(&mut self, term: Option<Term>) -> Delivery {
        let written = self.config_map.as_ref().and_then(|it| it.data.clone()).unwrap_or_default();
        let effective = resolve(&self.sources.flags, &written, &self.last_good);
        self.last_good.clone_from(&effective.accepted);
        self.report(&effective, term);
        let mut last_good = self.last_good.clone();
        last_good.retain(|key, _| effective.problems.contains_key(key));
        self.inbox.send(Message::Settings(Box::new(effective), term)).await?;

        let version = self.config_map.as_ref().map(|it| it.identity().version).unwrap_or_default();
        let (flags, lacks_right) = (self.sources.flags.clone(), !self.has_read);
        let new = Announcement { flags, last_good, config_map_version: version.into(), lacks_right, holder: "".into() };
        self.announcement.send_if_modified(|old| std::mem::replace(old, new.clone()) != new);
        Ok(())
    }

    /// The Warning doesn't join the other Events, which wait while the controller is paused.
    fn report(&mut self, effective: &Effective, term: Option<Term>) {
        let current = (effective.problems.clone(), term);
        let earlier = std::mem::replace(&mut self.reported, current);
        let has_problems = !effective.problems.is_empty();
        let Some(config_map) = self.config_map.as_ref().filter(|_| has_problems && earlier != self.reported) else {
            return;
        };
        let message = effective.problems.values().cloned().collect::<Vec<_>>().join("; ");
        tracing::warn!(config_map = CONFIG_MAP, "{}", cut(message.clone(), 4096));
        if term.is_none() {
            return;
        }
        let event = events::about(config_map.object_ref(&()), true, "BadSettings", &message, Timestamp::now());
        let (hub, namespace) = (self.hub.clone(), self.sources.namespace.clone());
        tokio::spawn(async move {
            if let Err(failure) = events::post(&hub, &namespace, &event, REQUEST_LIMIT).await {
                tracing::warn!("can't record an Event on the ConfigMap {namespace}/{CONFIG_MAP}: {failure}");
            }
        });
    }
}

impl Identified for ConfigMap {
    fn identity(&self) -> Identity<'_> {
        Identity::of(&self.metadata)
    }
}
