//! A Placement's spec, checked and compiled once.

mod compile;
mod moves;
mod outputs;
mod prioritizers;
mod tenants;
mod toleration;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use api::{Amount, FieldError};
pub use compile::{Defaults, replica_requests_of, requests_of};
pub use moves::{MaxRemovals, Moves};
pub use outputs::{Division, OutputExpression, Outputs, Replicas, Role};
pub use prioritizers::{Prioritizer, Weighted};
pub use tenants::{Limits, Tenants};
pub use toleration::Toleration;

use crate::cache::{
    Amounts, Cache, ClusterId, ColumnId, DomainsId, ExpressionId, Name, PlacementId, PlacementInfo, Requests,
    SelectorId,
};
use crate::select::Property;

/// A label and claim selector, and CEL expressions, that must all match.
#[derive(Clone, Debug)]
pub struct Match {
    pub selector: SelectorId,
    pub expressions: Vec<ExpressionId>,
}

impl Match {
    pub fn holds_for(&self, cache: &Cache, cluster: ClusterId) -> bool {
        cache.selectors[self.selector].contains(cluster)
            && self.expressions.iter().all(|&id| cache.expressions[id].matches.contains(cluster))
    }
}

#[derive(Clone, Debug)]
pub struct Tier {
    pub selector: Match,
    /// The placement to whose published clusters it is limited, and if that has reports, to its ready ones.
    pub placement: Option<Name>,
    pub min_clusters: usize,
}

impl Tier {
    /// `id` is the placement that has the tier.
    pub fn holds_for(&self, cache: &Cache, id: PlacementId, cluster: ClusterId) -> bool {
        let runs_here = |other: &PlacementInfo| {
            other.selected().binary_search(&cluster).is_ok() && {
                let copies = cache.copies(other);
                !copies.has_consumers() || copies.is_ready(cluster)
            }
        };
        self.selector.holds_for(cache, cluster)
            && self.placement.as_ref().is_none_or(|name| cache.sibling(id, name).is_some_and(runs_here))
    }
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub property: Property,
    pub domains: DomainsId,
    /// Set for `DoNotSchedule` only.
    pub max_skew: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct NamedGroup {
    pub name: Name,
    pub selector: SelectorId,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum GroupSize {
    #[default]
    All,
    Clusters(usize),
    Percent(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct AffinityTerm {
    pub placement: Name,
    /// True for `with`, false for `awayFrom`.
    pub together: bool,
    /// Without one, each cluster is its own domain.
    pub domain: Option<Property>,
}

#[derive(Clone, Debug)]
pub struct ExpressionUse {
    pub id: ExpressionId,
    pub path: String,
}

/// A misconfigured placement's policy has its `problem`, its sets, its pace, its priority, its affinity and
/// `stable_groups`, and nothing else.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub problem: Option<FieldError>,
    pub cluster_sets: BTreeSet<String>,
    pub number: Option<usize>,

    pub predicates: Vec<Match>,
    pub tolerations: Vec<Toleration>,
    pub require_scores: bool,
    pub affinity: Vec<AffinityTerm>,
    pub requests: Option<Arc<Requests>>,
    /// At most its namespace's `maxPriority`.
    pub priority: i32,
    /// The higher one that it asks for, if it does.
    pub refused_priority: Option<i32>,
    /// Its namespace's.
    pub quota: Option<Arc<Amounts>>,
    pub preempts: bool,
    pub all_or_nothing: bool,

    pub sticky: bool,
    /// Whether unwell clusters rank last.
    pub healthy_first: bool,
    pub preferences: Vec<Tier>,
    /// Those in use: none has the weight 0.
    pub prioritizers: Vec<Weighted>,
    pub spread: Vec<Constraint>,

    pub groups: Vec<NamedGroup>,
    pub group_size: GroupSize,
    pub stable_groups: bool,

    pub sort_by_score: bool,
    pub publishes_scores: bool,
    /// False under CRDs that would drop `score` and `lastScoreUpdateTime`.
    pub hub_keeps_scores: bool,
    pub outputs: Outputs,

    pub moves: Moves,
    /// The overlap that the spec itself sets.
    pub own_overlap: Option<Duration>,
    /// No cluster gives way to one that is unwell, or whose score has expired.
    pub moves_only_to_healthy: bool,
    pub membership_wait: Duration,
    pub score_wait: Duration,

    pub expressions: Vec<ExpressionUse>,
    selectors: Vec<SelectorId>,
    columns: Vec<ColumnId>,
}

impl Policy {
    /// Gives up the policy's share in the cache's indexes.
    pub fn release(self, cache: &mut Cache, placement: PlacementId) {
        self.selectors.into_iter().for_each(|id| cache.selectors.release(id, placement));
        self.spread.into_iter().for_each(|constraint| cache.domains.release(constraint.domains, placement));
        self.columns.into_iter().for_each(|id| cache.columns.release(id, placement));
        self.expressions.into_iter().for_each(|used| cache.expressions.release(used.id, placement));
    }

    /// Whether an old cluster goes in the update that adds the new one, whatever is reported.
    pub fn never_runs_twice(&self) -> bool {
        self.own_overlap.map_or(self.sticky, |overlap| overlap.is_zero())
    }

    /// Whether what others hold can limit its clusters or its replicas.
    pub fn needs_room(&self) -> bool {
        self.requests.is_some() || self.outputs.each.is_some()
    }

    /// What it requests on each cluster, and then for each replica.
    pub fn requested(&self) -> impl Iterator<Item = (&Name, &Amount)> {
        self.requests.iter().chain(&self.outputs.each).flat_map(|requests| requests.resources())
    }

    pub fn writes_scores(&self) -> bool {
        self.publishes_scores && self.hub_keeps_scores
    }

    /// Its predicates, and the selectors of its tiers.
    pub fn matches(&self) -> impl Iterator<Item = &Match> {
        self.predicates.iter().chain(self.preferences.iter().map(|tier| &tier.selector))
    }

    pub fn scores_by(&self, expression: ExpressionId) -> bool {
        self.prioritizers.iter().any(|weighted| weighted.prioritizer == Prioritizer::Expression(expression))
    }

    /// Each with the field that names it.
    pub fn named_placements(&self) -> impl Iterator<Item = (&'static str, &Name)> {
        let tiers = self.preferences.iter().filter_map(|tier| Some(("preferences", tier.placement.as_ref()?)));
        self.affinity.iter().map(|term| ("affinity", &term.placement)).chain(tiers)
    }

    pub fn limits_skew(&self) -> bool {
        self.spread.iter().any(|constraint| constraint.max_skew.is_some())
    }

    /// Whether a decision of this many clusters has fewer than the placement asks for.
    pub fn is_short(&self, selected: usize) -> bool {
        selected < self.number.unwrap_or(1)
    }

    /// The index of the first preference that the cluster matches, or else their number.
    pub fn tier(&self, cache: &Cache, id: PlacementId, cluster: ClusterId) -> usize {
        self.preferences.iter().take_while(|tier| !tier.holds_for(cache, id, cluster)).count()
    }

    /// Whether one cluster's rank can depend on the others in its domain or its tier.
    pub fn ranks_jointly(&self) -> bool {
        !self.spread.is_empty() || self.counts_tiers()
    }

    pub fn counts_tiers(&self) -> bool {
        self.preferences.iter().any(|tier| tier.min_clusters > 1)
    }

    /// The index of the first named group that the cluster matches, or else their number.
    pub fn group(&self, cache: &Cache, cluster: ClusterId) -> usize {
        self.groups.iter().take_while(|group| !cache.selectors[group.selector].contains(cluster)).count()
    }
}
