//! Requests, keys and preemption.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use api::{Amount, PlacementSpec, Quantity};

use super::{Names, Question};
use crate::engine::Key;
use crate::schedule::PreemptionScope;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grant {
    requests: BTreeMap<String, i128>,
    keys: Names,
}

impl Grant {
    pub fn wanted(spec: &PlacementSpec) -> Option<Self> {
        let requests = spec.resource_requests.iter().map(|(resource, amount)| (resource.clone(), nanos(amount)));
        let keys = spec.exclusive_keys.iter().cloned().collect();
        let grant = Self { requests: requests.collect(), keys };
        (!grant.requests.is_empty() || !grant.keys.is_empty()).then_some(grant)
    }

    fn request(&self, resource: &str) -> i128 {
        self.requests.get(resource).copied().unwrap_or(0)
    }

    fn covers(&self, other: &Self) -> bool {
        other.keys.is_subset(&self.keys) && other.requests.iter().all(|(name, &amount)| amount <= self.request(name))
    }
}

fn nanos(quantity: &Quantity) -> i128 {
    quantity.amount().unwrap().nanos()
}

/// What a placement has been given.
#[derive(Clone, Debug, Default)]
pub struct Holdings {
    pub published: Names,
    pub granted: Option<Grant>,
    /// The clusters where it waits for its victims to leave.
    pub reserved: Names,
    pub reserved_for: Option<Grant>,

    /// What it held earlier, until the update that gives it up is written.
    pub unwritten: Vec<(String, Grant)>,
    pub misconfigured: bool,
}

impl Holdings {
    pub fn holds(&self) -> impl Iterator<Item = (String, Grant)> {
        let published = self.published.iter().filter_map(|name| Some((name.clone(), self.granted.clone()?)));
        published.chain(self.reserved.iter().filter_map(|name| Some((name.clone(), self.reserved_for.clone()?))))
    }

    fn lasting_on(&self, cluster: &str) -> impl Iterator<Item = &Grant> {
        let published = self.granted.iter().filter(move |_| self.published.contains(cluster));
        published.chain(self.reserved_for.iter().filter(move |_| self.reserved.contains(cluster)))
    }

    fn stays_on(&self, cluster: &str) -> bool {
        self.published.contains(cluster) || self.reserved.contains(cluster)
    }

    fn grants_on(&self, cluster: &str) -> impl Iterator<Item = &Grant> {
        let earlier = self.unwritten.iter().filter(move |(name, _)| name == cluster).map(|(_, grant)| grant);
        earlier.chain(self.lasting_on(cluster))
    }
}

impl<'a> Question<'a> {
    pub(super) fn terms(&self) -> Option<Grant> {
        if self.holds.recorded_terms { self.holdings[self.key].granted.clone() } else { Grant::wanted(self.spec()) }
    }

    pub fn asks_for_more(&self) -> bool {
        let granted = self.holdings[self.key].granted.as_ref();
        self.terms().is_some_and(|wanted| granted.is_none_or(|granted| !granted.covers(&wanted)))
    }

    fn may_hold(&self, holder: &Key, name: &str) -> bool {
        let has_it = |set: &String| {
            self.hub.bindings.contains(&holder.sibling(&set.as_str().into()))
                && !self.hub.is_invalid_set(set)
                && self.hub.members(set).contains(name)
        };
        !self.hub.is_left_alone(holder) || (self.is_live(name) && self.hub.sets.keys().any(has_it))
    }

    fn grants_of(&self, holder: &Key, name: &str) -> impl Iterator<Item = &Grant> {
        let may_hold = self.may_hold(holder, name);
        self.holdings[holder].grants_on(name).filter(move |_| may_hold)
    }

    pub(super) fn resolvable(&self, name: &str) -> Option<String> {
        let wanted = self.terms()?;
        let granted = self.holdings[self.key].granted.as_ref();
        if self.published.contains(name) && granted.is_some_and(|granted| granted.covers(&wanted)) {
            return None;
        }
        let grants = |holder: &Key| self.grants_of(holder, name).collect();
        self.conflict(name, self.others().map(grants).collect())
    }

