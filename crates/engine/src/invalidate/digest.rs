//! What one placement can see of one ManagedCluster. A change that leaves this as it was is none of its business.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;

use crate::cache::ClusterId;
use crate::policy::AffinityTerm;
use crate::schedule::filters::{self, taints};
use crate::schedule::{Context, Rejection, prioritizers};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Eligibility {
    NoCandidate,
    Rejected(Rejection),
    /// With a digest of all that ranks and groups it.
    Eligible(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterDigest {
    eligibility: Eligibility,
    /// A digest of its domains, if a placement that this one names has it.
    anchors: u64,
    /// One cluster can change this for all the others.
    minds_pending: bool,
}

impl ClusterDigest {
    pub fn of(cx: &Context, cluster: ClusterId) -> Self {
        let eligibility = match cx.is_candidate(cluster).then(|| filters::check(cx, cluster)) {
            None => Eligibility::NoCandidate,
            Some(Some(rejection)) => Eligibility::Rejected(rejection),
            Some(None) => Eligibility::Eligible(digest(rank_inputs(cx, cluster))),
        };
        let is_anchor =
            |term: &&AffinityTerm| cx.cache.sibling(cx.id, &term.placement).is_some_and(|it| it.has_published(cluster));
        let anchored = cx.policy.affinity.iter().filter(is_anchor);
        let anchors = digest(anchored.map(|term| cx.cache.value(cluster, term.domain.as_ref()?)));
        Self { eligibility, anchors, minds_pending: cx.minds_pending() }
    }

    /// Whether the change from `self` can alter the verdict on other clusters.
    pub(super) fn moved_anchor(&self, after: &Self) -> bool {
        self.anchors != after.anchors
    }

    pub(super) fn changes_who_is_unwell(&self, after: &Self) -> bool {
        self.minds_pending != after.minds_pending
    }

    pub(super) fn is_eligible(&self) -> bool {
        matches!(self.eligibility, Eligibility::Eligible(_))
    }

    /// Whether the cluster is out of the running, and no freed room would bring it in.
    pub(super) fn is_hopeless(&self) -> bool {
        match &self.eligibility {
            Eligibility::NoCandidate => true,
            Eligibility::Rejected(rejection) => !rejection.is_resolvable(),
            Eligibility::Eligible(_) => false,
        }
    }
}

fn rank_inputs<'a>(cx: &'a Context, cluster: ClusterId) -> impl Iterator<Item = (u64, Option<&'a str>)> {
    let (policy, cache) = (cx.policy, cx.cache);
    let is_new = !cx.is_published(cluster);
    // A hold says when a recovery ends, if the cluster would be well then.
    let recovery = cache
        .recovering
        .contains(cluster)
        .then(|| (cache.recovery_end(cluster), cache.unhealthy.contains(cluster), cache.pending.contains(cluster)));
    let classes = [
        (!is_new && taints::is_drained(cx, cluster)).into(),
        (is_new && taints::is_shunned(cx, cluster)).into(),
        cx.is_unwell(cluster).into(),
        // Shares mind these too.
        digest(
            policy
                .outputs
                .replicas
                .iter()
                .map(|_| (taints::is_cordoned(cx, cluster), cache.unhealthy.contains(cluster))),
        ),
        digest(recovery.into_iter()),
        cx.tier(cluster) as u64,
        policy.group(cache, cluster) as u64,
    ];
    let properties = policy.spread.iter().map(|it| &it.property).chain(policy.outputs.by.iter().map(|by| &by.property));
    let domains = properties.map(move |property| (0, cache.value(cluster, property)));
    classes.into_iter().chain(prioritizers::inputs(cx, cluster)).map(|number| (number, None)).chain(domains)
}

pub(super) fn digest(items: impl Iterator<Item = impl Hash>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    items.for_each(|item| item.hash(&mut hasher));
    hasher.finish()
}
