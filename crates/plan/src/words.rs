//! The wording that several answers share.

use std::collections::BTreeSet;
use std::fmt::Display;

use api::text::{printable, some_of};
use engine::PlacementSummary;
use engine::layout::{Entry, Slice};
use engine::moves::HoldReason;

/// How many clusters or placements one line names.
pub const MOST_NAMED: usize = 10;

pub const LEFT_ALONE: &str = "left alone: it is switched off, another scheduler's or being deleted";

/// Why the controller can't move the placement at all, in words that follow "is".
pub fn obstacle(after: &PlacementSummary) -> Option<String> {
    match after.report {
        None => Some(LEFT_ALONE.into()),
        Some(_) => after.problem().map(|problem| format!("misconfigured: {problem}")),
    }
}

/// A line for each hold but an overlap, and one for what follows them.
pub fn describe_holds(after: &PlacementSummary) -> Vec<String> {
    let holds = || after.holds.iter().filter(|hold| hold.reason != HoldReason::Overlapping);
    let mut lines: Vec<_> = holds().map(ToString::to_string).collect();
    let passing = holds().filter(|hold| hold.reason.halts() || hold.reason == HoldReason::Settling);
    let removed: BTreeSet<_> = passing.flat_map(|hold| &hold.clusters).collect();
    let added: BTreeSet<_> = after.deferred.iter().collect();
    let steps = [("adds", added), ("removes", removed)].into_iter().filter(|(_, names)| !names.is_empty());
    let steps: Vec<_> = steps.map(|(verb, names)| format!("{verb} {}", some_of(names.iter(), MOST_NAMED))).collect();
    lines.extend((!steps.is_empty()).then(|| format!("held from the end state, which {}", steps.join(", and "))));
    lines
}

pub fn group(slice: &Slice) -> String {
    match &*slice.group_name {
        "" => slice.group_index.to_string(),
        name => format!("{} ({name})", slice.group_index),
    }
}

/// Such as `prod-eu-1 (80): 12`, with a score and a share.
pub fn with_score(entry: &Entry) -> String {
    let score = entry.score.map(|score| format!(" ({score})")).unwrap_or_default();
    let share = entry.replicas().map(|replicas| format!(": {replicas}")).unwrap_or_default();
    format!("{}{score}{share}", entry.cluster)
}

pub(crate) fn safe(text: &str) -> String {
    printable(text).into_owned()
}

/// For `serialize_with`.
pub fn as_text<S: serde::Serializer>(value: &impl Display, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(value)
}
