//! Puts the eligible clusters in order and takes the first.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::capacity::Capacity;
use super::filters::taints;
use super::fit::{self, Fit};
use super::level::{
    BARRED, ENOUGH, FAULTLESS, HEALTHY, KEPT, Level, PINNED, Pick, STANDBY, STUCK, TOTAL_BITS, UNDRAINED, WELCOME,
    class,
};
use super::prioritizers::{self, Balance, Ranges, Scorer, TOP_SCORE};
use super::spread::{self, Topology};
use super::{Context, Stage, Stopwatch};
use crate::cache::{Bits, ClusterId};
use crate::policy::Prioritizer;

/// One cluster's level without Balance and Spread, as [`Ranking::select`] computes it for many, if its tier has
/// enough clusters.
pub fn level(cx: &Context, ranges: &Ranges, cluster: ClusterId, published: bool) -> Level {
    let level =
        FAULTLESS - faults(cx, cluster) + tier_level(cx, cluster) + prioritizers::own_merit(cx, ranges, cluster);
    if published { as_published(cx, level) } else { level }
}

/// The highest level that an unpublished cluster can have, before its own merit.
pub fn best_level(cx: &Context) -> Level {
    FAULTLESS + ((cx.policy.preferences.len() as Level) << TOTAL_BITS)
}

fn faults(cx: &Context, cluster: ClusterId) -> Level {
    Level::from(taints::is_shunned(cx, cluster)) * WELCOME + Level::from(cx.avoids_unwell(cluster)) * HEALTHY
}

fn tier_level(cx: &Context, cluster: ClusterId) -> Level {
    ((cx.policy.preferences.len() - cx.tier(cluster)) as Level) << TOTAL_BITS
}

fn as_published(cx: &Context, level: Level) -> Level {
    let steady = prioritizers::weight(cx, Prioritizer::Steady) * Level::from(TOP_SCORE);
    (level | HEALTHY | WELCOME | if cx.policy.sticky { STUCK } else { 0 }) + steady
}

pub struct Choice {
    /// In ascending order.
    pub selected: Vec<ClusterId>,
    /// The same clusters, in the order in which they were taken.
    pub picks: Vec<Pick>,
    /// The positions of those that Balance had no say in, in ascending order.
    pub kept: Vec<usize>,
    /// By position, without Balance and Spread.
    pub levels: Vec<Level>,
    /// The levels that decided, if Balance had a say.
    pub balanced: Option<Vec<Level>>,
    pub fit: Fit,
}

pub struct Ranking<'a> {
    pub(super) cx: &'a Context<'a>,
    stopwatch: &'a dyn Stopwatch,
    /// In ascending order. Every other list here is by position in this one.
    pub clusters: Vec<ClusterId>,
    /// Levels without Balance and Spread, were none of the clusters published.
    base: Vec<Level>,
    /// The unpublished clusters on which a value is known to fail.
    pub(super) failing_values: Bits,
    balance: OnceCell<Vec<i32>>,
    topology: OnceCell<Topology>,
}

impl<'a> Ranking<'a> {
    pub fn new(cx: &'a Context<'a>, eligible: &Bits, ranges: &Ranges, stopwatch: &'a dyn Stopwatch) -> Self {
        let clusters = eligible.to_vec();
        let mut base = vec![FAULTLESS; clusters.len()];
        for weighted in &cx.policy.prioritizers {
            let Some(scorer) = Scorer::new(cx, ranges, weighted.prioritizer) else { continue };
            stopwatch.time(Stage::Prioritizer(weighted.prioritizer.kind()), &mut || {
                scorer.add_to(&mut base, &clusters, weighted.weight)
            });
        }
        if !cx.policy.preferences.is_empty() {
            base.iter_mut().zip(&clusters).for_each(|(level, &cluster)| *level += tier_level(cx, cluster));
        }
        let mut doubtful = cx.cache.tainted.clone();
        if cx.policy.healthy_first {
            doubtful.add(&cx.unwell());
        }
        for cluster in doubtful.iter() {
            if let Ok(position) = clusters.binary_search(&cluster) {
                base[position] -= faults(cx, cluster);
            }
        }
        let (pins, failing_values) = (cx.pins, Capacity::new(cx).failing_values(eligible));
        let mut last = pins.ranked_last();
        last.add(&failing_values);
        for (pinned, step) in [(&pins.pinned, PINNED), (&last, -UNDRAINED), (&pins.standby, STANDBY)] {
            pinned.iter().filter_map(|it| clusters.binary_search(&it).ok()).for_each(|position| base[position] += step);
        }
        Self { cx, stopwatch, clusters, base, failing_values, balance: OnceCell::new(), topology: OnceCell::new() }
    }

