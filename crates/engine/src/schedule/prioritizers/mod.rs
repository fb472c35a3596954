//! Prioritizers: each gives each eligible cluster a number.

mod allocatable;
mod allocated;
mod balance;

use allocatable::Allocatable;
pub use allocatable::Ranges;
pub use balance::{Balance, balance_bounds};

use super::Context;
use crate::cache::{ClusterId, Column};
use crate::policy::{Prioritizer, Weighted};

/// What Steady gives a published cluster, and Spread one in a least-picked domain.
pub const TOP_SCORE: i32 = 100;

/// A prioritizer whose scores don't depend on the placement's own decision.
pub enum Scorer<'a> {
    Column { column: &'a Column, cx: &'a Context<'a> },
    Allocatable(Allocatable<'a>),
    Allocated { cx: &'a Context<'a>, sign: i32 },
}

impl<'a> Scorer<'a> {
    /// None for Steady, Balance and Spread, which ranking applies itself.
    pub fn new(cx: &'a Context<'a>, ranges: &Ranges, prioritizer: Prioritizer) -> Option<Self> {
        match prioritizer {
            Prioritizer::AddOn(column) => Some(Self::Column { column: &cx.cache.columns[column], cx }),
            Prioritizer::Expression(expression) => {
                Some(Self::Column { column: &cx.cache.expressions[expression].scores, cx })
            }
            Prioritizer::Allocatable(measure) => Some(Self::Allocatable(Allocatable::new(cx, ranges, measure))),
            Prioritizer::MostAllocated => Some(Self::Allocated { cx, sign: 1 }),
            Prioritizer::LeastAllocated => Some(Self::Allocated { cx, sign: -1 }),
            Prioritizer::Steady | Prioritizer::Balance | Prioritizer::Spread => None,
        }
    }

    /// Adds weight × score for each cluster.
    pub fn add_to(&self, totals: &mut [i64], clusters: &[ClusterId], weight: i32) {
        let rows = totals.iter_mut().zip(clusters);
        // The match is outside the loops, which are the hottest in the program.
        match self {
            Self::Column { column, .. } if column.lapses.is_empty() => {
                rows.for_each(|(total, &cluster)| *total += i64::from(weight * column.value(cluster)))
            }
            Self::Allocatable(scorer) => {
                rows.for_each(|(total, &cluster)| *total += i64::from(weight * scorer.score(cluster)))
            }
            Self::Column { .. } | Self::Allocated { .. } => {
                rows.for_each(|(total, &cluster)| *total += i64::from(weight * self.score(cluster)))
            }
        }
    }

    pub fn score(&self, cluster: ClusterId) -> i32 {
        match self {
            Self::Column { column, cx } => column.get(cluster).unwrap_or_else(|| {
                column.lapses.get(&cluster).filter(|_| cx.is_published(cluster)).map_or(0, |lapse| lapse.kept)
            }),
            Self::Allocatable(allocatable) => allocatable.score(cluster),
            Self::Allocated { cx, sign } => sign * allocated::most_allocated(cx, cluster),
        }
    }
}

/// The placement's entry for a built-in prioritizer, if that is in use.
pub fn in_use<'a>(cx: &Context<'a>, prioritizer: Prioritizer) -> Option<&'a Weighted> {
    cx.policy.prioritizers.iter().find(|weighted| weighted.prioritizer == prioritizer)
}

pub fn weight(cx: &Context, prioritizer: Prioritizer) -> i64 {
    in_use(cx, prioritizer).map_or(0, |weighted| weighted.weight.into())
}

/// Whether a score in use, other than Balance, moves with other placements and starts no evaluation when it does.
pub fn drift(cx: &Context) -> bool {
    [Prioritizer::MostAllocated, Prioritizer::LeastAllocated].into_iter().any(|it| in_use(cx, it).is_some())
}

/// Weight × score, summed over the [`Scorer`]s.
pub fn own_merit(cx: &Context, ranges: &Ranges, cluster: ClusterId) -> i64 {
    let weighted = |entry: &Weighted| Some(entry.weight * Scorer::new(cx, ranges, entry.prioritizer)?.score(cluster));
    cx.policy.prioritizers.iter().filter_map(weighted).map(i64::from).sum()
}

/// Steady and Spread are left out, as they would change merely because the cluster was picked.
pub fn published_scores(cx: &Context, ranges: &Ranges, selected: &[ClusterId]) -> Vec<i64> {
    let listed = in_use(cx, Prioritizer::Balance).filter(|weighted| weighted.listed);
    let balance = listed.map(|weighted| (weighted.weight, Balance::new(cx)));
    let balance = |cluster| balance.as_ref().map_or(0, |(weight, balance)| i64::from(weight * balance.score(cluster)));
    selected.iter().map(|&cluster| own_merit(cx, ranges, cluster) + balance(cluster)).collect()
}

/// What the prioritizers in use read of the ManagedCluster. Add-on scores and CEL verdicts announce their own changes.
pub fn inputs<'a>(cx: &'a Context, cluster: ClusterId) -> impl Iterator<Item = u64> + 'a {
    cx.policy.prioritizers.iter().filter_map(move |weighted| match weighted.prioritizer {
        Prioritizer::Allocatable(measure) => Some(cx.cache.measures(measure)[cluster].to_bits()),
        _ => None,
    })
}
