//! Under a freeze, nothing moves unless it must.

use super::edit::Judgement;
use super::frozen::Freeze;
use super::hold::{Hold, HoldReason, names};
use super::removal::{Keep, Removal};
use super::situation::Turn;
use super::state::State;
use crate::cache::{Bits, ClusterId, Name};

pub(super) fn keep(turn: &Turn, removal: &Removal) -> Option<Keep> {
    let can_wait = removal.cause.is_mismatch() || removal.cause.is_by_ranking();
    turn.situation.freeze.filter(|_| can_wait).map(|_| Keep::Frozen)
}

/// One hold for all that the freeze keeps. `drained` would otherwise wait for their turn.
pub(super) fn hold(
    turn: &Turn,
    edit: &Judgement,
    kept: &[Removal],
    drained: Vec<ClusterId>,
    state: &State,
) -> Option<Hold> {
    let (freeze, cache) = (turn.situation.freeze?, turn.cx.cache);
    // What is being gathered may yet be undone.
    let frozen = kept.iter().filter(|it| it.keeps.contains(&Keep::Frozen) && !it.keeps.contains(&Keep::Gathering));
    let leaving = state.leaving.keys().filter_map(|name| cache.id(name));
    let edited = edit.frozen.iter().flat_map(Bits::iter);
    let clusters: Bits = frozen.map(|it| it.cluster).chain(drained).chain(leaving).chain(edited).collect();
    let what = match (edit.frozen.is_some(), clusters.is_empty()) {
        (false, true) if state.shift.is_some() => "the shrinking of shares",
        (false, true) => return None,
        (false, false) => "the removal of ",
        (true, true) => "the edit",
        (true, false) => "the edit, and the removal of ",
    };
    Some(freeze.hold(what, names(cache, clusters.iter())))
}

impl Freeze {
    /// `what` is followed by the clusters.
    pub fn hold(self, what: &str, clusters: Vec<Name>) -> Hold {
        let (until, end) = match self {
            Self::BySetting { until: Some(until) } => (Some(until), ""),
            Self::BySetting { until: None } => (None, ", until the hub's administrator lifts it"),
            Self::ByPlacement => (None, ", until spec.moves.freeze is unset"),
        };
        Hold::new(HoldReason::Frozen, clusters, |list| format!("The freeze holds {what}{list}{end}")).until(until)
    }
}
