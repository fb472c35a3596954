//! Works out a placement's hints for its status: after an edit, and when the status is written anyway.

use super::model::Model;
use super::protocol::Key;
use crate::cache::PlacementId;
use crate::lints::{self, Audience};

pub fn find(model: &Model, id: PlacementId, audience: Audience) -> Vec<String> {
    let placement = &model.placements[id];
    let metadata = &placement.object.metadata;
    match placement.is_ours() {
        true => lints::find(
            &model.context_of(id, placement.specs.latest()),
            metadata,
            !placement.was_misconfigured(),
            audience,
        ),
        false => lints::scheduler(metadata, &model.settings.scheduler_name).into_iter().collect(),
    }
}

/// Does nothing while an update or an edit is under way, since the status comes after that.
pub fn refresh(model: &mut Model, id: PlacementId, is_written_anyway: bool) {
    let at_rest = model.placements[id].active().filter(|active| active.required.is_none() && active.update.is_none());
    if at_rest.is_some_and(|active| is_written_anyway || active.hints_due) {
        let hints = find(model, id, Audience::Tenant);
        if let Some(active) = model.placements[id].active_mut() {
            (active.hints, active.hints_due) = (Some(hints), false);
        }
    }
}

/// Files are applied in order, so a placement may have been told that one which has just come doesn't exist.
pub fn recheck_those_naming(model: &mut Model, key: &Key) -> Vec<PlacementId> {
    let all = model.placements.iter().take_while(|_| model.leading);
    let naming = all.filter(|(_, other)| {
        other.specs.latest().policy.named_placements().any(|(_, name)| *name == key.name)
            && other.key.namespace == key.namespace
    });
    let naming: Vec<_> = naming.map(|(id, _)| id).collect();
    for &id in &naming {
        model.placements[id].active_mut().into_iter().for_each(|active| active.hints_due = true);
    }
    naming
}
