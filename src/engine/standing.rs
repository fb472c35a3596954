//! Where each placement stands, for those who compare one moment with another.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Engine, Key};
use crate::fleet::{Name, PlacementId};
use crate::publish::{Layout, Report};
use crate::schedule::filters::taints;

pub struct Standing {
    /// Whether it is this controller's to decide.
    pub ours: bool,
    /// The published decision. Before the engine leads, that is what the objects hold.
    pub layout: Arc<Layout>,
    /// The names of its PlacementDecisions, by number.
    pub objects: Vec<Name>,
    /// Its `numberOfClusters`.
    pub wanted: Option<usize>,
    /// None until it has been evaluated.
    pub report: Option<Report>,
}

impl Engine {
    pub fn standings(&self) -> BTreeMap<Key, Standing> {
        self.model.placements().map(|(id, placement)| (placement.key.clone(), self.standing(id))).collect()
    }

    fn standing(&self, id: PlacementId) -> Standing {
        let placement = &self.model.placements[id];
        let mut objects = self.decisions.of(&placement.key, id);
        objects.sort_by_key(|object| object.order());
        Standing {
            ours: placement.ours,
            layout: placement.layout.clone(),
            objects: objects.iter().map(|object| object.name.clone()).collect(),
            wanted: placement.policy.number,
            report: placement.duty.as_ref().and_then(|duty| duty.report.clone()),
        }
    }

    /// Whether a `PreferNoSelect` taint ranks last any candidate that matches the placement's predicates.
    pub fn shuns_a_cluster(&self, placement: &Key) -> bool {
        let Some(cx) = self.model.ids.get(placement).map(|&id| self.model.context(id)) else { return false };
        let predicates = &cx.policy.predicates;
        cx.candidates().and(&cx.fleet.tainted).iter().any(|cluster| {
            (predicates.is_empty() || predicates.iter().any(|predicate| predicate.holds_for(cx.fleet, cluster)))
                && taints::is_shunned(&cx, cluster)
        })
    }
}
