//! Which placements hold resources and exclusive keys on which clusters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use api::Amount;

use super::{Cache, Charge, ClusterId, Name, PlacementId};

/// Far beyond any real resource, and low enough that sums of requests stay exact.
const LARGEST_REQUEST: Amount = Amount::from_nanos(1 << 100);

/// What a placement takes on each of its clusters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requests {
    resources: BTreeMap<Name, Amount>,
    pub keys: BTreeSet<Name>,
}

impl Requests {
    /// None if it would take nothing.
    pub fn new(resources: impl IntoIterator<Item = (Name, Amount)>, keys: BTreeSet<Name>) -> Option<Self> {
        let positive = resources.into_iter().filter(|(_, amount)| *amount > Amount::ZERO);
        let resources: BTreeMap<_, _> = positive.map(|(name, amount)| (name, amount.min(LARGEST_REQUEST))).collect();
        (!resources.is_empty() || !keys.is_empty()).then_some(Self { resources, keys })
    }

    pub fn resources(&self) -> &BTreeMap<Name, Amount> {
        &self.resources
    }

    pub fn amount(&self, resource: &str) -> Amount {
        self.resources.get(resource).copied().unwrap_or(Amount::ZERO)
    }

    /// Whether `other` takes nothing beyond this.
    pub fn covers(&self, other: &Self) -> bool {
        other.keys.is_subset(&self.keys) && other.resources.iter().all(|(name, &amount)| amount <= self.amount(name))
    }

    /// What a placement takes on a cluster where it has this share. None if that is nothing.
    pub fn with_share(own: Option<&Arc<Self>>, each: Option<&Arc<Self>>, share: u32) -> Option<Arc<Self>> {
        let Some(each) = each.filter(|_| share > 0) else { return own.cloned() };
        let mut all = own.map_or_else(Self::default, |own| Self::clone(own));
        for (resource, amount) in &each.resources {
            let sum = all.amount(resource).saturating_add(amount.times(share.into()));
            all.resources.insert(resource.clone(), sum.min(LARGEST_REQUEST));
        }
        Some(Arc::new(all))
    }

    /// Whether `new` takes anything beyond `old`.
    pub fn grow(old: Option<&Arc<Self>>, new: Option<&Arc<Self>>) -> bool {
        new.is_some_and(|new| old.is_none_or(|old| !Arc::ptr_eq(old, new) && !old.covers(new)))
    }

    /// The least that covers both.
    pub fn merged(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.keys.extend(other.keys.iter().cloned());
        both.resources
            .extend(other.resources.iter().map(|(name, &amount)| (name.clone(), amount.max(self.amount(name)))));
        both
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenure {
    /// A preemptor waits for its victims to leave.
    Reserved,
    Published,
    /// Published, and reserved for more.
    Growing,
    /// The placement has given up the cluster, or all its requests and keys, and that is not yet written.
    Releasing,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub requests: Arc<Requests>,
    pub tenure: Tenure,
    /// The smaller requests that are left once the holder's update is written.
    pub shrinks_to: Option<Arc<Requests>>,
}

impl Allocation {
    fn is_ending(&self) -> bool {
        self.tenure == Tenure::Releasing || self.shrinks_to.is_some()
    }

    /// What it takes once the holder's update is written.
    pub fn lasting_requests(&self) -> &Arc<Requests> {
        self.shrinks_to.as_ref().unwrap_or(&self.requests)
    }
}

/// A cluster that is kept for the first in the queue: none of what it requests there goes to those behind it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reservation {
    pub placement: PlacementId,
    pub cluster: ClusterId,
    pub requests: Arc<Requests>,
}

/// The allocations on one cluster, and their sums.
#[derive(Clone, Debug, Default)]
pub struct Room {
    allocations: BTreeMap<PlacementId, Allocation>,
    used: Charge,
    keys: BTreeMap<Name, usize>,
    /// How many [`Self::ending`] gives.
    ending: usize,
}

impl Room {
    pub fn is_empty(&self) -> bool {
        self.allocations.is_empty()
    }

