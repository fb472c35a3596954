//! The boundary of a selection that is spread: for each leaf, a floor for its selected clusters and a ceiling for the rest.
//!
//! Scores change the order of the picks, so the proof must hold for any order. Take a selected cluster out, and compare its load
//! with each rival's. If it is never the heavier, then after any part of the selection has been picked, some other
//! selected cluster is still as light as any rival. So it is enough to beat the rivals that tie with it, and the heavier ones with
//! Spread's help. Failing that, it must beat every rival even against Spread.

use std::cmp::{Ordering, Reverse};

use super::digest::digest;
use super::threshold::Marks;
use crate::cache::{ClusterId, Id};
use crate::policy::Prioritizer;
use crate::schedule::Context;
use crate::schedule::level::{Level, class};
use crate::schedule::prioritizers::{self, Balance, Ranges, TOP_SCORE};
use crate::schedule::ranking::{Ranking, level};
use crate::schedule::spread::{ROOT, Tally, Topology};

/// A level, and the name that breaks a tie.
type Standing = (Level, Reverse<u32>);

#[derive(Clone, Copy, Debug)]
struct Lines {
    floor: Level,
    ceiling: Level,
}

#[derive(Clone, Debug)]
pub struct SpreadBoundary {
    /// By [`leaf_key`].
    leaves: Vec<(u64, Lines)>,
    /// No rival below this is near a ceiling, whatever Balance gave it.
    mark: Level,
    /// By cluster, the scores of Balance that the lines were drawn with. Empty if it had no say.
    balance: Vec<i8>,
}

impl SpreadBoundary {
    /// The boundary that will hold once `selected` is published, if there is one.
    pub fn find(cx: &Context, ranking: &Ranking, selected: &[ClusterId]) -> Option<Self> {
        // Whether a short selection can go on depends on the order of its picks.
        if cx.limit() != Some(selected.len()) {
            return None;
        }
        let picked = ranking.positions(selected);
        let levels = ranking.levels(&picked);
        let balance = prioritizers::in_use(cx, Prioritizer::Balance);
        let find = |levels: &[Level], balanced| Some((lines(cx, ranking, &picked, levels)?, balanced));
        // The default Balance has a say only if the selection would not stay without it.
        let plain = balance.is_none_or(|balance| !balance.listed).then(|| find(&levels, false)).flatten();
        let (lines, balanced) = plain.or_else(|| {
            balance.filter(|_| cx.placement().followers.is_empty())?;
            find(&ranking.with_balance(&levels), true)
        })?;

        let mut members = vec![0; lines.len()];
        ranking.topology().leaf_at.iter().enumerate().for_each(|(position, &leaf)| members[leaf] = position);
        let mut balance = Vec::new();
        if balanced {
            balance.resize(ranking.clusters.last()?.index() + 1, 0);
            let scores = Balance::new(cx).scores(&ranking.clusters);
            ranking.clusters.iter().zip(scores).for_each(|(&cluster, score)| balance[cluster] = score as i8);
        }
        let most_help = balance.iter().map(|&score| weighted(cx, score)).max().unwrap_or(0);
        let mark = lines.iter().map(|lines| lines.ceiling).min()?.saturating_sub(most_help);
        let keys = members.into_iter().map(|position| leaf_key(cx, ranking.clusters[position]));
        let mut leaves: Vec<_> = keys.zip(lines).collect();
        leaves.sort_unstable_by_key(|&(key, _)| key);
        Some(Self { leaves, mark, balance })
    }

    pub fn marks(&self) -> Marks {
        Marks { plain: self.mark, with_balance: Level::MAX }
    }

    /// Whether the selection stays as it is, now that this cluster's total, and nothing else of it, has changed.
    pub fn absorbs(&self, cx: &Context, ranges: &Ranges, cluster: ClusterId) -> bool {
        let Ok(leaf) = self.leaves.binary_search_by_key(&leaf_key(cx, cluster), |&(key, _)| key) else { return false };
        let (Lines { floor, ceiling }, published) = (self.leaves[leaf].1, cx.is_published(cluster));
        let balance = self.balance.get(cluster.index()).map_or(0, |&score| weighted(cx, score));
        let level = level(cx, ranges, cluster, published) + balance;
        if published { level > floor } else { level < ceiling }
    }
}

fn weighted(cx: &Context, balance: i8) -> Level {
    prioritizers::weight(cx, Prioritizer::Balance) * Level::from(balance)
}

