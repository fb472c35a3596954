//! What concerns the whole hub.

use engine::Engine;
use engine::cache::Name;
use plan::status::{Approvals, Drain, Frozen, Readiness};
use serde::Serialize;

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
    /// The clusters in decisions whose death nobody would notice. Files have no status to tell by.
    pub unmonitored: Vec<Name>,
    pub freeze: Frozen,
    pub awaiting_approval: Approvals,
    pub drains: Vec<Drain>,
    pub readiness: Readiness,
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

impl Whole {
    pub fn new(
        Loaded { settings, controller, now, .. }: &Loaded,
        engine: &Engine,
        awaiting_approval: Approvals,
        reads_hub: bool,
    ) -> Self {
        let leader = match controller.as_ref().and_then(|it| Some((it, it.announcement.as_ref()?))) {
            Some((it, says)) if it.is_alive => {
                Leader::Running { identity: says.holder.clone(), namespace: it.namespace.clone() }
            }
            Some((it, _)) => Leader::Stopped { namespace: it.namespace.clone() },
            None => Leader::Unknown,
        };
        Self {
            leader: reads_hub.then_some(leader),
            settings: settings.values.clone(),
            paused: settings.paused,
            outage_brake: engine.outage_brake(),
            unmonitored: if reads_hub { plan::notes::unmonitored_clusters(engine) } else { Vec::new() },
            freeze: Frozen::of(&settings.engine.freeze, *now),
            awaiting_approval,
            drains: Drain::all(engine.cache()),
            readiness: Readiness::of(engine),
        }
    }
}
