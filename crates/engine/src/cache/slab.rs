//! Values at small, reused indexes.

use std::ops::{Index, IndexMut};

use super::ids::Id;

/// A freed id reads as the default value, so an id that outlives its value is harmless.
#[derive(Clone, Debug)]
pub struct Slab<I, T> {
    values: Vec<T>,
    free: Vec<I>,
}

impl<I, T> Default for Slab<I, T> {
    fn default() -> Self {
        Self { values: Vec::new(), free: Vec::new() }
    }
}

impl<I: Id, T: Default> Slab<I, T> {
    pub fn insert(&mut self, value: T) -> I {
        if let Some(id) = self.free.pop() {
            self[id] = value;
            return id;
        }
        self.values.push(value);
        I::new(self.values.len() - 1)
    }

    pub fn remove(&mut self, id: I) -> T {
        self.free.push(id);
        std::mem::take(&mut self[id])
    }

    /// Every id that was ever used, the freed ones too.
    pub fn ids(&self) -> impl Iterator<Item = I> + use<I, T> {
        (0..self.values.len()).map(I::new)
    }
}

impl<I: Id, T> Index<I> for Slab<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.values[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Slab<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.values[id.index()]
    }
}
