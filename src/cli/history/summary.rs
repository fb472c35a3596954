//! The incidents, under a heading for each day.

use std::io::{self, Write};

use plan::history::{Incident, Summary};

use crate::cli::output::{Palette, Tone};

pub fn write(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    let (palette, day) = (Palette::for_stdout(), |it: &Incident| it.start.strftime("%Y-%m-%d, UTC").to_string());
    for incidents in summary.incidents.chunk_by(|a, b| day(a) == day(b)) {
        writeln!(out, "{}", palette.paint(Tone::Strong, &day(&incidents[0])))?;
        for incident in incidents {
            let tone = if incident.short.is_empty() { Tone::Plain } else { Tone::Bad };
            let [start, end] = [incident.start, incident.end].map(|time| time.strftime("%H:%M").to_string());
            let until = if incident.end.duration_since(incident.start).as_mins() < 5 {
                String::new()
            } else {
                format!(" (until {end})")
            };
            writeln!(out, "{start}  {}{until}", palette.paint(tone, &incident.message))?;
        }
    }
    if summary.incidents.is_empty() {
        writeln!(out, "No move is on record.")?;
    }
    summary.caveat().iter().try_for_each(|caveat| writeln!(out, "{}", palette.paint(Tone::Faint, caveat)))
}
