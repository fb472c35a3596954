//! How the replicas are divided, and the values that each cluster gets.

use std::collections::BTreeMap;

use engine::Inspection;
use engine::publish::describe_failures;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::words::safe;

#[derive(Debug, Serialize, Deserialize)]
pub struct Replicas {
    pub total: u32,
    /// How many of them the selected clusters take.
    pub scheduled: u32,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<u32>,
    /// Each as JSON text.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, String>,
    pub leaving: bool,
}

pub fn replicas(inspection: &Inspection) -> Option<Replicas> {
    let (_, layout) = inspection.result.as_ref()?;
    let total = inspection.cx.policy.outputs.replicas?.total;
    Some(Replicas { total, scheduled: layout.replicas().unwrap_or(0) })
}

/// The largest share first.
pub fn describe(Inspection { cx, result, account, .. }: &Inspection) -> Vec<Share> {
    let portions: HashMap<_, _> = account.portions.iter().map(|it| (cx.cache.name(it.cluster), it)).collect();
    let shares = result.iter().flat_map(|(_, layout)| layout.entries()).filter_map(|entry| {
        let (reason, portion) = (entry.reason.as_ref()?, portions.get(&entry.cluster));
        Some(Share {
            cluster: safe(&entry.cluster),
            weight: portion.and_then(|portion| portion.weight).map(|thousandths| thousandths as f64 / 1000.0),
            max: portion.and_then(|portion| portion.max),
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
