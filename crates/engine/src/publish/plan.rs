//! Plans the writes that take a placement's objects from any state to a target.
//!
//! After each write, every cluster that stays is in a labelled object and shows only under its old group name or its
//! new one, the labelled objects' group indexes have no gap, and each index has one name. So a plan may stop anywhere,
//! and the next starts from what it finds.

use foldhash::HashSet;

use super::draft::{Draft, Step, Target};
use super::handover::hand_over;
use super::object::{Content, Marks, MoveMarks, Observed};
use super::relabel;
use crate::cache::Name;

/// In place of a strategy's fingerprint, while groups are being cut anew.
pub const RECUTTING: &str = "recutting";

pub fn plan(objects: &[&Observed], target: &Target) -> Vec<Step> {
    let mut draft = Draft::new(objects, target);
    restore_statuses(&mut draft);
    if target.names_taken {
        trim(&mut draft);
        return draft.steps;
    }
    record_moves(&mut draft);
    record_grant(&mut draft);
    if target.recut {
        record_recut(&mut draft);
    }
    lay_out(&mut draft);
    // These come last: after a crash before them, a rebalance or a new cut is done again instead of being lost.
    let (rebalanced, strategy) = (target.rebalanced.clone(), target.strategy.clone());
    draft.mark(0, Marks { rebalanced, strategy, moves: MoveMarks::of(target.record), ..draft.marks(0) });
    draft.steps
}

/// Consumers see no cluster in an object that a restore has left without its status.
fn restore_statuses(draft: &mut Draft) {
    let is_restored = |&position: &usize| draft.content(position).is_some_and(|content| content.is_restored);
    let restored: Vec<_> = (0..draft.objects.len()).filter(is_restored).collect();
    for position in restored {
        let had: HashSet<&Name> = draft.entries(position).iter().map(|entry| &entry.cluster).collect();
        let all = draft.target.layout.slices().iter().flat_map(|slice| slice.entries.iter());
        draft.fill(position, all.filter(|entry| had.contains(&entry.cluster)).cloned().collect());
    }
}

fn lay_out(draft: &mut Draft) {
    relabel::move_directly(draft);
    create_missing(draft);
    relabel::move_directly(draft);
    hand_over(draft);
    relabel::finish(draft);
}

/// One that consumers may have read stays hidden until it has its clusters.
fn create_missing(draft: &mut Draft) {
    for position in 0..draft.needed() {
        match draft.content(position) {
            Some(_) => {}
            None if position < draft.target.established => draft.mark(position, draft.marks(position)),
            None => relabel::rename(draft, position),
        }
    }
}

/// A cluster is recorded as leaving before its replacement is added, and for as long as an object has it.
fn record_moves(draft: &mut Draft) {
    let (target, Some(Content { marks: old, .. })) = (draft.target, draft.content(0)) else { return };
    if old.moves == MoveMarks::of(target.record) {
        return;
    }
    let staying: HashSet<&Name> = target.layout.clusters().collect();
    let written = (0..draft.objects.len()).flat_map(|position| draft.entries(position));
    let going: HashSet<&Name> = written.map(|entry| &entry.cluster).filter(|name| !staying.contains(name)).collect();
    let moves = MoveMarks::of(&target.record.on_the_way_from(old.moves.record(), |name| going.contains(name)));
    // Taking the object over, with its grant, is left to `record_grant`.
    draft.mark(0, Marks { moves, ..old.clone() });
}

/// Clusters that failed under a new grant must be gone before it is recorded, and it must be before any is added.
fn record_grant(draft: &mut Draft) {
    let (target, old) = (draft.target, draft.content(0).map(|content| content.marks.clone()).unwrap_or_default());
    // Adopting the first object makes its record the placement's own, so that is a new grant too.
    let inherits = old.granted.is_some() && old.owner.as_ref() != Some(target.uid);
    if inherits || old.granted != target.granted {
        trim(draft);
        if draft.content(0).is_some() {
            draft.mark(0, Marks { granted: target.granted.clone(), ..draft.marks(0) });
        }
    }
}

/// Groups that are half cut must not pass for stable ones after a crash.
fn record_recut(draft: &mut Draft) {
    let mut trial = draft.clone();
    lay_out(&mut trial);
    if draft.objects.len() > 1 && trial.steps.len() > draft.steps.len() + 1 {
        draft.strategy = Some(RECUTTING.into());
        if draft.content(0).is_some() {
            draft.mark(0, Marks { strategy: draft.strategy.clone(), ..draft.marks(0) });
        }
    }
}

/// Takes out the clusters that don't stay.
fn trim(draft: &mut Draft) {
    let staying: HashSet<&Name> = draft.target.layout.clusters().collect();
    for position in 0..draft.objects.len() {
        let entries = draft.entries(position);
        if entries.iter().any(|entry| !staying.contains(&entry.cluster)) {
            draft.fill(position, entries.iter().filter(|entry| staying.contains(&entry.cluster)).cloned().collect());
        }
    }
}
