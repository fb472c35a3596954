//! Signs that a hub was restored from a backup without `status`, and has not caught up yet.

use api::text::{counted, some_of};
use api::{CLUSTERS_ANNOTATION, Kind, effective_spec};
use engine::{Key, Object};
use plan::World;

pub fn warnings(world: &World) -> Vec<String> {
    let (mut recorded, mut forgotten, mut empty) = (Vec::new(), Vec::new(), Vec::new());
    for object in world.list(Kind::PlacementDecision).chain(world.list(Kind::ManagedCluster)) {
        let metadata = object.metadata();
        let list = match object {
            Object::Decision(it) if it.status.is_some() => continue,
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
