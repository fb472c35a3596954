//! The model of the hub: clusters, sets, bindings, scores, who holds what, and the indexes over them.

mod bits;
mod cluster;
mod domains;
mod expressions;
mod ledger;
mod residents;
mod scores;
mod sets;
mod shared;
mod slab;

use std::sync::Arc;

use foldhash::HashMap;

pub use bits::Bits;
pub use cluster::{Cluster, Effect, Measure, Taint};
pub use domains::{Domains, DomainsId};
pub use expressions::{Expression, ExpressionId, Progress, Verdict};
pub use ledger::{Grant, Hold, Room, Tenure};
pub use residents::{Resident, Usage};
pub use scores::{Column, ColumnId, ScoreName, ScoreSet};
pub use sets::{Scope, Sets};
pub use shared::Shared;
pub use slab::Slab;

use crate::select::{Fingerprint, Properties, Property, Selector};

pub type Name = Arc<str>;
/// The index of a cluster's name. It is reused once nothing on the hub has that name.
pub type ClusterId = usize;
pub type PlacementId = usize;
pub type SelectorId = usize;

/// Everything known under one cluster name. Scores and decisions may name a cluster that doesn't exist.
#[derive(Clone, Debug, Default)]
pub struct Slot {
    pub name: Name,
    pub cluster: Option<Arc<Cluster>>,
    /// The whole object, for CEL.
    pub json: Arc<str>,
    pub scores: Arc<Vec<ScoreSet>>,
    pub room: Room,
    /// The placements whose published decision has it, in ascending order.
    pub publishers: Vec<PlacementId>,
    /// The fleet's revision when the cluster joined.
    pub joined: u64,
    /// The fleet's revision when anything that CEL reads last changed.
    pub changed: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Fleet {
    ids: HashMap<Name, ClusterId>,
    slots: Slab<Slot>,
    revision: u64,
    by_name: Vec<ClusterId>,
    name_ranks: Vec<u32>,
    names_changed: bool,
    measures: [Vec<f64>; 2],
    fingerprints: Vec<Fingerprint>,
    /// Clusters that exist.
    pub present: Bits,
    /// Clusters that exist and are not being deleted.
    pub live: Bits,
    pub tainted: Bits,
    pub unreachable: Bits,
    pub sets: Sets,
    pub selectors: Shared<Selector, Bits>,
    pub columns: Shared<ScoreName, Column>,
    pub domains: Shared<Property, Domains>,
    pub expressions: Shared<String, Expression>,
    pub progress: Progress,
    pub usage: Usage,
    pub residents: Slab<Resident>,
}

impl Fleet {
    pub fn id(&self, name: &str) -> Option<ClusterId> {
        self.ids.get(name).copied()
    }

    pub fn slot(&self, id: ClusterId) -> &Slot {
        &self.slots[id]
    }

    pub fn name(&self, id: ClusterId) -> &Name {
        &self.slots[id].name
    }

    pub fn cluster(&self, id: ClusterId) -> Option<&Cluster> {
        self.slots[id].cluster.as_deref()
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
            self.by_name.sort_by(|&a, &b| self.slots[a].name.cmp(&self.slots[b].name));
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
        let id = self.slots.insert(Slot { name: name.clone(), ..Slot::default() });
        self.ids.insert(name, id);
        if id == self.by_name.len() {
            self.by_name.push(id);
            self.name_ranks.push(0);
            self.fingerprints.push(Fingerprint::default());
            self.measures.iter_mut().for_each(|column| column.push(f64::NAN));
            self.usage.make_room();
        }
        self.names_changed = true;
        id
    }

    fn forget_if_unused(&mut self, id: ClusterId) {
        let slot = &self.slots[id];
        let unused = slot.cluster.is_none() && slot.scores.is_empty() && slot.room.is_empty();
        if unused && self.usage.counts()[id] == 0 && self.id(&slot.name) == Some(id) {
            self.ids.remove(&self.slots.remove(id).name);
        }
    }

    /// Replaces what CEL sees of a cluster. Returns whether that changed.
    pub fn set_json(&mut self, id: ClusterId, json: Arc<str>) -> bool {
        let changed = self.slots[id].json != json;
        if changed {
            self.slots[id].json = json;
            self.invalidate_verdicts(id, None);
        }
        changed
    }

    /// Replaces or removes a cluster, and brings every index up to date.
    pub fn set_cluster(&mut self, id: ClusterId, cluster: Option<Cluster>) {
        let old = std::mem::replace(&mut self.slots[id].cluster, cluster.map(Arc::new));
        let new = self.slots[id].cluster.clone();
        let (old, new) = (old.as_deref(), new.as_deref());
        self.present.set(id, new.is_some());
        self.live.set(id, new.is_some_and(|cluster| !cluster.deleting));
        self.tainted.set(id, new.is_some_and(|cluster| !cluster.taints.is_empty()));
        self.unreachable.set(id, new.is_some_and(|cluster| cluster.taints.iter().any(Taint::is_unreachable)));
        for (index, column) in self.measures.iter_mut().enumerate() {
            column[id] = new.and_then(|cluster| cluster.measures[index]).unwrap_or(f64::NAN);
        }
        let properties = live_properties(new);
        if properties != live_properties(old) {
            self.fingerprints[id] = properties.map(Properties::fingerprint).unwrap_or_default();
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
            self.slots[id].json = Arc::default();
            self.forget_if_unused(id);
        }
    }

    pub fn acquire_selector(&mut self, selector: Selector, user: PlacementId) -> SelectorId {
        self.selectors
            .acquire(selector, user, |selector| matching(&self.slots, &self.fingerprints, &self.live, selector))
    }
}

fn live_properties(cluster: Option<&Cluster>) -> Option<&Properties> {
    cluster.filter(|cluster| !cluster.deleting).map(|cluster| &cluster.properties)
}

fn matching(slots: &Slab<Slot>, fingerprints: &[Fingerprint], live: &Bits, selector: &Selector) -> Bits {
    let matches =
        |&id: &ClusterId| slots[id].cluster.as_ref().is_some_and(|cluster| selector.matches(&cluster.properties));
    let wanted = selector.fingerprint();
    live.iter().filter(|&id| fingerprints[id].may_contain(&wanted)).filter(matches).collect()
}
