//! How many clusters are picked in each domain, and what follows for loads and skew.

use std::cmp::Ordering;

use super::topology::Topology;

#[derive(Clone, Copy)]
struct Count {
    picked: u32,
    /// The fewest picked in any of its children, and how many children have so few.
    fewest: u32,
    at_fewest: usize,
}

pub struct Tally<'a> {
    topology: &'a Topology,
    /// By domain.
    counts: Vec<Count>,
}

impl<'a> Tally<'a> {
    /// With the clusters at these positions picked.
    pub fn of(topology: &'a Topology, positions: impl IntoIterator<Item = usize>) -> Self {
        let counts = topology.domains.iter().map(|it| Count { picked: 0, fewest: 0, at_fewest: it.children.len() });
        let mut tally = Self { topology, counts: counts.collect() };
        for position in positions {
            topology.path(topology.leaf_at[position]).iter().for_each(|&domain| _ = tally.count(domain));
        }
        tally
    }

    /// Counts a pick in this domain alone. Returns whether the fewest among its siblings rose, which takes a pick in each.
    pub(super) fn count(&mut self, domain: usize) -> bool {
        let parent = self.topology.domains[domain].parent;
        let was_fewest = self.counts[domain].picked == self.counts[parent].fewest;
        self.counts[domain].picked += 1;
        self.counts[parent].at_fewest -= usize::from(was_fewest);
        if self.counts[parent].at_fewest > 0 {
            return false;
        }
        let (fewest, siblings) = (self.counts[domain].picked, &self.topology.domains[parent].children);
        let at_fewest = siblings.iter().filter(|&&sibling| self.counts[sibling].picked == fewest).count();
        self.counts[parent] = Count { fewest, at_fewest, ..self.counts[parent] };
        true
    }

    /// Whether this domain's own constraint allows another pick in it.
    pub(super) fn allows(&self, domain: usize) -> bool {
        let (picked, domain) = (self.counts[domain].picked, &self.topology.domains[domain]);
        domain.max_skew.is_none_or(|skew| picked - self.counts[domain.parent].fewest < skew)
    }

    /// How many picks are beyond `maxSkew`.
    pub fn excess(&self) -> u32 {
        let domains = self.topology.domains.iter().zip(&self.counts).skip(1);
        let skews =
            domains.filter_map(|(it, count)| Some((count.picked - self.counts[it.parent].fewest, it.max_skew?)));
        skews.map(|(skew, most)| skew.saturating_sub(most)).sum()
    }

    /// Were this many of its picks taken back.
    pub fn load_without(&self, domain: usize, picks: u32) -> u32 {
        if self.topology.domains[domain].keyless { u32::MAX } else { self.counts[domain].picked - picks }
    }

    pub(super) fn compare_loads(&self, leaf: usize, other: usize) -> Ordering {
        let loads = |leaf| self.topology.path(leaf).iter().map(|&domain| self.load_without(domain, 0));
        loads(leaf).cmp(loads(other))
    }
}
