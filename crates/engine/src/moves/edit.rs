//! An edit is applied at once, unless the guard, a freeze or a lack of room holds it.

use super::cause::{eviction, is_lost, mismatch, withdrawal};
use super::guard::{self, Case};
use super::hold::{Hold, names};
use super::removal::Silence;
use super::situation::{Schedule, Situation, Wanted};
use super::state::{ClusterList, GuardRule, HeldEdit, Origin, State};
use super::{readiness, room};
use crate::cache::{Bits, ClusterId};
use crate::schedule::filters::predicates;
use crate::schedule::{Nomination, Outcome};

#[derive(Default)]
pub(super) struct Judgement {
    pub is_applied: bool,
    /// The clusters that the edit removes now.
    pub removed: Bits,
    pub is_approved: bool,
    /// It would begin a move, and the reports are not current.
    pub awaits_reports: bool,
    /// If a freeze holds the edit: the clusters that it would remove.
    pub frozen: Option<Bits>,
    /// The guard's, and that of a lack of room.
    pub holds: Vec<Hold>,
    /// Where preemption is making room for its requests.
    pub nominations: Vec<Nomination>,
    held: Option<HeldEdit>,
    cleared: ClusterList,
}

pub(super) fn judge(situation: &Situation, wanted: &Wanted) -> Judgement {
    let Some((edit, outcome)) = wanted.edit.as_ref().and_then(|edit| Some((edit, edit.outcome.as_ref()?))) else {
        return Judgement::default();
    };
    let cx = &edit.cx;
    // Where there is no room, the guard still judges the rest of the edit.
    let shortage = room::shortage(situation, wanted, edit, outcome);
    let judged = shortage.as_ref().map_or(outcome, |shortage| &shortage.on_granted_terms);
    let mut removed: Bits =
        cx.placement().selected().iter().copied().filter(|&it| removes(wanted, edit, judged, it)).collect();
    removed.add(&left_without_successor(wanted, judged, &removed));
    if removed.is_empty() && judged.selected.is_empty() && !cx.rebalance {
        // All its clusters are going anyway, so what the edit would take is their replacements.
        removed = wanted.applied.outcome.iter().flat_map(|applied| applied.selected.iter().copied()).collect();
    }

    let is_sticky = cx.policy.sticky || wanted.applied.cx.policy.sticky;
    let present = edit.spec.map(guard::digest_of);
    let earlier = situation.state.held_edit.as_ref().filter(|held| Some(&held.digest) == present.as_ref());
    let lowers_number = cx.number.is_some_and(|number| {
        number < cx.placement().selected().len().min(wanted.applied.cx.number.unwrap_or(usize::MAX))
    });
    let removed_names = match removed.is_empty() && (earlier.is_some() || (is_sticky && lowers_number)) {
        true => names(cx.cache, may_come_back(wanted, judged)),
        false => names(cx.cache, removed.iter()),
    };
    let digest = present.filter(|_| !removed_names.is_empty());
    let rule = digest.as_ref().and_then(|_| {
        // Clusters that come to match one by one must not release the rest.
        let is_made_up_for =
            judged.selected.len() >= cx.placement().selected().len().min(cx.number.unwrap_or(usize::MAX));
        let case = Case {
            cx,
            removed: &removed_names,
            leaves_none: judged.selected.is_empty(),
            is_meant: cx.number == Some(0),
            is_sticky,
            takes_up_spread: !cx.policy.spread.is_empty()
                && matches!(situation.state.origin, Origin::TakenOver | Origin::RequestsOnly),
        };
        let stands = |&rule: &GuardRule| rule != GuardRule::NoClusterLeft || !is_made_up_for;
        earlier.map(|held| held.rule).filter(stands).or_else(|| guard::rule(situation, &case))
    });
    let is_approved = digest.is_some() && situation.approves(&guard::token(&removed_names));
    let awaited = rule.filter(|_| !is_approved);

    let is_outdated = removed.iter().any(|cluster| predicates::is_outdated(cx, cluster));
    // A rebalance moves it off the clusters that can't take the new requests, and those may not stay meanwhile.
    let must_move = cx.placement().selected().iter().any(|&cluster| room::misfits(cx, cluster));
    let awaits_reports = (!removed.is_empty() || (must_move && shortage.is_none())) && !readiness::is_known(cx);
    let may_proceed = awaited.is_none() && situation.freeze.is_none() && !is_outdated && !awaits_reports;
    if may_proceed && shortage.is_none() {
        return Judgement { is_applied: true, removed, is_approved, ..Judgement::default() };
    }
    let approval = awaited.map(|rule| guard::hold(situation, removed_names, &rule.words()));
    let (lack, nominations) = shortage.map(|shortage| (shortage.hold, shortage.nominations)).unzip();
    let nominations = nominations.filter(|_| may_proceed).unwrap_or_else(|| room::already_cleared(cx));
    let cleared = nominations.iter().filter(|_| !may_proceed).map(|it| cx.cache.name(it.cluster));
    Judgement {
        cleared: ClusterList::at_most(cleared),
        awaits_reports,
        frozen: situation.freeze.map(|_| removed),
        holds: approval.into_iter().chain(lack).collect(),
        nominations,
        held: digest.zip(rule).map(|(digest, rule)| HeldEdit { digest, rule }),
        ..Judgement::default()
    }
}

