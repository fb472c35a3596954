//! Sets and lifts the outage brake, from what the model shows.

use api::Kind;

use super::model::Model;
use super::placements::PlacementState;
use super::protocol::Key;
use super::queue::SchedulingQueue;
use super::timers::Timer;
use crate::cache::{Bits, ClusterId};
use crate::schedule::filters::{self, Input, taints};
use crate::schedule::{Evidence, Outage};

pub fn observe(model: &mut Model, queue: &mut SchedulingQueue) {
    let was_on = model.outage.brake_is_on();
    model.outage.observe(evidence(model), model.now);
    model.timers.waits.set(Timer::Recovery, model.outage.recovery_end());
    if was_on == model.outage.brake_is_on() {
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

fn evidence(model: &Model) -> Evidence {
    let shown_by = |counts: fn(&PlacementState) -> bool| {
        model.outage.is_widespread(&model.cache, model.now.wall, |cluster| is_protected(model, cluster, counts))
    };
    if !shown_by(is_witness) {
        Evidence::None
    } else if shown_by(|placement| is_witness(placement) && placement.report().is_some()) {
        Evidence::Certain
    } else {
        Evidence::Presumed
    }
}

/// Other placements keep their clusters with or without the brake, so what they hold shows nothing.
fn is_witness(placement: &PlacementState) -> bool {
    placement.is_ours() && placement.problem().is_none() && !placement.was_misconfigured()
}

/// Whether the brake keeps the cluster in the decision of a placement that `counts`, or would once it is unreachable.
fn is_protected(model: &Model, cluster: ClusterId, counts: fn(&PlacementState) -> bool) -> bool {
    let cache = &model.cache;
    let needs_brake = |id| !cache.unreachable.contains(cluster) || taints::needs_sparing(&model.context(id), cluster);
    cache.cluster(cluster).is_some_and(|it| it.accepted)
        && cache.info(cluster).publishers.iter().any(|&id| counts(&model.placements[id]) && needs_brake(id))
}

/// A new process can't know that the brake was on, but unreachable clusters that are still in decisions show it.
#[derive(Clone, Default)]
pub struct InheritedOutage {
    listed: Vec<Kind>,
    /// The placements that had such clusters once the model was whole. None before that.
    witnesses: Option<Vec<(Key, Bits)>>,
}

impl InheritedOutage {
    pub fn note_listed(&mut self, kind: Kind) {
        if !self.listed.contains(&kind) {
            self.listed.push(kind);
        }
    }

    /// Begins that recovery, or ends it if its witnesses have turned out misconfigured. Then it [`observe`]s.
    pub fn look(&mut self, model: &mut Model, queue: &mut SchedulingQueue) {
        if self.witnesses.is_none() && (model.leading || self.listed.len() == Kind::ALL.len()) {
            self.witnesses = Some(witnesses(model));
            model.outage.inherit(model.now.monotonic);
        }
        if let Some(witnesses) = self.witnesses.as_mut().filter(|_| model.outage.is_inherited()) {
            let placements = &model.placements;
            witnesses.retain(|(key, _)| placements.id(key).is_none_or(|id| !placements[id].was_misconfigured()));
            let mut spared = Bits::default();
            witnesses.iter().for_each(|(_, clusters)| spared.add(clusters));
            if spared.len() < Outage::FEWEST_CLUSTERS {
                model.outage.disinherit();
            }
        }
        observe(model, queue);
    }
}

fn witnesses(model: &Model) -> Vec<(Key, Bits)> {
    let spared = model.placements.iter().filter(|(_, placement)| is_witness(placement)).map(|(id, placement)| {
        let cx = model.context(id);
        let published = cx.placement().published.iter().copied();
        (placement.key.clone(), published.filter(|&cluster| taints::needs_sparing(&cx, cluster)).collect::<Bits>())
    });
    spared.filter(|(_, clusters)| !clusters.is_empty()).collect()
}
