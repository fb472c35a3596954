//! Hands out CEL jobs, and takes their results into the model.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::memory::Memory;
use crate::cache::{Bits, Cache, ClusterId, Expression, ExpressionId, Id, Name, PlacementId, Verdict};
use crate::engine::model::Model;
use crate::engine::queue::SchedulingQueue;
use crate::engine::turns::{Turns, next_after};
use crate::engine::worker::{Computed, Done, Handle, Job, Lane, Owner, Question, Source, Task};
use crate::invalidate::ClusterChange;
use crate::select::cel::Program;

const COMPILES_PER_JOB: usize = 64;
const VERDICTS_PER_JOB: usize = 1024;
/// Namespaces with so few expressions due share their turns, so that a cluster is decoded once for all of them.
const FEW: usize = 8;

/// Who asks for which verdict. Each namespace asks for itself, or it would wait in another's line.
type Ask = (Name, Handle, ClusterId);

#[derive(Clone, Default)]
pub struct CelJobs {
    /// By lane.
    busy: [bool; 2],
    /// By lane: where the last job ended.
    cursors: [ClusterId; 2],
    /// By lane: whose turn it was.
    last_served: [Name; 2],
    /// In the slow lane, compiling and running alternate.
    has_just_compiled: bool,
    pub memory: Memory,
    asks: Turns<Ask>,
    asked: HashSet<Ask>,
}

impl CelJobs {
    /// Asks the slow lane for the next verdict that is missing among these clusters.
    pub(super) fn ask(&mut self, namespace: &Name, id: ExpressionId, expression: &Expression, wanted: &Bits) {
        let first_of = |clusters: &Bits| clusters.and(wanted).iter_from(self.cursors[Lane::Slow as usize]).next();
        let Some(cluster) = first_of(&expression.unknown).or_else(|| first_of(&expression.pending)) else { return };
        let ask = (namespace.clone(), Handle { id, serial: expression.serial }, cluster);
        if self.asked.insert(ask.clone()) {
            self.asks.push(namespace, ask);
        }
    }

    /// A lane has one job out at a time.
    pub fn next(&mut self, Model { cache, outputs, .. }: &mut Model, lane: Lane) -> Option<Job> {
        if self.busy[lane as usize] {
            return None;
        }
        let mut tasks = match lane {
            Lane::Quick => self.quick_tasks(cache),
            Lane::Slow => self.slow_task(cache).into_iter().collect(),
        };
        tasks.extend(outputs.tasks(cache, lane));
        self.busy[lane as usize] = !tasks.is_empty();
        (!tasks.is_empty()).then(|| Job { lane, revision: cache.revision(), tasks })
    }

    /// Those of the namespace whose turn it is, among the expressions that are due.
    fn take_turn(
        &mut self,
        cache: &Cache,
        lane: Lane,
        is_due: impl Fn(&str, &Expression) -> bool,
    ) -> Vec<ExpressionId> {
        let mut due: BTreeMap<Name, Vec<ExpressionId>> = BTreeMap::new();
        for (id, _, expression) in cache.expressions.iter().filter(|(_, text, it)| !it.is_shelved && is_due(text, it)) {
            expression.namespaces.iter().for_each(|namespace| due.entry(namespace.clone()).or_default().push(id));
        }
        let Some(namespace) = next_after(&due, &self.last_served[lane as usize]).cloned() else { return Vec::new() };
        let own = due.remove(&namespace).unwrap_or_default();
        self.last_served[lane as usize] = namespace;
        let shares_its_turn = own.len() <= FEW;
        let others = due.into_values().filter(|ids| shares_its_turn && ids.len() <= FEW).flatten();
        BTreeSet::from_iter(own.into_iter().chain(others)).into_iter().collect()
    }

