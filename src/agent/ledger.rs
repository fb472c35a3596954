//! What is free on each node, and the totals that scores come from, kept current one event at a time.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use api::{Amount, ScoreItem};

use super::objects::{Node, Pod, Resources};
use super::requests::request;
use super::scale::Scale;
use crate::hub::Change;

/// The sums over nodes that a ManagedCluster's status shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Size {
    pub capacity: BTreeMap<Box<str>, Amount>,
    pub allocatable: BTreeMap<Box<str>, Amount>,
}

pub struct Ledger {
    columns: Vec<Column>,
    capacity: Sums,
    allocatable: Sums,
    accounts: HashMap<Arc<str>, Account>,
    /// A tree, because a hash table that grows holds two copies of itself.
    pods: BTreeMap<PodKey, Charge>,
    node_feed: Feed,
    pod_feed: Feed,
}

/// What is free of one resource, over the nodes that take pods.
struct Column {
    scale: Scale,
    free: u128,
    /// How many nodes have each score. With only 201 scores, the best is found as fast in a cluster of any size.
    nodes_by_score: BTreeMap<i32, usize>,
}

/// A node's name has an account while the Node or any pod on it is known. They come and go in either order.
struct Account {
    node: Option<NodeRecord>,
    pods: usize,
    /// One amount a column.
    requested: Box<[u128]>,
}

struct NodeRecord {
    capacity: Resources,
    allocatable: Resources,
    /// Whether it is ready and schedulable.
    takes_pods: bool,
    list: u32,
}

/// What one pod takes from its node.
struct Charge {
    node: Arc<str>,
    /// One amount a column.
    requests: Box<[u64]>,
    list: u32,
}

/// 128 bits of hash over a pod's UID: a quarter of the memory of the text, and as unlikely to collide.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PodKey([u64; 2]);

impl PodKey {
    fn of(pod: &Pod) -> Self {
        Self([0u8, 1].map(|half| {
            let mut hasher = DefaultHasher::new();
            (half, &pod.metadata.uid).hash(&mut hasher);
            hasher.finish()
        }))
    }
}

/// How far one kind's objects can be trusted.
///
/// A list is applied in place, so that it needs no second copy of the cluster: each object is stamped with the
/// list's number, and those left with an older one at its end have gone. Nothing can be read meanwhile.
#[derive(Default)]
struct Feed {
    list: u32,
    complete: bool,
    watching: bool,
}

impl Feed {
    fn start_list(&mut self) {
        (self.list, self.complete) = (self.list.wrapping_add(1), false);
    }

    fn is_current(&self) -> bool {
        self.complete && self.watching
    }
}

/// For each resource, its sum and how many nodes list it.
#[derive(Default)]
struct Sums(BTreeMap<Box<str>, (Amount, usize)>);

impl Sums {
    fn add(&mut self, resources: &Resources) {
        for (name, amount) in resources.iter() {
            let (sum, nodes) = self.0.entry(name.into()).or_default();
            (*sum, *nodes) = (sum.saturating_add(amount), *nodes + 1);
        }
    }

    fn subtract(&mut self, resources: &Resources) {
        for (name, amount) in resources.iter() {
            if let Some((sum, nodes)) = self.0.get_mut(name) {
                (*sum, *nodes) = (sum.saturating_sub(amount), *nodes - 1);
            }
        }
        self.0.retain(|_, (_, nodes)| *nodes > 0);
    }

    fn amounts(&self) -> BTreeMap<Box<str>, Amount> {
        self.0.iter().map(|(name, (sum, _))| (name.clone(), *sum)).collect()
    }
}

impl Ledger {
    pub fn new(scales: Vec<Scale>) -> Self {
        let column = |scale| Column { scale, free: 0, nodes_by_score: BTreeMap::new() };
        Self {
            columns: scales.into_iter().map(column).collect(),
            capacity: Sums::default(),
            allocatable: Sums::default(),
            accounts: HashMap::new(),
            pods: BTreeMap::new(),
            node_feed: Feed::default(),
            pod_feed: Feed::default(),
        }
    }

    /// The scores, unless a list is incomplete or a watch is down.
    pub fn scores(&self) -> Option<Vec<ScoreItem>> {
        let pair = |Column { scale, free, nodes_by_score }: &Column| {
            let best_node = nodes_by_score.last_key_value().map_or(scale.score(0), |(score, _)| *score);
            [("NodeAvailable", best_node), ("ClusterAvailable", scale.score(*free))]
                .map(|(suffix, value)| ScoreItem { name: [&scale.name, suffix].concat(), value })
        };
        (self.node_feed.is_current() && self.pod_feed.is_current())
            .then(|| self.columns.iter().flat_map(pair).collect())
    }

    /// The cluster's size, unless the list of nodes is incomplete or their watch is down.
    pub fn size(&self) -> Option<Size> {
        self.node_feed.is_current().then(|| {
            let capacity = self.capacity.amounts();
            // A resource that no usable node has is zero. Left out, it would look as if it had yet to be reported.
            let zeros = capacity.keys().map(|name| (name.clone(), Amount::ZERO));
            Size { allocatable: zeros.chain(self.allocatable.amounts()).collect(), capacity }
        })
    }

