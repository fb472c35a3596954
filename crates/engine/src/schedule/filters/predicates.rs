//! A cluster must match one of the predicates.

use super::{Filter, Rejected, Rejection};
use crate::cache::{Bits, ClusterId, Expression};
use crate::policy::{Match, Policy};
use crate::schedule::Context;

pub struct Predicates;

impl Filter for Predicates {
    fn name(&self) -> &'static str {
        "Predicate"
    }

    fn applies(&self, policy: &Policy) -> bool {
        !policy.predicates.is_empty()
    }

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection> {
        let matches = cx.policy.predicates.iter().any(|predicate| predicate.holds_for(cx.cache, cluster));
        (!matches).then_some(Rejection::NoPredicate)
    }

    fn check_all(&self, cx: &Context, clusters: &Bits) -> Rejected {
        let mut unmatched = clusters.clone();
        for predicate in &cx.policy.predicates {
            let mut matched = cx.cache.selectors[predicate.selector].clone();
            predicate.expressions.iter().for_each(|&id| matched.keep(&cx.cache.expressions[id].matches));
            unmatched.subtract(&matched);
        }
        (!unmatched.is_empty()).then_some((Rejection::NoPredicate, unmatched)).into_iter().collect()
    }
}

/// Whether a verdict that a predicate needs is out of date. None is needed of a cluster that is no candidate.
pub fn is_outdated(cx: &Context, cluster: ClusterId) -> bool {
    let mut expressions = cx.policy.predicates.iter().flat_map(|predicate| &predicate.expressions);
    expressions.any(|&id| cx.cache.expressions[id].pending.contains(cluster)) && cx.is_candidate(cluster)
}

/// What a mismatch comes from, from the most lasting to the most fleeting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reads {
    Configuration,
    Status,
    Scores,
}

/// For a cluster that matches no predicate: the most fleeting input whose change alone could make it match.
pub fn failing_reads(cx: &Context, cluster: ClusterId) -> Reads {
    let reads = |expression: &Expression| match expression.runnable() {
        Some(program) if program.reads_scores() => Reads::Scores,
        Some(program) if program.reads_status() => Reads::Status,
        _ => Reads::Configuration,
    };
    let selecting = cx.policy.predicates.iter().filter(|it| cx.cache.selectors[it.selector].contains(cluster));
    let most_lasting = |predicate: &Match| {
        let expressions = predicate.expressions.iter().map(|&id| &cx.cache.expressions[id]);
        expressions.filter(|expression| !expression.matches.contains(cluster)).map(reads).min()
    };
    selecting.filter_map(most_lasting).max().unwrap_or(Reads::Configuration)
}
