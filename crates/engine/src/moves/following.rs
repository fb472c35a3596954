//! Where the placements that an affinity names have moved. Only what follows from that passes the guard and a freeze.

use std::collections::BTreeSet;

use crate::cache::{ClusterId, Name, PlacementId};
use crate::schedule::Context;

#[derive(Clone, Debug, Default)]
pub struct LeaderMoves {
    /// They may have moved anywhere before this process took over.
    pub are_unseen: bool,
    /// Each term, with a domain that its placement has entered or left. None if that cluster is gone.
    domains: BTreeSet<(usize, Option<Name>)>,
}

impl LeaderMoves {
    pub fn of(cx: &Context, leader: PlacementId, changed: &[ClusterId]) -> Self {
        let terms = cx.placement().leaders.iter().enumerate().filter(|(_, named)| **named == Some(leader));
        let terms = terms.map(|(term, _)| term).filter(|&term| term < cx.policy.affinity.len());
        let domains = terms.flat_map(|term| changed.iter().map(move |&cluster| (term, domain(cx, term, cluster))));
        Self { are_unseen: false, domains: domains.collect() }
    }

    pub fn add(&mut self, more: Self) {
        self.domains.extend(more.domains);
    }

    /// A placement that is gone has not moved, and nor has one for a cluster whose domain can't be told.
    pub(super) fn explain(&self, cx: &Context, term: usize, cluster: ClusterId) -> bool {
        let has_leader = cx.placement().leaders.get(term).is_some_and(Option::is_some);
        let has_changed = |domain| self.domains.contains(&(term, domain));
        let domain = domain(cx, term, cluster).filter(|_| has_leader);
        domain.is_some() && (self.are_unseen || has_changed(domain) || has_changed(None))
    }
}

fn domain(cx: &Context, term: usize, cluster: ClusterId) -> Option<Name> {
    match &cx.policy.affinity[term].domain {
        Some(key) => cx.cache.value(cluster, key).map(Name::from),
        None => Some(cx.cache.name(cluster).clone()),
    }
}
