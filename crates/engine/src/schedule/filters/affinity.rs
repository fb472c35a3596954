//! A cluster must be with, or away from, the clusters of other placements.

use foldhash::HashSet;

use super::{Filter, Rejected, Rejection, collect};
use crate::cache::{Bits, ClusterId, PlacementInfo};
use crate::policy::{AffinityTerm, Policy};
use crate::schedule::Context;

pub struct Affinity;

impl Filter for Affinity {
    fn name(&self) -> &'static str {
        "Affinity"
    }

    fn applies(&self, policy: &Policy) -> bool {
        !policy.affinity.is_empty()
    }

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection> {
        first_failure(cx, cluster, |term, domain| occupied(cx, term).any(|other| other == domain))
    }

    fn check_all(&self, cx: &Context, clusters: &Bits) -> Rejected {
        let domains: Vec<HashSet<&str>> =
            (0..cx.policy.affinity.len()).map(|term| occupied(cx, term).collect()).collect();
        collect(clusters, |cluster| first_failure(cx, cluster, |term, domain| domains[term].contains(domain)))
    }
}

fn first_failure(cx: &Context, cluster: ClusterId, is_occupied: impl Fn(usize, &str) -> bool) -> Option<Rejection> {
    let term = cx.policy.affinity.iter().enumerate().position(|(index, term)| {
        domain(cx, term, cluster).is_none_or(|domain| is_occupied(index, domain) != term.together)
    })?;
    Some(Rejection::Affinity { term })
}

/// The domains in which the placement that a term names has a cluster.
fn occupied<'a>(cx: &Context<'a>, term: usize) -> impl Iterator<Item = &'a str> {
    let leader = cx.cache.sibling(cx.id, &cx.policy.affinity[term].placement);
    let clusters = leader.into_iter().flat_map(PlacementInfo::selected);
    clusters.filter_map(move |&cluster| domain(cx, &cx.policy.affinity[term], cluster))
}

pub fn domain<'a>(cx: &Context<'a>, term: &AffinityTerm, cluster: ClusterId) -> Option<&'a str> {
    match &term.domain {
        Some(property) => cx.cache.value(cluster, property),
        None => Some(cx.cache.name(cluster)),
    }
}
