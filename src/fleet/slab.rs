//! Values at small, reused indexes.

use std::ops::{Index, IndexMut};

/// A freed index reads as the default value, so an index that outlives its value is harmless.
#[derive(Clone, Debug, Default)]
pub struct Slab<T> {
    values: Vec<T>,
    free: Vec<usize>,
}

impl<T: Default> Slab<T> {
    pub fn insert(&mut self, value: T) -> usize {
        if let Some(index) = self.free.pop() {
            self.values[index] = value;
            return index;
        }
        self.values.push(value);
        self.values.len() - 1
    }

    pub fn remove(&mut self, index: usize) -> T {
        self.free.push(index);
        std::mem::take(&mut self.values[index])
    }

    /// One more than the highest index ever used.
    pub fn span(&self) -> usize {
        self.values.len()
    }
}

impl<T> Index<usize> for Slab<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.values[index]
    }
}

impl<T> IndexMut<usize> for Slab<T> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.values[index]
    }
}
