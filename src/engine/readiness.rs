//! Whether a placement can be evaluated yet, or must wait for CEL verdicts or for another placement.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::model::later;
use super::timers::Timer;
use super::{Engine, Lane};
use crate::api::FieldError;
use crate::fleet::{Bits, ClusterId, Expression, PlacementId};

/// An expression may never catch up with a busy fleet. After this long, its older verdicts are used.
const PATIENCE: Duration = Duration::from_secs(1);
/// On this many candidates, exceeding the cost limit is a misconfiguration.
const MOST_OVER_COST: usize = 10;

pub enum Readiness {
    Ready,
    /// Go ahead with verdicts that are out of date, and evaluate again.
    Provisional,
    Misconfigured(FieldError),
    Wait,
}

#[derive(Default)]
struct Gaps {
    unknown: bool,
    outdated: bool,
    /// Some of it waits for the slow lane.
    slow: bool,
}

/// Where the order of evaluation decides who gets what, later placements stay behind one that waits for the quick lane.
#[derive(Clone, Copy)]
enum Contention {
    Room,
    /// New placements at start-up, whose order Balance sees.
    Start,
}

#[derive(Clone, Default)]
pub struct Waiting {
    since: BTreeMap<PlacementId, Timestamp>,
    /// By [`Contention`]: the first placement that waits.
    blockers: [Option<PlacementId>; 2],
    starting: bool,
}

impl Waiting {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.since.is_empty() && self.blockers == [None; 2]
    }

    pub fn contains(&self, id: PlacementId) -> bool {
        self.since.contains_key(&id)
    }

    pub fn restart(&mut self) {
        *self = Self { starting: true, ..Self::default() };
    }

    pub fn note_idle(&mut self) {
        self.starting &= self.blockers[Contention::Start as usize].is_some();
    }
}

impl Engine {
    /// Also asks the slow lane for what the placement needs next.
    pub(super) fn readiness(&mut self, id: PlacementId) -> Readiness {
        let gaps = self.cel_gaps(id);
        if !self.agenda[id].has_work() {
            return Readiness::Wait;
        }
        if !self.model.fleet.residents[id].leaders.is_empty() {
            // A leader further down the ranks may be about to move.
            self.finish_sweep();
        }
        self.agenda[id].parked = self.awaits_leader(id);
        if self.agenda[id].parked {
            self.stop_waiting(id);
            return Readiness::Wait;
        }
        let gaps = match gaps {
            Ok(gaps) => gaps,
            Err(problem) => {
                self.stop_waiting(id);
                return Readiness::Misconfigured(problem);
            }
        };

        let now = self.model.now;
        let deadline = later(self.waiting.since.get(&id).copied().unwrap_or(now), PATIENCE);
        let is_new = self.is_new(id);
        let contentions =
            [(Contention::Room, self.model.needy.contains(&id)), (Contention::Start, is_new && self.waiting.starting)];
        let contentions =
            contentions.into_iter().filter_map(|(contention, applies)| applies.then_some(contention as usize));
        let mut blockers = contentions.clone().filter_map(|contention| self.waiting.blockers[contention]);
        let behind = blockers.any(|blocker| self.agenda.precedes(blocker, id));
        let overdue = now >= deadline;
        if !(gaps.unknown || (gaps.outdated && !overdue) || (behind && (is_new || !overdue))) {
            self.stop_waiting(id);
            if !gaps.outdated {
                return Readiness::Ready;
            }
            self.wait(id, later(now, PATIENCE));
            return Readiness::Provisional;
        }

        if gaps.slow {
            self.wake_if_blocking(id);
        } else if !behind {
            contentions.for_each(|contention| self.waiting.blockers[contention] = Some(id));
        }
        self.wait(id, deadline);
        Readiness::Wait
    }

    fn wait(&mut self, id: PlacementId, deadline: Timestamp) {
        self.waiting.since.entry(id).or_insert(self.model.now);
        self.timers.set(Timer::Patience(id), Some(deadline).filter(|&deadline| deadline > self.model.now));
    }

