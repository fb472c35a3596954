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
use tokio::time::Instant;

use super::events;
use super::message::Message;
use super::request::REQUEST_LIMIT;
use super::tenure::{Fence, Term, sleep_until_some};
use crate::hub::{Backoff, Change, Client, Collection, Complaints, Failure, Identified, Identity, Typed, Watcher};
use crate::settings::{Announcement, CONFIG_MAP, Effective, Values, resolve};

/// As short as that of the other watches, since no write is made before a list.
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_millis(1300));
/// How often a refusal is put to the test again.
const AFTER_REFUSAL: Duration = Duration::from_secs(10);
/// A ConfigMap that is deleted and made again, as by `kubectl replace --force`, must lift nothing in between.
const DELETION_DELAY: Duration = Duration::from_secs(5);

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
    /// The ConfigMap is gone, but its keys stand until then.
    deletion_counts_at: Option<Instant>,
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
            deletion_counts_at: None,
            reported: Default::default(),
            complaints: Complaints::default(),
            sources,
            hub,
            fence,
            inbox,
        }
    }

    /// The elector writes it on the Lease, and adds the last good values that it finds there.
    pub fn announcement(&self) -> watch::Sender<Announcement> {
        self.announcement.clone()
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
        let mut is_current = false;
        loop {
            let change = tokio::select! {
                change = changes.select_next_some() => change,
                () = sleep_until_some(self.deletion_counts_at), if is_current => {
                    (self.config_map, self.deletion_counts_at) = (None, None);
                    self.apply(term).await?;
                    continue;
                }
            };
            // Until a list is whole, the ConfigMap may be back.
            is_current = matches!(change, Change::Listed) || (is_current && !matches!(change, Change::Listing));
            match (change, &mut list) {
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
        self.has_read = true;
        if config_map.is_some() {
            (self.config_map, self.deletion_counts_at) = (config_map, None);
        } else if self.config_map.is_some() || !self.announcement.borrow().last_good.is_empty() {
            self.deletion_counts_at.get_or_insert_with(|| Instant::now() + DELETION_DELAY);
        }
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
        let last_good = self.announcement.borrow().last_good.clone();
        let written = match (&self.config_map, self.deletion_counts_at) {
            (Some(config_map), _) => config_map.data.clone().unwrap_or_default(),
            // It was deleted before this process could read it, and the Lease has its keys.
            (None, Some(_)) => last_good.clone(),
            (None, None) => Values::new(),
        };
        let effective = resolve(&self.sources.flags, &written, &last_good);
        if self.has_read {
            self.announce(|it| it.last_good.clone_from(&effective.accepted));
        }
        self.report(&effective, term);
        self.inbox.send(Message::Settings(Box::new(effective), term)).await?;

        let version = self.config_map.as_ref().map(|it| it.identity().version).unwrap_or_default();
        self.announce(|it| (it.config_map_version, it.lacks_right) = (version.into(), !self.has_read));
        Ok(())
    }

    fn announce(&self, change: impl FnOnce(&mut Announcement)) {
        self.announcement.send_if_modified(|announcement| {
            let old = announcement.clone();
            change(announcement);
            *announcement != old
        });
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
