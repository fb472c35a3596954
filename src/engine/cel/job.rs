//! A piece of CEL work, as a worker thread runs it.

use std::sync::Arc;

use crate::cache::{ClusterId, ExpressionId, ScoreSet, Verdict};
use crate::select::cel::{CompileError, Program, Subject};

const QUICK_STEPS: u64 = 10_000;
const QUICK_TEXT_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Quick,
    Slow,
}

impl Lane {
    pub(super) fn to_compile(text: &str) -> Self {
        if text.len() <= QUICK_TEXT_BYTES { Self::Quick } else { Self::Slow }
    }
}

/// An expression may be gone, and its id reused, by the time that a result comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Handle {
    pub(super) id: ExpressionId,
    pub(super) serial: u64,
}

#[derive(Debug)]
pub(super) struct Task {
    pub(super) cluster: ClusterId,
    pub(super) json: Arc<str>,
    pub(super) scores: Arc<Vec<ScoreSet>>,
    pub(super) programs: Vec<(Handle, Arc<Program>)>,
}

/// Work for a thread with a stack of [`STACK_BYTES`](crate::select::cel::STACK_BYTES).
#[derive(Debug)]
pub struct Job {
    pub(super) lane: Lane,
    pub(super) revision: u64,
    pub(super) texts: Vec<(Handle, String)>,
    pub(super) tasks: Vec<Task>,
}

#[derive(Debug)]
pub struct Computed {
    pub(super) lane: Lane,
    pub(super) revision: u64,
    pub(super) compiled: Vec<(Handle, Result<Arc<Program>, CompileError>)>,
    pub(super) verdicts: Vec<(Handle, ClusterId, Verdict)>,
    pub(super) costly: Vec<Handle>,
}

/// What CEL sees of a cluster.
pub fn subject(json: &str, scores: &[ScoreSet]) -> Subject {
    let scores: Vec<_> = scores.iter().map(|set| (set.resource.as_str(), &set.values[..])).collect();
    Subject::new(json, &scores)
}

impl Job {
    pub fn run(self) -> Computed {
        let Self { lane, revision, texts, tasks } = self;
        let compiled =
            texts.into_iter().map(|(handle, text)| (handle, Program::compile(&text).map(Arc::new))).collect();
        let (mut verdicts, mut costly) = (Vec::new(), Vec::new());
        for task in tasks {
            let subject = subject(&task.json, &task.scores);
            for (handle, program) in task.programs {
                let result = match lane {
                    Lane::Slow => Some(program.eval(&subject)),
                    Lane::Quick if costly.contains(&handle) => continue,
                    Lane::Quick => program.eval_within(&subject, QUICK_STEPS),
                };
                match result {
                    Some(result) => verdicts.push((handle, task.cluster, result.into())),
                    None => costly.push(handle),
                }
            }
        }
        Computed { lane, revision, compiled, verdicts, costly }
    }
}
