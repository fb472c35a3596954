//! A set of clusters.

use fixedbitset::{Block, FixedBitSet};

use super::ids::{ClusterId, Id};

const BLOCK_BITS: usize = Block::BITS as usize;

/// A bitset that grows as needed, so that sets made at different times can be combined.
#[derive(Clone, Debug, Default)]
pub struct Bits(FixedBitSet);

impl Bits {
    pub fn contains(&self, cluster: ClusterId) -> bool {
        self.0.contains(cluster.index())
    }

    pub fn set(&mut self, cluster: ClusterId, member: bool) {
        if member {
            self.0.grow_and_insert(cluster.index());
        } else if cluster.index() < self.0.len() {
            self.0.remove(cluster.index());
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }

    pub fn keep(&mut self, other: &Self) {
        self.0.intersect_with(&other.0);
    }

    pub fn subtract(&mut self, other: &Self) {
        self.0.difference_with(&other.0);
    }

    pub fn and(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.keep(other);
        both
    }

    /// The members that pass the test.
    pub fn those(&self, test: impl Fn(ClusterId) -> bool) -> Self {
        let sift = |(index, &block): (usize, &Block)| {
            let (mut rest, mut kept) = (block, 0);
            while rest != 0 {
                let bit = rest.trailing_zeros() as usize;
                kept |= Block::from(test(ClusterId::new(index * BLOCK_BITS + bit))) << bit;
                rest &= rest - 1;
            }
            kept
        };
        Self(FixedBitSet::with_capacity_and_blocks(self.0.len(), self.0.as_slice().iter().enumerate().map(sift)))
    }

    pub fn shared_count(&self, other: &Self) -> usize {
        self.0.intersection_count(&other.0)
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.0.is_subset(&other.0)
    }

    pub fn meets(&self, other: &Self) -> bool {
        !self.0.is_disjoint(&other.0)
    }

    pub fn len(&self) -> usize {
        self.0.count_ones(..)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = ClusterId> + '_ {
        self.0.ones().map(ClusterId::new)
    }

    pub fn to_vec(&self) -> Vec<ClusterId> {
        let mut clusters = Vec::with_capacity(self.len());
        for (start, &block) in (0..).step_by(BLOCK_BITS).zip(self.0.as_slice()) {
            // Often nearly every cluster is eligible.
            if block == Block::MAX {
                clusters.extend((start..start + BLOCK_BITS).map(ClusterId::new));
                continue;
            }
            let mut rest = block;
            while rest != 0 {
                clusters.push(ClusterId::new(start + rest.trailing_zeros() as usize));
                rest &= rest - 1;
            }
        }
        clusters
    }

    /// Each member once, beginning at `start` and wrapping round, so that none is always last.
    pub fn iter_from(&self, start: ClusterId) -> impl Iterator<Item = ClusterId> + '_ {
        self.iter().skip_while(move |&id| id < start).chain(self.iter().take_while(move |&id| id < start))
    }
}

impl PartialEq for Bits {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl FromIterator<ClusterId> for Bits {
    fn from_iter<I: IntoIterator<Item = ClusterId>>(clusters: I) -> Self {
        let mut bits = Self::default();
        clusters.into_iter().for_each(|cluster| bits.set(cluster, true));
        bits
    }
}
