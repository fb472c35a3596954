//! Gathers the causes of an update while it is assumed, and tells of it once it is written.

use std::collections::BTreeMap;

use super::model::Model;
use super::proposal::Proposal;
use super::protocol::{EventClass, News};
use super::update::{Trigger, Update};
use crate::cache::{Bits, ClusterId, Name, PlacementId, list_names};
use crate::causes::{Changes, Code, Motives, Why};
use crate::invalidate::Invalidator;
use crate::moves::HoldReason;
use crate::publish::Report;

/// Leaves room in an Event for the words around a list of names, or for two lists.
const LIST_BYTES: usize = 440;

/// For a result that is about to be assumed.
pub fn note_causes(
    model: &mut Model,
    invalidator: &Invalidator,
    id: PlacementId,
    trigger: Trigger,
    proposal: &Proposal,
) {
    let (placement, next, no_clusters) = (&model.placements[id], &proposal.next, Bits::default());
    let cx = model.turn_context(id, &placement.specs.applied);
    let is_first = placement.active().is_some_and(|it| !it.announced) && cx.placement().published.is_empty();
    let is_unchanged = next.gained.is_empty() && next.removed.is_empty() && next.departed.is_empty();
    if is_unchanged || (is_first && trigger == Trigger::FirstDecision) {
        return;
    }
    let motives = Motives {
        cx: &cx,
        eligible: proposal.outcome.as_ref().map_or(&no_clusters, |outcome| &outcome.eligible),
        generation: placement.object.metadata.generation,
        is_edited: next.state.spec != placement.published.state().spec && trigger != Trigger::WasEmpty,
        awaited_room_on: &|cluster| invalidator.awaits_room_on(id, cluster),
        just_lost: &placement.memory.just_lost,
    };
    let causes = motives.explain(next);
    let ended = next.departed.iter().filter(|it| it.1.is_none()).map(|it| cx.cache.name(it.0).clone());
    let ended: Vec<_> = ended.collect();
    let Some(active) = model.placements[id].active_mut() else { return };
    let Some(update) = &mut active.update else { return };
    for name in ended {
        let why = active.leaving_causes.remove(&name);
        update.causes.insert(name, why.unwrap_or_else(|| Why::new(Code::OverlapEnded, "its overlap has ended")));
    }
    active.leaving_causes.extend(causes.iter().cloned());
    active.leaving_causes.retain(|name, _| next.state.leaving.contains_key(name));
    active.leaving_causes.shrink_to_fit();
    update.causes.extend(causes);
}

/// For an update whose decisions are all written.
pub fn tell_of_update(model: &mut Model, id: PlacementId, update: &Update) -> Changes {
    let layout = model.placements[id].published.layout().clone();
    let (kind, cause, since) = (update.trigger.kind(), update.trigger.words(), update.since);
    let changes = update.changes(&layout);
    model.notify(id, News::Updated { kind, cause, changes: changes.clone(), selected: layout.cluster_count(), since });
    if let Some(active) = model.placements[id].active_mut().filter(|_| !changes.is_empty()) {
        let reason = if std::mem::replace(&mut active.announced, true) { "DecisionUpdate" } else { "DecisionCreate" };
        let class = if update.is_by_ranking() { EventClass::ByRanking } else { EventClass::Normal };
        model.notify(id, News::Event { class, reason, message: changes.message() });
    }
    changes
}

/// For a placement that was ours until now.
pub fn tell_of_deletion(model: &mut Model, id: PlacementId) {
    let placement = &model.placements[id];
    let clusters: Vec<Name> = placement.published.layout().clusters().cloned().collect();
    if model.leading && !clusters.is_empty() {
        model.notify(id, News::Deleted { clusters });
    }
}

/// One Warning when the placement becomes misconfigured, and one when it begins to await an approval.
pub fn warn(model: &mut Model, id: PlacementId, report: &Report) {
    let placement = &model.placements[id];
    let problem = report.problem.clone().filter(|_| !placement.was_misconfigured());
    let approval =
        |report: &Report| report.holds.iter().find(|hold| hold.awaits_approval()).map(|it| it.message.clone());
    let by_status = || {
        placement
            .object
            .condition(api::HELD_CONDITION)
            .is_some_and(|it| it.reason == HoldReason::TooManyRemovals.name())
    };
    let was_awaiting = placement.report().map_or_else(by_status, |old| approval(old).is_some());
    for (reason, message) in
        [("Misconfigured", problem), ("AwaitingApproval", approval(report).filter(|_| !was_awaiting))]
    {
        if let Some(message) = message {
            model.notify(id, News::Event { class: EventClass::Warning, reason, message });
        }
    }
}

pub fn tell_victim(model: &mut Model, victim: PlacementId, clusters: &[ClusterId], preemptor: PlacementId) {
    if clusters.is_empty() {
        return;
    }
    let (by, namespace) = (model.placements[preemptor].key.clone(), &model.placements[victim].key.namespace);
    let who = if by.namespace == *namespace { &by.name } else { "a placement in another namespace" };
    let message =
        format!("Preempted on {} by {who}, which has a higher priority", cluster_list(model, clusters.iter().copied()));
    let names = clusters.iter().map(|&cluster| model.cache.name(cluster).clone()).collect();
    model.notify(victim, News::Event { class: EventClass::Warning, reason: "Preempted", message });
    model.notify(victim, News::Preempted { by, clusters: names });
    model.preemptions += clusters.len() as u64;
}

pub fn tell_preemptor(model: &mut Model, id: PlacementId, losses: BTreeMap<PlacementId, Vec<ClusterId>>) {
    let namespace = &model.placements[id].key.namespace;
    let victims = losses.keys().map(|&victim| &model.placements[victim].key);
    let (near, far): (Vec<_>, Vec<_>) = victims.partition(|victim| victim.namespace == *namespace);
    let mut victims = vec![list_names(&near.iter().map(|victim| &victim.name).collect::<Vec<_>>(), LIST_BYTES)];
    victims.extend((!far.is_empty()).then(|| format!("{} in other namespaces", far.len())));
    victims.retain(|text| !text.is_empty());
    let clusters = cluster_list(model, losses.into_values().flatten());
    let message = format!("Preempting placements of lower priority on {clusters}: {}", victims.join(", and "));
    model.notify(id, News::Event { class: EventClass::Normal, reason: "Preempting", message });
}

fn cluster_list(model: &Model, clusters: impl Iterator<Item = ClusterId>) -> String {
    let mut names: Vec<_> = clusters.map(|cluster| model.cache.name(cluster)).collect();
    names.sort_unstable();
    names.dedup();
    list_names(&names, LIST_BYTES)
}
