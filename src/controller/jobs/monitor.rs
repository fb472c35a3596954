//! Does the part of OCM's hub that failover depends on: from Leases to conditions, and from those to taints.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use api::{AVAILABLE_CONDITION, CLUSTER_LEASE, JOINED_CONDITION, Kind, ManagedCluster};
use engine::Key;
use futures::FutureExt;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Interval, MissedTickBehavior, interval, timeout};

use super::mirror::{Changed, Mirror};
use super::runner::{Job, Work};
use super::writer::Writer;
use crate::controller::kinds::collection;
use crate::hub::{Collection, Failure};

const API: &str = "/apis/coordination.k8s.io/v1";
const MISSED_PERIODS: u64 = 5;
const RENEWED: &str = "LeaseRenewed";

#[derive(Deserialize)]
struct Lease {
    #[serde(default)]
    spec: Renewal,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Renewal {
    /// Only compared, since it is by the agent's clock.
    renew_time: Option<String>,
    lease_duration_seconds: Option<i32>,
}

struct Heartbeat {
    /// By [`Monitor::watched_seconds`].
    at: u64,
    /// Otherwise the Lease was only found, and may be long dead.
    is_renewal: bool,
}

pub struct Monitor {
    writer: Writer,
    clusters: Mirror<ManagedCluster>,
    leases: Mirror<Renewal>,
    heartbeats: HashMap<Key, Heartbeat>,
    /// The clock of the Leases. It stands still while their watch is down or this process is frozen.
    watched_seconds: u64,
    ticks: Interval,
}

impl Monitor {
    pub fn new(writer: Writer) -> Self {
        let field_selector = Some(format!("metadata.name={CLUSTER_LEASE}"));
        let leases = Collection { path: format!("{API}/leases"), field_selector };
        let mut ticks = interval(Duration::from_secs(1));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            clusters: Mirror::new(&writer.hub, collection(Kind::ManagedCluster), std::convert::identity),
            leases: Mirror::new(&writer.hub, leases, |lease: Lease| lease.spec),
            heartbeats: HashMap::new(),
            watched_seconds: 0,
            ticks,
            writer,
        }
    }

    fn hear(&mut self, changed: Changed<Renewal>, is_renewal: bool) -> Vec<Key> {
        let mut clusters = Vec::new();
        for (lease, _) in changed {
            let cluster = Key::new("", &lease.namespace);
            if self.leases.has(&lease) {
                self.heartbeats.insert(cluster.clone(), Heartbeat { at: self.watched_seconds, is_renewal });
            }
            clusters.push(cluster);
        }
        clusters
    }

    /// Gives the clusters that have fallen silent.
    fn tick(&mut self) -> Vec<Key> {
        self.watched_seconds += u64::from(self.leases.is_alive());
        let is_news =
            |cluster: &ManagedCluster| cluster.condition(AVAILABLE_CONDITION).is_none_or(|it| it.status != "Unknown");
        let fallen = self.clusters.iter().filter(|(key, cluster)| is_news(cluster) && self.is_silent(key, cluster));
        fallen.map(|(key, _)| key.clone()).collect()
    }

    fn is_silent(&self, key: &Key, cluster: &ManagedCluster) -> bool {
        let Some(silence) = self.heartbeats.get(key).map(|heard| self.watched_seconds - heard.at) else { return false };
        // An agent learns of a shorter period only at its next renewal, for which it gets two of its own.
        let promised = || self.leases.get(&Key::new(&key.name, CLUSTER_LEASE))?.lease_duration_seconds;
        silence > MISSED_PERIODS * cluster.lease_period().as_secs()
            && silence > 2 * u64::try_from(promised().unwrap_or(0)).unwrap_or(0)
    }

    /// Sets the conditions that the Lease calls for. Says whether that declares the cluster lost.
    fn judge(&mut self, key: &Key, cluster: &mut ManagedCluster, now: Timestamp) -> bool {
        // A profile's health stands for an imported cluster's.
        if cluster.metadata.labels.contains_key(api::IMPORTED_LABEL) {
            self.heartbeats.remove(key);
            return false;
        }
        let available = cluster.condition(AVAILABLE_CONDITION);
        // It has had the Lease, even if that is gone.
        if available.is_some_and(|it| it.reason == RENEWED) {
            self.heartbeats.entry(key.clone()).or_insert(Heartbeat { at: self.watched_seconds, is_renewal: false });
        }
        if self.is_silent(key, cluster) {
            let was_known = available.is_none_or(|it| it.status != "Unknown");
            if was_known {
                let message = format!("The agent has not renewed its Lease for {MISSED_PERIODS} periods");
                cluster.set_condition(AVAILABLE_CONDITION, "Unknown", "LeaseExpired", &message, now);
            }
            return was_known;
        }
        if self.heartbeats.get(key).is_some_and(|heard| heard.is_renewal) {
            let taints = cluster.spec.taints.extract_if(.., |taint| taint.key == api::JOINING_TAINT);
            cluster.spec.hub_accepts_client |= taints.count() > 0;
            cluster.set_condition(JOINED_CONDITION, "True", RENEWED, "The agent has reached the hub", now);
            cluster.set_condition(AVAILABLE_CONDITION, "True", RENEWED, "The agent renews its Lease", now);
        }
        false
    }
}

