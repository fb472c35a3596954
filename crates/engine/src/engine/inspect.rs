//! Evaluates one placement for the sake of explaining it.

use std::cell::RefCell;
use std::sync::Arc;

use api::FieldError;
use jiff::Timestamp;

use super::model::Model;
use super::proposal::{self, Occasion, Proposal};
use super::protocol::Key;
use super::readiness::{Readiness, awaits_leader};
use super::scheduler::{Engine, Event};
use super::settings::Settings;
use super::specs::Compiled;
use super::update::{Trigger, UpdateKind};
use super::worker::{Lane, subject};
use crate::cache::{Bits, ClusterId, PlacementId, Verdict};
use crate::clock::Now;
use crate::layout::{Account, Layout};
use crate::moves::{self, Hold, Wait};
use crate::publish::observed_layout;
use crate::schedule::shares::Portion;
use crate::schedule::{Context, Outcome, Untimed};
use crate::select::cel::{ErrorKind, Program};

/// One evaluation, and what it would lead to.
pub struct Inspection<'a> {
    pub cx: Context<'a>,
    pub placement: &'a api::Placement,
    pub settings: &'a Settings,
    /// It is not this controller's, and was evaluated as if it were.
    pub left_alone: bool,
    pub candidates: Bits,
    /// What is wrong with its present spec.
    pub problem: Option<FieldError>,
    /// Its present spec is not applied, so `cx` and the result are by the applied one.
    pub has_unapplied_edit: bool,
    /// Where it should be, and the layout that is to be published now. None if it has no spec to go by.
    pub result: Option<(Outcome, Layout)>,
    /// Of that layout's shares and values.
    pub account: Account,
    pub portions: Vec<Portion>,
    /// Why the two differ.
    pub holds: Vec<Hold>,
    /// The drained clusters that it leaves in its turn.
    pub drain_waits: Vec<ClusterId>,
    /// What its decision objects hold, if it has any.
    pub written: Option<Layout>,
    /// The update that the result calls for.
    pub due: Option<Due>,
}

#[derive(Clone, Copy, Debug)]
pub struct Due {
    pub kind: UpdateKind,
    pub cause: &'static str,
    /// When its wait ends, if the time of the last update is known.
    pub time: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uninspected {
    Unknown,
    Interrupted,
}

/// Uses up a copy of the engine. CEL runs on the caller's thread, which needs a stack of
/// [`STACK_BYTES`](crate::select::cel::STACK_BYTES).
pub struct Inspector {
    engine: Engine,
    now: Now,
}

impl Inspector {
    pub fn new(engine: Engine, now: impl Into<Now>) -> Self {
        Self { engine, now: now.into() }
    }

    /// Adds a placement that is not on the hub. One of the same name is edited instead, and keeps its decision.
    pub fn suppose(&mut self, mut placement: api::Placement) {
        let (key, known) = (Key::of(&placement.metadata), &self.engine.model.placements);
        let existing = known.id(&key).map(|id| &known[id].object.metadata);
        placement.metadata.uid = existing.map_or("supposed", |old| &old.uid).to_owned();
        placement.metadata.creation_timestamp = existing.map_or(Some(self.now.wall), |old| old.creation_timestamp);
        self.engine.set_time(self.now);
        self.engine.put_placement(key, placement);
    }

    /// Takes the lead, and decides the placements whose turn comes before this one's.
    pub fn decide_up_to(&mut self, key: &Key) {
        let (engine, now) = (&mut self.engine, self.now);
        let Some(last) = engine.model.placements.id(key) else { return };
        engine.lift_rate_limits();
        engine.handle(Event::Lead, now);
        engine.catch_up(now);
        loop {
            while let Some(job) = engine.next_job(Lane::Quick).or_else(|| engine.next_job(Lane::Slow)) {
                engine.handle(Event::Computed(job.run()), now);
            }
            match engine.next_turn() {
                Some(id) if id != last || awaits_leader(&engine.model, &engine.queue, id) => engine.serve(id, &Untimed),
                _ => return,
            };
        }
    }

