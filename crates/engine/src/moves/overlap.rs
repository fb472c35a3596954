//! A cluster that is removed voluntarily stays, as leaving, until its replacement has been published for a while.

use super::cause;
use super::draft::Draft;
use super::hold::{Hold, HoldReason, round_up};
use super::record::Record;
use crate::clock::later;
use crate::schedule::quota;

/// The record shares 256 KiB with the first object's other annotations.
const MOST_BYTES: usize = 160 * 1024;
/// What an entry takes beside the cluster's name.
const ENTRY_BYTES: usize = r#""":"2026-01-01T00:00:00Z","#.len();

/// Whether a leaving cluster may have to go now, or be given its time.
pub(super) fn is_due(draft: &Draft) -> bool {
    let (cx, situation) = (&draft.cx, draft.situation);
    situation.record.leaving.values().any(|time| time.map_or(situation.is_written, |time| time <= cx.now))
        || cx.placement().leaving.iter().any(|&cluster| cause::lost(cx, cluster, draft.edit.as_ref()).is_some())
}

/// Keeps selected the clusters that the record has no room for, until others have left.
pub(super) fn limit(draft: &mut Draft) {
    if draft.cx.policy.moves.overlap.is_zero() {
        return;
    }
    let cache = draft.cx.cache;
    let mut bytes: usize = draft.situation.record.leaving.keys().map(|name| name.len() + ENTRY_BYTES).sum();
    let first_over = draft.going.values().filter(|removal| !removal.cause.is_lost()).find(|removal| {
        bytes += cache.name(removal.cluster).len() + ENTRY_BYTES;
        bytes > MOST_BYTES
    });
    let Some(first) = first_over.map(|removal| removal.cluster) else { return };
    draft.pin(|removal| removal.cluster >= first && !removal.cause.is_lost());
}

/// In an outage, no one can tell whether the replacements have started.
pub(super) fn apply(draft: &mut Draft, is_outage: bool) {
    let (cx, situation, overlap) = (draft.cx, draft.situation, draft.cx.policy.moves.overlap);
    let is_whole = situation.is_written && draft.next.selected.iter().all(|&cluster| cx.is_published(cluster));
    let spare = quota::most_published(&cx).map_or(usize::MAX, |most| most.saturating_sub(draft.next.selected.len()));
    let fits = |draft: &Draft, cluster| draft.next.record.leaving.len() < spare && !draft.misfits(cluster);
    for &cluster in &cx.placement().leaving {
        if draft.next.selected.binary_search(&cluster).is_ok() {
            continue;
        }
        let (name, lost) = (cx.cache.name(cluster), cause::lost(&cx, cluster, draft.edit.as_ref()));
        let time = situation.record.leaving.get(name).copied().flatten();
        let time = time.or(is_whole.then(|| round_up(later(cx.now, overlap))));
        if lost.is_some() || !fits(draft, cluster) || (time.is_some_and(|time| time <= cx.now) && !is_outage) {
            draft.next.departed.push((cluster, lost));
        } else {
            draft.next.record.leaving.insert(name.clone(), time);
            draft.expire_at(time);
        }
    }
    for removal in draft.going.values().filter(|removal| !overlap.is_zero() && !removal.cause.is_lost()) {
        if fits(draft, removal.cluster) {
            draft.next.record.leaving.insert(cx.cache.name(removal.cluster).clone(), None);
        }
    }
}

/// The hold that a record stands for.
pub fn hold(record: &Record) -> Option<Hold> {
    let words = |list: &str| format!("Keeping {list} for the overlap");
    let hold = (!record.leaving.is_empty())
        .then(|| Hold::new(HoldReason::Overlapping, record.leaving.keys().cloned().collect(), words))?;
    Some(hold.until(record.leaving.values().flatten().copied().min()))
}
