//! With `requireScores`, a cluster needs a current value for each add-on score in use.

use super::{Filter, Rejection};
use crate::fleet::ClusterId;
use crate::policy::{Policy, Prioritizer};
use crate::schedule::Context;

pub struct RequireScores;

impl Filter for RequireScores {
    fn name(&self) -> &'static str {
        "RequireScores"
    }

    fn applies(&self, policy: &Policy) -> bool {
        policy.require_scores
    }

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection> {
        let prioritizer = cx.policy.prioritizers.iter().position(|weighted| {
            matches!(weighted.prioritizer, Prioritizer::AddOn(column) if !cx.fleet.columns[column].present.contains(cluster))
        })?;
        // Scores expire in an outage too.
        let in_grace = || cx.fleet.taints(cluster).iter().any(|taint| cx.outage.grace_end(taint, cx.now).is_some());
        let spared = cx.is_published(cluster) && (cx.outage.brake_is_on() || in_grace());
        (!spared).then_some(Rejection::NoScore { prioritizer })
    }
}
