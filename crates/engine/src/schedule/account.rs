//! An account of one ranking: each eligible cluster's scores, its place, and the rule that put it there.

use std::cmp::Reverse;

use super::level::{BARRED, ENOUGH, HEALTHY, Level, STANDBY, STUCK, UNDRAINED, WELCOME, class};
use super::prioritizers::{self, Balance, Ranges, Scorer, TOP_SCORE};
use super::ranking::{Choice, Ranking};
use super::{Context, Untimed, spread};
use crate::cache::{Bits, ClusterId};
use crate::policy::Prioritizer;

/// What decides between two clusters, or keeps one out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// `numberOfClusters` is 0, or the quota allows none.
    Count,
    Skew,
    /// It can take too few replicas.
    Capacity,
    /// It takes the replicas that the others can't.
    Overflow,
    /// The placement waits until it can have all its clusters.
    AllOrNothing,
    /// A value fails on it.
    Value,
    /// The default Balance removes no cluster that the other prioritizers would keep.
    Kept,
    Drain,
    /// A leaving cluster is the first choice to replace a lost one.
    Standby,
    Sticky,
    Unwell,
    PreferNoSelect,
    MinClusters,
    Tier,
    Total,
    Name,
}

#[derive(Clone, Debug)]
pub struct RankedCluster {
    pub cluster: ClusterId,
    pub selected: bool,
    /// One for each of the policy's prioritizers. Spread's is as of the cluster's pick, or else of the last round.
    pub scores: Vec<i32>,
    pub total: i64,
    /// Why it is passed over, or why it is selected although one that is passed over has a better total.
    pub rule: Option<Rule>,
    /// Without Balance and Spread.
    level: Level,
    kept: bool,
}

pub struct Verdict {
    pub rule: Rule,
    pub total: i64,
    pub rival_total: i64,
}

/// The selected clusters, and then the others, each from first to last.
pub fn ranked_clusters(cx: &Context, eligible: &Bits) -> Vec<RankedCluster> {
    let ranges = Ranges::among(cx, eligible);
    let ranking = Ranking::new(cx, eligible, &ranges, &Untimed);
    let choice = ranking.choose();
    let all = score(cx, &ranges, &ranking, &choice, 0..ranking.clusters.len());
    let place =
        |ranked: &RankedCluster| (Reverse((class(ranked.level), ranked.total)), cx.cache.name_ranks()[ranked.cluster]);

    let mut selected: Vec<_> = choice.picks.iter().map(|pick| all[pick.position].clone()).collect();
    let mut others: Vec<_> = all.into_iter().filter(|ranked| !ranked.selected).collect();
    if cx.policy.spread.is_empty() {
        selected.sort_by_key(place);
    }
    for other in others.iter_mut().filter(|other| other.rule.is_none()) {
        // It lost to the last of those that Balance had a say in, if there is one.
        let rival = selected.iter().rfind(|ranked| !ranked.kept && ranked.rule.is_none()).or(selected.last());
        other.rule = Some(match rival.map_or(Rule::Count, |rival| decider(cx, rival, other)) {
            // Only an exchange for a larger cap puts a new cluster before one that ranks higher.
            Rule::Kept if cx.policy.outputs.replicas.is_some() && rival.is_some_and(|it| !it.kept) => Rule::Capacity,
            rule => rule,
        });
    }
    others.sort_by_key(place);

    let merit = |ranked: &RankedCluster| (ranked.total, Reverse(cx.cache.name_ranks()[ranked.cluster]));
    // What keeps out a cluster for its skew, taint or health says nothing about those that are selected.
    let is_sound = |other: &RankedCluster| other.level & (HEALTHY | WELCOME) == HEALTHY | WELCOME;
    let contenders = others
        .iter()
        .filter(|other| !matches!(other.rule, Some(Rule::Skew | Rule::Capacity | Rule::Value)) && is_sound(other));
    if let Some(best) = contenders.max_by_key(|other| merit(other)) {
        for ranked in selected.iter_mut().filter(|ranked| ranked.rule.is_none() && merit(ranked) < merit(best)) {
            // With Spread, the two totals may be of different rounds, and then no rule stands between them.
            ranked.rule = Some(decider(cx, ranked, best)).filter(|&rule| rule != Rule::Kept || ranked.kept);
        }
    }
    if cx.goes_without(eligible, selected.len()) {
        selected.iter_mut().for_each(|it| (it.selected, it.rule) = (false, Some(Rule::AllOrNothing)));
    }
    selected.extend(others);
    selected
}

