//! CEL, with the libraries that Kubernetes adds. The caller supplies the variables: see [`Environment`].
//!
//! The `cel` crate parses. Its tree is lowered to one that has every name resolved and its constants folded, and
//! evaluated here, where all work is charged to a [`Meter`] before it is done.

mod compile;
pub mod duration;
mod environment;
mod error;
mod eval;
mod json;
mod library;
mod meter;
mod opaque;
mod parse;
pub mod quantity;
mod reads;
mod show;
#[cfg(test)]
mod tests;
pub mod text;
mod tree;
mod value;

use std::thread;

pub use environment::{Activation, Environment, Method, Receiver};
pub use error::{CompileError, ErrorKind, EvalError, Fault};
pub use meter::{Meter, STEP_LIMIT};
pub use reads::Read;
pub use value::{Map, Outcome, Value};

/// The stack that a thread needs to evaluate any program. Only the pages that are used take memory.
pub const STACK_BYTES: usize = 64 << 20;

/// A compiled expression.
#[derive(Debug)]
pub struct Program {
    root: tree::Node,
    bytes: usize,
}

impl Program {
    /// Safe on any thread: the parser recurses, so it gets a stack of its own.
    pub fn compile(text: &str, environment: &Environment) -> Result<Program, CompileError> {
        parse::check_limits(text)?;
        let (root, bytes) = thread::scope(|scope| {
            let compiler = thread::Builder::new().name("cel-compile".into()).stack_size(STACK_BYTES);
            compiler
                .spawn_scoped(scope, || compile::compile(text, environment))
                .map_err(|error| CompileError::whole(format!("no thread to compile the expression on: {error}")))?
                .join()
                .map_err(|_| CompileError::whole("the expression could not be parsed".into()))?
        })?;
        Ok(Program { root, bytes })
    }

    /// About how much memory it keeps.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn eval(&self, activation: &dyn Activation) -> Result<Value, EvalError> {
        Ok(eval::evaluate(&self.root, activation, &mut Meter::new(STEP_LIMIT))?)
    }

    /// What [`Program::eval`] gives, or `None` if that takes more than `steps`.
    pub fn eval_within(&self, activation: &dyn Activation, steps: u64) -> Option<Result<Value, EvalError>> {
        match eval::evaluate(&self.root, activation, &mut Meter::new(steps.min(STEP_LIMIT))) {
            Err(Fault::Cost) if steps < STEP_LIMIT => None,
            result => Some(result.map_err(EvalError::from)),
        }
    }

    /// In the order written. Safe on any thread.
    pub fn reads(&self) -> Vec<Read<'_>> {
        reads::reads(&self.root)
    }
}
