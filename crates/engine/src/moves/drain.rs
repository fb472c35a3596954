//! The taint `placewright/drain` empties a cluster one placement at a time. The engine hands out the turns.

use std::time::Duration;

use super::cause::Cause;
use super::draft::{Draft, Removal};
use super::hold::{Hold, HoldReason, names};
use super::memory::Memory;
use crate::cache::{Bits, Cache, ClusterId};
use crate::schedule::filters::taints;
use crate::schedule::{self, Context, Pins};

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

pub(super) fn apply(draft: &mut Draft) {
    let (cx, situation) = (draft.cx, draft.situation);
    let drained: Bits = cx.placement().published.iter().copied().filter(|&it| taints::is_drained(&cx, it)).collect();
    draft.next.drain_turns = situation.memory.drain_turns.and(&drained);
    let is_wanted = |cluster: &ClusterId| draft.wanted.selected.binary_search(cluster).is_ok();
    let remaining: Vec<_> = drained.iter().filter(is_wanted).collect();
    // Only settling keeps these, and a drain doesn't wait for that.
    draft.next.drain_waits = draft.staying().filter(|it| drained.contains(*it) && !is_wanted(it)).collect();
    if remaining.is_empty() {
        return;
    }

    // What it would do once it has had all its turns.
    let pins = Pins { drained, ..cx.pins.clone() };
    let (afterwards, _) = schedule::evaluate(&Context { pins: &pins, ..cx }, situation.candidates, situation.stopwatch);
    let spare = spare(draft, &afterwards.selected, &pins.drained);
    let mut blocked = Vec::new();
    for cluster in remaining {
        let would_leave = afterwards.selected.binary_search(&cluster).is_err() || spare.contains(cluster);
        if spare.contains(cluster) && cx.pins.drained.contains(cluster) {
            shed(draft, cluster);
            continue;
        }
        if would_leave && !cx.policy.sticky {
            draft.next.drain_waits.extend((!cx.pins.drained.contains(cluster)).then_some(cluster));
            continue;
        }
        draft.next.drain_turns.set(cluster, false);
        // One that takes every eligible cluster stays, like a DaemonSet.
        blocked.extend((would_leave || cx.number.is_some()).then_some(cluster));
    }
    let way_out = match cx.policy.sticky {
        true => "the placement is sticky, and moves only in a rebalance, to an eligible cluster",
        false => "it moves as soon as another cluster is eligible",
    };
    let words = |list: &str| format!("Staying on {list} in spite of the drain: {way_out}");
    draft
        .next
        .holds
        .extend((!blocked.is_empty()).then(|| Hold::new(HoldReason::DrainBlocked, names(cx.cache, blocked), words)));
}

/// The drained clusters that a placement without `numberOfClusters` can do without, as the others take its replicas.
fn spare(draft: &Draft, selected: &[ClusterId], drained: &Bits) -> Bits {
    let (cx, outputs) = (&draft.cx, &draft.cx.policy.outputs);
    let has_others = selected.iter().any(|&cluster| !drained.contains(cluster));
    let Some(replicas) = outputs.replicas.filter(|_| cx.number.is_none() && has_others) else { return Bits::default() };
    let capacity = |cluster| draft.situation.capacity.of(outputs, cluster);
    let mut left: u64 = selected.iter().copied().map(capacity).sum();
    let mut line: Vec<_> = selected.iter().copied().filter(|&cluster| drained.contains(cluster)).collect();
    line.sort_by_key(|&it| (!cx.placement().is_leaving(it), !cx.pins.drained.contains(it), cx.cache.name(it)));
    let can_go = |&cluster: &ClusterId| {
        let fits = left - capacity(cluster) >= replicas.total.into();
        left -= if fits { capacity(cluster) } else { 0 };
        fits
    };
    line.into_iter().filter(can_go).collect()
}

fn shed(draft: &mut Draft, cluster: ClusterId) {
    draft.next.shed.set(cluster, true);
    draft.coming.retain(|&other| other != cluster);
    if !draft.cx.placement().is_leaving(cluster) {
        draft.going.insert(cluster, Removal { cluster, cause: Cause::Drained, is_eligible: true, counts: false });
    }
}
