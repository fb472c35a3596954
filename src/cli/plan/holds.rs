//! What keeps a placement from its end state, in words.

use std::collections::BTreeSet;

use api::text::some_of;
use engine::PlacementSummary;
use engine::moves::HoldReason;

use super::MOST_NAMED;

/// A line for each hold but an overlap, and one for what follows them.
pub fn describe(after: &PlacementSummary) -> Vec<String> {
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
