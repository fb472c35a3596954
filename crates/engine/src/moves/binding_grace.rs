//! A published cluster that falls out of the bound sets stays for a while, in case they come back.

use jiff::Timestamp;

use super::cause;
use super::removal::{Cause, Keep, Removal};
use super::situation::Turn;
use super::state::{ALL_CLUSTERS, State, fitting};
use crate::cache::ClusterId;
use crate::clock::later;

pub(super) fn keep(turn: &Turn, cluster: ClusterId, cause: &Cause) -> Option<Keep> {
    let end = (*cause == Cause::Unbound).then(|| later(since(turn, cluster), turn.situation.binding_grace))?;
    (!turn.situation.has_ended(end)).then_some(Keep::BindingGrace(end))
}

fn since(turn: &Turn, cluster: ClusterId) -> Timestamp {
    let unbound = &turn.situation.state.unbound;
    unbound.get(turn.cx.cache.name(cluster)).or(unbound.get(ALL_CLUSTERS)).copied().unwrap_or(turn.cx.now)
}

pub(super) fn store(turn: &Turn, removals: &[Removal], state: &mut State) {
    let cx = turn.cx;
    let kept = removals.iter().filter(|it| it.cause == Cause::Unbound && it.is_kept()).map(|it| it.cluster);
    let leaving =
        cx.placement().leaving.iter().copied().filter(|&it| cause::withdrawal(cx, it) == Some(Cause::Unbound));
    let unbound: Vec<_> = kept.chain(leaving).filter(|_| !turn.situation.binding_grace.is_zero()).collect();
    state.unbound =
        fitting(unbound.iter().map(|&cluster| (cx.cache.name(cluster).clone(), since(turn, cluster)))).collect();
    if let Some(latest) = unbound[state.unbound.len()..].iter().map(|&cluster| since(turn, cluster)).max() {
        state.unbound.insert(ALL_CLUSTERS.into(), latest);
    }
}
