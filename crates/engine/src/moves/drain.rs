//! The taint `placewright/drain` empties a cluster one placement at a time. The engine hands out the turns.

use std::time::Duration;

use super::doubt;
use super::hold::{Hold, HoldReason, names};
use super::removal::{Keep, Removal};
use super::situation::{Memory, Schedule, Situation, Turn};
use crate::cache::{Bits, Cache, ClusterId};
use crate::schedule::capacity::Capacity;
use crate::schedule::filters::taints;
use crate::schedule::{Context, Pins};

/// What the drains mean for one placement.
#[derive(Default)]
pub(super) struct Drain {
    /// The clusters that it gives up although `schedule` wants them, as the others take their replicas.
    pub shed: Bits,
    /// The clusters on which it has had its turn, and still needs it.
    pub turns: Bits,
    waiting: Vec<ClusterId>,
    blocked: Vec<ClusterId>,
}

/// The turns a minute that a value of the taint stands for.
pub fn rate(value: &str) -> f64 {
    value.parse().ok().filter(|rate: &f64| rate.is_finite() && *rate > 0.0).unwrap_or(10.0)
}

pub fn interval_at(rate: f64) -> Duration {
    Duration::try_from_secs_f64(60.0 / rate).unwrap_or(Duration::MAX)
}

/// The time between two turns on the cluster.
pub fn interval(cache: &Cache, cluster: ClusterId) -> Duration {
    interval_at(rate(cache.taints(cluster).iter().find(|taint| taint.is_drain()).map_or("", |taint| &taint.value)))
}

/// The drained clusters that the placement ranks behind all others.
pub(super) fn with_turn(memory: &Memory, cx: &Context) -> Bits {
    let placement = cx.placement();
    let has_turn = |&cluster: &_| cx.rebalance || placement.is_leaving(cluster) || memory.drain_turns.contains(cluster);
    placement.published.iter().copied().filter(|&cluster| taints::is_drained(cx, cluster)).filter(has_turn).collect()
}

impl Drain {
    pub fn of(situation: &Situation, schedule: &Schedule) -> Self {
        let cx = &schedule.cx;
        let drained: Bits = cx.placement().published.iter().copied().filter(|&it| taints::is_drained(cx, it)).collect();
        let mut drain = Self { turns: situation.memory.drain_turns.and(&drained), ..Self::default() };
        let Some(outcome) = schedule.outcome.as_ref().filter(|_| !drained.is_empty()) else { return drain };

        // What it would do once it has had all its turns.
        let pins = Pins { drained, barred: doubt::doubtful(cx, &outcome.eligible), ..cx.pins.clone() };
        let with_all_turns = (pins != *cx.pins).then(|| schedule.with_pins(&pins, situation.stopwatch));
        let afterwards = with_all_turns.as_ref().unwrap_or(outcome);
        let spare = spare(schedule, &afterwards.selected, &pins.drained);
        for cluster in pins.drained.iter().filter(|&it| outcome.selects(it) || afterwards.selects(it)) {
            let (has_turn, would_leave) =
                (cx.pins.drained.contains(cluster), !afterwards.selects(cluster) || spare.contains(cluster));
            if spare.contains(cluster) && has_turn {
                drain.shed.set(cluster, true);
            } else if would_leave && !cx.policy.sticky {
                drain.waiting.extend((!has_turn).then_some(cluster));
            } else if outcome.selects(cluster) || !cx.placement().is_leaving(cluster) {
                drain.turns.set(cluster, false);
                // One that takes every eligible cluster stays, like a DaemonSet.
                drain.blocked.extend((would_leave || cx.number.is_some()).then_some(cluster));
            }
        }
        drain
    }

    /// The clusters on which it waits for its turn, and those on which a freeze keeps it from having one.
    pub fn waits(&self, turn: &Turn, kept: &[Removal]) -> (Vec<ClusterId>, Vec<ClusterId>) {
        // A drain doesn't wait for settling.
        let settling = kept.iter().filter(|removal| matches!(removal.keeps[..], [Keep::Settling(_)]));
        let settling = settling.map(|removal| removal.cluster).filter(|&cluster| taints::is_drained(turn.cx, cluster));
        let waiting = self.waiting.iter().copied().chain(settling).collect();
        if turn.situation.freeze.is_some() { (Vec::new(), waiting) } else { (waiting, Vec::new()) }
    }

    pub fn hold(&self, turn: &Turn) -> Option<Hold> {
        let way_out = match turn.cx.policy.sticky {
            true => "the placement is sticky, and moves only in a rebalance, to an eligible cluster",
            false if turn.cx.policy.outputs.replicas.is_some() => {
                "it moves as soon as other eligible clusters can take its replicas"
            }
            false => "it moves as soon as another cluster is eligible",
        };
        let words = |list: &str| format!("Staying on {list} in spite of the drain: {way_out}");
        let blocked = names(turn.cx.cache, self.blocked.iter().copied());
        (!blocked.is_empty()).then(|| Hold::new(HoldReason::DrainBlocked, blocked, words))
    }
}

/// The drained clusters that a placement without `numberOfClusters` can do without, as the others take its replicas.
fn spare(schedule: &Schedule, selected: &[ClusterId], drained: &Bits) -> Bits {
    let cx = &schedule.cx;
    let has_others = selected.iter().any(|&cluster| !drained.contains(cluster));
    if cx.policy.outputs.replicas.is_none() || cx.number.is_some() || !has_others {
        return Bits::default();
    }
    let offers = Capacity::new(cx);
    let (capacity, total) = (|cluster| offers.dependable(cluster), offers.total(selected.len()));
    let mut left: u64 = selected.iter().copied().map(capacity).sum();
    let mut line: Vec<_> = selected.iter().copied().filter(|&cluster| drained.contains(cluster)).collect();
    line.sort_by_key(|&it| (!cx.placement().is_leaving(it), cx.cache.name(it)));
    let can_go = |&cluster: &ClusterId| {
        let fits = left - capacity(cluster) >= total.into();
        left -= if fits { capacity(cluster) } else { 0 };
        fits
    };
    line.into_iter().filter(can_go).collect()
}
