//! The score agent: it runs in a managed cluster and tells the hub how much room is free there.
//!
//! `follow` feeds Nodes and Pods to the `ledger`, and `keep` writes what that yields to the `hub` when the `pacer`
//! says so. The ledger and the pacer have no I/O and no clock. Beside that, it keeps its `lease` and its `token` alive.

pub mod follow;
mod hub;
mod keep;
mod lease;
pub mod ledger;
pub mod objects;
mod pacer;
mod probes;
mod requests;
mod rotation;
mod scale;
pub mod token;

use std::future::pending;
use std::path::PathBuf;

use anyhow::Context;
use api::ScoreItem;
use tokio::net::TcpListener;
use tokio::sync::watch;

use self::follow::follow;
use self::hub::server_version;
pub use self::hub::{Hub, SCORE_NAME};
use self::keep::Keeper;
use self::ledger::{Ledger, Size};
pub use self::pacer::Pace;
pub use self::scale::Scale;
use self::token::Renewal;
use crate::hub::Client;

pub struct Agent {
    pub managed: Client,
    pub hub: Hub,
    pub hub_kubeconfig: PathBuf,
    pub scales: Vec<Scale>,
    pub pace: Pace,
    pub report_status: bool,
    pub renewal: Option<Renewal>,
    pub probes: Option<TcpListener>,
}

impl Agent {
    /// Runs until it is dropped. Either cluster's failures are logged and retried.
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { managed, hub, hub_kubeconfig, scales, pace, report_status, renewal, probes } = self;
        let ledger = watch::Sender::new(Ledger::new(scales));
        let keeper = |what| Keeper { what, pace, rng: crate::random::rng(), good_until: watch::Sender::new(None) };
        let (scores, status) = (keeper("the scores"), report_status.then(|| keeper("the cluster's status")));
        let good_until = status.iter().chain([&scores]).map(|keeper| keeper.good_until.subscribe()).collect();

        // Each object has its own pace, so a missing ManagedCluster can't hold up the scores.
        let write_scores = async |scores: &Vec<ScoreItem>| hub.write_scores(scores, pace.valid_for).await;
        let write_status = async |size: &Size| {
            let version = server_version(&managed).await.context("reading the managed cluster's version")?;
            hub.write_status(size, &version).await
        };
        let status = status.map(|status| status.keep(ledger.subscribe(), Ledger::size, write_status));
        let lease = report_status.then(|| lease::keep(&hub, &managed, scores.good_until.subscribe()));
        let renewal = renewal.as_ref().map(|renewal| renewal.keep(&hub.client, &managed));
        let probes = probes.map(|listener| probes::serve(listener, good_until));

        tokio::select! {
            never = follow(&managed, |change| ledger.send_modify(|ledger| ledger.change_nodes(change))) => match never {},
            never = follow(&managed, |change| ledger.send_modify(|ledger| ledger.change_pods(change))) => match never {},
            () = scores.keep(ledger.subscribe(), Ledger::scores, write_scores) => Ok(()),
            () = if_enabled(status) => Ok(()),
            never = rotation::follow(&hub_kubeconfig, &hub.client) => match never {},
            never = if_enabled(lease) => match never {},
            never = if_enabled(renewal) => match never {},
            result = if_enabled(probes) => result.context("serving the probes"),
        }
    }
}

async fn if_enabled<T>(task: Option<impl Future<Output = T>>) -> T {
    match task {
        Some(task) => task.await,
        None => pending().await,
    }
}