fn leaf_key(cx: &Context, cluster: ClusterId) -> u64 {
    digest(cx.policy.spread.iter().map(|constraint| cx.cache.domains[constraint.domains].of(cluster)))
}

/// By leaf. None if the selection can't be shown to stay.
fn lines(cx: &Context, ranking: &Ranking, picked: &[usize], levels: &[Level]) -> Option<Vec<Lines>> {
    let topology = ranking.topology();
    // The classes above the last are picked first, and rivals below it never come up.
    let last_class = picked.iter().map(|&position| class(levels[position])).min()?;
    let (mut weakest, mut best) = (vec![None; topology.leaves()], vec![None; topology.leaves()]);
    let mut upcoming = picked.iter().peekable();
    for (position, &level) in levels.iter().enumerate() {
        let (leaf, standing) =
            (topology.leaf_at[position], (level, Reverse(cx.cache.name_ranks()[ranking.clusters[position]])));
        match (upcoming.next_if_eq(&&position).is_some(), class(level).cmp(&last_class)) {
            (true, Ordering::Equal) => weakest[leaf] = weakest[leaf].into_iter().chain([standing]).min(),
            (false, Ordering::Equal) => best[leaf] = best[leaf].max(Some(standing)),
            (false, Ordering::Greater) => return None,
            _ => {}
        }
    }

    let leaves =
        |standings: &[Option<Standing>]| Vec::from_iter((0..standings.len()).filter(|&it| standings[it].is_some()));
    let all = Contest { holders: leaves(&weakest), rivals: leaves(&best) };
    let gap = prioritizers::weight(cx, Prioritizer::Spread) * Level::from(2 * TOP_SCORE);
    let ties = ties(topology, &Tally::of(topology, picked.iter().copied()), &all).filter(|_| gap >= 0);
    let help = if ties.is_some() { gap } else { -gap.abs() };

    let mut lines = vec![Lines { floor: Level::MIN, ceiling: Level::MAX }; topology.leaves()];
    for (Contest { holders, rivals }, help) in ties.into_iter().flatten().map(|tie| (tie, 0)).chain([(all, help)]) {
        let holder = holders.iter().filter_map(|&leaf| weakest[leaf]).min().map(|(level, name)| (level + help, name));
        let Some((holder, rival)) = holder.zip(rivals.iter().filter_map(|&leaf| best[leaf]).max()) else { continue };
        if holder < rival {
            return None;
        }
        // Half way leaves both sides room to move.
        let line = holder.0.midpoint(rival.0);
        holders.into_iter().for_each(|leaf| lines[leaf].floor = lines[leaf].floor.max(line - help));
        rivals.into_iter().for_each(|leaf| lines[leaf].ceiling = lines[leaf].ceiling.min(line));
    }
    Some(lines)
}

/// The selected clusters of some leaves must beat the unselected ones of others.
#[derive(Clone, Default)]
struct Contest {
    holders: Vec<usize>,
    rivals: Vec<usize>,
}

/// By domain, the leaves in it whose loads are equal once a holder is taken out. None if a holder is then the heavier.
fn ties(topology: &Topology, tally: &Tally, all: &Contest) -> Option<Vec<Contest>> {
    // Each domain that a leaf is in, with the domains below that one.
    let above = |leaf| {
        let path = topology.path(leaf);
        [ROOT].into_iter().chain(path.iter().copied()).enumerate().map(move |(depth, domain)| (domain, &path[depth..]))
    };
    let loads =
        |below: &'_ [usize], taken_out| Vec::from_iter(below.iter().map(|&it| tally.load_without(it, taken_out)));
    let mut ties = vec![Contest::default(); topology.domains.len()];
    let mut heaviest = vec![None; ties.len()];
    for &leaf in &all.holders {
        for (domain, below) in above(leaf) {
            let load = Some(loads(below, 1));
            if load > heaviest[domain] {
                (heaviest[domain], ties[domain].holders) = (load, vec![leaf]);
            } else if load == heaviest[domain] {
                ties[domain].holders.push(leaf);
            }
        }
    }
    for &leaf in &all.rivals {
        for (domain, below) in above(leaf) {
            match heaviest[domain].cmp(&Some(loads(below, 0))) {
                Ordering::Greater => return None,
                Ordering::Equal => ties[domain].rivals.push(leaf),
                Ordering::Less => {}
            }
        }
    }
    Some(ties)
}
