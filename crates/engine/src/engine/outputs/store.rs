//! Every placement's answers, and the order in which they get their work done.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::sheet::{Learned, Sheet};
use crate::cache::{Cache, ClusterId, PlacementId};
use crate::engine::worker::{Done, Lane, Owner, Task};
use crate::layout::Failure;
use crate::policy::{OutputExpression, Outputs};
use crate::select::cel::{Changed, Group};

const EVALUATIONS_PER_JOB: usize = 1024;
/// In evaluations.
const COST_OF_COMPILING: usize = 16;

#[derive(Clone, Default)]
pub struct OutputCache {
    /// For the placements that have expressions.
    sheets: BTreeMap<PlacementId, Sheet>,
    /// For all others.
    blank: Sheet,
    /// By lane. Placements take turns, a task each.
    lines: [VecDeque<PlacementId>; 2],
    /// Those that are in line, or have a task out.
    busy: BTreeSet<PlacementId>,
}

impl OutputCache {
    pub fn sheet(&self, id: PlacementId) -> &Sheet {
        self.sheets.get(&id).unwrap_or(&self.blank)
    }

    /// An edit that leaves the expressions as they are, such as a new total, keeps their answers.
    pub fn set(&mut self, id: PlacementId, outputs: &Outputs) {
        if outputs.expressions.is_empty() {
            self.sheets.remove(&id);
        } else if *self.sheet(id).expressions() != outputs.expressions {
            self.sheets.insert(id, Sheet::new(outputs.expressions.clone()));
            self.line_up(id);
        }
    }

    /// Replaces what the placement waits for. Returns whether that is anything.
    pub fn ask(&mut self, id: PlacementId, unanswered: Vec<(ClusterId, Group)>) -> bool {
        let waits = !unanswered.is_empty();
        self.sheets.entry(id).and_modify(|sheet| sheet.ask(unanswered));
        self.line_up(id);
        waits
    }

    /// Takes in an evaluation that had all its answers. Returns the failures that are news.
    pub fn conclude<'a>(&mut self, id: PlacementId, selected: &[ClusterId], all: &'a [Failure]) -> Vec<&'a Failure> {
        self.sheets.get_mut(&id).map(|sheet| sheet.conclude(selected, all)).unwrap_or_default()
    }

    /// The cluster has changed or gone.
    pub fn invalidate(&mut self, cache: &Cache, cluster: ClusterId, changed: &Changed) {
        for (&id, sheet) in &mut self.sheets {
            sheet.invalidate(cache, cluster, changed);
            if sheet.has_work() && self.busy.insert(id) {
                self.lines[sheet.lane() as usize].push_back(id);
            }
        }
    }

    fn line_up(&mut self, id: PlacementId) {
        if self.sheet(id).has_work() && self.busy.insert(id) {
            self.lines[self.sheet(id).lane() as usize].push_back(id);
        }
    }

    /// The work for one job.
    pub fn tasks(&mut self, cache: &Cache, lane: Lane) -> Vec<(Owner, Task)> {
        let (mut tasks, mut budget) = (Vec::new(), if lane == Lane::Quick { EVALUATIONS_PER_JOB } else { 1 });
        while budget > 0
            && let Some(id) = self.lines[lane as usize].pop_front()
        {
            let sheet = self.sheet(id);
            if !sheet.has_work() || sheet.lane() != lane {
                self.busy.remove(&id);
                self.line_up(id);
                continue;
            }
            let task = sheet.task(cache, budget);
            let clusters = if let Task::Run(_, questions) = &task { questions.len() } else { COST_OF_COMPILING };
            budget = budget.saturating_sub(clusters * sheet.expressions().len());
            tasks.push((Owner::Outputs(id, sheet.expressions().clone()), task));
        }
        tasks
    }

    /// Does one cluster's work on this thread, whether or not a task is out already. Returns whether there was any.
    pub fn run_now(&mut self, cache: &Cache, id: PlacementId) -> bool {
        let Some(sheet) = self.sheets.get_mut(&id).filter(|sheet| sheet.has_work()) else { return false };
        sheet.take_in(cache, sheet.task(cache, 1).run(sheet.lane(), &mut Vec::new()));
        true
    }

    pub fn finish(
        &mut self,
        cache: &Cache,
        id: PlacementId,
        expressions: &Arc<[OutputExpression]>,
        done: Done,
    ) -> Learned {
        let sheet = self.sheets.get_mut(&id).filter(|sheet| Arc::ptr_eq(sheet.expressions(), expressions));
        let learned = sheet.map(|sheet| sheet.take_in(cache, done)).unwrap_or_default();
        self.busy.remove(&id);
        self.line_up(id);
        learned
    }
}
