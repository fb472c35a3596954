//! How many clusters and replicas the namespace's quota lets a placement have, and whom it can preempt to have more.

use std::cmp::Reverse;
use std::sync::Arc;

use api::Amount;
use foldhash::HashSet;

use super::{Context, Nomination};
use crate::cache::{Charge, ClusterId, Name, PlacementId, Requests, Tenure};

/// The most clusters that it may select, if a quota bounds them. That is never fewer than it has, on the same terms.
pub fn most_selected(cx: &Context) -> Option<usize> {
    most_selected_beside(cx, |resource| held_by_others(cx, resource))
}

pub fn allows(cx: &Context, selected: usize) -> bool {
    most_selected(cx).is_none_or(|most| selected <= most)
}

/// [`most_selected`] for the selected and the leaving clusters together.
pub fn most_published(cx: &Context) -> Option<usize> {
    let affordable = affordable(cx, |resource| held_by_others(cx, resource));
    affordable.map(|(resource, count)| count.max(entitlement(cx, resource, cx.placement().published.len()))).min()
}

/// The resource whose quota keeps a placement that has this many clusters from one more that it wants.
pub fn exhausted<'a>(cx: &Context<'a>, selected: usize) -> Option<&'a Name> {
    let mut affordable = affordable(cx, |resource| held_by_others(cx, resource));
    let (resource, _) = affordable.find(|&(_, count)| count <= selected + cx.placement().leaving.len())?;
    cx.number.is_none_or(|number| selected < number).then_some(resource)
}

fn most_selected_beside(cx: &Context, others: impl Fn(&str) -> Amount) -> Option<usize> {
    let placement = cx.placement();
    let most = |(resource, count): (&Name, usize)| {
        count.saturating_sub(placement.leaving.len()).max(entitlement(cx, resource, placement.selected().len()))
    };
    affordable(cx, others).map(most).min()
}

/// For each requested resource that has a quota, on how many clusters what `others` leave of it would do.
fn affordable<'a>(cx: &Context<'a>, others: impl Fn(&str) -> Amount) -> impl Iterator<Item = (&'a Name, usize)> {
    let terms = cx.policy.quota.as_ref().zip(cx.requests).into_iter();
    let limited = terms.flat_map(|(quota, requests)| {
        requests.resources().iter().filter_map(|(resource, request)| Some((resource, request, quota.get(resource)?)))
    });
    let cx = *cx;
    limited.map(move |(resource, request, quota)| {
        let for_replicas = amount(cx.each, resource).times(cx.placement().all_replicas());
        let left = quota.saturating_sub(others(resource)).saturating_sub(for_replicas).max(Amount::ZERO);
        (resource, usize::try_from(left.nanos() / request.nanos()).unwrap_or(usize::MAX))
    })
}

/// Whatever the quota is now, a placement may keep or replace its clusters unless it asks for more of the resource.
fn entitlement(cx: &Context, resource: &str, clusters: usize) -> usize {
    if is_raised(cx, resource) { 0 } else { clusters + cx.placement().replacing }
}

fn amount(terms: Option<&Arc<Requests>>, resource: &str) -> Amount {
    terms.map(|terms| terms.amount(resource)).unwrap_or_default()
}

fn is_raised(cx: &Context, resource: &str) -> bool {
    [(cx.requests, cx.granted), (cx.each, cx.granted_each)]
        .into_iter()
        .any(|(new, old)| amount(new, resource) > amount(old, resource))
}

/// How many replicas it may give to this many clusters, and the resource whose quota sets that. What it keeps for a
/// move counts against growth, but it may always have as many as it has.
pub fn most_replicas<'a>(cx: &Context<'a>, selected: usize) -> (u32, Option<&'a Name>) {
    let placement = cx.placement();
    let on_top = placement.all_replicas() - u64::from(placement.replicas);
    let most = limited_for_replicas(cx).map(|(resource, each, left)| {
        let for_clusters = amount(cx.requests, resource).times((selected + placement.leaving.len()) as u64);
        let fitting = left.saturating_sub(for_clusters).holds(each);
        let most = match is_raised(cx, resource) {
            true => fitting,
            false => fitting
                .saturating_sub(on_top)
                .max(u64::from(placement.replicas) + u64::from(placement.replacing_replicas)),
        };
        (u32::try_from(most).unwrap_or(u32::MAX), Some(resource))
    });
    most.min().unwrap_or((u32::MAX, None))
}

