//! The next decision, as the rules work on it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::cause::{self, Cause};
use super::edit::Edit;
use super::hold::{Hold, names};
use super::record::Record;
use super::situation::Situation;
use crate::cache::{Bits, ClusterId, Name, Requests};
use crate::clock::{Monotonic, Now};
use crate::schedule::filters::room;
use crate::schedule::{self, Context, Nomination, Outcome, Pins, quota};

#[derive(Clone, Debug)]
pub struct Removal {
    pub cluster: ClusterId,
    pub cause: Cause,
    pub is_eligible: bool,
    /// Whether it uses up some of `maxRemovals`.
    pub counts: bool,
}

/// How far to go now.
#[derive(Clone, Debug, Default)]
pub struct Next {
    /// In ascending order, and without the leaving clusters.
    pub selected: Vec<ClusterId>,
    /// Whether any of them was not selected before.
    pub gains: bool,
    /// As in an [`Outcome`].
    pub scores: Vec<i64>,
    /// The clusters that stay keep their scores and the names of their groups.
    pub keeps_entries: bool,
    /// What was selected and no longer is. Those that the record has are leaving.
    pub removed: Vec<Removal>,
    /// The leaving clusters that go now, each with its cause if it is lost.
    pub departed: Vec<(ClusterId, Option<Cause>)>,
    pub record: Record,
    /// The terms on which it holds its clusters.
    pub requests: Option<Arc<Requests>>,
    pub nominations: Vec<Nomination>,
    /// The terms on which it reserves the nominated clusters.
    pub nominated_for: Option<Arc<Requests>>,
    pub holds: Vec<Hold>,
    /// A freeze or the guard holds all that can wait.
    pub is_halted: bool,
    /// The token of the removals that the guard counts and lets pass.
    pub passed: Option<String>,
    /// A rate limit holds some of it.
    pub is_paced: bool,
    /// The drained clusters that it would leave, once it has its turn.
    pub drain_waits: Vec<ClusterId>,
    /// The drained clusters that it gives up although `schedule` wants them, as the others take their replicas.
    pub shed: Bits,
    /// When time alone next changes something, on each clock.
    pub expires: Option<Timestamp>,
    pub wakes: Option<Monotonic>,
    pub(super) drain_turns: Bits,
    pub(super) unwanted: BTreeMap<ClusterId, Now>,
}

pub(super) struct Draft<'a> {
    pub situation: &'a Situation<'a>,
    pub cx: Context<'a>,
    pub wanted: &'a Outcome,
    pub edit: Option<Edit>,
    /// The selected clusters that are not wanted, and that no rule holds so far.
    pub going: BTreeMap<ClusterId, Removal>,
    /// The wanted clusters that are not selected yet.
    pub coming: Vec<ClusterId>,
    /// How many clusters it may have, if it has `numberOfClusters`.
    pub number: Option<usize>,
    /// If it hasn't, and may not gain all that it wants: those that it may.
    pub may_gain: Option<Bits>,
    pinned_any: bool,
    /// Whether a freeze or the guard keeps a cluster that the edit removes.
    pub holds_edit: bool,
    pub next: Next,
}

impl<'a> Draft<'a> {
    pub fn new(situation: &'a Situation<'a>, cx: Context<'a>, wanted: &'a Outcome) -> Self {
        let (memory, selected) = (situation.memory, cx.placement().selected());
        let edit = Edit::merged(situation.record.edit.as_ref(), memory.edit.as_ref());
        let removal = |&cluster: &ClusterId| {
            // With no recorded terms to fall back on, holding a cluster that lacks room would promise it twice.
            let lack = situation.cx.regrant.then(|| room::lack(&cx, cluster, &cx.cache.info(cluster).room)).flatten();
            let cause = cause::of(&cx, cluster, wanted, edit.as_ref(), memory);
            let cause = lack.filter(|_| !cause.is_lost()).map_or(cause, Cause::Unfit);
            let (is_eligible, counts) = (wanted.eligible.contains(cluster), cause.is_guarded());
            (cluster, Removal { cluster, cause, is_eligible, counts })
        };
        let going = selected.iter().filter(|it| wanted.selected.binary_search(it).is_err()).map(removal).collect();
        let coming = wanted.selected.iter().copied().filter(|it| selected.binary_search(it).is_err()).collect();
        let (number, next) = (cx.number, Next::default());
        Self {
            situation,
            cx,
            wanted,
            edit,
            going,
            coming,
            number,
            may_gain: None,
            pinned_any: false,
            holds_edit: false,
            next,
        }
    }