    pub(super) fn most_allocated(&self, name: &str) -> i64 {
        let share = |resource: &String| {
            let held = |holder| self.grants_of(holder, name).map(|had| had.request(resource)).max();
            let held: i128 = self.others().filter_map(held).sum();
            let allocatable = self.allocatable(name, resource);
            if held < allocatable { held as f64 / allocatable as f64 } else { 1.0 }
        };
        let shares: Vec<_> = self.spec().resource_requests.keys().map(share).collect();
        if shares.is_empty() { 0 } else { (200.0 * (shares.iter().sum::<f64>() / shares.len() as f64) - 100.0) as i64 }
    }

    /// Whether others' requests change its scores, which starts no evaluation.
    pub fn drifts(&self) -> bool {
        let mut configurations = self.spec().prioritizer_policy.configurations.iter();
        configurations.any(|entry| entry.score_coordinate.built_in.ends_with("Allocated"))
    }

    /// The quota of cpu, and on how many clusters the others in the namespace leave enough of it. The generated hubs
    /// have no other quota, and none together with preemption.
    pub(super) fn quota(&self) -> Option<(Amount, usize)> {
        let quota = self.hub.settings.tenants.of(&self.key.namespace).quota.as_ref()?["cpu"];
        let request = *self.terms()?.requests.get("cpu")?;
        let held = |key: &Key| {
            let holding = &self.holdings[key];
            let clusters: Names = holding.holds().chain(holding.unwritten.clone()).map(|(name, _)| name).collect();
            clusters.iter().filter_map(|name| self.grants_of(key, name).map(|it| it.request("cpu")).max()).sum::<i128>()
        };
        let near = self.others().filter(|key| key.namespace == self.key.namespace);
        let left = quota.nanos() - near.map(held).sum::<i128>();
        Some((quota, (left.max(0) / request) as usize))
    }

    /// How many clusters it may have.
    pub(super) fn quota_allows(&self) -> Option<usize> {
        let cpu = |terms: Option<Grant>| terms.map(|terms| terms.request("cpu"));
        let may_keep = cpu(self.terms()) <= cpu(self.holdings[self.key].granted.clone());
        self.quota().map(|(_, most)| most.max(if may_keep { self.published.len() } else { 0 }))
    }

    /// What the status says, if the quota allows no more than this many clusters.
    pub(super) fn over_quota(&self, selected: usize) -> Option<String> {
        let (quota, _) = self.quota().filter(|&(_, most)| most <= selected)?;
        let request = Amount::from_nanos(self.terms()?.request("cpu"));
        let words = format!("the namespace's quota of {quota} cpu doesn't allow {request} more");
        self.number().is_none_or(|number| selected < number).then_some(words)
    }

    fn allocatable(&self, name: &str, resource: &str) -> i128 {
        self.hub.clusters.get(name).and_then(|(cluster, _)| cluster.status.allocatable.get(resource)).map_or(0, nanos)
    }

