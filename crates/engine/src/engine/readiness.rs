//! Whether a placement can be evaluated yet, or must wait for CEL verdicts or for another placement.

use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Unbounded};
use std::time::Duration;

use api::FieldError;

use super::cel::Gaps;
use super::model::Model;
use super::queue::{Blocked, SchedulingQueue};
use super::timers::Timer;
use crate::cache::{Order, PlacementId};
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

/// The waiting placements that one [`Contention`] applies to.
#[derive(Clone, Default)]
struct Line {
    waiting: BTreeMap<Order, PlacementId>,
    /// The first that waits for the quick lane.
    blocker: Option<PlacementId>,
    /// Once the blocker has gone, the others are woken one at a time, as the next is likely to block in its turn.
    wakes_from: Option<Bound<Order>>,
    woken: Option<PlacementId>,
}

/// The placements that wait for verdicts.
#[derive(Clone, Default)]
pub struct WaitList {
    since: BTreeMap<PlacementId, (Monotonic, Order)>,
    /// By [`Contention`].
    lines: [Line; 2],
    starting: bool,
}

impl WaitList {
    /// For a process that has just taken or lost the lead.
    pub fn starting() -> Self {
        Self { starting: true, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.since.is_empty() && self.lines.iter().all(|line| line.blocker.is_none())
    }

    pub fn contains(&self, id: PlacementId) -> bool {
        self.since.contains_key(&id)
    }

    pub fn note_idle(&mut self) {
        self.starting &= self.lines[Contention::Start as usize].blocker.is_some();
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
            self.remove(model, id);
            return Err(Blocked::Leader);
        }
        let now = model.now.monotonic;
        let deadline = self.since.get(&id).map_or(now, |(since, _)| *since) + PATIENCE;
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
        let mut blockers = contentions.clone().filter_map(|contention| self.lines[contention].blocker);
        let behind = blockers.any(|blocker| queue.precedes(blocker, id));
        let overdue = now >= deadline;
        if !(gaps.unknown || (gaps.outdated && !overdue) || (behind && (is_new || !overdue))) {
            self.remove(model, id);
            if !gaps.outdated {
                return Ok(false);
            }
            self.add(model, id, now + PATIENCE, contentions);
            return Ok(true);
        }

        if gaps.slow {
            self.wake_if_blocking(id);
        } else if !behind {
            contentions.clone().for_each(|contention| self.lines[contention].blocker = Some(id));
        }
        self.add(model, id, deadline, contentions);
        Err(Blocked::Verdicts)
    }

    fn add(&mut self, model: &mut Model, id: PlacementId, deadline: Monotonic, lines: impl Iterator<Item = usize>) {
        let (now, order) = (model.now.monotonic, model.cache.placements[id].owned_order());
        let since = self.take_out(id).unwrap_or(now);
        lines.for_each(|line| _ = self.lines[line].waiting.insert(order.clone(), id));
        self.since.insert(id, (since, order));
        model.timers.waits.set(Timer::Patience(id), Some(deadline).filter(|&deadline| deadline > now));
    }

    fn take_out(&mut self, id: PlacementId) -> Option<Monotonic> {
        let (since, order) = self.since.remove(&id)?;
        self.lines.iter_mut().for_each(|line| _ = line.waiting.remove(&order));
        Some(since)
    }

    pub fn remove(&mut self, model: &mut Model, id: PlacementId) {
        if self.take_out(id).is_some() {
            model.timers.waits.set(Timer::Patience(id), None);
            self.wake_if_blocking(id);
        }
    }

    pub fn wake_if_blocking(&mut self, id: PlacementId) {
        for line in self.lines.iter_mut().filter(|line| line.blocker == Some(id)) {
            (line.blocker, line.wakes_from, line.woken) = (None, Some(Unbounded), None);
        }
    }

    /// Comes before each turn.
    pub fn wake_next(&mut self, queue: &mut SchedulingQueue) {
        for line in &mut self.lines {
            if line.woken.is_some_and(|woken| queue.is_in_this_round(woken)) {
                continue;
            }
            let next = line.wakes_from.take().and_then(|from| line.waiting.range((from, Unbounded)).next());
            let next = next.filter(|&(_, &id)| line.blocker.is_none_or(|blocker| queue.precedes(id, blocker)));
            (line.wakes_from, line.woken) = next.map(|(order, &id)| (Excluded(order.clone()), id)).unzip();
            line.woken.into_iter().for_each(|id| queue.enqueue(id));
        }
    }

    pub fn wake_all(&mut self, queue: &mut SchedulingQueue) {
        self.lines.iter_mut().for_each(|line| line.blocker = None);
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
