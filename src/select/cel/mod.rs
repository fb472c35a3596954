//! CEL expressions over a cluster, with the libraries that Kubernetes adds.
//!
//! The `cel` crate parses. Its tree is lowered to [`tree::Node`], which resolves every name and folds constants, and
//! evaluated here, where all work is charged to a [`meter::Meter`] before it is done.

mod compile;
mod error;
mod eval;
mod inputs;
mod json;
mod library;
mod meter;
mod parse;
mod subject;
#[cfg(test)]
mod tests;
mod tree;
mod value;

use std::thread;

pub use error::{CompileError, ErrorKind, EvalError};
pub use subject::Subject;

use error::Fault;
use meter::STEP_LIMIT;
use tree::Node;
use value::Value;

/// The stack that a thread needs to evaluate any program. Only the pages that are used take memory.
pub const STACK_BYTES: usize = 64 << 20;

/// A compiled expression.
#[derive(Debug)]
pub struct Program {
    root: Node,
    /// The argument of each `scores()` call; `None` where it is computed.
    score_names: Vec<Option<String>>,
}

/// What an expression gave, as far as a filter or a score can use it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Bool(bool),
    /// An int, a uint or a double, which may be infinite or NaN.
    Number(f64),
    Other,
}

impl Program {
    /// Safe on any thread: the parser recurses, so it gets a stack of its own.
    pub fn compile(text: &str) -> Result<Program, CompileError> {
        parse::check_limits(text)?;
        let root = thread::scope(|scope| {
            let compiler = thread::Builder::new().name("cel-compile".into()).stack_size(STACK_BYTES);
            compiler
                .spawn_scoped(scope, || compile::compile(text))
                .map_err(|error| CompileError::whole(format!("no thread to compile the expression on: {error}")))?
                .join()
                .map_err(|_| CompileError::whole("the expression could not be parsed".into()))?
        })?;
        Ok(Program { score_names: inputs::score_names(&root), root })
    }

    /// Whether a change of this AddOnPlacementScore may change the answer.
    pub fn reads_scores(&self, resource_name: &str) -> bool {
        self.score_names.iter().any(|name| name.as_deref().is_none_or(|name| name == resource_name))
    }

    pub fn eval(&self, subject: &Subject) -> Result<Answer, EvalError> {
        self.run(subject, STEP_LIMIT).map_err(EvalError::from)
    }

    /// What [`Program::eval`] gives, or `None` if that takes more than `steps`.
    pub fn eval_within(&self, subject: &Subject, steps: u64) -> Option<Result<Answer, EvalError>> {
        match self.run(subject, steps.min(STEP_LIMIT)) {
            Err(Fault::Cost) if steps < STEP_LIMIT => None,
            result => Some(result.map_err(EvalError::from)),
        }
    }

    /// The fields and scores that the expression names, each with a short form of its value or `missing`.
    pub fn inputs(&self, subject: &Subject) -> Vec<(String, String)> {
        inputs::describe(&self.root, subject)
    }

    fn run(&self, subject: &Subject, steps: u64) -> Result<Answer, Fault> {
        Ok(match eval::evaluate(&self.root, subject, &mut meter::Meter::new(steps))? {
            Value::Bool(answer) => Answer::Bool(answer),
            other => other.as_number().map_or(Answer::Other, Answer::Number),
        })
    }
}
