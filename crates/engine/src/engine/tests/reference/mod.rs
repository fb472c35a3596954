//! The scheduling rules, stated plainly over the wire objects: no index, no cache, nothing incremental.
//!
//! It shares only the wire types and the CEL interpreter with the product, which must agree with it.

mod filters;
mod hub;
mod neighbours;
mod output;
mod ranking;

use std::collections::{BTreeMap, BTreeSet};

use api::PlacementSpec;
pub use hub::Hub;
pub use neighbours::{Grant, Holdings};
pub use output::{Decision, Satisfied};
pub use ranking::{Balance, View};

use crate::engine::Key;

pub type Names = BTreeSet<String>;

/// One placement, about to be evaluated.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub hub: &'a Hub,
    pub holdings: &'a BTreeMap<Key, Holdings>,
    pub key: &'a Key,
    pub published: &'a Names,
    pub balance: &'a Balance,
    pub rebalance: bool,
    pub holds: Holds<'a>,
}

/// What makes the answer other than what the placement would choose.
#[derive(Clone, Copy, Default)]
pub struct Holds<'a> {
    /// It goes on with the requests and keys that it was granted.
    pub recorded_terms: bool,
    /// In place of `numberOfClusters`.
    pub number: Option<usize>,
    /// The published clusters come first.
    pub pins: bool,
    /// Those that this has keep their scores and the names of their groups.
    pub entries: Option<&'a Decision>,
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub misconfigured: bool,
    pub candidates: Names,
    pub eligible: Names,
    /// For each other candidate, the words for its first rejection.
    pub rejected: BTreeMap<String, String>,
    /// If the quota allows no more than are selected.
    pub over_quota: Option<String>,
    /// In the order of picking.
    pub selected: Vec<String>,
    /// Empty if it is misconfigured: the published one then stands, less the clusters that are not selected.
    pub decision: Decision,
    /// The clusters that it preempts, each with its victims.
    pub claims: BTreeMap<String, BTreeSet<Key>>,
    /// The terms on which it holds its clusters, and on which it claims more.
    pub granted: Option<Grant>,
    pub claimed_for: Option<Grant>,
}

impl<'a> Question<'a> {
    pub fn spec(&self) -> &'a PlacementSpec {
        &self.hub.placements[self.key].spec
    }

    pub fn number(&self) -> Option<usize> {
        self.holds.number.or(self.spec().number_of_clusters.and_then(|number| number.try_into().ok()))
    }

    pub fn answer(&self) -> Answer {
        let candidates = self.candidates();
        if self.is_misconfigured(&candidates) {
            return self.answer_if_misconfigured();
        }
        if self.asks_for_more() && !self.published.is_empty() {
            self.answer_growth(candidates)
        } else {
            self.answer_among(candidates)
        }
    }

    fn answer_among(&self, candidates: Names) -> Answer {
        let rejection =
            |name: &String| Some((name.clone(), self.unresolvable(name).or_else(|| self.resolvable(name))?));
        let rejected: BTreeMap<_, _> = candidates.iter().filter_map(rejection).collect();
        let eligible: Names = candidates.iter().filter(|name| !rejected.contains_key(*name)).cloned().collect();
        let selected = self.select(&eligible);
        let decision = self.decision(&eligible, &selected);
        let claims = self.preempt(&candidates, &eligible, &selected);
        Answer {
            misconfigured: false,
            candidates,
            eligible,
            rejected,
            over_quota: self.over_quota(selected.len()),
            selected,
            decision,
            claims,
            granted: self.terms(),
            claimed_for: self.terms(),
        }
    }

    pub fn answer_if_misconfigured(&self) -> Answer {
        let candidates = self.candidates();
        let selected = self.published.intersection(&candidates).cloned().collect();
        Answer { misconfigured: true, candidates, selected, ..Answer::default() }
    }

    /// Knows only the mistakes that the generated placements make. The cases in `tests/cases` have the others.
    fn is_misconfigured(&self, candidates: &Names) -> bool {
        let mistyped = |text: &String| !candidates.is_empty() && candidates.iter().all(|c| self.hub.mistyped(text, c));
        self.hub.is_malformed(self.key)
            || self.sets_in_use().iter().any(|set| self.hub.is_invalid_set(set))
            || self.hub.followers(self.key).contains(self.key)
            || self.expressions().into_iter().any(mistyped)
    }

    pub fn expressions(&self) -> Vec<&'a String> {
        let spec = self.spec();
        let selectors = spec.predicates.iter().map(|predicate| &predicate.required_cluster_selector);
        let tiers = spec.preferences.iter().map(|tier| &tier.selector);
        let tests = selectors.chain(tiers).flat_map(|selector| &selector.cel_selector.cel_expressions);
        let scores = spec.score_expressions.iter().filter(|score| score.weight != Some(0));
        tests.chain(scores.map(|score| &score.expression)).collect()
    }

    fn cluster(&self, name: &str) -> &'a api::ManagedCluster {
        &self.hub.clusters[name].0
    }
}
