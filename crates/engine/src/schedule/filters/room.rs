//! A cluster must have room for the placement's requests, and none of its exclusive keys in use.

use api::Amount;

use super::{Filter, Rejected, Rejection, collect, scores, taints};
use crate::cache::{self, Bits, ClusterId, Name, Requests, Reservation, Tenure};
use crate::policy::Policy;
use crate::schedule::Context;

pub struct Room;

impl Filter for Room {
    fn name(&self) -> &'static str {
        "Room"
    }

    fn applies(&self, policy: &Policy) -> bool {
        policy.requests.is_some()
    }

    fn favours_published(&self, _: &Context, _: ClusterId) -> bool {
        true
    }

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection> {
        if !cx.regrant && cx.is_published(cluster) {
            return None;
        }
        lack(cx, cluster, &cx.cache.info(cluster).room)
    }

    /// Where the placement has no part and nothing is reserved, the stock decides, in the order of [`lack`].
    fn check_all(&self, cx: &Context, clusters: &Bits) -> Rejected {
        let Some(requests) = cx.requests else { return Rejected::new() };
        let (placement, reserved) = (cx.placement(), cx.cache.reservation.iter().map(|it| &it.cluster));
        let special = placement.published.iter().chain(&placement.held).chain(reserved).copied().collect();
        let mut rejected = collect(&clusters.and(&special), |cluster| self.check(cx, cluster));
        let mut left = clusters.clone();
        left.subtract(&special);
        let mut reject = |rejection: Rejection, found: &dyn Fn(&Bits) -> Bits| {
            let found = found(&left);
            if !found.is_empty() {
                left.subtract(&found);
                rejected.entry(rejection).or_default().add(&found);
            }
        };
        for (resource, &amount) in requests.resources() {
            let stock = cx.cache.stocks(resource);
            let too_small = |left: &Bits| left.those(|cluster| stock(cluster).allocatable < amount);
            reject(Rejection::TooSmall { resource: resource.clone() }, &too_small);
        }
        for key in &requests.keys {
            let taken = |left: &Bits| left.those(|cluster| cx.cache.info(cluster).room.key_holders(key) > 0);
            reject(Rejection::KeyTaken { key: key.clone() }, &taken);
        }
        for (resource, &amount) in requests.resources() {
            let stock = cx.cache.stocks(resource);
            let lacking = |left: &Bits| left.those(|cluster| stock(cluster).free < amount);
            reject(Rejection::Lacks { resource: resource.clone() }, &lacking);
        }
        rejected
    }
}

/// What others would give back, of each resource and each key that the placement requests, in their order.
#[derive(Default)]
pub struct Relief {
    resources: Vec<Amount>,
    keys: Vec<usize>,
}

impl Relief {
    pub fn add(&mut self, cx: &Context, held: &Requests) {
        self.count(cx, held, Amount::saturating_add, usize::saturating_add);
    }

    pub fn subtract(&mut self, cx: &Context, held: &Requests) {
        self.count(cx, held, Amount::saturating_sub, usize::saturating_sub);
    }

    fn count(
        &mut self,
        cx: &Context,
        held: &Requests,
        of_amounts: impl Fn(Amount, Amount) -> Amount,
        of_holders: impl Fn(usize, usize) -> usize,
    ) {
        let Some(requests) = cx.requests else { return };
        self.resources.resize(requests.resources().len(), Amount::ZERO);
        self.keys.resize(requests.keys.len(), 0);
        for (sum, resource) in self.resources.iter_mut().zip(requests.resources().keys()) {
            *sum = of_amounts(*sum, held.amount(resource));
        }
        for (holders, key) in self.keys.iter_mut().zip(&requests.keys) {
            *holders = of_holders(*holders, held.keys.contains(key).into());
        }
    }
}

/// What the placement would lack on the cluster, were these the allocations on it. Its own doesn't count.
pub fn lack(cx: &Context, cluster: ClusterId, room: &cache::Room) -> Option<Rejection> {
    lack_despite(cx, cluster, room, &Relief::default())
}

