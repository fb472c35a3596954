//! All I/O with the hub: watches feed the engine, and its requests are sent while this process holds the Lease.

mod complaints;
mod driver;
mod echoes;
mod election;
mod entry;
mod events;
mod hub;
mod lanes;
mod metrics;
mod nap;
mod outbox;
mod pool;
mod pulse;
mod request;
mod slots;
mod tenure;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use tokio::sync::{mpsc, oneshot, watch as signal};
use tokio::task::JoinSet;

pub use complaints::Complaints;
pub use election::Election;
pub use hub::Hub;
pub use nap::runtime;
pub use slots::Cap;
pub use watch::list;

use crate::api::Kind;
use crate::engine::{Engine, Event, Settings};
use driver::Driver;
use echoes::Echoes;
use election::Elector;
use metrics::Metrics;
use outbox::{Outbox, Sent};
use tenure::{Fence, Tenure, Term};

/// Beyond this many unread messages, the watches wait.
const INBOX: usize = 1024;

pub struct Options {
    pub settings: Settings,
    pub role: Role,
    pub cap: Option<Cap>,
}

pub enum Role {
    /// Writes while it holds the Lease.
    Candidate(Election),
    /// Writes without asking.
    Alone,
    /// Follows the hub and never writes.
    Observer,
}

/// What reaches the task that owns the engine.
enum Message {
    Engine(Event),
    /// What was sent about this kind is no older than the start of this term.
    Current(Kind, Term),
    Sent(Box<Sent>),
    /// A CEL job's result and the time that it took. There is none if it panicked.
    Computed(Option<(Event, Duration)>),
    Inspect(Box<dyn FnOnce(&Engine) + Send>),
}

/// A view of a running controller.
#[derive(Clone)]
pub struct Handle {
    inbox: mpsc::Sender<Message>,
    ready: signal::Receiver<bool>,
    metrics: Arc<Metrics>,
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
        self.metrics.encode(&self.inspect(Engine::gauges).await?).ok()
    }
}

pub struct Controller {
    driver: Driver,
    elector: Option<Elector>,
    watches: JoinSet<()>,
}

impl Controller {
    /// Starts the watches. Nothing is decided until [`Controller::run`].
    pub fn start(hub: Hub, options: Options) -> (Self, Handle) {
        let (inbox, messages) = mpsc::channel(INBOX);
        let (set_ready, ready) = signal::channel(false);
        let (grant, fence) = Fence::new(matches!(options.role, Role::Alone).then_some(Tenure::UNLIMITED));
        let metrics = Arc::new(Metrics::new());

        let (mut watches, echoes) = (JoinSet::new(), Echoes::default());
        for (kind, pulse) in metrics.pulses() {
            watches.spawn(watch::follow(kind, hub.clone(), pulse, echoes.clone(), fence.clone(), inbox.clone()));
        }
        let elector = match options.role {
            Role::Candidate(election) => Some(Elector::new(election, &hub, grant, ready.clone())),
            Role::Alone | Role::Observer => None,
        };
        let outbox = Outbox::new(hub, options.cap, echoes, fence.clone(), inbox.clone(), Arc::clone(&metrics));
        let lanes = lanes::Lanes::new(inbox.clone());
        let engine = Engine::new(options.settings);
        let driver = Driver::new(engine, messages, outbox, lanes, fence, set_ready, Arc::clone(&metrics));
        (Self { driver, elector, watches }, Handle { inbox, ready, metrics })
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
            elector.release().await;
        }
        Ok(())
    }
}
