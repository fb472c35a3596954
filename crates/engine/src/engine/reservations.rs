//! Who waits for room and since when, and the one reservation of the first that has waited long enough.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use api::Amount;
use jiff::Timestamp;

use super::model::Model;
use super::protocol::Key;
use super::queue::SchedulingQueue;
use super::timers::Timer;
use crate::cache::{Name, PlacementId, Requests, Reservation};
use crate::clock::{Monotonic, Now};
use crate::invalidate::RoomChange;
use crate::schedule::{quota, reservation};

/// A reservation on a cluster where nothing is freed for this long only wastes the rest of it.
const LAPSE: Duration = Duration::from_secs(3600);

/// A placement in the queue.
pub struct Waiting {
    pub key: Key,
    pub priority: i32,
    /// What it needs on each cluster.
    pub requests: Arc<Requests>,
    /// How many clusters it lacks.
    pub missing: usize,
    /// What each replica needs, and how many it lacks.
    pub each: Option<Arc<Requests>>,
    pub missing_replicas: u32,
    pub since: Timestamp,
    /// The resource whose quota holds it back.
    pub quota: Option<Name>,
    /// No candidate would do, even if it were empty.
    pub is_too_large: bool,
    /// The cluster that it has reserved.
    pub reserved: Option<Name>,
}

#[derive(Clone, Copy)]
struct Waiter {
    began: Now,
    /// How long it had waited by then.
    head_start: Duration,
    could_reserve: bool,
}

impl Waiter {
    fn due(&self, after: Duration) -> Monotonic {
        self.began.monotonic + after.saturating_sub(self.head_start)
    }
}

#[derive(Clone, Default)]
pub struct Reservations {
    waiters: BTreeMap<PlacementId, Waiter>,
    /// The reservation may belong to another placement now, or on another cluster.
    is_stale: bool,
    /// How much of each reserved resource was in use at the last look.
    used: Vec<Amount>,
    lapses: Monotonic,
}

impl Reservations {
    /// After an evaluation. A dry run can't know when the controller began to count, so it goes by the status.
    pub fn note(&mut self, model: &mut Model, queue: &SchedulingQueue, id: PlacementId, is_dry_run: bool) {
        let holder = model.cache.reservation.as_ref().map(|reservation| reservation.placement);
        self.is_stale |= holder == Some(id);
        if !queue.invalidator().waits_for_room(id) {
            self.waiters.remove(&id);
            return;
        }
        let waiter = self.waiters.entry(id).or_insert_with(|| {
            let head_start = unsatisfied_for(model, id).filter(|_| is_dry_run).unwrap_or_default();
            Waiter { began: model.now, head_start, could_reserve: false }
        });
        waiter.could_reserve = queue.invalidator().could_reserve(id);
        let is_ahead = holder.is_none_or(|it| model.cache.placements[id].order() < model.cache.placements[it].order());
        match model.settings.reserve_after.filter(|_| waiter.could_reserve && is_ahead).map(|after| waiter.due(after)) {
            Some(due) if due > model.now.monotonic => model.timers.waits.set_no_later_than(Timer::Reservation, due),
            due => self.is_stale |= due.is_some(),
        }
    }

    /// For an engine that evaluates no one: takes it from each status who waits.
    pub fn presume(&mut self, model: &mut Model, queue: &mut SchedulingQueue) {
        if model.settings.reserve_after.is_none() || !self.waiters.is_empty() {
            return;
        }
        for &id in model.placements.needing_room() {
            let waiter = |head_start| (id, Waiter { began: model.now, head_start, could_reserve: true });
            self.waiters.extend(unsatisfied_for(model, id).map(waiter));
        }
        self.is_stale = true;
        self.refresh(model, queue);
    }

    pub fn remove(&mut self, model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId) {
        self.waiters.remove(&id);
        if model.cache.reservation.as_ref().is_some_and(|reservation| reservation.placement == id) {
            self.set(model, queue, None);
            self.is_stale = true;
        }
    }

    pub fn note_timer(&mut self) {
        self.is_stale = true;
    }

    /// Comes before each turn, so that no room is granted between one reservation and the next.
    pub fn refresh(&mut self, model: &mut Model, queue: &mut SchedulingQueue) {
        self.watch(model, queue);
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        let (after, now) = (model.settings.reserve_after, model.now.monotonic);
        let new = after.and_then(|after| self.first_that_can(model, after));
        self.set(model, queue, new);

        let order = |id: PlacementId| model.cache.placements[id].order();
        let holder = model.cache.reservation.as_ref().map(|reservation| order(reservation.placement));
        let ahead = self
            .waiters
            .iter()
            .filter(|&(&id, it)| it.could_reserve && holder.as_ref().is_none_or(|it| order(id) < *it));
        let dues = ahead.filter_map(|(_, waiter)| Some(waiter.due(after?))).filter(|&due| due > now);
        let next = dues.chain(holder.is_some().then_some(self.lapses)).min();
        model.timers.waits.set(Timer::Reservation, next);
    }

