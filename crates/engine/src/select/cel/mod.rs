//! CEL expressions over a cluster. The language itself is in `crates/cel`.

mod changes;
mod inputs;
mod subject;
#[cfg(test)]
mod tests;
mod typed;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use changes::Changed;
pub use placewright_cel::{CompileError, ErrorKind, EvalError, STACK_BYTES, STEP_LIMIT};
use placewright_cel::{Environment, Read, Value};
pub use subject::{Group, Subject};
use typed::ImpossibleField;

/// No longer string is of use as a [`Scalar`].
const LONGEST_STRING: usize = 1024;

/// A string, a number or a boolean.
pub type Scalar = Result<serde_json::Value, EvalError>;

/// A compiled expression.
#[derive(Debug)]
pub struct Program {
    compiled: placewright_cel::Program,
    /// The argument of each `scores()` call; `None` where it is computed.
    score_names: Vec<Option<String>>,
    /// The first keys of each way into the cluster.
    paths: Vec<Vec<String>>,
    impossible_field: Option<ImpossibleField>,
    reads_group: bool,
}

/// What an expression gave, as far as a placement can use it.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Bool(bool),
    Int(i64),
    Uint(u64),
    /// It may be infinite or NaN.
    Double(f64),
    String(Arc<str>),
    /// With the name of its type.
    Other(&'static str),
}

impl From<Value> for Answer {
    fn from(value: Value) -> Answer {
        match value {
            Value::Bool(answer) => Answer::Bool(answer),
            Value::Int(number) => Answer::Int(number),
            Value::Uint(number) => Answer::Uint(number),
            Value::Double(number) => Answer::Double(number),
            Value::String(text) => Answer::String(text),
            other => Answer::Other(other.type_name()),
        }
    }
}

impl Answer {
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Uint(number) => Some(number as f64),
            Self::Double(number) => Some(number),
            _ => None,
        }
    }

    pub fn into_scalar(self) -> Scalar {
        let error = |message: String| Err(EvalError { kind: ErrorKind::Other, message: message.into() });
        match self {
            Self::Bool(answer) => Ok(answer.into()),
            Self::Int(number) => Ok(number.into()),
            Self::Uint(number) => Ok(number.into()),
            Self::Double(number) if number.is_finite() => Ok(number.into()),
            Self::Double(number) => error(format!("the result is {number}")),
            Self::String(text) if text.len() <= LONGEST_STRING => Ok((*text).into()),
            Self::String(_) => error("the result is over 1 KiB".into()),
            Self::Other(name) => error(format!("the result is of the type {name}, not a string, number or boolean")),
        }
    }
}

impl Program {
    /// Safe on any thread.
    pub fn compile(text: &str) -> Result<Program, CompileError> {
        Self::compile_in(text, &subject::ENVIRONMENT)
    }

    /// It may also read the variable `group`.
    pub fn compile_with_group(text: &str) -> Result<Program, CompileError> {
        Self::compile_in(text, &subject::WITH_GROUP)
    }

    fn compile_in(text: &str, environment: &Environment) -> Result<Program, CompileError> {
        let compiled = placewright_cel::Program::compile(text, environment)?;
        let reads_group =
            compiled.reads().iter().any(|read| matches!(read, Read::Field { variable: subject::GROUP, .. }));
        let score_name = |read| match read {
            Read::Call(name) => Some(name.map(str::to_owned)),
            Read::Field { .. } => None,
        };
        let score_names = compiled.reads().into_iter().filter_map(score_name).collect();
        let path = |read| match read {
            Read::Field { variable: 0, keys, .. } => Some(Vec::from_iter(keys.iter().map_while(|key| key.as_text()))),
            _ => None,
        };
        let paths: Vec<_> = compiled.reads().into_iter().filter_map(path).collect();
        let impossible_field = paths.iter().find_map(|keys| typed::impossible_field(keys));
        let paths: BTreeSet<_> =
            paths.iter().map(|keys| keys.iter().take(2).map(|&key| key.into()).collect()).collect();
        Ok(Program { paths: Vec::from_iter(paths), compiled, score_names, impossible_field, reads_group })
    }

    /// About how much memory it keeps.
    pub fn bytes(&self) -> usize {
        self.compiled.bytes()
    }

    pub fn reads_group(&self) -> bool {
        self.reads_group
    }

    pub fn reads_scores(&self) -> bool {
        !self.score_names.is_empty()
    }

    pub fn reads_status(&self) -> bool {
        self.paths.iter().any(|keys| keys.first().is_some_and(|part| part == "status"))
    }

    /// The first, if it reads any.
    pub fn impossible_field(&self) -> Option<&ImpossibleField> {
        self.impossible_field.as_ref()
    }

    /// Whether the change may change the answer.
    pub fn reads(&self, changed: &Changed) -> bool {
        match changed {
            Changed::Anything => true,
            Changed::Fields(fields) => self.paths.iter().any(|keys| changes::reach(fields, keys)),
            Changed::Scores(resource) => {
                self.score_names.iter().any(|name| name.as_deref().is_none_or(|name| name == *resource))
            }
        }
    }

    pub fn eval(&self, subject: &Subject) -> Result<Answer, EvalError> {
        self.compiled.eval(subject).map(Answer::from)
    }

    /// What [`Program::eval`] gives, or `None` if that takes more than `steps`.
    pub fn eval_within(&self, subject: &Subject, steps: u64) -> Option<Result<Answer, EvalError>> {
        Some(self.compiled.eval_within(subject, steps)?.map(Answer::from))
    }

    /// The fields and scores that the expression names, each with a short form of its value or `missing`.
    pub fn inputs(&self, subject: &Subject) -> Vec<(String, String)> {
        inputs::describe(self.compiled.reads(), subject)
    }
}
