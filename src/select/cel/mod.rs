//! CEL expressions over a cluster. The language itself is in `crates/cel`.

mod inputs;
mod subject;
#[cfg(test)]
mod tests;
mod typed;

use std::sync::Arc;

pub use placewright_cel::{CompileError, ErrorKind, EvalError, STACK_BYTES};
use placewright_cel::{Read, Value};
pub use subject::Subject;
use typed::ImpossibleField;

/// A compiled expression.
#[derive(Debug)]
pub struct Program {
    compiled: placewright_cel::Program,
    /// The argument of each `scores()` call; `None` where it is computed.
    score_names: Vec<Option<String>>,
    impossible_field: Option<ImpossibleField>,
}

/// What an expression gave, as far as a placement can use it.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Bool(bool),
    /// An int, a uint or a double, which may be infinite or NaN.
    Number(f64),
    String(Arc<str>),
    Other,
}

impl From<Value> for Answer {
    fn from(value: Value) -> Answer {
        match value {
            Value::Bool(answer) => Answer::Bool(answer),
            Value::String(text) => Answer::String(text),
            other => other.as_number().map_or(Answer::Other, Answer::Number),
        }
    }
}

impl Program {
    /// Safe on any thread.
    pub fn compile(text: &str) -> Result<Program, CompileError> {
        let compiled = placewright_cel::Program::compile(text, &subject::ENVIRONMENT)?;
        let score_name = |read| match read {
            Read::Call(name) => Some(name.map(str::to_owned)),
            Read::Field { .. } => None,
        };
        let score_names = compiled.reads().into_iter().filter_map(score_name).collect();
        let impossible_field = compiled.reads().into_iter().find_map(|read| match read {
            Read::Field { variable: 0, keys, .. } => {
                typed::impossible_field(&keys.iter().map_while(|key| key.as_text()).collect::<Vec<_>>())
            }
            _ => None,
        });
        Ok(Program { compiled, score_names, impossible_field })
    }

    /// The first, if it reads any.
    pub fn impossible_field(&self) -> Option<&ImpossibleField> {
        self.impossible_field.as_ref()
    }

    /// Whether a change of this AddOnPlacementScore may change the answer.
    pub fn reads_scores(&self, resource_name: &str) -> bool {
        self.score_names.iter().any(|name| name.as_deref().is_none_or(|name| name == resource_name))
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
