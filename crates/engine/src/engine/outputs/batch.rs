//! One placement's expressions on some clusters, as a worker thread runs them.

use std::sync::Arc;

use api::FieldError;

use crate::cache::{ClusterId, Name, PlacementId, ScoreSet};
use crate::engine::worker::{Lane, subject};
use crate::policy::{OutputExpression, Role};
use crate::select::cel::{Group, Program, Scalar};

pub type Programs = Result<Arc<[Program]>, FieldError>;

#[derive(Debug)]
pub struct Question {
    pub cluster: ClusterId,
    /// Its id may be another's by the time that the answer comes.
    pub name: Name,
    pub json: Arc<str>,
    pub scores: Arc<Vec<ScoreSet>>,
    pub group: Group,
}

#[derive(Debug)]
pub struct Batch {
    pub(super) placement: PlacementId,
    pub(super) expressions: Arc<[OutputExpression]>,
    /// None if they are yet to be compiled.
    pub(super) programs: Option<Programs>,
    pub(super) questions: Vec<Question>,
}

#[derive(Debug)]
pub struct Done {
    pub(super) placement: PlacementId,
    pub(super) expressions: Arc<[OutputExpression]>,
    pub(super) programs: Programs,
    pub(super) answers: Vec<(Question, Vec<Scalar>)>,
    /// It was cut short, as an expression costs more than the lane allows.
    pub(super) costly: bool,
}

impl Batch {
    pub fn run(self, lane: Lane) -> Done {
        let Self { placement, expressions, programs, questions } = self;
        let programs = programs.unwrap_or_else(|| expressions.iter().map(compile).collect());
        let (asked, runnable) = (questions.len(), programs.as_deref().unwrap_or_default());
        let answer = |question: Question| {
            let subject = subject(&question.json, &question.scores).in_group(&question.group);
            let answers = runnable.iter().map(|program| program.scalar_within(&subject, lane.steps()));
            Some((question, answers.collect::<Option<_>>()?))
        };
        let answers: Vec<_> = questions.into_iter().map_while(answer).collect();
        Done { placement, expressions, programs, costly: answers.len() < asked, answers }
    }
}

fn compile(OutputExpression { role, text, path }: &OutputExpression) -> Result<Program, FieldError> {
    let program =
        if matches!(role, Role::Value(_)) { Program::compile_with_group(text) } else { Program::compile(text) };
    program.map_err(|error| FieldError::new(path, error.to_string()))
}
