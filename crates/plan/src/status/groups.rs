//! How full the fleet is, summed up by cluster, label, claim or namespace.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Result, bail};
use api::text::{quote, suggest};
use api::{Amount, CLUSTER_SET_LABEL, CORDON_TAINT, DRAIN_TAINT};
use engine::Key;
use engine::cache::{Bits, Cache, Cluster, ClusterId, Effect, Name, PlacementId};
use engine::policy::Tenants;
use serde::{Serialize, Serializer};

use crate::lookup::did_you_mean;
use crate::words::as_text;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum By {
    Cluster,
    Namespace,
    /// A label, or the claim of a cluster that lacks the label.
    #[serde(untagged)]
    Property(String),
}

impl By {
    pub fn new(key: Option<&str>, cache: &Cache) -> Result<Self> {
        match key {
            None => Ok(Self::Cluster),
            Some("namespace") => Ok(Self::Namespace),
            Some(key) => Self::property(key, cache),
        }
    }

    pub fn property(key: &str, cache: &Cache) -> Result<Self> {
        if properties(cache).any(|(known, _)| known == key) {
            return Ok(Self::Property(key.into()));
        }
        let known: BTreeSet<_> = properties(cache).map(|(key, _)| key.as_str()).collect();
        bail!("no cluster has a label or claim {}{}", quote(key), did_you_mean(suggest(key, known)))
    }

    /// The labels and claims that divide the fleet into at most this many groups. The likeliest to be wanted comes first.
    pub fn useful_keys(cache: &Cache, most_groups: usize) -> Vec<String> {
        let mut values = BTreeMap::<&String, BTreeSet<&String>>::new();
        properties(cache).for_each(|(key, value)| _ = values.entry(key).or_default().insert(value));
        let mut keys: Vec<_> = values.into_iter().filter(|(_, values)| values.len() <= most_groups).collect();
        let is_region = |key: &str| key.split(['/', '.']).any(|part| part == "region");
        keys.sort_by_key(|(key, values)| (values.len() == 1, !is_region(key), *key != CLUSTER_SET_LABEL));
        keys.into_iter().map(|(key, _)| key.clone()).collect()
    }

    /// The clusters of each group. Those that lack the label are under the empty name.
    pub fn members<'a>(&self, cache: &'a Cache, chosen: &Bits) -> BTreeMap<&'a str, Vec<ClusterId>> {
        let mut members = BTreeMap::<_, Vec<_>>::new();
        chosen.iter().for_each(|id| members.entry(self.name_of(cache, id)).or_default().push(id));
        members
    }

    fn name_of<'a>(&self, cache: &'a Cache, id: ClusterId) -> &'a str {
        match (self, cache.cluster(id).map(|cluster| &cluster.properties)) {
            (Self::Property(key), Some(it)) => it.labels.get(key).or(it.claims.get(key)).map_or("", String::as_str),
            _ => cache.name(id),
        }
    }
}

fn properties(cache: &Cache) -> impl Iterator<Item = (&String, &String)> {
    let clusters = cache.present.iter().filter_map(|id| cache.cluster(id));
    clusters.flat_map(|cluster| cluster.properties.labels.iter().chain(&cluster.properties.claims))
}

#[derive(Default, Serialize)]
pub struct Group {
    /// Empty for the clusters that lack the label, and for the total.
    pub name: String,
    pub clusters: usize,
    /// How many of them are drained, cordoned, unreachable, unavailable, or tainted otherwise. Each counts once.
    pub closed: BTreeMap<&'static str, usize>,
    pub placements: usize,
    /// Those that some placement requests.
    pub resources: BTreeMap<Name, Use>,
}

#[derive(Serialize)]
pub struct Fullest {
    pub resource: Name,
    /// Of what is allocatable, rounded down.
    pub percent: u32,
}

impl Group {
    pub fn fullest(&self) -> Option<Fullest> {
        let shares = self.resources.iter().filter_map(|(resource, used)| Some((resource, used.share()?)));
        let (resource, share) = shares.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Fullest { resource: resource.clone(), percent: (share * 100.0) as u32 })
    }
}

impl fmt::Display for Fullest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}% of {}", self.percent, self.resource)
    }
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Use {
    #[serde(serialize_with = "as_text")]
    pub requested: Amount,
    /// What the clusters can hold, or a namespace's quota.
    #[serde(serialize_with = "as_optional_text")]
    pub limit: Option<Amount>,
    /// Placements that are short of clusters, and lack room for this resource here.
    pub waiting: usize,
}

impl Use {
    pub fn share(&self) -> Option<f64> {
        let limit = self.limit.filter(|limit| *limit > Amount::ZERO)?;
        Some(self.requested.nanos() as f64 / limit.nanos() as f64)
    }
}

fn as_optional_text<S: Serializer>(amount: &Option<Amount>, to: S) -> Result<S::Ok, S::Error> {
    amount.map(|amount| amount.to_string()).serialize(to)
}

