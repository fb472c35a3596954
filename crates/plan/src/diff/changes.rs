//! What would change on a hub.

use api::Kind;
use api::text::counted;
use engine::{Key, Object, PlacementSummary};

use super::change::{Action, Change, LineKind};
use super::ignored;
use crate::forecast::Forecast;
use crate::words::{LEFT_ALONE, describe_holds};
use crate::world::World;

#[derive(Default)]
pub struct Diff {
    /// Those that the edit causes come first, and of them the deletions and then the placements left short.
    pub changes: Vec<(Key, Change)>,
    /// Hints, and about placements that would not change where the user may expect them to.
    pub notes: Vec<(LineKind, String)>,
    pub ignored_by_ocm: Vec<(Key, Vec<&'static str>)>,
    handled: usize,
    left_alone: usize,
}

impl Diff {
    /// `baseline` is what would happen without the edit. In a takeover, nothing is edited.
    pub fn new(world: &World, forecast: &Forecast, baseline: Option<&Forecast>, is_takeover: bool) -> Self {
        let mut diff = Self::default();
        let takes_over_from_ocm = is_takeover && ignored::ocm_runs(world);
        for (key, after) in &forecast.after {
            *if after.ours { &mut diff.handled } else { &mut diff.left_alone } += 1;
            let is_edited = world.is_edited(Kind::Placement, key);
            if let Some(change) = Change::of(key, world, forecast) {
                let comes_anyway = baseline.and_then(|it| it.after.get(key)).is_some_and(|other| same(other, after));
                diff.changes.push((key.clone(), Change { comes_anyway, ..change }));
            } else if let Some(problem) = after.problem().filter(|_| is_edited || is_takeover) {
                diff.notes.push((LineKind::Error, format!("{key} is still misconfigured: {problem}")));
            } else if !after.holds.is_empty() {
                let lines = describe_holds(after).into_iter();
                diff.notes.extend(lines.map(|line| (LineKind::Warning, format!("{key} is still {line}"))));
            } else if is_edited && !after.ours {
                diff.notes.push((LineKind::Warning, format!("{key} is {LEFT_ALONE}")));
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

    pub fn summary(&self) -> String {
        let placements = counted(self.handled, "placement");
        let changes = || self.changes.iter().map(|(_, change)| change);
        let lines = |kind| changes().flat_map(|change| &change.lines).filter(|(other, _)| *other == kind).count();
        let mut summary = match (self.changes.len(), lines(LineKind::Gained), lines(LineKind::Lost)) {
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
        if self.left_alone > 0 {
            summary += &format!(" {} would be left alone.", counted(self.left_alone, "other"));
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
