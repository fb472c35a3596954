//! A leaving cluster of a reported placement stays until the clusters that were added in its place are ready.

use api::APPROVE_ANNOTATION;
use jiff::Timestamp;

use super::guard;
use super::hold::{Hold, HoldReason, list, names, round_up};
use super::next::Transition;
use super::removal::{Cause, Keep, Removal};
use super::situation::Turn;
use super::state::{AwaitedMove, ClusterList, State, fitting};
use crate::cache::{Bits, ClusterId, Name, View};
use crate::clock::later;
use crate::schedule::Context;
use crate::schedule::shares::Portion;

/// Whether a move that begins now would wait for readiness.
pub(super) fn is_reported(cx: &Context) -> bool {
    let copies = cx.cache.copies(cx.placement());
    copies.has_consumers() && cx.placement().published.iter().any(|&cluster| copies.has_report(cluster))
}

/// Whether a share that grows is to be waited for. A move under way goes on so, although its reports have vanished.
pub(super) fn follows_shares(turn: &Turn) -> bool {
    let cx = turn.cx;
    turn.situation.state.awaiting.iter().any(|awaited| !awaited.grown.is_empty())
        || (is_reported(cx) && cx.cache.copies(cx.placement()).tells_shares())
}

pub(super) fn is_known(cx: &Context) -> bool {
    cx.cache.reports.view() == View::Current
}

pub(super) fn keep(turn: &Turn, removal: &Removal) -> Option<Keep> {
    let is_move = removal.cause.is_move() && removal.cause != Cause::Edited;
    (is_move && !is_known(turn.cx)).then_some(Keep::UnknownReports)
}

/// A list that is merely under way is routine, and has no hold.
pub(super) fn hold_for_unknown_reports(turn: &Turn, kept: &[Removal], holds_edit: bool) -> Option<Hold> {
    let kept = kept.iter().filter(|removal| removal.keeps.contains(&Keep::UnknownReports));
    let kept = names(turn.cx.cache, kept.map(|removal| removal.cluster));
    let words = |_: &str| "No move begins until the controller can read Applications and ManifestWorks again".into();
    (turn.cx.cache.reports.view() == View::Failing && (holds_edit || !kept.is_empty()))
        .then(|| Hold::new(HoldReason::NotReady, kept, words))
}

/// Brings the awaited moves up to date with the next selection. `beginning` begin to leave now, and are to wait, as
/// are the replicas on top of the total if it `shifts`.
pub(super) fn note_selection(turn: &Turn, next: &mut Transition, beginning: &[&Name], shifts: bool, is_whole: bool) {
    let (cx, old) = (turn.cx, turn.situation.state);
    if !old.awaits_readiness() && beginning.is_empty() && !shifts {
        return;
    }
    let name = |&cluster: &ClusterId| cx.cache.name(cluster);
    let is_selected = |name: &Name| cx.cache.id(name).is_some_and(|it| next.selected.binary_search(&it).is_ok());
    let mut moves = old.awaiting.clone();
    // A cluster that makes way for one that was leaving takes over that one's wait.
    let resumed = moves.iter().position(|it| next.gained.iter().any(|cluster| it.leaving.contains(name(cluster))));
    let copies = cx.cache.copies(cx.placement());
    let is_ready = |name: &Name| is_known(cx) && cx.cache.id(name).is_some_and(|it| copies.is_ready(it));
    for awaited in &mut moves {
        awaited.leaving.retain(|name| !is_selected(name));
        awaited.added.retain(is_selected);
        awaited.grown.retain(is_selected);
        let started = awaited.added.names().filter(|name| awaited.started.contains(name) || is_ready(name));
        awaited.started = ClusterList::at_most(started);
        awaited.written = awaited.written.or(is_whole.then(|| round_up(cx.now)));
    }
    let grown = ClusterList::at_least(next.growing().map(|cluster| name(&cluster)));
    let grown = if !grown.is_empty() && follows_shares(turn) { grown } else { ClusterList::default() };
    if !beginning.is_empty() || !next.gained.is_empty() || !grown.is_empty() || shifts {
        let added = ClusterList::at_least(next.gained.iter().map(name));
        // A leaving cluster that is selected again may be running the workload, whatever its report says.
        let started = ClusterList::at_most(next.gained.iter().filter(|&&it| cx.is_published(it)).map(name));
        moves.push(AwaitedMove { added, grown, started, ..Default::default() });
        let shifting = moves.iter().position(|awaited| awaited.shifts);
        let position = resumed.into_iter().chain(shifting).min().unwrap_or(moves.len() - 1);
        moves[position].shifts |= shifts;
        let earlier = &moves[position].leaving;
        if *earlier != ClusterList::all() {
            moves[position].leaving = ClusterList::at_least(earlier.names().chain(beginning.iter().copied()));
        }
    }
    let was_awaited = |it: &Removal| {
        it.cause == Cause::GivenUp || old.awaiting.iter().any(|awaited| awaited.added.contains(name(&it.cluster)))
    };
    let has_lost_a_successor = next.removed.iter().any(was_awaited) || cx.placement().selected().len() < old.places;
    // Without a number, what an edit takes out is no place to fill.
    let dropped = next.removed.iter().filter(|it| it.cause == Cause::Edited && cx.number.is_none()).count();
    let unfilled = has_lost_a_successor.then(|| old.places.saturating_sub(dropped).max(1));
    next.state.places = next.selected.len().max(unfilled.unwrap_or(0));
    next.state.awaiting = moves;
}

