//! Each cluster's value of the labels and claims that placements spread over, as numbers in one list.

use std::hash::BuildHasher;
use std::num::NonZeroU64;

use foldhash::quality::FixedState;

use super::{ClusterId, Fleet, PlacementId};
use crate::select::Property;

pub type DomainsId = usize;

/// By cluster, a 64-bit digest of its value.
#[derive(Clone, Debug, Default)]
pub struct Domains(Vec<Option<NonZeroU64>>);

impl Domains {
    /// None if the cluster lacks the key.
    pub fn of(&self, cluster: ClusterId) -> Option<NonZeroU64> {
        self.0.get(cluster).copied().flatten()
    }

    pub(super) fn set(&mut self, cluster: ClusterId, value: Option<&str>) {
        self.0.resize(self.0.len().max(cluster + 1), None);
        self.0[cluster] = value.map(|value| NonZeroU64::MIN | FixedState::default().hash_one(value));
    }
}

impl Fleet {
    pub fn acquire_domains(&mut self, property: Property, user: PlacementId) -> DomainsId {
        self.domains.acquire(property, user, |property| {
            let mut domains = Domains::default();
            for id in self.live.iter() {
                domains.set(id, self.slots[id].cluster.as_ref().and_then(|it| property.value_in(&it.properties)));
            }
            domains
        })
    }
}
