//! The boundary of a selection that simply takes the best clusters.

use super::threshold::Marks;
use crate::cache::ClusterId;
use crate::policy::Prioritizer;
use crate::schedule::Context;
use crate::schedule::level::Level;
use crate::schedule::prioritizers::{self, Balance, Ranges};
use crate::schedule::ranking::{Choice, Ranking, level};

#[derive(Clone, Copy, Debug)]
struct Contender {
    level: Level,
    cluster: ClusterId,
}

impl Contender {
    fn beats(self, other: Self, cx: &Context) -> bool {
        self.level > other.level
            || (self.level == other.level && cx.cache.name(self.cluster) < cx.cache.name(other.cluster))
    }

    fn weaker(self, other: Self, cx: &Context) -> Self {
        if self.beats(other, cx) { other } else { self }
    }

    fn with(self, balance: &Balance, cx: &Context) -> Self {
        let weight = prioritizers::weight(cx, Prioritizer::Balance);
        Self { level: self.level + weight * Level::from(balance.score(self.cluster)), ..self }
    }
}

/// A selected cluster that Balance had a say in.
#[derive(Clone, Copy, Debug)]
struct Contested {
    contender: Contender,
    /// What Balance added to its level then.
    balance: Level,
}

/// Levels are without Balance.
#[derive(Clone, Debug)]
pub struct RankedBoundary {
    /// The weakest of the selected clusters that Balance had no say in.
    weakest_kept: Option<Contender>,
    contested: Vec<Contested>,
    /// No unselected cluster is above this. It includes Balance if any cluster is contested.
    ceiling: Level,
}

impl RankedBoundary {
    pub fn find(cx: &Context, ranking: &Ranking, choice: Choice) -> Option<Self> {
        let Choice { picks, kept, levels, balanced, .. } = if choice.selected == *cx.incumbents() {
            choice
        } else {
            Some(ranking.select(&choice.selected)).filter(|again| again.selected == choice.selected)?
        };
        if balanced.is_some() && !cx.placement().followers.is_empty() {
            return None;
        }

        let contender = |position: usize| Contender { level: levels[position], cluster: ranking.clusters[position] };
        let weakest_kept = kept.iter().map(|&position| contender(position)).reduce(|a, b| a.weaker(b, cx));
        let deciding = balanced.as_ref().unwrap_or(&levels);
        let contested = (picks.iter().map(|pick| pick.position))
            .filter(|position| kept.binary_search(position).is_err())
            .map(|position| Contested {
                contender: contender(position),
                balance: deciding[position] - levels[position],
            })
            .collect();
        let weakest = deciding[picks.last()?.position];
        let mut others = balanced.unwrap_or(levels);
        picks.iter().for_each(|pick| others[pick.position] = Level::MIN);
        // Half way leaves both sides room to move before either needs a closer look.
        Some(Self { weakest_kept, contested, ceiling: others.into_iter().max()?.midpoint(weakest) })
    }

    pub fn marks(&self) -> Marks {
        if self.contested.is_empty() {
            let weakest = self.weakest_kept.map_or(Level::MAX, |weakest| weakest.level);
            return Marks { plain: self.ceiling.min(weakest), with_balance: Level::MAX };
        }
        // Balance moves without notice, so a rival that wins without it is always compared afresh.
        let selected = self.contested.iter().map(|contested| contested.contender).chain(self.weakest_kept);
        Marks {
            plain: selected.map(|contender| contender.level).min().unwrap_or(Level::MIN),
            with_balance: self.ceiling,
        }
    }

    pub fn absorbs(&mut self, cx: &Context, ranges: &Ranges, cluster: ClusterId) -> bool {
        let published = cx.is_published(cluster);
        let contender = Contender { level: level(cx, ranges, cluster, published), cluster };
        if published { self.absorbs_selected(cx, contender) } else { self.absorbs_rival(cx, contender) }
    }

    fn absorbs_selected(&mut self, cx: &Context, contender: Contender) -> bool {
        let below_kept = self.weakest_kept.is_none_or(|weakest| weakest.beats(contender, cx));
        if let Some(contested) = self.contested.iter_mut().find(|other| other.contender.cluster == contender.cluster) {
            // Rising past a kept cluster could leave that one to Balance.
            let safe = below_kept && contender.level + contested.balance > self.ceiling;
            if safe {
                contested.contender = contender;
            }
            return safe;
        }
        let safe = !below_kept || (self.contested.is_empty() && contender.level > self.ceiling);
        if safe && below_kept {
            self.weakest_kept = Some(contender);
        }
        safe
    }

    fn absorbs_rival(&mut self, cx: &Context, mut rival: Contender) -> bool {
        if self.weakest_kept.is_some_and(|weakest| rival.beats(weakest, cx)) {
            return false;
        }
        if !self.contested.is_empty() {
            let balance = Balance::new(cx);
            rival = rival.with(&balance, cx);
            if self.contested.iter().any(|contested| rival.beats(contested.contender.with(&balance, cx), cx)) {
                return false;
            }
        }
        self.ceiling = self.ceiling.max(rival.level);
        true
    }
}
