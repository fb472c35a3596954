//! Finds where a placement that is short of clusters can make room, and at whose cost.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::filters::room::lack;
use super::level::{BARRED, COST_STEP, Level};
use super::prioritizers::Ranges;
use super::ranking::Ranking;
use super::{Context, Nomination, Rejected, Stopwatch, quota};
use crate::cache::{Allocation, Bits, ClusterId, PlacementId, Requests, Room, Tenure};

/// Whom a placement may preempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PreemptionScope {
    Off,
    #[default]
    Namespace,
    Hub,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    Selected,
    Fits {
        unreserved: bool,
    },
    /// With the victims already leaving, the priority is None.
    Evicts {
        highest_priority: Option<i32>,
        /// Those of the victims that have no other cluster.
        emptied: usize,
        victims: usize,
        unreserved: bool,
    },
}

pub fn may_preempt(cx: &Context) -> bool {
    cx.policy.preempts
        && cx.preemption != PreemptionScope::Off
        && cx.policy.outputs.replicas.is_none_or(|it| it.total > 0)
}

pub fn is_reserved(cx: &Context, cluster: ClusterId) -> bool {
    cx.cache
        .info(cluster)
        .room
        .allocation(cx.id)
        .is_some_and(|allocation| matches!(allocation.tenure, Tenure::Reserved | Tenure::Growing))
}

/// Carries the selection on over the clusters whose only fault is a lack of room, and beyond the quota.
pub fn nominations(
    cx: &Context,
    eligible: &Bits,
    rejected: &Rejected,
    selected: &[ClusterId],
    stopwatch: &dyn Stopwatch,
) -> Vec<Nomination> {
    if !may_preempt(cx) || selected.len() >= cx.number.unwrap_or(1) {
        return Vec::new();
    }
    let mut pool = Bits::default();
    rejected.iter().filter(|(rejection, _)| rejection.is_resolvable()).for_each(|(_, clusters)| pool.add(clusters));
    let mut options: BTreeMap<_, _> =
        pool.iter().filter_map(|cluster| Some((cluster, victims(cx, cluster)?))).collect();
    let lacks_quota = quota::exhausted(cx, selected.len()).is_some();
    if options.is_empty() && !lacks_quota {
        return Vec::new();
    }
    pool.add(eligible);

    let cost = |cluster: ClusterId| match options.get(&cluster) {
        Some(victims) => Some(Cost::Evicts {
            highest_priority: victims.iter().map(|&victim| cx.cache.placements[victim].priority).max(),
            emptied: victims.iter().filter(|&&victim| cx.cache.placements[victim].has_only(cluster)).count(),
            victims: victims.len(),
            unreserved: !is_reserved(cx, cluster),
        }),
        None if selected.binary_search(&cluster).is_ok() => Some(Cost::Selected),
        None => eligible.contains(cluster).then(|| Cost::Fits { unreserved: lacks_quota && !is_reserved(cx, cluster) }),
    };
    let costs: Vec<Cost> = pool.iter().filter_map(cost).collect::<BTreeSet<_>>().into_iter().collect();
    let ranking = Ranking::new(cx, &pool, &Ranges::among(cx, &pool), stopwatch);
    let mut levels = ranking.with_balance(&ranking.levels(&ranking.positions(&cx.incumbents())));
    for (level, &cluster) in levels.iter_mut().zip(&ranking.clusters) {
        let dearer = cost(cluster).map(|cost| costs.len() - costs.partition_point(|&other| other < cost));
        *level = dearer.map_or(BARRED, |steps| *level + steps as Level * COST_STEP);
    }

    let picks = ranking.pick(&levels, &ranking.positions(selected), cx.number.unwrap_or(1));
    let picked = picks.iter().map(|pick| ranking.clusters[pick.position]);
    let nominate = |cluster| Nomination {
        victims: options.remove(&cluster).unwrap_or_default(),
        ..Nomination::without_victims(cluster)
    };
    let mut nominations: Vec<_> =
        picked.filter(|cluster| selected.binary_search(cluster).is_err()).map(nominate).collect();
    let is_over_quota = !quota::allows(cx, selected.len() + nominations.len());
    if is_over_quota {
        let remainder = quota::make_room(cx, selected.len(), &mut nominations);
        reprieve(cx, &mut nominations, remainder);
    }
    // The quota that the victims give up is for all of these clusters.
    if is_over_quota && nominations.iter().flat_map(Nomination::evictions).next().is_some() {
        return nominations;
    }
    // Room that frees up by itself goes to whoever is first in line, so it is not reserved.
    nominations.retain(|nomination| nomination.evictions().next().is_some() || is_reserved(cx, nomination.cluster));
    nominations
}

