//! Clusters in a repository have no status, and so no room for anything.

use std::collections::BTreeSet;

use api::Kind;
use api::text::{counted, some_of};
use engine::Object;
use engine::schedule::Context;
use engine::schedule::filters::taints;
use plan::World;

use super::Forecast;

/// Names the unsatisfied placements that request resources, and could use a cluster that reports none.
pub fn note(world: &World, forecast: &Forecast) -> Option<String> {
    let silent = world.list(Kind::ManagedCluster).filter_map(|object| match object {
        Object::Cluster(it, _) if it.status.allocatable.is_empty() => Some(it.metadata.name.as_str()),
        _ => None,
    });
    let silent: BTreeSet<_> = silent.collect();
    let is_starved = |cx: Context| {
        let predicates = &cx.policy.predicates;
        cx.policy.requests.as_ref().is_some_and(|requests| !requests.resources().is_empty())
            && cx.candidates().iter().any(|cluster| {
                silent.contains(&**cx.cache.name(cluster))
                    && taints::blocking(&cx, cluster).is_none()
                    && (predicates.is_empty() || predicates.iter().any(|it| it.holds_for(cx.cache, cluster)))
            })
    };
    let starved = forecast.after.iter().filter(|(key, after)| {
        after.report.as_ref().is_some_and(|report| !report.is_satisfied() && report.problem.is_none())
            && forecast.dry_run.engine.context(key).is_some_and(is_starved)
    });
    let starved: Vec<_> = starved.map(|(key, _)| key.to_string()).collect();
    (!starved.is_empty()).then(|| {
        format!(
            "clusters without status.allocatable in the files have no room for {} ({}); add --live to use the hub's status",
            counted(starved.len(), "placement"),
            some_of(&starved, 3)
        )
    })
}
