//! The engine's state by cluster, namespace and placement, for metrics.

use std::collections::{BTreeMap, BTreeSet};

use api::Amount;

use super::model::Model;
use super::protocol::Key;
use crate::cache::Name;

/// By a cluster's or a namespace's name, and then by resource.
type Amounts = BTreeMap<(Name, Name), Amount>;

#[derive(Default)]
pub struct Census {
    /// Of the resources that some placement requests.
    pub allocatable: Amounts,
    pub requested_on: Amounts,
    pub requested_by: Amounts,
    /// The reasons of the conditions that say that something is amiss.
    pub unhappy: BTreeSet<(Key, &'static str)>,
}

impl Census {
    pub(super) fn of(model: &Model) -> Self {
        let (cache, mut census, mut resources) = (&model.cache, Self::default(), BTreeSet::new());
        for (_, placement) in model.placements.iter().filter(|(_, placement)| placement.is_ours()) {
            resources.extend(placement.specs.latest().policy.requested().map(|(resource, _)| resource));
            let report = placement.report();
            let misconfigured = report.and_then(|it| it.problem.as_ref()).map(|_| "Misconfigured");
            let unsatisfied = report.filter(|it| !it.is_satisfied()).map(|it| it.reason);
            let reasons = placement.holds().map(|hold| hold.reason.name()).chain(misconfigured.or(unsatisfied));
            census.unhappy.extend(reasons.map(|reason| (placement.key.clone(), reason)));
        }
        resources.extend(cache.present.iter().flat_map(|id| cache.info(id).room.all_used().keys()));
        for info in cache.present.iter().map(|id| cache.info(id)) {
            for &resource in &resources {
                let key = (info.name.clone(), resource.clone());
                let allocatable = info.cluster.as_ref().and_then(|it| it.allocatable.get(&**resource).copied());
                if allocatable.is_some() || info.room.all_used().contains_key(resource) {
                    census.allocatable.insert(key.clone(), allocatable.unwrap_or_default());
                    census.requested_on.insert(key, info.room.used(resource));
                }
            }
            for (placement, allocation) in info.room.allocations() {
                for (resource, &amount) in allocation.requests.resources() {
                    let key = (cache.placements[placement].namespace.clone(), resource.clone());
                    let sum = census.requested_by.entry(key).or_default();
                    *sum = sum.saturating_add(amount);
                }
            }
        }
        census
    }
}
