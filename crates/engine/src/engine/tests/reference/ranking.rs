//! Prioritizers, the order of picking, and Spread.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use api::{AddOnScore, Preference};

use super::{Holdings, Hub, Names, Question};
use crate::engine::Key;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prioritizer<'a> {
    BuiltIn(&'a str),
    AddOn(&'a AddOnScore),
    Expression(&'a str),
}

pub(super) const STEADY: Prioritizer = Prioritizer::BuiltIn("Steady");
pub(super) const SPREAD: Prioritizer = Prioritizer::BuiltIn("Spread");
const BALANCE: Prioritizer = Prioritizer::BuiltIn("Balance");

#[derive(Clone, Copy)]
pub(super) struct Weighted<'a> {
    pub prioritizer: Prioritizer<'a>,
    pub weight: i64,
    pub listed: bool,
}

/// The score that Balance gives each cluster that some other decision has.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Balance(BTreeMap<String, i64>);

impl Balance {
    pub fn of(hub: &Hub, holdings: &BTreeMap<Key, Holdings>, key: &Key) -> Self {
        let followers = hub.followers(key);
        let others = holdings.iter().filter(|(other, _)| *other != key && !followers.contains(other));
        let mut counts = BTreeMap::<_, u32>::new();
        for name in others.flat_map(|(_, other)| &other.published).chain(hub.foreign.values().flatten()) {
            *counts.entry(name).or_default() += 1;
        }
        let max = counts.values().copied().max().unwrap_or(0);
        let score = |count: u32| 2 * (100.0 * (0.5 - f64::from(count) / f64::from(max))) as i64;
        Self(counts.into_iter().map(|(name, count)| (name.clone(), score(count))).collect())
    }

    fn score(&self, name: &str) -> i64 {
        self.0.get(name).copied().unwrap_or(100)
    }
}

/// All that calls for an evaluation when it changes: each eligible cluster's tier, domain, group and scores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View(BTreeMap<String, String>);

impl<'a> Question<'a> {
    pub(super) fn prioritizers(&self) -> Vec<Weighted<'a>> {
        let spec = self.spec();
        let mut all = Vec::new();
        if spec.prioritizer_policy.mode != "Exact" {
            let defaults = [(STEADY, 1), (BALANCE, 1), (SPREAD, 2)];
            all.extend(defaults.map(|(prioritizer, weight)| Weighted { prioritizer, weight, listed: false }));
        }
        for entry in &spec.prioritizer_policy.configurations {
            let coordinate = &entry.score_coordinate;
            let built_in = Prioritizer::BuiltIn(&coordinate.built_in);
            let prioritizer = coordinate.add_on.as_ref().map_or(built_in, Prioritizer::AddOn);
            all.retain(|earlier| earlier.prioritizer != built_in);
            all.push(Weighted { prioritizer, weight: entry.weight.unwrap_or(1).into(), listed: true });
        }
        for entry in &spec.score_expressions {
            let prioritizer = Prioritizer::Expression(&entry.expression);
            all.push(Weighted { prioritizer, weight: entry.weight.unwrap_or(1).into(), listed: true });
        }
        all.retain(|weighted| weighted.weight != 0);
        all
    }

    /// Spread gives 0 here, as its score depends on the earlier picks.
    pub(super) fn score(&self, prioritizer: Prioritizer, name: &str, among: &Names) -> i64 {
        match prioritizer {
            STEADY => 100 * i64::from(self.ranks_as_published(name)),
            BALANCE => self.balance.score(name),
            Prioritizer::BuiltIn("ResourceAllocatableCPU") => self.allocatable_score("cpu", name, among),
            Prioritizer::BuiltIn("ResourceAllocatableMemory") => self.allocatable_score("memory", name, among),
            Prioritizer::BuiltIn("MostAllocated") => self.most_allocated(name),
            Prioritizer::BuiltIn("LeastAllocated") => -self.most_allocated(name),
            Prioritizer::BuiltIn(_) => 0,
            Prioritizer::AddOn(score) => self.hub.current_score(name, score).unwrap_or(0),
            Prioritizer::Expression(text) => match self.hub.cel(text, name) {
                Ok(answer) => answer.number().map_or(0, |number| (number as i64).clamp(-100, 100)),
                _ => 0,
            },
        }
    }

    /// What a score is made of, which may change and leave the score as it is.
    fn input(&self, prioritizer: Prioritizer, name: &str) -> Option<f64> {
        match prioritizer {
            Prioritizer::BuiltIn("ResourceAllocatableCPU") => self.reported("cpu", name),
            Prioritizer::BuiltIn("ResourceAllocatableMemory") => self.reported("memory", name),
            Prioritizer::AddOn(score) => self.hub.current_score(name, score).map(|score| score as f64),
            _ => None,
        }
    }

    fn reported(&self, resource: &str, name: &str) -> Option<f64> {
        let status = &self.cluster(name).status;
        status.capacity.get(resource).and(status.allocatable.get(resource))?.approx_f64()
    }

    fn allocatable_score(&self, resource: &str, name: &str, among: &Names) -> i64 {
        let reported = |name: &str| self.reported(resource, name);
        let Some(own) = reported(name) else { return 0 };
        let all = among.iter().filter_map(|name| reported(name));
        let (min, max) = all.fold((own, own), |(min, max), value| (min.min(value), max.max(value)));
        if min == max { 100 } else { (((own - min) / (max - min) - 0.5) * 2.0 * 100.0) as i64 }
    }

    fn ranks_as_published(&self, name: &str) -> bool {
        !self.rebalance && self.published.contains(name)
    }

    pub(super) fn sticks(&self, name: &str) -> bool {
        self.spec().sticky == Some(true) && self.ranks_as_published(name)
    }

    fn is_shunned(&self, name: &str) -> bool {
        !self.ranks_as_published(name) && self.untolerated(name).any(|taint| taint.effect == "PreferNoSelect")
    }

    fn ranks_as_unwell(&self, name: &str) -> bool {
        let spec = self.spec();
        let minds = self.hub.settings.healthy_first
            || !spec.preferences.is_empty()
            || !spec.spread_policy.spread_constraints.is_empty();
        minds && !self.ranks_as_published(name) && self.is_unwell(name)
    }

    fn tier(&self, name: &str) -> usize {
        let matches = |tier: &Preference| {
            self.hub.matches(name, &tier.selector)
                && (tier.placement.is_empty() || self.clusters_of(&tier.placement).any(|other| other == name))
        };
        let preferences = &self.spec().preferences;
        preferences.iter().position(matches).unwrap_or(preferences.len())
    }

    /// The clusters that count for `minClusters`.
    fn counted(&self, among: &Names) -> Names {
        let well: Names = among.iter().filter(|name| !self.ranks_as_unwell(name)).cloned().collect();
        if well.is_empty() { among.clone() } else { well }
    }

    /// Whether the tier of the cluster is short, and that tier.
    fn tier_rank(&self, name: &str, among: &Names) -> (bool, usize) {
        let tier = self.tier(name);
        let least = self.spec().preferences.get(tier).and_then(|tier| tier.min_clusters).unwrap_or(1);
        (self.counted(among).iter().filter(|other| self.tier(other) == tier).count() < least as usize, tier)
    }

    /// The cluster's value for each constraint's key.
    pub fn path(&self, name: &str) -> Vec<Option<&'a str>> {
        let constraints = self.spec().spread_policy.spread_constraints.iter();
        constraints.map(|each| self.hub.value(name, &each.topology_key_type, &each.topology_key)).collect()
    }

    /// Of the scores that Balance has given, for each cluster the one that most favours the published decision.
    pub fn kindest_balance(&self, history: &[Balance]) -> Balance {
        let weight = self.prioritizers().iter().find(|each| each.prioritizer == BALANCE).map_or(0, |each| each.weight);
        let kindest = |name: &String| {
            let sign = if self.published.contains(name) { weight } else { -weight };
            Some((name.clone(), history.iter().map(|balance| balance.score(name)).max_by_key(|score| sign * score)?))
        };
        Balance(self.hub.clusters.keys().filter_map(kindest).collect())
    }

    pub fn view(&self) -> View {
        let candidates = self.candidates();
        if self.has_mistake() {
            return View::default();
        }
        let passes = |name: &String| self.unresolvable(name).is_none() && self.resolvable(name).is_none();
        let eligible: &Names = &candidates.into_iter().filter(passes).collect();
        let mut prioritizers = self.prioritizers();
        prioritizers.retain(|weighted| ![STEADY, BALANCE].contains(&weighted.prioritizer));
        let describe = |name: &str| {
            let scores: Vec<_> = prioritizers.iter().map(|each| self.score(each.prioritizer, name, eligible)).collect();
            let faults = (self.is_unwell(name), self.is_shunned(name), self.has_expired_score(name));
            let inputs: Vec<_> = prioritizers.iter().map(|each| self.input(each.prioritizer, name)).collect();
            format!("{:?}", (faults, self.tier(name), self.path(name), self.group(name), scores, inputs))
        };
        View(eligible.iter().map(|name| (name.clone(), describe(name))).collect())
    }

    pub(super) fn select(&self, eligible: &Names) -> Vec<String> {
        let mut prioritizers = self.prioritizers();
        let sticks = |name: &str| self.sticks(name);
        let mut contest = self.contest(eligible, &prioritizers, &sticks);

        let contenders = contest.entrants.iter().filter(|entrant| !entrant.pinned && !entrant.barred);
        let best = contenders.map(|entrant| ((!entrant.first, entrant.unwell), entrant.tier)).min();
        let tier = best.filter(|_| self.number().is_none()).map(|(_, tier)| tier);

        let limit = self.number().into_iter().chain(self.quota_allows()).min();
        let is_default_balance = |weighted: &Weighted| weighted.prioritizer == BALANCE && !weighted.listed;
        if prioritizers.iter().any(is_default_balance) {
            prioritizers.retain(|weighted| !is_default_balance(weighted));
            let without = self.contest(eligible, &prioritizers, &sticks).take(limit, tier);
            for entrant in &mut contest.entrants {
                entrant.first = without.contains(&entrant.name) && self.ranks_as_published(&entrant.name);
            }
        }
        contest.take(limit, tier)
    }

    pub(super) fn contest(
        &self,
        among: &Names,
        prioritizers: &[Weighted],
        first: &dyn Fn(&str) -> bool,
    ) -> Contest<'a> {
        let entrants = among.iter().map(|name| Entrant {
            name: name.clone(),
            pinned: self.holds.pinned.is_some_and(|pinned| pinned.contains(name)),
            barred: self.holds.barred.is_some_and(|barred| barred.contains(name)),
            first: first(name),
            unwell: self.ranks_as_unwell(name),
            shunned: self.is_shunned(name),
            tier: self.tier_rank(name, among),
            total: prioritizers.iter().map(|each| each.weight * self.score(each.prioritizer, name, among)).sum(),
            published: self.ranks_as_published(name),
            path: self.path(name),
        });
        let constraints = self.spec().spread_policy.spread_constraints.iter();
        let skews = constraints
            .map(|each| (each.when_unsatisfiable == "DoNotSchedule").then(|| each.max_skew.unwrap_or(1) as usize));
        let spread = prioritizers.iter().find(|each| each.prioritizer == SPREAD).map_or(0, |each| each.weight);
        Contest { entrants: entrants.collect(), skews: skews.collect(), spread, picked: Vec::new() }
    }
}