/// How many replicas this many clusters may have, leaving ones and what is on top of the total included.
pub fn most_published_replicas(cx: &Context, published: usize) -> u64 {
    let placement = cx.placement();
    let most = limited_for_replicas(cx).map(|(resource, each, left)| {
        let for_clusters = |count: usize| amount(cx.requests, resource).times(count as u64);
        let own = for_clusters(placement.published.len() + placement.replacing)
            .saturating_add(each.times(placement.all_replicas() + u64::from(placement.replacing_replicas)));
        let budget = if is_raised(cx, resource) { left } else { left.max(own) };
        budget.saturating_sub(for_clusters(published)).holds(each)
    });
    most.min().unwrap_or(u64::MAX)
}

/// Each resource that a replica needs and that has a quota: how much it needs, and what the others leave.
fn limited_for_replicas<'a>(cx: &Context<'a>) -> impl Iterator<Item = (&'a Name, Amount, Amount)> {
    cx.each.into_iter().flat_map(|each| each.resources()).filter_map(|(resource, &each)| {
        Some((resource, each, cx.policy.quota.as_ref()?.get(resource)?.saturating_sub(held_by_others(cx, resource))))
    })
}

fn held_by_others(cx: &Context, resource: &str) -> Amount {
    let placement = cx.placement();
    let all = cx.cache.tenant(&placement.namespace).map_or(Amount::ZERO, |tenant| tenant.charge.of(resource));
    all.saturating_sub(placement.charge.of(resource))
}

/// One cluster of another placement.
type Holding = ((PlacementId, ClusterId), Arc<Requests>);

/// What the others in the namespace hold once the victims have gone, beside so many clusters of the preemptor's.
pub struct Remainder {
    held: Charge,
    clusters: usize,
}

impl Remainder {
    /// Takes a victim's cluster back in, if the quota has free capacity for it.
    pub fn readmit(&mut self, cx: &Context, victim: PlacementId, requests: &Requests) -> bool {
        if cx.cache.placements[victim].namespace != cx.placement().namespace {
            return true;
        }
        self.held.add(requests.resources());
        let fits = most_selected_beside(cx, |resource| self.held.of(resource)).is_none_or(|it| self.clusters <= it);
        if !fits {
            self.held.subtract(requests.resources());
        }
        fits
    }
}

/// Adds the victims that the quota calls for, and drops the nominations for which there are not enough.
pub fn make_room(cx: &Context, selected: usize, nominations: &mut Vec<Nomination>) -> Remainder {
    let (mut held, evictable) = lasting_holdings(cx);
    let spare = |held: &Charge| {
        most_selected_beside(cx, |resource| held.of(resource)).map_or(usize::MAX, |most| most.saturating_sub(selected))
    };
    evictable.iter().for_each(|(_, requests)| held.subtract(requests.resources()));
    nominations.truncate(spare(&held));

    // Those that go for lack of room free some of the quota too. Of the others, as many stay as can.
    let going: HashSet<_> = nominations.iter().flat_map(Nomination::evictions).collect();
    for (holding, requests) in evictable.into_iter().filter(|(holding, _)| !going.contains(holding)) {
        held.add(requests.resources());
        if let Some(first_over) = nominations.get_mut(spare(&held)) {
            held.subtract(requests.resources());
            first_over.quota_victims.push(holding);
        }
    }
    Remainder { held, clusters: selected + nominations.len() }
}

/// What the others in the namespace hold once their updates are written, and the part of it that has a lower priority,
/// in the order in which it is spared.
fn lasting_holdings(cx: &Context) -> (Charge, Vec<Holding>) {
    let (cache, preemptor, mut evictable) = (cx.cache, cx.placement(), Vec::new());
    let Some(tenant) = cache.tenant(&preemptor.namespace) else { return Default::default() };
    let mut held = tenant.charge.clone();
    held.subtract(preemptor.charge.amounts());
    for &holder in tenant.holders.iter().filter(|&&holder| holder != cx.id && cache.placements[holder].evictable) {
        for (cluster, allocation) in cache.allocations_of(holder) {
            held.subtract(allocation.requests.resources());
            if allocation.tenure == Tenure::Releasing {
                continue;
            }
            let requests = allocation.lasting_requests().clone();
            held.add(requests.resources());
            if cx.outranks(holder) {
                evictable.push(((holder, cluster), requests));
            }
        }
    }
    evictable.sort_by_cached_key(|&((holder, cluster), _)| {
        let other = &cache.placements[holder];
        // Among equals, each keeps one cluster before any keeps a second.
        let is_further = other.selected().iter().min_by_key(|&&it| cache.name(it)) != Some(&cluster);
        (Reverse(other.priority), is_further, other.order(), other.is_leaving(cluster), cache.name(cluster))
    });
    (held, evictable)
}
