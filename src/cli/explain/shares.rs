//! Each cluster's weight, cap, share and values.

use std::io::{self, Write};

use plan::explain::{Explanation, Share};

use super::ranking::{Column, align};
use crate::cli::output::{Palette, Tone};

const MOST_ROWS: usize = 16;
const BAR_CELLS: u64 = 12;

/// Only `cluster`'s row, if one is given.
pub fn write(
    out: &mut dyn Write,
    explanation: &Explanation,
    (cluster, all): (Option<&str>, bool),
    palette: Palette,
) -> io::Result<()> {
    let mut wanted = explanation.shares.iter().filter(|share| cluster.is_none_or(|name| share.cluster == name));
    let rows: Vec<&Share> = wanted.by_ref().take(if all { usize::MAX } else { MOST_ROWS }).collect();
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    if let Some(replicas) = &explanation.replicas {
        let tone = if replicas.scheduled < replicas.total { Tone::Warning } else { Tone::Good };
        writeln!(out, "{}", palette.paint(tone, &format!("{} of {} replicas", replicas.scheduled, replicas.total)))?;
    }
    let lines = align(&columns(&rows));
    let tones = [Tone::Faint].into_iter().chain(std::iter::repeat(Tone::Plain));
    lines.iter().zip(tones).try_for_each(|(line, tone)| writeln!(out, "  {}", palette.paint(tone, line.trim_end())))?;
    match wanted.count() {
        0 => Ok(()),
        rest => writeln!(out, "{}", palette.paint(Tone::Faint, &format!("⋮ {rest} more"))),
    }
}

/// Those that no row has anything in are left out.
fn columns(rows: &[&Share]) -> Vec<Column> {
    let column = |heading: &str, is_number: bool, cell: &dyn Fn(&Share) -> Option<String>| {
        let cells = rows.iter().map(|share| cell(share).unwrap_or_default());
        let cells: Vec<_> = [heading.to_owned()].into_iter().chain(cells).collect();
        cells[1..].iter().any(|cell| !cell.is_empty()).then_some(Column { cells, is_number })
    };
    let most = u64::from(rows.iter().filter_map(|share| share.replicas).max().unwrap_or(0)).max(1);
    let bar = |replicas: u32| "█".repeat((u64::from(replicas) * BAR_CELLS).div_ceil(most) as usize);
    let weight = |share: &Share| match share.weight {
        _ if share.leaving => Some("leaving".into()),
        Some(weight) => Some(weight.to_string()),
        None => share.replicas.map(|_| "error".into()),
    };
    let values = |share: &Share| share.values.iter().map(|(name, value)| format!("{name}={value} ")).collect();
    let columns = [
        column("CLUSTER", false, &|share| Some(share.cluster.clone())),
        column("WEIGHT", true, &weight),
        column("MAX", true, &|share| share.max.map(|max| max.to_string())),
        column("REPLICAS", true, &|share| share.replicas.map(|replicas| replicas.to_string())),
        column("", false, &|share| share.replicas.map(bar)),
        column("VALUES", false, &|share| Some(values(share))),
    ];
    columns.into_iter().flatten().collect()
}
