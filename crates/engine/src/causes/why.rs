//! A cause in words. They name nothing in another namespace.

use std::collections::BTreeSet;
use std::sync::Arc;

use api::text::{cut, printable};
use serde::{Deserialize, Serialize};

use crate::cache::{Bits, ClusterId, Name};
use crate::moves::{Cause, Transition};
use crate::policy::Match;
use crate::publish::describe_rejection;
use crate::schedule::account::{self, Rule, Verdict};
use crate::schedule::{Context, Rejection};

const LONGEST_WORDS: usize = 300;

/// Stored in histories, and a metric's label, so each keeps its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Code {
    ClusterDeleted,
    Unbound,
    LeftSet,
    Tainted,
    NoScore,
    PredicateFailed,
    Affinity,
    NoRoom,
    Filtered,
    Edited,
    Drained,
    Rebalanced,
    Outranked,
    Preempted,
    OverlapEnded,
    GivenUp,
    Overflow,
    FirstDecision,
    Replacement,
    RoomFreed,
    Eligible,
    /// Also any code of a later release.
    #[serde(other)]
    Other,
}

impl Code {
    pub const OF_ADDITIONS: &[Self] =
        &[Self::FirstDecision, Self::Replacement, Self::Edited, Self::RoomFreed, Self::Eligible, Self::Overflow];
    pub const OF_REMOVALS: &[Self] = &[
        Self::ClusterDeleted,
        Self::Unbound,
        Self::LeftSet,
        Self::Tainted,
        Self::NoScore,
        Self::PredicateFailed,
        Self::Affinity,
        Self::NoRoom,
        Self::Filtered,
        Self::Edited,
        Self::Drained,
        Self::Rebalanced,
        Self::Outranked,
        Self::Preempted,
        Self::OverlapEnded,
        Self::GivenUp,
        Self::Overflow,
    ];
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Why {
    pub code: Code,
    pub words: Arc<str>,
    /// The cluster was unreachable or unavailable.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unhealthy: bool,
}

impl Why {
    pub fn new(code: Code, words: &str) -> Self {
        Self { code, words: cut(printable(words).into_owned(), LONGEST_WORDS).into(), unhealthy: false }
    }
}

/// What lies behind a result, beyond the result itself.
pub struct Motives<'a> {
    pub cx: &'a Context<'a>,
    pub eligible: &'a Bits,
    pub generation: i64,
    pub is_edited: bool,
    /// Whether only a lack of room or quota kept the placement off this cluster.
    pub awaited_room_on: &'a dyn Fn(ClusterId) -> bool,
    /// The clusters that were taken out ahead of this result.
    pub just_lost: &'a [Name],
}

impl Motives<'_> {
    /// Has the clusters that begin to leave, but not those whose overlap ends.
    pub fn explain(&self, next: &Transition) -> Vec<(Name, Why)> {
        let cx = self.cx;
        let mut added: Vec<_> = next.selected.iter().copied().filter(|&it| !cx.is_published(it)).collect();
        added.sort_by_key(|&cluster| next.state.is_overflow(cx.cache.name(cluster)));
        // Without a number, no cluster takes another's place.
        let mut successors = added.iter().copied().filter(|_| cx.policy.number.is_some());
        let replaces = |words: &str| Why::new(Code::Replacement, &format!("replaces {words}"));
        let is_back = |name: &Name| cx.cache.id(name).is_some_and(|it| next.selected.binary_search(&it).is_ok());
        let still_lost = self.just_lost.iter().filter(|name| !is_back(name));
        let mut all: Vec<_> = still_lost.zip(&mut successors).map(|(old, new)| (new, replaces(old))).collect();
        let mut replaced = all.len();

        let mut removed: Vec<_> = next.removed.iter().collect();
        removed.sort_by_key(|removal| (!removal.cause.is_lost(), removal.cause.is_by_ranking()));
        let pairs: Vec<_> = removed.into_iter().map(|removal| (removal, successors.next())).collect();
        let outranked = pairs.iter().filter(|(removal, _)| removal.cause == Cause::Outranked);
        let contests: Vec<_> = outranked.map(|(removal, successor)| (removal.cluster, *successor)).collect();
        let mut verdicts = account::verdicts(cx, self.eligible, &contests).into_iter();
        for (removal, successor) in pairs {
            let why = match (removal.cause == Cause::Outranked).then(|| verdicts.next()).flatten() {
                Some(verdict) => outranking(&verdict, successor.map(|it| &**cx.cache.name(it))),
                None => self::removal(cx, removal.cluster, &removal.cause, self.generation),
            };
            let name = cx.cache.name(removal.cluster);
            // The removal itself comes later, perhaps under another leader.
            let is_leaving = next.state.leaving.contains_key(name);
            let whom = if is_leaving { format!("{name}, which is leaving: {}", why.words) } else { name.to_string() };
            all.extend(successor.map(|it| (it, replaces(&whom))));
            replaced += usize::from(successor.is_some());
            all.push((removal.cluster, why));
        }
        let staying = next.selected.iter().filter(|&&it| self.takes_one_tier() && cx.is_published(it));
        let staying_tiers = staying.map(|&it| cx.tier(it)).collect();
        all.extend(added[replaced..].iter().map(|&it| (it, self.addition(it, next, &staying_tiers))));
        let lost = next.departed.iter().filter_map(|(cluster, cause)| Some((*cluster, cause.as_ref()?)));
        all.extend(lost.map(|(cluster, cause)| (cluster, removal(cx, cluster, cause, self.generation))));
        all.into_iter().map(|(cluster, why)| (cx.cache.name(cluster).clone(), why)).collect()
    }

    fn addition(&self, cluster: ClusterId, next: &Transition, staying_tiers: &BTreeSet<usize>) -> Why {
        if next.state.is_overflow(self.cx.cache.name(cluster)) {
            Why::new(Code::Overflow, "takes replicas that the others can't hold")
        } else if self.is_edited {
            edited(self.generation)
        } else if (self.awaited_room_on)(cluster) {
            Why::new(Code::RoomFreed, "has free capacity for it")
        } else if !staying_tiers.contains(&self.cx.tier(cluster)) && self.takes_one_tier() {
            Why::new(Code::Eligible, "its tier is now the one in use")
        } else {
            Why::new(Code::Eligible, "became eligible")
        }
    }

    /// Without a number a placement takes one tier whole, so the clusters of a new one may have been eligible all along.
    fn takes_one_tier(&self) -> bool {
        self.cx.policy.number.is_none() && !self.cx.policy.preferences.is_empty()
    }
}

