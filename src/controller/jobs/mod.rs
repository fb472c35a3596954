//! The side jobs. Each has its own watches and writes, runs only while the engine leads, and never makes it wait.

mod argo_cd;
mod copies;
mod importer;
mod mirror;
mod monitor;
mod runner;
mod twins;
mod untimed_taints;
mod write_order;

use std::future::ready;

use engine::{Event, Key, Settings};
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::future::OptionFuture;
use futures::stream::{self, StreamExt};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::task::JoinSet;
use untimed_taints::UntimedTaints;

use super::request::REQUEST_LIMIT;
use super::tenure::{Fence, Term};
use crate::hub::Client;

/// Which jobs run.
#[derive(Clone, Debug)]
pub struct SideJobs {
    pub sig_placement_decision: bool,
    /// The namespace to import them from.
    pub cluster_profiles: Option<String>,
    pub refresh_argocd: bool,
    /// All clusters, and not only those that have the label.
    pub monitor_clusters: bool,
}

/// The driver's end of the jobs.
pub struct Link {
    leading: watch::Sender<Option<Term>>,
    /// The placements whose consumers are yet to be told of an update.
    updated: Option<UnboundedSender<Key>>,
    untimed: UntimedTaints,
}

impl SideJobs {
    pub(super) fn start(self, settings: &Settings, hub: &Client, fence: &Fence, tasks: &mut JoinSet<()>) -> Link {
        let ((leading, mut terms), (updated, mut updates)) = (watch::channel(None), unbounded());
        let (updated, untimed) = (self.refresh_argocd.then_some(updated), UntimedTaints::new(self.monitor_clusters));
        let (settings, hub, mut fence) = (settings.clone(), hub.clone(), fence.clone());
        // The jobs start anew in each term, so that they act on nothing that they saw before.
        tasks.spawn(async move {
            loop {
                let term = fence.term();
                let leads = *terms.borrow_and_update() == term;
                match term.filter(|_| leads) {
                    Some(term) => {
                        _ = fence.within(term, Box::pin(self.run(&settings, &hub, &fence, &mut updates))).await
                    }
                    None => tokio::select! {
                        Ok(()) = terms.changed() => {}
                        () = fence.leaves(term) => {}
                    },
                }
            }
        });
        Link { leading, updated, untimed }
    }

    async fn run(&self, settings: &Settings, hub: &Client, fence: &Fence, updates: &mut UnboundedReceiver<Key>) {
        // Each request ends before another process can lead.
        let fence = fence.clone();
        let apis = &hub.for_apis(move || fence.limit(REQUEST_LIMIT));
        let (profiles, argocd) = (self.cluster_profiles.as_deref(), settings.argocd_namespace.as_deref());
        // Argo CD sees the update of a placement in another namespace only once that is copied.
        let updates = updates.filter(|key| ready(argocd.is_none_or(|namespace| *key.namespace == *namespace)));
        let (copied, copies_written) = unbounded();
        let (updates, copied) = (stream::select(updates, copies_written), self.refresh_argocd.then_some(copied));
        tokio::join!(
            OptionFuture::from(self.sig_placement_decision.then(|| twins::run(hub, apis, settings.clone(), profiles))),
            OptionFuture::from(profiles.map(|namespace| importer::run(hub, apis, namespace))),
            OptionFuture::from(self.refresh_argocd.then(|| argo_cd::run(hub, apis, argocd, updates))),
            OptionFuture::from(argocd.map(|namespace| copies::run(hub, apis, settings.clone(), namespace, copied))),
            monitor::run(hub, apis, self.monitor_clusters),
        );
    }
}

impl Link {
    pub fn set_leading(&self, term: Option<Term>) {
        self.leading.send_if_modified(|leading| std::mem::replace(leading, term) != term);
    }

    /// An update of this placement is written whole.
    pub fn note_update(&self, placement: &Key) {
        if let Some(updated) = &self.updated {
            // The jobs end only with the process.
            let _ = updated.unbounded_send(placement.clone());
        }
    }

    /// Gives taints the time that the monitor is about to write, so that the engine never takes them for old ones.
    pub fn date_taints(&mut self, event: &mut Event) {
        self.untimed.date(event, Timestamp::now());
    }
}
