//! What scheduling reads of a ManagedCluster.

use std::collections::BTreeMap;

use api::Amount;
use jiff::Timestamp;

use super::Name;
use crate::select::Properties;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    NoSelect,
    NoSelectIfNew,
    PreferNoSelect,
}

impl Effect {
    pub fn parse(word: &str) -> Option<Self> {
        [Self::NoSelect, Self::NoSelectIfNew, Self::PreferNoSelect].into_iter().find(|effect| effect.name() == word)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NoSelect => "NoSelect",
            Self::NoSelectIfNew => "NoSelectIfNew",
            Self::PreferNoSelect => "PreferNoSelect",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Taint {
    pub key: Name,
    pub value: String,
    pub effect: Effect,
    pub added: Option<Timestamp>,
}

impl Taint {
    pub fn is_drain(&self) -> bool {
        &*self.key == api::DRAIN_TAINT && self.effect == Effect::NoSelectIfNew
    }

    /// Whether it says that the cluster is unreachable or unavailable.
    pub fn is_health(&self) -> bool {
        api::HEALTH_TAINTS.contains(&&*self.key)
    }
}

/// A resource that a built-in prioritizer ranks by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    Cpu,
    Memory,
}

impl Measure {
    pub const ALL: [Self; 2] = [Self::Cpu, Self::Memory];

    fn resource(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
        }
    }
}

/// Two of these are equal if no decision could tell them apart without CEL.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cluster {
    pub properties: Properties,
    pub taints: Vec<Taint>,
    pub allocatable: BTreeMap<String, Amount>,
    /// By [`Measure`]: what is allocatable, if the capacity is reported too.
    pub measures: [Option<f64>; 2],
    pub deleting: bool,
    /// Its `hubAcceptsClient`.
    pub accepted: bool,
    /// It has asked to join, and has not joined yet.
    pub pending: bool,
    /// Something has said whether it is available.
    pub is_monitored: bool,
    /// When it last became available, if it is.
    pub available_since: Option<Timestamp>,
}

impl Cluster {
    pub fn health_taint(&self) -> Option<&Taint> {
        self.taints.iter().find(|taint| taint.is_health())
    }
}

impl From<api::ManagedCluster> for Cluster {
    fn from(wire: api::ManagedCluster) -> Self {
        let status = wire.status;
        let measures = Measure::ALL.map(|measure| {
            status.capacity.get(measure.resource())?;
            let value = status.allocatable.get(measure.resource())?.approx_f64()?;
            (!value.is_nan()).then(|| value.clamp(f64::MIN / 2.0, f64::MAX / 2.0))
        });
        let accepted = wire.spec.hub_accepts_client;
        let condition = |type_: &str| status.conditions.iter().find(|condition| condition.type_ == type_);
        let joined = condition(api::JOINED_CONDITION).is_some_and(|condition| condition.status == "True");
        // Without OCM's registration nothing sets either condition, and being accepted is all there is to joining.
        let pending = !joined && (!accepted || condition(api::HUB_ACCEPTED_CONDITION).is_some());
        let available = condition(api::AVAILABLE_CONDITION).filter(|condition| condition.status == "True");
        let available_since = available.map(|condition| condition.last_transition_time);
        let is_monitored = condition(api::AVAILABLE_CONDITION).is_some();
        let taints = wire.spec.taints.into_iter().map(|taint| Taint {
            key: taint.key.into(),
            value: taint.value,
            // No CRD admits another effect. Should one appear, it keeps new work away and removes none.
            effect: Effect::parse(&taint.effect).unwrap_or(Effect::NoSelectIfNew),
            added: taint.time_added,
        });
        let allocatable = status.allocatable.into_iter().filter_map(|(name, value)| Some((name, value.amount().ok()?)));
        Self {
            properties: Properties {
                labels: wire.metadata.labels,
                claims: status.cluster_claims.into_iter().map(|claim| (claim.name, claim.value)).collect(),
            },
            taints: taints.collect(),
            allocatable: allocatable.collect(),
            measures,
            deleting: wire.metadata.deletion_timestamp.is_some(),
            accepted,
            pending,
            is_monitored,
            available_since,
        }
    }
}
