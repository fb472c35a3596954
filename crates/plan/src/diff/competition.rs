//! The placements that compete for capacity, so that their clusters may depend on the order in which things happen.
//!
//! Room is free only once its holder's update is written. Whoever waits takes what is freed first, and then keeps it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use api::Kind;
use api::text::some_of;
use engine::cache::{Bits, Cache, ClusterId, PlacementId, Requests, Room};
use engine::moves::{Hold, HoldReason};
use engine::schedule::filters::{self, room};
use engine::schedule::{Context, Rejection, quota};
use engine::{Key, PlacementSummary};
use serde::Serialize;

use crate::forecast::Forecast;
use crate::words::MOST_NAMED;
use crate::world::World;

pub struct Competition {
    pub order: Order,
    pub placements: BTreeSet<Key>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Order {
    /// Even if the controller sees all the edits at once.
    Writes,
    Edits,
}

/// A placement takes or frees room on a cluster.
struct Transfer {
    placement: PlacementId,
    cluster: ClusterId,
    frees: bool,
}

impl Competition {
    pub fn find(world: &World, forecast: &Forecast) -> Option<Self> {
        let engine = &forecast.dry_run.engine;
        let (cache, rooms_before) = (engine.cache(), &forecast.rooms_before);
        let (transfers, fullest_rooms) = transfers(rooms_before, cache);
        let takers: BTreeSet<_> = transfers.iter().filter(|it| !it.frees).map(|it| it.placement).collect();
        let changed: Bits = transfers.iter().map(|it| it.cluster).collect();
        let namespace = |transfer: &Transfer| &cache.placements[transfer.placement].namespace;
        let changed_namespaces: BTreeSet<_> = transfers.iter().map(namespace).collect();

        // Room that changes hands is contested if it is too little for someone who could use it.
        let (mut seekers, mut contested, mut contested_quotas) = (Vec::new(), Bits::default(), BTreeSet::new());
        for (key, after) in &forecast.after {
            let cx = if after.problem().is_some() { engine.context(key) } else { engine.latest_context(key) };
            let Some(cx) = cx.filter(|cx| cx.policy.needs_room()) else { continue };
            if !takers.contains(&cx.id) && !wants_more(after) {
                continue;
            }
            let mut usable = Bits::default();
            for cluster in cx.candidates().and(&changed).iter().filter(|&it| could_take(&cx, it, &rooms_before[&it])) {
                usable.set(cluster, true);
                if room::lack(&cx, cluster, &fullest_rooms[&cluster]).is_some() {
                    contested.set(cluster, true);
                }
            }
            if changed_namespaces.contains(&key.namespace) && quota::exhausted(&cx, after.staying().count()).is_some() {
                contested_quotas.insert(&key.namespace);
            }
            seekers.push((key, usable));
        }
        seekers.retain(|(key, usable)| usable.meets(&contested) || contested_quotas.contains(&key.namespace));

        let is_contested = |it: &&Transfer| contested.contains(it.cluster) || contested_quotas.contains(namespace(it));
        let releases = transfers.iter().filter(|it| it.frees).filter(is_contested).count();
        let edits = world.edits().filter(|(kind, ..)| *kind != Kind::PlacementDecision).count();
        let order = match (seekers.len(), releases) {
            (2.., 1..) | (1, 2..) => Order::Writes,
            (2.., 0) if edits > 1 => Order::Edits,
            _ => return None,
        };
        Some(Self { order, placements: seekers.into_iter().map(|(key, _)| key.clone()).collect() })
    }
}

impl fmt::Display for Competition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let events = match self.order {
            Order::Writes => "the controller's writes land",
            Order::Edits => "the edits are applied",
        };
        let names = some_of(&self.placements, MOST_NAMED);
        write!(f, "these compete for capacity, so their clusters may depend on the order in which {events}: {names}")
    }
}

/// Also returns each cluster's room as it would be with all taken and nothing freed.
fn transfers(rooms_before: &BTreeMap<ClusterId, Room>, cache: &Cache) -> (Vec<Transfer>, BTreeMap<ClusterId, Room>) {
    let (mut transfers, mut fullest_rooms) = (Vec::new(), BTreeMap::new());
    for (&cluster, before) in rooms_before {
        let after = if cache.present.contains(cluster) { &cache.info(cluster).room } else { &Room::default() };
        for (placement, _) in before.allocations().filter(|(id, held)| !holds(after, *id, &held.requests)) {
            transfers.push(Transfer { placement, cluster, frees: true });
        }
        let fullest = fullest_rooms.entry(cluster).or_insert(before.clone());
        for (placement, held) in after.allocations().filter(|(id, held)| !holds(before, *id, &held.requests)) {
            transfers.push(Transfer { placement, cluster, frees: false });
            fullest.insert(placement, held.clone());
        }
    }
    (transfers, fullest_rooms)
}

