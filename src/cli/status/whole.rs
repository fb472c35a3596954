//! What concerns the whole hub.

use api::DRAIN_TAINT;
use engine::Engine;
use serde::Serialize;

use crate::cli::frozen::Frozen;
use crate::cli::source::Loaded;
use crate::settings::Values;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Whole {
    /// Absent for files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leader: Option<Leader>,
    pub settings: Values,
    pub paused: bool,
    pub outage_brake: bool,
    pub freeze: Frozen,
    pub drains: Vec<Drain>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", tag = "state")]
pub enum Leader {
    Running {
        identity: String,
        namespace: String,
    },
    Stopped {
        namespace: String,
    },
    /// It takes no Lease, or is not Placewright.
    Unknown,
}

#[derive(Serialize)]
pub struct Drain {
    pub cluster: String,
    /// Those that still have the cluster.
    pub placements: usize,
}

impl Whole {
    pub fn new(Loaded { settings, controller, now, .. }: &Loaded, engine: &Engine, reads_hub: bool) -> Self {
        let leader = match controller.as_ref().and_then(|it| Some((it, it.announcement.as_ref()?))) {
            Some((it, says)) if it.is_alive => {
                Leader::Running { identity: says.holder.clone(), namespace: it.namespace.clone() }
            }
            Some((it, _)) => Leader::Stopped { namespace: it.namespace.clone() },
            None => Leader::Unknown,
        };
        let cache = engine.cache();
        let drained = cache.tainted.iter().filter(|&id| cache.taints(id).iter().any(|it| &*it.key == DRAIN_TAINT));
        let drain = |id| Drain { cluster: cache.name(id).to_string(), placements: cache.info(id).publishers.len() };
        let mut drains: Vec<_> = drained.map(drain).collect();
        drains.sort_by(|a, b| a.cluster.cmp(&b.cluster));
        Self {
            leader: reads_hub.then_some(leader),
            settings: settings.values.clone(),
            paused: settings.paused,
            outage_brake: engine.outage_brake(),
            freeze: Frozen::of(&settings.engine.freeze, *now),
            drains,
        }
    }
}
