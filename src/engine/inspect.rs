//! Evaluates one placement for the sake of explaining it. All of this is for a copy of the engine, which is spent after.
//!
//! CEL runs on the caller's thread, which needs a stack of [`STACK_BYTES`](crate::select::cel::STACK_BYTES).

use std::sync::Arc;

use jiff::Timestamp;

use super::model::later;
use super::readiness::Readiness;
use super::{Engine, Event, Key, Lane, Settings, UpdateKind, subject};
use crate::api::{self, FieldError};
use crate::fleet::{Bits, PlacementId, Verdict};
use crate::publish::Layout;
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
    pub result: Result<(Outcome, Layout), FieldError>,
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

impl Engine {
    /// Adds a placement that is not on the hub. One of the same name is edited instead, and keeps its decision.
    pub fn suppose(&mut self, mut placement: api::Placement, now: Timestamp) {
        let key = Key::of(&placement.metadata);
        let existing = self.model.ids.get(&key).map(|&id| &self.model.placements[id].object.metadata);
        placement.metadata.uid = existing.map_or("supposed", |old| &old.uid).to_owned();
        placement.metadata.creation_timestamp = existing.map_or(Some(now), |old| old.creation_timestamp);
        self.set_time(now);
        self.put_placement(key, placement);
    }

    /// Takes the lead, and decides the placements whose turn comes before this one's.
    pub fn decide_up_to(&mut self, key: &Key, now: Timestamp) {
        let Some(&last) = self.model.ids.get(key) else { return };
        self.handle(Event::Lead, now);
        self.catch_up(now);
        loop {
            while let Some(job) = self.next_job(Lane::Quick).or_else(|| self.next_job(Lane::Slow)) {
                self.take_computed(job.run());
            }
            match self.next_turn() {
                Some(id) if id != last || self.awaits_leader(id) => self.attend(id, &Untimed),
                _ => return,
            };
        }
    }

    /// Evaluates the placement as the controller would now. `go_on` is asked before each piece of CEL work.
    pub fn inspect(
        &mut self,
        key: &Key,
        now: Timestamp,
        go_on: &dyn Fn() -> bool,
    ) -> Result<Inspection<'_>, Uninspected> {
        let &id = self.model.ids.get(key).ok_or(Uninspected::Unknown)?;
        self.catch_up(now);
        let left_alone = !std::mem::replace(&mut self.model.placements[id].ours, true);
        if left_alone {
            self.compile(id);
        }
        self.relink();
        self.take_over(id);
        self.run_expressions(id, go_on).ok_or(Uninspected::Interrupted)?;
        let readiness = self.cel_problem(id).map_or(Readiness::Ready, Readiness::Misconfigured);

        let (cx, candidates, result) = self.consider(id, &readiness, &Untimed);
        let placement = &self.model.placements[id];
        let reason = result.as_ref().ok().and_then(|(outcome, layout)| self.classify(id, outcome, layout));
        let due = reason.map(|reason| {
            let last_update = placement.duty.as_ref().and_then(|duty| duty.pace.last_update);
            let wait = if reason.kind == UpdateKind::Score { cx.policy.score_wait } else { cx.policy.membership_wait };
            Due { kind: reason.kind, cause: reason.cause, time: last_update.map(|last| later(last, wait)) }
        });
        let objects = self.decisions.of(key, id);
        let written = (!objects.is_empty()).then(|| Layout::observed(objects.into_iter()));
        let (placement, settings) = (&*placement.object, &self.model.settings);
        Ok(Inspection { cx, placement, settings, left_alone, candidates, result, written, due })
    }

    /// Makes the placement's verdicts current. The jobs that were out when the copy was taken never come back to it,
    /// but what they were to compute is still marked as pending.
    fn run_expressions(&mut self, id: PlacementId, go_on: &dyn Fn() -> bool) -> Option<()> {
        let cx = self.model.context(id);
        let (candidates, used) = (cx.candidates(), cx.policy.expressions.iter().map(|used| used.id));
        let used: Vec<_> = used.collect();
        for &id in &used {
            let expressions = &mut self.model.fleet.expressions;
            if expressions[id].program.is_none() {
                go_on().then_some(())?;
                expressions[id].program = expressions.key(id).map(|text| Program::compile(text).map(Arc::new));
            }
        }
        for cluster in candidates.iter() {
            let (fleet, mut view, mut too_costly) = (&mut self.model.fleet, None, false);
            for &id in &used {
                let Some(program) = fleet.expressions[id].runnable() else { return Some(()) };
                if fleet.expressions[id].pending.contains(cluster) {
                    go_on().then_some(())?;
                    let slot = fleet.slot(cluster);
                    let verdict = program.eval(view.get_or_insert_with(|| subject(&slot.json, &slot.scores))).into();
                    too_costly |= matches!(&verdict, Verdict::Error(error) if error.kind == ErrorKind::Cost);
                    fleet.expressions[id].record(cluster, verdict);
                    fleet.expressions[id].pending.set(cluster, false);
                }
            }
            if too_costly && self.cel_problem(id).is_some() {
                break;
            }
        }
        Some(())
    }
}