    pub fn allocation(&self, placement: PlacementId) -> Option<&Allocation> {
        self.allocations.get(&placement)
    }

    pub fn allocations(&self) -> impl Iterator<Item = (PlacementId, &Allocation)> {
        self.allocations.iter().map(|(&placement, allocation)| (placement, allocation))
    }

    /// The allocations that are being given up, in whole or in part.
    pub fn ending(&self) -> impl Iterator<Item = (PlacementId, &Allocation)> {
        self.allocations().filter(|(_, allocation)| allocation.is_ending()).take(self.ending)
    }

    pub fn used(&self, resource: &str) -> Amount {
        self.used.of(resource)
    }

    pub fn all_used(&self) -> &BTreeMap<Name, Amount> {
        self.used.amounts()
    }

    pub fn used_by_others(&self, placement: PlacementId, resource: &str) -> Amount {
        let own = self.allocation(placement).map_or(Amount::ZERO, |allocation| allocation.requests.amount(resource));
        self.used(resource).saturating_sub(own)
    }

    pub fn key_holders(&self, key: &str) -> usize {
        self.keys.get(key).copied().unwrap_or(0)
    }

    pub fn insert(&mut self, placement: PlacementId, allocation: Allocation) {
        self.remove(placement);
        self.used.add(allocation.requests.resources());
        self.ending += usize::from(allocation.is_ending());
        for key in &allocation.requests.keys {
            *self.keys.entry(key.clone()).or_default() += 1;
        }
        self.allocations.insert(placement, allocation);
    }

    pub fn remove(&mut self, placement: PlacementId) {
        let Some(allocation) = self.allocations.remove(&placement) else { return };
        self.used.subtract(allocation.requests.resources());
        self.ending -= usize::from(allocation.is_ending());
        for key in &allocation.requests.keys {
            match self.key_holders(key) - 1 {
                0 => self.keys.remove(key),
                rest => self.keys.insert(key.clone(), rest),
            };
        }
    }
}

impl Cache {
    /// 0 if the cluster doesn't report the resource.
    pub fn allocatable(&self, cluster: ClusterId, resource: &str) -> Amount {
        self.cluster(cluster).and_then(|cluster| cluster.allocatable.get(resource).copied()).unwrap_or(Amount::ZERO)
    }

    pub fn allocations_of(&self, placement: PlacementId) -> BTreeMap<ClusterId, Allocation> {
        let held = self.placements[placement].held.iter();
        held.filter_map(|&cluster| Some((cluster, self.clusters[cluster].room.allocation(placement)?.clone())))
            .collect()
    }

    fn note_room(&mut self, cluster: ClusterId) {
        self.freeing.set(cluster, self.clusters[cluster].room.ending > 0);
        self.take_stock(cluster);
    }

    /// Replaces all of a placement's allocations. Returns the clusters where that changed something, each with what the
    /// placement had there.
    pub fn set_allocations(
        &mut self,
        placement: PlacementId,
        allocations: BTreeMap<ClusterId, Allocation>,
    ) -> Vec<(ClusterId, Option<Allocation>)> {
        let held = std::mem::replace(&mut self.placements[placement].held, allocations.keys().copied().collect());
        let mut changed = Vec::new();
        for cluster in held.into_iter().filter(|cluster| !allocations.contains_key(cluster)) {
            changed.push((cluster, self.clusters[cluster].room.allocation(placement).cloned()));
            self.clusters[cluster].room.remove(placement);
            self.note_room(cluster);
            self.forget_if_unused(cluster);
        }
        for (cluster, allocation) in allocations {
            let old = self.clusters[cluster].room.allocation(placement).cloned();
            if old.as_ref() != Some(&allocation) {
                allocation.requests.resources.keys().for_each(|resource| self.keep_stock_of(resource, cluster));
                self.clusters[cluster].room.insert(placement, allocation);
                self.note_room(cluster);
                changed.push((cluster, old));
            }
        }
        changed
    }
}