/// Who must go for the placement to fit, beyond those that are leaving anyway. None if no one's going would do.
pub fn victims(cx: &Context, cluster: ClusterId) -> Option<Vec<PlacementId>> {
    let (preemptor, placements) = (cx.placement(), &cx.cache.placements);
    let room = &cx.cache.info(cluster).room;
    let yields = |holder: PlacementId| {
        let other = &placements[holder];
        let in_reach = cx.preemption == PreemptionScope::Hub || other.namespace == preemptor.namespace;
        other.evictable && in_reach && cx.outranks(holder)
    };
    let staying = room.allocations().filter(|(_, allocation)| allocation.tenure != Tenure::Releasing);
    let mut aside: Vec<_> = staying.map(|(holder, _)| holder).filter(|&holder| yields(holder)).collect();
    if aside.is_empty() && given_up(cx, room).next().is_none() {
        return None;
    }
    let trial = without(cx, room, &aside);
    if lack(cx, cluster, &trial).is_some() {
        return None;
    }
    aside.sort_by_key(|&holder| {
        let other = &placements[holder];
        (Reverse(other.priority), !other.has_only(cluster), other.order())
    });
    put_back(cx, cluster, trial, &mut aside, |_, _| true);
    Some(aside)
}

/// Spares those whose room is no longer needed, as others leave the same cluster for the quota.
fn reprieve(cx: &Context, nominations: &mut [Nomination], mut remainder: quota::Remainder) {
    let mut for_quota: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &(victim, cluster) in nominations.iter().flat_map(|nomination| &nomination.quota_victims) {
        for_quota.entry(cluster).or_default().push(victim);
    }
    for Nomination { cluster, victims, .. } in nominations {
        let Some(others) = for_quota.get(cluster) else { continue };
        let trial = without(cx, &cx.cache.info(*cluster).room, &[&victims[..], others].concat());
        put_back(cx, *cluster, trial, victims, |victim, requests| remainder.readmit(cx, victim, requests));
    }
}

/// What a holder is giving up anyway is no reason to evict anyone, here or on another cluster.
fn given_up<'a>(cx: &'a Context, room: &'a Room) -> impl Iterator<Item = (PlacementId, &'a Allocation)> {
    room.allocations().filter(|&(holder, allocation)| {
        let is_released = holder != cx.id && allocation.tenure == Tenure::Releasing;
        cx.cache.placements[holder].evictable && (is_released || allocation.shrinks_to.is_some())
    })
}

/// The room once these holders have gone, and all that is being given up.
fn without(cx: &Context, room: &Room, holders: &[PlacementId]) -> Room {
    let mut trial = room.clone();
    for (holder, allocation) in given_up(cx, room) {
        match allocation.tenure {
            Tenure::Releasing if holder != cx.id => trial.remove(holder),
            _ => trial.insert(holder, allocation.lasting()),
        }
    }
    holders.iter().for_each(|&holder| trial.remove(holder));
    trial
}

/// Puts those in `aside` back in their order, where the placement still fits and they `may_stay`. The rest remain in it.
fn put_back(
    cx: &Context,
    cluster: ClusterId,
    mut trial: Room,
    aside: &mut Vec<PlacementId>,
    mut may_stay: impl FnMut(PlacementId, &Requests) -> bool,
) {
    aside.retain(|&holder| {
        let Some(allocation) = cx.cache.info(cluster).room.allocation(holder).map(Allocation::lasting) else {
            return false;
        };
        trial.insert(holder, allocation.clone());
        let stays = lack(cx, cluster, &trial).is_none() && may_stay(holder, &allocation.requests);
        if !stays {
            trial.remove(holder);
        }
        !stays
    });
}
