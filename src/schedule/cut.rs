//! The line between the selected clusters and the rest. A change that stays on its side of it needs no evaluation.

use super::Context;
use super::prioritizers::{self, Balance, Ranges};
use super::ranking::{Choice, Level, Ranking, level};
use crate::fleet::{Bits, ClusterId};
use crate::policy::Prioritizer;

#[derive(Clone, Copy, Debug)]
struct Standing {
    level: Level,
    cluster: ClusterId,
}

impl Standing {
    fn beats(self, other: Self, cx: &Context) -> bool {
        self.level > other.level
            || (self.level == other.level && cx.fleet.name(self.cluster) < cx.fleet.name(other.cluster))
    }

    fn weaker(self, other: Self, cx: &Context) -> Self {
        if self.beats(other, cx) { other } else { self }
    }
}

/// The selected clusters that Balance had a say in.
#[derive(Clone, Debug)]
struct Contest {
    /// Without Balance.
    standings: Vec<Standing>,
    weakest: Standing,
    weakest_with_balance: Standing,
}

/// Levels are without Balance unless a name says otherwise.
#[derive(Clone, Debug)]
pub struct Cut {
    /// The weakest of the selected clusters that Balance had no say in.
    weakest_kept: Option<Standing>,
    /// No unselected cluster is above this.
    ceiling: Level,
    contest: Option<Contest>,
}

impl Cut {
    /// The cut that will hold once `choice` is published, if the selection is then at rest.
    pub fn find(cx: &Context, ranking: &Ranking, choice: Choice, eligible: &Bits) -> Option<Self> {
        if !cx.policy.spread.is_empty() {
            return None;
        }
        // Some filters pass a cluster only because it is published. Its leaving may then change everyone's scores.
        let lenient =
            |cluster| cx.policy.grant.is_some() || cx.policy.require_scores || cx.fleet.tainted.contains(cluster);
        let mut dropped =
            cx.resident().published.iter().filter(|cluster| choice.selected.binary_search(cluster).is_err());
        if dropped.any(|&cluster| eligible.contains(cluster) && lenient(cluster)) {
            return None;
        }
        let Choice { picks, kept, mut levels, .. } = if choice.selected == cx.incumbents() {
            choice
        } else {
            Some(ranking.select(&choice.selected)).filter(|again| again.selected == choice.selected)?
        };

        let standing = |position: usize| Standing { level: levels[position], cluster: ranking.clusters[position] };
        let weakest_kept = kept.iter().map(|&position| standing(position)).reduce(|a, b| a.weaker(b, cx));
        let contested = picks.iter().map(|pick| pick.position).filter(|position| kept.binary_search(position).is_err());
        let contest = Contest::new(cx, contested.map(standing).collect());
        if contest.is_some() && !cx.resident().followers.is_empty() {
            return None;
        }
        picks.iter().for_each(|pick| levels[pick.position] = Level::MIN);
        Some(Self { weakest_kept, ceiling: levels.into_iter().max()?, contest })
    }

    /// Whether the selection stays as it is, now that this cluster's level has changed. If so, the cut takes that in.
    pub fn absorbs(&mut self, cx: &Context, ranges: &Ranges, cluster: ClusterId) -> bool {
        let published = cx.is_published(cluster);
        let standing = Standing { level: level(cx, ranges, cluster, published), cluster };
        if published {
            let safe = self.contest.is_none() && standing.level > self.ceiling;
            if safe {
                self.weakest_kept = self.weakest_kept.map(|weakest| weakest.weaker(standing, cx));
            }
            return safe;
        }
        let safe = self.weakest_kept.is_none_or(|weakest| weakest.beats(standing, cx))
            && self.contest.as_ref().is_none_or(|contest| !contest.is_upset_by(cx, standing));
        if safe {
            self.ceiling = self.ceiling.max(standing.level);
        }
        safe
    }
}

impl Contest {
    fn new(cx: &Context, standings: Vec<Standing>) -> Option<Self> {
        let weakest = standings.iter().copied().reduce(|a, b| a.weaker(b, cx))?;
        let balance = Balance::new(cx);
        let balanced = standings.iter().map(|&standing| add_balance(cx, standing, balance.score(standing.cluster)));
        let weakest_with_balance = balanced.reduce(|a, b| a.weaker(b, cx))?;
        Some(Self { standings, weakest, weakest_with_balance })
    }

    fn is_upset_by(&self, cx: &Context, rival: Standing) -> bool {
        let balance = Balance::new(cx);
        let balanced = add_balance(cx, rival, balance.score(rival.cluster));
        // Balance moves without notice. So a rival that passes either remembered mark is compared afresh.
        (rival.beats(self.weakest, cx) || balanced.beats(self.weakest_with_balance, cx))
            && self.standings.iter().any(|&held| balanced.beats(add_balance(cx, held, balance.score(held.cluster)), cx))
    }
}

fn add_balance(cx: &Context, standing: Standing, score: i32) -> Standing {
    Standing { level: standing.level + prioritizers::weight(cx, Prioritizer::Balance) * Level::from(score), ..standing }
}
