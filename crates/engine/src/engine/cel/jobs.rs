//! Hands out CEL jobs, and takes their results into the model.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::cache::{Bits, Cache, ClusterId, Expression, ExpressionId, Id, PlacementId, Verdict};
use crate::engine::model::Model;
use crate::engine::queue::SchedulingQueue;
use crate::engine::worker::{Computed, Done, Handle, Job, Lane, Owner, Question, Source, Task};
use crate::invalidate::ClusterChange;
use crate::select::cel::Program;

const COMPILES_PER_JOB: usize = 64;
const VERDICTS_PER_JOB: usize = 1024;

#[derive(Clone, Default)]
pub struct CelJobs {
    /// By lane.
    busy: [bool; 2],
    /// By lane: where the last job ended.
    cursors: [ClusterId; 2],
    asks: VecDeque<(Handle, ClusterId)>,
    asked: HashSet<(Handle, ClusterId)>,
}

impl CelJobs {
    /// Asks the slow lane for the next verdict that is missing among these clusters.
    pub(super) fn ask(&mut self, id: ExpressionId, expression: &Expression, wanted: &Bits) {
        let first_of = |clusters: &Bits| clusters.and(wanted).iter_from(self.cursors[Lane::Slow as usize]).next();
        let Some(cluster) = first_of(&expression.unknown).or_else(|| first_of(&expression.pending)) else { return };
        let ask = (Handle { id, serial: expression.serial }, cluster);
        if self.asked.insert(ask) {
            self.asks.push_back(ask);
        }
    }

    /// A lane has one job out at a time.
    pub fn next(&mut self, Model { cache, outputs, .. }: &mut Model, lane: Lane) -> Option<Job> {
        if self.busy[lane as usize] {
            return None;
        }
        let mut tasks = match (compile_task(cache, lane), lane) {
            (Some(task), _) => vec![task],
            (None, Lane::Quick) => self.quick_tasks(cache),
            (None, Lane::Slow) => self.slow_task(cache).into_iter().collect(),
        };
        tasks.extend(outputs.tasks(cache, lane));
        self.busy[lane as usize] = !tasks.is_empty();
        (!tasks.is_empty()).then(|| Job { lane, revision: cache.revision(), tasks })
    }

    fn quick_tasks(&mut self, cache: &mut Cache) -> Vec<(Owner, Task)> {
        let (changed, backlog) = (&cache.progress.changed, &cache.progress.backlog);
        if changed.is_empty() && backlog.is_empty() {
            return Vec::new();
        }
        let cursor = self.cursors[Lane::Quick as usize];
        let (mut visited, mut tasks, mut verdicts) = (Vec::new(), Vec::new(), 0);
        for cluster in changed.iter_from(cursor).chain(backlog.iter_from(cursor).filter(|&id| !changed.contains(id))) {
            let due = cache.expressions.iter().filter(|(.., it)| !it.costly && it.pending.contains(cluster));
            let programs: Vec<_> = due
                .filter_map(|(id, _, it)| Some((Handle { id, serial: it.serial }, it.runnable()?.clone())))
                .collect();
            visited.push(cluster);
            verdicts += programs.len();
            if !programs.is_empty() {
                tasks.push(task(cache, cluster, programs));
            }
            if verdicts >= VERDICTS_PER_JOB {
                break;
            }
        }
        for cluster in visited {
            cache.progress.changed.set(cluster, false);
            cache.progress.backlog.set(cluster, false);
            self.cursors[Lane::Quick as usize] = ClusterId::new(cluster.index() + 1);
        }
        tasks
    }

    fn slow_task(&mut self, cache: &Cache) -> Option<(Owner, Task)> {
        loop {
            let (handle, cluster) = self.asks.pop_front()?;
            self.asked.remove(&(handle, cluster));
            let expression = &cache.expressions[handle.id];
            if is_current(cache, handle) && expression.pending.contains(cluster) {
                self.cursors[Lane::Slow as usize] = ClusterId::new(cluster.index() + 1);
                return Some(task(cache, cluster, vec![(handle, expression.runnable()?.clone())]));
            }
        }
    }

