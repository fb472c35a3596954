//! Why a text can't be read.

pub(super) const MAX_DEPTH: usize = 100;
/// In one document, or one item of a List. A value of a few bytes can take hundreds in memory.
pub(super) const MAX_VALUES: usize = 250_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub line: usize,
    pub problem: String,
}

impl SyntaxError {
    pub(super) fn new(line: usize, problem: impl Into<String>) -> Self {
        Self { line, problem: problem.into() }
    }
}

pub(super) fn too_deep(line: usize) -> SyntaxError {
    SyntaxError::new(line, format!("values are nested over {MAX_DEPTH} deep"))
}

pub(super) fn too_many_values(line: usize) -> SyntaxError {
    let fix = "separate objects with `---`, or make them the `items` of a List, each with its apiVersion and kind";
    SyntaxError::new(line, format!("this takes the document over its limit of {MAX_VALUES} values; {fix}"))
}

pub(super) fn too_many_copies(line: usize) -> SyntaxError {
    SyntaxError::new(line, "aliases expand to too much; write the repeated values out")
}
