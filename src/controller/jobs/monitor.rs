//! Does the part of OCM's hub that failover depends on: from Leases to conditions, and from those to taints.

use std::collections::HashMap;
use std::convert::identity;
use std::future::ready;
use std::time::Duration;

use api::{AVAILABLE_CONDITION, CLUSTER_LEASE, JOINED_CONDITION, Kind, ManagedCluster};
use engine::Key;
use futures::stream::{StreamExt, iter, poll_fn, select_all};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::Api;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::{MissedTickBehavior, interval, timeout};

use super::mirror::{Changed, Mirror, keys};
use super::runner;
use crate::controller::kinds::collection;
use crate::hub::{Client, Collection, Failure, dynamic_api, find, patch_at, resource_of};

const MISSED_PERIODS: u64 = 5;
const RENEWED: &str = "LeaseRenewed";

#[derive(Clone, PartialEq)]
struct Renewal {
    /// Only compared, since it is by the agent's clock.
    time: Option<MicroTime>,
    promised_seconds: Option<i32>,
}

impl From<Lease> for Renewal {
    fn from(lease: Lease) -> Self {
        let spec = lease.spec.unwrap_or_default();
        Self { time: spec.renew_time, promised_seconds: spec.lease_duration_seconds }
    }
}

struct Heartbeat {
    /// By [`Monitor::watched_seconds`].
    at: u64,
    /// Otherwise the Lease was only found, and may be long dead.
    is_renewal: bool,
}

struct Monitor {
    clusters: Mirror<ManagedCluster>,
    leases: Mirror<Renewal>,
    were_leases_listed: bool,
    /// By the cluster's name.
    heartbeats: HashMap<String, Heartbeat>,
    /// The clock of the Leases. It stands still while their watch is down or this process is frozen.
    watched_seconds: u64,
}

/// Without `all`, only for the clusters that have the label.
pub async fn run(hub: &Client, apis: &kube::Client, all: bool) {
    let leases = Collection::of::<Lease>(None, Some(format!("metadata.name={CLUSTER_LEASE}")));
    let (leases, lease_changes) = Mirror::new::<Lease>(hub, leases, Renewal::from);
    let label_selector = (!all).then(|| format!("{}=true", api::MONITORED_LABEL));
    let (clusters, mut cluster_changes) =
        Mirror::new(hub, Collection { label_selector, ..collection(Kind::ManagedCluster) }, identity);
    // A hub with no cluster to monitor needs no right to read the Leases.
    let first = cluster_changes.by_ref().skip_while(|changed| ready(changed.is_empty())).next().await;
    let cluster_changes = iter(first).chain(cluster_changes);
    let (were_leases_listed, heartbeats, watched_seconds) = Default::default();
    let monitor =
        &Mutex::new(Monitor { clusters: clusters.clone(), leases, were_leases_listed, heartbeats, watched_seconds });
    let mut ticks = interval(Duration::from_secs(1));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let triggers = select_all([
        lease_changes.map(|changed| monitor.lock().hear(changed)).boxed(),
        cluster_changes.map(keys).boxed(),
        poll_fn(|context| ticks.poll_tick(context).map(|_| Some(monitor.lock().tick()))).boxed(),
    ]);
    let triggers = triggers.inspect(|changed| changed.iter().for_each(|key| monitor.lock().forget_if_absent(key)));
    runner::run(&clusters, triggers, |cluster| reconcile(monitor, apis, cluster)).await;
}

impl Monitor {
    fn lease_of(&self, cluster: &str) -> Option<Renewal> {
        self.leases.get(&Key::new(cluster, CLUSTER_LEASE))
    }

    fn start_time_of(&mut self, cluster: &str, is_renewal: bool) {
        self.heartbeats.insert(cluster.into(), Heartbeat { at: self.watched_seconds, is_renewal });
    }

    fn hear(&mut self, changed: Changed<Renewal>) -> Vec<Key> {
        let is_renewal = std::mem::replace(&mut self.were_leases_listed, self.leases.is_listed());
        for (lease, _) in &changed {
            if self.leases.has(lease) {
                self.start_time_of(&lease.namespace, is_renewal);
            }
        }
        changed.iter().map(|(lease, _)| Key::new("", &lease.namespace)).collect()
    }

