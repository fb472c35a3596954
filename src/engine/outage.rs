//! Sets and lifts the outage brake, from what the model shows.

use super::model::Model;
use super::queue::SchedulingQueue;
use super::timers::Timer;
use crate::api::Kind;
use crate::cache::Bits;
use crate::schedule::filters::{self, Input, taints};

pub fn observe(model: &mut Model, queue: &mut SchedulingQueue) {
    let was_on = model.outage.brake_is_on();
    model.outage.observe(model.cache.unreachable.len(), model.cache.present.len(), model.now.monotonic);
    model.timers.waits.set(Timer::Recovery, model.outage.recovery_end());
    if !was_on || model.outage.brake_is_on() {
        return;
    }
    for (id, placement) in model.placements.iter() {
        let mut published = model.cache.placements[id].published.iter();
        if filters::read(&placement.policy, Input::Brake)
            || published.any(|&cluster| model.cache.unreachable.contains(cluster))
        {
            queue.mark(model, id);
        }
    }
}

/// Looks, once the model is whole, for the traces of a brake that an earlier process had on.
#[derive(Clone, Default)]
pub struct InheritedOutage {
    listed: Vec<Kind>,
    looked: bool,
}

impl InheritedOutage {
    pub fn note_listed(&mut self, kind: Kind) {
        if !self.listed.contains(&kind) {
            self.listed.push(kind);
        }
    }

    pub fn look(&mut self, model: &mut Model, queue: &mut SchedulingQueue) {
        if self.looked || !(model.leading || self.listed.len() == Kind::ALL.len()) {
            return;
        }
        self.looked = true;
        let mut spared = Bits::default();
        for (id, _) in model.placements.iter().filter(|(_, it)| it.is_ours() && it.policy.problem.is_none()) {
            let cx = model.context(id);
            for &cluster in &cx.placement().published {
                if taints::untolerated(&cx, cluster).any(|taint| taint.is_unreachable()) {
                    spared.set(cluster, true);
                }
            }
        }
        model.outage.start_with(spared.len(), model.now.monotonic);
        observe(model, queue);
    }
}
