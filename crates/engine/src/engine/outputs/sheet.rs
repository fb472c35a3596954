//! One placement's answers, and those that it still needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use api::FieldError;
use foldhash::HashMap;

use super::programs::Programs;
use crate::cache::{Bits, Cache, ClusterId, Name};
use crate::engine::worker::{Done, Lane, MOST_OVER_COST, Question, Task, over_cost};
use crate::layout::{Answers, Failure};
use crate::policy::{OutputExpression, Role};
use crate::schedule::capacity::Answered;
use crate::select::cel::{Answer, Changed, CompileError, ErrorKind, Group, Program, Scalar};

#[derive(Clone, Default)]
pub struct Sheet {
    expressions: Arc<[OutputExpression]>,
    programs: Option<Result<Vec<Arc<Program>>, FieldError>>,
    /// The first programs, until all are compiled.
    compiled: Vec<Arc<Program>>,
    /// What the programs keep in memory, as far as that is known.
    pub bytes: usize,
    /// Its spec is past the namespace's memory, so it has no programs.
    is_shelved: bool,
    pub(super) namespace: Name,
    reads_group: bool,
    costly: bool,
    rows: HashMap<ClusterId, (Group, Vec<Scalar>)>,
    /// The clusters whose answers bore on the last selection.
    consulted: Bits,
    /// What an evaluation waits for.
    missing: BTreeMap<ClusterId, Group>,
    /// Rows whose cluster has changed. They serve until their new answers come.
    stale: BTreeSet<ClusterId>,
    /// Each expression and cluster whose error has been told of.
    warned: BTreeSet<(usize, ClusterId)>,
}

/// What a task's results mean for the placement.
#[derive(Default)]
pub struct Learned {
    /// It may have waited for this.
    pub wakes: bool,
    pub changed: Vec<ClusterId>,
}

impl Answers for Sheet {
    fn get(&self, cluster: ClusterId, group: &Group) -> Option<&[Scalar]> {
        let row = self.rows.get(&cluster).filter(|(known, _)| !self.reads_group || known == group);
        row.map(|(_, answers)| &answers[..]).or(self.expressions.is_empty().then_some(&[]))
    }
}

impl Answered for Sheet {
    fn of(&self, cluster: ClusterId) -> Option<&[Scalar]> {
        self.answers(cluster)
    }

    fn failing_values(&self) -> Bits {
        let programs = self.programs.iter().flatten().flatten().zip(self.expressions.iter()).enumerate();
        let values = programs.filter(|(_, (program, it))| matches!(it.role, Role::Value(_)) && !program.reads_group());
        let fails = |answers: &[Scalar]| values.clone().any(|(position, _)| answers[position].is_err());
        self.rows.iter().filter(|(_, (_, answers))| fails(answers)).map(|(&cluster, _)| cluster).collect()
    }
}

impl Sheet {
    pub(super) fn new(expressions: Arc<[OutputExpression]>, namespace: &Name) -> Self {
        Self { expressions, namespace: namespace.clone(), ..Self::default() }
    }

    /// Either way it starts anew, and keeps only its size.
    pub(super) fn set_shelved(&mut self, is_shelved: bool) {
        if self.is_shelved != is_shelved {
            // A copy of the list, so that a task that is out no longer counts as this sheet's.
            let expressions = self.expressions.iter().cloned().collect();
            *self = Self { is_shelved, bytes: self.bytes, ..Self::new(expressions, &self.namespace) };
        }
    }

    pub(super) fn expressions(&self) -> &Arc<[OutputExpression]> {
        &self.expressions
    }

    /// In whichever group.
    fn answers(&self, cluster: ClusterId) -> Option<&[Scalar]> {
        self.rows.get(&cluster).map(|(_, answers)| &answers[..])
    }

    /// Whether its expressions are known to compile.
    pub fn compiles(&self) -> bool {
        self.expressions.is_empty() || matches!(self.programs, Some(Ok(_)))
    }

    pub fn is_awaited(&self) -> bool {
        !self.expressions.is_empty() && (self.programs.is_none() || !self.missing.is_empty())
    }

    pub fn lane(&self) -> Lane {
        let is_long = || self.expressions.iter().any(|it| Lane::to_compile(&it.text) == Lane::Slow);
        if self.costly || (self.programs.is_none() && is_long()) { Lane::Slow } else { Lane::Quick }
    }

    pub fn problem(&self, candidates: impl FnOnce() -> Bits) -> Option<FieldError> {
        if let Err(problem) = self.programs.as_ref()? {
            return Some(problem.clone());
        }
        let candidates = self.costly.then(candidates)?;
        let is_fatal = |&position: &usize| {
            let is_over =
                |answers: &[Scalar]| matches!(&answers[position], Err(error) if error.kind == ErrorKind::Cost);
            let over =
                self.rows.iter().filter(|(cluster, (_, answers))| candidates.contains(**cluster) && is_over(answers));
            over.count() >= candidates.len().clamp(1, MOST_OVER_COST)
        };
        (0..self.expressions.len()).find(is_fatal).map(|at| FieldError::new(&self.expressions[at].path, over_cost()))
    }

