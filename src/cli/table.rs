//! Tables that fit a terminal, and stay short however large the fleet is.

use std::io::{self, IsTerminal, Write};

use api::text::printable;
use comfy_table::{CellAlignment, ContentArrangement, Row, TableComponent, presets};
use jiff::Timestamp;

use super::output::{Palette, Tone};

const WIDTH: u16 = 100;
/// Without `--all`, no list is longer.
const ROWS: usize = 20;
/// No printable text has it. So a rule of it shows where a wrapped row ends, and as a delimiter it never matches.
const SEPARATOR: char = '\0';

/// What becomes of the widest cells of a table that is wider than [`WIDTH`].
#[derive(Clone, Copy, PartialEq)]
pub enum Overflow {
    Cut,
    Wrap,
    Keep,
}

impl Overflow {
    /// A reason is never cut short. In a pipe it stays on one line, for `grep`.
    pub fn for_reasons() -> Self {
        if io::stdout().is_terminal() { Self::Wrap } else { Self::Keep }
    }
}

pub struct Column {
    pub heading: String,
    pub cells: Vec<String>,
    pub alignment: CellAlignment,
}

pub struct Table {
    cells: comfy_table::Table,
    /// Each row's tone, and the text of one that runs across the columns.
    rows: Vec<(Tone, Option<String>)>,
    overflow: Overflow,
    /// The spaces before the first column.
    pub indent: u16,
    /// The spaces before each other column.
    pub gap: u16,
}

impl Table {
    pub fn new(overflow: Overflow) -> Self {
        let mut cells = comfy_table::Table::new();
        cells.load_preset(presets::NOTHING).set_style(TableComponent::HorizontalLines, SEPARATOR);
        cells.set_delimiter(if overflow == Overflow::Wrap { ' ' } else { SEPARATOR }).set_truncation_indicator("…");
        if overflow != Overflow::Keep {
            cells.set_content_arrangement(ContentArrangement::Dynamic).set_width(WIDTH);
        }
        Self { cells, rows: Vec::new(), overflow, indent: 0, gap: 2 }
    }

    /// The columns must be equally long. Nothing is cut.
    pub fn of_columns(columns: &[Column]) -> Self {
        let mut table = Self::new(Overflow::Keep);
        table.push(Tone::Faint, columns.iter().map(|column| &column.heading));
        for row in 0..columns.first().map_or(0, |column| column.cells.len()) {
            table.push(Tone::Plain, columns.iter().map(|column| &column.cells[row]));
        }
        table.cells.column_iter_mut().zip(columns).for_each(|(drawn, it)| drawn.set_cell_alignment(it.alignment));
        table
    }

    pub fn push(&mut self, tone: Tone, cells: impl IntoIterator<Item = impl ToString>) {
        let mut row = Row::from(cells.into_iter().map(|cell| printable(cell.to_string().trim_end()).into_owned()));
        if self.overflow != Overflow::Wrap {
            row.max_height(1);
        }
        self.cells.add_row(row);
        self.rows.push((tone, None));
    }

    /// A line that widens no column.
    pub fn push_across(&mut self, tone: Tone, text: &str) {
        self.rows.push((tone, Some(printable(text).into_owned())));
    }

    pub fn fits(&self) -> bool {
        let widths = self.cells.column_max_content_widths().into_iter().map(|width| width.saturating_add(self.gap));
        widths.fold(self.indent, u16::saturating_add) <= WIDTH + self.gap
    }

    /// Padded to the table's width. Unless the table wraps, there is one for each row.
    pub fn lines(mut self) -> Vec<(Tone, String)> {
        for column in self.cells.column_iter_mut() {
            column.set_padding((if column.index == 0 { self.indent } else { self.gap }, 0));
        }
        let drawn: Vec<_> = self.cells.lines().collect();
        let (mut drawn_rows, mut lines) = (drawn.split(|line| line.starts_with(SEPARATOR)), Vec::new());
        for (tone, across) in self.rows {
            match across {
                Some(text) => lines.push((tone, text)),
                None => lines.extend(drawn_rows.next().unwrap_or_default().iter().map(|line| (tone, line.clone()))),
            }
        }
        lines
    }

    pub fn write(self, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
        self.lines().iter().try_for_each(|(tone, line)| writeln!(out, "{}", palette.paint(*tone, line.trim_end())))
    }
}

/// How many of these to show.
pub fn shown(count: usize, all: bool) -> usize {
    if all { count } else { count.min(ROWS) }
}

/// Says how many were left out, if any were.
pub fn write_rest(out: &mut dyn Write, rest: usize, palette: Palette) -> io::Result<()> {
    match rest {
        0 => Ok(()),
        _ => writeln!(out, "{}", palette.paint(Tone::Faint, &format!("… and {rest} more, which --all lists"))),
    }
}

/// In its largest unit, as kubectl shows an age.
pub fn age(since: Timestamp, now: Timestamp) -> String {
    match now.duration_since(since).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(overflow: Overflow) -> String {
        let (mut table, mut bytes) = (Table::new(overflow), Vec::new());
        table.push(Tone::Bad, ["a\0", &["é".repeat(60).as_str(); 2].join(" ")]);
        table.push_across(Tone::Plain, "across\x1b");
        table.push(Tone::Plain, ["b", "c"]);
        table.write(&mut bytes, Palette { colour: true }).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn a_wide_row_is_cut_wrapped_or_kept_and_all_its_lines_have_its_tone() {
        let (word, rest) = ("é".repeat(60), "across\\u{1b}\nb       c\n");
        let red = |line: String| format!("\x1b[31m{line}\x1b[0m\n");
        assert_eq!(written(Overflow::Cut), red(format!(r"a\u{{0}}  {word} {}…", "é".repeat(30))) + rest);
        assert_eq!(written(Overflow::Wrap), red(format!(r"a\u{{0}}  {word}")) + &red(format!("        {word}")) + rest);
        assert_eq!(written(Overflow::Keep), red(format!(r"a\u{{0}}  {word} {word}")) + rest);
    }
}
