//! The rate limits: each placement's own wait, and the hub-wide cap.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::time::Duration;

use governor::clock::{Clock, FakeRelativeClock};
use governor::middleware::NoOpMiddleware;
use governor::nanos::Nanos;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};
use jiff::Timestamp;

use super::model::later;
use super::timers::Timer;
use super::{Engine, UpdateKind};
use crate::fleet::PlacementId;

#[derive(Clone, Default)]
pub struct Pace {
    /// When the last update's writes ended. Counting from there keeps even a slow update apart from the next.
    pub last_update: Option<Timestamp>,
    last_rewording: Option<Timestamp>,
    pub holds_update: bool,
    holds_message: bool,
    held_since: Option<Timestamp>,
}

impl Pace {
    pub fn resuming(last_score_update: Option<Timestamp>, now: Timestamp) -> Self {
        // The status has whole seconds, so the update may have been up to one later.
        Self {
            last_update: last_score_update.map(|time| later(time, Duration::from_secs(1)).min(now)),
            ..Self::default()
        }
    }

    pub fn holds_anything(&self) -> bool {
        self.holds_update || self.holds_message
    }
}

/// The placements whose own wait is over, longest waiting first, and the limiter that lets them through.
pub struct HubLine {
    per_minute: NonZeroU32,
    limiter: RateLimiter<NotKeyed, InMemoryState, FakeRelativeClock, NoOpMiddleware<Nanos>>,
    /// The engine's time that the limiter's clock stands at.
    clock_time: Timestamp,
    opens: Timestamp,
    line: BTreeSet<(Timestamp, PlacementId)>,
    /// The placement that was called from the head of the line to be evaluated again.
    turn: Option<PlacementId>,
}

impl HubLine {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.line.is_empty() && self.turn.is_none()
    }

    pub fn new(per_minute: NonZeroU32) -> Self {
        let quota = Quota::per_minute(per_minute).allow_burst(NonZeroU32::MIN);
        let limiter = RateLimiter::direct_with_clock(quota, FakeRelativeClock::default());
        Self {
            per_minute,
            limiter,
            clock_time: Timestamp::MIN,
            opens: Timestamp::MIN,
            line: BTreeSet::new(),
            turn: None,
        }
    }

    fn admit(&mut self, now: Timestamp) -> bool {
        let elapsed = Duration::try_from(now.duration_since(self.clock_time)).unwrap_or_default();
        self.limiter.clock().advance(elapsed.min(Duration::from_secs(60)));
        self.clock_time = now;
        let verdict = self.limiter.check();
        if let Err(refusal) = &verdict {
            self.opens = later(now, refusal.wait_time_from(self.limiter.clock().now()));
        }
        verdict.is_ok()
    }
}

/// A copy of the engine only explains, so its limiter can start afresh.
impl Clone for HubLine {
    fn clone(&self) -> Self {
        Self { line: self.line.clone(), ..Self::new(self.per_minute) }
    }
}

impl Engine {
    /// For a rehearsal, which shows what will land. Letting its clock run instead would expire scores too.
    pub fn lift_rate_limits(&mut self) {
        self.paced = false;
    }

    /// Each evaluation finds out anew what is held.
    pub(super) fn begin_pacing(&mut self, id: PlacementId) {
        self.leave_line(id);
        self.timers.set(Timer::Pace(id), None);
        if let Some(duty) = self.model.duty(id) {
            (duty.pace.holds_update, duty.pace.holds_message) = (false, false);
        }
    }

    pub(super) fn end_pacing(&mut self, id: PlacementId) {
        if let Some(duty) = self.model.duty(id).filter(|duty| !duty.pace.holds_anything()) {
            duty.pace.held_since = None;
        }
    }

    /// If it may not, the placement is evaluated again when it may.
    pub(super) fn may_update(&mut self, id: PlacementId, kind: UpdateKind) -> bool {
        let policy = &self.model.placements[id].policy;
        let wait = match kind {
            UpdateKind::Required => return true,
            UpdateKind::Membership => policy.membership_wait,
            UpdateKind::Score => policy.score_wait,
        };
        let allowed = self.may_write(id, wait, |pace| pace.last_update);
        if let Some(duty) = self.model.duty(id) {
            duty.pace.holds_update = !allowed;
        }
        allowed
    }

    /// New wording waits as long as a Membership update would, and makes no update wait longer.
    pub(super) fn may_reword(&mut self, id: PlacementId) -> bool {
        let (wait, now) = (self.model.placements[id].policy.membership_wait, self.model.now);
        let allowed = self.may_write(id, wait, |pace| pace.last_update.max(pace.last_rewording));
        if let Some(duty) = self.model.duty(id) {
            duty.pace.holds_message = !allowed;
            duty.pace.last_rewording = allowed.then_some(now).or(duty.pace.last_rewording);
        }
        allowed
    }

    fn may_write(&mut self, id: PlacementId, wait: Duration, last: fn(&Pace) -> Option<Timestamp>) -> bool {
        let now = self.model.now;
        let Some(duty) = self.model.duty(id) else { return false };
        let since = *duty.pace.held_since.get_or_insert(now);
        // The end of the update under way calls for another evaluation.
        if duty.update.is_some() {
            return false;
        }
        if !self.paced {
            return true;
        }
        // Were the clock set back, the last update would seem to lie ahead.
        duty.pace.last_update = duty.pace.last_update.min(Some(now));
        if let Some(due) = last(&duty.pace).map(|last| later(last, wait)).filter(|&due| due > now) {
            self.timers.set_no_later_than(Timer::Pace(id), due);
            return false;
        }
        let Some(hub) = &mut self.hub_line else { return true };
        let admitted = hub.turn.take_if(|turn| *turn == id).is_some() && hub.admit(now);
        if !admitted {
            hub.line.insert((since, id));
        }
        admitted
    }

    /// Calls up the head of the line, if the cap may have room.
    pub(super) fn offer_turn(&mut self) {
        let Some(hub) = self.hub_line.as_mut().filter(|hub| hub.turn.is_none() && !hub.line.is_empty()) else { return };
        if self.model.now < hub.opens {
            self.timers.set(Timer::HubTurn, Some(hub.opens));
        } else if let Some((_, id)) = hub.line.pop_first() {
            hub.turn = Some(id);
            self.mark(id);
        }
    }

    pub(super) fn end_turn(&mut self, id: PlacementId) {
        if let Some(hub) = &mut self.hub_line {
            hub.turn.take_if(|turn| *turn == id);
        }
    }

    pub(super) fn leave_line(&mut self, id: PlacementId) {
        if let Some((hub, since)) =
            self.hub_line.as_mut().zip(self.model.duty(id).and_then(|duty| duty.pace.held_since))
        {
            hub.line.remove(&(since, id));
        }
    }
}
