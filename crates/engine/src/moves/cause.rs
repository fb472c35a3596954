//! Why a cluster is removed, which decides what may keep it.

use super::following;
use super::gathering::Stage;
use super::hold::Keep;
use super::silence::Silence;
use super::situation::{Schedule, Wanted};
use super::state::State;
use crate::cache::{Bits, ClusterId, Taint};
use crate::policy::Toleration;
use crate::schedule::filters::{self, taints};
use crate::schedule::{Context, Rejection};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// By a `NoSelect` taint other than a health taint.
    Evicted(Rejection),
    Preempted,
    /// By a health taint, or for want of a required score.
    Silent(Rejection),
    Deleted,
    /// It is in no set that is bound to the namespace.
    Unbound,
    /// It is in a bound set, but in none that `clusterSets` lists.
    OtherSet,
    Mismatched(Rejection),
    /// The applied spec would keep it, and the edit doesn't.
    Edited,
    /// The placement that this one's affinity names has moved.
    Following(Rejection),
    Drained,
    Rebalanced,
    Outranked,
}

/// A selected cluster that is no longer wanted.
#[derive(Clone, Debug)]
pub struct Removal {
    pub cluster: ClusterId,
    pub cause: Cause,
    /// A silent cluster can have another cause too, and then goes as soon as either lets it.
    pub(super) silence: Option<Silence>,
    /// How far a withdrawal or a mismatch has got.
    pub(super) stage: Option<Stage>,
    pub is_approved: bool,
    /// It goes if nothing keeps it.
    pub(super) keeps: Vec<Keep>,
}

impl Cause {
    /// A lost cluster goes without overlap. Every other removal is voluntary.
    pub fn is_lost(&self) -> bool {
        matches!(self, Self::Evicted(_) | Self::Preempted | Self::Silent(_)) || self.is_withdrawal()
    }

    pub(super) fn is_withdrawal(&self) -> bool {
        matches!(self, Self::Deleted | Self::Unbound)
    }

    pub(super) fn is_mismatch(&self) -> bool {
        matches!(self, Self::OtherSet | Self::Mismatched(_))
    }

    /// Whether the cluster is still eligible, and merely gives way.
    pub fn is_by_ranking(&self) -> bool {
        matches!(self, Self::Drained | Self::Rebalanced | Self::Outranked)
    }
}

impl Removal {
    pub(super) fn is_kept(&self) -> bool {
        !self.keeps.is_empty()
    }
}

/// Whether a published cluster is evicted, silent or withdrawn. This runs no CEL.
pub fn is_lost(cx: &Context, cluster: ClusterId) -> bool {
    withdrawal(cx, cluster).or_else(|| eviction(cx, cluster, &[])).is_some() || Silence::of(cx, cluster).is_some()
}

pub(super) fn eviction(cx: &Context, cluster: ClusterId, excuses: &[Toleration]) -> Option<Cause> {
    let evicts = |taint: &&Taint| !taint.is_health() && !taints::is_covered(taint, excuses, cx.now);
    let taint = taints::all_blocking(cx, cluster).find(evicts)?;
    Some(Cause::Evicted(Rejection::Taint { key: taint.key.clone() }))
}

pub(super) fn withdrawal(cx: &Context, cluster: ClusterId) -> Option<Cause> {
    if !cx.cache.live.contains(cluster) {
        return Some(Cause::Deleted);
    }
    let is_bound = cx.is_candidate(cluster) || cx.cache.sets.is_available(&cx.placement().namespace, cluster);
    (!is_bound).then_some(Cause::Unbound)
}

pub(super) fn mismatch(cx: &Context, cluster: ClusterId) -> Option<Cause> {
    if cx.is_candidate(cluster) { filters::mismatch(cx, cluster).map(Cause::Mismatched) } else { Some(Cause::OtherSet) }
}

/// The selected clusters that `schedule` doesn't keep, by name. `edited` are the ones that its edit removes, and `shed`
/// the ones that a drain takes although they are wanted.
pub(super) fn removals(
    state: &State,
    wanted: &Wanted,
    schedule: &Schedule,
    edited: &Bits,
    shed: &Bits,
) -> Vec<Removal> {
    let (cx, is_sound) = (&schedule.cx, wanted.is_sound || schedule.outcome.is_some());
    let removal = |&cluster: &ClusterId| {
        let silence = Silence::of(cx, cluster).filter(|_| is_sound);
        let cause = if wanted.preempted.contains(&cluster) {
            Cause::Preempted
        } else if edited.contains(cluster) {
            Cause::Edited
        } else if let Some(lost) = eviction(cx, cluster, &[]).filter(|_| is_sound).or(withdrawal(cx, cluster)) {
            lost
        } else if let Some(mismatch) = schedule.outcome.as_ref().and_then(|_| mismatch(cx, cluster)) {
            following::recognise(state, cx, cluster, mismatch)
        } else if let Some(silence) = &silence {
            Cause::Silent(silence.rejection.clone())
        } else if schedule.outcome.is_none() {
            return None;
        } else if cx.pins.drained.contains(cluster) {
            Cause::Drained
        } else if cx.rebalance {
            Cause::Rebalanced
        } else {
            Cause::Outranked
        };
        Some(Removal { cluster, cause, silence, stage: None, is_approved: false, keeps: Vec::new() })
    };
    let unwanted = cx.placement().selected().iter().filter(|&&it| !schedule.selects(it) || shed.contains(it));
    let mut removals: Vec<_> = unwanted.filter_map(removal).collect();
    removals.sort_by_key(|removal| cx.cache.name(removal.cluster));
    removals
}
