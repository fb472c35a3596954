//! Finds where a placement that is short of clusters can make room, and at whose cost.

use std::collections::{BTreeMap, BTreeSet};

use super::filters::room::lack;
use super::prioritizers::Ranges;
use super::ranking::{BARRED, COST_STEP, Level, Ranking};
use super::{Context, Rejected, Stopwatch, quota};
use crate::cache::{Bits, ClusterId, PlacementId, Tenure};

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
pub struct Nomination {
    pub cluster: ClusterId,
    pub victims: Vec<PlacementId>,
    /// Who has yet to give up which cluster, for the quota to allow this one.
    pub quota_victims: Vec<(PlacementId, ClusterId)>,
}

impl Nomination {
    pub fn without_victims(cluster: ClusterId) -> Self {
        Self { cluster, victims: Vec::new(), quota_victims: Vec::new() }
    }

    /// Each victim, with the cluster that it loses.
    pub fn evictions(&self) -> impl Iterator<Item = (PlacementId, ClusterId)> {
        self.victims.iter().map(|&victim| (victim, self.cluster)).chain(self.quota_victims.iter().copied())
    }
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
        victims: usize,
        unreserved: bool,
    },
}

pub fn may_preempt(cx: &Context) -> bool {
    cx.policy.preempts && cx.preemption != PreemptionScope::Off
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
            victims: victims.len(),
            unreserved: !is_reserved(cx, cluster),
        }),
        None if selected.binary_search(&cluster).is_ok() => Some(Cost::Selected),
        None => eligible.contains(cluster).then(|| Cost::Fits { unreserved: lacks_quota && !is_reserved(cx, cluster) }),
    };
    let costs: Vec<Cost> = pool.iter().filter_map(cost).collect::<BTreeSet<_>>().into_iter().collect();
    let ranking = Ranking::new(cx, &pool, &Ranges::among(cx, &pool), stopwatch);
    let mut levels = ranking.with_balance(&ranking.levels(&ranking.positions(cx.incumbents())));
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
        quota::make_room(cx, selected.len(), &mut nominations);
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
    let yields = |holder: PlacementId, tenure: Tenure| {
        let other = &placements[holder];
        let in_reach = cx.preemption == PreemptionScope::Hub || other.namespace == preemptor.namespace;
        holder != cx.id
            && other.evictable
            && (tenure == Tenure::Releasing || (in_reach && other.priority < preemptor.priority))
    };
    let mut aside: Vec<_> =
        room.allocations().filter(|(holder, allocation)| yields(*holder, allocation.tenure)).collect();
    // What a holder is giving up anyway is no reason to evict anyone, here or on another cluster.
    let mut shrinking = room
        .allocations()
        .filter(|&(holder, allocation)| allocation.shrinks_to.is_some() && placements[holder].evictable)
        .peekable();
    if aside.is_empty() && shrinking.peek().is_none() {
        return None;
    }
    let mut trial = room.clone();
    shrinking.for_each(|(holder, allocation)| trial.insert(holder, allocation.lasting()));
    aside.iter().for_each(|&(holder, _)| trial.remove(holder));
    if lack(cx, cluster, &trial).is_some() {
        return None;
    }

    aside.retain(|(_, allocation)| allocation.tenure != Tenure::Releasing);
    aside.sort_by_key(|&(holder, _)| placements[holder].order());
    let mut victims = Vec::new();
    for (holder, allocation) in aside {
        trial.insert(holder, allocation.lasting());
        if lack(cx, cluster, &trial).is_some() {
            trial.remove(holder);
            victims.push(holder);
        }
    }
    Some(victims)
}