/// A placement that is short of clusters, and where it lacks room or quota for a resource.
pub struct Want {
    pub placement: Key,
    pub resource: Name,
    pub clusters: Bits,
}

pub struct Fleet<'a> {
    cache: &'a Cache,
    wants: &'a [Want],
    resources: BTreeSet<Name>,
}

impl<'a> Fleet<'a> {
    pub fn new(cache: &'a Cache, wants: &'a [Want]) -> Self {
        let held = cache.present.iter().flat_map(|id| cache.info(id).room.all_used().keys());
        Self { cache, wants, resources: held.chain(wants.iter().map(|want| &want.resource)).cloned().collect() }
    }

    /// In the order of their names.
    pub fn groups(&self, by: &By, chosen: &Bits, tenants: &Tenants) -> Vec<Group> {
        if matches!(by, By::Namespace) { self.namespaces(chosen, tenants) } else { self.of_clusters(by, chosen) }
    }

    pub fn of_clusters(&self, by: &By, chosen: &Bits) -> Vec<Group> {
        let members = by.members(self.cache, chosen).into_iter();
        members.map(|(name, ids)| Group { name: name.into(), ..self.sum(&ids) }).collect()
    }

    pub fn sum(&self, clusters: &[ClusterId]) -> Group {
        let infos = || clusters.iter().map(|&id| self.cache.info(id));
        let placements: foldhash::HashSet<PlacementId> = infos().flat_map(|it| &it.publishers).copied().collect();
        let mut group = Group { clusters: clusters.len(), placements: placements.len(), ..Group::default() };
        infos()
            .filter_map(|it| state(it.cluster.as_ref()?))
            .for_each(|state| *group.closed.entry(state).or_default() += 1);
        for resource in &self.resources {
            let allocatable = infos().filter_map(|it| it.cluster.as_ref()?.allocatable.get(&**resource).copied());
            let limit = allocatable.reduce(Amount::saturating_add);
            let requested = infos().map(|it| it.room.used(resource)).fold(Amount::ZERO, Amount::saturating_add);
            let wants = self.wants.iter().filter(|want| limit.is_some() && want.resource == *resource);
            let waiting = wants.filter(|want| clusters.iter().any(|&id| want.clusters.contains(id))).count();
            group.resources.insert(resource.clone(), Use { requested, limit, waiting });
        }
        group
    }

    fn namespaces(&self, chosen: &Bits, tenants: &Tenants) -> Vec<Group> {
        let (cache, mut groups) = (self.cache, BTreeMap::<&str, (Group, Bits)>::new());
        let is_narrowed = chosen.len() < cache.present.len();
        for id in cache.placements.ids() {
            let placement = &cache.placements[id];
            let here = |clusters: &'a [ClusterId]| clusters.iter().copied().filter(|&it| chosen.contains(it));
            if is_narrowed && here(&placement.published).next().is_none() {
                continue;
            }
            let (group, clusters) = groups.entry(&placement.namespace).or_default();
            group.placements += 1;
            here(&placement.published).for_each(|cluster| clusters.set(cluster, true));
            let allocations = here(&placement.held).filter_map(|cluster| cache.info(cluster).room.allocation(id));
            for (resource, &amount) in allocations.flat_map(|allocation| allocation.requests.resources()) {
                let requested = &mut group.resources.entry(resource.clone()).or_default().requested;
                *requested = requested.saturating_add(amount);
            }
        }
        for want in self.wants.iter().filter(|want| want.clusters.meets(chosen)) {
            let (group, _) = groups.entry(&want.placement.namespace).or_default();
            group.resources.entry(want.resource.clone()).or_default().waiting += 1;
        }
        // A quota is of all clusters together.
        for (namespace, (group, _)) in groups.iter_mut().filter(|_| !is_narrowed) {
            for (resource, &quota) in tenants.of(namespace).quota.iter().flat_map(|quota| quota.iter()) {
                let used = group.resources.entry(resource.clone()).or_default();
                used.requested = cache.tenant(namespace).map_or(Amount::ZERO, |tenant| tenant.charge.of(resource));
                used.limit = Some(quota);
            }
        }
        let named = |(name, (group, clusters)): (&str, (Group, Bits))| Group {
            name: name.into(),
            clusters: clusters.len(),
            ..group
        };
        groups.into_iter().map(named).collect()
    }
}

/// Why the cluster takes no new work.
fn state(cluster: &Cluster) -> Option<&'static str> {
    let has = |key: &str| cluster.taints.iter().any(|taint| &*taint.key == key);
    let states = [
        ("unreachable", cluster.taints.iter().any(|taint| &*taint.key == api::UNREACHABLE_TAINT)),
        ("unavailable", has(api::UNAVAILABLE_TAINT)),
        ("drained", has(DRAIN_TAINT)),
        ("cordoned", has(CORDON_TAINT)),
        ("tainted", cluster.taints.iter().any(|taint| taint.effect != Effect::PreferNoSelect)),
    ];
    states.into_iter().find_map(|(state, holds)| holds.then_some(state))
}
