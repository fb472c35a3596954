//! What each of a placement's objects is to hold.

use std::sync::Arc;

use foldhash::HashMap;

use super::reason::Reason;
use crate::cache::Name;

pub const CLUSTERS_PER_OBJECT: usize = 100;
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
    pub reason: Option<Arc<Reason>>,
}

impl Entry {
    pub fn new(cluster: Name, score: Option<i64>) -> Self {
        Self { cluster, score, reason: None }
    }

    pub fn replicas(&self) -> Option<u32> {
        self.reason.as_ref()?.replicas
    }

    /// Whether its reason says so.
    pub fn is_leaving(&self) -> bool {
        self.reason.as_ref().is_some_and(|reason| reason.leaving)
    }
}

/// What one PlacementDecision is to hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slice {
    pub group_index: usize,
    pub group_name: Name,
    pub entries: Arc<[Entry]>,
}

/// The slices are in the order of their objects' numbers, which under `stableGroups` need not be that of their groups.
/// There is always at least one, no cluster is in two, and the group indexes have no gap.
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
    /// Numbers the groups from 0, in the order of their indexes.
    pub fn from_slices(mut slices: Vec<Slice>) -> Self {
        let key = |slice: &Slice| (slice.group_index, slice.group_name.clone());
        let mut groups: Vec<_> = slices.iter().map(key).collect();
        groups.sort_unstable();
        groups.dedup();
        for slice in &mut slices {
            let own = key(slice);
            slice.group_index = groups.partition_point(|other| *other < own);
        }
        if slices.is_empty() { Self::default() } else { Self { slices } }
    }

    /// The same groups in the same order, with only the clusters that pass. Unless they are stable, empty ones are
    /// dropped and objects filled up.
    pub fn retaining(&self, stable_groups: bool, keep: impl Fn(&str) -> bool) -> Self {
        if stable_groups {
            return self.keeping_groups(keep);
        }
        Self::from_groups(self.groups().map(|slices| {
            let entries = slices.iter().flat_map(|slice| slice.entries.iter());
            (slices[0].group_name.clone(), entries.filter(|entry| keep(&entry.cluster)).cloned().collect())
        }))
    }

    pub(super) fn keeping_groups(&self, keep: impl Fn(&str) -> bool) -> Self {
        let mut slices = self.slices.clone();
        for slice in slices.iter_mut().filter(|slice| !slice.entries.iter().all(|entry| keep(&entry.cluster))) {
            slice.entries = slice.entries.iter().filter(|entry| keep(&entry.cluster)).cloned().collect();
        }
        Self { slices }.without_empty_end()
    }

    /// Drops the last object for as long as it is empty, and its going changes no other's index.
    pub(super) fn without_empty_end(mut self) -> Self {
        let mut objects: Vec<usize> = self.positions_by_group().iter().map(Vec::len).collect();
        while let Some(last) = self.slices.pop_if(|last| {
            last.entries.is_empty() && (objects[last.group_index] > 1 || last.group_index + 1 == objects.len())
        }) {
            objects[last.group_index] -= 1;
            objects.pop_if(|count| *count == 0);
        }
        if self.cluster_count() == 0 { Self::default() } else { self }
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

    pub fn positions_by_group(&self) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.slices.iter().map(|slice| slice.group_index + 1).max().unwrap_or(0)];
        self.slices.iter().enumerate().for_each(|(position, slice)| groups[slice.group_index].push(position));
        groups
    }

    pub fn groups(&self) -> impl Iterator<Item = Vec<&Slice>> {
        let slices = |positions: Vec<usize>| positions.into_iter().map(|position| &self.slices[position]).collect();
        self.positions_by_group().into_iter().map(slices)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.slices.iter().flat_map(|slice| slice.entries.iter())
    }

    pub fn clusters(&self) -> impl Iterator<Item = &Name> {
        self.entries().map(|entry| &entry.cluster)
    }

    /// The shares of the clusters that are not leaving, if any has one.
    pub fn replicas(&self) -> Option<u32> {
        self.entries().filter(|entry| !entry.is_leaving()).filter_map(Entry::replicas).reduce(u32::saturating_add)
    }

    /// Each cluster that has a share, be it leaving.
    pub fn shares(&self) -> impl Iterator<Item = (&Name, u32)> {
        self.entries().filter_map(|entry| Some((&entry.cluster, entry.replicas()?)))
    }

    pub(super) fn with_reasons(mut self, reason: impl Fn(&Name) -> Option<Arc<Reason>>) -> Self {
        for slice in &mut self.slices {
            slice.entries =
                slice.entries.iter().map(|it| Entry { reason: reason(&it.cluster), ..it.clone() }).collect();
        }
        self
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
