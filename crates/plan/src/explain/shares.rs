//! How the replicas are divided, and the values that each cluster gets.

use std::collections::BTreeMap;

use engine::Inspection;
use engine::publish::describe_failures;
use engine::schedule::capacity::{Limit, Reluctance};
use engine::schedule::quota;
use engine::schedule::shares::{Portion, sum};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::words::safe;

#[derive(Debug, Serialize, Deserialize)]
pub struct Replicas {
    pub total: u32,
    /// How many of them the selected clusters take.
    pub scheduled: u32,
    /// The quota that lowers the total.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota: Option<String>,
}

/// What one entry's `reason` says, and why.
#[derive(Debug, Serialize, Deserialize)]
pub struct Share {
    pub cluster: String,
    /// Absent on an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<u32>,
    /// The most replicas that it can take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cap: Option<u32>,
    /// What sets that, and what else bears on its share.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<u32>,
    /// Each as JSON text.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, String>,
    pub leaving: bool,
}

pub fn replicas(inspection: &Inspection) -> Option<Replicas> {
    let Inspection { cx, result, portions, .. } = inspection;
    let total = result.as_ref().and(cx.policy.outputs.replicas)?.total;
    let (most, resource) = quota::most_replicas(cx, portions.len());
    let quota =
        resource.filter(|_| most < total).map(|resource| format!("the quota of {} allows {most}", safe(resource)));
    Some(Replicas { total, scheduled: sum(portions.iter().map(|it| it.replicas - it.on_top)), quota })
}

fn notes(Portion { offer, is_overflow, on_top, .. }: &Portion) -> Vec<String> {
    let limit = offer.limit.as_ref().map(|limit| match limit {
        Limit::Max => "max".into(),
        Limit::Room(resource) => format!("free {}", safe(resource)),
        Limit::Unfit => "only kept by a hold".into(),
    });
    let reluctance = offer.reluctance.map(|reluctance| match reluctance {
        Reluctance::Error => "gets more only if no other can: an error".into(),
        Reluctance::Cordoned => "keeps its share: cordoned or held".into(),
        Reluctance::Unwell | Reluctance::Down => "keeps its share: unhealthy".into(),
    });
    let on_top = (*on_top > 0).then(|| format!("{on_top} stay until others take them over"));
    [limit, reluctance, is_overflow.then(|| "overflow".into()), on_top].into_iter().flatten().collect()
}

/// The largest share first.
pub fn describe(Inspection { cx, result, portions, .. }: &Inspection) -> Vec<Share> {
    let portions: HashMap<_, _> = portions.iter().map(|it| (cx.cache.name(it.cluster), it)).collect();
    let shares = result.iter().flat_map(|(_, layout)| layout.entries()).filter_map(|entry| {
        let (reason, portion) = (entry.reason.as_ref()?, portions.get(&entry.cluster));
        Some(Share {
            cluster: safe(&entry.cluster),
            weight: portion.and_then(|portion| portion.offer.weight).map(|thousandths| thousandths as f64 / 1000.0),
            max: portion.and_then(|portion| portion.offer.max),
            cap: portion.and_then(|it| it.offer.limit.as_ref().map(|_| it.offer.cap)),
            notes: portion.map(|it| notes(it)).unwrap_or_default(),
            replicas: reason.replicas,
            values: reason.values().iter().map(|(name, value)| (safe(name), safe(value.get()))).collect(),
            leaving: reason.leaving,
        })
    });
    let mut shares: Vec<_> = shares.collect();
    shares.sort_by_key(|share| (share.leaving, std::cmp::Reverse(share.replicas)));
    shares
}

pub fn hints(Inspection { cx, account, .. }: &Inspection) -> Vec<String> {
    describe_failures(cx, account.failures.iter())
}
