//! Makes a selection hold the placement's replicas: by exchanging what was just picked, and then by overflow.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;

use super::capacity::Capacity;
use super::level::{BARRED, Level, Pick};
use super::prioritizers::{self, TOP_SCORE};
use super::ranking::Ranking;
use super::spread::Tally;
use super::{Context, quota};
use crate::cache::{Bits, ClusterId};
use crate::policy::Prioritizer;

/// Once a value has failed on so many clusters, all the others are asked about at once.
const FEW_FAILURES: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Fit {
    /// The clusters that were taken for what the others can't hold, in that order.
    pub overflow: Vec<ClusterId>,
    /// Those that ranking would have had, and that can take too few.
    pub too_small: Bits,
    /// Whether caps, or values that fail, had a say.
    pub is_fitted: bool,
}

struct Fitting<'a> {
    ranking: &'a Ranking<'a>,
    cx: &'a Context<'a>,
    capacity: Capacity<'a>,
    picks: &'a mut Vec<Pick>,
    /// What the picks can be counted on to take.
    held: u64,
    /// The positions of the other clusters, best first.
    rest: Vec<usize>,
    fit: Fit,
}

pub(super) fn apply(ranking: &Ranking, picks: &mut Vec<Pick>) -> Fit {
    let (cx, capacity) = (ranking.cx, Capacity::new(ranking.cx));
    let picked = || picks.iter().map(|pick| ranking.clusters[pick.position]);
    let failing = &ranking.failing_values;
    let fit = Fit { is_fitted: !failing.is_empty(), ..Fit::default() };
    if cx.policy.outputs.has_values() {
        let all = ranking.clusters.iter().copied().take_while(|_| failing.len() >= FEW_FAILURES);
        let new = picked().chain(failing.iter()).chain(all).filter(|&cluster| !cx.is_published(cluster));
        new.for_each(|cluster| _ = capacity.consult(cluster));
    }
    if cx.policy.outputs.replicas.is_none() || cx.number == Some(0) {
        return fit;
    }

    let held = picked().map(|cluster| capacity.dependable(cluster)).sum();
    let mut fitting = Fitting { ranking, cx, capacity, picks, held, rest: Vec::new(), fit };
    if !cx.pins.overflow.is_empty() && !cx.pins.stays_overflow && cx.number.is_some() {
        fitting.promote_overflow();
    }
    if fitting.is_short() || cx.pins.stays_overflow {
        fitting.run();
    }
    fitting.fit
}

