//! Works through each placement's writes, one at a time, and says which placement's goes next.

use std::collections::{BTreeSet, VecDeque};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::model::{Duty, version_number};
use super::release::{Reason, Urgency};
use super::replies::{REPAIR, Setbacks};
use super::timers::Timer;
use super::{Engine, Key, Request, RequestId, Verb, requests};
use crate::api::{Kind, PlacementStatus};
use crate::fleet::{Name, PlacementId};
use crate::publish::{self, Step, Target};

/// A placement's place in the order of writing. Of equally urgent ones, the first to begin is the first to finish.
type Ticket = (Urgency, u64, PlacementId);

#[derive(Clone, Default)]
pub struct Outbox {
    /// What is left of the update's writes. When it is empty, a new plan is made.
    pub plan: VecDeque<Step>,
    /// The last step that was sent. If its reply is lost, a read may show that the object turned out that way.
    pub sent: Option<Step>,
    /// Objects that must be read again before anything is planned.
    pub rereads: BTreeSet<Name>,
    pub reread_placement: bool,
    pub status_stale: bool,
    /// How many objects consumers may have read.
    pub established: usize,
    pub setbacks: Setbacks,
    scores_updated: Option<Timestamp>,
    urgency: Urgency,
    serial: Option<u64>,
    ticket: Option<Ticket>,
}

impl Outbox {
    pub fn new(established: usize) -> Self {
        Self { established, ..Self::default() }
    }

    /// The published decision has changed, or the objects have.
    pub fn restart(&mut self, reason: Reason) {
        self.plan.clear();
        self.urgency = self.urgency.min(reason.urgency);
        if reason.cause != REPAIR.cause {
            self.setbacks.lift_repair_delay();
        }
    }

    pub fn finish(&mut self, objects: usize, scores_updated: Option<Timestamp>) {
        self.established = objects;
        (self.plan, self.sent) = (VecDeque::new(), None);
        self.status_stale = true;
        // Other placements' lost clusters come before this one's status.
        self.urgency = self.urgency.max(Urgency::Required);
        self.scores_updated =
            scores_updated.and_then(|time| Timestamp::from_second(time.as_second()).ok()).or(self.scores_updated);
    }
}

#[derive(Clone)]
pub struct Flight {
    pub placement: Key,
    /// None if the request is about the placement itself.
    pub object: Option<Key>,
    pub writes: bool,
    /// The placement's version when the request was made.
    pub expected_version: u64,
}

#[derive(Clone, Default)]
pub struct Post {
    ready: BTreeSet<Ticket>,
    flights: HashMap<RequestId, Flight>,
    /// By key, so that a placement made anew waits for its predecessor's request too.
    busy: HashSet<Key>,
    serial: u64,
}

