//! The drains that are under way.

use api::DRAIN_TAINT;
use engine::cache::Cache;
use serde::Serialize;

#[derive(Serialize)]
pub struct Drain {
    pub cluster: String,
    /// Those that still have the cluster.
    pub placements: usize,
}

impl Drain {
    /// By cluster.
    pub fn all(cache: &Cache) -> Vec<Self> {
        let drained = cache.tainted.iter().filter(|&id| cache.taints(id).iter().any(|it| &*it.key == DRAIN_TAINT));
        let drain = |id| Self { cluster: cache.name(id).to_string(), placements: cache.info(id).publishers.len() };
        let mut drains: Vec<_> = drained.map(drain).collect();
        drains.sort_by(|a, b| a.cluster.cmp(&b.cluster));
        drains
    }
}
