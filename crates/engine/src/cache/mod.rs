//! The model of the hub: clusters, sets, bindings, scores, who holds what, and the indexes over them.

mod amounts;
mod bits;
mod charges;
mod cluster;
mod domains;
mod errors;
mod expressions;
mod health;
mod ids;
mod ledger;
mod names;
mod placements;
mod reports;
mod scores;
mod sets;
mod shared;
mod slab;
mod stock;

use std::sync::Arc;

pub use amounts::{Amounts, Charge};
pub use bits::Bits;
pub use charges::Tenant;
pub use cluster::{Cluster, Effect, Measure, Taint};
pub use domains::Domains;
pub use expressions::{Expression, Progress, Verdict};
use foldhash::HashMap;
pub use health::Timing;
pub use ids::{ClusterId, ColumnId, DomainId, DomainsId, ExpressionId, Id, PlacementId, SelectorId, SetId};
use jiff::Timestamp;
pub use ledger::{Allocation, Requests, Reservation, Room, Tenure};
pub use names::list_names;
pub use placements::{Order, PlacementInfo, Usage};
pub use reports::{Copies, ReportEvent, Reports, View};
pub use scores::{Column, ScoreChange, ScoreName, ScoreSet};
pub use sets::{Scope, Sets};
pub use shared::Shared;
pub use slab::Slab;
pub use stock::Stock;

use crate::select::cel::Changed;
use crate::select::{Properties, Property, Selector};

pub type Name = Arc<str>;

/// Everything known under one cluster name. Scores and decisions may name a cluster that doesn't exist.
#[derive(Clone, Debug, Default)]
pub struct ClusterInfo {
    pub name: Name,
    pub cluster: Option<Arc<Cluster>>,
    /// The whole object, for CEL.
    pub json: Arc<str>,
    pub scores: Arc<Vec<ScoreSet>>,
    pub room: Room,
    /// The placements whose published decision has it, in ascending order.
    pub publishers: Vec<PlacementId>,
    /// The sum of their shares.
    pub replicas: u64,
    /// The cache's revision when the cluster joined.
    pub joined: u64,
    /// The cache's revision when anything that CEL reads last changed.
    pub changed: u64,
    /// Since when this process has seen a health taint on it.
    seen_unhealthy: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct Cache {
    ids: HashMap<Name, ClusterId>,
    clusters: Slab<ClusterId, ClusterInfo>,
    /// By namespace and name.
    placement_ids: HashMap<(Name, Name), PlacementId>,
    tenants: HashMap<Name, Tenant>,
    revision: u64,
    by_name: Vec<ClusterId>,
    name_ranks: Vec<u32>,
    names_changed: bool,
    measures: [Vec<f64>; 2],
    /// By resource, and then by cluster.
    stocks: HashMap<Name, Vec<Stock>>,
    /// Clusters that exist.
    pub present: Bits,
    /// Clusters that exist and are not being deleted.
    pub live: Bits,
    pub tainted: Bits,
    /// Clusters that have a health taint.
    pub unhealthy: Bits,
    pub pending: Bits,
    pub recovering: Bits,
    /// Some room is being given up there.
    pub freeing: Bits,
    pub timing: Timing,
    pub sets: Sets,
    pub selectors: Shared<SelectorId, Selector, Bits>,
    pub columns: Shared<ColumnId, ScoreName, Column>,
    pub domains: Shared<DomainsId, Property, Domains>,
    pub expressions: Shared<ExpressionId, String, Expression>,
    pub progress: Progress,
    pub usage: Usage,
    pub reports: Reports,
    pub reservation: Option<Reservation>,
    pub placements: Slab<PlacementId, PlacementInfo>,
}

impl Cache {
    pub fn id(&self, name: &str) -> Option<ClusterId> {
        self.ids.get(name).copied()
    }

    pub fn info(&self, id: ClusterId) -> &ClusterInfo {
        &self.clusters[id]
    }

    pub fn name(&self, id: ClusterId) -> &Name {
        &self.clusters[id].name
    }

    pub fn cluster(&self, id: ClusterId) -> Option<&Cluster> {
        self.clusters[id].cluster.as_deref()
    }

    pub fn value(&self, id: ClusterId, property: &Property) -> Option<&str> {
        property.value_in(&self.cluster(id)?.properties)
    }

