//! Takes in the consumers' reports, and queues the few placements that are waiting on one.

use std::collections::BTreeSet;

use api::ReportKind;

use super::model::Model;
use super::queue::SchedulingQueue;
use crate::cache::{PlacementId, ReportEvent, View};

/// `awaiting_standby` are the placements that have a silent cluster, and a tier with `placement`.
pub fn apply(
    model: &mut Model,
    queue: &mut SchedulingQueue,
    awaiting_standby: &BTreeSet<PlacementId>,
    kind: ReportKind,
    event: ReportEvent,
) {
    let earlier_view = model.cache.reports.view();
    let changed = model.cache.reports.apply(kind, event, model.now.wall);
    let (model, view) = (&*model, model.cache.reports.view());
    let reads_reports = |id: PlacementId| {
        let placement = &model.placements[id];
        placement.published.state().awaits_readiness() || placement.policy().moves.fail_after.is_some()
    };
    if view != earlier_view && view != View::Listing {
        for (id, _) in model.placements.iter() {
            if reads_reports(id) || queue.invalidator().is_held(id) {
                queue.mark(model, id);
            }
        }
    }
    for key in changed {
        let own = model.placements.id(&key).filter(|&id| reads_reports(id));
        let primaries = awaiting_standby.iter().copied().filter(|&id| model.placements[id].names(&key));
        own.into_iter().chain(primaries).for_each(|id| queue.mark(model, id));
    }
}
