//! CEL work, as a worker thread runs it.

use std::sync::Arc;

use crate::cache::{Cache, ClusterId, ExpressionId, Name, PlacementId, ScoreSet};
use crate::policy::OutputExpression;
use crate::select::cel::{Answer, CompileError, EvalError, Group, Program, STEP_LIMIT, Subject};

const QUICK_STEPS: u64 = 10_000;
const QUICK_TEXT_BYTES: usize = 1024;
/// A task compiles no more once its programs keep this much, as they may be past their namespace's memory.
const BYTES_PER_TASK: usize = 4 << 20;
/// On this many candidates, exceeding the cost limit is a misconfiguration.
pub const MOST_OVER_COST: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Quick,
    Slow,
}

impl Lane {
    pub(super) fn to_compile(text: &str) -> Self {
        if text.len() <= QUICK_TEXT_BYTES { Self::Quick } else { Self::Slow }
    }

    /// The most that an expression may take on one cluster.
    fn steps(self) -> u64 {
        if self == Self::Quick { QUICK_STEPS } else { STEP_LIMIT }
    }
}

pub fn over_cost() -> String {
    format!("exceeds the cost limit of 1,000,000 steps on {MOST_OVER_COST} candidates, or on all")
}

/// What CEL sees of a cluster.
pub fn subject(json: &str, scores: &[ScoreSet]) -> Subject {
    let scores: Vec<_> = scores.iter().map(|set| (set.resource.as_str(), &set.values[..])).collect();
    Subject::new(json, &scores)
}

/// An expression may be gone, and its id reused, by the time that a result comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    pub id: ExpressionId,
    pub serial: u64,
}

/// Whose expressions a task has, in the task's order.
#[derive(Debug)]
pub enum Owner {
    /// Selectors and scores, which placements share.
    Shared(Vec<Handle>),
    /// One placement's `replicas` and `values`.
    Outputs(PlacementId, Arc<[OutputExpression]>),
}

#[derive(Debug)]
pub struct Source {
    pub text: String,
    pub may_read_group: bool,
    /// Another placement has it already.
    pub known: Option<Arc<Program>>,
}

/// A cluster as it was when the task was made.
#[derive(Debug)]
pub struct Question {
    pub cluster: ClusterId,
    /// The cluster's id may be another's by the time that the answer comes.
    pub name: Name,
    pub json: Arc<str>,
    pub scores: Arc<Vec<ScoreSet>>,
    pub group: Option<Group>,
}

impl Question {
    pub fn about(cache: &Cache, cluster: ClusterId, group: Option<Group>) -> Self {
        let info = cache.info(cluster);
        Self { cluster, name: info.name.clone(), json: info.json.clone(), scores: info.scores.clone(), group }
    }
}

#[derive(Debug)]
pub enum Task {
    Compile(Vec<Source>),
    Run(Vec<Arc<Program>>, Vec<Question>),
}

/// An answer for each program. None where the program costs more than the lane allows.
pub type Row = Vec<Option<Result<Answer, EvalError>>>;

#[derive(Debug)]
pub enum Done {
    /// For the first sources, or for all.
    Compiled(Vec<Result<Arc<Program>, CompileError>>),
    Answered(Vec<(Question, Row)>),
}

/// Work for a thread with a stack of [`STACK_BYTES`](crate::select::cel::STACK_BYTES).
#[derive(Debug)]
pub struct Job {
    pub(super) lane: Lane,
    pub(super) revision: u64,
    pub(super) tasks: Vec<(Owner, Task)>,
}

#[derive(Debug)]
pub struct Computed {
    pub(super) lane: Lane,
    pub(super) revision: u64,
    pub(super) results: Vec<(Owner, Done)>,
}

impl Job {
    pub fn run(self) -> Computed {
        let (lane, mut costly) = (self.lane, Vec::new());
        let results = self.tasks.into_iter().map(|(owner, task)| (owner, task.run(lane, &mut costly))).collect();
        Computed { lane, revision: self.revision, results }
    }
}

impl Task {
    /// A program that turns out too costly for the lane is added to `costly`, and not run again.
    pub fn run(self, lane: Lane, costly: &mut Vec<Arc<Program>>) -> Done {
        match self {
            Self::Compile(sources) => {
                let mut bytes = 0;
                let next = |source| {
                    let program = (bytes < BYTES_PER_TASK).then(|| compile(source))?;
                    bytes += program.as_ref().map_or(0, |program| program.bytes());
                    Some(program)
                };
                Done::Compiled(sources.iter().map_while(next).collect())
            }
            Self::Run(programs, questions) => {
                let rows: Vec<_> = questions.iter().map(|question| answer(&programs, question, lane, costly)).collect();
                Done::Answered(questions.into_iter().zip(rows).collect())
            }
        }
    }
}

fn compile(Source { text, may_read_group, known }: &Source) -> Result<Arc<Program>, CompileError> {
    if let Some(program) = known {
        return Ok(program.clone());
    }
    if *may_read_group { Program::compile_with_group(text) } else { Program::compile(text) }.map(Arc::new)
}

fn answer(programs: &[Arc<Program>], question: &Question, lane: Lane, costly: &mut Vec<Arc<Program>>) -> Row {
    let subject = question.group.iter().fold(subject(&question.json, &question.scores), Subject::in_group);
    let mut row = Row::new();
    for program in programs {
        let is_costly = costly.iter().any(|other| Arc::ptr_eq(other, program));
        let answer = if is_costly { None } else { program.eval_within(&subject, lane.steps()) };
        costly.extend((answer.is_none() && !is_costly).then(|| program.clone()));
        row.push(answer);
    }
    row
}
