//! The placements that a person should look at, by what the controller has said of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use api::{Condition, HELD_CONDITION, MISCONFIGURED_CONDITION, Placement, SATISFIED_CONDITION};
use engine::Key;
use engine::moves::HoldReason;
use jiff::Timestamp;
use serde::Serialize;

/// Holds that end by themselves soon, or that an operator has asked for.
const ROUTINE_HOLDS: [HoldReason; 3] = [HoldReason::Overlapping, HoldReason::Settling, HoldReason::Frozen];

/// The most pressing comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Held,
    Misconfigured,
    Unsatisfied,
}

impl State {
    pub const ALL: [Self; 3] = [Self::Held, Self::Misconfigured, Self::Unsatisfied];

    pub fn word(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Misconfigured => "misconfigured",
            Self::Unsatisfied => "unsatisfied",
        }
    }
}

#[derive(Serialize)]
pub struct Concern {
    pub placement: String,
    pub state: State,
    pub reason: String,
    pub message: String,
    /// Words that are the same for all placements that have this trouble.
    pub cause: String,
    pub since: Option<Timestamp>,
}

impl Concern {
    pub fn of(placement: &Placement) -> Option<Self> {
        let with = |type_, status: &str| placement.condition(type_).filter(|condition| condition.status == status);
        let states = [
            (State::Misconfigured, with(MISCONFIGURED_CONDITION, "True")),
            (
                State::Held,
                with(HELD_CONDITION, "True").filter(|held| ROUTINE_HOLDS.iter().all(|it| it.name() != held.reason)),
            ),
            (State::Unsatisfied, with(SATISFIED_CONDITION, "False")),
        ];
        let (state, condition) = states.into_iter().find_map(|(state, condition)| Some((state, condition?)))?;
        let Condition { reason, message, last_transition_time, .. } = condition.clone();
        let placement = Key::of(&placement.metadata).to_string();
        let cause = match (state, &*reason) {
            (State::Held, hold) if hold == HoldReason::TooManyRemovals.name() => "removals await approval".into(),
            (State::Held, hold) if hold == HoldReason::Unreachable.name() => "a silent cluster is kept".into(),
            (State::Held, hold) => format!("the hold {hold}"),
            (_, "NoManagedClusterMatched" | "NotAllDecisionsScheduled") => "too few clusters match".into(),
            (_, "NotAllReplicasScheduled") => "the clusters can't hold all replicas".into(),
            _ => message.clone(),
        };
        Some(Self { placement, state, reason, message, cause, since: Some(last_transition_time) })
    }

    /// Those with one cause together: the most pressing state first, and in it the largest group.
    pub fn grouped(concerns: &[Self]) -> Vec<Vec<&Self>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        concerns.iter().for_each(|concern| groups.entry((concern.state, &concern.cause)).or_default().push(concern));
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| (group[0].state, Reverse(group.len())));
        groups
    }
}
