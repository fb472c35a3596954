//! The removal guard: an edit or a change of labels that removes too many clusters waits for approval.

use std::collections::BTreeSet;
use std::time::Duration;

use api::APPROVE_ANNOTATION;
use api::text::quote;
use ring::digest::{SHA256, digest};

use super::draft::{Draft, Next};
use super::hold::{Hold, HoldReason, list, names};
use super::memory::{Memory, PastRemoval};
use crate::cache::Name;
use crate::clock::Monotonic;
use crate::policy::MaxRemovals;
use crate::schedule::Context;

const WINDOW: Duration = Duration::from_secs(600);

/// Users commit it, so it must stay the same in every release. It begins with a letter, which YAML reads as text.
fn token(clusters: &[Name]) -> String {
    let hash = digest(&SHA256, clusters.join("\n").as_bytes());
    hash.as_ref().iter().take(6).fold("r".to_owned(), |token, byte| format!("{token}{byte:02x}"))
}

pub(super) fn apply(draft: &mut Draft) {
    let (cx, situation, limit) = (draft.cx, draft.situation, draft.cx.policy.moves.max_removals);
    let counted = names(cx.cache, draft.going.values().filter(|it| it.counts).map(|it| it.cluster));
    if limit == MaxRemovals::Unlimited || counted.is_empty() {
        return;
    }
    let token = token(&counted);
    if situation.approval.map(str::trim) == Some(&token) {
        return draft.going.values_mut().for_each(|removal| removal.counts = false);
    }

    let recent = || situation.memory.removals.iter().filter(|past| situation.now.monotonic < past.time + WINDOW);
    let allowed = match limit {
        MaxRemovals::Percent(percent) => {
            let published = cx.placement().published.iter().map(|&cluster| cx.cache.name(cluster));
            let all = published.chain(recent().map(|past| &past.cluster)).chain(&situation.memory.just_lost);
            (all.collect::<BTreeSet<_>>().len() * usize::from(percent)).div_ceil(100)
        }
        MaxRemovals::Clusters(number) => number,
        MaxRemovals::Unlimited => usize::MAX,
    };
    let (earlier, empties) = (recent().filter(|past| past.counts).count(), draft.wanted.selected.is_empty());
    if counted.len() + earlier <= allowed && !empties {
        draft.next.passed = Some(token);
        return;
    }

    if let Some(oldest) = recent().next() {
        draft.wake_at(oldest.time + WINDOW);
    }
    let (kept, _) = draft.halt();
    // Only what was lost is made up for.
    let most = draft.staying().count() + draft.next.record.lost.len();
    draft.number = draft.number.map(|number| number.min(most));

    let why = match (empties, earlier) {
        (true, _) => "would leave no cluster".to_owned(),
        (false, 0) => format!("is more than the {allowed} that maxRemovals allows"),
        (false, _) => format!("after {earlier} in ten minutes is more than the {allowed} that maxRemovals allows"),
    };
    let mut message =
        format!("Removing {} {why}. To approve, annotate with {APPROVE_ANNOTATION}={token}", list(&counted));
    if let Some(other) = situation.approval {
        message += &format!(" in place of {}, which is not the token of these removals", quote(other));
    }
    draft.next.holds.push(Hold { token: Some(token), ..Hold::new(HoldReason::TooManyRemovals, kept, |_| message) });
}

/// Crosses off the lost clusters that the selection makes up for.
pub(super) fn note_replacements(draft: &mut Draft) {
    let (cx, Next { record, selected, .. }) = (draft.cx, &mut draft.next);
    if record.lost.is_empty() {
        return;
    }
    for &gained in selected.iter().filter(|cluster| cx.placement().selected().binary_search(cluster).is_err()) {
        if !record.lost.remove(cx.cache.name(gained)) && cx.number.is_some() {
            record.lost.pop_first();
        }
    }
}

pub(super) fn remember(memory: &mut Memory, cx: &Context, next: &Next, time: Monotonic) {
    memory.passed = next.passed.clone().or(memory.passed.take());
    memory.removals.retain(|past| time < past.time + WINDOW);
    if cx.policy.moves.max_removals == MaxRemovals::Unlimited {
        return;
    }
    let removed = next.removed.iter().map(|removal| (cx.cache.name(removal.cluster), removal.counts));
    let departed = next.departed.iter().map(|&(cluster, _)| cx.cache.name(cluster));
    let all = removed.chain(departed.chain(&memory.just_lost).map(|name| (name, false)));
    memory.removals.extend(all.map(|(name, counts)| PastRemoval { time, cluster: name.clone(), counts }));
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_token_never_changes() {
        // printf 'a\nb' | sha256sum
        assert_eq!(super::token(&["a".into(), "b".into()]), "r7e18f737311b");
    }
}
