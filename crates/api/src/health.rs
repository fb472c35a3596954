//! A cluster's health as OCM's hub records it: a Lease, conditions, and the taints that follow from them.

use std::time::Duration;

use jiff::Timestamp;

use super::{Condition, HEALTH_TAINTS, ManagedCluster, Taint, UNAVAILABLE_TAINT, UNREACHABLE_TAINT};

/// The type of the condition that says whether a cluster works, or that nobody knows.
pub const AVAILABLE_CONDITION: &str = "ManagedClusterConditionAvailable";
/// The Lease that a cluster's agent renews, in the hub's namespace that is named like the cluster.
pub const CLUSTER_LEASE: &str = "managed-cluster-lease";
/// On a cluster: `"true"` has the controller watch its Lease without `--monitor-clusters`.
pub const MONITORED_LABEL: &str = "placewright/monitored";
/// On a cluster that `join` has registered, until its agent first renews the Lease. Only then is it accepted, too.
pub const JOINING_TAINT: &str = "placewright/joining";

impl Taint {
    pub fn no_select(key: &str, now: Timestamp) -> Self {
        Self { key: key.into(), value: String::new(), effect: "NoSelect".into(), time_added: Some(now) }
    }
}

impl ManagedCluster {
    /// The time between the renewals of its Lease.
    pub fn lease_period(&self) -> Duration {
        let seconds = self.spec.lease_duration_seconds.filter(|seconds| *seconds > 0).unwrap_or(60);
        Duration::from_secs(seconds.unsigned_abs().into())
    }

    pub fn asks_to_be_monitored(&self) -> bool {
        self.metadata.labels.get(MONITORED_LABEL).is_some_and(|value| value == "true")
    }

    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// Changes nothing if the condition has that status and reason already.
    pub fn set_condition(&mut self, type_: &str, status: &str, reason: &str, message: &str, now: Timestamp) {
        let new = |last_transition_time| Condition {
            type_: type_.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
            last_transition_time,
            observed_generation: None,
        };
        match self.status.conditions.iter_mut().find(|condition| condition.type_ == type_) {
            Some(old) if old.status != status => *old = new(now),
            Some(old) if old.reason != reason => *old = new(old.last_transition_time),
            Some(_) => {}
            None => self.status.conditions.push(new(now)),
        }
    }

    /// Without the condition, its taints stay as they are.
    pub fn taint_by_availability(&mut self, now: Timestamp) {
        let wanted = match self.condition(AVAILABLE_CONDITION).map(|condition| condition.status.as_str()) {
            None => return,
            Some("True") => None,
            Some("False") => Some(UNAVAILABLE_TAINT),
            Some(_) => Some(UNREACHABLE_TAINT),
        };
        let taints = &mut self.spec.taints;
        taints.retain(|it| wanted == Some(&it.key) || !HEALTH_TAINTS.contains(&&*it.key));
        if let Some(key) = wanted.filter(|key| taints.iter().all(|taint| taint.key != *key)) {
            taints.push(Taint::no_select(key, now));
        }
    }
}
