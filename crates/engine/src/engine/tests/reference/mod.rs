//! The scheduling rules, stated plainly over the wire objects: no index, no cache, nothing incremental.
//!
//! Of the rules for moves, it has those that remain without the guard, graces and the brake.
//! It shares only the wire types and the CEL interpreter with the product, which must agree with it.

mod edits;
mod filters;
mod holds;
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
    /// The spec to schedule by.
    pub spec: &'a PlacementSpec,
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
    /// They come first.
    pub pinned: Option<&'a Names>,
    /// They count for scores and skew, but are not picked.
    pub barred: Option<&'a Names>,
    /// A rate limit holds every change of clusters that can wait.
    pub is_paced: bool,
    /// Those that this has keep their scores and the names of their groups.
    pub entries: Option<&'a Decision>,
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub misconfigured: bool,

    pub applies_edit: bool,
    pub edit_lacks_room: bool,
    /// The selection is not what ranking wants.
    pub is_held: bool,
    pub candidates: Names,
    pub eligible: Names,
    /// For each other candidate, the words for its first rejection.
    pub rejected: BTreeMap<String, String>,
    /// If the quota allows no more than are selected.
    pub over_quota: Option<String>,
    /// In the order of picking.
    pub selected: Vec<String>,
    /// Empty without a `spec`: the published one then stands, less the clusters that are not selected.
    pub decision: Decision,
    /// The clusters that it preempts, each with its victims.
    pub claims: BTreeMap<String, BTreeSet<Key>>,
    /// Those are for the edit that lacks room.
    pub claimed_for: Option<Grant>,
    /// The spec that is applied from now on. None if there is none to go by, so that only withdrawn clusters go.
    pub spec: Option<PlacementSpec>,
}

impl<'a> Question<'a> {
    pub fn spec(&self) -> &'a PlacementSpec {
        self.spec
    }

    pub fn number(&self) -> Option<usize> {
        self.holds.number.or(self.spec().number_of_clusters.and_then(|number| number.try_into().ok()))
    }

    /// Where the spec would have the placement.
    fn answer_among(&self, candidates: Names) -> Answer {
        let rejection =
            |name: &String| Some((name.clone(), self.unresolvable(name).or_else(|| self.resolvable(name))?));
        let rejected: BTreeMap<_, _> = candidates.iter().filter_map(rejection).collect();
        let eligible: Names = candidates.iter().filter(|name| !rejected.contains_key(*name)).cloned().collect();
        let selected = self.select(&eligible);
        let decision = self.decision(&eligible, &selected);
        let claims = self.preempt(&candidates, &eligible, &selected);
        Answer {
            spec: Some(self.spec.clone()),
            candidates,
            eligible,
            rejected,
            over_quota: self.over_quota(selected.len()),
            selected,
            decision,
            claims,
            claimed_for: self.terms(),
            ..Answer::default()
        }
    }

    /// Knows only the mistakes that the generated placements make. The cases in `tests/cases` have the others.
    fn has_mistake(&self) -> bool {
        let (spec, candidates) = (self.spec, self.candidates());
        let mistyped = |text: &String| !candidates.is_empty() && candidates.iter().all(|c| self.hub.mistyped(text, c));
        spec.number_of_clusters.is_some_and(|number| number < 0)
            || (spec.sticky != Some(true) && spec.preferences.iter().any(|tier| !tier.placement.is_empty()))
            || self.sets_in_use().iter().any(|set| self.hub.is_invalid_set(set))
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
