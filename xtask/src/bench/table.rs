//! The result as a Markdown table.

use std::collections::BTreeSet;

use comfy_table::presets::ASCII_MARKDOWN;
use comfy_table::{CellAlignment, Table};

use super::figures::{Column, Report, Unit};
use super::rows::Row;

pub const LEGEND: &str = "Less is better, and > marks a measurement that was given up. A time is the median of n samples, \
    shown with the middle half of them if there are eight or more. Writes leave out Events.";

pub fn render(report: &Report) -> String {
    let Some((base, others)) = report.columns.split_first() else { return report.title.clone() };
    let mut header = vec!["", &base.name];
    header.extend(others.iter().flat_map(|other| [&other.name, "Ratio"]));
    let mut table = Table::new();
    table.load_preset(ASCII_MARKDOWN).set_header(header);

    let rows: BTreeSet<Row> = report.columns.iter().flat_map(|column| column.cells.keys().copied()).collect();
    for row in rows {
        let mut cells = vec![row.label().to_owned(), cell(base, row)];
        for other in others {
            let figures = other.figure(row).zip(base.figure(row)).filter(|_| row.is_result());
            let ratio = figures.and_then(|(other, base)| other.ratio_to(base));
            cells.extend([cell(other, row), ratio.map(|ratio| ratio.show(Unit::Times)).unwrap_or_default()]);
        }
        table.add_row(cells);
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));

    let notes: String =
        report.columns.iter().flat_map(|column| &column.notes).map(|note| format!("\n{note}")).collect();
    format!("{}\n\n{table}\n{notes}", report.title)
}

fn cell(column: &Column, row: Row) -> String {
    let Some(cell) = column.cells.get(&row) else { return "not measured".to_owned() };
    let median = cell.median.show(row.unit());
    if !row.is_sampled() {
        return median;
    }
    match cell.quartiles.map(|ends| ends.map(|end| end.show(row.unit()))) {
        Some([low, high]) => format!("{median} ({low} to {high}, n={})", cell.samples),
        None => format!("{median} (n={})", cell.samples),
    }
}

#[cfg(test)]
mod tests {
    use super::super::figures::Figure::{Exactly, Over};
    use super::*;

    #[test]
    fn timeouts_and_gaps_are_shown_as_such() {
        let (mut fast, mut slow) = (Column::new("Fast"), Column::new("Slow"));
        fast.record(Row::EvictionUnderChurn, &[Exactly(0.03), Exactly(0.01), Exactly(0.02)]);
        fast.record(Row::PeakMemory, &[Exactly(20.0)]);
        slow.record(Row::EvictionUnderChurn, &[Over(180.0)]);
        let text = render(&Report { title: String::new(), columns: vec![fast, slow] });
        let expected = "\
|                      |          Fast |          Slow |   Ratio |
|----------------------|---------------|---------------|---------|
| Eviction under churn | 20.0 ms (n=3) | > 180 s (n=1) | > 9000× |
| Peak memory          |      20.0 MiB |  not measured |         |";
        assert!(text.contains(expected), "{text}");
    }
}
