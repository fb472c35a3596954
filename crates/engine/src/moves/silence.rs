//! Silence removes nothing, unless something better takes its place.

use super::removal::{Cause, Keep, Removal, Silence};
use super::situation::Turn;
use crate::cache::{Bits, ClusterId, View};
use crate::schedule::capacity::Capacity;
use crate::schedule::{Context, Nomination};

impl Silence {
    /// The grace or the brake, if either keeps the cluster.
    pub fn wait(&self, turn: &Turn, cluster: ClusterId) -> Option<Keep> {
        let situation = turn.situation;
        match situation.brake {
            _ if !is_accepted(turn.cx, cluster) => None,
            Some(_) if turn.cx.policy.sticky => Some(Keep::Brake(None)),
            Some(brake) if brake.until > self.grace_end.max(turn.cx.now) => Some(Keep::Brake(Some(brake.until))),
            _ => (!situation.has_ended(self.grace_end)).then_some(Keep::Grace(self.grace_end)),
        }
    }
}

fn is_accepted(cx: &Context, cluster: ClusterId) -> bool {
    cx.cache.cluster(cluster).is_some_and(|cluster| cluster.accepted)
}

/// Keeps the silent clusters that must stay, and lets the others go whatever else keeps them.
pub(super) fn decide(turn: &Turn, removals: &mut [Removal]) {
    if removals.iter().all(|removal| removal.silence.is_none()) {
        return;
    }
    let (cx, situation) = (turn.cx, turn.situation);
    let mut places = replaceable(turn, removals);
    let has = cx.placement().selected();
    let going: Bits = removals.iter().filter(|removal| !is_staying(removal)).map(|removal| removal.cluster).collect();
    let is_healthy = |&&it: &&ClusterId| !going.contains(it) && !cx.is_unwell(it) && Silence::of(cx, it).is_none();
    let healthy = has.iter().filter(is_healthy).count();
    let can_spare = !cx.policy.sticky && healthy * 2 >= has.len();
    let needs_no_replacement = can_spare || !(situation.is_guarded || situation.brake.is_some());

    for removal in removals.iter_mut().filter(|removal| is_staying(removal)) {
        let Some(silence) = removal.silence.clone() else { continue };
        let may_go = places > 0 || needs_no_replacement || !is_accepted(cx, removal.cluster);
        match silence.wait(turn, removal.cluster).or((!may_go).then_some(Keep::NoReplacement)) {
            Some(keep) => removal.keeps.push(keep),
            None => {
                places = places.saturating_sub(1);
                (removal.cause, removal.stage, removal.keeps) = (Cause::Silent(silence.rejection), None, Vec::new());
            }
        }
    }
}

/// Whether a silent cluster goes only because a new one takes its part of the quota.
pub(super) fn swaps_at_quota(turn: &Turn, removals: &[Removal]) -> bool {
    let (cx, situation) = (turn.cx, turn.situation);
    (situation.is_guarded || situation.brake.is_some())
        && removals.iter().any(|removal| !removal.is_kept() && matches!(removal.cause, Cause::Silent(_)))
        && cx.limit().is_some_and(|limit| cx.placement().selected().len() + turn.coming.len() > limit)
}

fn is_staying(removal: &Removal) -> bool {
    removal.is_kept() || matches!(removal.cause, Cause::Silent(_))
}

/// How many silent clusters could give their places, or all their replicas, to clusters that are not unwell.
fn replaceable(turn: &Turn, removals: &[Removal]) -> usize {
    let (cx, has) = (turn.cx, turn.cx.placement().selected());
    let successors = turn.coming.iter().filter(|&&cluster| may_succeed(cx, cluster)).count();
    if cx.policy.outputs.replicas.is_some() {
        let offers = Capacity::new(cx);
        let well = || has.iter().copied().filter(|&cluster| turn.schedule.selects(cluster) && !cx.is_unwell(cluster));
        let capacity: u64 = well().map(|cluster| offers.dependable(cluster)).sum();
        if well().next().is_some() && capacity >= offers.total(has.len()).into() {
            return usize::MAX;
        }
    }
    // A quota sets a limit too, and replacing a cluster is always allowed.
    let going = removals.iter().filter(|removal| !is_staying(removal)).count();
    let beyond = |limit| (has.len() - going + successors).saturating_sub(limit + cx.pins.overflow.len());
    let beyond_limit = cx.limit().map_or(0, beyond);
    if cx.number.is_some() {
        return beyond_limit;
    }
    let is_free =
        |it: &Removal| !is_staying(it) || it.silence.as_ref().is_some_and(|by| by.wait(turn, it.cluster).is_none());
    if successors > 0 && turn.changes_tier() && removals.iter().all(is_free) { usize::MAX } else { beyond_limit }
}

/// A primary fails over to where its standby is known to run, and to no later tier. It waits for a list of the reports
/// that is under way, but not for one that fails.
fn may_succeed(cx: &Context, cluster: ClusterId) -> bool {
    let last_tier = cx.policy.preferences.iter().rposition(|tier| tier.placement.is_some());
    !cx.is_unwell(cluster)
        && last_tier.is_none_or(|last| cx.tier(cluster) <= last && cx.cache.reports.view() != View::Listing)
}

/// A silent cluster that only lacks a replacement doesn't stop the placement from preempting for one.
pub(super) fn nominations(turn: &Turn, kept: &[Removal]) -> Option<Vec<Nomination>> {
    let lacks_replacement = |removal: &Removal| removal.keeps.contains(&Keep::NoReplacement);
    let wanted = &turn.schedule.outcome.as_ref()?.nominations;
    let usable = wanted.iter().filter(|nomination| may_succeed(turn.cx, nomination.cluster));
    let held_otherwise = kept.iter().filter(|removal| !lacks_replacement(removal)).count();
    let open =
        turn.cx.number.unwrap_or(1).saturating_sub(turn.schedule.outcome.as_ref()?.selected.len() + held_otherwise);
    kept.iter().any(lacks_replacement).then(|| usable.take(open).cloned().collect())
}
