//! The engine's state, for metrics and for those who compare one moment with another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::decisions::DecisionCache;
use super::limits::RateLimits;
use super::model::Model;
use super::queue::SchedulingQueue;
use super::writer::Writer;
use crate::cache::{Name, PlacementId};
use crate::clock::later;
use crate::layout::Layout;
use crate::moves::{FreezeSettings, Hold, HoldReason, given_up};
use crate::publish::Report;

pub struct PlacementSummary {
    /// Whether it is this controller's to decide.
    pub ours: bool,
    /// The published decision. Before the engine leads, that is what the objects hold.
    pub layout: Arc<Layout>,
    /// The names of its PlacementDecisions, by number.
    pub objects: Vec<Name>,
    /// Its `numberOfClusters`.
    pub wanted: Option<usize>,
    pub wanted_replicas: u32,
    /// None until it has been evaluated.
    pub report: Option<Report>,
    /// The clusters of `layout` that are only there for an overlap, and when each goes, if that is settled.
    pub leaving: BTreeMap<Name, Option<Timestamp>>,
    /// Those of them that also wait for their replacements to be ready.
    pub awaiting_readiness: BTreeSet<Name>,
    /// When the newest of those replacements has had its time.
    pub ready_by: Option<Timestamp>,
    /// The clusters that it has given up, and until when.
    pub given_up: BTreeMap<Name, Timestamp>,
    /// Why the decision is not what it would choose, once it has been evaluated.
    pub holds: Vec<Hold>,
    /// The clusters that it would add but for those.
    pub deferred: Vec<Name>,
}

impl PlacementSummary {
    pub(super) fn of(model: &Model, decisions: &DecisionCache, id: PlacementId) -> Self {
        let (placement, state) = (&model.placements[id], model.placements[id].published.state());
        let mut objects = decisions.of(&placement.key, id);
        objects.sort_by_key(|object| object.order());
        Self {
            ours: placement.is_ours(),
            layout: placement.published.layout().clone(),
            objects: objects.iter().map(|object| object.name.clone()).collect(),
            wanted: placement.specs.latest().policy.number,
            wanted_replicas: placement.specs.latest().policy.outputs.replicas.map_or(0, |replicas| replicas.total),
            report: placement.report().cloned(),
            leaving: state.leaving.clone(),
            awaiting_readiness: state.leaving.keys().filter(|name| state.awaits_readiness_for(name)).cloned().collect(),
            ready_by: state.last_awaited().map(|time| later(time, placement.policy().moves.ready_within)),
            given_up: given_up(state, model.now.wall).map(|(name, end)| (name.clone(), end)).collect(),
            holds: placement.holds().collect(),
            deferred: placement.active().map(|active| active.deferred.clone()).unwrap_or_default(),
        }
    }

    /// The published clusters that are not leaving.
    pub fn staying(&self) -> impl Iterator<Item = &Name> {
        self.layout.clusters().filter(|name| !self.leaving.contains_key(*name))
    }

    /// The message of its misconfiguration.
    pub fn problem(&self) -> Option<&String> {
        self.report.as_ref()?.problem.as_ref()
    }
}

/// The engine's state in numbers, for metrics.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gauges {
    pub placements: usize,
    pub unsatisfied: usize,
    pub misconfigured: usize,
    pub waiting_for_room: usize,
    /// Updates that a rate limit holds.
    pub held: usize,
    /// Placements, by [`HoldReason`].
    pub holds: [usize; HoldReason::ALL.len()],
    pub leaving: usize,
    /// Clusters, once for each placement that has given one up.
    pub given_up: usize,
    pub reports: usize,
    pub unmonitored: usize,
    /// Placements that wait to be evaluated or to be written.
    pub queue_depth: usize,
    pub outage_brake: bool,
    /// The setting that freezes namespaces.
    pub freeze: FreezeSettings,
    /// Victims evicted since the start, one for each cluster that they lost.
    pub preemptions: u64,
}

impl Gauges {
    pub(super) fn of(model: &Model, queue: &SchedulingQueue, limits: &RateLimits, writer: &Writer) -> Self {
        let mut gauges =
            Self { outage_brake: model.brake.is_some(), preemptions: model.preemptions, ..Self::default() };
        gauges.reports = model.cache.reports.count();
        gauges.unmonitored = model.cache.unmonitored().count();
        gauges.freeze.clone_from(&model.settings.freeze);
        for (id, placement) in model.placements.iter().filter(|(_, placement)| placement.is_ours()) {
            gauges.placements += 1;
            gauges.unsatisfied += usize::from(placement.report().is_some_and(|report| !report.is_satisfied()));
            gauges.misconfigured += usize::from(placement.report().is_some_and(|report| report.problem.is_some()));
            gauges.waiting_for_room += usize::from(queue.invalidator().waits_for_room(id));
            let reasons: BTreeSet<_> = placement.holds().map(|hold| hold.reason).collect();
            reasons.into_iter().for_each(|reason| gauges.holds[reason as usize] += 1);
            gauges.leaving += placement.published.state().leaving.len();
            gauges.given_up += given_up(placement.published.state(), model.now.wall).count();
            gauges.held += usize::from(limits.holds_update(id));
            gauges.queue_depth += usize::from(model.leading && (queue.has_work(id) || writer.is_writing(model, id)));
        }
        gauges
    }
}
