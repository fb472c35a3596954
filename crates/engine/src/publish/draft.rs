//! A plan in the making: the writes so far, and the objects as they leave them.

use std::sync::Arc;

use foldhash::HashMap;

use super::indexes::Indexes;
use super::object::{Content, Marks, Observed};
use crate::cache::Name;
use crate::layout::{Entry, Layout, Slice, object_name};
use crate::moves::{State, StoredState};

pub struct Target<'a> {
    pub placement: &'a Name,
    pub uid: &'a Name,
    pub layout: &'a Layout,
    pub state: &'a State,
    /// That state, encoded.
    pub stored: &'a StoredState,
    /// No two groups may share an index even for a moment, as a crash would make them one for good.
    pub stable_groups: bool,
    /// Stable groups are being cut anew, which must be done again after a crash.
    pub recut: bool,
    /// How many objects consumers may have read. A missing one of those must not come back empty.
    pub established: usize,

    /// Whether an object of this name has another owner.
    pub is_anothers: &'a dyn Fn(&Name) -> bool,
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

impl Step {
    /// An object that is created with its record reads as a restored one until its status is written.
    pub fn has_made(&self, content: &Content) -> bool {
        match self.change == Change::Create && content.is_restored {
            true => content.marks == self.after.marks && !content.terminating,
            false => *content == self.after,
        }
    }
}

#[derive(Clone)]
pub struct Draft<'a> {
    pub target: &'a Target<'a>,
    /// First one for each slice, then the surplus ones.
    pub objects: Vec<(Name, Option<Content>)>,
    pub indexes: Indexes,
    /// What a new first object starts with.
    pub first_state: StoredState,
    pub steps: Vec<Step>,
    spares: usize,
}

impl<'a> Draft<'a> {
    pub fn new(objects: &[&Observed], target: &'a Target<'a>) -> Self {
        let mut found: HashMap<&str, &Observed> = objects.iter().map(|&object| (&*object.name, object)).collect();
        let needed = (0..target.layout.slices().len()).map(|position| object_name(target.placement, position));
        let mut objects: Vec<_> =
            needed.map(|name| (name.clone(), found.remove(&*name).map(|o| o.content.clone()))).collect();
        let mut surplus: Vec<_> = found.into_values().collect();
        surplus.sort_by_key(|object| object.order());
        objects.extend(surplus.into_iter().map(|object| (object.name.clone(), Some(object.content.clone()))));

        let (indexes, steps, spares) = Default::default();
        let mut draft = Self { target, objects, indexes, first_state: target.stored.clone(), steps, spares };
        (0..draft.objects.len()).for_each(|position| draft.tally(position, Indexes::add));
        draft
    }

    pub fn needed(&self) -> usize {
        self.target.layout.slices().len()
    }

    pub fn slice(&self, position: usize) -> &'a Slice {
        &self.target.layout.slices()[position]
    }

    pub fn content(&self, position: usize) -> Option<&Content> {
        self.objects[position].1.as_ref()
    }

    pub fn entries(&self, position: usize) -> &[Entry] {
        self.content(position).map(Content::entries).unwrap_or_default()
    }

    /// The object, if consumers see it.
    pub fn labelled(&self, position: usize) -> Option<&Content> {
        self.content(position).filter(|content| content.marks.placement.as_ref() == Some(self.target.placement))
    }

    pub fn index(&self, position: usize) -> Option<usize> {
        self.labelled(position)?.group_index()
    }

    pub fn group_name(&self, position: usize) -> Option<&Name> {
        self.labelled(position)?.marks.group_name.as_ref()
    }

    pub fn has_final_name(&self, position: usize) -> bool {
        self.group_name(position) == Some(&self.slice(position).group_name)
    }

    /// The object's marks, with the placement as its owner. A new first object starts with the state.
    pub fn marks(&self, position: usize) -> Marks {
        let target = self.target;
        let marks = match self.content(position) {
            Some(content) => content.marks.clone(),
            None if position > 0 => Marks::default(),
            None => Marks { state: self.first_state.clone(), ..Marks::default() },
        };
        Marks { owner: Some(target.uid.clone()), ..marks }
    }

    /// Creates the object if it is missing.
    pub fn mark(&mut self, position: usize, marks: Marks) {
        match self.content(position) {
            Some(content) if content.marks == marks => {}
            Some(content) => self.write(position, Change::Metadata, Some(Content { marks, ..content.clone() })),
            None => self.write(position, Change::Create, Some(Content { marks, ..Content::default() })),
        }
    }

    pub fn label(&mut self, position: usize, index: usize, name: Name) {
        let (placement, group_index) = (Some(self.target.placement.clone()), Some(index.to_string().into()));
        self.mark(position, Marks { placement, group_index, group_name: Some(name), ..self.marks(position) });
    }

    pub fn holds_exactly(&self, position: usize, entries: &Arc<[Entry]>) -> bool {
        self.content(position)
            .is_some_and(|it| !it.has_reasons && !it.is_restored && it.status.as_ref() == Some(entries))
    }

    pub fn fill(&mut self, position: usize, entries: Arc<[Entry]>) {
        if let Some(content) = self.content(position).filter(|_| !self.holds_exactly(position, &entries)) {
            let after = content.with_status(entries);
            self.write(position, Change::Status, Some(after));
        }
    }

    pub fn empty(&mut self, position: usize) {
        if !self.entries(position).is_empty() {
            self.fill(position, Arc::default());
        }
    }

    pub fn delete(&mut self, position: usize) {
        match self.content(position) {
            // Someone's finalizer keeps it, so it is hidden from consumers, and emptied for the next start-up.
            Some(content) if content.terminating => {
                let marks = content.marks.clone();
                self.empty(position);
                self.mark(position, Marks { placement: None, ..marks });
            }
            Some(_) => self.write(position, Change::Delete, None),
            None => {}
        }
    }

    /// The position for an extra object, which is yet to be created. Its name has no number that a layout could need.
    pub fn spare(&mut self) -> usize {
        loop {
            self.spares += 1;
            let name: Name = format!("{}-decision-spare-{}", self.target.placement, self.spares).into();
            let in_use = self.objects[self.needed()..].iter().any(|(other, _)| *other == name);
            if !in_use && !(self.target.is_anothers)(&name) {
                self.objects.push((name, None));
                return self.objects.len() - 1;
            }
        }
    }

    fn write(&mut self, position: usize, change: Change, after: Option<Content>) {
        let name = self.objects[position].0.clone();
        self.steps.push(Step { name, change, after: after.clone().unwrap_or_default() });
        self.tally(position, Indexes::remove);
        self.objects[position].1 = after;
        self.tally(position, Indexes::add);
    }

    fn tally(&mut self, position: usize, change: fn(&mut Indexes, usize, &Content)) {
        if let Some(content) = self.labelled(position).cloned() {
            change(&mut self.indexes, position, &content);
        }
    }
}