impl Post {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.flights.is_empty() && self.busy.is_empty()
    }

    pub fn is_busy(&self, placement: &Key) -> bool {
        self.busy.contains(placement)
    }

    pub fn land(&mut self, id: RequestId) -> Option<Flight> {
        self.flights.remove(&id).inspect(|flight| _ = self.busy.remove(&flight.placement))
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

impl Engine {
    pub fn has_request(&self) -> bool {
        !self.post.ready.is_empty()
    }

    /// Whether the next request takes a lost cluster out of a decision.
    pub fn has_urgent_request(&self) -> bool {
        self.post.ready.first().is_some_and(|(urgency, ..)| *urgency == Urgency::Lost)
    }

    /// The most urgent request. Take one only when it can be sent at once.
    pub fn next_request(&mut self) -> Option<Request> {
        loop {
            let (.., id) = self.post.ready.pop_first()?;
            // A placement that is about to be evaluated comes back here afterwards, with its newest result.
            let Some((name, verb)) = (!self.agenda[id].queued).then(|| self.next_call(id)).flatten() else { continue };
            let placement = self.model.placements[id].key.clone();
            let object = name.map(|name| placement.sibling(&name));
            let (kind, key) =
                object.clone().map_or((Kind::Placement, placement.clone()), |key| (Kind::PlacementDecision, key));
            object.iter().for_each(|key| self.decisions.await_reply(key.clone()));
            let request = RequestId(self.post.next_serial());
            self.post.busy.insert(placement.clone());
            let expected_version = version_number(&self.model.placements[id].object.metadata.resource_version);
            self.post
                .flights
                .insert(request, Flight { placement, object, writes: !matches!(verb, Verb::Get), expected_version });
            return Some(Request { id: request, kind, key, verb });
        }
    }

    /// The name of the decision that the call is about, if it isn't about the placement, and what to do.
    fn next_call(&mut self, id: PlacementId) -> Option<(Option<Name>, Verb)> {
        let duty = self.model.duty(id)?;
        if duty.outbox.reread_placement {
            return Some((None, Verb::Get));
        }
        if let Some(name) = duty.outbox.rereads.first() {
            return Some((Some(name.clone()), Verb::Get));
        }
        let Some(update) = &mut duty.update else {
            let status = self.status_to_write(id)?;
            return Some((None, requests::for_status(&self.model.placements[id].object, &status)));
        };
        let step = duty.outbox.plan.pop_front()?;
        update.wrote = true;
        duty.outbox.sent = Some(step.clone());
        let placement = &self.model.placements[id];
        let current = self.decisions.get(&placement.key.sibling(&step.name));
        Some((Some(step.name.clone()), requests::for_step(&placement.object, current, &step)))
    }

    /// Plans what the placement has to send next, if anything, and puts it in line. Any change of its state ends here.
    pub(super) fn advance(&mut self, id: PlacementId) {
        self.withdraw(id);
        let placement = &self.model.placements[id];
        let Some(duty) = placement.duty.as_ref().filter(|_| !self.post.is_busy(&placement.key)) else { return };
        // One that is now left alone keeps its holds until it is known what its last write did.
        if !placement.ours && duty.outbox.rereads.is_empty() {
            return self.drop_duty(id);
        }
        let reads = duty.outbox.reread_placement || !duty.outbox.rereads.is_empty();
        if !reads && duty.update.is_some() && duty.outbox.plan.is_empty() {
            let plan = self.plan_for(id, duty);
            match self.model.duty(id).filter(|_| !plan.is_empty()) {
                Some(duty) => duty.outbox.plan = plan.into(),
                None => self.finish_update(id),
            }
        }
        let status_stale = self.status_to_write(id).is_some();
        let now = self.model.now;
        let Some(Duty { update, outbox, .. }) = self.model.duty(id) else { return };
        outbox.status_stale = status_stale;
        if !reads && update.is_none() && !status_stale {
            (outbox.urgency, outbox.serial) = (Urgency::Paced, None);
            outbox.setbacks.note_rest();
        } else if let Some(time) = outbox.setbacks.not_before().filter(|&time| time > now) {
            outbox.serial = None;
            self.timers.set(Timer::Retry(id), Some(time));
        } else {
            let ticket = (outbox.urgency, *outbox.serial.get_or_insert_with(|| self.post.next_serial()), id);
            outbox.ticket = Some(ticket);
            self.post.ready.insert(ticket);
        }
    }

    pub(super) fn withdraw(&mut self, id: PlacementId) {
        if let Some(ticket) = self.model.duty(id).and_then(|duty| duty.outbox.ticket.take()) {
            self.post.ready.remove(&ticket);
        }
    }

    pub(super) fn plan_for(&self, id: PlacementId, duty: &Duty) -> Vec<Step> {
        let placement = &self.model.placements[id];
        let target = Target {
            placement: &placement.key.name,
            uid: &placement.uid,
            layout: &placement.layout,
            granted: placement.granted.as_deref().map(publish::encode_grant),
            rebalanced: placement.rebalanced.clone(),
            established: duty.outbox.established,
            frozen: duty.frozen,
        };
        publish::plan(&self.decisions.of(&placement.key, id), &target)
    }

    /// The status is written after the decisions that it describes, and only if it differs.
    pub(super) fn status_to_write(&self, id: PlacementId) -> Option<PlacementStatus> {
        let placement = &self.model.placements[id];
        let duty = placement.duty.as_ref().filter(|duty| duty.outbox.status_stale && duty.update.is_none())?;
        let mut status =
            duty.report.as_ref()?.status(&placement.object, &placement.layout, duty.frozen, self.model.now);
        if placement.policy.hub_keeps_scores {
            status.last_score_update_time = duty.outbox.scores_updated.or(status.last_score_update_time);
        }
        (placement.object.status.as_ref() != Some(&status)).then_some(status)
    }
}