impl Fitting<'_> {
    /// A place that has become free goes to a cluster that it has, overflow or not, before a new one that ranks no higher.
    fn promote_overflow(&mut self) {
        if !self.picks.iter().any(|pick| self.is_new(pick.position)) {
            return;
        }
        (self.rest, self.fit.is_fitted) = (self.rest(), true);
        let places: HashMap<_, _> = self.rest.iter().enumerate().map(|(place, &position)| (position, place)).collect();
        let place = |position: usize| places.get(&position).copied().unwrap_or(usize::MAX);
        for position in self.unpicked() {
            if self.is_new(position) {
                continue;
            }
            let picks = self.picks.iter().map(|pick| pick.position).enumerate();
            let last = picks.filter(|&(_, it)| self.is_new(it)).max_by_key(|&(_, it)| place(it));
            let Some((index, out)) = last.filter(|&(_, it)| place(position) < place(it)) else { break };
            if self.keeps_spread(Some(index), position) {
                self.held = self.held - self.dependable(out) + self.dependable(position);
                self.picks[index] = Pick { position, spread: 0 };
            }
        }
    }

    fn run(&mut self) {
        let cx = self.cx;
        let overflow = cx.policy.outputs.replicas.map_or(0, |replicas| replicas.overflow);
        let has_new = self.picks.iter().any(|pick| self.is_new(pick.position));
        if !has_new && overflow == 0 && cx.pins.overflow.is_empty() {
            return;
        }
        self.fit.is_fitted = true;
        self.rest = self.rest();
        if has_new && cx.number.is_some() {
            self.exchange(|_| true, |cluster| cx.tier(cluster));
        }
        let without_overflow = (self.picks.clone(), self.held);
        self.overflow(overflow);

        // Whatever the tiers say, a cluster doesn't give way to a result with fewer replicas.
        let had: u64 = self.selected_so_far().map(|cluster| self.capacity.dependable(cluster)).sum();
        if has_new && self.is_short() && self.held < had {
            (*self.picks, self.held) = without_overflow;
            self.fit.overflow.clear();
            match cx.number {
                Some(_) => self.exchange(|cluster| cx.placement().selected().binary_search(&cluster).is_ok(), |_| 0),
                None => self.stay_in_tier(),
            }
            self.overflow(overflow);
        }
    }

    fn cluster(&self, position: usize) -> ClusterId {
        self.ranking.clusters[position]
    }

    fn is_short(&self) -> bool {
        self.held < self.capacity.total(self.picks.len()).into()
    }

    fn dependable(&self, position: usize) -> u64 {
        self.capacity.dependable(self.cluster(position))
    }

    fn is_new(&self, position: usize) -> bool {
        let (cx, cluster) = (self.cx, self.cluster(position));
        !cx.pins.pinned.contains(cluster)
            && (cx.rebalance || cx.placement().selected().binary_search(&cluster).is_err())
    }

    /// The published clusters that it could still have.
    fn selected_so_far(&self) -> impl Iterator<Item = ClusterId> {
        let is_ranked = |it: &ClusterId| self.ranking.clusters.binary_search(it).is_ok() && !self.is_barred(*it);
        self.cx.placement().selected().iter().copied().filter(is_ranked)
    }

    /// Going back to a drained cluster that is leaving would undo the drain.
    fn is_barred(&self, cluster: ClusterId) -> bool {
        let cx = self.cx;
        cx.pins.barred.contains(cluster) || (cx.pins.drained.contains(cluster) && cx.placement().is_leaving(cluster))
    }

    /// Every cluster, in the order of ranking. Overflow that is published has Steady here, and keeps its order.
    fn rest(&self) -> Vec<usize> {
        let (cx, ranking) = (self.cx, self.ranking);
        let published = ranking.positions(if cx.rebalance { &[] } else { cx.placement().selected() });
        let plain = ranking.levels(&published);
        let mut levels = ranking.with_balance(&plain);
        if let Some(balance) = prioritizers::in_use(cx, Prioritizer::Balance).filter(|balance| !balance.listed) {
            published.iter().for_each(|&it| levels[it] = plain[it] + Level::from(balance.weight * TOP_SCORE));
        }
        let mut rest: Vec<_> = (0..levels.len()).filter(|&it| !self.is_barred(self.cluster(it))).collect();
        rest.retain(|&position| levels[position] != BARRED);
        rest.sort_by_cached_key(|&position| {
            let cluster = self.cluster(position);
            let turn = cx.pins.overflow.iter().position(|&it| it == cluster);
            (Reverse(levels[position]), self.is_new(position), turn, cx.cache.name_ranks()[cluster])
        });
        rest
    }

    fn unpicked(&self) -> Vec<usize> {
        let picked: BTreeSet<usize> = self.picks.iter().map(|pick| pick.position).collect();
        self.rest.iter().copied().filter(|position| !picked.contains(position)).collect()
    }

    /// Each cluster that `may_come`, in its turn, replaces the smallest new pick of its `class`, if it is larger.
    fn exchange(&mut self, may_come: impl Fn(ClusterId) -> bool, class: impl Fn(ClusterId) -> usize) {
        let entry = |fitting: &Self, index: usize| {
            let position = fitting.picks[index].position;
            let cluster = fitting.cluster(position);
            fitting.is_new(position).then(|| (class(cluster), fitting.capacity.dependable(cluster), Reverse(index)))
        };
        let mut exchangeable: BTreeSet<_> = (0..self.picks.len()).filter_map(|index| entry(self, index)).collect();
        // Between two exchanges, the answer depends only on the two clusters' domains.
        let mut keeps_spread: HashMap<(usize, usize), bool> = HashMap::default();
        let mut is_short = self.is_short();
        for position in self.unpicked() {
            if !is_short {
                return;
            }
            let cluster = self.cluster(position);
            let stays_overflow = self.cx.pins.stays_overflow && self.cx.pins.overflow.contains(&cluster);
            let class = class(cluster);
            let mut same_class =
                exchangeable.range((class, 0, Reverse(usize::MAX))..(class + 1, 0, Reverse(usize::MAX))).peekable();
            let is_larger = |&&(_, least, _): &&(_, u64, _)| self.capacity.takes_more_than(cluster, least);
            if stays_overflow || !may_come(cluster) || !same_class.peek().is_some_and(is_larger) {
                continue;
            }
            let cap = self.capacity.dependable(cluster);
            let mut smaller = same_class.take_while(|&&(_, least, _)| least < cap);
            let leaf = |position: usize| self.ranking.topology().leaf_at[position];
            let may_go = |&&(.., Reverse(index)): &&(_, _, Reverse<usize>)| {
                !self.cx.policy.limits_skew()
                    || *keeps_spread
                        .entry((leaf(self.picks[index].position), leaf(position)))
                        .or_insert_with(|| self.keeps_spread(Some(index), position))
            };
            let Some(&out) = smaller.find(may_go) else { continue };
            keeps_spread.clear();
            let (_, least, Reverse(index)) = out;
            self.fit.too_small.set(self.cluster(self.picks[index].position), true);
            self.fit.too_small.set(cluster, false);
            (self.picks[index], self.held) = (Pick { position, spread: 0 }, self.held - least + cap);
            exchangeable.remove(&out);
            exchangeable.extend(entry(self, index));
            is_short = self.is_short();
        }
    }

    /// For a placement that takes one tier whole: that is the one it has.
    fn stay_in_tier(&mut self) {
        let cx = self.cx;
        let tiers: BTreeSet<_> =
            self.selected_so_far().filter(|it| !cx.pins.overflow.contains(it)).map(|it| cx.tier(it)).collect();
        let Some(&tier) = tiers.first() else { return };
        let stays = |&it: &usize| cx.tier(self.cluster(it)) == tier || cx.pins.pinned.contains(self.cluster(it));
        let staying = self.rest.iter().copied().filter(stays).take(cx.limit().unwrap_or(usize::MAX));
        let staying: Vec<_> = staying.map(|position| Pick { position, spread: 0 }).collect();
        for pick in std::mem::replace(self.picks, staying) {
            self.fit.too_small.set(self.cluster(pick.position), true);
        }
        self.held = self.picks.iter().map(|pick| self.capacity.dependable(self.cluster(pick.position))).sum();
    }

    /// Takes up to `most` further clusters, and in any case those that are pinned.
    fn overflow(&mut self, most: usize) {
        let (mut order, before) = (self.unpicked(), (self.picks.clone(), self.held));
        self.take_overflow(most, &order);
        if !self.is_short() || order.iter().all(|&position| self.is_new(position)) {
            return;
        }
        // A cluster that has replicas gives way to none that takes fewer.
        let by_ranking = (std::mem::take(self.picks), self.held, std::mem::take(&mut self.fit.overflow));
        (*self.picks, self.held) = before;
        order.sort_by_key(|&position| self.is_new(position));
        self.take_overflow(most, &order);
        if self.held <= by_ranking.1 {
            (*self.picks, self.held, self.fit.overflow) = by_ranking;
            return;
        }
        let passed_over = by_ranking.2.into_iter().filter(|it| !self.fit.overflow.contains(it));
        passed_over.for_each(|cluster| self.fit.too_small.set(cluster, true));
    }

    fn take_overflow(&mut self, most: usize, order: &[usize]) {
        let (cx, mut left) = (self.cx, order.to_vec());
        let affordable = quota::most_selected(cx).unwrap_or(usize::MAX);
        // One that would have exceeded `maxSkew` may fit once others are taken.
        loop {
            let taken = self.picks.len();
            left.retain(|&position| {
                let cluster = self.cluster(position);
                let is_wanted = || {
                    self.fit.overflow.len() < most
                        && self.picks.len() < affordable
                        && self.held < self.capacity.total(self.picks.len() + 1).into()
                        && self.capacity.takes_more_than(cluster, 0)
                        && self.keeps_spread(None, position)
                };
                let is_taken = cx.pins.pinned.contains(cluster) || is_wanted();
                if is_taken {
                    self.held += self.dependable(position);
                    self.picks.push(Pick { position, spread: 0 });
                    self.fit.overflow.push(cluster);
                }
                !is_taken
            });
            if self.picks.len() == taken || !cx.policy.limits_skew() {
                return;
            }
        }
    }

    /// Whether `maxSkew` is exceeded no further if this cluster is picked, in place of the pick `out`.
    fn keeps_spread(&self, out: Option<usize>, position: usize) -> bool {
        if !self.cx.policy.limits_skew() {
            return true;
        }
        let topology = self.ranking.topology();
        let picked = || self.picks.iter().map(|pick| pick.position).enumerate();
        let staying = picked().filter(|&(index, _)| Some(index) != out).map(|(_, position)| position);
        Tally::of(topology, staying.chain([position])).excess() <= Tally::of(topology, picked().map(|it| it.1)).excess()
    }
}