    /// Keeps those of the going clusters for which `holds` is true, and returns them.
    pub fn pin(&mut self, holds: impl Fn(&Removal) -> bool) -> Vec<ClusterId> {
        // Clusters that must pass again have no earlier terms to stay on.
        let cx = &self.situation.cx;
        if cx.regrant && !quota::allows(cx, cx.placement().selected().len()) {
            return Vec::new();
        }
        let pinned: Vec<_> = self.going.extract_if(.., |_, removal| holds(removal)).map(|(it, _)| it).collect();
        self.pinned_any |= !pinned.is_empty();
        pinned
    }

    pub fn staying(&self) -> impl Iterator<Item = ClusterId> {
        self.cx.placement().selected().iter().copied().filter(|cluster| !self.going.contains_key(cluster))
    }

    /// For a placement without `numberOfClusters`, which takes its whole result rather than have no cluster. A leaving
    /// cluster that is wanted again simply stays. Returns the clusters that must wait.
    pub fn gain_only(&mut self, allowed: impl Fn(&Name) -> bool) -> Vec<ClusterId> {
        if self.number.is_some() || self.staying().next().is_none() {
            return Vec::new();
        }
        let cx = self.cx;
        let may_gain = self.may_gain.get_or_insert_with(|| self.wanted.eligible.clone());
        *may_gain = may_gain.iter().filter(|&it| cx.is_published(it) || allowed(cx.cache.name(it))).collect();
        self.coming.iter().copied().filter(|&cluster| !may_gain.contains(cluster)).collect()
    }

    /// Holds all that can wait. Returns the clusters that it keeps, and those that it doesn't add.
    pub fn halt(&mut self) -> (Vec<Name>, Vec<Name>) {
        let (situation, cache) = (self.situation, self.cx.cache);
        self.holds_edit |= self.going.values().any(|removal| removal.cause == Cause::Edited);
        let unlisted = self.going.values().filter(|removal| removal.cause == Cause::OtherSet);
        self.next.record.note_unlisted(names(cache, unlisted.map(|removal| removal.cluster)).iter());
        let mut kept = self.pin(|removal| removal.cause.can_wait());
        kept.append(&mut self.next.drain_waits);
        let newly = self.going.keys().map(|&cluster| cache.name(cluster)).chain(&situation.memory.just_lost);
        let lost = situation.record.lost_with(newly);
        let deferred = self.gain_only(|name| lost.contains(name));
        self.next.record.lost = lost;
        (self.next.is_halted, self.next.keeps_entries) = (true, true);
        (names(cache, kept), names(cache, deferred))
    }

    pub fn expire_at(&mut self, time: Option<Timestamp>) {
        self.next.expires = self.next.expires.into_iter().chain(time).filter(|&time| time > self.cx.now).min();
    }

    pub fn wake_at(&mut self, time: Monotonic) {
        self.next.wakes = Some(self.next.wakes.map_or(time, |earlier| earlier.min(time)));
    }

    /// Whether the cluster can't take the requests and keys that are about to be granted.
    pub fn misfits(&self, cluster: ClusterId) -> bool {
        self.cx.regrant && room::lack(&self.cx, cluster, &self.cx.cache.info(cluster).room).is_some()
    }

    /// Settles on the selection: the wanted one, unless a rule has stepped in.
    pub fn select(&mut self) {
        let is_bound = self.pinned_any || self.may_gain.is_some() || self.number != self.cx.number;
        let rescheduled = is_bound.then(|| {
            let pins = Pins { pinned: self.staying().collect(), ..self.cx.pins.clone() };
            let number = self.number.map(|number| number.max(pins.pinned.len()));
            let cx = Context { pins: &pins, number, rebalance: false, ..self.cx };
            schedule::evaluate(&cx, self.situation.candidates, self.situation.stopwatch).0
        });
        let (outcome, placement) = (rescheduled.as_ref().unwrap_or(self.wanted), self.cx.placement());
        self.next.shed.subtract(&self.staying().collect());
        let is_allowed = |cluster: &ClusterId| {
            let may_gain = || self.may_gain.as_ref().is_none_or(|may| may.contains(*cluster));
            !self.next.shed.contains(*cluster) && (placement.has_published(*cluster) || may_gain())
        };
        let scored = outcome.selected.iter().zip(&outcome.scores).filter(|(cluster, _)| is_allowed(cluster));
        let scores = scored.map(|(_, &score)| score).collect();
        (self.next.selected, self.next.scores) =
            (outcome.selected.iter().copied().filter(is_allowed).collect(), scores);
        self.next.gains = self.next.selected.iter().any(|it| placement.selected().binary_search(it).is_err());
        self.next.nominations = outcome.nominations.clone();
        self.next.requests = self.cx.requests.cloned();
        self.next.nominated_for = self.cx.requests.cloned();
        self.going.retain(|cluster, _| self.next.selected.binary_search(cluster).is_err());
    }
}
