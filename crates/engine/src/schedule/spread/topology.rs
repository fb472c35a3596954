//! The tree of the domains that have an eligible cluster.

use foldhash::HashMap;

use crate::cache::ClusterId;
use crate::schedule::Context;

pub const ROOT: usize = 0;

#[derive(Default)]
pub struct Domain {
    pub(super) parent: usize,
    pub(super) children: Vec<usize>,
    /// Its place among its parent's children.
    pub(super) slot: usize,
    /// Its first leaf. A domain without children is that leaf.
    pub(super) leaf: usize,
    pub(super) max_skew: Option<u32>,
    /// It is the domain of the clusters that lack the key.
    pub(super) keyless: bool,
}

/// A leaf is a domain of the last constraint: clusters that agree on every key.
pub struct Topology {
    /// A domain comes after its parent.
    pub domains: Vec<Domain>,
    /// By a cluster's position, its leaf.
    pub leaf_at: Vec<usize>,
    /// Each leaf's domain for each constraint.
    paths: Vec<usize>,
    depth: usize,
}

impl Topology {
    /// For a placement that has constraints.
    pub fn new(cx: &Context, clusters: &[ClusterId]) -> Self {
        let (domains, depth) = (vec![Domain::default()], cx.policy.spread.len());
        let mut topology = Self { domains, leaf_at: Vec::with_capacity(clusters.len()), paths: Vec::new(), depth };
        let (mut ids, mut path) = (HashMap::default(), Vec::new());
        for &cluster in clusters {
            path.clear();
            let (mut id, known) = (ROOT, topology.domains.len());
            for constraint in &cx.policy.spread {
                let value = cx.cache.domains[constraint.domains].of(cluster);
                id = *ids.entry((id, value)).or_insert_with(|| topology.add(id, constraint.max_skew, value.is_none()));
                path.push(id);
            }
            if id >= known {
                topology.paths.extend(&path);
            }
            topology.leaf_at.push(topology.domains[id].leaf);
        }
        topology
    }

    fn add(&mut self, parent: usize, max_skew: Option<u32>, keyless: bool) -> usize {
        let (id, slot, leaf) = (self.domains.len(), self.domains[parent].children.len(), self.leaves());
        self.domains[parent].children.push(id);
        self.domains.push(Domain { parent, children: Vec::new(), slot, leaf, max_skew, keyless });
        id
    }

    pub fn leaves(&self) -> usize {
        self.paths.len() / self.depth
    }

    /// From the first constraint to the last.
    pub fn path(&self, leaf: usize) -> &[usize] {
        &self.paths[leaf * self.depth..][..self.depth]
    }
}
