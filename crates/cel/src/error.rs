//! What can go wrong, when compiling and when evaluating.

use std::fmt;
use std::sync::Arc;

use crate::text::quote;

/// Why an expression is refused: one printable line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileError {
    /// The line and column, both from 1.
    position: Option<(usize, usize)>,
    message: String,
}

impl CompileError {
    pub(crate) fn whole(message: String) -> Self {
        CompileError { position: None, message }
    }

    /// An error at the byte `offset` of `source`.
    pub(crate) fn at(source: &str, offset: usize, message: impl Into<String>) -> Self {
        let before = &source[..source.floor_char_boundary(offset)];
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        CompileError { position: Some((before.matches('\n').count() + 1, column)), message: message.into() }
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some((line, column)) => write!(f, "line {line}, column {column}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for CompileError {}

/// Why an expression has no answer for one activation.
#[derive(Clone, Debug, PartialEq)]
pub struct EvalError {
    pub kind: ErrorKind,
    /// Short and printable.
    pub message: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// No such overload: what a type checker would have refused.
    Type,
    Cost,
    Other,
}

/// An error while it is being evaluated.
#[derive(Clone, Debug)]
pub enum Fault {
    /// A function doesn't take these arguments. Its caller tries the next of that name, then makes this a `Type`.
    Mismatch,
    /// Unlike the others, never absorbed by `&&`, `||`, `all` or `exists`.
    Cost,
    Type(Arc<str>),
    Other(Arc<str>),
}

impl Fault {
    pub fn other(message: impl Into<Arc<str>>) -> Fault {
        Fault::Other(message.into())
    }

    /// `text` can't be read as `what`.
    pub fn invalid(text: &str, what: &str) -> Fault {
        Fault::other(format!("{} is not {what}", quote(text)))
    }
}

impl From<Fault> for EvalError {
    fn from(fault: Fault) -> EvalError {
        let (kind, message) = match fault {
            Fault::Mismatch => (ErrorKind::Type, "no such overload".into()),
            Fault::Cost => (ErrorKind::Cost, "the expression costs more than 1,000,000 steps".into()),
            Fault::Type(message) => (ErrorKind::Type, message),
            Fault::Other(message) => (ErrorKind::Other, message),
        };
        EvalError { kind, message }
    }
}
