//! What each namespace's placements hold together, which is what a quota bounds.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Cache, Charge, PlacementId, Requests};

#[derive(Clone, Debug, Default)]
pub struct Tenant {
    pub charge: Charge,
    /// The placements that have a part in it.
    pub holders: BTreeSet<PlacementId>,
}

impl Cache {
    /// None if its placements hold no resources.
    pub fn tenant(&self, namespace: &str) -> Option<&Tenant> {
        self.tenants.get(namespace)
    }

    /// Charges the namespace for the placement's allocations, and at `granted` and `each` for the clusters and replicas
    /// that it is about to replace. Returns whether that is a change.
    pub fn recharge(&mut self, id: PlacementId, granted: Option<&Requests>, each: Option<&Arc<Requests>>) -> bool {
        let (placement, mut new) = (&self.placements[id], Charge::default());
        let allocations = placement.held.iter().filter_map(|&cluster| self.clusters[cluster].room.allocation(id));
        let replicas = Requests::with_share(None, each, placement.replacing_replicas);
        let replacements = std::iter::repeat_n(granted, placement.replacing).flatten().chain(replicas.as_deref());
        allocations.map(|it| &*it.requests).chain(replacements).for_each(|requests| new.add(requests.resources()));
        if new == placement.charge {
            return false;
        }
        let tenant = self.tenants.entry(placement.namespace.clone()).or_default();
        tenant.charge.subtract(placement.charge.amounts());
        tenant.charge.add(new.amounts());
        match new.amounts().is_empty() {
            true => tenant.holders.remove(&id),
            false => tenant.holders.insert(id),
        };
        if tenant.holders.is_empty() {
            self.tenants.remove(&placement.namespace);
        }
        self.placements[id].charge = new;
        true
    }
}
