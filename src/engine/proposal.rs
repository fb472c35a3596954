//! What an evaluation proposes to publish, and which kind of update that is. Nothing here changes the model.

use super::decisions::DecisionCache;
use super::model::Model;
use super::placements::PlacementState;
use super::update::Trigger;
use crate::api::FieldError;
use crate::api::text::quote;
use crate::cache::{Bits, Name, PlacementId};
use crate::invalidate::LastEvaluation;
use crate::layout::{self, Layout};
use crate::policy::Policy;
use crate::publish::observed_layout;
use crate::schedule::{Context, Outcome};

pub struct Proposal {
    pub candidates: Bits,
    pub result: Result<Outcome, FieldError>,
    pub layout: Layout,
    /// The published clusters that it must not keep a moment longer.
    pub lost: Vec<Name>,
    /// Whether the layout cuts stable groups anew.
    pub recut: bool,
    pub names_taken: bool,
    /// None if there is nothing to update.
    pub trigger: Option<Trigger>,
    pub last_evaluation: Option<LastEvaluation>,
}

impl Proposal {
    pub fn sound(model: &Model, id: PlacementId, candidates: Bits, outcome: Outcome, layout: Layout) -> Self {
        let trigger = classify(model, id, &outcome, &layout);
        let lost = published_outside(model, id, &outcome.eligible);
        Self {
            candidates,
            result: Ok(outcome),
            layout,
            lost,
            recut: false,
            names_taken: false,
            trigger,
            last_evaluation: None,
        }
    }

    /// A misconfiguration removes no workload: the decision stands, less the clusters that are no longer candidates.
    pub fn misconfigured(
        model: &Model,
        decisions: &DecisionCache,
        id: PlacementId,
        candidates: Bits,
        problem: FieldError,
    ) -> Self {
        let (placement, cache) = (&model.placements[id], &model.cache);
        let (key, published) = (&placement.key, &*placement.published.layout);
        let stays = |name: &str| cache.id(name).is_some_and(|cluster| candidates.contains(cluster));
        let stable = placement.policy.stable_groups;
        let mut layout = published.retaining(stable, stays);
        let lost = published_outside(model, id, &candidates);
        let lacks_names = |layout: &_| !Policy::can_label(&key.name) || decisions.name_taken(key, id, layout).is_some();
        if lacks_names(&layout) {
            let is_published = |name: &str| cache.id(name).is_some_and(|it| cache.placements[id].has_published(it));
            layout = observed_layout(decisions.of(key, id)).retaining(stable, |name| stays(name) && is_published(name));
        }
        let names_taken = lacks_names(&layout);
        let trigger = placement.active().and_then(|active| {
            let changed = names_taken != active.names_taken || layout != *published;
            (!lost.is_empty())
                .then_some(Trigger::ClusterLost)
                .or(active.required)
                .or(changed.then_some(Trigger::NamesChangedHands))
        });
        Self {
            candidates,
            result: Err(problem),
            layout,
            lost,
            recut: false,
            names_taken,
            trigger,
            last_evaluation: None,
        }
    }

    /// No one is evicted on grounds that are out of date. Returns whether to evaluate again right away.
    pub fn drop_doubtful_nominations(&mut self, model: &Model, id: PlacementId) -> bool {
        let Ok(Outcome { nominations, .. }) = &mut self.result else { return false };
        let PlacementState { policy, own_priority, .. } = &model.placements[id];
        let is_pending =
            |cluster| policy.expressions.iter().any(|used| model.cache.expressions[used.id].pending.contains(cluster));
        nominations.retain(|nomination| nomination.victims.is_empty() || !is_pending(nomination.cluster));
        // It was misconfigured until now, and so was ranked with the priority of its record.
        *own_priority != policy.priority && !std::mem::take(nominations).is_empty()
    }
}

fn published_outside(model: &Model, id: PlacementId, clusters: &Bits) -> Vec<Name> {
    let published = model.cache.placements[id].published.iter();
    published
        .filter(|&&cluster| !clusters.contains(cluster))
        .map(|&cluster| model.cache.name(cluster).clone())
        .collect()
}

/// The objects' names must be free, also for the clusters that preemption is to bring: no one is evicted in vain.
pub fn check_names(
    cx: &Context,
    input: &layout::Input,
    placement: &PlacementState,
    decisions: &DecisionCache,
    outcome: &Outcome,
    layout: &Layout,
) -> Result<(), FieldError> {
    let nominated = (!outcome.nominations.is_empty()).then(|| {
        let clusters = outcome.selected.iter().copied().chain(outcome.nominations.iter().map(|it| it.cluster));
        layout::Input { selected: &clusters.collect::<Vec<_>>(), scores: &[], ..*input }.layout()
    });
    let taken = [layout].into_iter().chain(&nominated).find_map(|it| decisions.name_taken(&placement.key, cx.id, it));
    let Some(name) = taken else { return Ok(()) };
    let problem = format!("needs the PlacementDecision {}, which belongs to another owner", quote(&name));
    Err(FieldError::new("metadata.name", problem))
}

fn classify(model: &Model, id: PlacementId, outcome: &Outcome, layout: &Layout) -> Option<Trigger> {
    let (placement, info) = (&model.placements[id], &model.cache.placements[id]);
    let (policy, active) = (&placement.policy, placement.active()?);
    let gains = outcome.selected.iter().any(|&cluster| !info.has_published(cluster));
    Some(if info.published.iter().any(|&cluster| !outcome.eligible.contains(cluster)) {
        Trigger::ClusterLost
    } else if let Some(trigger) = active.required {
        trigger
    } else if placement.pending_rebalance().is_some() {
        Trigger::Rebalance
    } else if placement.published.granted != policy.requests {
        Trigger::RequestsChanged
    } else if placement.published.grouping.is_outdated(policy) {
        Trigger::Edited
    } else if active.names_taken {
        Trigger::NamesFreed
    } else if *layout == *placement.published.layout {
        return None;
    } else if info.published.is_empty() {
        Trigger::WasEmpty
    } else if gains && policy.requests.is_some() && policy.is_short(info.published.len()) {
        Trigger::RoomFreed
    } else if layout.same_membership(&placement.published.layout) {
        Trigger::Scores
    } else {
        Trigger::Membership
    })
}
