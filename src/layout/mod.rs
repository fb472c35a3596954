//! A decision, cut into groups and objects.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use crate::cache::{Cache, ClusterId, Name};
use crate::policy::{GroupSize, Policy};

const CLUSTERS_PER_OBJECT: usize = 100;
const INFIX: &str = "-decision-";

/// The name of the object at this position, counted from 0.
pub fn object_name(placement: &str, position: usize) -> Name {
    format!("{placement}{INFIX}{}", position + 1).into()
}

/// The inverse of [`object_name`].
pub fn split_object_name(name: &str) -> Option<(&str, usize)> {
    let (placement, number) = name.rsplit_once(INFIX)?;
    let canonical = number.starts_with(|c| matches!(c, '1'..='9'));
    Some((placement, number.parse::<usize>().ok().filter(|_| canonical)? - 1))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub cluster: Name,
    pub score: Option<i64>,
}

/// What one PlacementDecision is to hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slice {
    pub group_index: usize,
    pub group_name: Name,
    pub entries: Arc<[Entry]>,
}

/// There is always at least one slice, and no cluster is in two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    slices: Vec<Slice>,
}

impl Default for Layout {
    fn default() -> Self {
        Self { slices: vec![Slice::default()] }
    }
}

impl Layout {
    /// `scores` is empty, or has the published score of each selected cluster.
    pub fn new(policy: &Policy, cache: &Cache, selected: &[ClusterId], scores: &[i64]) -> Self {
        let mut rows: Vec<_> = (selected.iter().enumerate())
            .map(|(index, &cluster)| (policy.group(cache, cluster), scores.get(index).copied(), cluster))
            .collect();
        rows.sort_unstable_by_key(|&(group, score, cluster)| {
            (group, Reverse(score.filter(|_| policy.sort_by_score)), cache.name_ranks()[cluster])
        });
        let size = match policy.group_size {
            GroupSize::All => 0,
            GroupSize::Clusters(size) => size,
            GroupSize::Percent(percent) => (percent / 100.0 * selected.len() as f64).ceil() as usize,
        };
        let size = if size == 0 { usize::MAX } else { size };
        let groups = rows.chunk_by(|a, b| a.0 == b.0).flat_map(|rows| rows.chunks(size)).map(|rows| {
            let name = policy.groups.get(rows[0].0).map(|group| group.name.clone()).unwrap_or_default();
            let entries = rows.iter().map(|&(_, score, cluster)| Entry {
                cluster: cache.name(cluster).clone(),
                score: score.filter(|_| policy.writes_scores()),
            });
            (name, entries.collect())
        });
        Self::from_groups(groups)
    }

    /// The same groups in the same order, with only the clusters that pass.
    pub fn retaining(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self::from_groups(self.groups().map(|slices| {
            let entries = slices.iter().flat_map(|slice| slice.entries.iter());
            (slices[0].group_name.clone(), entries.filter(|entry| keep(&entry.cluster)).cloned().collect())
        }))
    }

    /// Drops the empty ones.
    pub fn from_groups(groups: impl Iterator<Item = (Name, Vec<Entry>)>) -> Self {
        let mut slices = Vec::new();
        for (group_index, (name, entries)) in groups.filter(|(_, entries)| !entries.is_empty()).enumerate() {
            let chunks = entries.chunks(CLUSTERS_PER_OBJECT);
            slices.extend(chunks.map(|chunk| Slice { group_index, group_name: name.clone(), entries: chunk.into() }));
        }
        if slices.is_empty() { Self::default() } else { Self { slices } }
    }

    pub fn slices(&self) -> &[Slice] {
        &self.slices
    }

    pub fn groups(&self) -> impl Iterator<Item = &[Slice]> {
        self.slices.chunk_by(|a, b| a.group_index == b.group_index)
    }

    pub fn clusters(&self) -> impl Iterator<Item = &Name> {
        self.slices.iter().flat_map(|slice| slice.entries.iter().map(|entry| &entry.cluster))
    }

    pub fn cluster_count(&self) -> usize {
        self.slices.iter().map(|slice| slice.entries.len()).sum()
    }

    /// Whether both have the same clusters, each in a group of the same name.
    pub fn same_membership(&self, other: &Self) -> bool {
        self.cluster_count() == other.cluster_count() && self.group_names() == other.group_names()
    }

    fn group_names(&self) -> HashMap<&str, &str> {
        let slices = self.slices.iter();
        slices.flat_map(|slice| slice.entries.iter().map(|entry| (&*entry.cluster, &*slice.group_name))).collect()
    }
}
