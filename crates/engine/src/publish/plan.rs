//! Plans the writes that take a placement's objects from any state to a target.
//!
//! After each write, every cluster that stays is in a labelled object and shows only under its old group name or its
//! new one, the labelled objects' group indexes have no gap, and each index has one name. So a plan may stop anywhere,
//! and the next starts from what it finds.

use foldhash::{HashMap, HashSet};

use super::draft::{Draft, Step, Target};
use super::handover::hand_over;
use super::object::{Content, Marks, Observed};
use super::relabel;
use crate::cache::{Name, Requests};
use crate::layout::Entry;
use crate::moves::StoredState;
use crate::policy::Policy;

pub fn plan(objects: &[&Observed], target: &Target) -> Vec<Step> {
    let mut draft = Draft::new(objects, target);
    restore_statuses(&mut draft);
    if !Policy::can_label(target.placement) {
        trim(&mut draft);
        return draft.steps;
    }
    store_ahead(&mut draft);
    lay_out(&mut draft);
    draft.mark(0, Marks { state: target.stored.clone(), ..draft.marks(0) });
    draft.steps
}

/// Consumers see no cluster in an object that a restore has left without its status.
fn restore_statuses(draft: &mut Draft) {
    let is_restored = |&position: &usize| draft.content(position).is_some_and(|content| content.is_restored);
    let restored: Vec<_> = (0..draft.objects.len()).filter(is_restored).collect();
    // A share that needs the new requests waits until they are stored.
    let stored_each = |first: &Content| first.marks.state.decode().each().cloned();
    let keeps_shares = !restored.is_empty()
        && draft.content(0).and_then(stored_each).is_some_and(|it| draft.target.state.each() != Some(&it));
    for position in restored {
        let had: HashMap<&Name, _> = draft.entries(position).iter().map(|entry| (&entry.cluster, entry)).collect();
        let restore =
            |new: &Entry| had.get(&new.cluster).map(|&old| if keeps_shares { old.clone() } else { new.clone() });
        draft.fill(position, draft.target.layout.entries().filter_map(restore).collect());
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

/// The state is stored before it takes effect, together with what a crash would leave a need for.
fn store_ahead(draft: &mut Draft) {
    let (target, stored) = (draft.target, draft.content(0).map(|content| content.marks.state.clone()));
    let is_first_decision = draft.objects.iter().all(|(_, content)| content.is_none());
    if !(target.recut && draft.objects.len() > 1) && (is_first_decision || stored.as_ref() == Some(target.stored)) {
        return;
    }
    let mut trial = draft.clone();
    lay_out(&mut trial);
    let steps = &trial.steps[draft.steps.len()..];
    if steps.is_empty() {
        return;
    }
    let old = stored.unwrap_or_default().decode();
    let staying: HashSet<&Name> = target.layout.clusters().collect();
    let written = (0..draft.objects.len()).flat_map(|position| draft.entries(position));
    let going = written.map(|entry| &entry.cluster).filter(|name| !staying.contains(name)).collect();
    let mut ahead = target.state.ahead_of_clusters(&old, &going);
    // Groups that are half cut, or still cut by the old strategy, must not pass for stable ones.
    ahead.is_recutting |= target.recut && (ahead.spec != old.spec || (draft.objects.len() > 1 && steps.len() > 1));
    draft.first_state = StoredState::encode(&ahead);
    // Larger requests must not count on the clusters that failed under them, or on shares that they cut.
    if Requests::grow(old.requests(), ahead.requests()) || Requests::grow(old.each(), ahead.each()) {
        trim(draft);
    }
    if draft.content(0).is_some() {
        draft.mark(0, Marks { state: draft.first_state.clone(), ..draft.marks(0) });
    }
}

/// Takes out the clusters and the replicas that don't stay.
fn trim(draft: &mut Draft) {
    let staying: HashMap<&Name, _> = draft.target.layout.entries().map(|it| (&it.cluster, it.replicas())).collect();
    let trimmed = |entry: &Entry| {
        let lower = staying.get(&entry.cluster)?.filter(|&most| Some(most) < entry.replicas());
        let lowered = lower.zip(entry.reason.as_ref()).map(|(most, reason)| reason.lowered_to(most).into());
        Some(Entry { reason: lowered.or_else(|| entry.reason.clone()), ..entry.clone() })
    };
    for position in 0..draft.objects.len() {
        let entries: Vec<_> = draft.entries(position).iter().filter_map(trimmed).collect();
        if entries != draft.entries(position) {
            draft.fill(position, entries.into());
        }
    }
}
