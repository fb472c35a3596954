//! Whether a placement can be evaluated yet, or must wait for CEL verdicts or for another placement.

use std::collections::BTreeMap;
use std::time::Duration;

use api::FieldError;

use super::cel::Gaps;
use super::model::Model;
use super::queue::{Blocked, SchedulingQueue};
use super::timers::Timer;
use crate::cache::PlacementId;
use crate::clock::Monotonic;

/// An expression may never catch up with a busy fleet. After this long, its older verdicts are used.
const PATIENCE: Duration = Duration::from_secs(1);

/// What CEL's verdicts mean for an evaluation.
#[derive(Debug)]
pub struct Readiness {
    pub applied_problem: Option<FieldError>,
    pub edit_problem: Option<FieldError>,
    /// Go ahead with verdicts that are out of date, and evaluate again.
    pub is_provisional: bool,
}

/// Where the order of evaluation decides who gets what, later placements stay behind one that waits for the quick lane.
#[derive(Clone, Copy)]
enum Contention {
    Room,
    /// New placements at start-up, whose order Balance sees.
    Start,
}

/// The placements that wait for verdicts.
#[derive(Clone, Default)]
pub struct WaitList {
    since: BTreeMap<PlacementId, Monotonic>,
    /// By [`Contention`]: the first placement that waits.
    blockers: [Option<PlacementId>; 2],
    starting: bool,
}

impl WaitList {
    /// For a process that has just taken or lost the lead.
    pub fn starting() -> Self {
        Self { starting: true, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.since.is_empty() && self.blockers == [None; 2]
    }

    pub fn contains(&self, id: PlacementId) -> bool {
        self.since.contains_key(&id)
    }

    pub fn note_idle(&mut self) {
        self.starting &= self.blockers[Contention::Start as usize].is_some();
    }

    /// For a placement that has work. Returns whether it goes ahead with verdicts that are out of date.
    pub fn admit(
        &mut self,
        model: &mut Model,
        queue: &mut SchedulingQueue,
        id: PlacementId,
        gaps: Gaps,
    ) -> Result<bool, Blocked> {
        if !model.cache.placements[id].leaders.is_empty() {
            // A leader further down the ranks may be about to move.
            queue.finish_sweep(model);
        }
        if awaits_leader(model, queue, id) {
            self.remove(model, queue, id);
            return Err(Blocked::Leader);
        }
        let now = model.now.monotonic;
        let deadline = self.since.get(&id).copied().unwrap_or(now) + PATIENCE;
        // Its followers wait for it, and must not lose their place in the line for room by that.
        let needs_room = model.cache.placements[id]
            .followers
            .iter()
            .chain([&id])
            .any(|it| model.placements.needing_room().contains(it));
        let is_new = is_new(model, id);
        let contentions = [(Contention::Room, needs_room), (Contention::Start, is_new && self.starting)];
        let contentions =
            contentions.into_iter().filter_map(|(contention, applies)| applies.then_some(contention as usize));
        let mut blockers = contentions.clone().filter_map(|contention| self.blockers[contention]);
        let behind = blockers.any(|blocker| queue.precedes(blocker, id));
        let overdue = now >= deadline;
        if !(gaps.unknown || (gaps.outdated && !overdue) || (behind && (is_new || !overdue))) {
            self.remove(model, queue, id);
            if !gaps.outdated {
                return Ok(false);
            }
            self.add(model, id, now + PATIENCE);
            return Ok(true);
        }

        if gaps.slow {
            self.wake_if_blocking(queue, id);
        } else if !behind {
            contentions.for_each(|contention| self.blockers[contention] = Some(id));
        }
        self.add(model, id, deadline);
        Err(Blocked::Verdicts)
    }

    fn add(&mut self, model: &mut Model, id: PlacementId, deadline: Monotonic) {
        let now = model.now.monotonic;
        self.since.entry(id).or_insert(now);
        model.timers.waits.set(Timer::Patience(id), Some(deadline).filter(|&deadline| deadline > now));
    }

    pub fn remove(&mut self, model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId) {
        if self.since.remove(&id).is_some() {
            model.timers.waits.set(Timer::Patience(id), None);
            self.wake_if_blocking(queue, id);
        }
    }

    pub fn wake_if_blocking(&mut self, queue: &mut SchedulingQueue, id: PlacementId) {
        if self.blockers.contains(&Some(id)) {
            self.wake_all(queue);
        }
    }

    pub fn wake_all(&mut self, queue: &mut SchedulingQueue) {
        self.blockers = [None; 2];
        self.since.keys().for_each(|&id| queue.enqueue(id));
    }
}

fn is_new(model: &Model, id: PlacementId) -> bool {
    model.placements[id].report().is_none() && model.cache.placements[id].published.is_empty()
}

pub fn awaits_leader(model: &Model, queue: &SchedulingQueue, id: PlacementId) -> bool {
    let is_undecided = |leader| queue.is_queued(leader) || queue.blocked(leader).is_some() || is_new(model, leader);
    let mut leaders = model.cache.placements[id].leaders.iter();
    !model.placements[id].in_cycle && leaders.any(|&leader| model.decides(leader) && is_undecided(leader))
}

/// After a placement's turn, those that waited for it get theirs.
pub fn wake_followers(model: &Model, queue: &mut SchedulingQueue, id: PlacementId) {
    if queue.blocked(id).is_none() {
        for follower in model.direct_followers(id) {
            if queue.blocked(follower) == Some(Blocked::Leader) {
                queue.enqueue(follower);
            }
        }
    }
}
