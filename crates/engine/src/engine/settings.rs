//! The flags that bear on decisions.

use std::num::NonZeroU32;
use std::time::Duration;

use crate::moves::FreezeSettings;
use crate::policy::{Moves, Tenants};
use crate::schedule::{OutageSettings, PreemptionScope};

#[derive(Clone, Debug)]
pub struct Settings {
    pub scheduler_name: String,
    pub claimed_only: bool,
    pub max_updates_per_minute: NonZeroU32,
    pub hub_updates_per_minute: Option<NonZeroU32>,
    pub publish_scores: bool,
    pub healthy_first: bool,
    pub stable_groups: bool,
    pub record: bool,
    pub outage: OutageSettings,
    pub preemption: PreemptionScope,
    pub tenants: Tenants,
    pub spec_annotation: bool,
    pub grant_requests: bool,
    pub reserve_after: Option<Duration>,
    pub binding_grace: Duration,
    /// The defaults of the placements' `moves`.
    pub moves: Moves,
    pub freeze: FreezeSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            scheduler_name: "placewright".into(),
            claimed_only: false,
            max_updates_per_minute: const { NonZeroU32::new(60).unwrap() },
            hub_updates_per_minute: None,
            publish_scores: false,
            healthy_first: false,
            stable_groups: false,
            record: false,
            outage: OutageSettings::default(),
            preemption: PreemptionScope::default(),
            tenants: Tenants::default(),
            spec_annotation: true,
            grant_requests: true,
            reserve_after: None,
            binding_grace: Duration::ZERO,
            moves: Moves::default(),
            freeze: FreezeSettings::default(),
        }
    }
}
