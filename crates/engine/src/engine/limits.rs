//! The rate limits: each placement's own wait, and the hub-wide cap.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::time::Duration;

use foldhash::HashMap;
use governor::clock::{Clock, FakeRelativeClock};
use governor::middleware::NoOpMiddleware;
use governor::nanos::Nanos;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};

use super::model::Model;
use super::timers::Timer;
use super::update::UpdateKind;
use crate::cache::PlacementId;
use crate::clock::{Monotonic, later};
use crate::moves::Wait;

#[derive(Clone, Default)]
struct Pace {
    /// When the last update's writes ended. Counting from there keeps even a slow update apart from the next.
    last_update: Option<Monotonic>,
    last_rewording: Option<Monotonic>,
    holds_update: bool,
    holds_message: bool,
    held_since: Option<Monotonic>,
    /// It lost its turn under the cap to a wait for CEL. Its next evaluation must want the same answers, or it never has them.
    was_called: bool,
}

/// The placements whose own wait is over, longest waiting first, and the limiter that lets them through.
struct GlobalRateLimiter {
    per_minute: NonZeroU32,
    limiter: RateLimiter<NotKeyed, InMemoryState, FakeRelativeClock, NoOpMiddleware<Nanos>>,
    /// The engine's time that the limiter's clock stands at.
    clock_time: Monotonic,
    opens: Monotonic,
    line: BTreeSet<(Monotonic, PlacementId)>,
    /// The placement that was called from the head of the line to be evaluated again.
    turn: Option<PlacementId>,
}

impl GlobalRateLimiter {
    fn new(per_minute: NonZeroU32) -> Self {
        let quota = Quota::per_minute(per_minute).allow_burst(NonZeroU32::MIN);
        let limiter = RateLimiter::direct_with_clock(quota, FakeRelativeClock::default());
        let (clock_time, opens) = (Monotonic::MIN, Monotonic::MIN);
        Self { per_minute, limiter, clock_time, opens, line: BTreeSet::new(), turn: None }
    }

    fn admit(&mut self, now: Monotonic) -> bool {
        self.limiter.clock().advance(now.since(self.clock_time).min(Duration::from_secs(60)));
        self.clock_time = now;
        let verdict = self.limiter.check();
        if let Err(refusal) = &verdict {
            self.opens = now + refusal.wait_time_from(self.limiter.clock().now());
        }
        verdict.is_ok()
    }
}

/// A copy of the engine only explains, so its limiter can start afresh.
impl Clone for GlobalRateLimiter {
    fn clone(&self) -> Self {
        Self { line: self.line.clone(), ..Self::new(self.per_minute) }
    }
}

#[derive(Clone)]
pub struct RateLimits {
    /// For the active placements.
    paces: HashMap<PlacementId, Pace>,
    global: Option<GlobalRateLimiter>,
    lifted: bool,
}

impl RateLimits {
    pub fn new(hub_updates_per_minute: Option<NonZeroU32>) -> Self {
        Self { paces: HashMap::default(), global: hub_updates_per_minute.map(GlobalRateLimiter::new), lifted: false }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.paces.is_empty() && self.global.as_ref().is_none_or(|it| it.line.is_empty() && it.turn.is_none())
    }

    /// The caller goes on to have every placement evaluated, which forms the line anew.
    pub fn set_cap(&mut self, per_minute: Option<NonZeroU32>) {
        if per_minute != self.global.as_ref().map(|global| global.per_minute) {
            self.global = per_minute.map(GlobalRateLimiter::new);
        }
    }

    pub fn is_lifted(&self) -> bool {
        self.lifted
    }

    pub fn lift(&mut self) {
        self.lifted = true;
    }

    /// Carries on from the time that the placement's status has.
    pub fn add(&mut self, model: &Model, id: PlacementId) {
        let recorded = model.placements[id].object.status.as_ref().and_then(|status| status.last_score_update_time);
        // The status has whole seconds, so the update may have been up to one later.
        let time = recorded.map(|time| later(time, Duration::from_secs(1)).min(model.now.wall));
        let last_update = time.map(|time| model.now.at_wall(time).monotonic);
        self.paces.insert(id, Pace { last_update, ..Pace::default() });
    }

    pub fn remove(&mut self, id: PlacementId) {
        self.leave_line(id);
        self.paces.remove(&id);
    }

    pub fn holds_update(&self, id: PlacementId) -> bool {
        self.paces.get(&id).is_some_and(|pace| pace.holds_update)
    }

    pub fn holds_anything(&self, id: PlacementId) -> bool {
        self.paces.get(&id).is_some_and(|pace| pace.holds_update || pace.holds_message)
    }

    pub fn last_update(&self, id: PlacementId) -> Option<Monotonic> {
        self.paces.get(&id)?.last_update
    }

