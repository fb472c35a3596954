//! What replies and others' edits do to a placement's writes: retries, repairs and their back-off.

use std::time::Duration;

use jiff::Timestamp;

use super::model::{later, version_number};
use super::outbox::Flight;
use super::release::Reason;
use super::timers::Timer;
use super::{Engine, Key, News, Object, Reply, RequestId};
use crate::fleet::{Name, PlacementId};
use crate::publish::{Change, Content, split_object_name};

pub const REPAIR: Reason = Reason::required("someone else changed its objects");

const FIRST_RETRY: Duration = Duration::from_millis(25);
/// Short enough for decisions to be current soon after an outage of the API server.
const LONGEST_RETRY: Duration = Duration::from_secs(4);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
/// After failing for this long, a placement's removal is taken to have failed for good, and reservations on it lapse.
const STUCK_AFTER: Duration = Duration::from_secs(30);
const STUCK_FOR: Duration = Duration::from_secs(60);

const PROMPT_REPAIRS: u32 = 3;
const FIRST_REPAIR_DELAY: Duration = Duration::from_millis(250);
const LONGEST_REPAIR_DELAY: Duration = Duration::from_secs(30);
/// Repairs this far apart are unrelated.
const REPAIR_MEMORY: Duration = Duration::from_secs(90);

fn doubled(first: Duration, times: u32, limit: Duration) -> Duration {
    first.saturating_mul(2u32.saturating_pow(times)).min(limit)
}

#[derive(Clone, Default)]
pub struct Setbacks {
    failures: u32,
    failing_since: Option<Timestamp>,
    retry_at: Option<Timestamp>,
    repairs: u32,
    repairing: bool,
    last_repair: Option<Timestamp>,
    repair_at: Option<Timestamp>,
}

impl Setbacks {
    pub fn not_before(&self) -> Option<Timestamp> {
        self.retry_at.max(self.repair_at)
    }

    pub fn lift_repair_delay(&mut self) {
        self.repair_at = None;
    }

    pub fn note_rest(&mut self) {
        self.repairing = false;
        self.note_success();
    }

    fn note_success(&mut self) {
        (self.failures, self.failing_since) = (0, None);
    }

    /// Returns whether it has been failing for too long.
    fn note_failure(&mut self, retry_after: Option<Duration>, now: Timestamp) -> bool {
        let backoff =
            self.failures.checked_sub(1).map_or(Duration::ZERO, |times| doubled(FIRST_RETRY, times, LONGEST_RETRY));
        self.failures = self.failures.saturating_add(1);
        self.retry_at = Some(later(now, backoff.max(retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER))));
        later(*self.failing_since.get_or_insert(now), STUCK_AFTER) <= now
    }

    /// Returns whether this is the repair that shows a fight.
    fn note_interference(&mut self, now: Timestamp) -> bool {
        if std::mem::replace(&mut self.repairing, true) {
            return false;
        }
        let related = self.last_repair.replace(now).is_some_and(|last| now < later(last, REPAIR_MEMORY));
        self.repairs = if related { self.repairs.saturating_add(1) } else { 0 };
        let excess = self.repairs.checked_sub(PROMPT_REPAIRS);
        self.repair_at = excess.map(|times| later(now, doubled(FIRST_REPAIR_DELAY, times, LONGEST_REPAIR_DELAY)));
        excess == Some(0)
    }
}

impl Engine {
    pub(super) fn take_reply(&mut self, request: RequestId, reply: Reply) {
        let Some(flight) = self.post.land(request) else { return };
        let retry_after = if let Reply::Failed { retry_after } = reply { retry_after } else { None };
        let succeeded = match &flight.object {
            Some(key) => self.take_decision_reply(&flight, key, reply),
            None => self.take_placement_reply(&flight, reply),
        };
        flight.object.clone().into_iter().for_each(|key| self.stop_awaiting(key));
        let Some(&id) = self.model.ids.get(&flight.placement) else { return };
        let now = self.model.now;
        if let Some(outbox) = self.model.duty(id).map(|duty| &mut duty.outbox) {
            if !succeeded {
                outbox.plan.clear();
                if outbox.setbacks.note_failure(retry_after, now) {
                    self.set_stuck(id, true);
                }
            } else if flight.writes {
                outbox.setbacks.note_success();
                self.set_stuck(id, false);
            }
        }
        self.advance(id);
    }