    /// A cluster that gets this name later has shown no sign of life.
    fn forget_if_absent(&mut self, cluster: &Key) {
        if self.clusters.is_listed() && !self.clusters.has(cluster) {
            match self.lease_of(&cluster.name) {
                Some(_) => {
                    self.heartbeats.get_mut(&*cluster.name).into_iter().for_each(|heard| heard.is_renewal = false)
                }
                None => drop(self.heartbeats.remove(&*cluster.name)),
            }
        }
    }

    /// Gives the clusters that have fallen silent.
    fn tick(&mut self) -> Vec<Key> {
        self.watched_seconds += u64::from(self.leases.is_alive());
        self.clusters.keys_where(|cluster| is_known(cluster) && self.is_silent(cluster))
    }

    fn is_silent(&self, cluster: &ManagedCluster) -> bool {
        let name = &cluster.metadata.name;
        let Some(silence) = self.heartbeats.get(name).map(|heard| self.watched_seconds - heard.at) else {
            return false;
        };
        // An agent learns of a shorter period only at its next renewal, for which it gets two of its own.
        let promised = || self.lease_of(name)?.promised_seconds;
        silence > MISSED_PERIODS * cluster.lease_period().as_secs()
            && silence > 2 * u64::try_from(promised().unwrap_or(0)).unwrap_or(0)
    }

    /// Sets the conditions that the Lease calls for. Says whether that declares the cluster lost.
    fn judge(&mut self, cluster: &mut ManagedCluster, now: Timestamp) -> bool {
        let name = &cluster.metadata.name;
        // A profile's health stands for an imported cluster's.
        if cluster.metadata.labels.contains_key(api::IMPORTED_LABEL) {
            self.heartbeats.remove(name);
            return false;
        }
        // It has had the Lease or should have it, even if that is missing, as after a restore.
        let has_renewed = cluster.condition(AVAILABLE_CONDITION).is_some_and(|it| it.reason == RENEWED);
        if (has_renewed || cluster.asks_to_be_monitored()) && !self.heartbeats.contains_key(name) {
            self.start_time_of(name, false);
        }
        if self.is_silent(cluster) {
            let was_known = is_known(cluster);
            if was_known {
                let message = format!("The agent has not renewed its Lease for {MISSED_PERIODS} periods");
                cluster.set_condition(AVAILABLE_CONDITION, "Unknown", "LeaseExpired", &message, now);
            }
            return was_known;
        }
        if self.heartbeats.get(name).is_some_and(|heard| heard.is_renewal) {
            let taints = cluster.spec.taints.extract_if(.., |taint| taint.key == api::JOINING_TAINT);
            cluster.spec.hub_accepts_client |= taints.count() > 0;
            cluster.set_condition(JOINED_CONDITION, "True", RENEWED, "The agent has reached the hub", now);
            // Only others set False, and they know something that a Lease doesn't tell.
            if cluster.condition(AVAILABLE_CONDITION).is_none_or(|it| it.status != "False") {
                cluster.set_condition(AVAILABLE_CONDITION, "True", RENEWED, "The agent renews its Lease", now);
            }
        }
        false
    }

    /// If we can't reach the hub, the agent may not have either. So its time starts again.
    fn note_failure(&mut self, cluster: &ManagedCluster, failure: &Failure) {
        if failure.status.is_none() && self.is_silent(cluster) {
            self.start_time_of(&cluster.metadata.name, false);
        }
    }
}

fn is_known(cluster: &ManagedCluster) -> bool {
    cluster.condition(AVAILABLE_CONDITION).is_none_or(|it| it.status != "Unknown")
}