fn edited(generation: i64) -> Why {
    Why::new(Code::Edited, &format!("edited (generation {generation})"))
}

fn removal(cx: &Context, cluster: ClusterId, cause: &Cause, generation: i64) -> Why {
    match cause {
        Cause::Deleted => Why::new(Code::ClusterDeleted, "was deleted"),
        Cause::Unbound => Why::new(Code::Unbound, "is in no set that is bound to the namespace"),
        Cause::OtherSet => Why::new(Code::LeftSet, "is in no set that spec.clusterSets lists"),
        Cause::Silent(why) => Why { unhealthy: matches!(why, Rejection::Taint { .. }), ..rejection(cx, cluster, why) },
        Cause::Evicted(why) | Cause::Mismatched(why) | Cause::Following(why) => rejection(cx, cluster, why),
        Cause::Preempted => Why::new(Code::Preempted, "preempted"),
        Cause::Edited => edited(generation),
        Cause::GivenUp => Why::new(Code::GivenUp, "given up: not ready within moves.readyWithin"),
        Cause::Failing => Why::new(Code::GivenUp, "given up: degraded for moves.failAfter"),
        Cause::Drained => Why::new(Code::Drained, "drained"),
        Cause::Rebalanced => Why::new(Code::Rebalanced, "rebalanced"),
        Cause::Unneeded => Why::new(Code::Overflow, "the other clusters can hold its replicas"),
        Cause::Outranked => Why::new(Code::Outranked, "is no longer needed"),
    }
}

fn rejection(cx: &Context, cluster: ClusterId, rejection: &Rejection) -> Why {
    let code = match rejection {
        Rejection::NoPredicate => Code::PredicateFailed,
        Rejection::Taint { .. } => Code::Tainted,
        Rejection::NoScore { .. } => Code::NoScore,
        Rejection::Affinity { .. } => Code::Affinity,
        _ if rejection.is_resolvable() => Code::NoRoom,
        _ => Code::Filtered,
    };
    let changed = (code == Code::PredicateFailed).then(|| changed_property(cx, cluster)).flatten();
    Why::new(code, &changed.unwrap_or_else(|| describe_rejection(cx, rejection, 1)))
}

/// The cluster matched before, so if every predicate now fails on one label or claim, that is what changed.
fn changed_property(cx: &Context, cluster: ClusterId) -> Option<String> {
    let properties = &cx.cache.cluster(cluster)?.properties;
    let unmet = |predicate: &Match| -> Vec<_> {
        let requirements = cx.cache.selectors.key(predicate.selector).into_iter().flat_map(|all| &all.requirements);
        requirements.filter(|it| !it.matches(properties)).map(|it| &it.property).collect()
    };
    let all: Vec<_> = cx.policy.predicates.iter().map(unmet).collect();
    let property = all.first()?.iter().find(|property| all.iter().all(|unmet| unmet.contains(property)))?;
    Some(match cx.cache.value(cluster, property) {
        Some(value) => format!("{property} changed to {value}"),
        None => format!("{property} was removed"),
    })
}

fn outranking(verdict: &Verdict, rival: Option<&str>) -> Why {
    let Verdict { rule, total, rival_total } = verdict;
    let words = match (rule, rival) {
        (Rule::Skew, _) => "would exceed maxSkew".into(),
        (Rule::Capacity, _) => "can take too few replicas".into(),
        (Rule::Tier, _) => "a better tier has enough clusters".into(),
        (Rule::MinClusters, _) => "its tier has fewer than minClusters".into(),
        (Rule::Total, Some(rival)) => format!("outscored by {rival}, {rival_total} to {total}"),
        (Rule::Name, Some(rival)) => format!("ties with {rival}, which comes first by name"),
        (Rule::Unwell, Some(rival)) => format!("is not available, and {rival} is"),
        (_, Some(rival)) => format!("gives way to {rival}"),
        (_, None) => "is no longer needed".into(),
    };
    Why::new(Code::Outranked, &words)
}
