//! Hands out the turns on drained clusters: evenly spaced, and in the order of the scheduling queue.

use std::collections::{BTreeMap, BTreeSet};

use super::model::Model;
use super::queue::SchedulingQueue;
use super::timers::Timer;
use crate::cache::{ClusterId, PlacementId, Taint};
use crate::clock::Monotonic;
use crate::moves::drain;

#[derive(Clone, Default)]
struct Line {
    /// Those that have somewhere to go.
    waiting: BTreeSet<PlacementId>,
    last_turn: Option<Monotonic>,
}

#[derive(Clone, Default)]
pub struct Drains {
    lines: BTreeMap<ClusterId, Line>,
}

impl Drains {
    /// An earlier leader may have given a turn a moment ago.
    pub fn resuming(model: &Model) -> Self {
        let is_drained = |&cluster: &ClusterId| model.cache.taints(cluster).iter().any(Taint::is_drain);
        let line = Line { last_turn: Some(model.now.monotonic), ..Line::default() };
        Self { lines: model.cache.tainted.iter().filter(is_drained).map(|cluster| (cluster, line.clone())).collect() }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.lines.values().all(|line| line.waiting.is_empty())
    }

    pub fn set_waiting(&mut self, id: PlacementId, clusters: &[ClusterId]) {
        self.lines.values_mut().for_each(|line| _ = line.waiting.remove(&id));
        clusters.iter().for_each(|&cluster| _ = self.lines.entry(cluster).or_default().waiting.insert(id));
    }

    /// A dry run is not `paced`: all have their turns at once, still by rank.
    pub fn call_next(&mut self, model: &mut Model, queue: &mut SchedulingQueue, paced: bool) {
        let (now, mut wake) = (model.now.monotonic, None);
        self.lines.retain(|&cluster, line| {
            let interval = drain::interval(&model.cache, cluster);
            if !paced {
                line.waiting.iter().for_each(|&id| give_turn(model, queue, id, cluster));
                return false;
            }
            let due = |line: &Line| line.last_turn.map(|last| last + interval);
            if due(line).is_none_or(|due| due <= now) {
                let first = line.waiting.iter().copied().reduce(|a, b| if queue.precedes(a, b) { a } else { b });
                let Some(id) = first else { return false };
                line.waiting.remove(&id);
                line.last_turn = Some(now);
                give_turn(model, queue, id, cluster);
            }
            wake = wake.into_iter().chain(due(line).filter(|_| !line.waiting.is_empty())).min();
            true
        });
        model.timers.waits.set(Timer::DrainTurn, wake);
    }
}

fn give_turn(model: &mut Model, queue: &mut SchedulingQueue, id: PlacementId, cluster: ClusterId) {
    model.placements[id].memory.drain_turns.set(cluster, true);
    queue.mark(model, id);
}
