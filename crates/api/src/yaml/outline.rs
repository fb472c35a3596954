//! The lines on which one value's fields were written.

use crate::{FieldPath, Step};

const MAX_DUPLICATES: usize = 20;

/// A key that its object already had.
pub struct Duplicate {
    pub path: FieldPath,
    pub line: usize,
}

/// Keys and list items in the order written. It is meant to go when its value is checked.
#[derive(Default)]
pub struct Outline {
    line: usize,
    marks: Vec<Mark>,
    duplicates: Vec<Duplicate>,
}

struct Mark {
    depth: usize,
    line: usize,
    step: Step,
}

impl Outline {
    pub fn lines(&self) -> Lines<'_> {
        Lines { line: self.line, marks: &self.marks }
    }

    /// The first few keys that were given twice. The value has the last of each.
    pub fn duplicates(&self) -> &[Duplicate] {
        &self.duplicates
    }

    pub(super) fn starting_at(line: usize) -> Self {
        Self { line, ..Self::default() }
    }

    pub(super) fn mark(&mut self, depth: usize, step: Step, line: usize) {
        self.marks.push(Mark { depth, line, step });
    }

    /// Notes that the last key is a duplicate.
    pub(super) fn mark_duplicate(&mut self) {
        let Some(last) = self.marks.last().filter(|_| self.duplicates.len() < MAX_DUPLICATES) else { return };
        let mut steps = Vec::new();
        for mark in self.marks.iter().rev() {
            if mark.depth + steps.len() == last.depth {
                steps.push(mark.step.clone());
            }
        }
        steps.reverse();
        self.duplicates.push(Duplicate { path: FieldPath(steps), line: last.line });
    }
}

/// The part of an outline that covers one value.
#[derive(Clone, Copy)]
pub struct Lines<'a> {
    /// Where the value, or the key that it belongs to, starts.
    pub line: usize,
    marks: &'a [Mark],
}

impl<'a> Lines<'a> {
    /// The lines of a field. One that is missing, or came from an alias, is on the line of what surrounds it.
    pub fn at(self, path: &FieldPath) -> Self {
        path.0.iter().fold(self, |lines, step| {
            let found = lines.members().find(|(other, _)| *other == step);
            found.map_or(Self { line: lines.line, marks: &[] }, |(_, member)| member)
        })
    }

    /// The lines of each item of a list, and after those written out, of the list itself for ever.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.members().map(|(_, item)| item).chain(std::iter::repeat(Self { line: self.line, marks: &[] }))
    }

    fn members(self) -> impl Iterator<Item = (&'a Step, Self)> {
        let depth = self.marks.first().map_or(0, |first| first.depth);
        let members = self.marks.chunk_by(move |_, next| next.depth > depth).filter_map(<[_]>::split_first);
        members.map(|(mark, marks)| (&mark.step, Self { line: mark.line, marks }))
    }
}
