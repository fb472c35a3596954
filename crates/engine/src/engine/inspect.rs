//! Evaluates one placement for the sake of explaining it.

use std::sync::Arc;

use api::FieldError;
use jiff::Timestamp;

use super::cel;
use super::model::Model;
use super::proposal::Proposal;
use super::protocol::Key;
use super::readiness::{Readiness, awaits_leader};
use super::scheduler::{Engine, Event};
use super::settings::Settings;
use super::update::UpdateKind;
use super::worker::{Lane, subject};
use crate::cache::{Bits, ClusterId, PlacementId, Verdict};
use crate::clock::Now;
use crate::layout::{Account, Layout};
use crate::moves::{Hold, Wait, overlap, unforeseen_hold};
use crate::publish::observed_layout;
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
    /// Where it should be, and the layout that is to be published now.
    pub result: Result<(Outcome, Layout), FieldError>,
    /// Of that layout's shares and values.
    pub account: Account,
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
                Some(id) if id != last || awaits_leader(&engine.model, &engine.queue, id) => {
                    engine.take_turn(id, &Untimed)
                }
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
            engine.compile(id, false);
        }
        engine.affinities.relink(&mut engine.model, &mut engine.queue);
        if !engine.model.leading {
            engine.reservations.presume(&mut engine.model, &mut engine.queue);
        }
        engine.activate(id);
        engine.model.prepare(id);
        self.run_expressions(id, go_on).ok_or(Uninspected::Interrupted)?;
        self.run_outputs(id, go_on).ok_or(Uninspected::Interrupted)?;
        let readiness = self.cel_problem(id).map_or(Readiness::Ready, Readiness::Misconfigured);

        let Engine { model, decisions, limits, .. } = &self.engine;
        let (cx, Proposal { candidates, result, next, published, trigger, account, .. }) =
            self.engine.propose(id, &readiness, Wait::default(), &Untimed);
        let shown = unforeseen_hold(&model.placements[id].object, next.passed.as_deref());
        let awaits_approval = shown.as_ref().is_some_and(|hold| hold.token.is_some());
        let due = trigger.filter(|_| result.is_ok() && !awaits_approval).map(|trigger| {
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
        let result = result.map(|outcome| (outcome, Layout::clone(&published.layout)));
        let overlap = overlap::hold(&published.record).filter(|_| result.is_ok());
        let holds = shown.into_iter().chain(next.holds).chain(overlap.filter(|_| !awaits_approval)).collect();
        let drain_waits = next.drain_waits;
        Ok(Inspection {
            cx,
            placement,
            settings,
            left_alone,
            candidates,
            result,
            account,
            holds,
            drain_waits,
            written,
            due,
        })
    }

    fn cel_problem(&mut self, id: PlacementId) -> Option<FieldError> {
        let Engine { model, cel, .. } = &mut self.engine;
        cel::gaps(&model.context(id), model.outputs.sheet(id), cel).err()
    }

    /// Finds the answers that the placement's shares and values need, a cluster at a time.
    fn run_outputs(&mut self, id: PlacementId, go_on: &dyn Fn() -> bool) -> Option<()> {
        while !self.engine.model.placements[id].policy.outputs.expressions.is_empty() {
            let Model { outputs, cache, placements, .. } = &mut self.engine.model;
            if outputs.sheet(id).problem(|| cache.sets.candidates(&placements[id].scope)).is_some() {
                break;
            }
            go_on().then_some(())?;
            if outputs.run_now(cache, id) {
                continue;
            }
            let unanswered = self.engine.propose(id, &Readiness::Ready, Wait::default(), &Untimed).1.account.unanswered;
            if !self.engine.model.outputs.ask(id, unanswered) {
                break;
            }
        }
        Some(())
    }

    /// Makes the placement's verdicts current. The jobs that were out when the copy was taken never come back to it,
    /// but what they were to compute is still marked as pending.
    fn run_expressions(&mut self, id: PlacementId, go_on: &dyn Fn() -> bool) -> Option<()> {
        let cx = self.engine.model.context(id);
        let (candidates, used) = (cx.candidates(), cx.policy.expressions.iter().map(|used| used.id));
        let used: Vec<_> = used.collect();
        for &id in &used {
            let expressions = &mut self.engine.model.cache.expressions;
            if expressions[id].program.is_none() {
                go_on().then_some(())?;
                expressions[id].program = expressions.key(id).map(|text| Program::compile(text).map(Arc::new));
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
            if too_costly && self.cel_problem(id).is_some() {
                break;
            }
        }
        Some(())
    }
}
