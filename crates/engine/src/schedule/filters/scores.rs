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
        missing(cx, cluster).next().map(|prioritizer| Rejection::NoScore { prioritizer })
    }
}

/// The prioritizers whose missing scores keep the placement off the cluster.
pub fn missing<'a>(cx: &'a Context, cluster: ClusterId) -> impl Iterator<Item = usize> + 'a {
    absent(cx, cluster).filter(move |_| !is_spared(cx, cluster))
}

/// Whether it lacks a required score, and stays because scores expire in an outage too.
pub(super) fn is_spared(cx: &Context, cluster: ClusterId) -> bool {
    let in_grace = || cx.cache.taints(cluster).iter().any(|taint| cx.outage.grace_end(taint, cx.now).is_some());
    let braked = || cx.outage.brake_is_on() && cx.cache.cluster(cluster).is_some_and(|it| it.accepted);
    absent(cx, cluster).next().is_some() && cx.is_published(cluster) && (braked() || in_grace())
}

fn absent<'a>(cx: &'a Context, cluster: ClusterId) -> impl Iterator<Item = usize> + 'a {
    let required = cx.policy.prioritizers.iter().take_while(|_| cx.policy.require_scores).enumerate();
    required.filter_map(move |(index, weighted)| match weighted.prioritizer {
        Prioritizer::AddOn(column) if !cx.cache.columns[column].present.contains(cluster) => Some(index),
        _ => None,
    })
}
