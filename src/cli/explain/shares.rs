//! Each cluster's weight, cap, share and values.

use std::io::{self, Write};

use comfy_table::CellAlignment::{Left, Right};
use plan::explain::{Explanation, Share};

use crate::cli::output::{Palette, Tone};
use crate::cli::table::{Column, Table};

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
        let quota = replicas.quota.as_ref().map(|words| format!(": {words}")).unwrap_or_default();
        let tone = if replicas.scheduled < replicas.total { Tone::Warning } else { Tone::Good };
        writeln!(
            out,
            "{}",
            palette.paint(tone, &format!("{} of {} replicas{quota}", replicas.scheduled, replicas.total))
        )?;
    }
    let mut table = Table::of_columns(&columns(&rows));
    table.indent = 2;
    table.write(out, palette)?;
    match wanted.count() {
        0 => Ok(()),
        rest => writeln!(out, "{}", palette.paint(Tone::Faint, &format!("⋮ {rest} more"))),
    }
}

/// Those that no row has anything in are left out.
fn columns(rows: &[&Share]) -> Vec<Column> {
    let column = |heading: &str, alignment, cell: &dyn Fn(&Share) -> Option<String>| {
        let cells: Vec<_> = rows.iter().map(|share| cell(share).unwrap_or_default()).collect();
        cells.iter().any(|cell| !cell.is_empty()).then(|| Column { heading: heading.into(), cells, alignment })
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
        column("CLUSTER", Left, &|share| Some(share.cluster.clone())),
        column("WEIGHT", Right, &weight),
        column("CAP", Right, &|share| share.cap.map(|cap| cap.to_string())),
        column("REPLICAS", Right, &|share| share.replicas.map(|replicas| replicas.to_string())),
        column("", Left, &|share| share.replicas.map(bar)),
        column("LIMITED BY", Left, &|share| Some(share.notes.join("; "))),
        column("VALUES", Left, &|share| Some(values(share))),
    ];
    columns.into_iter().flatten().collect()
}
