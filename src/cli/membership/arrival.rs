//! Tells from the hub's objects whether a cluster's agent has arrived, and waits for that.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use api::{AddOnPlacementScore, ManagedCluster};
use indicatif::{ProgressBar, ProgressFinish};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use kube::Api;

use super::credentials::find_account;
use super::find_cluster;
use crate::agent::SCORE_NAME;
use crate::cli::running::Running;
use crate::cli::session::Session;

const POLL: Duration = Duration::from_millis(500);
const AGENT_ADVICE: &str = "Look at the pod of the Deployment placewright/placewright-agent in the cluster. It may \
                            need another --image, or --hub-server";

pub fn has_working_agent(hub: &Session, cluster: &ManagedCluster) -> Result<bool> {
    Ok(is_available(cluster) && has_renewed_lease(hub, &cluster.metadata.name)?)
}

fn is_available(cluster: &ManagedCluster) -> bool {
    cluster.condition(api::AVAILABLE_CONDITION).is_some_and(|condition| condition.status == "True")
}

/// A renewal from before the ServiceAccount was made doesn't count: it was restored, or its token was revoked.
fn has_renewed_lease(hub: &Session, name: &str) -> Result<bool> {
    let lease = hub.find(&Api::<Lease>::namespaced(hub.apis.clone(), name), api::CLUSTER_LEASE)?;
    let renewed = lease.and_then(|lease| lease.spec?.renew_time);
    let created = find_account(hub, name)?.and_then(|account| account.metadata.creation_timestamp);
    Ok(renewed.zip(created).is_some_and(|(renewed, created)| renewed.0 >= created.0))
}

/// A controller that can't be found counts as running.
pub fn is_controller_paused(hub: &Session) -> bool {
    Running::find(hub, None, None)
        .is_ok_and(|mut running| running.read_config_map(hub).is_ok() && running.layers().effective.paused)
}

/// Waits for the agent's reports, and unless the controller is paused, for it to notice them.
pub fn wait(hub: &Session, name: &str, timeout: Duration, is_paused: bool) -> Result<()> {
    // It draws nothing unless standard error is a terminal.
    let progress = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(Duration::from_millis(120));
    let started = Instant::now();
    loop {
        let (awaited, advice) = match missing(hub, name, is_paused) {
            Ok(None) => return Ok(()),
            Ok(Some((awaited, advice))) => (awaited, advice.to_owned()),
            Err(error) => ("the hub", format!("{error:#}")),
        };
        if started.elapsed() >= timeout {
            bail!("waited in vain for {awaited}. {advice}\nNothing is undone, and `join {name}` can be run again");
        }
        progress.set_message(format!("Waiting for {awaited} ({} s)", started.elapsed().as_secs()));
        sleep(POLL);
    }
}

/// What the cluster has yet to do, and where to look if it doesn't.
fn missing(hub: &Session, name: &str, is_paused: bool) -> Result<Option<(&'static str, &'static str)>> {
    let scores: Option<AddOnPlacementScore> = hub.get(name, SCORE_NAME)?;
    if scores.and_then(|scores| scores.status.valid_until) < Some(Timestamp::now()) {
        return Ok(Some(("the first scores", AGENT_ADVICE)));
    }
    if !has_renewed_lease(hub, name)? {
        return Ok(Some(("the agent's Lease", AGENT_ADVICE)));
    }
    let Some(cluster) = find_cluster(hub, name)?.filter(|it| !it.status.version.kubernetes.is_empty()) else {
        return Ok(Some(("the cluster's status", AGENT_ADVICE)));
    };
    let advice = "The agent reports, but no controller has marked the cluster available: see `placewright status`";
    Ok((!is_paused && !is_available(&cluster)).then_some(("the controller to notice the agent", advice)))
}