pub fn lack_despite(cx: &Context, cluster: ClusterId, room: &cache::Room, relief: &Relief) -> Option<Rejection> {
    let requests = cx.requests?;
    let mut lacking = None;
    for (index, (resource, &amount)) in requests.resources().iter().enumerate() {
        let allocatable = cx.cache.allocatable(cluster, resource);
        if allocatable < amount {
            return Some(Rejection::TooSmall { resource: resource.clone() });
        }
        let given_back = relief.resources.get(index).copied().unwrap_or_default();
        let used = room.used_by_others(cx.id, resource).saturating_sub(given_back);
        lacking = lacking.or((allocatable.saturating_sub(used) < amount).then_some(resource));
    }
    let own = |key: &str| room.allocation(cx.id).is_some_and(|allocation| allocation.requests.keys.contains(key));
    let is_taken = |&(index, key): &(usize, &Name)| {
        room.key_holders(key) > usize::from(own(key)) + relief.keys.get(index).copied().unwrap_or(0)
    };
    if let Some((_, key)) = requests.keys.iter().enumerate().find(is_taken) {
        return Some(Rejection::KeyTaken { key: key.clone() });
    }
    let reserved = || Some(Rejection::Reserved { resource: reserved_for_another(cx, cluster, room)?.clone() });
    lacking.map(|resource| Rejection::Lacks { resource: resource.clone() }).or_else(reserved)
}

/// How many replicas the cluster has room for beside the placement's own requests, and the resource that sets that.
pub fn replicas<'a>(cx: &Context<'a>, cluster: ClusterId) -> Option<(u32, &'a Name)> {
    let (each, room) = (cx.each?, &cx.cache.info(cluster).room);
    let has = cx.placement().share(cluster).unwrap_or(0);
    let reserved = reservation_ahead(cx, cluster).filter(|_| !replaces_a_lost_cluster(cx));
    let most = each.resources().iter().map(|(resource, &amount)| {
        let own = cx.requests.map(|requests| requests.amount(resource)).unwrap_or_default();
        let fitting = free(cx, cluster, resource).saturating_sub(own).holds(amount);
        let fitting = u32::try_from(fitting).unwrap_or(u32::MAX);
        let is_reserved = reserved.is_some_and(|it| it.requests.resources().contains_key(resource))
            || (fitting > has && awaits_a_preemptor(cx, room, resource));
        let fitting = if is_reserved { fitting.min(has) } else { fitting };
        (if cx.regrant { fitting } else { fitting.max(has) }, resource)
    });
    most.min()
}

/// A preemptor reserves only its own requests, and its replicas come before this placement's.
fn awaits_a_preemptor(cx: &Context, room: &cache::Room, resource: &str) -> bool {
    room.allocations().any(|(holder, allocation)| {
        allocation.tenure == Tenure::Reserved
            && allocation.requests.resources().contains_key(resource)
            && cx.cache.placements[holder].order() < cx.placement().order()
    })
}

fn reservation_ahead<'a>(cx: &Context<'a>, cluster: ClusterId) -> Option<&'a Reservation> {
    let is_ahead = |it: &&Reservation| cx.cache.placements[it.placement].order() < cx.placement().order();
    cx.cache.reservation.as_ref().filter(|reservation| reservation.cluster == cluster).filter(is_ahead)
}

/// The cluster's `allocatable`, less what other placements hold.
pub fn free(cx: &Context, cluster: ClusterId, resource: &str) -> Amount {
    let is_held = cx.placement().held.binary_search(&cluster).is_ok();
    let own = is_held.then(|| cx.cache.info(cluster).room.allocation(cx.id)).flatten();
    cx.cache.stocks(resource)(cluster).free.saturating_add(own.map_or(Amount::ZERO, |it| it.requests.amount(resource)))
}

/// A resource that the placement would be granted on the cluster, and that is reserved for one ahead of it.
fn reserved_for_another<'a>(cx: &Context<'a>, cluster: ClusterId, room: &cache::Room) -> Option<&'a Name> {
    let reservation = reservation_ahead(cx, cluster)?;
    let (requests, own) = (cx.requests?, room.allocation(cx.id));
    let is_new = |resource: &&Name| {
        requests.amount(resource) > own.map(|allocation| allocation.requests.amount(resource)).unwrap_or_default()
    };
    let resource = reservation.requests.resources().keys().find(is_new)?;
    (own.is_some() || !replaces_a_lost_cluster(cx)).then_some(resource)
}

fn replaces_a_lost_cluster(cx: &Context) -> bool {
    let is_lost = |&cluster: &ClusterId| {
        !cx.is_candidate(cluster)
            || taints::blocking(cx, cluster).is_some()
            || scores::missing(cx, cluster).next().is_some()
    };
    cx.just_lost || cx.placement().selected().iter().any(is_lost)
}