    fn take_decision_reply(&mut self, flight: &Flight, key: &Key, reply: Reply) -> bool {
        let answered = match reply {
            Reply::Found(Object::Decision(wire)) => Some(Some(*wire)),
            Reply::Gone => Some(None),
            _ => None,
        };
        let answered = answered.map(|wire| self.replied_decision(key, wire)).is_some();
        let content = self.decisions.get(key).map(|object| &object.content);
        let id = self.model.ids.get(&flight.placement).copied();
        let Some(outbox) = id.and_then(|id| self.model.duty(id)).map(|duty| &mut duty.outbox) else { return answered };
        if !answered {
            outbox.rereads.insert(key.name.clone());
            return false;
        }
        if !flight.writes {
            outbox.rereads.remove(&key.name);
            // The next plan starts from this, so a write that lands even later must upset it as another's would.
            outbox.sent.take_if(|step| step.name == key.name);
            return true;
        }
        // If the server stored something other than what was sent, sending it again at once would not help.
        outbox.sent.take().is_none_or(|step| content == (step.change != Change::Delete).then_some(&step.after))
    }

    fn take_placement_reply(&mut self, flight: &Flight, reply: Reply) -> bool {
        let Some(&id) = self.model.ids.get(&flight.placement) else { return true };
        let wire = if let Reply::Found(Object::Placement(wire)) = reply { Some(*wire) } else { None };
        if let Some(duty) = self.model.duty(id) {
            duty.outbox.reread_placement = wire.is_none() || (duty.outbox.reread_placement && flight.writes);
        }
        // A deletion is left to the watch, as a 404 can also mean that the API is not being served.
        let Some(wire) = wire else { return false };
        let version = version_number(&wire.metadata.resource_version);
        let known = version_number(&self.model.placements[id].object.metadata.resource_version);
        if version > known {
            self.put_placement(flight.placement.clone(), wire);
            if let Some(&id) = self.model.ids.get(&flight.placement) {
                self.model.placements[id].version_floor = version.saturating_add(1);
            }
        }
        // A write that left the version as it was changed nothing: the server drops some of the status.
        !flight.writes || version != flight.expected_version
    }

    pub(super) fn reread(&mut self, id: PlacementId, name: Name) {
        if let Some(duty) = self.model.duty(id) {
            duty.outbox.rereads.insert(name);
            self.advance(id);
        }
    }

    /// One of the placement's objects has other content than before, or with None, is no longer its.
    pub(super) fn object_changed(&mut self, id: PlacementId, name: &Name, content: Option<&Content>) {
        let Some(duty) = self.model.duty(id) else {
            self.decisions.stale_mirrors.insert(id);
            return;
        };
        let sent = duty.outbox.sent.as_ref().filter(|step| step.name == *name);
        let is_our_doing = sent.is_some_and(|step| match step.change {
            Change::Delete => content.is_none_or(|content| content.terminating),
            _ => content == Some(&step.after),
        });
        if is_our_doing {
            return;
        }
        if let Some((_, position)) = split_object_name(name).filter(|_| content.is_none()) {
            duty.outbox.established = duty.outbox.established.max(position.saturating_add(1));
        }
        duty.required.get_or_insert(REPAIR.cause);
        // The edit may be the garbage collector's or a new owner's, with the placement's own event still on its way.
        duty.outbox.reread_placement = true;
        self.mark(id);
        self.begin_update(id, REPAIR);
        self.note_interference(id);
        self.withdraw(id);
    }

    pub(super) fn status_changed(&mut self, id: PlacementId) {
        let busy = self.post.is_busy(&self.model.placements[id].key);
        let Some(duty) = self.model.duty(id) else { return };
        let was_at_rest = !busy && !duty.is_writing();
        duty.outbox.status_stale = true;
        if was_at_rest && self.status_to_write(id).is_some() {
            self.note_interference(id);
        }
        self.advance(id);
    }

    fn note_interference(&mut self, id: PlacementId) {
        let now = self.model.now;
        if self.model.duty(id).is_some_and(|duty| duty.outbox.setbacks.note_interference(now)) {
            let message = "Something else keeps writing this placement's decisions or status, so repairs now back off. \
                           Is another placement controller running?";
            self.notify(id, News::Event { warning: true, reason: "DecisionConflict", message: message.into() });
        }
    }

    /// A preemptor can't count on a placement whose writes keep failing, or on one that is left alone.
    pub(super) fn set_stuck(&mut self, id: PlacementId, stuck: bool) {
        self.timers.set(Timer::Unstick(id), stuck.then(|| later(self.model.now, STUCK_FOR)));
        let evictable = self.model.placements[id].ours && !stuck;
        if std::mem::replace(&mut self.model.fleet.residents[id].evictable, evictable) != evictable {
            self.holder_changed(id);
        }
    }
}
