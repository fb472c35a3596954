//! The decisions as a table, a row for each group.

use std::io::{self, Write};

use api::text::some_of;
use engine::{Key, PlacementSummary};
use plan::Forecast;
use plan::words::{LEFT_ALONE, MOST_NAMED, describe_holds, describe_leaving, group, with_score};

use crate::cli::output::{Palette, Tone};
use crate::cli::table::{Overflow, Table};

pub fn write(out: &mut dyn Write, forecast: &Forecast, palette: Palette) -> io::Result<()> {
    if forecast.after.is_empty() {
        return writeln!(out, "There are no placements.");
    }
    let mut table = Table::new(Overflow::Keep);
    table.gap = 3;
    table.push(Tone::Plain, ["PLACEMENT", "SELECTED", "GROUP", "CLUSTERS"]);
    let mut notes = Vec::new();
    for (key, after) in &forecast.after {
        let note = note(after);
        push_groups(&mut table, key, after, note.as_ref().map_or(Tone::Plain, |(tone, _)| *tone));
        notes.extend(note.map(|(tone, text)| (tone, format!("{key} {text}"))));
        notes.extend(forecast.hints(key).map(|hint| (Tone::Warning, hint)));
        notes.extend(describe_holds(forecast, key).into_iter().map(|line| (Tone::Warning, format!("{key} is {line}"))));
        notes.extend(describe_leaving(after).map(|line| (Tone::Warning, format!("{key} {line}"))));
    }

    table.write(out, palette)?;
    if !notes.is_empty() {
        writeln!(out)?;
    }
    notes.iter().try_for_each(|(tone, text)| writeln!(out, "{}", palette.paint(*tone, text)))
}

fn push_groups(table: &mut Table, key: &Key, after: &PlacementSummary, tone: Tone) {
    let (count, staying) = (after.layout.cluster_count(), after.staying().count());
    let selected = after.wanted.map_or_else(|| staying.to_string(), |wanted| format!("{staying} of {wanted}"));
    let mut start = [key.to_string(), selected];
    for slices in after.layout.groups() {
        let [placement, selected] = std::mem::take(&mut start);
        let entries = slices.iter().flat_map(|slice| slice.entries.iter());
        let clusters = if count == 0 { "<none>".into() } else { some_of(entries.map(with_score), MOST_NAMED) };
        table.push(tone, [placement, selected, slices.first().copied().map(group).unwrap_or_default(), clusters]);
    }
}

fn note(after: &PlacementSummary) -> Option<(Tone, String)> {
    let Some(report) = &after.report else { return Some((Tone::Faint, format!("is {LEFT_ALONE}"))) };
    match &report.problem {
        Some(problem) => Some((Tone::Bad, format!("is misconfigured: {problem}"))),
        None => (!report.is_satisfied()).then(|| (Tone::Warning, format!("is unsatisfied: {}", report.message))),
    }
}