    pub fn taints(&self, id: ClusterId) -> &[Taint] {
        self.cluster(id).map_or(&[], |cluster| &cluster.taints)
    }

    /// By cluster; NaN where it isn't reported.
    pub fn measures(&self, measure: Measure) -> &[f64] {
        &self.measures[measure as usize]
    }

    /// By cluster, its position in the order of names. Current after [`Self::sort_names`].
    pub fn name_ranks(&self) -> &[u32] {
        &self.name_ranks
    }

    pub fn sort_names(&mut self) {
        if std::mem::take(&mut self.names_changed) {
            self.by_name.sort_by(|&a, &b| self.clusters[a].name.cmp(&self.clusters[b].name));
            for (rank, &id) in (0..).zip(&self.by_name) {
                self.name_ranks[id] = rank;
            }
        }
    }

    /// The id for a name. The caller goes on to store something under it.
    pub fn intern(&mut self, name: &str) -> ClusterId {
        if let Some(id) = self.id(name) {
            return id;
        }
        let name = Name::from(name);
        let id = self.clusters.insert(ClusterInfo { name: name.clone(), ..ClusterInfo::default() });
        self.ids.insert(name, id);
        if id.index() == self.by_name.len() {
            self.by_name.push(id);
            self.name_ranks.push(0);
            self.measures.iter_mut().for_each(|column| column.push(f64::NAN));
            self.usage.make_room();
        }
        self.names_changed = true;
        id
    }

    fn forget_if_unused(&mut self, id: ClusterId) {
        let info = &self.clusters[id];
        let unused = info.cluster.is_none() && info.scores.is_empty() && info.room.is_empty();
        if unused && self.usage.counts()[id] == 0 && self.id(&info.name) == Some(id) {
            self.ids.remove(&self.clusters.remove(id).name);
        }
    }

    /// Replaces what CEL sees of a cluster.
    pub fn set_json(&mut self, id: ClusterId, json: Arc<str>, changed: &Changed) {
        self.clusters[id].json = json;
        self.invalidate_verdicts(id, changed);
    }

    /// Replaces or removes a cluster, and brings every index up to date.
    pub fn set_cluster(&mut self, id: ClusterId, cluster: Option<Cluster>) {
        let old = std::mem::replace(&mut self.clusters[id].cluster, cluster.map(Arc::new));
        let new = self.clusters[id].cluster.clone();
        let (old, new) = (old.as_deref(), new.as_deref());
        self.present.set(id, new.is_some());
        self.live.set(id, new.is_some_and(|cluster| !cluster.deleting));
        self.tainted.set(id, new.is_some_and(|cluster| !cluster.taints.is_empty()));
        self.pending.set(id, new.is_some_and(|cluster| cluster.pending));
        for (index, column) in self.measures.iter_mut().enumerate() {
            column[id] = new.and_then(|cluster| cluster.measures[index]).unwrap_or(f64::NAN);
        }
        self.take_stock(id);
        let properties = live_properties(new);
        if properties != live_properties(old) {
            self.sets.rematch(id, properties);
            self.domains
                .update_each(|_, key, domains| domains.set(id, properties.and_then(|found| key.value_in(found))));
            self.selectors
                .update_each(|_, selector, bits| bits.set(id, properties.is_some_and(|found| selector.matches(found))));
        }
        if old.is_some() != new.is_some() {
            self.reset_verdicts(id);
        }
        if new.is_none() {
            self.clusters[id].json = Arc::default();
            self.forget_if_unused(id);
        }
    }

    pub fn acquire_selector(&mut self, selector: Selector, user: PlacementId) -> SelectorId {
        self.selectors.acquire(selector, user, |selector| matching(&self.clusters, &self.live, selector))
    }
}

fn live_properties(cluster: Option<&Cluster>) -> Option<&Properties> {
    cluster.filter(|cluster| !cluster.deleting).map(|cluster| &cluster.properties)
}

fn matching(clusters: &Slab<ClusterId, ClusterInfo>, live: &Bits, selector: &Selector) -> Bits {
    let matches =
        |&id: &ClusterId| clusters[id].cluster.as_ref().is_some_and(|cluster| selector.matches(&cluster.properties));
    live.iter().filter(matches).collect()
}