fn holds(room: &Room, placement: PlacementId, requests: &Requests) -> bool {
    room.allocation(placement).is_some_and(|allocation| allocation.requests.covers(requests))
}

/// Whether it would take more room than it has in the end, were there any.
fn wants_more(after: &PlacementSummary) -> bool {
    let awaits_room = |hold: &Hold| matches!(hold.reason, HoldReason::RequestsNotGranted | HoldReason::DrainBlocked);
    after.ours
        && (after.layout.replicas().unwrap_or(0) < after.wanted_replicas
            || after.wanted.is_none_or(|wanted| after.staying().count() < wanted)
            || after.holds.iter().any(awaits_room))
}

/// Whether the placement needs room on the cluster that it didn't have, and only other placements could keep it out.
fn could_take(cx: &Context, cluster: ClusterId, before: &Room) -> bool {
    (cx.each.is_some() || cx.requests.is_some_and(|requests| !holds(before, cx.id, requests)))
        && filters::check(cx, cluster).as_ref().is_none_or(Rejection::is_others_doing)
}

#[cfg(test)]
mod tests {
    use api::input::{Document, Loader};
    use engine::Settings;
    use jiff::Timestamp;
    use serde_json::json;

    use super::*;

    /// Clusters are `name=cpu`. Placements are `name=numberOfClusters`, and each requests one CPU.
    fn documents(clusters: &str, placements: &str) -> Vec<Document> {
        let object = |kind: Kind, name: &str, spec, status| {
            let (version, kind) = (kind.api_version(), kind.name());
            json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec, "status": status})
        };
        let mut text = String::new();
        for (name, cpu) in clusters.split(' ').filter_map(|word| word.split_once('=')) {
            let (spec, status) = (json!({"hubAcceptsClient": true}), json!({"allocatable": {"cpu": cpu}}));
            text += &object(Kind::ManagedCluster, name, spec, status).to_string();
        }
        for (name, number) in placements.split(' ').filter_map(|word| word.split_once('=')) {
            let spec = json!({"numberOfClusters": number.parse::<u8>().unwrap(), "resourceRequests": {"cpu": "1"}});
            text += &object(Kind::Placement, name, spec, json!({})).to_string();
        }
        let mut loader = Loader::new("app");
        loader.load("test", Ok(text.as_bytes()));
        loader.finish().unwrap().documents
    }

    #[track_caller]
    fn check(tenants: &str, before: (&str, &str), after: (&str, &str), expected: &str) {
        let (settings, now) =
            (Settings { tenants: tenants.parse().unwrap(), ..Settings::default() }, Timestamp::UNIX_EPOCH);
        let mut world = World::of_files(documents(before.0, before.1), now);
        world.bind_everything().unwrap();
        let mut world = world.outcome(settings.clone(), now).unwrap();
        world.replace(documents(after.0, after.1), now);
        world.bind_everything().unwrap();
        let found = Competition::find(&world, &Forecast::new(&world, &settings, now).unwrap());
        let found = found.map(|it| format!("{} {}", json!(it.order).as_str().unwrap(), some_of(it.placements, 9)));
        assert_eq!(found.unwrap_or_default(), expected);
    }

    #[test]
    fn those_that_lose_their_clusters_compete_only_if_the_rest_are_too_full() {
        check("", ("a=1 b=1", "p=1 q=1"), ("c=2", "p=1 q=1"), "");
        check("", ("a=1 b=1", "p=1 q=1"), ("c=1", "p=1 q=1"), "edits app/p, app/q");
    }

    #[test]
    fn one_that_waits_alone_is_named_only_if_room_is_freed_in_several_places() {
        check("", ("a=1 b=1", "p=1 q=1 w=1"), ("a=1 b=1", "p=0 q=1 w=1"), "");
        check("", ("a=1 b=1", "p=1 q=1 w=1"), ("a=1 b=1", "p=0 q=0 w=1"), "writes app/w");
    }

    #[test]
    fn a_quota_is_room_too() {
        check("", ("a=9", "p=1 v=1 w=1"), ("a=9", "p=0 v=1 w=1"), "");
        check("app: {quota: {cpu: 1}}", ("a=9", "p=1 v=1 w=1"), ("a=9", "p=0 v=1 w=1"), "writes app/v, app/w");
        check("app: {quota: {cpu: 1}}", ("a=9", "p=1 w=1"), ("b=9", "p=1 w=1"), "writes app/p, app/w");
    }
}