    fn first_that_can(&mut self, model: &Model, after: Duration) -> Option<Reservation> {
        loop {
            let due =
                self.waiters.iter_mut().filter(|(_, it)| it.could_reserve && it.due(after) <= model.now.monotonic);
            let (&placement, waiter) = due.min_by_key(|&(&id, _)| model.cache.placements[id].order())?;
            let (cx, current) = (model.context(placement), model.cache.reservation.as_ref());
            let current = current.filter(|it| it.placement == placement).map(|it| it.cluster);
            if let Some((cluster, requests)) = reservation::choose(&cx, current).zip(cx.requests) {
                return Some(Reservation { placement, cluster, requests: requests.clone() });
            }
            waiter.could_reserve = false;
        }
    }

    /// Notes when something is freed on the reserved cluster, and lets the reservation lapse if nothing has been.
    fn watch(&mut self, model: &mut Model, queue: &mut SchedulingQueue) {
        let Some(Reservation { placement, cluster, requests }) = &model.cache.reservation else { return };
        let room = &model.cache.info(*cluster).room;
        let used: Vec<_> = requests.resources().keys().map(|resource| room.used(resource)).collect();
        if used.iter().zip(&self.used).any(|(now, before)| now < before) {
            self.lapses = model.now.monotonic + LAPSE;
        }
        self.used = used;
        if self.lapses <= model.now.monotonic {
            self.waiters
                .insert(*placement, Waiter { began: model.now, head_start: Duration::ZERO, could_reserve: true });
            self.set(model, queue, None);
            self.is_stale = true;
        }
    }

    fn set(&mut self, model: &mut Model, queue: &mut SchedulingQueue, new: Option<Reservation>) {
        let old = std::mem::replace(&mut model.cache.reservation, new.clone());
        if old == new {
            return;
        }
        (self.used, self.lapses) = (Vec::new(), model.now.monotonic + LAPSE);
        self.watch(model, queue);
        for Reservation { placement, cluster, .. } in old.into_iter().chain(new) {
            queue.room_changed(model, cluster, &RoomChange::ANYTHING);
            // Its status says so.
            queue.mark(model, placement);
        }
    }

    /// In the order in which they are served.
    pub fn waiting(&self, model: &Model, queue: &SchedulingQueue) -> Vec<Waiting> {
        let mut waiters: Vec<_> = self.waiters.iter().collect();
        waiters.sort_by_key(|&(&id, _)| model.cache.placements[id].order());
        let describe = |(&id, waiter): (&PlacementId, &Waiter)| {
            let (cx, reservation) = (model.context(id), model.cache.reservation.as_ref());
            let selected = cx.placement().selected().len();
            let replicas = cx.placement().replicas;
            let missing_replicas =
                cx.each.and(cx.policy.outputs.replicas).map_or(0, |it| it.total.saturating_sub(replicas));
            let (most, resource) = quota::most_replicas(&cx, selected);
            let for_replicas = resource.filter(|_| missing_replicas > 0 && most <= replicas);
            Some(Waiting {
                key: model.placements[id].key.clone(),
                priority: cx.placement().priority,
                requests: cx.requests.cloned().unwrap_or_default(),
                each: cx.each.cloned(),
                missing_replicas,
                missing: cx.number.unwrap_or(1).saturating_sub(selected),
                since: waiter.began.wall.checked_sub(waiter.head_start).ok()?,
                quota: quota::exhausted(&cx, selected).or(for_replicas).cloned(),
                is_too_large: queue.invalidator().is_too_large(id),
                reserved: reservation.filter(|it| it.placement == id).map(|it| model.cache.name(it.cluster).clone()),
            })
        };
        waiters.into_iter().filter_map(describe).collect()
    }
}

fn unsatisfied_for(model: &Model, id: PlacementId) -> Option<Duration> {
    let mut conditions = model.placements[id].object.status.iter().flat_map(|status| &status.conditions);
    let condition = conditions.find(|it| it.type_ == api::SATISFIED_CONDITION && it.status == "False")?;
    model.now.wall.duration_since(condition.last_transition_time).try_into().ok()
}
