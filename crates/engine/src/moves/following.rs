//! Tells a follower's move, which nothing holds, from a relabelling, by the clusters that its leaders had.

use std::collections::BTreeMap;

use super::removal::{Cause, Removal};
use super::situation::Turn;
use super::state::{State, fitting};
use crate::cache::{ClusterId, Name};
use crate::policy::AffinityTerm;
use crate::schedule::filters::affinity;
use crate::schedule::{Context, Rejection};

/// Makes a mismatch of an affinity [`Cause::Following`], if the leader has gained or lost a cluster in that domain.
pub(super) fn recognise(state: &State, cx: &Context, cluster: ClusterId, mismatch: Cause) -> Cause {
    match mismatch {
        Cause::Mismatched(rejection @ Rejection::Affinity { term })
            if has_leader_moved(state, cx, &cx.policy.affinity[term], cluster) == Some(true) =>
        {
            Cause::Following(rejection)
        }
        other => other,
    }
}

fn has_leader_moved(state: &State, cx: &Context, term: &AffinityTerm, cluster: ClusterId) -> Option<bool> {
    let (had, has, domain) =
        (state.followed.get(&key(term))?, leader_clusters(cx, term)?, affinity::domain(cx, term, cluster)?);
    let is_here = |recorded: &Option<Name>, name: &Name| **recorded.as_ref().unwrap_or(name) == *domain;
    let (these, those) = if term.together { (had, &has) } else { (&has, had) };
    let here: Vec<_> = these.iter().filter(|(name, recorded)| is_here(recorded, name)).map(|(name, _)| name).collect();
    Some(!here.is_empty() && !here.iter().any(|name| those.contains_key(*name)))
}

/// Each with its domain, if the term has a topology key. None if the leader has no cluster, or is being deleted.
fn leader_clusters(cx: &Context, term: &AffinityTerm) -> Option<BTreeMap<Name, Option<Name>>> {
    let leader = cx.cache.sibling(cx.id, &term.placement).filter(|leader| !leader.is_being_deleted)?;
    let domain = |cluster| term.domain.as_ref().map(|key| cx.cache.value(cluster, key).unwrap_or_default().into());
    let clusters = leader.selected().iter().map(|&cluster| (cx.cache.name(cluster).clone(), domain(cluster)));
    Some(clusters.collect()).filter(|_| !leader.selected().is_empty())
}

fn key(term: &AffinityTerm) -> String {
    term.domain.as_ref().map_or_else(|| term.placement.to_string(), |key| format!("{} by {key}", term.placement))
}

pub(super) fn store(turn: &Turn, removals: &[Removal], state: &mut State) {
    let cx = turn.cx;
    if turn.schedule.outcome.is_none() {
        return;
    }
    let is_behind = removals.iter().any(|removal| removal.is_kept() && !removal.cause.is_by_ranking());
    let (mut old, mut entries) = (std::mem::take(&mut state.followed), Vec::new());
    for term in &cx.policy.affinity {
        let mut clusters = leader_clusters(cx, term).unwrap_or_default();
        // A cluster that is kept may yet turn out to be following, so what the leader had is not forgotten.
        if is_behind && term.together {
            clusters.extend(old.remove(&key(term)).unwrap_or_default());
        }
        entries.push((key(term), clusters));
    }
    // A term that has no room here takes every change for a mismatch.
    state.followed = fitting(entries.into_iter()).collect();
}