/// Forgets the clusters that have gone or are `approved`, and the moves that no cluster waits for.
pub(super) fn tidy(state: &mut State, approved: &[Name]) {
    let State { awaiting, leaving, shift, .. } = state;
    let waits = |name: &Name| leaving.contains_key(name) && approved.binary_search(name).is_err();
    for awaited in awaiting.iter_mut() {
        awaited.leaving.retain(waits);
        awaited.shifts &= shift.is_some();
    }
    let has_leaving = leaving.keys().any(waits);
    let first = awaiting.iter().position(|awaited| awaited.shifts || (has_leaving && !awaited.leaving.is_empty()));
    awaiting.drain(..first.unwrap_or(awaiting.len()));
    awaiting.retain(|it| it.shifts || !(it.leaving.is_empty() && it.added.is_empty() && it.grown.is_empty()));
    // A share that grows again and again makes one entry.
    let only_grows = |it: &AwaitedMove| !it.shifts && it.leaving.is_empty() && it.added.is_empty();
    awaiting.dedup_by(|later, earlier| only_grows(later) && later.grown == earlier.grown);
    // With no room for the names, every leaving cluster waits for every selected one.
    if fitting(awaiting.iter()).count() < awaiting.len() {
        let grown = awaiting.iter().any(|it| !it.grown.is_empty()).then(ClusterList::all).unwrap_or_default();
        let (leaving, added, shifts) = (ClusterList::all(), ClusterList::all(), awaiting.iter().any(|it| it.shifts));
        *awaiting = vec![AwaitedMove { leaving, shifts, added, grown, ..Default::default() }];
    }
    if awaiting.is_empty() {
        state.places = 0;
    }
}

/// What the leaving clusters of one state are still waiting for.
#[derive(Default)]
pub(super) struct Waits {
    /// In order.
    pub leaving: Vec<Name>,
    /// Whether the replicas on top of the total wait.
    pub shifts: bool,
    unready: Vec<ClusterId>,
    /// A replacement has gone, and no other has come.
    lacks_successor: bool,
    /// When a replacement is next given up, unless it has become ready.
    pub deadline: Option<Timestamp>,
}

