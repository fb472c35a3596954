//! How many of a placement's replicas each cluster can take, and what sets that.

use super::filters::{self, room, scores, taints};
use super::{Context, quota};
use crate::cache::{Bits, ClusterId, Name, PlacementId};
use crate::policy::{Outputs, Role};
use crate::select::cel::Scalar;

/// What one spec's `replicas` and `values` gave, for the clusters that they have been asked about.
pub trait Answered {
    /// In the order of the expressions.
    fn of(&self, cluster: ClusterId) -> Option<&[Scalar]>;
    /// The clusters on which a value fails, whichever group they are in.
    fn failing_values(&self) -> Bits;
}

pub trait Sheets {
    fn answered(&self, id: PlacementId, outputs: &Outputs) -> &dyn Answered;
}

/// The weight of a cluster without an expression, in thousandths.
pub const USUAL_WEIGHT: u64 = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limit {
    Max,
    Room(Name),
    /// It is only kept by a hold, and so can have no more than it has.
    Unfit,
}

/// Why a cluster keeps its share, and gets more only if no other can take them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reluctance {
    Error,
    Cordoned,
    Unwell,
    /// It has a health taint.
    Down,
}

/// What one cluster can do for the replicas.
#[derive(Clone, Debug)]
pub struct Offer {
    /// In thousandths, or None on an error.
    pub weight: Option<u64>,
    pub max: Option<u32>,
    pub cap: u32,
    pub limit: Option<Limit>,
    pub reluctance: Option<Reluctance>,
    pub published: u32,
}

impl Offer {
    /// The most replicas that it can be counted on to take.
    pub fn dependable(&self) -> u32 {
        if self.reluctance.is_some() { self.cap.min(self.published) } else { self.cap }
    }
}

pub struct Capacity<'a> {
    cx: &'a Context<'a>,
    answered: &'a dyn Answered,
}

impl<'a> Capacity<'a> {
    pub fn new(cx: &'a Context<'a>) -> Self {
        Self { cx, answered: cx.sheets.answered(cx.id, &cx.policy.outputs) }
    }

    /// An answer that is yet to come counts as the default, and the evaluation is then made again.
    pub fn offer(&self, cluster: ClusterId) -> Offer {
        let (cx, outputs) = (self.cx, &self.cx.policy.outputs);
        let published = cx.placement().share(cluster).unwrap_or(0);
        if cx.is_published(cluster) && (!cx.is_candidate(cluster) || filters::mismatch(cx, cluster).is_some()) {
            let (weight, reluctance) =
                (Some(USUAL_WEIGHT), Some(self.reluctance(cluster).unwrap_or(Reluctance::Cordoned)));
            return Offer { weight, max: None, cap: published, limit: Some(Limit::Unfit), reluctance, published };
        }
        let answers = outputs.has_share_expression().then(|| self.consult(cluster)).flatten();
        let number = |role| Some(answers?.get(outputs.position(role)?)?.as_ref().ok().and_then(|it| it.as_number()));
        let (weight, max) = (number(&Role::Weight), number(&Role::Max));
        let has_failed = weight == Some(None) || max == Some(None);
        let max = max.flatten().map(truncated);
        let by_room = room::replicas(cx, cluster).map(|(most, resource)| (most, Limit::Room(resource.clone())));
        let (cap, limit) = max.map(|max| (max, Limit::Max)).into_iter().chain(by_room).min_by_key(|it| it.0).unzip();
        Offer {
            weight: weight.map_or(Some(USUAL_WEIGHT), |weight| weight.map(thousandths)),
            max,
            cap: cap.unwrap_or(u32::MAX),
            limit,
            reluctance: self.reluctance(cluster).or(has_failed.then_some(Reluctance::Error)),
            published,
        }
    }

    fn reluctance(&self, cluster: ClusterId) -> Option<Reluctance> {
        let cx = self.cx;
        if cx.cache.unhealthy.contains(cluster) {
            Some(Reluctance::Down)
        } else if cx.is_unwell(cluster) || scores::missing(cx, cluster).next().is_some() {
            Some(Reluctance::Unwell)
        } else {
            (cx.pins.kept.contains(cluster) || taints::is_cordoned(cx, cluster)).then_some(Reluctance::Cordoned)
        }
    }

    /// Whether the cluster can be counted on to take more than so many. Where room rules that out, CEL isn't asked.
    pub fn takes_more_than(&self, cluster: ClusterId, replicas: u64) -> bool {
        let by_room = || room::replicas(self.cx, cluster).map_or(u64::MAX, |(most, _)| most.into());
        (self.cx.is_published(cluster) || by_room() > replicas) && self.dependable(cluster) > replicas
    }

    pub fn dependable(&self, cluster: ClusterId) -> u64 {
        self.offer(cluster).dependable().into()
    }

    /// `replicas.total`, or as many as the quota allows on this many clusters.
    pub fn total(&self, clusters: usize) -> u32 {
        self.cx.policy.outputs.replicas.map_or(0, |it| it.total.min(quota::most_replicas(self.cx, clusters).0))
    }

    /// How many replicas these clusters would be given.
    pub fn given_out(&self, clusters: &[ClusterId]) -> u32 {
        let total = self.total(clusters.len());
        let caps = clusters.iter().take_while(|_| total > 0).map(|&cluster| self.offer(cluster).cap);
        caps.fold(0, u32::saturating_add).min(total)
    }

    /// The cluster's answers bear on the selection.
    pub fn consult(&self, cluster: ClusterId) -> Option<&'a [Scalar]> {
        self.cx.consulted.inspect(|consulted| consulted.borrow_mut().set(cluster, true));
        self.answered.of(cluster)
    }

    /// Those of these clusters that are not published, and on which a value is known to fail.
    pub fn failing_values(&self, among: &Bits) -> Bits {
        if !self.cx.policy.outputs.has_values() {
            return Bits::default();
        }
        let mut failing = self.answered.failing_values().and(among);
        self.cx.placement().published.iter().for_each(|&cluster| failing.set(cluster, false));
        failing
    }
}

/// Casts saturate, and make 0 of what is negative.
fn thousandths(number: &serde_json::Number) -> u64 {
    let rounded = || (number.as_f64().unwrap_or(0.0) * 1000.0).round() as u64;
    number.as_u64().map_or_else(rounded, |whole| whole.saturating_mul(1000))
}

fn truncated(number: &serde_json::Number) -> u32 {
    number.as_f64().unwrap_or(0.0) as u32
}