/// Whether the applied spec would keep a selected cluster, if only by a hold, and the edit doesn't.
fn removes(wanted: &Wanted, edit: &Schedule, outcome: &Outcome, cluster: ClusterId) -> bool {
    let (old, new, is_sound) = (&wanted.applied.cx, &edit.cx, wanted.applied.outcome.is_some());
    if outcome.selects(cluster) || (is_sound && eviction(old, cluster, &[]).is_some()) {
        return false;
    }
    if eviction(new, cluster, &[]).is_some() {
        return true;
    }
    let was_selected = wanted.applied.selects(cluster);
    if withdrawal(new, cluster).is_some() || (is_sound && !was_selected && mismatch(old, cluster).is_some()) {
        return false;
    }
    if mismatch(new, cluster).is_some() {
        return true;
    }
    match Silence::of(new, cluster) {
        Some(_) => is_sound && Silence::of(old, cluster).is_none(),
        None if new.rebalance && outcome.lacks_room_on(cluster) => false,
        None => !is_sound || was_selected || !outcome.eligible.contains(cluster),
    }
}

/// The selected clusters that neither spec wants for now. If they came back, an edit that was applied meanwhile would
/// remove them unguarded.
fn may_come_back<'a>(wanted: &'a Wanted, outcome: &'a Outcome) -> impl Iterator<Item = ClusterId> + 'a {
    let cx = &wanted.applied.cx;
    let unwanted = cx.placement().selected().iter().copied().filter(|&cluster| !outcome.selects(cluster));
    unwanted.filter(|&cluster| is_lost(cx, cluster) || mismatch(cx, cluster).is_some())
}

/// The outranked clusters whose places the edit takes away, beyond those that it is known to remove.
fn left_without_successor(wanted: &Wanted, outcome: &Outcome, removed: &Bits) -> Bits {
    let (cx, has) = (&wanted.applied.cx, wanted.applied.cx.placement().selected());
    let Some(applied) = &wanted.applied.outcome else { return Bits::default() };
    let places = applied.selected.len().min(has.len()).saturating_sub(outcome.selected.len() + removed.len());
    let is_outranked = |&it: &ClusterId| outcome.eligible.contains(it) && !outcome.selects(it) && !removed.contains(it);
    let mut outranked: Vec<_> = has.iter().copied().filter(is_outranked).collect();
    outranked.sort_by_key(|&cluster| cx.cache.name(cluster));
    outranked.into_iter().take(places).collect()
}

impl Judgement {
    pub fn store(&self, state: &mut State, wanted: &Wanted) {
        if !wanted.is_evaluated {
            return;
        }
        let replicas = wanted.applied.cx.policy.outputs.replicas.filter(|_| wanted.lacks_total && !self.is_applied);
        state.total = replicas.map(|replicas| replicas.total);
        state.cleared.clone_from(&self.cleared);
        if !wanted.has_unjudged_edit {
            state.held_edit.clone_from(&self.held);
        }
        if let Some(edit) = wanted.edit.as_ref().filter(|_| self.is_applied) {
            (state.spec, state.origin) = (edit.spec.cloned(), Origin::Applied);
        } else if state.spec.is_some() {
            // It has the changes that never wait.
            state.spec = wanted.applied.spec.cloned();
        } else if wanted.applied.outcome.is_some() {
            (state.spec, state.origin) = (wanted.applied.spec.cloned(), Origin::Applied);
        }
    }
}
