//! Plans the writes that take a placement's objects from any state to a target.
//!
//! After each write, every cluster that stays is in a labelled object, the labelled objects' group indexes have no gap,
//! and each index has one name. So a plan may stop anywhere, and the next starts from what it finds.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::handover::handover;
use super::object::{Content, Marks, Observed};
use crate::cache::Name;
use crate::layout::{Entry, Layout, object_name};

pub struct Target<'a> {
    pub placement: &'a Name,
    pub uid: &'a Name,
    pub layout: &'a Layout,
    pub granted: Option<Name>,
    pub rebalanced: Option<Name>,
    /// How many objects consumers may have read. A missing one of those must not come back empty.
    pub established: usize,
    /// The layout's names can't be used, so clusters are only taken out of the objects that exist.
    pub names_taken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Create,
    Metadata,
    Status,
    Delete,
}

/// One write, and what the object is to be after it.
#[derive(Clone, Debug)]
pub struct Step {
    pub name: Name,
    pub change: Change,
    pub after: Content,
}

pub fn plan(objects: &[&Observed], target: &Target) -> Vec<Step> {
    let mut start = Draft::new(objects, target);
    if target.names_taken {
        start.trim();
        return start.steps;
    }
    start.record_grant();
    start.fill_before_labelling();
    let mut draft = start.directly().or_else(|| start.in_the_last_pass()).unwrap_or_else(|| start.in_three_passes());
    draft.record_rebalance();
    draft.steps
}

/// The objects as the steps so far leave them: first one for each slice, then the surplus ones.
#[derive(Clone)]
struct Draft<'a> {
    target: &'a Target<'a>,
    objects: Vec<(Name, Option<Content>)>,
    /// For each group index of the labelled objects, how many of them have each name.
    indexes: BTreeMap<usize, HashMap<Name, usize>>,
    ambiguous_indexes: usize,
    broke_indexes: bool,
    steps: Vec<Step>,
}

impl<'a> Draft<'a> {
    fn new(objects: &[&Observed], target: &'a Target<'a>) -> Self {
        let mut found: HashMap<&str, &Observed> = objects.iter().map(|&object| (&*object.name, object)).collect();
        let needed = (0..target.layout.slices().len()).map(|position| object_name(target.placement, position));
        let mut objects: Vec<_> =
            needed.map(|name| (name.clone(), found.remove(&*name).map(|o| o.content.clone()))).collect();
        let mut surplus: Vec<_> = found.into_values().collect();
        surplus.sort_by_key(|object| object.order());
        objects.extend(surplus.into_iter().map(|object| (object.name.clone(), Some(object.content.clone()))));

        let (indexes, steps) = Default::default();
        let mut draft = Self { target, objects, indexes, ambiguous_indexes: 0, broke_indexes: false, steps };
        (0..draft.objects.len()).for_each(|position| draft.tally(position, true));
        draft
    }

    /// None if that would break the indexes.
    fn directly(&self) -> Option<Self> {
        self.labelling_in_order(0..self.needed())
    }

    /// Carries on where the third pass was cut off. Starting over would undo it, and with every failed write again.
    fn in_the_last_pass(&self) -> Option<Self> {
        let all_labelled = (0..self.needed()).all(|position| self.is_labelled(position));
        all_labelled.then(|| self.labelling_in_order((0..self.needed()).rev()))?
    }

    fn labelling_in_order(&self, positions: impl Iterator<Item = usize>) -> Option<Self> {
        let mut draft = self.clone();
        draft.label_finally(positions);
        draft.move_clusters();
        draft.delete_surplus();
        (!draft.broke_indexes).then_some(draft)
    }

    fn in_three_passes(mut self) -> Self {
        let final_names: Vec<Name> = self.target.layout.groups().map(|slices| slices[0].group_name.clone()).collect();
        let labelled = |&position: &usize| position < self.needed() || self.is_labelled(position);
        let positions: Vec<usize> = (0..self.objects.len()).filter(labelled).collect();
        self.untangle(&positions);
        for (index, &position) in positions.iter().enumerate() {
            self.label(position, index, self.name_at(index).or(final_names.get(index)).cloned().unwrap_or_default());
        }
        self.move_clusters();
        self.delete_surplus();
        for (index, name) in final_names.into_iter().enumerate() {
            self.label(index, index, name);
        }
        self.label_finally((0..self.needed()).rev());
        self
    }

    /// The passes need indexes that rise with the objects' numbers. Where others have left them otherwise, the groups
    /// from the first that is out of order are merged, the last first.
    fn untangle(&mut self, positions: &[usize]) {
        let index_of = |position| self.content(position).filter(|_| self.is_labelled(position))?.group_index();
        // Those that an earlier first pass has reached are in place.
        let rest = positions.iter().enumerate().skip_while(|&(index, &position)| index_of(position) == Some(index));
        let mut indexed: Vec<_> = rest.filter_map(|(_, &position)| Some((index_of(position)?, position))).collect();
        let falls = indexed.windows(2).filter(|pair| pair[0].0 > pair[1].0);
        let Some(lowest) = falls.map(|pair| pair[1].0).min() else { return };
        let name = self.name_at(lowest).cloned().unwrap_or_default();
        indexed.sort_unstable();
        for (_, position) in indexed.into_iter().rev().take_while(|&(index, _)| index > lowest) {
            self.label(position, lowest, name.clone());
        }
    }

    fn name_at(&self, index: usize) -> Option<&Name> {
        self.indexes.get(&index)?.keys().min()
    }

