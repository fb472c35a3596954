//! The group indexes of a placement's labelled objects, as consumers see them.

use std::collections::{BTreeMap, BTreeSet};

use super::object::Content;
use crate::cache::Name;

/// The positions of the objects at one index, by their group name.
type Occupants = BTreeMap<Option<Name>, BTreeSet<usize>>;

#[derive(Clone, Default)]
pub struct Indexes {
    occupants: BTreeMap<usize, Occupants>,
    /// Objects without an index, and names beyond the first at an index.
    faults: usize,
}

impl Indexes {
    pub fn add(&mut self, position: usize, content: &Content) {
        let Some(index) = content.group_index() else { return self.faults += 1 };
        let (names, name) = (self.occupants.entry(index).or_default(), &content.marks.group_name);
        self.faults += usize::from(!names.is_empty() && !names.contains_key(name));
        names.entry(name.clone()).or_default().insert(position);
    }

    pub fn remove(&mut self, position: usize, content: &Content) {
        let Some(index) = content.group_index() else { return self.faults -= 1 };
        let (names, name) = (self.occupants.entry(index).or_default(), &content.marks.group_name);
        if names.get_mut(name).is_some_and(|positions| positions.remove(&position) && positions.is_empty()) {
            names.remove(name);
            self.faults -= usize::from(!names.is_empty());
        }
        if names.is_empty() {
            self.occupants.remove(&index);
        }
    }

    /// Whether they run from 0 without a gap, each with one name.
    pub fn are_sound(&self) -> bool {
        self.faults == 0 && self.occupants.len() == self.end()
    }

    /// The index after the highest.
    pub fn end(&self) -> usize {
        self.occupants.last_key_value().map_or(0, |(last, _)| last.saturating_add(1))
    }

    pub fn at(&self, index: usize) -> impl Iterator<Item = usize> {
        self.occupants.get(&index).into_iter().flat_map(|names| names.values().flatten().copied())
    }

    pub fn name_at(&self, index: usize) -> Option<&Name> {
        self.occupants.get(&index)?.keys().next()?.as_ref()
    }

    /// Whether the object at `from`, or a new one, can take this index and name and leave the indexes sound. Indexes
    /// that someone else has broken allow anything.
    pub fn allow(&self, from: Option<usize>, to: usize, name: &Name) -> bool {
        let fits = to == self.end() || self.name_at(to) == Some(name);
        let emptied = from.filter(|&from| self.at(from).nth(1).is_none());
        !self.are_sound() || emptied.map_or(fits, |from| to == from || (fits && to < from && from + 1 == self.end()))
    }
}
