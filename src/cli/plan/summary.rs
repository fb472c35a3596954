//! The few lines that matter most in a long plan: who would be left short.

use std::io::{self, Write};

use api::text::counted;
use engine::Key;
use plan::Forecast;
use plan::diff::Diff;

use crate::cli::output::{Palette, Tone};
use crate::cli::table::{Overflow, Table};

/// A row for each of these placements that would be unsatisfied, and then an empty line.
fn write_short<'a>(
    out: &mut dyn Write,
    forecast: &Forecast,
    keys: impl Iterator<Item = &'a Key>,
    palette: Palette,
) -> io::Result<()> {
    let (mut table, mut rows) = (Table::new(Overflow::Wrap), 0);
    table.push(Tone::Plain, ["LEFT SHORT", "WHY"]);
    for key in keys {
        if let Some(why) = forecast.shortfall(key) {
            table.push(Tone::Warning, [key.to_string(), why]);
            rows += 1;
        }
    }
    if rows > 0 {
        table.write(out, palette)?;
        writeln!(out)?;
    }
    Ok(())
}

pub fn write_changes(out: &mut dyn Write, diff: &Diff, forecast: &Forecast, palette: Palette) -> io::Result<()> {
    write_short(out, forecast, diff.changes.iter().map(|(key, _)| key), palette)?;
    writeln!(out, "{}", diff.summary())
}

/// For files alone, where there is nothing to compare with.
pub fn write(out: &mut dyn Write, forecast: &Forecast, palette: Palette) -> io::Result<()> {
    write_short(out, forecast, forecast.after.keys(), palette)?;
    writeln!(out, "{}", totals(forecast))
}

pub fn totals(forecast: &Forecast) -> String {
    let short = forecast.after.keys().filter(|key| forecast.shortfall(key).is_some()).count();
    let handled = forecast.after.values().filter(|after| after.ours).count();
    format!("{short} of {} would be left short.", counted(handled, "placement"))
}
