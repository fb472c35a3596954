//! What the engine knows: the fleet, and each placement with its published decision.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use jiff::Timestamp;

use super::outbox::Outbox;
use super::pacing::Pace;
use super::release::Update;
use super::{Key, Settings};
use crate::api;
use crate::fleet::{Fleet, Grant, Name, PlacementId, Scope, Slab};
use crate::policy::Policy;
use crate::publish::{Layout, Report};
use crate::schedule::{Context, Outage};

#[derive(Clone, Default)]
pub struct Tracked {
    pub key: Key,
    pub uid: Name,
    pub object: Arc<api::Placement>,
    /// Watch events before this version are no newer than a reply that was already applied.
    pub version_floor: u64,
    /// Whether it is this controller's to decide. Otherwise its policy is empty.
    pub ours: bool,
    pub policy: Policy,
    pub scope: Scope,
    pub in_cycle: bool,
    /// Before any that it takes from its followers.
    pub own_priority: i32,

    /// The published decision, and the records that go with it. Without a duty, they mirror its objects.
    pub layout: Arc<Layout>,
    pub granted: Option<Arc<Grant>>,
    pub rebalanced: Option<Name>,
    pub duty: Option<Box<Duty>>,
}

/// What a leader keeps for a placement that it has taken over.
#[derive(Clone, Default)]
pub struct Duty {
    /// Why the next result is a Required update, whatever it changes.
    pub required: Option<&'static str>,
    /// The update whose decisions are not all written.
    pub update: Option<Update>,
    /// None until the first evaluation.
    pub report: Option<Report>,
    /// The decision's object names can't be used.
    pub frozen: bool,
    /// Whether consumers have been given a cluster before.
    pub announced: bool,
    pub pace: Pace,
    pub outbox: Outbox,
}

impl Duty {
    pub fn is_writing(&self) -> bool {
        self.update.is_some() || self.outbox.status_stale
    }
}

#[derive(Clone)]
pub struct Model {
    pub settings: Settings,
    pub now: Timestamp,
    pub leading: bool,
    pub fleet: Fleet,
    pub outage: Outage,
    pub ids: HashMap<Key, PlacementId>,
    /// At the same indexes as the fleet's residents.
    pub placements: Slab<Tracked>,
    /// The placements that have requests or keys.
    pub needy: BTreeSet<PlacementId>,
}

impl Model {
    pub fn new(settings: Settings) -> Self {
        Self {
            outage: Outage::new(settings.outage),
            settings,
            now: Timestamp::UNIX_EPOCH,
            leading: false,
            fleet: Fleet::default(),
            ids: HashMap::default(),
            placements: Slab::default(),
            needy: BTreeSet::new(),
        }
    }

    pub fn placements(&self) -> impl Iterator<Item = (PlacementId, &Tracked)> {
        (0..self.placements.span())
            .map(|id| (id, &self.placements[id]))
            .filter(|(_, placement)| !placement.key.name.is_empty())
    }

    pub fn find(&self, namespace: &Name, name: &str) -> Option<PlacementId> {
        self.ids.get(&Key { namespace: namespace.clone(), name: name.into() }).copied()
    }

    pub fn decides(&self, id: PlacementId) -> bool {
        self.leading && self.placements[id].ours
    }

    pub fn duty(&mut self, id: PlacementId) -> Option<&mut Duty> {
        self.placements[id].duty.as_deref_mut()
    }

    pub fn context(&self, id: PlacementId) -> Context<'_> {
        let Tracked { policy, scope, granted, .. } = &self.placements[id];
        Context {
            fleet: &self.fleet,
            id,
            policy,
            scope,
            outage: &self.outage,
            preemption: self.settings.preemption,
            now: self.now,
            regrant: policy.grant.as_ref().is_some_and(|wanted| {
                granted.as_ref().is_none_or(|had| !Arc::ptr_eq(had, wanted) && !had.covers(wanted))
            }),
            rebalance: false,
            provisional: false,
        }
    }
}

pub fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

/// Within one kind, an API server's resource versions are ascending integers.
pub fn version_number(version: &str) -> u64 {
    version.parse().unwrap_or(0)
}
