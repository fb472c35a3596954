//! The jobs that CEL's workers run, and what their results do to the model.
//!
//! The quick lane keeps every cheap expression current. An expression that exceeds its small budget moves to the slow
//! lane, where it runs one cluster at a time and only as placements ask, so that it delays no other.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Engine;
use crate::fleet::{ClusterId, ExpressionId, ScoreSet, Verdict};
use crate::schedule::Cause;
use crate::select::cel::{CompileError, Program, Subject};

const QUICK_STEPS: u64 = 10_000;
const QUICK_TEXT_BYTES: usize = 1024;
const COMPILES_PER_JOB: usize = 64;
const VERDICTS_PER_JOB: usize = 1024;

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
struct Handle {
    id: ExpressionId,
    serial: u64,
}

#[derive(Debug)]
struct Task {
    cluster: ClusterId,
    json: Arc<str>,
    scores: Arc<Vec<ScoreSet>>,
    programs: Vec<(Handle, Arc<Program>)>,
}

/// Work for a thread with a stack of [`STACK_BYTES`](crate::select::cel::STACK_BYTES).
#[derive(Debug)]
pub struct Job {
    lane: Lane,
    revision: u64,
    texts: Vec<(Handle, String)>,
    tasks: Vec<Task>,
}

#[derive(Debug)]
pub struct Computed {
    lane: Lane,
    revision: u64,
    compiled: Vec<(Handle, Result<Arc<Program>, CompileError>)>,
    verdicts: Vec<(Handle, ClusterId, Verdict)>,
    costly: Vec<Handle>,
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

#[derive(Clone, Default)]
pub struct Workers {
    /// By lane.
    busy: [bool; 2],
    /// By lane: where the last job ended.
    cursors: [ClusterId; 2],
    asks: VecDeque<(Handle, ClusterId)>,
    asked: HashSet<(Handle, ClusterId)>,
}

impl Workers {
    pub fn slow_cursor(&self) -> ClusterId {
        self.cursors[Lane::Slow as usize]
    }

    /// Asks the slow lane for one verdict.
    pub fn ask(&mut self, id: ExpressionId, serial: u64, cluster: ClusterId) {
        let ask = (Handle { id, serial }, cluster);
        if self.asked.insert(ask) {
            self.asks.push_back(ask);
        }
    }
}

impl Engine {
    /// A lane has one job out at a time.
    pub fn next_job(&mut self, lane: Lane) -> Option<Job> {
        if self.workers.busy[lane as usize] {
            return None;
        }
        let texts = self.uncompiled(lane);
        let tasks = match lane {
            _ if !texts.is_empty() => Vec::new(),
            Lane::Quick => self.quick_tasks(),
            Lane::Slow => self.slow_task().into_iter().collect(),
        };
        if texts.is_empty() && tasks.is_empty() {
            return None;
        }
        self.workers.busy[lane as usize] = true;
        Some(Job { lane, revision: self.model.fleet.revision(), texts, tasks })
    }

    fn uncompiled(&mut self, lane: Lane) -> Vec<(Handle, String)> {
        let fleet = &mut self.model.fleet;
        if !fleet.progress.uncompiled {
            return Vec::new();
        }
        let mut all = fleet.expressions.iter().filter(|(.., expression)| expression.program.is_none()).peekable();
        fleet.progress.uncompiled = all.peek().is_some();
        let mine = all.filter(|(_, text, _)| Lane::to_compile(text) == lane);
        let texts = mine.map(|(id, text, expression)| (Handle { id, serial: expression.serial }, text.clone()));
        texts.take(if lane == Lane::Quick { COMPILES_PER_JOB } else { 1 }).collect()
    }

    fn quick_tasks(&mut self) -> Vec<Task> {
        let fleet = &self.model.fleet;
        let (changed, backlog) = (&fleet.progress.changed, &fleet.progress.backlog);
        if changed.is_empty() && backlog.is_empty() {
            return Vec::new();
        }
        let cursor = self.workers.cursors[Lane::Quick as usize];
        let (mut visited, mut tasks, mut verdicts) = (Vec::new(), Vec::new(), 0);
        for cluster in changed.iter_from(cursor).chain(backlog.iter_from(cursor).filter(|&id| !changed.contains(id))) {
            let due = fleet
                .expressions
                .iter()
                .filter(|(.., expression)| !expression.costly && expression.pending.contains(cluster));
            let programs: Vec<_> = due
                .filter_map(|(id, _, expression)| {
                    Some((Handle { id, serial: expression.serial }, expression.runnable()?.clone()))
                })
                .collect();
            visited.push(cluster);
            verdicts += programs.len();
            if !programs.is_empty() {
                tasks.push(self.task(cluster, programs));
            }
            if verdicts >= VERDICTS_PER_JOB {
                break;
            }
        }
        let progress = &mut self.model.fleet.progress;
        for cluster in visited {
            progress.changed.set(cluster, false);
            progress.backlog.set(cluster, false);
            self.workers.cursors[Lane::Quick as usize] = cluster + 1;
        }
        tasks
    }

