//! A placement's status.

use api::{Condition, DecisionGroupStatus, FieldError, PlacementStatus};
use jiff::Timestamp;

use super::messages::{bounded, describe_caps, describe_place, describe_quota, explain_shortfall};
use crate::cache::Bits;
use crate::layout::{Layout, object_name};
use crate::moves::Hold;
use crate::policy::{Policy, Replicas};
use crate::schedule::shares::Portion;
use crate::schedule::{Context, Outcome};

const SATISFIED: &str = "AllDecisionsScheduled";

/// What an evaluation found: the conditions, without their times.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub generation: i64,
    /// The message of a misconfiguration.
    pub problem: Option<String>,
    pub reason: &'static str,
    pub message: String,
    /// How many are given out.
    pub replicas: u32,
    /// The condition `PlacementHeld` shows the first.
    pub holds: Vec<Hold>,
}

impl Report {
    /// Describes the published decision, which is not the outcome's while an update is held.
    pub fn new(
        cx: &Context,
        generation: i64,
        candidates: &Bits,
        outcome: Option<&Outcome>,
        problem: Option<&FieldError>,
        holds: Vec<Hold>,
    ) -> Self {
        let selected = cx.placement().selected().len();
        let shortfall = || match outcome {
            Some(outcome) => explain_shortfall(cx, candidates, outcome),
            None if selected > 0 => {
                "It gains no cluster while its edit waits, as its applied spec is misconfigured".into()
            }
            None => "Nothing is selected, because the placement is misconfigured".into(),
        };
        let problem = problem.map(|problem| bounded(problem.to_string()));
        let (reason, message) = if !cx.scope.bound {
            ("NoManagedClusterSetBindings", "This namespace has no ManagedClusterSetBinding to an existing set".into())
        } else if !cx.scope.has_sets() {
            ("NoIntersection", "spec.clusterSets names none of the sets that are bound to this namespace".into())
        } else if candidates.is_empty() {
            ("AllManagedClusterSetsEmpty", "The sets in use have no clusters".into())
        } else if selected == 0 {
            ("NoManagedClusterMatched", shortfall())
        } else if problem.is_some() {
            let way =
                if outcome.is_some() { "goes on by its last valid spec" } else { "keeps the clusters that it had" };
            ("Misconfigured", format!("The placement is misconfigured, and {way}"))
        } else if cx.policy.is_short(selected) {
            ("NotAllDecisionsScheduled", shortfall())
        } else if let Some(words) = describe_quota(cx, selected) {
            (SATISFIED, format!("The placement has all the clusters that it may: {words}"))
        } else {
            (SATISFIED, "The placement has every cluster that it asks for".into())
        };
        Self { generation, problem, reason, message: bounded(message), replicas: cx.placement().replicas, holds }
    }

    /// The last reason to be unsatisfied: the published decision has fewer replicas than the placement asks for.
    pub fn with_replicas(self, cx: &Context, portions: &[Portion]) -> Self {
        let wanted = cx.policy.outputs.replicas.filter(|it| self.is_satisfied() && self.replicas < it.total);
        let Some(Replicas { total, .. }) = wanted else { return self };
        let message = format!("{} of {total} replicas scheduled: {}", self.replicas, describe_caps(cx, portions));
        Self { reason: "NotAllReplicasScheduled", message: bounded(message), ..self }
    }

    pub fn is_satisfied(&self) -> bool {
        self.reason == SATISFIED
    }

    pub fn differs_only_in_message(&self, other: &Self) -> bool {
        let gist = |it: &Self| (it.generation, it.reason, it.problem.is_some());
        gist(self) == gist(other)
            && self
                .holds
                .iter()
                .map(|it| (it.reason, &it.token))
                .eq(other.holds.iter().map(|it| (it.reason, &it.token)))
    }

