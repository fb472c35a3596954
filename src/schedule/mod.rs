//! Policy and fleet in, a selection with its reasons out. Nothing here changes the model.

pub mod account;
mod cut;
pub mod filters;
mod gate;
mod memo;
mod outage;
mod preemption;
pub mod prioritizers;
pub mod ranking;
mod sight;
mod spread;
mod stopwatch;

use jiff::Timestamp;

pub use filters::{Rejected, Rejection};
pub use gate::{Gate, Rival};
pub use memo::{Cause, Memo};
pub use outage::{Outage, OutageSettings};
pub use preemption::{Claim, PreemptionScope};
pub use sight::Sight;
pub use stopwatch::{Stage, Stopwatch, Untimed};

use crate::fleet::{Bits, ClusterId, Fleet, PlacementId, Resident, Scope};
use crate::policy::Policy;
use cut::Cut;
use prioritizers::Ranges;
use ranking::Ranking;

/// Everything that one placement's evaluation reads.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub fleet: &'a Fleet,
    pub id: PlacementId,
    pub policy: &'a Policy,
    pub scope: &'a Scope,
    pub outage: &'a Outage,
    pub preemption: PreemptionScope,
    pub now: Timestamp,
    /// The placement asks for more than its clusters were granted with, so they must pass again.
    pub regrant: bool,
    /// Ranking treats no cluster as published.
    pub rebalance: bool,
    /// Some CEL verdicts are out of date, and none of those may remove a cluster.
    pub provisional: bool,
}

impl<'a> Context<'a> {
    pub fn resident(&self) -> &'a Resident {
        &self.fleet.residents[self.id]
    }

    pub fn is_published(&self, cluster: ClusterId) -> bool {
        self.resident().has_published(cluster)
    }

    /// The clusters that ranking treats as published.
    pub fn incumbents(&self) -> &'a [ClusterId] {
        if self.rebalance { &[] } else { &self.resident().published }
    }

    /// An invalid set counts as still holding the published clusters.
    pub fn candidates(&self) -> Bits {
        let mut candidates = self.fleet.sets.candidates(self.scope);
        if self.scope.problem.is_some() {
            candidates.add(&self.resident().published.iter().copied().collect::<Bits>().and(&self.fleet.live));
        }
        candidates
    }

    pub fn is_candidate(&self, cluster: ClusterId) -> bool {
        self.fleet.sets.is_candidate(self.scope, cluster)
            || (self.scope.problem.is_some() && self.fleet.live.contains(cluster) && self.is_published(cluster))
    }

    pub fn is_eligible(&self, cluster: ClusterId) -> bool {
        self.is_candidate(cluster) && filters::check(self, cluster).is_none()
    }
}

pub struct Outcome {
    pub eligible: Bits,
    pub rejected: Rejected,
    /// In ascending order.
    pub selected: Vec<ClusterId>,
    /// The published score of each selected cluster. Empty unless the placement publishes scores.
    pub scores: Vec<i64>,
    /// Where it would preempt to make up its number.
    pub claims: Vec<Claim>,
    /// When time alone will next change a cluster's eligibility or rank.
    pub expires: Option<Timestamp>,
    /// Holds once `selected` is the published decision.
    pub memo: Memo,
}

/// Filters the candidates, ranks the eligible ones and selects.
pub fn evaluate(cx: &Context, candidates: &Bits, stopwatch: &dyn Stopwatch) -> Outcome {
    let policy = cx.policy;
    let (eligible, rejected) = filters::sift(cx, candidates, stopwatch);
    let ranges = Ranges::among(cx, &eligible);
    let count = eligible.len();
    let totals_matter = policy.limits_skew() || policy.number.is_some_and(|number| number > 0 && number < count);

    let (selected, cut) = if !totals_matter && policy.preferences.is_empty() {
        (eligible.iter().take(policy.number.unwrap_or(count)).collect(), None)
    } else {
        let ranking = Ranking::new(cx, &eligible, &ranges, stopwatch);
        let choice = ranking.select(cx.incumbents());
        let selected = choice.selected.clone();
        (selected, totals_matter.then(|| Cut::find(cx, &ranking, choice, &eligible)).flatten())
    };

    let claims = preemption::claims(cx, &eligible, &rejected, &selected, stopwatch);
    let scores =
        if policy.publishes_scores { prioritizers::published_scores(cx, &ranges, &selected) } else { Vec::new() };
    let tainted = candidates.and(&cx.fleet.tainted);
    let expiries = tainted.iter().filter_map(|cluster| {
        filters::taints::next_change(cx, cluster, cx.is_published(cluster) || selected.binary_search(&cluster).is_ok())
    });
    let expires = expiries.min();
    let memo = Memo::new(cx, candidates, &rejected, selected.len(), totals_matter, ranges, cut);
    Outcome { eligible, rejected, selected, scores, claims, expires, memo }
}