/// Why each of these eligible clusters is passed over, in favour of its rival if it has one.
pub fn verdicts(cx: &Context, eligible: &Bits, contests: &[(ClusterId, Option<ClusterId>)]) -> Vec<Verdict> {
    if contests.is_empty() {
        return Vec::new();
    }
    let ranges = Ranges::among(cx, eligible);
    let ranking = Ranking::new(cx, eligible, &ranges, &Untimed);
    let involved = contests.iter().flat_map(|&(loser, rival)| rival.into_iter().chain([loser]));
    let positions = ranking.positions(&involved.collect::<Bits>().to_vec());
    let all = score(cx, &ranges, &ranking, &ranking.choose(), positions.into_iter());
    let find = |cluster| all.binary_search_by_key(&cluster, |ranked| ranked.cluster).ok().map(|index| &all[index]);
    let verdict = |&(loser, rival): &(ClusterId, Option<ClusterId>)| {
        let (loser, rival) = (find(loser), rival.and_then(find));
        let rule = loser.and_then(|loser| loser.rule.or(rival.map(|rival| decider(cx, rival, loser))));
        let total = |ranked: Option<&RankedCluster>| ranked.map_or(0, |ranked| ranked.total);
        Verdict { rule: rule.unwrap_or(Rule::Count), total: total(loser), rival_total: total(rival) }
    };
    contests.iter().map(verdict).collect()
}

/// The clusters at these positions. Only the rules that need no rival are filled in.
fn score(
    cx: &Context,
    ranges: &Ranges,
    ranking: &Ranking,
    choice: &Choice,
    positions: impl Iterator<Item = usize>,
) -> Vec<RankedCluster> {
    let published = ranking.positions(&cx.incumbents());
    let levels = ranking.levels(&published);
    let has_default_balance = prioritizers::in_use(cx, Prioritizer::Balance).is_some_and(|balance| !balance.listed);
    let kept = |position: usize| has_default_balance && choice.kept.binary_search(&position).is_ok();
    let spread = spread_scores(cx, ranking, choice, &published);
    let balance = Balance::new(cx);
    let ranked = |position: usize| {
        let (cluster, (spread, allowed)) = (ranking.clusters[position], spread[position]);
        let scores = cx.policy.prioritizers.iter().map(|weighted| match weighted.prioritizer {
            Prioritizer::Steady => i32::from(published.binary_search(&position).is_ok()) * TOP_SCORE,
            Prioritizer::Balance => balance.score(cluster),
            Prioritizer::Spread => spread,
            other => Scorer::new(cx, ranges, other).map_or(0, |scorer| scorer.score(cluster)),
        });
        let scores: Vec<i32> = scores.collect();
        let weighted = cx.policy.prioritizers.iter().zip(&scores).map(|(entry, score)| i64::from(entry.weight * score));
        RankedCluster {
            cluster,
            selected: choice.selected.binary_search(&cluster).is_ok(),
            total: weighted.sum(),
            scores,
            rule: match choice.levels[position] {
                _ if choice.fit.overflow.contains(&cluster) => Some(Rule::Overflow),
                _ if choice.selected.binary_search(&cluster).is_ok() => None,
                _ if choice.fit.too_small.contains(cluster) => Some(Rule::Capacity),
                _ if ranking.failing_values.contains(cluster) => Some(Rule::Value),
                BARRED if levels[position] & (HEALTHY | ENOUGH) == HEALTHY => Some(Rule::MinClusters),
                BARRED => Some(Rule::Tier),
                _ => (!allowed).then_some(Rule::Skew),
            },
            level: levels[position],
            kept: kept(position),
        }
    };
    positions.map(ranked).collect()
}

/// By position: Spread's score, and whether the skew allowed the cluster.
fn spread_scores(cx: &Context, ranking: &Ranking, choice: &Choice, published: &[usize]) -> Vec<(i32, bool)> {
    let mut scores = vec![(0, true); ranking.clusters.len()];
    let Some((last, earlier)) = choice.picks.split_last().filter(|_| !cx.policy.spread.is_empty()) else {
        return scores;
    };
    // A selection that stops short ends with a round in which nothing is allowed.
    let is_full = cx.limit() == Some(choice.picks.len());
    let is_open = |position: usize| choice.selected.binary_search(&ranking.clusters[position]).is_err();
    let is_rival = |position: usize| {
        (position == last.position || is_open(position))
            && class(choice.levels[position]) == class(choice.levels[last.position])
    };
    let picks = if is_full { earlier } else { &choice.picks };
    scores = spread::round(ranking.topology(), picks, published, |position| is_full && is_rival(position));
    choice.picks.iter().for_each(|pick| scores[pick.position] = (pick.spread, true));
    scores
}

/// The first rule on which the two differ. If that favours the loser, the winner was kept.
fn decider(cx: &Context, winner: &RankedCluster, loser: &RankedCluster) -> Rule {
    let marks = |ranked: &RankedCluster| {
        [
            (Rule::Drain, ranked.level & UNDRAINED),
            (Rule::Standby, ranked.level & STANDBY),
            (Rule::Sticky, ranked.level & STUCK),
            (Rule::Unwell, ranked.level & HEALTHY),
            (Rule::PreferNoSelect, ranked.level & WELCOME),
            (Rule::MinClusters, ranked.level & ENOUGH),
            (Rule::Tier, class(ranked.level % ENOUGH)),
            (Rule::Total, ranked.total),
            (Rule::Name, -i64::from(cx.cache.name_ranks()[ranked.cluster])),
        ]
    };
    let difference = marks(winner).into_iter().zip(marks(loser)).find(|(ours, theirs)| ours != theirs);
    difference.filter(|(ours, theirs)| ours.1 > theirs.1).map_or(Rule::Kept, |((rule, _), _)| rule)
}