    /// Clusters that failed under a new grant must be gone before it is recorded, and it must be before any is added.
    fn record_grant(&mut self) {
        let old = self.content(0).map(|content| content.marks.clone()).unwrap_or_default();
        // Adopting the first object makes its record the placement's own, so that is a new grant too.
        let inherits = old.granted.is_some() && old.owner.as_ref() != Some(self.target.uid);
        if inherits || old.granted != self.target.granted {
            self.trim();
            if self.content(0).is_some() {
                self.mark(0, Marks { granted: self.target.granted.clone(), ..self.marks(0) });
            }
        }
    }

    /// This comes last: after a crash before it, the rebalance is done again instead of being lost.
    fn record_rebalance(&mut self) {
        self.mark(0, Marks { rebalanced: self.target.rebalanced.clone(), ..self.marks(0) });
    }

    /// Takes out the clusters that don't stay.
    fn trim(&mut self) {
        let staying: HashSet<&Name> = self.target.layout.clusters().collect();
        for position in 0..self.objects.len() {
            let entries = self.content(position).map(Content::entries).unwrap_or_default();
            if entries.iter().any(|entry| !staying.contains(&entry.cluster)) {
                self.fill(position, entries.iter().filter(|entry| staying.contains(&entry.cluster)).cloned().collect());
            }
        }
    }

    fn fill_before_labelling(&mut self) {
        for (position, slice) in self.target.layout.slices().iter().enumerate() {
            if self.content(position).is_none() && position < self.target.established {
                self.mark(position, self.marks(position));
            }
            if !self.is_labelled(position) && self.content(position).is_some_and(|content| content.status.is_none()) {
                self.fill(position, slice.entries.clone());
            }
        }
    }

    fn label_finally(&mut self, positions: impl Iterator<Item = usize>) {
        for position in positions {
            let slice = &self.target.layout.slices()[position];
            self.label(position, slice.group_index, slice.group_name.clone());
        }
    }

    fn move_clusters(&mut self) {
        let current: Vec<Content> =
            (0..self.needed()).map(|position| self.content(position).cloned().unwrap_or_default()).collect();
        for (position, entries) in handover(&current, self.target.layout.slices()) {
            self.fill(position, entries);
        }
    }

    fn delete_surplus(&mut self) {
        for position in (self.needed()..self.objects.len()).rev() {
            match self.content(position) {
                // Someone's finalizer keeps it, so it is hidden from consumers, and emptied for the next start-up.
                Some(content) if content.terminating => {
                    let (marks, filled) = (content.marks.clone(), !content.entries().is_empty());
                    if filled {
                        self.fill(position, Arc::default());
                    }
                    self.mark(position, Marks { placement: None, ..marks });
                }
                Some(_) => self.write(position, Change::Delete, None),
                None => {}
            }
        }
    }

    fn label(&mut self, position: usize, index: usize, name: Name) {
        let (placement, group_index) = (Some(self.target.placement.clone()), Some(index.to_string().into()));
        self.mark(position, Marks { placement, group_index, group_name: Some(name), ..self.marks(position) });
    }

    /// The object's marks, with the placement as its owner. A new first object starts with the records.
    fn marks(&self, position: usize) -> Marks {
        let target = self.target;
        let marks = match self.content(position) {
            Some(content) => content.marks.clone(),
            None if position > 0 => Marks::default(),
            None => {
                let alone = self.objects.iter().all(|(_, content)| content.is_none());
                Marks {
                    granted: target.granted.clone(),
                    rebalanced: target.rebalanced.clone().filter(|_| alone),
                    ..Marks::default()
                }
            }
        };
        Marks { owner: Some(target.uid.clone()), ..marks }
    }

    /// Creates the object if it is missing.
    fn mark(&mut self, position: usize, marks: Marks) {
        match self.content(position) {
            Some(content) if content.marks == marks => {}
            Some(content) => self.write(position, Change::Metadata, Some(Content { marks, ..content.clone() })),
            None => self.write(position, Change::Create, Some(Content { marks, ..Content::default() })),
        }
    }

    fn fill(&mut self, position: usize, entries: Arc<[Entry]>) {
        let after = self.content(position).map(|content| Content {
            status: Some(entries),
            has_reasons: false,
            ..content.clone()
        });
        self.write(position, Change::Status, after);
    }

    fn write(&mut self, position: usize, change: Change, after: Option<Content>) {
        let was_sound = self.indexes_are_sound();
        self.steps.push(Step {
            name: self.objects[position].0.clone(),
            change,
            after: after.clone().unwrap_or_default(),
        });
        self.tally(position, false);
        self.objects[position].1 = after;
        self.tally(position, true);
        self.broke_indexes |= was_sound && !self.indexes_are_sound();
    }

    fn tally(&mut self, position: usize, add: bool) {
        let Some(content) = self.content(position).filter(|_| self.is_labelled(position)) else { return };
        let Some(index) = content.group_index() else { return };
        let name = content.marks.group_name.clone().unwrap_or_default();
        let names = self.indexes.entry(index).or_default();
        self.ambiguous_indexes -= usize::from(names.len() > 1);
        let count = names.entry(name).or_default();
        *count = if add { *count + 1 } else { *count - 1 };
        names.retain(|_, count| *count > 0);
        self.ambiguous_indexes += usize::from(names.len() > 1);
        if names.is_empty() {
            self.indexes.remove(&index);
        }
    }

    fn indexes_are_sound(&self) -> bool {
        self.ambiguous_indexes == 0 && self.indexes.last_key_value().is_none_or(|(&last, _)| last < self.indexes.len())
    }

    fn needed(&self) -> usize {
        self.target.layout.slices().len()
    }

    fn content(&self, position: usize) -> Option<&Content> {
        self.objects[position].1.as_ref()
    }

    fn is_labelled(&self, position: usize) -> bool {
        self.content(position).is_some_and(|content| content.marks.placement.as_ref() == Some(self.target.placement))
    }
}
