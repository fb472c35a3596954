//! Which clusters are unhealthy or recovering, and since when.

use std::time::Duration;

use jiff::Timestamp;

use super::{Cache, Cluster, ClusterId, Name, Taint};
use crate::clock::later;

/// The waits that the cache's own indexes depend on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// For a silent cluster.
    pub grace: Duration,
    pub recovery: Duration,
    /// When this process last listed the scores. Their agents may have been cut off until then.
    pub connected: Timestamp,
}

impl Cache {
    /// The clusters in decisions whose death nobody would notice.
    pub fn unmonitored(&self) -> impl Iterator<Item = &Name> {
        let in_use = self.present.iter().map(|id| self.info(id)).filter(|info| !info.publishers.is_empty());
        let is_unmonitored = |cluster: &Cluster| !cluster.is_monitored && cluster.health_taint().is_none();
        in_use.filter(move |info| info.cluster.as_deref().is_some_and(is_unmonitored)).map(|info| &info.name)
    }

    /// Comes after each change of the cluster, and when its recovery ends.
    pub fn refresh_health(&mut self, id: ClusterId, now: Timestamp) {
        let is_unhealthy = self.cluster(id).and_then(Cluster::health_taint).is_some();
        self.unhealthy.set(id, is_unhealthy);
        self.clusters[id].seen_unhealthy = self.clusters[id].seen_unhealthy.or(Some(now)).filter(|_| is_unhealthy);
        self.recovering.set(id, self.recovery_end(id).is_some_and(|end| now < end));
    }

    pub fn recovery_end(&self, id: ClusterId) -> Option<Timestamp> {
        let since = self.cluster(id)?.available_since.filter(|_| !self.timing.recovery.is_zero())?;
        Some(later(since, self.timing.recovery))
    }

    /// A health taint without `timeAdded` counts from when it was first seen.
    pub fn tainted_since(&self, id: ClusterId, taint: &Taint) -> Timestamp {
        taint.added.or(self.clusters[id].seen_unhealthy).unwrap_or_default()
    }

    /// When an unhealthy cluster fell silent, or a recovering one came back. None for all others.
    pub fn health_changed(&self, id: ClusterId) -> Option<Timestamp> {
        let cluster = self.cluster(id)?;
        let recovered = cluster.available_since.filter(|_| self.recovering.contains(id));
        cluster.health_taint().map(|taint| self.tainted_since(id, taint)).or(recovered)
    }
}
