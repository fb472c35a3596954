//! With `requireScores`, a cluster needs a current value for each add-on score in use.

use super::{Filter, Input, Rejection};
use crate::cache::ClusterId;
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

    fn reads(&self) -> &'static [Input] {
        &[Input::ScorePresence, Input::Brake]
    }

    fn favours_published(&self, _: &Context, _: ClusterId) -> bool {
        true
    }

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection> {
        missing(cx, cluster).map(|prioritizer| Rejection::NoScore { prioritizer })
    }
}

/// The first prioritizer whose missing score keeps the placement off the cluster.
pub fn missing(cx: &Context, cluster: ClusterId) -> Option<usize> {
    let prioritizer = cx.policy.prioritizers.iter().position(|weighted| {
        matches!(weighted.prioritizer, Prioritizer::AddOn(column) if !cx.cache.columns[column].present.contains(cluster))
    })?;
    // Scores expire in an outage too.
    let in_grace = || cx.cache.taints(cluster).iter().any(|taint| cx.outage.grace_end(taint, cx.now).is_some());
    let braked = cx.outage.brake_is_on() && cx.cache.cluster(cluster).is_some_and(|it| it.accepted);
    let spared = cx.is_published(cluster) && (braked || in_grace());
    (cx.policy.require_scores && !spared).then_some(prioritizer)
}