    /// `current`, with everything that the controller owns brought up to date. One whose name is too long has no objects.
    pub fn status(&self, placement: &api::Placement, layout: &Layout, now: Timestamp) -> PlacementStatus {
        let name = &placement.metadata.name;
        let mut status = placement.status.clone().unwrap_or_default();
        status.number_of_selected_clusters = Some(count(layout.cluster_count()));
        // Only a CRD that keeps the one field keeps the other.
        status.replicas = placement.spec.replicas.as_ref().map(|_| count(self.replicas as usize));
        // Only our own CRD has a default for `clusters`, and only that keeps these two. A first status can't tell yet.
        if placement.status.as_ref().is_none_or(|old| old.clusters.is_some()) {
            status.clusters = Some(describe_place(layout));
            let is_scalable = status.replicas.is_some() && Policy::can_label(name);
            status.selector = is_scalable.then(|| format!("{}={name}", api::PLACEMENT_LABEL)).or(status.selector);
        }
        status.decision_groups = if Policy::can_label(name) { groups(name, layout) } else { Vec::new() };
        let (reason, message) = match &self.problem {
            Some(problem) => ("Misconfigured", problem.as_str()),
            None => ("Succeedconfigured", "The placement's configuration is valid"),
        };
        for (type_, holds, reason, message) in [
            (api::MISCONFIGURED_CONDITION, self.problem.is_some(), reason, message),
            (api::SATISFIED_CONDITION, self.is_satisfied(), self.reason, &self.message),
        ] {
            let condition = Condition {
                type_: type_.into(),
                status: if holds { "True" } else { "False" }.into(),
                reason: reason.into(),
                message: message.into(),
                last_transition_time: now,
                observed_generation: Some(self.generation),
            };
            set_condition(&mut status.conditions, condition);
        }
        set_held(&mut status, self.holds.first(), self.generation, now);
        status
    }

    /// A placement that has never had a hint has no such condition.
    pub fn add_hints(&self, status: &mut PlacementStatus, hints: &[String], now: Timestamp) {
        let (holds, reason, message) = match hints {
            [] if status.conditions.iter().all(|condition| condition.type_ != api::WARNING_CONDITION) => return,
            [] => ("False", "NoWarnings", "Nothing in the placement looks like a mistake".into()),
            _ => ("True", "LikelyMistake", bounded(hints.join(" "))),
        };
        let condition = Condition {
            type_: api::WARNING_CONDITION.into(),
            status: holds.into(),
            reason: reason.into(),
            message,
            last_transition_time: now,
            observed_generation: Some(self.generation),
        };
        set_condition(&mut status.conditions, condition);
    }
}

/// The condition is absent until it is first needed.
pub fn set_held(status: &mut PlacementStatus, hold: Option<&Hold>, generation: i64, now: Timestamp) {
    let (holds, reason, message) = match hold {
        Some(hold) => ("True", hold.reason.name(), bounded(hold.message.clone())),
        None if status.conditions.iter().all(|condition| condition.type_ != api::HELD_CONDITION) => return,
        None => ("False", "NotHeld", "Nothing holds the decision".into()),
    };
    let (type_, observed_generation) = (api::HELD_CONDITION.into(), Some(generation));
    let (holds, reason) = (holds.into(), reason.into());
    let condition = Condition { type_, status: holds, reason, message, last_transition_time: now, observed_generation };
    set_condition(&mut status.conditions, condition);
}

fn set_condition(conditions: &mut Vec<Condition>, new: Condition) {
    match conditions.iter_mut().find(|old| old.type_ == new.type_) {
        Some(old) if old.status == new.status => {
            *old = Condition { last_transition_time: old.last_transition_time, ..new }
        }
        Some(old) => *old = new,
        None => conditions.push(new),
    }
}

/// Whether the placement's status was written for its present spec.
pub fn is_current(placement: &api::Placement) -> bool {
    observed_generation(placement) == Some(placement.metadata.generation)
}

fn observed_generation(placement: &api::Placement) -> Option<i64> {
    let mut conditions = placement.status.iter().flat_map(|status| &status.conditions);
    conditions.find(|condition| condition.type_ == api::SATISFIED_CONDITION)?.observed_generation
}

/// Whether the placement's status was written for this layout.
pub fn describes(placement: &api::Placement, layout: &Layout) -> bool {
    placement.status.as_ref().is_some_and(|status| status.decision_groups == groups(&placement.metadata.name, layout))
}

fn groups(placement: &str, layout: &Layout) -> Vec<DecisionGroupStatus> {
    let slices = layout.slices();
    let groups = layout.positions_by_group().into_iter().enumerate().map(|(index, positions)| DecisionGroupStatus {
        decision_group_index: count(index),
        decision_group_name: slices[positions[0]].group_name.to_string(),
        decisions: positions.iter().map(|&position| object_name(placement, position).to_string()).collect(),
        cluster_count: count(positions.iter().map(|&position| slices[position].entries.len()).sum()),
    });
    groups.collect()
}

fn count(number: usize) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}