    /// Evaluates the placement as the controller would now. `go_on` is asked before each piece of CEL work.
    pub fn inspect(&mut self, key: &Key, go_on: &dyn Fn() -> bool) -> Result<Inspection<'_>, Uninspected> {
        let engine = &mut self.engine;
        let id = engine.model.placements.id(key).ok_or(Uninspected::Unknown)?;
        engine.catch_up(self.now);
        let left_alone = engine.model.placements[id].set_ours(true);
        if left_alone {
            engine.compile(id);
        }
        engine.mirror_stale();
        engine.affinities.relink(&mut engine.model, &mut engine.queue);
        if !engine.model.leading {
            engine.reservations.presume(&mut engine.model, &mut engine.queue);
        }
        engine.activate(id);
        engine.model.set_pins(id);
        for is_edit in [false, true] {
            self.run_expressions(id, is_edit, go_on).ok_or(Uninspected::Interrupted)?;
        }
        let Proposal { problem, candidates, outcome, next, layout, trigger, account, .. } =
            self.propose(id, go_on).ok_or(Uninspected::Interrupted)?;
        let Engine { model, decisions, limits, .. } = &self.engine;
        let specs = &model.placements[id].specs;
        let cx = model.turn_context(id, if next.applies_edit { specs.latest() } else { &specs.applied });
        let due = trigger.filter(|&trigger| outcome.is_some() && trigger != Trigger::Recorded).map(|trigger| {
            let kind = trigger.kind();
            let wait = if kind == UpdateKind::Score { cx.policy.score_wait } else { cx.policy.membership_wait };
            Due {
                kind,
                cause: trigger.words(),
                time: limits.last_update(id).map(|last| model.now.at(last + wait).wall),
            }
        });
        let objects = decisions.of(key, id);
        let written = (!objects.is_empty()).then(|| observed_layout(objects));
        let (placement, settings) = (&*model.placements[id].object, &model.settings);
        Ok(Inspection {
            cx,
            placement,
            settings,
            left_alone,
            candidates,
            problem,
            has_unapplied_edit: specs.edit.is_some() && !next.applies_edit,
            result: outcome.map(|outcome| (outcome, Layout::clone(&layout))),
            account,
            portions: next.portions,
            holds: next.holds,
            drain_waits: next.drain_waits,
            written,
            due,
        })
    }

    /// Finds the answers that shares and values need, a cluster at a time. What is being gathered counts as no sweep.
    fn propose(&mut self, id: PlacementId, go_on: &dyn Fn() -> bool) -> Option<Proposal> {
        loop {
            while self.run_outputs(id) {
                go_on().then_some(())?;
            }
            let (readiness, model) = (self.engine.gaps(id).1, &mut self.engine.model);
            let situation = model.situation(id, Wait::default(), &Untimed);
            let (occasion, consulted) = (Occasion::Evaluation(&readiness), Default::default());
            let (wanted, findings) = proposal::schedule(model, id, occasion, &consulted, &Untimed);
            let next = moves::transition(&situation, &wanted);
            let mut proposal = proposal::lay_out(model, &situation, wanted, findings, next);
            let verdicts =
                proposal.next.gathered.iter().map(|it| ((it.cluster, it.is_withdrawal), moves::Verdict::Pass));
            model.placements[id].memory.verdicts.extend(verdicts);
            let unanswered = std::mem::take(&mut proposal.account.unanswered);
            if !model.ask(id, proposal.next.applies_edit, unanswered, &consulted.map(RefCell::into_inner))
                && proposal.next.gathered.is_empty()
            {
                return Some(proposal);
            }
        }
    }

    /// Does one piece of the work on `replicas` and `values`. Returns whether there was any.
    fn run_outputs(&mut self, id: PlacementId) -> bool {
        let Engine { model, cel, queue, .. } = &mut self.engine;
        let Model { outputs, cache, placements, .. } = model;
        let has_run = placements[id].specs.iter().any(|Compiled { policy, scope, .. }| {
            outputs.sheet(id, &policy.outputs).problem(|| cache.sets.candidates(scope)).is_none()
                && outputs.run_now(cache, id, &policy.outputs)
        });
        cel.memory.note(model, id);
        cel.memory.settle(model, queue);
        has_run
    }

    /// Makes the placement's verdicts current. The jobs that were out when the copy was taken never come back to it,
    /// but what they were to compute is still marked as pending.
    fn run_expressions(&mut self, id: PlacementId, is_edit: bool, go_on: &dyn Fn() -> bool) -> Option<()> {
        let specs = &self.engine.model.placements[id].specs;
        let cx = self.engine.model.context_of(id, if is_edit { specs.latest() } else { &specs.applied });
        let (candidates, used) = (cx.candidates(), cx.policy.expressions.iter().map(|used| used.id));
        let used: Vec<_> = used.collect();
        for &expression in &used {
            let Engine { model, cel, queue, .. } = &mut self.engine;
            cel.memory.settle(model, queue);
            let expressions = &mut model.cache.expressions;
            let is_due = expressions[expression].program.is_none() && !expressions[expression].is_shelved;
            if let Some(text) = expressions.key(expression).filter(|_| is_due) {
                go_on().then_some(())?;
                let program = Program::compile(text).map(Arc::new);
                expressions[expression].set_program(program);
                cel.memory.note(model, id);
            }
        }
        for cluster in candidates.iter() {
            let (cache, mut view, mut too_costly) = (&mut self.engine.model.cache, None, false);
            for &id in &used {
                let Some(program) = cache.expressions[id].runnable() else { return Some(()) };
                if cache.expressions[id].pending.contains(cluster) {
                    go_on().then_some(())?;
                    let info = cache.info(cluster);
                    let verdict = program.eval(view.get_or_insert_with(|| subject(&info.json, &info.scores))).into();
                    too_costly |= matches!(&verdict, Verdict::Error(error) if error.kind == ErrorKind::Cost);
                    cache.expressions[id].record(cluster, verdict);
                    cache.expressions[id].pending.set(cluster, false);
                }
            }
            if too_costly {
                let Readiness { applied_problem, edit_problem, .. } = self.engine.gaps(id).1;
                if edit_problem.filter(|_| is_edit).or(applied_problem).is_some() {
                    break;
                }
            }
        }
        Some(())
    }
}
