//! CEL expressions over a cluster.

use std::sync::Arc;

/// The stack that a thread needs to compile or evaluate.
pub const STACK_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub struct Program {
    parsed: cel::Program,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CompileError(String);

pub struct Subject {
    cluster: serde_json::Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Bool(bool),
    Number(f64),
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EvalError {
    pub kind: ErrorKind,
    pub message: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Type,
    Cost,
    Other,
}

impl Subject {
    pub fn new(cluster_json: &str, _scores: &[(&str, &[(String, i32)])]) -> Subject {
        Subject { cluster: serde_json::from_str(cluster_json).unwrap_or_default() }
    }
}

impl Program {
    pub fn compile(text: &str) -> Result<Program, CompileError> {
        let parsed = cel::Env::stdlib().compile(text).map_err(|_| CompileError("syntax error".into()))?;
        Ok(Program { parsed })
    }

    pub fn reads_scores(&self, _resource_name: &str) -> bool {
        self.parsed.references().has_function("scores")
    }

    pub fn eval(&self, subject: &Subject) -> Result<Answer, EvalError> {
        let failed = |message: String| EvalError { kind: ErrorKind::Other, message: message.into() };
        let mut context = cel::Context::default();
        context.add_variable("managedCluster", &subject.cluster).map_err(|error| failed(error.to_string()))?;
        Ok(match self.parsed.execute(&context).map_err(|error| failed(error.to_string()))? {
            cel::Value::Bool(answer) => Answer::Bool(answer),
            cel::Value::Int(number) => Answer::Number(number as f64),
            cel::Value::Float(number) => Answer::Number(number),
            _ => Answer::Other,
        })
    }

    pub fn eval_within(&self, subject: &Subject, _steps: u64) -> Option<Result<Answer, EvalError>> {
        Some(self.eval(subject))
    }

    pub fn inputs(&self, _subject: &Subject) -> Vec<(String, String)> {
        Vec::new()
    }
}
