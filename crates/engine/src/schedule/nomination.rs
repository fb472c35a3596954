//! What preemption proposes.

use crate::cache::{ClusterId, PlacementId};

/// Room to reserve on a cluster, and who has yet to be evicted from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nomination {
    pub cluster: ClusterId,
    pub victims: Vec<PlacementId>,
    /// Who has yet to give up which cluster, for the quota to allow this one.
    pub quota_victims: Vec<(PlacementId, ClusterId)>,
}

impl Nomination {
    pub fn without_victims(cluster: ClusterId) -> Self {
        Self { cluster, victims: Vec::new(), quota_victims: Vec::new() }
    }

    /// No one is evicted unless that is enough. The clusters that already fit are reserved too, from the victims above all.
    pub fn all_or_none(fitting: Vec<ClusterId>, mut nominations: Vec<Self>, needed: usize) -> Vec<Self> {
        if nominations.is_empty() || fitting.len() + nominations.len() < needed {
            return Vec::new();
        }
        nominations.extend(fitting.into_iter().map(Self::without_victims));
        nominations
    }

    /// Each victim, with the cluster that it loses.
    pub fn evictions(&self) -> impl Iterator<Item = (PlacementId, ClusterId)> {
        self.victims.iter().map(|&victim| (victim, self.cluster)).chain(self.quota_victims.iter().copied())
    }
}
