//! Each cluster's value of the labels and claims that placements spread over, as numbers in one list.

use super::{Cache, ClusterId, DomainId, DomainsId, Id, Name, PlacementId, Shared};
use crate::select::Property;

#[derive(Clone, Debug, Default)]
pub struct Domains {
    /// By cluster, the id of its value.
    ids: Vec<Option<DomainId>>,
    /// A value's users are the clusters that have it.
    values: Shared<DomainId, Name, (), ClusterId>,
}

impl Domains {
    /// None if the cluster lacks the key.
    pub fn of(&self, cluster: ClusterId) -> Option<DomainId> {
        self.ids.get(cluster.index()).copied().flatten()
    }

    pub(super) fn set(&mut self, cluster: ClusterId, value: Option<&str>) {
        let old = self.of(cluster);
        if old.and_then(|id| self.values.key(id)).map(|name| &**name) == value {
            return;
        }
        old.into_iter().for_each(|id| self.values.release(id, cluster));
        self.ids.resize(self.ids.len().max(cluster.index() + 1), None);
        self.ids[cluster] = value.map(|value| self.values.acquire(value.into(), cluster, |_| ()));
    }
}

impl Cache {
    pub fn acquire_domains(&mut self, property: Property, user: PlacementId) -> DomainsId {
        self.domains.acquire(property, user, |property| {
            let mut domains = Domains::default();
            for id in self.live.iter() {
                domains.set(id, self.clusters[id].cluster.as_ref().and_then(|it| property.value_in(&it.properties)));
            }
            domains
        })
    }
}