pub(super) struct Entrant<'a> {
    pub name: String,
    pinned: bool,
    barred: bool,
    first: bool,
    unwell: bool,
    shunned: bool,
    tier: (bool, usize),
    total: i64,
    pub published: bool,
    path: Vec<Option<&'a str>>,
}

pub(super) struct Contest<'a> {
    pub entrants: Vec<Entrant<'a>>,
    /// For each constraint, its `maxSkew` if it is `DoNotSchedule`.
    skews: Vec<Option<usize>>,
    spread: i64,
    pub picked: Vec<String>,
}

impl Contest<'_> {
    fn take(mut self, number: Option<usize>, tier: Option<(bool, usize)>) -> Vec<String> {
        let is_open =
            |entrant: &Entrant| entrant.pinned || (!entrant.barred && tier.is_none_or(|tier| entrant.tier == tier));
        // A published cluster that can't be picked makes none wait that is beyond the skew.
        self.entrants.iter_mut().for_each(|entrant| entrant.published &= is_open(entrant));
        while number.is_none_or(|number| self.picked.len() < number)
            && let Some(name) = self.best(|entrant| is_open(entrant).then_some(()))
        {
            self.picked.push(name);
        }
        self.picked
    }

    /// The next pick among the clusters that have a price, which comes before every other rule.
    pub fn best<P: Ord>(&self, price: impl Fn(&Entrant) -> Option<P>) -> Option<String> {
        let open = |entrant: &&Entrant| !self.picked.contains(&entrant.name) && price(entrant).is_some();
        let mut allowed: Vec<_> = self.entrants.iter().filter(open).filter(|entrant| self.allows(entrant)).collect();
        let class = |entrant: &Entrant| {
            (price(entrant), !entrant.pinned, !entrant.first, entrant.unwell, entrant.shunned, entrant.tier)
        };
        let front = allowed.iter().map(|entrant| class(entrant)).min()?;
        allowed.retain(|entrant| class(entrant) == front);
        let least = allowed.iter().map(|entrant| self.load(entrant)).min()?;
        let spread = |entrant: &Entrant| if self.load(entrant) == least { 100 } else { -100 };
        let best =
            allowed.into_iter().min_by_key(|each| (Reverse(each.total + self.spread * spread(each)), &each.name));
        best.map(|entrant| entrant.name.clone())
    }

    fn picked_in(&self, domain: &[Option<&str>]) -> usize {
        self.entrants.iter().filter(|each| each.path.starts_with(domain) && self.picked.contains(&each.name)).count()
    }

    fn load(&self, entrant: &Entrant) -> Vec<usize> {
        let load = |level: usize| entrant.path[level].map_or(usize::MAX, |_| self.picked_in(&entrant.path[..=level]));
        (0..entrant.path.len()).map(load).collect()
    }

    fn allows(&self, entrant: &Entrant) -> bool {
        let is_left = |other: &&Entrant| (other.published || other.pinned) && !self.picked.contains(&other.name);
        self.is_within_skew(entrant)
            || entrant.pinned && !self.entrants.iter().filter(is_left).any(|it| it.pinned && self.is_within_skew(it))
            || entrant.published && !self.entrants.iter().filter(is_left).any(|other| self.is_within_skew(other))
    }

    fn is_within_skew(&self, entrant: &Entrant) -> bool {
        let within = |level: usize, skew: usize| {
            let siblings = self.entrants.iter().filter(|other| other.path[..level] == entrant.path[..level]);
            let least = siblings.map(|other| self.picked_in(&other.path[..=level])).min().unwrap();
            self.picked_in(&entrant.path[..=level]) + 1 - least <= skew
        };
        self.skews.iter().enumerate().all(|(level, skew)| skew.is_none_or(|k| within(level, k)))
    }
}