    /// Also gives a turn to the placements that were waiting for these verdicts.
    pub fn finish(
        &mut self,
        model: &mut Model,
        queue: &mut SchedulingQueue,
        computed: Computed,
        is_waiting: impl Fn(PlacementId) -> bool,
    ) {
        self.busy[computed.lane as usize] = false;
        let (mut compiled, mut answers) = (Vec::new(), Vec::new());
        for result in computed.results {
            match result {
                (Owner::Shared(handles), Done::Compiled(programs)) => {
                    compiled.extend(handles.into_iter().zip(programs))
                }
                (Owner::Shared(handles), Done::Answered(rows)) => {
                    for (question, row) in rows {
                        answers.extend(
                            handles.iter().zip(row).map(|(&handle, answer)| (handle, question.cluster, answer)),
                        );
                    }
                }
                (Owner::Outputs(id, expressions), done) => {
                    let learned = model.outputs.finish(&model.cache, id, &expressions, done);
                    learned
                        .changed
                        .into_iter()
                        .for_each(|cluster| queue.suspect(model, id, cluster, ClusterChange::Output));
                    if learned.wakes {
                        queue.enqueue(id);
                    }
                }
            }
        }
        let cache = &mut model.cache;
        compiled.retain(|&(handle, _)| is_current(cache, handle));
        answers.retain(|&(handle, ..)| is_current(cache, handle));
        for (Handle { id, .. }, program) in compiled {
            cache.expressions[id].program = Some(program);
            cache.progress.backlog.add(&cache.expressions[id].pending);
            prompt_users(cache, queue, id);
        }
        for (Handle { id, .. }, ..) in answers.iter().filter(|(.., answer)| answer.is_none()) {
            if !std::mem::replace(&mut cache.expressions[*id].costly, true) {
                prompt_users(cache, queue, *id);
            }
        }
        // For each expression, whether a cluster got its first verdict.
        let mut progressed: HashMap<ExpressionId, bool> = HashMap::default();
        for (Handle { id, .. }, cluster, answer) in answers {
            let Some(answer) = answer else { continue };
            *progressed.entry(id).or_default() |= model.cache.expressions[id].unknown.contains(cluster);
            record(model, queue, id, cluster, answer.into(), computed.revision);
        }
        for (id, learned) in progressed {
            let expression = &model.cache.expressions[id];
            if expression.costly {
                prompt_users(&model.cache, queue, id);
            } else if expression.pending.is_empty() || (learned && expression.unknown.is_empty()) {
                let waiting = model.cache.expressions.users(id).iter().filter(|&&user| is_waiting(user));
                waiting.for_each(|&user| queue.enqueue(user));
            }
        }
    }

    /// Costly verdicts are refreshed only on request, so their users are told when one goes out of date.
    pub fn prompt_costly(cache: &mut Cache, queue: &mut SchedulingQueue) {
        while let Some(id) = cache.progress.stale_costly.pop() {
            prompt_users(cache, queue, id);
        }
    }
}

fn compile_task(cache: &mut Cache, lane: Lane) -> Option<(Owner, Task)> {
    if !cache.progress.uncompiled {
        return None;
    }
    let mut all = cache.expressions.iter().filter(|(.., expression)| expression.program.is_none()).peekable();
    cache.progress.uncompiled = all.peek().is_some();
    let mine = all.filter(|(_, text, _)| Lane::to_compile(text) == lane);
    let (handles, sources): (Vec<_>, Vec<_>) = mine
        .take(if lane == Lane::Quick { COMPILES_PER_JOB } else { 1 })
        .map(|(id, text, it)| (Handle { id, serial: it.serial }, Source { text: text.clone(), may_read_group: false }))
        .unzip();
    (!handles.is_empty()).then_some((Owner::Shared(handles), Task::Compile(sources)))
}

fn task(cache: &Cache, cluster: ClusterId, programs: Vec<(Handle, Arc<Program>)>) -> (Owner, Task) {
    let (handles, programs) = programs.into_iter().unzip();
    (Owner::Shared(handles), Task::Run(programs, vec![Question::about(cache, cluster, None)]))
}

fn is_current(cache: &Cache, handle: Handle) -> bool {
    cache.expressions[handle.id].serial == handle.serial
}

fn record(
    model: &mut Model,
    queue: &mut SchedulingQueue,
    id: ExpressionId,
    cluster: ClusterId,
    verdict: Verdict,
    revision: u64,
) {
    let info = model.cache.info(cluster);
    if !model.cache.present.contains(cluster) || info.joined > revision {
        return;
    }
    let outdated = info.changed > revision;
    let expression = &mut model.cache.expressions[id];
    expression.pending.set(cluster, outdated);
    let old = expression.verdict(cluster);
    if old == verdict && !expression.unknown.contains(cluster) {
        return;
    }
    let grave = old.is_grave() || verdict.is_grave();
    expression.record(cluster, verdict);
    for &user in model.cache.expressions.users(id) {
        let is_candidate = |compiled| model.context_of(user, compiled).is_candidate(cluster);
        if queue.is_marked(user) || !model.placements[user].specs.iter().any(is_candidate) {
            continue;
        }
        if grave { queue.mark(model, user) } else { queue.suspect(model, user, cluster, ClusterChange::Facts) }
    }
}

fn prompt_users(cache: &Cache, queue: &mut SchedulingQueue, id: ExpressionId) {
    cache.expressions.users(id).iter().for_each(|&user| queue.enqueue(user));
}
