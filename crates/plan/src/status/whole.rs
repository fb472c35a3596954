//! What concerns the whole hub.

use std::collections::{BTreeMap, BTreeSet};

use engine::cache::Name;
use engine::{Engine, Settings};
use jiff::Timestamp;
use serde::Serialize;

use super::approvals::Approvals;
use super::drains::Drain;
use super::frozen::Frozen;
use super::readiness::Readiness;
use crate::notes::unmonitored_clusters;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Whole {
    #[serde(flatten)]
    pub controller: Controller,
    /// The clusters that are unreachable or unavailable.
    pub unhealthy: BTreeSet<Name>,
    pub outage_brake: bool,
    /// The clusters in decisions whose death nobody would notice. Files have no status to tell by.
    pub unmonitored: Vec<Name>,
    pub freeze: Frozen,
    pub awaiting_approval: Approvals,
    pub drains: Vec<Drain>,
    pub readiness: Readiness,
}

/// What the hub's objects don't tell.
#[derive(Serialize)]
pub struct Controller {
    /// Absent for files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leader: Option<Leader>,
    pub settings: BTreeMap<String, String>,
    pub paused: bool,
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
        controller: Controller,
        settings: &Settings,
        engine: &Engine,
        awaiting_approval: Approvals,
        now: Timestamp,
    ) -> Self {
        let cache = engine.cache();
        Self {
            unhealthy: cache.unhealthy.and(&cache.present).iter().map(|id| cache.name(id).clone()).collect(),
            outage_brake: engine.outage_brake(),
            unmonitored: if controller.leader.is_some() { unmonitored_clusters(engine) } else { Vec::new() },
            freeze: Frozen::of(&settings.freeze, now),
            drains: Drain::all(cache),
            readiness: Readiness::of(engine),
            controller,
            awaiting_approval,
        }
    }
}

impl Controller {
    /// Who leads, and with which profile.
    pub fn sentence(&self) -> String {
        let leader = match &self.leader {
            Some(Leader::Running { identity, namespace }) => {
                format!("Leader: {namespace}/{}. ", identity.rsplit_once('_').map_or(identity.as_str(), |(pod, _)| pod))
            }
            Some(Leader::Unknown) => "Leader: unknown. ".into(),
            Some(Leader::Stopped { .. }) | None => String::new(),
        };
        format!("{leader}Profile: {}.", self.settings.get("profile").map_or("", String::as_str))
    }
}
