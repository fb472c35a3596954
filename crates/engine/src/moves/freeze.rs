//! Under a freeze, nothing moves unless it must.

use super::draft::Draft;
use super::frozen::Freeze;
use super::hold::{Hold, HoldReason, list};
use crate::cache::Name;

impl Freeze {
    /// With no cluster to keep or to add, what waits is a change of the entries.
    pub fn hold(self, kept: Vec<Name>, deferred: &[Name]) -> Hold {
        let words = |kept: &str| match (kept, &*list(deferred)) {
            ("", "") => "The freeze holds a change of groups, order, scores, shares or values".to_owned(),
            (kept, "") => format!("The freeze holds the removal of {kept}"),
            ("", deferred) => format!("The freeze holds the addition of {deferred}"),
            (kept, deferred) => format!("The freeze holds the removal of {kept}, and the addition of {deferred}"),
        };
        let hold = Hold::new(HoldReason::Frozen, kept, words);
        let end = match self {
            Self::BySetting { until: Some(until) } => return hold.until(Some(until)),
            Self::BySetting { until: None } => ", until the hub's administrator lifts it",
            Self::ByPlacement => ", until spec.moves.freeze is unset",
        };
        Hold { message: hold.message + end, ..hold }
    }
}

pub(super) fn apply(draft: &mut Draft) {
    let Some(freeze) = draft.situation.freeze else { return };
    let (kept, deferred) = draft.halt();
    if !kept.is_empty() || !deferred.is_empty() {
        draft.next.holds.push(freeze.hold(kept, &deferred));
    }
}