    pub(super) fn stop_waiting(&mut self, id: PlacementId) {
        if self.waiting.since.remove(&id).is_some() {
            self.timers.set(Timer::Patience(id), None);
            self.wake_if_blocking(id);
        }
    }

    pub(super) fn wake_if_blocking(&mut self, id: PlacementId) {
        if self.waiting.blockers.contains(&Some(id)) {
            self.wake_waiting();
        }
    }

    pub(super) fn wake_waiting(&mut self) {
        self.waiting.blockers = [None; 2];
        self.waiting.since.keys().for_each(|&id| self.agenda.enqueue(id));
    }

    fn is_new(&self, id: PlacementId) -> bool {
        self.model.placements[id].duty.is_none() && self.model.fleet.residents[id].published.is_empty()
    }

    pub(super) fn awaits_leader(&self, id: PlacementId) -> bool {
        let mut leaders = self.model.fleet.residents[id].leaders.iter().flatten();
        !self.model.placements[id].in_cycle
            && leaders.any(|&leader| {
                let todo = &self.agenda[leader];
                self.model.decides(leader) && (todo.queued || todo.blocked || self.is_new(leader))
            })
    }

    /// What is wrong with the placement's expressions, by the verdicts so far.
    pub(super) fn cel_problem(&mut self, id: PlacementId) -> Option<FieldError> {
        self.cel_gaps(id).err()
    }

    fn cel_gaps(&mut self, id: PlacementId) -> Result<Gaps, FieldError> {
        let (cx, workers) = (self.model.context(id), &mut self.workers);
        let uses = || cx.policy.expressions.iter().map(|used| (used, &cx.fleet.expressions[used.id]));
        let mut gaps = Gaps::default();
        if cx.policy.expressions.is_empty() || cx.scope.problem.is_some() {
            return Ok(gaps);
        }
        for (used, expression) in uses() {
            match &expression.program {
                Some(Ok(_)) => {}
                Some(Err(error)) => return Err(FieldError::new(&used.path, error.to_string())),
                None => {
                    let slow =
                        cx.fleet.expressions.key(used.id).is_some_and(|text| Lane::to_compile(text) == Lane::Slow);
                    return Ok(Gaps { unknown: true, slow, ..gaps });
                }
            }
        }

        let candidates = cx.candidates();
        let cursor = workers.slow_cursor();
        let mut ask = |id, expression: &Expression, wanted: &Bits| {
            let first_of = |clusters: &Bits| clusters.and(wanted).iter_from(cursor).next();
            if let Some(cluster) = first_of(&expression.unknown).or_else(|| first_of(&expression.pending)) {
                workers.ask(id, expression.serial, cluster);
            }
        };
        for (used, expression) in uses() {
            if let Some((culprits, problem)) = fatal_errors(expression, &candidates, cx.fleet.name_ranks()) {
                // Only a change among those clusters can clear it, so the others are not worth the cost.
                if expression.costly {
                    ask(used.id, expression, &culprits);
                }
                return Err(FieldError::new(&used.path, problem));
            }
        }
        for (used, expression) in uses().filter(|(_, expression)| expression.pending.meets(&candidates)) {
            gaps.outdated = true;
            gaps.unknown |= expression.unknown.meets(&candidates);
            if expression.costly {
                gaps.slow = true;
                ask(used.id, expression, &candidates);
            }
        }
        Ok(gaps)
    }
}

/// The candidates whose errors make the expression a misconfiguration, and what to say about it.
fn fatal_errors(expression: &Expression, candidates: &Bits, name_ranks: &[u32]) -> Option<(Bits, String)> {
    let count = candidates.len().max(1);
    if expression.over_cost.shared_count(candidates) >= count.min(MOST_OVER_COST) {
        let problem = format!("exceeds the cost limit of 1,000,000 steps on {MOST_OVER_COST} candidates, or on all");
        return Some((expression.over_cost.and(candidates), problem));
    }
    if expression.mistyped.shared_count(candidates) < count {
        return None;
    }
    let first: ClusterId = candidates.iter().min_by_key(|&cluster| name_ranks[cluster])?;
    Some((
        candidates.clone(),
        format!("has a type error on every candidate: {}", expression.errors.get(&first)?.message),
    ))
}
