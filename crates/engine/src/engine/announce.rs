//! Gathers the causes of an update while it is assumed, and tells of it once it is written.

use super::model::Model;
use super::proposal::Proposal;
use super::protocol::News;
use super::update::{Trigger, Update};
use crate::cache::{ClusterId, Name, PlacementId};
use crate::causes::{Changes, Code, Motives, Why};

/// For a result that is about to be assumed.
pub fn note_causes(model: &mut Model, id: PlacementId, trigger: Trigger, proposal: &Proposal) {
    let (cx, placement, next) = (model.turn_context(id, false), &model.placements[id], &proposal.next);
    let is_first = placement.active().is_some_and(|it| !it.announced) && cx.placement().published.is_empty();
    let causes = match &proposal.result {
        Ok(_) if is_first && trigger == Trigger::FirstDecision => return,
        Ok(_) if !next.gains && next.removed.is_empty() && next.departed.is_empty() => return,
        Ok(outcome) => Motives {
            cx: &cx,
            eligible: &outcome.eligible,
            generation: placement.object.metadata.generation,
            is_edited: placement.moves.edit.iter().chain(&placement.published.record.edit).any(|edit| edit.pending),
            has_found_room: cx.policy.requests.is_some() && matches!(trigger, Trigger::RoomFreed | Trigger::WasEmpty),
            just_lost: &placement.moves.just_lost,
        }
        .explain(next),
        Err(_) => {
            let lost = proposal.lost.iter().filter_map(|name| Some((name.clone(), Why::lost(&cx, cx.cache.id(name)?))));
            lost.collect()
        }
    };
    let ended = next.departed.iter().filter(|it| it.1.is_none()).map(|it| cx.cache.name(it.0).clone());
    let ended: Vec<_> = ended.collect();
    let Some(active) = model.placements[id].active_mut() else { return };
    let Some(update) = &mut active.update else { return };
    for name in ended {
        let why = active.leaving_causes.remove(&name);
        update.causes.insert(name, why.unwrap_or_else(|| Why::new(Code::OverlapEnded, "its overlap has ended")));
    }
    active.leaving_causes.extend(causes.iter().cloned());
    active.leaving_causes.retain(|name, _| proposal.published.record.leaving.contains_key(name));
    active.leaving_causes.shrink_to_fit();
    update.causes.extend(causes);
}

/// For clusters that are about to be taken out ahead of any result.
pub fn note_losses(model: &mut Model, id: PlacementId, trigger: Trigger, lost: &[ClusterId]) {
    let cx = model.context(id);
    let why = |cluster| match trigger {
        Trigger::Preempted => Why::new(Code::Preempted, "preempted"),
        _ => Why::lost(&cx, cluster),
    };
    let causes: Vec<_> = lost.iter().map(|&cluster| (cx.cache.name(cluster).clone(), why(cluster))).collect();
    if let Some(update) = model.placements[id].update_mut() {
        update.causes.extend(causes);
    }
}

/// For an update whose decisions are all written.
pub fn tell_of_update(model: &mut Model, id: PlacementId, update: &Update) -> Changes {
    let layout = model.placements[id].published.layout.clone();
    let (kind, cause, since) = (update.trigger.kind(), update.trigger.words(), update.since);
    let otherwise = match update.before.cluster_count() {
        0 => Why::new(Code::FirstDecision, Trigger::FirstDecision.words()),
        _ => Why::new(Code::Other, cause),
    };
    let changes = Changes::between(&update.before, &layout, |name| update.causes.get(name).unwrap_or(&otherwise));
    model.notify(id, News::Updated { kind, cause, changes: changes.clone(), selected: layout.cluster_count(), since });
    if let Some(active) = model.placements[id].active_mut().filter(|_| !changes.is_empty()) {
        let reason = if std::mem::replace(&mut active.announced, true) { "DecisionUpdate" } else { "DecisionCreate" };
        model.notify(id, News::Event { warning: false, reason, message: changes.message() });
    }
    changes
}

/// For a placement that was ours until now.
pub fn tell_of_deletion(model: &mut Model, id: PlacementId) {
    let placement = &model.placements[id];
    let clusters: Vec<Name> = placement.published.layout.clusters().cloned().collect();
    if model.leading && !clusters.is_empty() {
        model.notify(id, News::Deleted { clusters });
    }
}
