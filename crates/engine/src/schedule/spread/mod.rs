//! Picks clusters one at a time, evenly over nested domains.

mod tally;
mod topology;
mod tournament;

use std::collections::BTreeSet;

pub use tally::Tally;
pub use topology::{ROOT, Topology};
pub(super) use tournament::pick;

use super::level::Pick;
use super::prioritizers::TOP_SCORE;

/// By position, the Spread score in the round that follows `picks`, and whether the skew allowed a pick there.
/// The least load is sought among the allowed `rivals`.
pub(super) fn round(
    topology: &Topology,
    picks: &[Pick],
    exempt: &[usize],
    rivals: impl Fn(usize) -> bool,
) -> Vec<(i32, bool)> {
    let (leaves, tally) = (&topology.leaf_at, Tally::of(topology, picks.iter().map(|pick| pick.position)));
    let is_within = |position: usize| topology.path(leaves[position]).iter().all(|&it| tally.allows(it));
    let picked: BTreeSet<usize> = picks.iter().map(|pick| pick.position).collect();
    let may_exceed = !exempt.iter().any(|position| !picked.contains(position) && is_within(*position));
    let allowed = |position: usize| is_within(position) || (may_exceed && exempt.binary_search(&position).is_ok());
    let contenders = (0..leaves.len()).filter(|&position| rivals(position) && allowed(position));
    let lightest = contenders.map(|position| leaves[position]).min_by(|&a, &b| tally.compare_loads(a, b));
    let precedence = |position: usize| {
        let light = lightest.is_some_and(|leaf| tally.compare_loads(leaves[position], leaf).is_le());
        (if light { TOP_SCORE } else { -TOP_SCORE }, allowed(position))
    };
    (0..leaves.len()).map(precedence).collect()
}
