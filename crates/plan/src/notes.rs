//! Signs that the objects behind a forecast are not all that they should be.

use std::collections::BTreeSet;

use api::text::{counted, some_of};
use api::{CLUSTERS_ANNOTATION, Kind, effective_spec};
use engine::cache::Name;
use engine::schedule::Context;
use engine::schedule::filters::taints;
use engine::{Engine, Key, Object};

use crate::forecast::{Forecast, matching_candidates};
use crate::world::World;

/// Signs that a hub was restored from a backup without `status`, and has not caught up yet.
pub fn restored(world: &World) -> Vec<String> {
    let (mut recorded, mut forgotten, mut empty) = (Vec::new(), Vec::new(), Vec::new());
    for object in world.list(Kind::PlacementDecision).chain(world.list(Kind::ManagedCluster)) {
        let metadata = object.metadata();
        let list = match object {
            Object::Decision(it) if it.status.is_some() || it.original().is_some() => continue,
            Object::Decision(_) if metadata.annotations.contains_key(CLUSTERS_ANNOTATION) => &mut recorded,
            Object::Decision(_) => &mut forgotten,
            Object::Cluster(it, _) if it.status.allocatable.is_empty() => &mut empty,
            _ => continue,
        };
        list.push(Key::of(metadata).to_string());
    }
    if !world.placements().any(|it| effective_spec(it).is_ok_and(|spec| !spec.resource_requests.is_empty())) {
        empty.clear();
    }
    let lists = [
        (recorded, "no status on", "decision", "the recorded clusters count as published"),
        (forgotten, "no status or record on", "decision", "clusters are chosen afresh, and workloads may move"),
        (empty, "no resources reported by", "cluster", "a placement with requests can't gain one of those"),
    ];
    let found = lists.into_iter().filter(|(names, ..)| !names.is_empty());
    found
        .map(|(names, what, noun, so)| format!("{what} {} ({}): {so}", counted(names.len(), noun), some_of(names, 3)))
        .collect()
}

/// The clusters in decisions that have no availability condition, by name.
pub fn unmonitored_clusters(engine: &Engine) -> Vec<Name> {
    BTreeSet::from_iter(engine.cache().unmonitored().cloned()).into_iter().collect()
}

/// What bears on any forecast for this fleet.
pub fn of_fleet(world: &World, forecast: &Forecast, is_a_hub: bool) -> impl Iterator<Item = String> {
    let engine = &forecast.dry_run.engine;
    let brake = "the outage brake is on, so silent clusters stay in their decisions for longer";
    let of_status = if is_a_hub { unmonitored(engine) } else { clusters_without_status(world, forecast) };
    of_status.into_iter().chain(engine.outage_brake().then(|| brake.into()))
}

fn unmonitored(engine: &Engine) -> Option<String> {
    let names = unmonitored_clusters(engine);
    let (count, some) = (counted(names.len(), "cluster"), some_of(&names, 3));
    (!names.is_empty()).then(|| format!("nothing monitors {count} in use ({some}), so no failover would follow a loss"))
}

/// Clusters in a repository have no status, and so no room for anything.
///
/// Names the unsatisfied placements that request resources, and could use a cluster that reports none.
fn clusters_without_status(world: &World, forecast: &Forecast) -> Option<String> {
    let silent = world.list(Kind::ManagedCluster).filter_map(|object| match object {
        Object::Cluster(it, _) if it.status.allocatable.is_empty() => Some(it.metadata.name.as_str()),
        _ => None,
    });
    let silent: BTreeSet<_> = silent.collect();
    let is_starved = |cx: Context| {
        cx.policy.requested().next().is_some()
            && matching_candidates(&cx)
                .iter()
                .any(|cluster| silent.contains(&**cx.cache.name(cluster)) && taints::blocking(&cx, cluster).is_none())
    };
    let starved = forecast.after.iter().filter(|(key, after)| {
        after.report.as_ref().is_some_and(|report| !report.is_satisfied() && report.problem.is_none())
            && forecast.dry_run.engine.context(key).is_some_and(is_starved)
    });
    let starved: Vec<_> = starved.map(|(key, _)| key.to_string()).collect();
    (!starved.is_empty()).then(|| {
        format!(
            "clusters without status.allocatable in the files have no capacity for {} ({}); add --live to use the hub's status",
            counted(starved.len(), "placement"),
            some_of(&starved, 3)
        )
    })
}