    fn others(&self) -> impl Iterator<Item = &'a Key> {
        self.holdings.keys().filter(|key| *key != self.key)
    }

    /// `holders` has each other placement's grants on the cluster, of which the largest counts.
    fn conflict(&self, name: &str, holders: Vec<Vec<&Grant>>) -> Option<String> {
        let wanted = self.terms()?;
        let allocatable = |resource: &str| self.allocatable(name, resource);
        let request = |resource: &str| Amount::from_nanos(wanted.request(resource));
        if let Some(resource) = wanted.requests.keys().find(|it| allocatable(it) < wanted.request(it)) {
            return Some(format!("are too small for {} {resource}", request(resource)));
        }
        if let Some(key) = wanted.keys.iter().find(|key| holders.iter().flatten().any(|had| had.keys.contains(*key))) {
            return Some(format!("have the key {key} taken"));
        }
        let lacks = |resource: &&String| {
            let held = holders.iter().filter_map(|grants| grants.iter().map(|had| had.request(resource)).max());
            allocatable(resource) - held.sum::<i128>() < wanted.request(resource)
        };
        let resource = wanted.requests.keys().find(lacks)?;
        Some(format!("lack free {resource} (others leave less than {})", request(resource)))
    }

    fn own_priority(&self, key: &Key) -> i32 {
        let (present, granted) =
            (&self.hub.placements[key].spec, self.holdings[key].granted.clone().unwrap_or_default());
        let preempts = present.preemption_policy.as_deref() == Some("PreemptLowerPriority")
            && self.hub.settings.preemption != PreemptionScope::Off;
        let asks_more = Grant::wanted(present).is_some_and(|wanted| !granted.covers(&wanted));
        let by_edit = present.priority.or(Some(0)).filter(|_| preempts && asks_more);
        self.capped(key, self.hub.applied_spec(key).priority.unwrap_or(0).max(by_edit.unwrap_or(i32::MIN)))
    }

    fn capped(&self, key: &Key, priority: i32) -> i32 {
        priority.min(self.hub.settings.tenants.of(&key.namespace).max_priority.unwrap_or(i32::MAX))
    }

    fn priority(&self, key: &Key) -> i32 {
        let own =
            if key == self.key { self.capped(key, self.spec.priority.unwrap_or(0)) } else { self.own_priority(key) };
        self.hub.followers(key).iter().map(|other| self.own_priority(other)).fold(own, i32::max)
    }

    pub(super) fn preempt(
        &self,
        candidates: &Names,
        eligible: &Names,
        selected: &[String],
    ) -> BTreeMap<String, BTreeSet<Key>> {
        let mut claims = BTreeMap::new();
        let short = self.number().map_or(usize::from(eligible.is_empty()), |number| number - selected.len());
        let preempts = self.spec().preemption_policy.as_deref() == Some("PreemptLowerPriority");
        if !preempts || short == 0 || self.hub.settings.preemption == PreemptionScope::Off {
            return claims;
        }
        let in_reach: Names = candidates.iter().filter(|name| self.unresolvable(name).is_none()).cloned().collect();
        let mut offers: BTreeMap<_, _> =
            in_reach.difference(eligible).filter_map(|name| Some((name.clone(), self.victims(name)?))).collect();
        let mut contest = self.contest(&in_reach, &self.prioritizers(), &|name| self.sticks(name));
        contest.picked = selected.to_vec();
        // By the time that the victims have left, none of the other clusters is published.
        contest.entrants.iter_mut().for_each(|entrant| entrant.published = false);
        let is_reserved = |name: &String| self.holdings[self.key].reserved.contains(name);
        for _ in 0..short {
            // An eligible cluster that skew ruled out may be allowed after a claim, and costs nothing.
            let price = |name: &String| match offers.get(name) {
                Some(victims) => {
                    let emptied = victims.iter().filter(|key| self.has_only(key, name)).count();
                    let highest = victims.iter().map(|key| self.priority(key)).max();
                    Some(Some((highest, emptied, victims.len(), !is_reserved(name))))
                }
                None => eligible.contains(name).then_some(None),
            };
            let Some(name) = contest.best(|entrant| price(&entrant.name)) else { break };
            let victims = offers.remove(&name).unwrap_or_default();
            if !victims.is_empty() || is_reserved(&name) {
                claims.insert(name.clone(), victims);
            }
            contest.picked.push(name);
        }
        claims
    }

    /// What is being given up anyway needs no eviction.
    fn victims(&self, name: &str) -> Option<BTreeSet<Key>> {
        let may_go = |key: &&Key| {
            let in_scope = self.hub.settings.preemption == PreemptionScope::Hub || key.namespace == self.key.namespace;
            in_scope
                && !self.hub.is_left_alone(key)
                && self.priority(key) < self.priority(self.key)
                && !self.hub.followers(key).contains(self.key)
        };
        let lasting = |key: &Key| self.holdings[key].lasting_on(name).collect();
        let fits = |holders: &[&Key]| self.conflict(name, holders.iter().map(|key| lasting(key)).collect()).is_none();
        let staying = self.others().filter(|key| self.holdings[*key].stays_on(name) && self.may_hold(key, name));
        let (mut aside, mut kept): (Vec<_>, Vec<_>) = staying.partition(may_go);
        if !fits(&kept) {
            return None;
        }
        let created = |key: &Key| self.hub.placements[key].metadata.creation_timestamp;
        aside.sort_by_key(|key| (Reverse(self.priority(key)), !self.has_only(key, name), created(key), &key.name));
        let mut victims = BTreeSet::new();
        for key in aside {
            kept.push(key);
            if !fits(&kept) {
                victims.extend(kept.pop().cloned());
            }
        }
        Some(victims)
    }

    fn has_only(&self, key: &Key, name: &str) -> bool {
        self.holdings[key].published.iter().eq([name])
    }
}
