//! What one placement can see of one ManagedCluster. A change that leaves this as it was is none of its business.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;

use super::filters::{self, taints};
use super::{Context, Rejection};
use crate::fleet::ClusterId;
use crate::policy::Prioritizer;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Standing {
    NoCandidate,
    Rejected(Rejection),
    /// With a digest of all that ranks and groups it.
    Eligible(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sight {
    standing: Standing,
    /// A digest of its domains, if a placement that this one names has it.
    anchors: u64,
}

impl Sight {
    pub fn of(cx: &Context, cluster: ClusterId) -> Self {
        let standing = match cx.is_candidate(cluster).then(|| filters::check(cx, cluster)) {
            None => Standing::NoCandidate,
            Some(Some(rejection)) => Standing::Rejected(rejection),
            Some(None) => Standing::Eligible(digest(rank_inputs(cx, cluster))),
        };
        let terms = cx.policy.affinity.iter().zip(&cx.resident().leaders);
        let anchored =
            terms.filter(|(_, leader)| leader.is_some_and(|id| cx.fleet.residents[id].has_published(cluster)));
        let anchors = digest(anchored.map(|(term, _)| cx.fleet.value(cluster, term.domain.as_ref()?)));
        Self { standing, anchors }
    }

    /// Whether the change from `self` can alter the verdict on other clusters.
    pub fn moved_anchor(&self, after: &Self) -> bool {
        self.anchors != after.anchors
    }

    /// Whether the cluster is out of the running, and no freed room would bring it in.
    pub fn is_hopeless(&self) -> bool {
        match &self.standing {
            Standing::NoCandidate => true,
            Standing::Rejected(rejection) => !rejection.is_resolvable(),
            Standing::Eligible(_) => false,
        }
    }
}

/// Add-on scores and CEL verdicts are not here: their changes are announced by themselves.
fn rank_inputs<'a>(cx: &'a Context, cluster: ClusterId) -> impl Iterator<Item = (u64, Option<&'a str>)> {
    let (policy, fleet) = (cx.policy, cx.fleet);
    let shunned = !cx.is_published(cluster) && taints::is_shunned(cx, cluster);
    let classes = [shunned.into(), policy.tier(fleet, cluster) as u64, policy.group(fleet, cluster) as u64];
    let measures = policy.prioritizers.iter().filter_map(move |weighted| match weighted.prioritizer {
        Prioritizer::Allocatable(measure) => Some(fleet.measures(measure)[cluster].to_bits()),
        _ => None,
    });
    let domains = policy.spread.iter().map(move |constraint| (0, fleet.value(cluster, &constraint.property)));
    classes.into_iter().chain(measures).map(|number| (number, None)).chain(domains)
}

pub(super) fn digest(items: impl Iterator<Item = impl Hash>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    items.for_each(|item| item.hash(&mut hasher));
    hasher.finish()
}