    /// The selection, made to hold the placement's replicas.
    pub fn choose(&self) -> Choice {
        let mut choice = self.select(&self.cx.incumbents());
        if !self.cx.policy.outputs.is_empty() {
            choice.fit = fit::apply(self, &mut choice.picks);
            choice.selected = choice.picks.iter().map(|pick| self.clusters[pick.position]).collect();
            choice.selected.sort_unstable();
        }
        choice
    }

    /// Selects, with these clusters as the published ones.
    pub fn select(&self, published: &[ClusterId]) -> Choice {
        let published = self.positions(published);
        let mut levels = self.levels(&published);
        for position in self.positions(&self.cx.pins.barred.to_vec()) {
            levels[position] = BARRED;
        }
        if self.cx.pins.stays_overflow {
            self.positions(&self.cx.pins.overflow).into_iter().for_each(|position| levels[position] = BARRED);
        }
        if self.cx.number.is_none() {
            bar_all_tiers_but_one(&mut levels);
        }
        let limit = self.cx.limit().unwrap_or(usize::MAX);
        let balance = prioritizers::in_use(self.cx, Prioritizer::Balance);
        // In a rebalance, the pinned clusters are not among the published ones.
        let mut exempt = [&published[..], &self.positions(&self.cx.pins.pinned.to_vec())].concat();
        exempt.sort_unstable();
        exempt.dedup();

        let mut kept = Vec::new();
        if balance.is_none_or(|balance| !balance.listed && !published.is_empty()) {
            let picks = self.pick(&levels, &exempt, limit);
            kept.extend(picks.iter().map(|pick| pick.position));
            kept.retain(|position| balance.is_none() || published.binary_search(position).is_ok());
            kept.sort_unstable();
            if kept.len() == picks.len() {
                return self.choice(picks, kept, levels, None);
            }
        }
        let mut balanced = self.with_balance(&levels);
        kept.iter().for_each(|&position| balanced[position] += KEPT);
        self.choice(self.pick(&balanced, &exempt, limit), kept, levels, Some(balanced))
    }

    fn choice(&self, picks: Vec<Pick>, kept: Vec<usize>, levels: Vec<Level>, balanced: Option<Vec<Level>>) -> Choice {
        let mut selected: Vec<_> = picks.iter().map(|pick| self.clusters[pick.position]).collect();
        selected.sort_unstable();
        Choice { selected, picks, kept, levels, balanced, fit: Fit::default() }
    }

    /// The positions of those of these clusters that are ranked.
    pub fn positions(&self, clusters: &[ClusterId]) -> Vec<usize> {
        clusters.iter().filter_map(|cluster| self.clusters.binary_search(cluster).ok()).collect()
    }

    pub fn levels(&self, published: &[usize]) -> Vec<Level> {
        let mut levels = self.base.clone();
        self.stopwatch.time(Stage::Prioritizer(Prioritizer::Steady.kind()), &mut || {
            published.iter().for_each(|&position| levels[position] = as_published(self.cx, levels[position]));
        });
        if !self.cx.policy.preferences.is_empty() {
            demote_short_tiers(self.cx, &mut levels);
        }
        levels
    }