    fn slow_task(&mut self) -> Option<Task> {
        loop {
            let (handle, cluster) = self.workers.asks.pop_front()?;
            self.workers.asked.remove(&(handle, cluster));
            let expression = &self.model.fleet.expressions[handle.id];
            if self.is_current(handle) && expression.pending.contains(cluster) {
                self.workers.cursors[Lane::Slow as usize] = cluster + 1;
                return Some(self.task(cluster, vec![(handle, expression.runnable()?.clone())]));
            }
        }
    }

    fn task(&self, cluster: ClusterId, programs: Vec<(Handle, Arc<Program>)>) -> Task {
        let slot = self.model.fleet.slot(cluster);
        Task { cluster, json: slot.json.clone(), scores: slot.scores.clone(), programs }
    }

    fn is_current(&self, handle: Handle) -> bool {
        self.model.fleet.expressions[handle.id].serial == handle.serial
    }

    pub(super) fn take_computed(&mut self, computed: Computed) {
        self.workers.busy[computed.lane as usize] = false;
        // For each expression, whether a cluster got its first verdict.
        let mut progressed: HashMap<ExpressionId, bool> = HashMap::default();
        for (handle, program) in computed.compiled {
            if self.is_current(handle) {
                let fleet = &mut self.model.fleet;
                fleet.expressions[handle.id].program = Some(program);
                fleet.progress.backlog.add(&fleet.expressions[handle.id].pending);
                self.prompt_users(handle.id);
            }
        }
        for handle in computed.costly {
            if self.is_current(handle) {
                self.model.fleet.expressions[handle.id].costly = true;
                self.prompt_users(handle.id);
            }
        }
        for (handle, cluster, verdict) in computed.verdicts {
            if self.is_current(handle) {
                *progressed.entry(handle.id).or_default() |=
                    self.model.fleet.expressions[handle.id].unknown.contains(cluster);
                self.record(handle.id, cluster, verdict, computed.revision);
            }
        }
        for (id, learned) in progressed {
            let fleet = &self.model.fleet;
            if fleet.expressions[id].costly {
                self.prompt_users(id);
            } else if fleet.expressions[id].pending.is_empty() || (learned && fleet.expressions[id].unknown.is_empty())
            {
                let waiting = fleet.expressions.users(id).iter().filter(|&&user| self.waiting.contains(user));
                waiting.for_each(|&user| self.agenda.enqueue(user));
            }
        }
    }

    fn record(&mut self, id: ExpressionId, cluster: ClusterId, verdict: Verdict, revision: u64) {
        let fleet = &mut self.model.fleet;
        let slot = fleet.slot(cluster);
        if !fleet.present.contains(cluster) || slot.joined > revision {
            return;
        }
        let outdated = slot.changed > revision;
        let expression = &mut fleet.expressions[id];
        expression.pending.set(cluster, outdated);
        let old = expression.verdict(cluster);
        if old == verdict && !expression.unknown.contains(cluster) {
            return;
        }
        let grave = old.is_grave() || verdict.is_grave();
        expression.record(cluster, verdict);
        let model = &self.model;
        for &user in model.fleet.expressions.users(id) {
            if !self.agenda[user].settled || !model.context(user).is_candidate(cluster) {
                continue;
            }
            if grave {
                self.agenda.mark(user, model.now);
            } else {
                self.agenda.suspect(model, user, cluster, Cause::Facts);
            }
        }
    }

    /// Costly verdicts are refreshed only on request, so their users are told when one goes out of date.
    pub(super) fn prompt_costly(&mut self) {
        while let Some(id) = self.model.fleet.progress.stale_costly.pop() {
            self.prompt_users(id);
        }
    }

    fn prompt_users(&mut self, id: ExpressionId) {
        self.model.fleet.expressions.users(id).iter().for_each(|&user| self.agenda.enqueue(user));
    }
}
