//! A cluster must have room for the placement's requests, and none of its exclusive keys in use.

use super::{Filter, Rejection};
use crate::api::Amount;
use crate::fleet::{self, ClusterId};
use crate::policy::Policy;
use crate::schedule::Context;

pub struct Room;

impl Filter for Room {
    fn name(&self) -> &'static str {
        "Room"
    }

    fn applies(&self, policy: &Policy) -> bool {
        policy.grant.is_some()
    }

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection> {
        if !cx.regrant && cx.is_published(cluster) {
            return None;
        }
        lack(cx, cluster, &cx.fleet.slot(cluster).room)
    }
}

/// What the placement would lack on the cluster, were these the holds on it. Its own hold doesn't count.
pub fn lack(cx: &Context, cluster: ClusterId, room: &fleet::Room) -> Option<Rejection> {
    let grant = cx.policy.grant.as_ref()?;
    let own = |key: &str| room.hold(cx.id).is_some_and(|hold| hold.grant.keys.contains(key));
    if let Some(key) = grant.keys.iter().find(|key| room.key_holders(key) > usize::from(own(key))) {
        return Some(Rejection::KeyTaken { key: key.clone() });
    }
    let (resource, _) =
        grant.requests().iter().find(|(resource, amount)| free(cx, cluster, room, resource) < **amount)?;
    Some(Rejection::Lacks { resource: resource.clone() })
}

/// The cluster's `allocatable`, less what other placements hold.
pub fn free(cx: &Context, cluster: ClusterId, room: &fleet::Room, resource: &str) -> Amount {
    let allocatable = cx.fleet.cluster(cluster).and_then(|cluster| cluster.allocatable.get(resource).copied());
    let own = room.hold(cx.id).map_or(Amount::ZERO, |hold| hold.grant.request(resource));
    allocatable.unwrap_or(Amount::ZERO).saturating_sub(room.used(resource).saturating_sub(own))
}
