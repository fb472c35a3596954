//! A cluster's taints must be tolerated.

use jiff::Timestamp;

use super::{Filter, Rejected, Rejection, collect};
use crate::cache::{Bits, ClusterId, Effect, Taint};
use crate::policy::{Policy, Toleration};
use crate::schedule::Context;

pub struct Taints;

impl Filter for Taints {
    fn name(&self) -> &'static str {
        "TaintToleration"
    }

    fn applies(&self, _: &Policy) -> bool {
        true
    }

    fn favours_published(&self, cx: &Context, cluster: ClusterId) -> bool {
        cx.cache.tainted.contains(cluster)
    }

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection> {
        blocking(cx, cluster).map(|taint| Rejection::Taint { key: taint.key.clone() })
    }

    fn check_all(&self, cx: &Context, clusters: &Bits) -> Rejected {
        collect(&clusters.and(&cx.cache.tainted), |cluster| self.check(cx, cluster))
    }
}

/// The first taint that keeps the placement off the cluster.
pub fn blocking<'a>(cx: &Context<'a>, cluster: ClusterId) -> Option<&'a Taint> {
    all_blocking(cx, cluster).next()
}

pub fn all_blocking<'a>(cx: &Context<'a>, cluster: ClusterId) -> impl Iterator<Item = &'a Taint> {
    untolerated(cx, cluster).filter(move |taint| match taint.effect {
        Effect::NoSelect => true,
        Effect::NoSelectIfNew => !cx.is_published(cluster),
        Effect::PreferNoSelect => false,
    })
}

pub fn is_covered(taint: &Taint, tolerations: &[Toleration], now: Timestamp) -> bool {
    tolerations.iter().any(|toleration| toleration.end(taint).is_some_and(|end| end > now))
}

pub fn is_drained(cx: &Context, cluster: ClusterId) -> bool {
    untolerated(cx, cluster).any(Taint::is_drain)
}

/// Whether an untolerated `PreferNoSelect` taint ranks the cluster last, unless it is published.
pub fn is_shunned(cx: &Context, cluster: ClusterId) -> bool {
    untolerated(cx, cluster).any(|taint| taint.effect == Effect::PreferNoSelect)
}

/// When a toleration next runs out.
pub fn next_change(cx: &Context, cluster: ClusterId) -> Option<Timestamp> {
    let taints = if cx.cache.tainted.contains(cluster) { cx.cache.taints(cluster) } else { &[] };
    taints
        .iter()
        .filter_map(|taint| tolerated_until(cx, taint))
        .filter(|&end| end > cx.now && end != Timestamp::MAX)
        .min()
}

pub fn untolerated<'a>(cx: &Context<'a>, cluster: ClusterId) -> impl Iterator<Item = &'a Taint> {
    let taints = if cx.cache.tainted.contains(cluster) { cx.cache.taints(cluster) } else { &[] };
    taints.iter().filter(|taint| !is_covered(taint, &cx.policy.tolerations, cx.now))
}

pub fn tolerated_until(cx: &Context, taint: &Taint) -> Option<Timestamp> {
    cx.policy.tolerations.iter().filter_map(|toleration| toleration.end(taint)).max()
}

pub fn is_cordoned(cx: &Context, cluster: ClusterId) -> bool {
    untolerated(cx, cluster).any(|taint| taint.effect == Effect::NoSelectIfNew)
}
