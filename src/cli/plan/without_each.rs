//! `--without-each`: a row for the loss of each value of a label or claim.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use api::text::{counted, quote, some_of};
use plan::diff::Check;
use plan::what_if::{Without, WithoutEach};
use plan::{Forecast, World};

use crate::cli::output::{Output, Palette, Tone, warn};
use crate::cli::table::{Overflow, Table};

pub fn run(world: &World, baseline: &Forecast, key: &str, checks: &[Check], output: &Output) -> Result<ExitCode> {
    let each = WithoutEach::new(world, baseline, key, checks)?;
    if each.unlabelled > 0 {
        warn(format_args!(
            "{} is not set on {}, whose loss is not rehearsed",
            quote(key),
            counted(each.unlabelled, "cluster")
        ));
    }
    output.print(&each, write)?;
    Ok(ExitCode::from(u8::from(each.passed == Some(false))))
}

fn write(out: &mut dyn Write, each: &WithoutEach) -> io::Result<()> {
    let (mut table, palette) = (Table::new(Overflow::Keep), Palette::for_stdout());
    let first = format!("WITHOUT {}", each.key.to_uppercase());
    table.push(Tone::Plain, [&first, "CLUSTERS", "MOVED", "LEFT SHORT", "EMPTIED", "FULLEST AFTERWARDS"]);
    for Without { value, what_if, .. } in &each.values {
        let counts = [what_if.clusters.len(), what_if.moved, what_if.short, what_if.emptied].map(|it| it.to_string());
        let fullest = what_if.fullest.as_ref().map_or("nothing is requested".into(), ToString::to_string);
        let tone = match (what_if.emptied, what_if.short) {
            (1.., _) => Tone::Bad,
            (_, 1..) => Tone::Warning,
            _ => Tone::Plain,
        };
        table.push(tone, [value.clone()].into_iter().chain(counts).chain([fullest]));
    }
    table.write(out, palette)?;
    if !each.unsatisfied.is_empty() {
        let line = format!("Unsatisfied before any loss: {}.", some_of(&each.unsatisfied, 3));
        writeln!(out, "{}", palette.paint(Tone::Warning, &line))?;
    }
    for Without { value, failures, .. } in &each.values {
        for failure in failures {
            let line = format!("Failed on {} without {value}: {}", failure.check, failure.message);
            writeln!(out, "{}", palette.paint(Tone::Bad, &line))?;
        }
    }
    Ok(())
}