async fn reconcile(monitor: &Mutex<Monitor>, apis: &kube::Client, key: Key) -> Result<(), Failure> {
    let Some(found) = monitor.lock().clusters.get(&key) else { return Ok(()) };
    let (mut wanted, now) = (found.clone(), Timestamp::now());
    let is_lost = monitor.lock().judge(&mut wanted, now);
    wanted.taint_by_availability(now);
    wanted.spec.taints.iter_mut().for_each(|taint| _ = taint.time_added.get_or_insert(now));
    let seen = monitor.lock().lease_of(&key.name);
    let note_failure = |failure: &Failure| monitor.lock().note_failure(&found, failure);
    // A watch can be dead for a while before that shows, so the hub is asked once more.
    if is_lost && read_lease(apis, &found).await.inspect_err(note_failure)? != seen {
        return Err(Failure::unanswered(format!("the watch of Leases has missed a renewal by {key}")));
    }
    write(apis, &found, &wanted).await.inspect_err(note_failure)
}

async fn read_lease(apis: &kube::Client, cluster: &ManagedCluster) -> Result<Option<Renewal>, Failure> {
    let name = &cluster.metadata.name;
    let lease =
        timeout(cluster.lease_period(), find(&Api::<Lease>::namespaced(apis.clone(), name), CLUSTER_LEASE)).await;
    Ok(lease.map_err(|_| Failure::unanswered(format!("can't get the Lease of {name} in time")))??.map(Renewal::from))
}

/// The condition goes first. A returning cluster must be recovering before its taint goes, or the outage brake would
/// miss it for a moment, and let the clusters that are still silent go.
fn patches(found: &ManagedCluster, wanted: &ManagedCluster) -> impl Iterator<Item = serde_json::Value> + use<> {
    // The chart's admission policy refuses any other change of `hubAcceptsClient`, even from absent to false.
    let spec = || match wanted.spec.hub_accepts_client && !found.spec.hub_accepts_client {
        true => json!({"hubAcceptsClient": true, "taints": wanted.spec.taints}),
        false => json!({"taints": wanted.spec.taints}),
    };
    let mut patches = [
        (found.status != wanted.status).then(|| json!({"status": {"conditions": wanted.status.conditions}})),
        (found.spec != wanted.spec).then(|| json!({"spec": spec()})),
    ];
    // `join` waits for the condition, and must then find the cluster open.
    let is_joining = |cluster: &ManagedCluster| cluster.spec.taints.iter().any(|it| it.key == api::JOINING_TAINT);
    if is_joining(found) && !is_joining(wanted) {
        patches.reverse();
    }
    patches.into_iter().flatten()
}

async fn write(apis: &kube::Client, found: &ManagedCluster, wanted: &ManagedCluster) -> Result<(), Failure> {
    let available = wanted.condition(AVAILABLE_CONDITION).map(|it| it.status.as_str());
    let mut version = found.metadata.resource_version.clone();
    for patch in patches(found, wanted) {
        let clusters = dynamic_api(apis, &resource_of(Kind::ManagedCluster), "");
        version = patch_at(&clusters, &found.metadata.name, &version, patch).await?;
    }
    if found.status != wanted.status {
        tracing::info!(cluster = found.metadata.name, available, "its availability has changed");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts_written_to_clear(taint: &str) -> Vec<&'static str> {
        let taints = json!([{"key": taint, "effect": "NoSelect"}]);
        let cluster = json!({"metadata": {"name": "north"}, "spec": {"taints": taints}});
        let found: ManagedCluster = serde_json::from_value(cluster).unwrap();
        let mut wanted = found.clone();
        wanted.spec.taints.clear();
        wanted.set_condition(AVAILABLE_CONDITION, "True", RENEWED, "", Timestamp::UNIX_EPOCH);
        patches(&found, &wanted).map(|patch| if patch.get("spec").is_some() { "spec" } else { "status" }).collect()
    }

    #[test]
    fn a_returning_cluster_is_recovering_before_its_taint_goes() {
        assert_eq!(parts_written_to_clear("cluster.open-cluster-management.io/unreachable"), ["status", "spec"]);
    }

    #[test]
    fn a_joining_cluster_is_open_before_it_is_available() {
        assert_eq!(parts_written_to_clear(api::JOINING_TAINT), ["spec", "status"]);
    }
}