    /// Returns whether anything is missing.
    pub(super) fn ask(&mut self, unanswered: Vec<(ClusterId, Group)>, consulted: Bits) -> bool {
        let unknown = consulted.iter().filter(|cluster| !self.rows.contains_key(cluster));
        self.missing =
            unknown.map(|cluster| (cluster, Group { index: 0, name: "".into() })).chain(unanswered).collect();
        self.consulted = consulted;
        !self.missing.is_empty()
    }

    /// Forgets the clusters that are neither selected nor consulted. Returns the failures that are news.
    pub(super) fn conclude<'a>(&mut self, selected: &[ClusterId], failures: &'a [Failure]) -> Vec<&'a Failure> {
        self.rows.retain(|cluster, _| selected.binary_search(cluster).is_ok() || self.consulted.contains(*cluster));
        self.stale.retain(|cluster| self.rows.contains_key(cluster));
        let key = |failure: &Failure| (failure.expression, failure.cluster);
        let warned = std::mem::replace(&mut self.warned, failures.iter().map(key).collect());
        failures.iter().filter(|failure| !warned.contains(&key(failure))).collect()
    }

    /// The cluster has changed or gone, or with `scores`, that AddOnPlacementScore of it.
    pub(super) fn invalidate(&mut self, cache: &Cache, cluster: ClusterId, changed: &Changed) {
        let mut programs = self.programs.iter().flatten().flat_map(|programs| programs.iter());
        if !cache.present.contains(cluster) {
            self.rows.remove(&cluster);
            self.missing.remove(&cluster);
            self.stale.remove(&cluster);
        } else if self.rows.contains_key(&cluster) && programs.any(|program| program.reads(changed)) {
            self.stale.insert(cluster);
        }
    }

    pub(super) fn has_work(&self) -> bool {
        !self.is_shelved && (self.is_awaited() || !self.stale.is_empty())
    }

    /// Up to this many evaluations, or one cluster's. What it asks stays wanted until its answer comes.
    pub(super) fn task(&self, cache: &Cache, known: &Programs, most: usize) -> Task {
        let source = |expression| known.source(expression);
        let Some(programs) = &self.programs else {
            return Task::Compile(self.expressions.iter().skip(self.compiled.len()).take(most).map(source).collect());
        };
        let stale = self.stale.iter().filter(|cluster| !self.missing.contains_key(cluster));
        let wanted = self.missing.iter().chain(stale.filter_map(|cluster| Some((cluster, &self.rows.get(cluster)?.0))));
        let questions = wanted.map(|(&cluster, group)| Question::about(cache, cluster, Some(group.clone())));
        let clusters = (most / self.expressions.len().max(1)).max(1);
        Task::Run(programs.clone().unwrap_or_default(), questions.take(clusters).collect())
    }

    fn take_programs(&mut self, known: &mut Programs, programs: Vec<Result<Arc<Program>, CompileError>>) {
        for (program, expression) in programs.into_iter().zip(self.expressions.iter().skip(self.compiled.len())) {
            match program {
                Ok(program) => {
                    known.note(expression, &program);
                    self.compiled.push(program);
                }
                Err(error) => {
                    self.programs = Some(Err(FieldError::new(&expression.path, error.to_string())));
                    (self.compiled, self.bytes) = (Vec::new(), 0);
                    return;
                }
            }
        }
        self.bytes = self.bytes.max(self.compiled.iter().map(|program| program.bytes()).sum());
        if self.compiled.len() == self.expressions.len() {
            self.reads_group = self.compiled.iter().any(|program| program.reads_group());
            self.programs = Some(Ok(std::mem::take(&mut self.compiled)));
        }
    }

    pub(super) fn take_in(&mut self, cache: &Cache, known: &mut Programs, done: Done) -> Learned {
        let (was_awaited, mut learned) = (self.is_awaited(), Learned::default());
        let rows = match done {
            Done::Answered(rows) => rows,
            Done::Compiled(programs) => {
                self.take_programs(known, programs);
                Vec::new()
            }
        };
        for (Question { cluster, name, json, scores, group }, row) in rows {
            let answers: Option<Vec<_>> = row.into_iter().map(|it| Some(it?.and_then(Answer::into_scalar))).collect();
            self.costly |= answers.is_none();
            let Some((answers, group)) = answers.zip(group) else { continue };
            let is_wanted = self.missing.contains_key(&cluster) || self.stale.contains(&cluster);
            if !is_wanted || *cache.name(cluster) != name {
                continue;
            }
            if self.missing.get(&cluster).is_some_and(|wanted| !self.reads_group || *wanted == group) {
                self.missing.remove(&cluster);
            }
            let info = cache.info(cluster);
            match Arc::ptr_eq(&info.json, &json) && Arc::ptr_eq(&info.scores, &scores) {
                true => self.stale.remove(&cluster),
                false => self.stale.insert(cluster),
            };
            if self.answers(cluster) != Some(&answers) {
                learned.changed.push(cluster);
            }
            self.rows.insert(cluster, (group, answers));
        }
        // In the slow lane, any answer may be the one that makes a misconfiguration.
        learned.wakes = was_awaited && (self.costly || !self.is_awaited());
        learned
    }
}
