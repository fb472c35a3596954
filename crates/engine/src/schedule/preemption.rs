//! Finds where a placement that is short of clusters can make room, and at whose cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::filters::room::{Relief, lack_despite};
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

#[derive(Default)]
pub struct Prospects {
    pub nominations: Vec<Nomination>,
    /// Clusters that will make up its number with no further eviction, once those who are leaving have left. Else empty.
    pub awaited: Vec<ClusterId>,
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

/// A placement without a number is never short beside a silent cluster. If a rate limit kept it from the cluster that
/// it has cleared, its victims would come back, to be evicted again.
pub fn must_take(cx: &Context, cluster: ClusterId) -> bool {
    cx.number.is_none() && is_reserved(cx, cluster)
}

/// Carries the selection on over the clusters whose only fault is a lack of room, and beyond the quota.
pub fn prospects(
    cx: &Context,
    eligible: &Bits,
    rejected: &Rejected,
    selected: &[ClusterId],
    stopwatch: &dyn Stopwatch,
) -> Prospects {
    if !may_preempt(cx) || selected.len() >= cx.number.unwrap_or(1) {
        return Prospects::default();
    }
    let mut pool = Bits::default();
    rejected.iter().filter(|(rejection, _)| rejection.is_resolvable()).for_each(|(_, clusters)| pool.add(clusters));
    let mut options: HashMap<_, _> = pool.iter().filter_map(|cluster| Some((cluster, victims(cx, cluster)?))).collect();
    let lacks_quota = quota::exhausted(cx, selected.len()).is_some();
    if options.is_empty() && !lacks_quota {
        return Prospects::default();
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
    let ranking = Ranking::new(cx, &pool, &Ranges::among(cx, &pool), stopwatch);
    let of_clusters: Vec<_> = ranking.clusters.iter().copied().map(cost).collect();
    let mut costs = Vec::new();
    for &cost in of_clusters.iter().flatten() {
        costs.binary_search(&cost).err().into_iter().for_each(|place| costs.insert(place, cost));
    }
    let mut levels = ranking.with_balance(&ranking.levels(&ranking.positions(&cx.incumbents())));
    for (level, cost) in levels.iter_mut().zip(of_clusters) {
        let dearer = cost.map(|cost| costs.len() - costs.partition_point(|&other| other < cost));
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
        return Prospects { nominations, awaited: Vec::new() };
    }
    let is_enough = !is_over_quota && !cx.policy.is_short(selected.len() + nominations.len());
    let only_waits = is_enough && nominations.iter().all(|it| it.victims.is_empty());
    let awaited = nominations.iter().filter(|_| only_waits).map(|it| it.cluster).collect();
    // Room that frees up by itself goes to whoever is first in line, so it is not reserved.
    nominations.retain(|nomination| nomination.evictions().next().is_some() || is_reserved(cx, nomination.cluster));
    Prospects { nominations, awaited }
}

/// Who must go for the placement to fit, beyond those that are leaving anyway. None if no one's going would do.
pub fn victims(cx: &Context, cluster: ClusterId) -> Option<Vec<PlacementId>> {
    let (preemptor, placements) = (cx.placement(), &cx.cache.placements);
    let room = &cx.cache.info(cluster).room;
    let yields = |holder: PlacementId| {
        let other = &placements[holder];
        let in_reach = || cx.preemption == PreemptionScope::Hub || other.namespace == preemptor.namespace;
        other.evictable && cx.outranks(holder) && in_reach()
    };
    let staying = room.allocations().filter(|(_, allocation)| allocation.tenure != Tenure::Releasing);
    let mut aside: Vec<_> = staying.map(|(holder, _)| holder).filter(|&holder| yields(holder)).collect();
    if aside.is_empty() && given_up(cx, room).next().is_none() {
        return None;
    }
    let relief = without(cx, room, &aside);
    if lack_despite(cx, cluster, room, &relief).is_some() {
        return None;
    }
    aside.sort_by_key(|&holder| {
        let other = &placements[holder];
        (Reverse(other.priority), !other.has_only(cluster), other.order())
    });
    put_back(cx, cluster, relief, &mut aside, |_, _| true);
    Some(aside)
}

/// Whether the placement will fit there with no further eviction.
pub fn frees_up(cx: &Context, cluster: ClusterId) -> bool {
    cx.cache.freeing.contains(cluster) && victims(cx, cluster).is_some_and(|victims| victims.is_empty())
}

/// Spares those whose room is no longer needed, as others leave the same cluster for the quota.
fn reprieve(cx: &Context, nominations: &mut [Nomination], mut remainder: quota::Remainder) {
    let mut for_quota: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &(victim, cluster) in nominations.iter().flat_map(|nomination| &nomination.quota_victims) {
        for_quota.entry(cluster).or_default().push(victim);
    }
    for Nomination { cluster, victims, .. } in nominations {
        let Some(others) = for_quota.get(cluster) else { continue };
        let relief = without(cx, &cx.cache.info(*cluster).room, &[&victims[..], others].concat());
        put_back(cx, *cluster, relief, victims, |victim, requests| remainder.readmit(cx, victim, requests));
    }
}

/// What a holder is giving up anyway is no reason to evict anyone, here or on another cluster.
fn given_up<'a>(cx: &'a Context, room: &'a Room) -> impl Iterator<Item = (PlacementId, &'a Allocation)> {
    room.ending().filter(|&(holder, allocation)| {
        let is_released = holder != cx.id && allocation.tenure == Tenure::Releasing;
        cx.cache.placements[holder].evictable && (is_released || allocation.shrinks_to.is_some())
    })
}

/// What comes back once these holders have gone, and all that is being given up.
fn without(cx: &Context, room: &Room, holders: &[PlacementId]) -> Relief {
    let mut relief = Relief::default();
    for (_, allocation) in given_up(cx, room).filter(|&(holder, _)| holder != cx.id) {
        relief.add(cx, &allocation.requests);
        if allocation.tenure != Tenure::Releasing {
            relief.subtract(cx, allocation.lasting_requests());
        }
    }
    holders.iter().filter_map(|&it| room.allocation(it)).for_each(|it| relief.add(cx, it.lasting_requests()));
    relief
}

/// Puts those in `aside` back in their order, where the placement still fits and they `may_stay`. The rest remain in it.
fn put_back(
    cx: &Context,
    cluster: ClusterId,
    mut relief: Relief,
    aside: &mut Vec<PlacementId>,
    mut may_stay: impl FnMut(PlacementId, &Requests) -> bool,
) {
    let room = &cx.cache.info(cluster).room;
    aside.retain(|&holder| {
        let Some(requests) = room.allocation(holder).map(Allocation::lasting_requests) else { return false };
        relief.subtract(cx, requests);
        let stays = lack_despite(cx, cluster, room, &relief).is_none() && may_stay(holder, requests);
        if !stays {
            relief.add(cx, requests);
        }
        !stays
    });
}