impl Job for Monitor {
    async fn observe(&mut self) -> Vec<Key> {
        let was_listed = self.leases.is_listed();
        tokio::select! {
            changed = self.leases.changed() => self.hear(changed, was_listed),
            changed = self.clusters.changed() => changed.into_iter().map(|(key, _)| key).collect(),
            _ = self.ticks.tick() => self.tick(),
        }
    }

    fn is_ready(&self) -> bool {
        self.clusters.is_listed()
    }

    fn work(&mut self, key: &Key) -> Option<Work> {
        let lease = self.leases.get(&Key::new(&key.name, CLUSTER_LEASE)).cloned();
        let Some(found) = self.clusters.get(key).cloned() else {
            match lease {
                Some(_) => self.heartbeats.get_mut(key).into_iter().for_each(|heard| heard.is_renewal = false),
                None => drop(self.heartbeats.remove(key)),
            }
            return None;
        };
        let (mut wanted, now) = (found.clone(), Timestamp::now());
        let is_lost = self.judge(key, &mut wanted, now);
        wanted.taint_by_availability(now);
        wanted.spec.taints.iter_mut().for_each(|taint| _ = taint.time_added.get_or_insert(now));
        let writer = self.writer.clone();
        (wanted != found).then(|| {
            async move {
                if is_lost {
                    confirm_silence(&writer, &found, lease).await?;
                }
                write(&writer, &found, &wanted).await
            }
            .boxed()
        })
    }

    /// If we can't reach the hub, the agent may not have either. So its time starts again.
    fn finished(&mut self, key: &Key, result: &Result<()>) {
        let failure = result.as_ref().err().and_then(|error| error.downcast_ref::<Failure>());
        let was_silent = self.clusters.get(key).is_some_and(|cluster| self.is_silent(key, cluster));
        if was_silent && failure.is_some_and(|failure| failure.status.is_none()) {
            self.heartbeats.insert(key.clone(), Heartbeat { at: self.watched_seconds, is_renewal: false });
        }
    }
}

/// A watch can be dead for a while before that shows, so the hub is asked once more.
async fn confirm_silence(writer: &Writer, cluster: &ManagedCluster, seen: Option<Renewal>) -> Result<()> {
    let name = &cluster.metadata.name;
    let leases = format!("{API}/namespaces/{name}/leases");
    let lease = timeout(cluster.lease_period(), writer.get::<Lease>(&leases, CLUSTER_LEASE)).await;
    let lease = lease.map_err(|_| Failure::unanswered(format!("can't get the Lease of {name} in time")))??;
    ensure!(lease.map(|lease| lease.spec) == seen, "the watch of Leases has missed a renewal by {name}");
    Ok(())
}

async fn write(writer: &Writer, found: &ManagedCluster, wanted: &ManagedCluster) -> Result<()> {
    let path = format!("{}/{}", collection(Kind::ManagedCluster).path, found.metadata.name);
    let available = wanted.condition(AVAILABLE_CONDITION).map(|it| it.status.as_str());
    let spec = json!({"hubAcceptsClient": wanted.spec.hub_accepts_client, "taints": wanted.spec.taints});
    let mut patches = [
        (found.status != wanted.status)
            .then(|| ("/status", json!({"status": {"conditions": wanted.status.conditions}}))),
        (found.spec != wanted.spec).then(|| ("", json!({"spec": spec}))),
    ];
    // So whoever waits for the condition finds the taints gone.
    if available == Some("True") {
        patches.reverse();
    }
    let mut version = found.metadata.resource_version.clone();
    for (subresource, patch) in patches.into_iter().flatten() {
        version = writer.patch(&format!("{path}{subresource}"), &version, patch).await?;
    }
    if found.status != wanted.status {
        tracing::info!(cluster = found.metadata.name, available, "its availability has changed");
    }
    Ok(())
}