    pub fn change_nodes(&mut self, change: Change<Node>) {
        let list = self.node_feed.list;
        match change {
            Change::Listing => self.node_feed.start_list(),
            Change::Listed => {
                let gone = |(_, account): &(_, &Account)| account.node.as_ref().is_some_and(|node| node.list != list);
                let names: Vec<_> = self.accounts.iter().filter(gone).map(|(name, _)| Arc::clone(name)).collect();
                for name in names {
                    self.set_node(&name, None);
                }
                self.node_feed.complete = true;
            }
            Change::Put(node) => {
                let takes_pods = node.is_ready() && !node.spec.unschedulable;
                let (capacity, allocatable) = (node.status.capacity, node.status.allocatable);
                let record = NodeRecord { capacity, allocatable, takes_pods, list };
                self.set_node(&node.metadata.name, Some(record));
            }
            Change::Deleted(node) => self.set_node(&node.metadata.name, None),
            Change::Watching(watching) => self.node_feed.watching = watching,
            Change::WentBack | Change::Failed(..) => {}
        }
    }

    pub fn change_pods(&mut self, change: Change<Pod>) {
        let list = self.pod_feed.list;
        match change {
            Change::Listing => self.pod_feed.start_list(),
            Change::Listed => {
                let mut pods = std::mem::take(&mut self.pods);
                for (_, gone) in pods.extract_if(.., |_, charge| charge.list != list) {
                    self.refund(&gone);
                }
                (self.pods, self.pod_feed.complete) = (pods, true);
            }
            Change::Put(pod) if pod.occupies_a_node() => self.charge(&pod),
            Change::Put(pod) | Change::Deleted(pod) => {
                if let Some(charge) = self.pods.remove(&PodKey::of(&pod)) {
                    self.refund(&charge);
                }
            }
            Change::Watching(watching) => self.pod_feed.watching = watching,
            Change::WentBack | Change::Failed(..) => {}
        }
    }

    fn set_node(&mut self, name: &str, mut node: Option<NodeRecord>) {
        if let Some(new) = &node {
            self.capacity.add(&new.capacity);
            if new.takes_pods {
                self.allocatable.add(&new.allocatable);
            }
        }
        self.edit(name, |account| std::mem::swap(&mut account.node, &mut node));
        if let Some(old) = node {
            self.capacity.subtract(&old.capacity);
            if old.takes_pods {
                self.allocatable.subtract(&old.allocatable);
            }
        }
    }

    fn charge(&mut self, pod: &Pod) {
        let units = |Column { scale, .. }: &Column| scale.units(request(pod, &scale.resource));
        let requests: Box<[u64]> = self.columns.iter().map(units).collect();
        let (key, list) = (PodKey::of(pod), self.pod_feed.list);
        if let Some(known) = self.pods.get_mut(&key)
            && *known.node == *pod.spec.node_name
            && known.requests == requests
        {
            known.list = list;
            return;
        }
        let node = self.edit(&pod.spec.node_name, |account| {
            account.pods += 1;
            account.requested.iter_mut().zip(&requests).for_each(|(sum, amount)| *sum += u128::from(*amount));
        });
        if let Some(earlier) = self.pods.insert(key, Charge { node, requests, list }) {
            self.refund(&earlier);
        }
    }

    fn refund(&mut self, charge: &Charge) {
        self.edit(&charge.node, |account| {
            account.pods -= 1;
            account.requested.iter_mut().zip(&charge.requests).for_each(|(sum, amount)| *sum -= u128::from(*amount));
        });
    }

    /// Takes an account out of the columns, changes it and puts it back. Returns its shared name.
    fn edit(&mut self, name: &str, change: impl FnOnce(&mut Account)) -> Arc<str> {
        let opened = || (name.into(), Account { node: None, pods: 0, requested: vec![0; self.columns.len()].into() });
        let (name, mut account) = self.accounts.remove_entry(name).unwrap_or_else(opened);
        for (column, free) in account.free(&mut self.columns) {
            column.remove_node(free);
        }
        change(&mut account);
        for (column, free) in account.free(&mut self.columns) {
            column.add_node(free);
        }
        if account.node.is_some() || account.pods > 0 {
            self.accounts.insert(Arc::clone(&name), account);
        }
        name
    }
}

impl Account {
    /// What the node offers to each column. An overcommitted node offers nothing, and takes nothing from the others.
    fn free<'a>(&self, columns: &'a mut [Column]) -> impl Iterator<Item = (&'a mut Column, u128)> {
        let node = self.node.as_ref().filter(|node| node.takes_pods);
        columns.iter_mut().zip(&self.requested).filter_map(move |(column, requested)| {
            let allocatable = column.scale.units(node?.allocatable.of(&column.scale.resource));
            Some((column, u128::from(allocatable).saturating_sub(*requested)))
        })
    }
}

impl Column {
    fn add_node(&mut self, free: u128) {
        self.free += free;
        *self.nodes_by_score.entry(self.scale.score(free)).or_default() += 1;
    }

    fn remove_node(&mut self, free: u128) {
        self.free -= free;
        let score = self.scale.score(free);
        match self.nodes_by_score.get_mut(&score) {
            Some(nodes) if *nodes > 1 => *nodes -= 1,
            _ => _ = self.nodes_by_score.remove(&score),
        }
    }
}

#[cfg(test)]
mod tests;
