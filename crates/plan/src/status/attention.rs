//! The placements that a person should look at, by what the controller has said of them.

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

#[derive(Serialize)]
pub struct Concern {
    pub placement: String,
    pub state: State,
    pub reason: String,
    pub message: String,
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
        Some(Self { placement, state, reason, message, since: Some(last_transition_time) })
    }
}
