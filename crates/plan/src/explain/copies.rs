//! Whether each published cluster's copy runs, by the consumers' reports.

use api::{Health, time};
use engine::cache::{ClusterId, Copies};
use engine::lints::Audience;
use engine::schedule::Context;
use serde::{Deserialize, Serialize};

use crate::words::safe;

#[derive(Debug, Serialize, Deserialize)]
pub struct CopyStatus {
    pub cluster: String,
    pub ready: bool,
    /// Why not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
}

/// By cluster. Empty if nothing reports on the placement.
pub fn describe(cx: &Context, audience: Audience) -> Vec<CopyStatus> {
    let copies = cx.cache.copies(cx.placement());
    let status = |&cluster: &ClusterId| CopyStatus {
        cluster: safe(cx.cache.name(cluster)),
        ready: copies.is_ready(cluster),
        reasons: reasons(cx, &copies, cluster, audience),
    };
    let mut all: Vec<_> = cx.placement().published.iter().filter(|_| copies.has_consumers()).map(status).collect();
    all.sort_by(|a, b| a.cluster.cmp(&b.cluster));
    all
}

fn reasons(cx: &Context, copies: &Copies, cluster: ClusterId, audience: Audience) -> Vec<String> {
    let by_consumers = copies.unready(cluster).map(|(consumer, health)| {
        let state = match health {
            None => "no report".into(),
            Some(Health::Degraded(Some(since))) => format!("degraded since {}", time::format(since)),
            Some(Health::BeingDeleted) => "being deleted".into(),
            Some(_) => "not ready".into(),
        };
        // The consumer may be in Argo CD's namespace.
        if audience == Audience::Tenant { state } else { safe(&format!("{state} ({consumer})")) }
    });
    let by_taint = cx.cache.unhealthy.contains(cluster).then(|| "the cluster is unreachable or unavailable".into());
    by_taint.into_iter().chain(by_consumers).collect()
}