impl Waits {
    /// Without `portions`, the shares are the published ones.
    pub fn of(turn: &Turn, state: &State, selected: &[ClusterId], portions: &[Portion]) -> Self {
        let (cx, mut waits) = (turn.cx, Self::default());
        if !state.awaits_readiness() {
            return waits;
        }
        let copies = cx.cache.copies(cx.placement());
        let is_ready = |cluster| turn.situation.skips_waits || (is_known(cx) && copies.is_ready(cluster));
        let unready: Vec<_> = selected.iter().copied().filter(|&cluster| !is_ready(cluster)).collect();
        let shares: Vec<_> = match portions {
            [] => selected.iter().filter_map(|&it| Some((it, cx.placement().share(it)?))).collect(),
            _ => portions.iter().map(|portion| (portion.cluster, portion.replicas)).collect(),
        };
        let runs = |cluster, share| turn.situation.skips_waits || (is_known(cx) && copies.runs(cluster, share));
        let short: Vec<_> =
            shares.into_iter().filter(|&(it, share)| share > 0 && !runs(it, share)).map(|it| it.0).collect();
        waits.lacks_successor = selected.len() < state.places.min(cx.number.unwrap_or(usize::MAX));
        for awaited in state.awaiting.iter().rev() {
            let known = waits.unready.len();
            waits.unready.extend(unready.iter().filter(|&&it| awaited.added.contains(cx.cache.name(it))));
            let deadline = awaited.written.map(|time| later(time, cx.policy.moves.ready_within));
            let deadline = deadline.filter(|&time| time > cx.now && waits.unready.len() > known);
            waits.deadline = waits.deadline.into_iter().chain(deadline).min();
            waits.unready.extend(short.iter().filter(|&&it| awaited.grown.contains(cx.cache.name(it))));
            waits.shifts |= awaited.shifts && !waits.unready.is_empty();
            if waits.lacks_successor || !waits.unready.is_empty() {
                waits.leaving.extend(state.leaving.keys().filter(|name| awaited.leaving.contains(name)).cloned());
            }
        }
        waits.leaving.sort_unstable();
        waits.leaving.dedup();
        waits
    }

    pub fn keeps(&self, cluster: &Name) -> bool {
        self.leaving.binary_search(cluster).is_ok()
    }

    /// A shift that is undone ends, as only the clusters that it was waiting for would shrink.
    pub fn keeps_shares(&self, portions: &[Portion]) -> bool {
        let unready: Bits = self.unready.iter().copied().collect();
        self.shifts && !portions.iter().all(|it| (it.on_top > 0) == unready.contains(it.cluster))
    }

    /// It has each cluster's time, so that neither the guard's approval nor an earlier move's can end this wait.
    pub fn token(&self, state: &State) -> Option<String> {
        let with_time = |name: &Name| Some(format!("{name} {}", state.leaving.get(name)?.as_ref()?).into());
        let of_shift = state.shift.filter(|_| self.shifts).map(|shift| Some(shift.until?.to_string().into()));
        let parts: Vec<Name> = self.leaving.iter().map(with_time).chain(of_shift).collect::<Option<_>>()?;
        (!parts.is_empty()).then(|| guard::token(&parts))
    }

    pub fn hold(&self, turn: &Turn, state: &State) -> Option<Hold> {
        let mut unready = names(turn.cx.cache, self.unready.iter().copied());
        unready.dedup();
        let awaited = match unready.len() {
            _ if self.lacks_successor => "another cluster can take over".into(),
            1 => format!("{} is ready", list(&unready)),
            _ => format!("{} are ready", list(&unready)),
        };
        let token = self.token(state);
        let approval = token.as_ref().map(|it| format!(". To stop waiting, annotate with {APPROVE_ANNOTATION}={it}"));
        let words = |kept: &str| {
            format!("Keeping {} until {awaited}{}", what_is_kept(kept, self.shifts), approval.unwrap_or_default())
        };
        let hold = (!self.leaving.is_empty() || self.shifts)
            .then(|| Hold::new(HoldReason::NotReady, self.leaving.clone(), words))?;
        Some(Hold { token, ..hold })
    }
}

pub(super) fn what_is_kept(leaving: &str, shifts: bool) -> String {
    let parts = [(!leaving.is_empty()).then_some(leaving), shifts.then_some("the shares that shrink")];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" and ")
}
