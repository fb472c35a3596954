//! The rules, in their order.

use std::time::Duration;

use super::draft::{Draft, Next};
use super::edit::Edit;
use super::following::LeaderMoves;
use super::memory::Memory;
use super::record::Record;
use super::requests::Terms;
use super::situation::Situation;
use super::{binding_grace, cause, drain, freeze, guard, overlap, pace, settling, unreachable};
use crate::clock::Now;
use crate::schedule::filters::taints;
use crate::schedule::{Context, Outcome, Pins};

/// Brings the memory up to date with the model, before the placement is scheduled.
pub fn prepare(memory: &mut Memory, cx: &Context, record: &Record, grace: Duration, now: Now) {
    let edit = Edit::merged(record.edit.as_ref(), memory.edit.as_ref());
    let graced = binding_grace::track(memory, cx, record, edit.as_ref(), grace, now);
    let mut pins = Pins { graced, drained: drain::with_turn(memory, cx), ..Pins::default() };
    let cx = Context { pins: &pins, ..*cx };
    let placement = cx.placement();
    let is_lost = |&cluster| cause::lost(&cx, cluster, edit.as_ref()).is_some();
    if !placement.leaving.is_empty() && (!memory.just_lost.is_empty() || placement.selected().iter().any(is_lost)) {
        // The selected ones too, or the leaving ones would take more places than were lost.
        pins.standby = placement.published.iter().copied().collect();
    }
    memory.pins = pins;
}

pub fn decide(situation: &Situation, terms: Terms, wanted: &Outcome) -> Next {
    let mut draft = Draft::new(situation, terms.cx, wanted);
    settling::apply(&mut draft);
    drain::apply(&mut draft);
    freeze::apply(&mut draft);
    guard::apply(&mut draft);
    pace::apply(&mut draft);
    overlap::limit(&mut draft);
    terms.select(&mut draft);
    guard::note_replacements(&mut draft);
    let is_outage = unreachable::apply(&mut draft);
    binding_grace::apply(&mut draft);
    overlap::apply(&mut draft, is_outage);
    finish(draft)
}

fn finish(mut draft: Draft) -> Next {
    let (cx, placement) = (draft.cx, draft.cx.placement());
    // A held cluster need not be a candidate, and so is not among those whose taints `schedule` looks at.
    let held = placement.published.iter().filter(|&&it| cx.cache.tainted.contains(it) && !cx.is_candidate(it));
    draft.expire_at(
        held.filter_map(|&cluster| taints::next_change(&cx, cluster, true)).chain(draft.wanted.expires).min(),
    );

    let is_held = draft.holds_edit && draft.next.holds.iter().any(|hold| hold.reason.halts());
    let edit = draft.edit.take().map(|edit| Edit { pending: edit.pending && is_held, ..edit });
    let leaving = || draft.next.record.leaving.keys().filter_map(|name| cx.cache.id(name));
    let edit = edit.filter(|edit| edit.pending || leaving().any(|cluster| cause::lost(&cx, cluster, None).is_some()));
    for toleration in edit.iter().flat_map(|edit| &edit.dropped_tolerations) {
        let taints = placement.published.iter().flat_map(|&cluster| cx.cache.taints(cluster));
        draft.expire_at(taints.filter_map(|taint| toleration.end(taint)).filter(|&end| end > cx.now).min());
    }
    let mut next = draft.next;
    next.record.edit = edit;
    next.removed = draft.going.into_values().collect();
    next.holds.sort_by_key(|hold| hold.reason);
    next
}

impl Memory {
    /// Takes in an evaluation, whether or not its result is assumed.
    pub fn note_evaluation(&mut self, next: &mut Next) {
        self.unwanted = std::mem::take(&mut next.unwanted);
        self.drain_turns = std::mem::take(&mut next.drain_turns);
        self.leader_moves = LeaderMoves::default();
    }

    pub fn note_assumed(&mut self, cx: &Context, next: &Next, now: Now) {
        guard::remember(self, cx, next, now.monotonic);
        (self.edit, self.just_lost) = (None, Vec::new());
    }
}
