//! The lines on which one value's fields were written.

use std::borrow::Cow;

use crate::api::{FieldPath, Step};

const MAX_DUPLICATES: usize = 20;

/// A key that its object already had.
pub struct Duplicate {
    pub path: FieldPath,
    pub line: usize,
}

/// Keys and list items in the order written. It borrows from the text, and is meant to go when its value is checked.
#[derive(Default)]
pub struct Outline<'a> {
    line: usize,
    depth: usize,
    marks: Vec<Mark<'a>>,
    duplicates: Vec<Duplicate>,
}

struct Mark<'a> {
    depth: usize,
    line: usize,
    name: Name<'a>,
}

enum Name<'a> {
    Key(Cow<'a, str>),
    Index(usize),
}

impl Name<'_> {
    fn to_step(&self) -> Step {
        match self {
            Self::Key(key) => Step::Key(key.to_string()),
            Self::Index(index) => Step::Index(*index),
        }
    }

    fn is(&self, step: &Step) -> bool {
        match (self, step) {
            (Self::Key(key), Step::Key(other)) => key == other,
            (Self::Index(index), Step::Index(other)) => index == other,
            _ => false,
        }
    }
}

impl<'a> Outline<'a> {
    /// The line of the field, or else of the nearest thing around it that was written out.
    pub fn line_of(&self, path: &FieldPath) -> usize {
        let mut line = self.line;
        let mut marks = self.marks.iter();
        for (depth, step) in (self.depth + 1..).zip(&path.0) {
            let mut within = marks.by_ref().take_while(|mark| mark.depth >= depth);
            let Some(mark) = within.find(|mark| mark.depth == depth && mark.name.is(step)) else { break };
            line = mark.line;
        }
        line
    }

    /// The first few keys that were given twice. The value has the last of each.
    pub fn duplicates(&self) -> &[Duplicate] {
        &self.duplicates
    }

    pub(super) fn starting_at(line: usize, depth: usize) -> Self {
        Self { line, depth, ..Self::default() }
    }

    pub(super) fn key(&mut self, depth: usize, key: Cow<'a, str>, line: usize) {
        self.marks.push(Mark { depth, line, name: Name::Key(key) });
    }

    pub(super) fn index(&mut self, depth: usize, index: usize, line: usize) {
        self.marks.push(Mark { depth, line, name: Name::Index(index) });
    }

    /// Notes that the last key is a duplicate.
    pub(super) fn mark_duplicate(&mut self) {
        let Some(last) = self.marks.last().filter(|_| self.duplicates.len() < MAX_DUPLICATES) else { return };
        let mut steps = Vec::new();
        for mark in self.marks.iter().rev() {
            if mark.depth + steps.len() == last.depth {
                steps.push(mark.name.to_step());
            }
        }
        steps.reverse();
        self.duplicates.push(Duplicate { path: FieldPath(steps), line: last.line });
    }
}
