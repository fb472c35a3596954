//! Finds where a placement that is short of clusters can make room, and at whose cost.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::filters::room::lack;
use super::prioritizers::Ranges;
use super::ranking::{BARRED, COST_STEP, Level, Ranking};
use super::{Context, Rejected, Stopwatch};
use crate::fleet::{Bits, ClusterId, PlacementId, Tenure};

/// Whom a placement may preempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PreemptionScope {
    Off,
    #[default]
    Namespace,
    Hub,
}

/// Room to reserve on a cluster, and who has yet to be evicted from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub cluster: ClusterId,
    pub victims: Vec<PlacementId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    Selected,
    Fits,
    /// With the victims already leaving, the priority is None.
    Evicts {
        highest_priority: Option<i32>,
        victims: usize,
        unreserved: bool,
    },
}

pub fn may_preempt(cx: &Context) -> bool {
    cx.policy.preempts && cx.preemption != PreemptionScope::Off
}

pub fn is_reserved(cx: &Context, cluster: ClusterId) -> bool {
    cx.fleet.slot(cluster).room.hold(cx.id).is_some_and(|hold| hold.tenure == Tenure::Reserved)
}

/// Carries the selection on over the clusters whose only fault is a lack of room.
pub fn claims(
    cx: &Context,
    eligible: &Bits,
    rejected: &Rejected,
    selected: &[ClusterId],
    stopwatch: &dyn Stopwatch,
) -> Vec<Claim> {
    if !may_preempt(cx) || !cx.policy.is_short(selected.len()) {
        return Vec::new();
    }
    let mut pool = Bits::default();
    rejected.iter().filter(|(rejection, _)| rejection.is_resolvable()).for_each(|(_, clusters)| pool.add(clusters));
    let mut options: BTreeMap<_, _> =
        pool.iter().filter_map(|cluster| Some((cluster, victims(cx, cluster)?))).collect();
    if options.is_empty() {
        return Vec::new();
    }
    pool.add(eligible);

    let cost = |cluster: ClusterId| match options.get(&cluster) {
        Some(victims) => Some(Cost::Evicts {
            highest_priority: victims.iter().map(|&victim| cx.fleet.residents[victim].priority).max(),
            victims: victims.len(),
            unreserved: !is_reserved(cx, cluster),
        }),
        None if selected.binary_search(&cluster).is_ok() => Some(Cost::Selected),
        None => eligible.contains(cluster).then_some(Cost::Fits),
    };
    let costs: Vec<Cost> = pool.iter().filter_map(cost).collect::<BTreeSet<_>>().into_iter().collect();
    let ranking = Ranking::new(cx, &pool, &Ranges::among(cx, &pool), stopwatch);
    let mut levels = ranking.with_balance(&ranking.levels(&ranking.positions(cx.incumbents())));
    for (level, &cluster) in levels.iter_mut().zip(&ranking.clusters) {
        let dearer = cost(cluster).map(|cost| costs.len() - costs.partition_point(|&other| other < cost));
        *level = dearer.map_or(BARRED, |steps| *level + steps as Level * COST_STEP);
    }

    let picks = ranking.pick(&levels, &ranking.positions(selected), cx.policy.number.unwrap_or(1));
    let picked = picks.iter().map(|pick| ranking.clusters[pick.position]);
    picked
        .filter(|cluster| selected.binary_search(cluster).is_err())
        .map(|cluster| Claim { cluster, victims: options.remove(&cluster).unwrap_or_default() })
        // Room that frees up by itself goes to whoever is first in line, so it is not reserved.
        .filter(|claim| !claim.victims.is_empty() || is_reserved(cx, claim.cluster))
        .collect()
}

/// Who must go for the placement to fit, beyond those that are leaving anyway. None if no one's going would do.
pub fn victims(cx: &Context, cluster: ClusterId) -> Option<Vec<PlacementId>> {
    let (preemptor, residents) = (cx.resident(), &cx.fleet.residents);
    let room = &cx.fleet.slot(cluster).room;
    let yields = |holder: PlacementId, tenure: Tenure| {
        let other = &residents[holder];
        let in_reach = cx.preemption == PreemptionScope::Hub || other.namespace == preemptor.namespace;
        holder != cx.id
            && other.evictable
            && (tenure == Tenure::Leaving || (in_reach && other.priority < preemptor.priority))
    };
    let mut aside: Vec<_> = room.holds().filter(|(holder, hold)| yields(*holder, hold.tenure)).collect();
    // What a holder is giving up anyway is no reason to evict anyone, here or on another cluster.
    let mut shrinking =
        room.holds().filter(|&(holder, hold)| hold.shrinks_to.is_some() && residents[holder].evictable).peekable();
    if aside.is_empty() && shrinking.peek().is_none() {
        return None;
    }
    let mut trial = room.clone();
    shrinking.for_each(|(holder, hold)| trial.insert(holder, hold.lasting()));
    aside.iter().for_each(|&(holder, _)| trial.remove(holder));
    if lack(cx, cluster, &trial).is_some() {
        return None;
    }

    aside.retain(|(_, hold)| hold.tenure != Tenure::Leaving);
    aside.sort_by_key(|&(holder, _)| {
        let other = &residents[holder];
        (Reverse(other.priority), other.created, &other.name, &other.namespace)
    });
    let mut victims = Vec::new();
    for (holder, hold) in aside {
        trial.insert(holder, hold.lasting());
        if lack(cx, cluster, &trial).is_some() {
            trial.remove(holder);
            victims.push(holder);
        }
    }
    Some(victims)
}
