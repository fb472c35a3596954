//! Tables that fit a terminal, and stay short however large the fleet is.

use std::io::{self, Write};

use api::text::printable;
use jiff::Timestamp;

use super::output::{Palette, Tone};

/// No line is longer.
pub const WIDTH: usize = 100;
/// Without `--all`, no list is longer.
pub const ROWS: usize = 20;
const GAP: usize = 2;
/// A column that has to give way keeps this much.
const NARROWEST: usize = 12;

pub struct Table {
    rows: Vec<(Tone, Vec<String>)>,
    wraps: bool,
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut table = Self { rows: Vec::new(), wraps: false };
        table.push(Tone::Plain, headings);
        table.rows.retain(|(_, headings)| !headings.is_empty());
        table
    }

    pub fn push(&mut self, tone: Tone, cells: impl IntoIterator<Item = impl ToString>) {
        self.rows.push((tone, cells.into_iter().map(|cell| printable(&cell.to_string()).into_owned()).collect()));
    }

    /// A row's last cell goes on in further lines instead of being cut.
    pub fn wrapping(self) -> Self {
        Self { wraps: true, ..self }
    }

    /// A row's last cell may run into the columns that the row doesn't use.
    fn widths(&self) -> Vec<usize> {
        let mut widths = vec![0; self.rows.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0)];
        for (_, cells) in &self.rows {
            let counted = cells.len().saturating_sub(usize::from(cells.len() < widths.len()));
            widths
                .iter_mut()
                .zip(&cells[..counted])
                .for_each(|(width, cell)| *width = cell.chars().count().max(*width));
        }
        widths
    }

    pub fn fits(&self) -> bool {
        total(&self.widths()) <= WIDTH
    }

    /// The widest cells are cut until it fits.
    pub fn write(&self, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
        let mut widths = self.widths();
        while total(&widths) > WIDTH
            && let Some(widest) = widths.iter_mut().max().filter(|widest| **widest > NARROWEST)
        {
            *widest -= 1;
        }
        for (tone, cells) in &self.rows {
            let Some((last, others)) = cells.split_last() else { continue };
            let padded =
                others.iter().zip(&widths).map(|(cell, &width)| format!("{:1$}", shorten(cell, width), width + GAP));
            let mut start: String = padded.collect();
            let indent = start.chars().count();
            let room = WIDTH.saturating_sub(indent).max(1);
            for part in if self.wraps { wrap(last, room) } else { vec![shorten(last, room)] } {
                let line = std::mem::replace(&mut start, " ".repeat(indent)) + &part;
                writeln!(out, "{}", palette.paint(*tone, line.trim_end()))?;
            }
        }
        Ok(())
    }
}

/// Breaks between words where it can.
fn wrap(mut text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    while let Some((limit, next)) = text.char_indices().nth(width) {
        let space = text[..limit + next.len_utf8()].rfind(' ').filter(|at| *at > 0);
        let (line, rest) = text.split_at(space.unwrap_or(limit));
        lines.push(line.to_owned());
        text = rest.trim_start();
    }
    lines.push(text.to_owned());
    lines
}

fn total(widths: &[usize]) -> usize {
    widths.iter().map(|width| width + GAP).sum::<usize>().saturating_sub(GAP)
}

/// The text in at most this many characters.
pub fn shorten(text: &str, width: usize) -> String {
    match text.chars().nth(width) {
        Some(_) => text.chars().take(width.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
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

    #[test]
    fn wrapping_loses_no_character() {
        assert_eq!(wrap("has the taint ééééééééé x", 7), ["has the", "taint", "ééééééé", "éé x"]);
        assert_eq!(wrap("", 1), [""]);
    }
}
