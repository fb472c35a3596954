//! A piece of CEL work, as a worker thread runs it.

use std::sync::Arc;

use crate::cache::{ClusterId, ExpressionId, ScoreSet, Verdict};
use crate::engine::outputs::{Batch, Done};
use crate::engine::worker::{Lane, subject};
use crate::select::cel::{CompileError, Program};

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
    pub(super) batches: Vec<Batch>,
}

#[derive(Debug)]
pub struct Computed {
    pub(super) lane: Lane,
    pub(super) revision: u64,
    pub(super) compiled: Vec<(Handle, Result<Arc<Program>, CompileError>)>,
    pub(super) verdicts: Vec<(Handle, ClusterId, Verdict)>,
    pub(super) costly: Vec<Handle>,
    pub(super) outputs: Vec<Done>,
}

impl Job {
    pub fn run(self) -> Computed {
        let Self { lane, revision, texts, tasks, batches } = self;
        let compiled =
            texts.into_iter().map(|(handle, text)| (handle, Program::compile(&text).map(Arc::new))).collect();
        let (mut verdicts, mut costly) = (Vec::new(), Vec::new());
        for task in tasks {
            let subject = subject(&task.json, &task.scores);
            for (handle, program) in task.programs {
                let result = match lane {
                    Lane::Slow => Some(program.eval(&subject)),
                    Lane::Quick if costly.contains(&handle) => continue,
                    Lane::Quick => program.eval_within(&subject, lane.steps()),
                };
                match result {
                    Some(result) => verdicts.push((handle, task.cluster, result.into())),
                    None => costly.push(handle),
                }
            }
        }
        let outputs = batches.into_iter().map(|batch| batch.run(lane)).collect();
        Computed { lane, revision, compiled, verdicts, costly, outputs }
    }
}
