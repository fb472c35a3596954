//! What would change on a hub.

use std::collections::BTreeMap;
use std::io::{self, Write};

use api::Kind;
use api::text::counted;
use engine::{Key, Object, PlacementSummary};
use plan::World;

use super::change::Change;
use super::races::Race;
use super::summary::write_short;
use super::table::LEFT_ALONE;
use super::{Forecast, holds, ignored};
use crate::cli::output::{Palette, Tone};

#[derive(Default)]
pub struct Diff {
    /// With whether the same would come about without the user's edits.
    pub changes: Vec<(Key, Change, bool)>,
    pub races: BTreeMap<Key, Race>,
    /// Hints, and about placements that would not change where the user may expect them to.
    notes: Vec<(Tone, String)>,
    ignored_by_ocm: Vec<(Key, Vec<&'static str>)>,
    handled: usize,
    left_alone: usize,
}

impl Diff {
    pub fn new(world: &World, forecast: &Forecast, is_takeover: bool) -> Self {
        let mut diff = Self::default();
        let takes_over_from_ocm = is_takeover && ignored::ocm_runs(world);
        for (key, after) in &forecast.after {
            *if after.ours { &mut diff.handled } else { &mut diff.left_alone } += 1;
            let is_edited = world.is_edited(Kind::Placement, key);
            let problem = after.report.as_ref().and_then(|report| report.problem.as_ref());
            if let Some(change) = Change::of(key, world, forecast) {
                diff.changes.push((key.clone(), change, false));
            } else if let Some(problem) = problem.filter(|_| is_edited || is_takeover) {
                diff.notes.push((Tone::Bad, format!("{key} is still misconfigured: {problem}")));
            } else if !after.holds.is_empty() {
                let lines = holds::describe(after).into_iter();
                diff.notes.extend(lines.map(|line| (Tone::Warning, format!("{key} is still {line}"))));
            } else if is_edited && !after.ours {
                diff.notes.push((Tone::Warning, format!("{key} is {LEFT_ALONE}")));
            }
            if is_edited || is_takeover {
                diff.notes.extend(forecast.hints(key).map(|hint| (Tone::Warning, hint)));
            }
            if takes_over_from_ocm
                && after.ours
                && let Some(Object::Placement(placement)) = world.get(Kind::Placement, key)
            {
                let uses = ignored::by_ocm(placement, &forecast.dry_run.engine);
                diff.ignored_by_ocm.extend((!uses.is_empty()).then(|| (key.clone(), uses)));
            }
        }
        diff.changes.sort_by_key(|(_, change, _)| !change.is_short);
        diff
    }

    /// Given what would happen without the edits, marks the changes that come anyway and adds the deleted placements.
    pub fn compare(&mut self, forecast: &Forecast, baseline: &Forecast) {
        for (key, _, regardless) in &mut self.changes {
            *regardless = baseline.after.get(key).zip(forecast.after.get(key)).is_some_and(|(a, b)| same(a, b));
        }
        for (key, before) in baseline.before.iter().filter(|(key, _)| !forecast.after.contains_key(key)) {
            self.changes.push((key.clone(), Change::deletion(before), false));
            self.handled += 1;
        }
        self.changes.sort_by_key(|(_, change, regardless)| (*regardless, !change.is_deleted, !change.is_short));
    }

    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn write(&self, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
        for (key, change, regardless) in &self.changes {
            let size = match change {
                Change { is_deleted: true, before, .. } => format!("deleted, with {}", counted(*before, "cluster")),
                Change { is_first: true, after, .. } => format!("a first decision, of {}", counted(*after, "cluster")),
                Change { before, after, .. } if before == after => counted(*after, "cluster"),
                Change { before, after, .. } => format!("from {before} to {}", counted(*after, "cluster")),
            };
            let aside = if *regardless { ", even without these edits" } else { "" };
            writeln!(out, "{}: {size}{aside}", palette.paint(Tone::Strong, &key.to_string()))?;
            change.lines.iter().try_for_each(|(tone, line)| writeln!(out, "  {}", palette.paint(*tone, line)))?;
            if let Some(race) = self.races.get(key) {
                writeln!(out, "  {}", palette.paint(Tone::Warning, &race.line()))?;
            }
            writeln!(out)?;
        }
        self.notes.iter().try_for_each(|(tone, note)| writeln!(out, "{}\n", palette.paint(*tone, note)))?;
        if !self.ignored_by_ocm.is_empty() {
            writeln!(out, "These use something that OCM's controller ignores:")?;
            for (key, uses) in &self.ignored_by_ocm {
                writeln!(out, "  {}: {}", palette.paint(Tone::Strong, &key.to_string()), uses.join(", "))?;
            }
            writeln!(out)?;
        }
        writeln!(out, "{}", self.summary())
    }

    pub fn write_summary(&self, out: &mut dyn Write, forecast: &Forecast, palette: Palette) -> io::Result<()> {
        write_short(out, forecast, self.changes.iter().map(|(key, ..)| key), palette)?;
        writeln!(out, "{}", self.summary())
    }

    pub fn summary(&self) -> String {
        let placements = counted(self.handled, "placement");
        let total = |part: fn(&Change) -> usize| self.changes.iter().map(|(_, change, _)| part(change)).sum::<usize>();
        let mut summary = match (self.changes.len(), total(|change| change.gained), total(|change| change.lost)) {
            (0, ..) => format!("Nothing would change for {placements}."),
            (changed, 0, 0) => format!("{changed} of {placements} would change, with no cluster gained or lost."),
            (changed, gained, lost) => {
                format!(
                    "{changed} of {placements} would change, gaining {} and losing {lost}.",
                    counted(gained, "cluster")
                )
            }
        };
        if let deleted @ 1.. = total(|change| change.is_deleted.into()) {
            summary += &format!(" {deleted} would be deleted.");
        }
        if let short @ 1.. = total(|change| change.is_short.into()) {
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
