//! Namespaces take turns, so that one with much work delays the others by one piece of it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};

use crate::cache::Name;

/// The first key after `last`, or else the first of all.
pub fn next_after<'a, T>(waiting: &'a BTreeMap<Name, T>, last: &Name) -> Option<&'a Name> {
    waiting.range::<Name, _>((Excluded(last), Unbounded)).chain(waiting).next().map(|(namespace, _)| namespace)
}

/// First in, first out within each namespace.
#[derive(Clone)]
pub struct Turns<T> {
    lines: BTreeMap<Name, VecDeque<T>>,
    last_served: Name,
}

impl<T> Default for Turns<T> {
    fn default() -> Self {
        Self { lines: BTreeMap::new(), last_served: Name::default() }
    }
}

impl<T> Turns<T> {
    pub fn push(&mut self, namespace: &Name, work: T) {
        self.lines.entry(namespace.clone()).or_default().push_back(work);
    }

    pub fn pop(&mut self) -> Option<T> {
        self.last_served = next_after(&self.lines, &self.last_served)?.clone();
        let line = self.lines.get_mut(&self.last_served)?;
        let work = line.pop_front();
        if line.is_empty() {
            self.lines.remove(&self.last_served);
        }
        work
    }
}
