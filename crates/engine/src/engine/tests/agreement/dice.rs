//! Seeded choices.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

pub struct Dice {
    rng: StdRng,
    features: BTreeMap<&'static str, bool>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: StdRng::seed_from_u64(seed), features: BTreeMap::new() }
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.rng.random_range(0..end)
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// Whether this whole run uses a feature. Runs that leave most features out dig deeper into the rest.
    pub fn uses(&mut self, feature: &'static str, percent: usize) -> bool {
        let used = self.chance(percent);
        *self.features.entry(feature).or_insert(used)
    }

    /// In that share of the runs, more often than not; in the others, never.
    pub fn often(&mut self, feature: &'static str, percent: usize) -> bool {
        self.uses(feature, percent) && self.chance(60)
    }

    pub fn some<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..=self.below(most)).map(|_| make(self)).collect()
    }
}
