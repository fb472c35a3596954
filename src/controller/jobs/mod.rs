//! The side jobs. Each has its own watches and writes, runs only while the engine leads, and never makes it wait.

mod argo_cd;
mod importer;
mod mirror;
mod monitor;
mod runner;
mod twins;
mod untimed_taints;
mod writer;

use std::collections::BTreeSet;

use argo_cd::Refresher;
use engine::{Event, Key, Settings};
use importer::Importer;
use jiff::Timestamp;
use monitor::Monitor;
use runner::while_leading;
use tokio::sync::watch;
use tokio::task::JoinSet;
use twins::Twins;
use untimed_taints::UntimedTaints;
use writer::Writer;

use super::tenure::{Fence, Term};
use crate::hub::Client;

/// Which jobs run.
#[derive(Clone, Debug)]
pub struct SideJobs {
    pub sig_placement_decision: bool,
    /// The namespace to import them from.
    pub cluster_profiles: Option<String>,
    pub refresh_argocd: bool,
    pub monitor_clusters: bool,
}

/// The driver's end of the jobs.
pub struct Link {
    leading: watch::Sender<Option<Term>>,
    /// The placements whose consumers are yet to be told of an update.
    updated: Option<watch::Sender<BTreeSet<Key>>>,
    untimed: Option<UntimedTaints>,
}

impl SideJobs {
    pub(super) fn start(self, settings: &Settings, hub: &Client, fence: &Fence, tasks: &mut JoinSet<()>) -> Link {
        let leading = watch::Sender::new(None);
        let writer = || Writer { hub: hub.clone(), fence: fence.clone() };
        if self.sig_placement_decision {
            let (settings, profiles) = (settings.clone(), self.cluster_profiles.clone());
            let start = move |writer| Twins::new(writer, settings.clone(), profiles.clone());
            tasks.spawn(while_leading(leading.subscribe(), writer(), start));
        }
        if let Some(namespace) = self.cluster_profiles {
            tasks.spawn(while_leading(leading.subscribe(), writer(), move |writer| Importer::new(writer, &namespace)));
        }
        let updated = self.refresh_argocd.then(watch::Sender::default);
        if let Some(updated) = updated.clone() {
            let start = move |writer| Refresher::new(writer, updated.clone());
            tasks.spawn(while_leading(leading.subscribe(), writer(), start));
        }
        if self.monitor_clusters {
            tasks.spawn(while_leading(leading.subscribe(), writer(), Monitor::new));
        }
        Link { leading, updated, untimed: self.monitor_clusters.then(UntimedTaints::default) }
    }
}

impl Link {
    pub fn set_leading(&self, term: Option<Term>) {
        self.leading.send_if_modified(|leading| std::mem::replace(leading, term) != term);
    }

    /// An update of this placement is written whole.
    pub fn note_update(&self, placement: &Key) {
        if let Some(updated) = &self.updated {
            updated.send_if_modified(|updated| updated.insert(placement.clone()));
        }
    }

    /// Gives taints the time that the monitor is about to write, so that the engine never takes them for old ones.
    pub fn date_taints(&mut self, event: &mut Event) {
        if let Some(untimed) = &mut self.untimed {
            untimed.date(event, Timestamp::now());
        }
    }
}
