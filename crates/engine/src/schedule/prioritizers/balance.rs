//! Scores a cluster by how few other decisions have it.

use std::borrow::Cow;

use crate::cache::{Cache, ClusterId};
use crate::schedule::Context;

pub struct Balance<'a> {
    counts: Cow<'a, [u32]>,
    /// Clusters whose count includes this placement's own decision.
    own: &'a [ClusterId],
    highest: u32,
}

impl<'a> Balance<'a> {
    pub fn new(cx: &Context<'a>) -> Self {
        let (usage, placement) = (&cx.cache.usage, cx.placement());
        let own = &placement.published;
        if placement.followers.is_empty() {
            let own_at_highest = own.iter().filter(|&&cluster| usage.counts()[cluster] == usage.highest()).count();
            let highest = usage.highest() - u32::from(own_at_highest > 0 && own_at_highest == usage.names_at_highest());
            return Self { counts: usage.counts().into(), own, highest };
        }
        // A placement must not flee from those that follow it.
        let mut counts = usage.counts().to_vec();
        let followers = placement.followers.iter().filter(|&&follower| follower != cx.id);
        for &cluster in followers.flat_map(|&follower| &cx.cache.placements[follower].published).chain(own) {
            counts[cluster] -= 1;
        }
        Self { highest: counts.iter().copied().max().unwrap_or(0), counts: counts.into(), own: &[] }
    }

    pub fn score(&self, cluster: ClusterId) -> i32 {
        score(self.counts[cluster] - u32::from(self.own.binary_search(&cluster).is_ok()), self.highest)
    }

    /// The scores of these clusters, which are in ascending order.
    pub fn scores(&self, clusters: &[ClusterId]) -> Vec<i32> {
        let by_count: Vec<i32> = (0..=self.highest + 1).map(|count| score(count, self.highest)).collect();
        let mut scores: Vec<i32> = clusters.iter().map(|&cluster| by_count[self.counts[cluster] as usize]).collect();
        for index in self.own.iter().filter_map(|cluster| clusters.binary_search(cluster).ok()) {
            scores[index] = self.score(clusters[index]);
        }
        scores
    }
}

/// The two scores that a cluster can have for a placement that has neither it nor followers.
pub fn balance_bounds(cache: &Cache, cluster: ClusterId) -> [i32; 2] {
    let (count, highest) = (cache.usage.counts()[cluster], cache.usage.highest());
    [score(count, highest), score(count, highest.saturating_sub(1).max(count))]
}

fn score(count: u32, highest: u32) -> i32 {
    if count == 0 {
        return 100;
    }
    2 * (100.0 * (0.5 - f64::from(count) / f64::from(highest.max(1)))) as i32
}
