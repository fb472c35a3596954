//! The flags that bear on decisions.

use std::num::NonZeroU32;
use std::time::Duration;

use crate::cache::Name;
use crate::moves::FreezeSettings;
use crate::policy::{Defaults, Moves, Tenants};
use crate::schedule::PreemptionScope;

#[derive(Clone, Debug)]
pub struct Settings {
    pub scheduler_name: String,
    pub claimed_only: bool,
    /// The Lease that this controller takes, as `namespace/name`.
    pub lease: Option<Name>,
    /// Where Applications may report on other namespaces' placements, and where their decisions are copied to.
    pub argocd_namespace: Option<String>,
    pub max_updates_per_minute: NonZeroU32,
    pub hub_updates_per_minute: Option<NonZeroU32>,
    pub publish_scores: bool,
    pub healthy_first: bool,
    pub stable_groups: bool,
    pub record: bool,
    pub unreachable_grace: Duration,
    /// In percent, like `sweep_threshold`.
    pub outage_threshold: u8,
    pub outage_recovery: Duration,
    pub sweep_threshold: u8,
    pub preemption: PreemptionScope,
    pub tenants: Tenants,
    pub spec_annotation: bool,
    pub grant_requests: bool,
    /// A setting could not be read, so a placement is granted resources only for the clusters that it replaces.
    pub only_replacements: bool,
    pub reserve_after: Option<Duration>,
    pub binding_grace: Duration,
    /// The defaults of the placements' `moves`. Without `guard`, nothing is gathered either.
    pub moves: Moves,
    pub freeze: FreezeSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            scheduler_name: "placewright".into(),
            claimed_only: false,
            lease: None,
            argocd_namespace: None,
            max_updates_per_minute: const { NonZeroU32::new(60).unwrap() },
            hub_updates_per_minute: None,
            publish_scores: false,
            healthy_first: true,
            stable_groups: false,
            record: true,
            unreachable_grace: Duration::from_secs(180),
            outage_threshold: 55,
            outage_recovery: Duration::from_secs(180),
            sweep_threshold: 20,
            preemption: PreemptionScope::default(),
            tenants: Tenants::default(),
            spec_annotation: true,
            grant_requests: true,
            only_replacements: false,
            reserve_after: None,
            binding_grace: Duration::ZERO,
            moves: Moves::default(),
            freeze: FreezeSettings::default(),
        }
    }
}

impl Settings {
    /// OCM's answers at OCM's moments.
    pub fn like_ocm() -> Self {
        let moves = Moves { guard: false, ..Moves::default() };
        Self { moves, unreachable_grace: Duration::ZERO, healthy_first: false, record: false, ..Self::default() }
    }

    pub(super) fn defaults(&self, placement: &api::Placement) -> Defaults<'_> {
        Defaults {
            max_updates_per_minute: self.max_updates_per_minute,
            publish_scores: self.publish_scores,
            moves: self.moves,
            healthy_first: self.healthy_first,
            stable_groups: self.stable_groups,
            spec_annotation: self.spec_annotation,
            grant_requests: self.grant_requests,
            limits: self.tenants.of(&placement.metadata.namespace),
            only_replacements: self.only_replacements,
            scheduler_name: &self.scheduler_name,
            hub_keeps_scores: placement.spec.sort_by.is_some(),
        }
    }
}
