//! Why a text can't be read.

pub(super) const MAX_DEPTH: usize = 100;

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
