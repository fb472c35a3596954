//! What placements can see of each other, and how often each cluster is decided on.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::{Cache, Charge, ClusterId, Name, PlacementId};

pub type Order = (Reverse<i32>, Option<Timestamp>, Name, Name);

/// A placement, as its neighbours see it.
#[derive(Clone, Debug, Default)]
pub struct PlacementInfo {
    pub namespace: Name,
    pub name: Name,
    pub created: Option<Timestamp>,
    /// Its own, or that of a follower if that is higher.
    pub priority: i32,
    /// The highest of its followers' own.
    pub inherited_priority: Option<i32>,
    pub is_being_deleted: bool,
    /// Whether a preemptor may set it aside.
    pub evictable: bool,
    /// The clusters of its published decision, in ascending order.
    pub published: Vec<ClusterId>,
    /// Those of them that are only there for an overlap, in ascending order.
    pub leaving: Vec<ClusterId>,
    /// The others, if any is leaving.
    pub(super) staying: Vec<ClusterId>,
    /// The published clusters that have a share, in ascending order.
    pub shares: Vec<(ClusterId, u32)>,
    /// The replicas that its selected clusters have, less those that they keep on top of the total for a while.
    pub replicas: u32,
    /// The clusters on which the ledger has an allocation for it, in ascending order.
    pub held: Vec<ClusterId>,
    /// How many clusters it has lost since its last evaluation, whose share of the quota it keeps until the next.
    pub replacing: usize,
    /// The same for their replicas.
    pub replacing_replicas: u32,
    /// Its part of what its namespace holds.
    pub charge: Charge,
    /// The placements that the affinity of its applied spec, or of its edit, names.
    pub leaders: Vec<PlacementId>,
    /// Every placement from which a chain of affinity terms leads to this one.
    pub followers: Vec<PlacementId>,
}

impl PlacementInfo {
    pub fn new(namespace: Name, name: Name, created: Option<Timestamp>) -> Self {
        Self { namespace, name, created, ..Self::default() }
    }

    /// The published clusters that are not leaving, in ascending order.
    pub fn selected(&self) -> &[ClusterId] {
        if self.leaving.is_empty() { &self.published } else { &self.staying }
    }

    /// The least is served first.
    pub fn order(&self) -> impl Ord {
        (Reverse(self.priority), self.created, &self.name, &self.namespace)
    }

    /// Compares as [`Self::order`] does.
    pub fn owned_order(&self) -> Order {
        (Reverse(self.priority), self.created, self.name.clone(), self.namespace.clone())
    }

    pub fn forget_losses(&mut self) {
        (self.replacing, self.replacing_replicas) = (0, 0);
    }

    pub fn share(&self, cluster: ClusterId) -> Option<u32> {
        self.shares.binary_search_by_key(&cluster, |&(it, _)| it).ok().map(|index| self.shares[index].1)
    }

    /// Its replicas on all its clusters, the leaving ones included.
    pub fn all_replicas(&self) -> u64 {
        self.shares.iter().map(|&(_, share)| u64::from(share)).sum()
    }

    /// Whether it would have no other cluster without this one.
    pub fn has_only(&self, cluster: ClusterId) -> bool {
        self.selected() == [cluster]
    }

    pub fn is_leaving(&self, cluster: ClusterId) -> bool {
        self.leaving.binary_search(&cluster).is_ok()
    }

    pub fn has_published(&self, cluster: ClusterId) -> bool {
        self.published.binary_search(&cluster).is_ok()
    }
}

/// In how many decisions each cluster name is.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    counts: Vec<u32>,
    /// At `n - 1`, the number of names with the count `n`. It ends at the highest count.
    histogram: Vec<usize>,
}

impl Usage {
    pub fn counts(&self) -> &[u32] {
        &self.counts
    }

    pub fn highest(&self) -> u32 {
        self.histogram.len() as u32
    }

    pub fn names_at_highest(&self) -> usize {
        self.histogram.last().copied().unwrap_or(0)
    }

    pub(super) fn make_room(&mut self) {
        self.counts.push(0);
    }

    fn set(&mut self, cluster: ClusterId, count: u32) {
        let old = std::mem::replace(&mut self.counts[cluster], count) as usize;
        let new = count as usize;
        self.histogram.resize(self.histogram.len().max(new), 0);
        if old > 0 {
            self.histogram[old - 1] -= 1;
        }
        if new > 0 {
            self.histogram[new - 1] += 1;
        }
        while self.histogram.pop_if(|names| *names == 0).is_some() {}
    }
}

impl Cache {
    pub fn add_placement(&mut self, info: PlacementInfo) {
        let key = (info.namespace.clone(), info.name.clone());
        self.placement_ids.insert(key, self.placements.insert(info));
    }

    pub fn remove_placement(&mut self, id: PlacementId) {
        let PlacementInfo { namespace, name, .. } = self.placements.remove(id);
        self.placement_ids.remove(&(namespace, name));
    }

    /// The placement of this name in the same namespace.
    pub fn sibling(&self, id: PlacementId, name: &Name) -> Option<&PlacementInfo> {
        let key = (self.placements[id].namespace.clone(), name.clone());
        self.placement_ids.get(&key).map(|&sibling| &self.placements[sibling])
    }

    /// Counts the clusters of a decision in place of those that it had.
    pub fn recount(&mut self, old: &[ClusterId], new: &[ClusterId]) {
        for &cluster in new {
            self.usage.set(cluster, self.usage.counts[cluster] + 1);
        }
        for &cluster in old {
            self.usage.set(cluster, self.usage.counts[cluster] - 1);
            self.forget_if_unused(cluster);
        }
    }

    /// Comes after [`Self::set_published`], and before it with no shares. `total` is that of a shift under way.
    pub fn set_shares(&mut self, placement: PlacementId, mut shares: Vec<(ClusterId, u32)>, total: Option<u32>) {
        shares.sort_unstable();
        let info = &mut self.placements[placement];
        info.shares.iter().for_each(|&(cluster, share)| self.clusters[cluster].replicas -= u64::from(share));
        shares.iter().for_each(|&(cluster, share)| self.clusters[cluster].replicas += u64::from(share));
        let selected = shares.iter().filter(|&&(cluster, _)| !info.is_leaving(cluster));
        info.replicas =
            selected.fold(0, |sum: u32, &(_, share)| sum.saturating_add(share)).min(total.unwrap_or(u32::MAX));
        info.shares = shares;
    }

    pub fn set_published(
        &mut self,
        placement: PlacementId,
        mut clusters: Vec<ClusterId>,
        is_leaving: impl Fn(&Name) -> bool,
    ) {
        clusters.sort_unstable();
        let (leaving, staying): (Vec<_>, Vec<_>) =
            clusters.iter().partition(|&&cluster| is_leaving(self.name(cluster)));
        let info = &mut self.placements[placement];
        (info.staying, info.leaving) = (if leaving.is_empty() { Vec::new() } else { staying }, leaving);
        let old = std::mem::take(&mut info.published);
        let only_in = |these: &[ClusterId], those: &[ClusterId]| -> Vec<ClusterId> {
            these.iter().copied().filter(|cluster| those.binary_search(cluster).is_err()).collect()
        };
        let (gone, come) = (only_in(&old, &clusters), only_in(&clusters, &old));
        for &cluster in gone.iter().chain(&come) {
            let publishers = &mut self.clusters[cluster].publishers;
            match publishers.binary_search(&placement) {
                Ok(index) => _ = publishers.remove(index),
                Err(index) => publishers.insert(index, placement),
            }
        }
        self.recount(&gone, &come);
        self.placements[placement].published = clusters;
    }
}