    /// An update that is refused never ends, and its successors must still keep their distance.
    pub fn note_assumed(&mut self, model: &Model, id: PlacementId) {
        if model.placements[id].update().is_some_and(|update| update.refusal.is_some()) {
            self.note_update(id, model.now.monotonic);
        }
    }

    pub fn note_update(&mut self, id: PlacementId, now: Monotonic) {
        self.paces.entry(id).and_modify(|pace| pace.last_update = Some(now));
    }

    /// Each evaluation finds out anew what is held.
    pub fn begin_evaluation(&mut self, model: &mut Model, id: PlacementId) {
        self.leave_line(id);
        model.timers.waits.set(Timer::Pace(id), None);
        self.paces.entry(id).and_modify(|pace| (pace.holds_update, pace.holds_message) = (false, false));
    }

    /// The placement's turn is over.
    pub fn end_turn(&mut self, id: PlacementId, was_evaluated: bool) {
        let was_called = self.global.as_mut().is_some_and(|global| global.turn.take_if(|turn| *turn == id).is_some());
        let Some(pace) = self.paces.get_mut(&id) else { return };
        pace.was_called = !was_evaluated && (pace.was_called || was_called);
        if !(pace.holds_update || pace.holds_message || pace.was_called) {
            pace.held_since = None;
        }
    }

    /// What [`Self::try_acquire`] would hold, without asking for anything.
    pub fn wait(&self, model: &Model, id: PlacementId) -> Wait {
        let (placement, last) = (&model.placements[id], self.last_update(id));
        let is_writing = placement.update().is_some_and(|update| update.refusal.is_none());
        let was_called = self.paces.get(&id).is_some_and(|pace| pace.was_called);
        let is_capped = !was_called && self.global.as_ref().is_some_and(|global| global.turn != Some(id));
        let waits = |wait| {
            !self.lifted && (is_writing || is_capped || last.is_some_and(|last| model.now.monotonic < last + wait))
        };
        Wait { membership: waits(placement.policy().membership_wait), scores: waits(placement.policy().score_wait) }
    }

    /// If it may not, the placement is evaluated again when it may.
    pub fn try_acquire(&mut self, model: &mut Model, id: PlacementId, kind: UpdateKind) -> bool {
        let policy = model.placements[id].policy();
        let wait = match kind {
            UpdateKind::Required => return true,
            UpdateKind::Membership => policy.membership_wait,
            UpdateKind::Score => policy.score_wait,
        };
        let allowed = self.try_write(model, id, wait, |pace| pace.last_update);
        self.paces.entry(id).and_modify(|pace| pace.holds_update = !allowed);
        allowed
    }

    /// New wording waits as long as a Membership update would, and makes no update wait longer.
    pub fn try_reword(&mut self, model: &mut Model, id: PlacementId) -> bool {
        let wait = model.placements[id].policy().membership_wait;
        let allowed = self.try_write(model, id, wait, |pace| pace.last_update.max(pace.last_rewording));
        self.paces.entry(id).and_modify(|pace| {
            pace.holds_message = !allowed;
            pace.last_rewording = allowed.then_some(model.now.monotonic).or(pace.last_rewording);
        });
        allowed
    }

    fn try_write(
        &mut self,
        model: &mut Model,
        id: PlacementId,
        wait: Duration,
        last: fn(&Pace) -> Option<Monotonic>,
    ) -> bool {
        let now = model.now.monotonic;
        let Some(pace) = self.paces.get_mut(&id) else { return false };
        let since = *pace.held_since.get_or_insert(now);
        // The end of the update under way calls for another evaluation, and so does its refusal.
        if model.placements[id].update().is_some_and(|update| update.refusal.is_none()) {
            return false;
        }
        if self.lifted {
            return true;
        }
        if let Some(due) = last(pace).map(|last| last + wait).filter(|&due| due > now) {
            model.timers.waits.set_no_later_than(Timer::Pace(id), due);
            return false;
        }
        let Some(global) = &mut self.global else { return true };
        let admitted = global.turn.take_if(|turn| *turn == id).is_some() && global.admit(now);
        if !admitted {
            global.line.insert((since, id));
        }
        admitted
    }

    /// Calls up the head of the line to be evaluated again, if the cap may have room.
    pub fn call_next(&mut self, model: &mut Model) -> Option<PlacementId> {
        let global = self.global.as_mut().filter(|global| global.turn.is_none() && !global.line.is_empty())?;
        if model.now.monotonic < global.opens {
            model.timers.waits.set(Timer::HubTurn, Some(global.opens));
            return None;
        }
        global.turn = global.line.pop_first().map(|(_, id)| id);
        global.turn
    }

    fn leave_line(&mut self, id: PlacementId) {
        if let Some((global, since)) = self.global.as_mut().zip(self.paces.get(&id).and_then(|pace| pace.held_since)) {
            global.line.remove(&(since, id));
        }
    }
}