    pub fn with_balance(&self, levels: &[Level]) -> Vec<Level> {
        let weight = prioritizers::weight(self.cx, Prioritizer::Balance);
        let scores = self.balance.get_or_init(|| {
            let mut scores = Vec::new();
            let stage = Stage::Prioritizer(Prioritizer::Balance.kind());
            self.stopwatch.time(stage, &mut || scores = Balance::new(self.cx).scores(&self.clusters));
            scores
        });
        let add = |(&level, &score): (&Level, &i32)| {
            if level == BARRED { level } else { level + weight * Level::from(score) }
        };
        levels.iter().zip(scores).map(add).collect()
    }

    /// For a placement that spreads.
    pub fn topology(&self) -> &Topology {
        self.topology.get_or_init(|| Topology::new(self.cx, &self.clusters))
    }

    /// Takes up to `limit` clusters. Those at the positions `exempt` may exceed the skew, once none of them is within it.
    pub(super) fn pick(&self, levels: &[Level], exempt: &[usize], limit: usize) -> Vec<Pick> {
        let policy = self.cx.policy;
        let name_rank = |position: usize| self.cx.cache.name_ranks()[self.clusters[position]];
        if policy.spread.is_empty() || (limit >= levels.len() && !policy.limits_skew()) {
            return best(levels, name_rank, limit);
        }
        let mut picks = Vec::new();
        self.stopwatch.time(Stage::Prioritizer(Prioritizer::Spread.kind()), &mut || {
            let weight = prioritizers::weight(self.cx, Prioritizer::Spread);
            picks = spread::pick(self.topology(), levels, name_rank, exempt, weight, limit);
        });
        picks
    }
}

/// Unwell clusters count towards `minClusters` only if there are no others.
fn demote_short_tiers(cx: &Context, levels: &mut [Level]) {
    let tiers = &cx.policy.preferences;
    let tier = |level: Level| tiers.len() - class(level % ENOUGH) as usize;
    let best_health = levels.iter().map(|level| level & HEALTHY).max();
    let mut counts = vec![0; tiers.len() + 1];
    levels.iter().filter(|&level| Some(level & HEALTHY) == best_health).for_each(|&level| counts[tier(level)] += 1);
    for level in levels {
        let tier = tier(*level);
        if counts[tier] < tiers.get(tier).map_or(1, |tier| tier.min_clusters) {
            *level -= ENOUGH;
        }
    }
}

/// The tier that stays is that of the first cluster by `sticky`, health and tier. A pinned cluster has no say.
fn bar_all_tiers_but_one(levels: &mut [Level]) {
    let tier = |level: Level| class(level % WELCOME);
    let first = levels
        .iter()
        .filter(|&&level| level != BARRED && level & PINNED == 0)
        .map(|&level| (level & (UNDRAINED | STANDBY | STUCK | HEALTHY), tier(level)))
        .max()
        .unwrap_or_default();
    levels
        .iter_mut()
        .filter(|level| tier(**level) != first.1 && **level & PINNED == 0)
        .for_each(|level| *level = BARRED);
}

fn best(levels: &[Level], name_rank: impl Fn(usize) -> u32, limit: usize) -> Vec<Pick> {
    // The heap's top is the weakest so far. Once it is full, most clusters fail the first comparison.
    let mut heap = BinaryHeap::with_capacity(limit.min(levels.len()));
    let mut floor = BARRED + 1;
    let mut rest = levels.iter().enumerate();
    while let Some((position, &level)) = rest.find(|&(_, &level)| level >= floor) {
        let entry = (Reverse(level), name_rank(position), position);
        if heap.len() < limit {
            heap.push(entry);
        } else if let Some(mut weakest) = heap.peek_mut().filter(|weakest| entry < **weakest) {
            *weakest = entry;
        }
        if heap.len() == limit {
            floor = heap.peek().map_or(Level::MAX, |(Reverse(level), ..)| *level);
        }
    }
    heap.into_sorted_vec().into_iter().map(|(.., position)| Pick { position, spread: 0 }).collect()
}