    fn quick_tasks(&mut self, cache: &mut Cache) -> Vec<(Owner, Task)> {
        let progress = &cache.progress;
        if !progress.uncompiled && !progress.has_backlog && progress.changed.is_empty() {
            return Vec::new();
        }
        let is_due = |text: &str, it: &Expression| match &it.program {
            None => Lane::to_compile(text) == Lane::Quick,
            Some(program) => program.is_ok() && !it.costly && !it.pending.is_empty(),
        };
        let due = self.take_turn(cache, Lane::Quick, is_due);
        if due.is_empty() {
            let uncompiled = cache.expressions.iter().any(|(.., it)| it.program.is_none() && !it.is_shelved);
            let progress = &mut cache.progress;
            (progress.uncompiled, progress.has_backlog, progress.changed) = (uncompiled, false, Bits::default());
            return Vec::new();
        }
        let (uncompiled, runnable): (Vec<_>, Vec<_>) =
            due.into_iter().partition(|&id| cache.expressions[id].program.is_none());
        let compiling = compile_task(cache, &uncompiled[..uncompiled.len().min(COMPILES_PER_JOB)]);
        compiling.into_iter().chain(self.run_tasks(cache, &runnable)).collect()
    }

    fn run_tasks(&mut self, cache: &Cache, ids: &[ExpressionId]) -> Vec<(Owner, Task)> {
        let mut pending = Bits::default();
        ids.iter().for_each(|&id| pending.add(&cache.expressions[id].pending));
        let (changed, cursor) = (pending.and(&cache.progress.changed), self.cursors[Lane::Quick as usize]);
        let (mut tasks, mut left) = (Vec::new(), VERDICTS_PER_JOB);
        for cluster in changed.iter_from(cursor).chain(pending.iter_from(cursor).filter(|&id| !changed.contains(id))) {
            let due = ids.iter().map(|&id| (id, &cache.expressions[id])).filter(|(_, it)| it.pending.contains(cluster));
            let programs = due.filter_map(|(id, it)| Some((Handle { id, serial: it.serial }, it.runnable()?.clone())));
            let programs: Vec<_> = programs.take(left).collect();
            left -= programs.len();
            tasks.push(task(cache, cluster, programs));
            self.cursors[Lane::Quick as usize] = ClusterId::new(cluster.index() + 1);
            if left == 0 {
                break;
            }
        }
        tasks
    }

    fn slow_task(&mut self, cache: &Cache) -> Option<(Owner, Task)> {
        if std::mem::take(&mut self.has_just_compiled)
            && let Some(task) = self.asked_task(cache)
        {
            return Some(task);
        }
        let is_due = |text: &str, it: &Expression| it.program.is_none() && Lane::to_compile(text) == Lane::Slow;
        let due = if cache.progress.uncompiled { self.take_turn(cache, Lane::Slow, is_due) } else { Vec::new() };
        self.has_just_compiled = !due.is_empty();
        compile_task(cache, &due[..due.len().min(1)]).or_else(|| self.asked_task(cache))
    }

    fn asked_task(&mut self, cache: &Cache) -> Option<(Owner, Task)> {
        loop {
            let ask = self.asks.pop()?;
            self.asked.remove(&ask);
            let (_, handle, cluster) = ask;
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
        let (mut compiled, mut answers, mut grown) = (Vec::new(), Vec::new(), BTreeSet::new());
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
                    grown.extend(matches!(done, Done::Compiled(_)).then_some(id));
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
            cache.expressions[id].set_program(program);
            cache.progress.has_backlog = true;
            grown.extend(cache.expressions.users(id));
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
        grown.into_iter().for_each(|id| self.memory.note(model, id));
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

fn compile_task(cache: &Cache, ids: &[ExpressionId]) -> Option<(Owner, Task)> {
    let source = |&id: &ExpressionId| {
        let source = Source { text: cache.expressions.key(id)?.clone(), may_read_group: false, known: None };
        Some((Handle { id, serial: cache.expressions[id].serial }, source))
    };
    let (handles, sources): (Vec<_>, Vec<_>) = ids.iter().filter_map(source).unzip();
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
