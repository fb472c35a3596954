//! Nothing is removed on doubtful grounds: an outdated CEL verdict, or a successor that is unwell or whose score has expired.

use super::removal::{Cause, Keep, Removal};
use super::room;
use super::situation::Turn;
use crate::cache::Bits;
use crate::schedule::filters::{predicates, scores};
use crate::schedule::{Context, Pins};

/// Those of these clusters that may take no selected cluster's place.
pub(super) fn doubtful(cx: &Context, among: &Bits) -> Bits {
    if !cx.policy.moves_only_to_healthy {
        return Bits::default();
    }
    let mut doubtful = cx.unwell();
    doubtful.add(&scores::expired(cx));
    doubtful.keep(among);
    cx.placement().selected().iter().for_each(|&cluster| doubtful.set(cluster, false));
    doubtful
}

/// The clusters that would stay, were no doubtful one eligible.
pub(super) fn spared(turn: &Turn, removals: &[Removal]) -> Bits {
    let gives_way = removals.iter().any(|removal| removal.cause.is_by_ranking());
    let Some(outcome) = turn.schedule.outcome.as_ref().filter(|_| gives_way) else { return Bits::default() };
    let barred = doubtful(turn.cx, &outcome.eligible);
    if !turn.coming.iter().any(|&cluster| barred.contains(cluster)) {
        return Bits::default();
    }
    let pins = Pins { barred, ..turn.cx.pins.clone() };
    let selected = turn.schedule.with_pins(&pins, turn.situation.stopwatch).selected;
    // The doubtful clusters count for skew, which may then leave a place that only they could take.
    let stops_short = turn.cx.number.is_some() && selected.len() < outcome.selected.len();
    if stops_short { turn.cx.placement().selected() } else { &selected }.iter().copied().collect()
}

pub(super) fn keep(turn: &Turn, removal: &Removal, spared: &Bits) -> Option<Keep> {
    let cluster = removal.cluster;
    let is_doubtful = match &removal.cause {
        Cause::Mismatched(_) => predicates::is_outdated(turn.cx, cluster),
        cause => cause.is_by_ranking() && spared.contains(cluster) && !room::misfits(turn.cx, cluster),
    };
    is_doubtful.then_some(Keep::Doubt)
}

/// The doubtful clusters, if one would take a place that ranking frees. The place then goes to the best of the others.
pub(super) fn barred(turn: &Turn, removals: &[Removal]) -> Option<Bits> {
    let gives_way = |it: &Removal| !it.is_kept() && it.cause.is_by_ranking() && !room::misfits(turn.cx, it.cluster);
    let outcome =
        turn.schedule.outcome.as_ref().filter(|_| turn.cx.number.is_some() && removals.iter().any(gives_way))?;
    Some(doubtful(turn.cx, &outcome.eligible)).filter(|barred| turn.coming.iter().any(|&it| barred.contains(it)))
}
