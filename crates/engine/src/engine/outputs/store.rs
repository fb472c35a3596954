//! Every placement's answers, and the order in which they get their work done.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::programs::Programs;
use super::sheet::{Learned, Sheet};
use crate::cache::{Bits, Cache, ClusterId, Name, PlacementId};
use crate::engine::turns::Turns;
use crate::engine::worker::{Done, Lane, Owner, Task};
use crate::layout::Failure;
use crate::policy::{OutputExpression, Outputs};
use crate::schedule::capacity::{Answered, Sheets};
use crate::select::cel::{Changed, Group};

const EVALUATIONS_PER_JOB: usize = 1024;
/// In evaluations.
const COST_OF_COMPILING: usize = 16;

/// A placement's edit has a sheet of its own, unless it leaves the expressions as they are.
type SheetKey = (PlacementId, Arc<[OutputExpression]>);

#[derive(Clone, Default)]
pub struct OutputCache {
    /// For the specs that have expressions.
    sheets: BTreeMap<SheetKey, Sheet>,
    /// For all others.
    blank: Sheet,
    programs: Programs,
    /// By lane. Namespaces take turns, and their placements within those, a task each.
    lines: [Turns<SheetKey>; 2],
    /// Those that are in line, or have a task out.
    busy: BTreeSet<SheetKey>,
}

impl Sheets for OutputCache {
    fn answered(&self, id: PlacementId, outputs: &Outputs) -> &dyn Answered {
        self.sheet(id, outputs)
    }
}

impl OutputCache {
    pub fn sheet(&self, id: PlacementId, outputs: &Outputs) -> &Sheet {
        let has_sheet = !outputs.expressions.is_empty();
        has_sheet.then(|| self.sheets.get(&key(id, outputs))).flatten().unwrap_or(&self.blank)
    }

    /// Replaces the placement's sheets. Those that it has already keep their answers.
    pub fn set<'a>(&mut self, id: PlacementId, namespace: &Name, all: impl Iterator<Item = &'a Outputs>) {
        let new: Vec<_> = all.filter(|it| !it.expressions.is_empty()).map(|outputs| key(id, outputs)).collect();
        let old = self.sheets.range((id, Arc::default())..).map(|(key, _)| key).take_while(|key| key.0 == id);
        for unused in old.filter(|key| !new.contains(key)).cloned().collect::<Vec<_>>() {
            self.sheets.remove(&unused);
        }
        for key in new {
            self.sheets.entry(key.clone()).or_insert_with(|| Sheet::new(key.1.clone(), namespace)).set_shelved(false);
            self.line_up(key);
        }
    }

    pub fn set_shelved(&mut self, id: PlacementId, outputs: &Outputs, is_shelved: bool) {
        self.sheets.get_mut(&key(id, outputs)).into_iter().for_each(|sheet| sheet.set_shelved(is_shelved));
        self.line_up(key(id, outputs));
    }

    /// Replaces what the sheet waits for. Returns whether that is anything.
    pub fn ask(
        &mut self,
        id: PlacementId,
        outputs: &Outputs,
        unanswered: Vec<(ClusterId, Group)>,
        consulted: Bits,
    ) -> bool {
        let Some(sheet) = self.sheets.get_mut(&key(id, outputs)) else { return false };
        let waits = sheet.ask(unanswered, consulted);
        self.line_up(key(id, outputs));
        waits
    }

    /// Takes in an evaluation that had all its answers. Returns the failures that are news.
    pub fn conclude<'a>(
        &mut self,
        id: PlacementId,
        outputs: &Outputs,
        selected: &[ClusterId],
        all: &'a [Failure],
    ) -> Vec<&'a Failure> {
        self.sheets.get_mut(&key(id, outputs)).map(|sheet| sheet.conclude(selected, all)).unwrap_or_default()
    }

    /// The cluster has changed or gone.
    pub fn invalidate(&mut self, cache: &Cache, cluster: ClusterId, changed: &Changed) {
        for (key, sheet) in &mut self.sheets {
            sheet.invalidate(cache, cluster, changed);
            if sheet.has_work() && self.busy.insert(key.clone()) {
                self.lines[sheet.lane() as usize].push(&sheet.namespace, key.clone());
            }
        }
    }

    fn line_up(&mut self, key: SheetKey) {
        if let Some(sheet) = self.sheets.get(&key).filter(|sheet| sheet.has_work())
            && self.busy.insert(key.clone())
        {
            self.lines[sheet.lane() as usize].push(&sheet.namespace, key);
        }
    }

    /// The work for one job.
    pub fn tasks(&mut self, cache: &Cache, lane: Lane) -> Vec<(Owner, Task)> {
        let (mut tasks, mut budget) = (Vec::new(), if lane == Lane::Quick { EVALUATIONS_PER_JOB } else { 1 });
        while budget > 0
            && let Some(key) = self.lines[lane as usize].pop()
        {
            let Some(sheet) = self.sheets.get(&key).filter(|sheet| sheet.has_work() && sheet.lane() == lane) else {
                self.busy.remove(&key);
                self.line_up(key);
                continue;
            };
            let task = sheet.task(cache, &self.programs, budget);
            let clusters = if let Task::Run(_, questions) = &task { questions.len() } else { COST_OF_COMPILING };
            budget = budget.saturating_sub(clusters * sheet.expressions().len());
            tasks.push((Owner::Outputs(key.0, sheet.expressions().clone()), task));
        }
        tasks
    }

    /// Does one cluster's work on this thread, whether or not a task is out already. Returns whether there was any.
    pub fn run_now(&mut self, cache: &Cache, id: PlacementId, outputs: &Outputs) -> bool {
        let Some(sheet) = self.sheets.get_mut(&key(id, outputs)).filter(|sheet| sheet.has_work()) else { return false };
        let done = sheet.task(cache, &self.programs, 1).run(sheet.lane(), &mut Vec::new());
        sheet.take_in(cache, &mut self.programs, done);
        true
    }

    pub fn finish(
        &mut self,
        cache: &Cache,
        id: PlacementId,
        expressions: &Arc<[OutputExpression]>,
        done: Done,
    ) -> Learned {
        let key = (id, expressions.clone());
        let sheet = self.sheets.get_mut(&key).filter(|sheet| Arc::ptr_eq(sheet.expressions(), expressions));
        let learned = sheet.map(|sheet| sheet.take_in(cache, &mut self.programs, done)).unwrap_or_default();
        self.busy.remove(&key);
        self.line_up(key);
        learned
    }
}

fn key(id: PlacementId, outputs: &Outputs) -> SheetKey {
    (id, outputs.expressions.clone())
}
