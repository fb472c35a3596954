//! The holds that only the leader can know of, so that others take the status's word for them.

use api::{APPROVE_ANNOTATION, HELD_CONDITION, Placement};

use super::hold::{Hold, HoldReason};

/// A refused write, or removals that await approval: they may have added up over the last ten minutes.
pub fn shown_hold(placement: &Placement) -> Option<Hold> {
    let shown = placement.condition(HELD_CONDITION)?;
    let reason =
        [HoldReason::WriteRefused, HoldReason::TooManyRemovals].into_iter().find(|it| it.name() == shown.reason)?;
    let hold = Hold::new(reason, Vec::new(), |_| shown.message.clone());
    if reason == HoldReason::WriteRefused {
        return Some(hold);
    }
    shown.observed_generation.filter(|&it| it == placement.metadata.generation)?;
    let (_, rest) = shown.message.split_once(&format!("{APPROVE_ANNOTATION}="))?;
    let token: String = rest.chars().take_while(char::is_ascii_alphanumeric).collect();
    let is_approved = placement.metadata.annotations.get(APPROVE_ANNOTATION).is_some_and(|it| it.trim() == token);
    (!is_approved).then_some(Hold { token: Some(token), ..hold })
}

/// The same, as far as it applies to a dry run whose guard has let the removals with this token pass.
pub fn unforeseen_hold(placement: &Placement, passed: Option<&str>) -> Option<Hold> {
    shown_hold(placement).filter(|hold| hold.token.is_none() || hold.token.as_deref() == passed)
}
