//! What would change on a hub.

use std::collections::BTreeSet;

use api::Kind;
use api::text::counted;
use engine::{Key, Object, PlacementSummary};

use super::change::{Action, Change, LineKind};
use super::ignored;
use crate::forecast::{Forecast, clusters};
use crate::holds::awaiting_approval;
use crate::words::{LEFT_ALONE, describe_holds, describe_leaving};
use crate::world::World;

#[derive(Default)]
pub struct Diff {
    /// Those that the edit causes come first, and of them the deletions and then the placements left short.
    pub changes: Vec<(Key, Change)>,
    /// Hints, and about placements that would not change where the user may expect them to.
    pub notes: Vec<(LineKind, String)>,
    pub ignored_by_ocm: Vec<(Key, Vec<&'static str>)>,
    pending: Pending,
    handled: usize,
    left_alone: usize,
}

/// The removals that are not made now.
#[derive(Default)]
struct Pending {
    /// Those that time alone brings.
    after_waits: usize,
    /// Whether the end of a wait takes or gives a cluster, the leaving ones aside.
    moves_after_waits: bool,
    awaiting_approval: usize,
}

impl Pending {
    fn of(forecast: &Forecast) -> Self {
        let (after, later) = (&forecast.after, forecast.after_waits());
        let mut pending = Self::default();
        for (key, now) in after {
            let published: BTreeSet<_> = later.get(key).iter().flat_map(|it| it.layout.clusters()).collect();
            pending.after_waits += now.layout.clusters().filter(|name| !published.contains(name)).count();
            pending.moves_after_waits |= clusters(after, key) != clusters(later, key);
        }
        pending.awaiting_approval = awaiting_approval(after).map(|it| it.hold.clusters.len()).sum();
        pending
    }
}

impl Diff {
    /// `baseline` is what would happen without the edit. In a takeover, nothing is edited.
    pub fn new(world: &World, forecast: &Forecast, baseline: Option<&Forecast>, is_takeover: bool) -> Self {
        let mut diff = Self { pending: Pending::of(forecast), ..Self::default() };
        let takes_over_from_ocm = is_takeover && ignored::ocm_runs(world);
        for (key, after) in &forecast.after {
            *if after.ours { &mut diff.handled } else { &mut diff.left_alone } += 1;
            let is_edited = world.is_edited(Kind::Placement, key);
            if let Some(change) = Change::of(key, world, forecast) {
                let comes_anyway = baseline.and_then(|it| it.after.get(key)).is_some_and(|other| same(other, after));
                diff.changes.push((key.clone(), Change { comes_anyway, ..change }));
            } else {
                let problem = after.problem().filter(|_| is_edited || is_takeover);
                diff.notes.extend(problem.map(|it| (LineKind::Error, format!("{key} is still misconfigured: {it}"))));
                let holds = describe_holds(forecast, key).into_iter().map(|line| format!("is still {line}"));
                let left_alone = (is_edited && !after.ours).then(|| format!("is {LEFT_ALONE}"));
                let lines = holds.chain(describe_leaving(after).filter(|_| after.ours)).chain(left_alone);
                diff.notes.extend(lines.map(|line| (LineKind::Warning, format!("{key} {line}"))));
            }
            if is_edited || is_takeover {
                diff.notes.extend(forecast.hints(key).map(|hint| (LineKind::Warning, hint)));
            }
            if takes_over_from_ocm
                && after.ours
                && let Some(Object::Placement(placement)) = world.get(Kind::Placement, key)
            {
                let uses = ignored::by_ocm(placement, &forecast.dry_run.engine);
                diff.ignored_by_ocm.extend((!uses.is_empty()).then(|| (key.clone(), uses)));
            }
        }
        for (key, before) in
            baseline.iter().flat_map(|it| &it.before).filter(|(key, _)| !forecast.after.contains_key(key))
        {
            diff.changes.push((key.clone(), Change::deletion(before)));
            diff.handled += 1;
        }
        diff.changes
            .sort_by_key(|(_, change)| (change.comes_anyway, change.action != Action::Delete, !change.is_short));
        diff
    }

    /// Whether anything would change, now or by time alone. An overlap that is under way is no news.
    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty() || self.pending.moves_after_waits
    }

    pub fn summary(&self) -> String {
        let placements = counted(self.handled, "placement");
        let changes = || self.changes.iter().map(|(_, change)| change);
        let lines = |kind| changes().flat_map(|change| &change.lines).filter(|(other, _)| *other == kind).count();
        let mut summary = match (self.changes.len(), lines(LineKind::Gained), lines(LineKind::Lost)) {
            (0, ..) if self.has_changes() || self.pending.after_waits > 0 => {
                format!("Nothing would change now for {placements}.")
            }
            (0, ..) => format!("Nothing would change for {placements}."),
            (changed, 0, 0) => format!("{changed} of {placements} would change, with no cluster gained or lost."),
            (changed, gained, lost) => {
                format!(
                    "{changed} of {placements} would change, gaining {} and losing {lost}.",
                    counted(gained, "cluster")
                )
            }
        };
        if let deleted @ 1.. = changes().filter(|change| change.action == Action::Delete).count() {
            summary += &format!(" {deleted} would be deleted.");
        }
        if let short @ 1.. = changes().filter(|change| change.is_short).count() {
            summary += &format!(" {short} would be left short.");
        }
        if let removals @ 1.. = self.pending.after_waits {
            summary += &format!(" When the waits end, {} will follow.", counted(removals, "removal"));
        }
        if let removals @ 1.. = self.pending.awaiting_approval {
            summary += &format!(" Approval is needed for {}.", counted(removals, "removal"));
        }
        if self.left_alone > 0 {
            summary += &format!(" {} would be unmanaged.", counted(self.left_alone, "other"));
        }
        summary
    }
}

fn same(a: &PlacementSummary, b: &PlacementSummary) -> bool {
    let verdict =
        |summary: &PlacementSummary| summary.report.as_ref().map(|report| (report.reason, report.problem.clone()));
    let held =
        |summary: &PlacementSummary| Vec::from_iter(summary.holds.iter().map(|it| (it.reason, it.clusters.clone())));
    a.layout == b.layout && held(a) == held(b) && verdict(a) == verdict(b)
}
