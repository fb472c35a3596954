//! Which placements hold resources and exclusive keys on which clusters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{ClusterId, Fleet, Name, PlacementId};
use crate::api::Amount;

/// Far beyond any real resource, and low enough that sums of requests stay exact.
const LARGEST_REQUEST: Amount = Amount::from_nanos(1 << 100);

/// What a placement takes on each of its clusters, and with which priority.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    requests: BTreeMap<Name, Amount>,
    pub keys: BTreeSet<Name>,
    pub priority: i32,
}

impl Grant {
    /// None if it would take nothing.
    pub fn new(
        requests: impl IntoIterator<Item = (Name, Amount)>,
        keys: BTreeSet<Name>,
        priority: i32,
    ) -> Option<Self> {
        let positive = requests.into_iter().filter(|(_, amount)| *amount > Amount::ZERO);
        let requests: BTreeMap<_, _> = positive.map(|(name, amount)| (name, amount.min(LARGEST_REQUEST))).collect();
        (!requests.is_empty() || !keys.is_empty()).then_some(Self { requests, keys, priority })
    }

    pub fn requests(&self) -> &BTreeMap<Name, Amount> {
        &self.requests
    }

    pub fn request(&self, resource: &str) -> Amount {
        self.requests.get(resource).copied().unwrap_or(Amount::ZERO)
    }

    /// Whether `other` takes nothing beyond this.
    pub fn covers(&self, other: &Self) -> bool {
        other.keys.is_subset(&self.keys) && other.requests.iter().all(|(name, &amount)| amount <= self.request(name))
    }

    /// The least that covers both.
    pub fn merged(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.keys.extend(other.keys.iter().cloned());
        both.requests
            .extend(other.requests.iter().map(|(name, &amount)| (name.clone(), amount.max(self.request(name)))));
        both
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenure {
    /// A preemptor waits for its victims to leave.
    Reserved,
    Published,
    /// The placement has given up the cluster, or all its requests and keys, and that is not yet written.
    Leaving,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    pub grant: Arc<Grant>,
    pub tenure: Tenure,
    /// The smaller grant that is left once the holder's update is written.
    pub shrinks_to: Option<Arc<Grant>>,
}

impl Hold {
    /// The hold as it will be once the holder's update is written.
    pub fn lasting(&self) -> Self {
        Self { grant: self.shrinks_to.as_ref().unwrap_or(&self.grant).clone(), tenure: self.tenure, shrinks_to: None }
    }
}

/// The holds on one cluster, and their sums.
#[derive(Clone, Debug, Default)]
pub struct Room {
    holds: BTreeMap<PlacementId, Hold>,
    used: BTreeMap<Name, Amount>,
    keys: BTreeMap<Name, usize>,
}

impl Room {
    pub fn is_empty(&self) -> bool {
        self.holds.is_empty()
    }

    pub fn hold(&self, placement: PlacementId) -> Option<&Hold> {
        self.holds.get(&placement)
    }

    pub fn holds(&self) -> impl Iterator<Item = (PlacementId, &Hold)> {
        self.holds.iter().map(|(&placement, hold)| (placement, hold))
    }

    pub fn used(&self, resource: &str) -> Amount {
        self.used.get(resource).copied().unwrap_or(Amount::ZERO)
    }

    pub fn key_holders(&self, key: &str) -> usize {
        self.keys.get(key).copied().unwrap_or(0)
    }

    pub fn insert(&mut self, placement: PlacementId, hold: Hold) {
        self.remove(placement);
        for (resource, &amount) in hold.grant.requests() {
            self.used.insert(resource.clone(), self.used(resource).saturating_add(amount));
        }
        for key in &hold.grant.keys {
            *self.keys.entry(key.clone()).or_default() += 1;
        }
        self.holds.insert(placement, hold);
    }

    pub fn remove(&mut self, placement: PlacementId) {
        let Some(hold) = self.holds.remove(&placement) else { return };
        for (resource, &amount) in hold.grant.requests() {
            match self.used(resource).saturating_sub(amount) {
                Amount::ZERO => self.used.remove(resource),
                rest => self.used.insert(resource.clone(), rest),
            };
        }
        for key in &hold.grant.keys {
            match self.key_holders(key) - 1 {
                0 => self.keys.remove(key),
                rest => self.keys.insert(key.clone(), rest),
            };
        }
    }
}

impl Fleet {
    pub fn holds_of(&self, placement: PlacementId) -> BTreeMap<ClusterId, Hold> {
        let held = self.residents[placement].held.iter();
        held.filter_map(|&cluster| Some((cluster, self.slots[cluster].room.hold(placement)?.clone()))).collect()
    }

    /// Replaces all of a placement's holds. Returns the clusters where that changed something.
    pub fn set_holds(&mut self, placement: PlacementId, holds: BTreeMap<ClusterId, Hold>) -> Vec<ClusterId> {
        let mut changed = std::mem::replace(&mut self.residents[placement].held, holds.keys().copied().collect());
        changed.retain(|cluster| !holds.contains_key(cluster));
        for &cluster in &changed {
            self.slots[cluster].room.remove(placement);
            self.forget_if_unused(cluster);
        }
        for (cluster, hold) in holds {
            if self.slots[cluster].room.hold(placement) != Some(&hold) {
                self.slots[cluster].room.insert(placement, hold);
                changed.push(cluster);
            }
        }
        changed
    }
}
