//! A cluster must match one of the predicates.

use super::{Filter, Rejected, Rejection};
use crate::cache::{Bits, ClusterId};
use crate::policy::Policy;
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
        (!matches && !has_benefit_of_doubt(cx, cluster)).then_some(Rejection::NoPredicate)
    }

    fn check_all(&self, cx: &Context, clusters: &Bits) -> Rejected {
        let mut unmatched = clusters.clone();
        for predicate in &cx.policy.predicates {
            let mut matched = cx.cache.selectors[predicate.selector].clone();
            predicate.expressions.iter().for_each(|&id| matched.keep(&cx.cache.expressions[id].matches));
            unmatched.subtract(&matched);
        }
        for &cluster in cx.placement().published.iter().filter(|&&cluster| has_benefit_of_doubt(cx, cluster)) {
            unmatched.set(cluster, false);
        }
        (!unmatched.is_empty()).then_some((Rejection::NoPredicate, unmatched)).into_iter().collect()
    }
}

fn has_benefit_of_doubt(cx: &Context, cluster: ClusterId) -> bool {
    let mut expressions = cx.policy.predicates.iter().flat_map(|predicate| &predicate.expressions);
    cx.provisional
        && cx.is_published(cluster)
        && expressions.any(|&id| cx.cache.expressions[id].pending.contains(cluster))
}
