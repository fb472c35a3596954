//! A published cluster that falls out of the bound sets stays a candidate for a while, in case they come back.

use std::time::Duration;

use super::draft::Draft;
use super::edit::Edit;
use super::hold::{Hold, HoldReason, names};
use super::memory::Memory;
use super::record::Record;
use crate::cache::{Bits, ClusterId};
use crate::clock::{Now, later};
use crate::schedule::Context;

/// Returns the clusters that are in their grace.
pub(super) fn track(
    memory: &mut Memory,
    cx: &Context,
    record: &Record,
    edit: Option<&Edit>,
    grace: Duration,
    now: Now,
) -> Bits {
    let (sets, placement) = (&cx.cache.sets, cx.placement());
    // With another set bound that has the cluster too, it is enough that a listed one is gone.
    let lacks_a_set = || cx.policy.cluster_sets.iter().any(|it| !sets.is_in_scope(cx.scope, it));
    // The edit may have dropped the cluster's set, unless its grace began earlier.
    let may_be_meant = |cluster| {
        !memory.unbound.contains_key(&cluster)
            && (edit.is_some_and(|edit| edit.pending) || placement.is_leaving(cluster))
    };
    // A grace would take these out of the hold that keeps them.
    let is_held = |cluster| record.has_unlisted(cx.cache.name(cluster));
    let has_fallen_out = |&cluster: &ClusterId| {
        cx.cache.live.contains(cluster)
            && !sets.is_candidate(cx.scope, cluster)
            && (!sets.is_available(&placement.namespace, cluster)
                || (lacks_a_set() && !may_be_meant(cluster) && !is_held(cluster)))
    };
    let fallen = placement.published.iter().copied().filter(|_| !grace.is_zero()).filter(has_fallen_out);
    memory.unbound = fallen.map(|cluster| (cluster, memory.unbound.get(&cluster).copied().unwrap_or(now))).collect();
    let graced = memory.unbound.iter().filter(|(_, since)| now.monotonic < since.monotonic + grace);
    graced.map(|(&cluster, _)| cluster).collect()
}

impl Memory {
    /// When the first of the binding graces ends.
    pub fn grace_end(&self, grace: Duration) -> Option<Now> {
        let graced = self.pins.graced.iter().filter_map(|cluster| self.unbound.get(&cluster));
        let first = graced.min_by_key(|since| since.monotonic)?;
        Some(Now { wall: later(first.wall, grace), monotonic: first.monotonic + grace })
    }
}

pub(super) fn apply(draft: &mut Draft) {
    let Some(end) = draft.situation.memory.grace_end(draft.situation.binding_grace) else { return };
    let kept: Vec<_> = draft.next.selected.iter().copied().filter(|&it| draft.cx.pins.graced.contains(it)).collect();
    if !kept.is_empty() {
        let words = |list: &str| format!("No set that is bound to the namespace has {list}, kept by the binding grace");
        let hold = Hold::new(HoldReason::BindingGrace, names(draft.cx.cache, kept), words);
        draft.next.holds.push(hold.until(Some(end.wall)));
    }
}
