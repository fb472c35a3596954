//! The brake: when most clusters in use fall silent at once, the fault is more likely the hub's.

use std::time::Duration;

use jiff::Timestamp;

use crate::cache::Cache;
use crate::clock::later;

const FEWEST_CLUSTERS: usize = 5;
const DELAY: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Brake {
    /// From then on it holds only sticky placements.
    pub until: Timestamp,
}

impl Brake {
    /// None while it is off. It follows from the hub's objects alone, so every process finds the same.
    pub fn of(cache: &Cache, threshold_percent: u8) -> Option<Self> {
        if cache.unhealthy.is_empty() || cache.unhealthy.len() + cache.recovering.len() < FEWEST_CLUSTERS {
            return None;
        }
        let in_decisions = || cache.present.iter().filter(|&cluster| cache.usage.counts()[cluster] > 0);
        let changes: Vec<_> = in_decisions().filter_map(|cluster| cache.health_changed(cluster)).collect();
        let is_widespread = changes.len() >= FEWEST_CLUSTERS
            && changes.len() * 100 > in_decisions().count() * usize::from(threshold_percent);
        changes.into_iter().max().filter(|_| is_widespread).map(|last| Self { until: later(last, DELAY) })
    }
}
