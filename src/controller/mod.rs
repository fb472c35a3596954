//! All I/O with the hub: watches feed the engine, and its requests are sent while this process holds the Lease.

mod bucket;
mod driver;
mod election;
mod event_queue;
mod events;
mod handover;
mod jobs;
mod kinds;
mod lanes;
mod message;
mod metrics;
mod outbox;
mod reports;
mod request;
mod rivals;
mod series;
mod settings_watch;
mod slots;
mod tenure;
mod trail;
mod watch;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, bail};
use api::ReportKind;
pub use bucket::Cap;
use driver::Driver;
pub use election::Election;
use election::Elector;
use engine::cache::{ReportEvent, View};
use engine::{Engine, Event, Settings};
pub use jobs::SideJobs;
pub use kinds::{Decoded, collection, describe, list};
use message::{INBOX, Message};
use metrics::Metrics;
use outbox::Outbox;
pub use reports::{Labelled, ReportSource};
use request::Caller;
use rivals::{Rivals, Writers};
use settings_watch::Follower;
pub use settings_watch::Sources;
use tenure::{Fence, Tenure};
use tokio::sync::{mpsc, oneshot, watch as signal};
use tokio::task::JoinSet;

use crate::hub::{Client, History};

pub struct Options {
    pub settings: Sources,
    pub role: Role,
    pub cap: Option<Cap>,
    pub jobs: SideJobs,
    pub detailed_metrics: bool,
}

pub enum Role {
    /// Writes while it holds the Lease.
    Candidate(Election),
    /// Writes without asking.
    Alone,
    /// Follows the hub and never writes.
    Observer,
}

impl Role {
    fn election(&self) -> Option<&Election> {
        if let Self::Candidate(election) = self { Some(election) } else { None }
    }
}

/// A view of a running controller.
#[derive(Clone)]
pub struct Handle {
    inbox: mpsc::Sender<Message>,
    ready: signal::Receiver<bool>,
    metrics: Arc<Metrics>,
    detailed_metrics: bool,
}

impl Handle {
    /// Whether all six kinds have been listed.
    pub fn is_ready(&self) -> bool {
        *self.ready.borrow()
    }

    /// Looks at the engine, which waits meanwhile: take `Engine::clone` for anything slow. `None` once it has stopped.
    pub async fn inspect<T: Send + 'static>(&self, look: impl FnOnce(&Engine) -> T + Send + 'static) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        self.inbox.send(Message::Inspect(Box::new(|engine| drop(answer.send(look(engine)))))).await.ok()?;
        answered.await.ok()
    }

    /// All metrics in the OpenMetrics text format. `None` once the controller has stopped.
    pub async fn metrics(&self) -> Option<String> {
        let detailed = self.detailed_metrics;
        let (gauges, census) = self.inspect(move |engine| (engine.gauges(), detailed.then(|| engine.census()))).await?;
        self.metrics.encode(&gauges, census).ok()
    }
}

pub struct Controller {
    driver: Driver,
    elector: Option<Elector>,
    watches: JoinSet<()>,
}

impl Controller {
    /// Starts the watches. Nothing is decided until [`Controller::run`].
    pub fn start(hub: Client, options: Options) -> (Self, Handle) {
        let (inbox, messages) = mpsc::channel(INBOX);
        let (set_ready, ready) = signal::channel(false);
        let (grant, fence) = Fence::new(matches!(options.role, Role::Alone).then_some(Tenure::UNLIMITED));
        let metrics = Arc::new(Metrics::new());

        let (mut watches, mut histories) = (JoinSet::new(), BTreeMap::<_, History>::new());
        for (kind, health) in metrics.watches() {
            let history = histories.entry(kind).or_default().clone();
            watches.spawn(watch::follow(kind, hub.clone(), history, health, fence.clone(), inbox.clone()));
        }
        let from_flags = crate::settings::of_flags(&options.settings.flags).engine;
        let jobs = options.jobs.start(&from_flags, &hub, &fence, &mut watches);
        let argocd_namespace = from_flags.argocd_namespace.clone();
        let writers = options.role.election().map(|election| {
            let writers = Writers::new(election, &from_flags.scheduler_name);
            watches.spawn(Rivals::new(election.clone(), &writers, &hub).run(fence.clone(), inbox.clone()));
            writers
        });
        let mut engine = Engine::new(Settings { lease: writers.as_ref().map(Writers::own), ..from_flags });
        let settings = Follower::new(options.settings, hub.clone(), fence.clone(), inbox.clone());
        let announcement = settings.announcement();
        watches.spawn(settings.run());
        for kind in ReportKind::ALL {
            engine.handle(Event::Reports(kind, ReportEvent::View(View::Listing)), crate::clock::now());
            let source = ReportSource { kind, argocd_namespace: argocd_namespace.clone() };
            let follower = reports::Follower::new(source, hub.clone(), inbox.clone(), announcement.clone());
            watches.spawn(follower.run(fence.clone()));
        }
        let elector =
            options.role.election().map(|it| Elector::new(it.clone(), &hub, grant, ready.clone(), announcement));
        let caller = Caller { hub, fence: fence.clone(), histories };
        let outbox = Outbox::new(caller, options.cap, inbox.clone(), Arc::clone(&metrics));
        let lanes = lanes::Lanes::new(inbox.clone());
        let driver =
            Driver::new(engine, messages, outbox, lanes, jobs, writers, fence, set_ready, Arc::clone(&metrics));
        (
            Self { driver, elector, watches },
            Handle { inbox, ready, metrics, detailed_metrics: options.detailed_metrics },
        )
    }

    /// Works until `stop`, then finishes its writes and gives up the Lease.
    pub async fn run(mut self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let campaign = async {
            match &mut self.elector {
                Some(elector) => elector.campaign().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            result = self.driver.run(stop) => result?,
            never = campaign => match never {},
            Some(ended) = self.watches.join_next() => {
                ended.context("a watch failed")?;
                bail!("a watch ended");
            }
        }
        if let Some(elector) = &mut self.elector {
            elector.release(self.driver.versions()).await;
        }
        Ok(())
    }
}
