//! The eligible clusters in order, with each prioritizer's part in their total, and the cut-off.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};

use comfy_table::CellAlignment::{Left, Right};
use plan::explain::{Cluster, Explanation, Rank, Reason, Verdict, Weight};

use crate::cli::output::{Palette, Tone};
use crate::cli::table::{Column, Table};

/// A longer table shows only its top, the rows round the cut-off, and a few of note.
const WHOLE_TABLE: usize = 16;
const TOP_ROWS: usize = 5;
const ROWS_BY_THE_CUT: usize = 3;
const BAR_CELLS: i64 = 12;
/// Beyond this, the last column sums up the rest.
const MOST_PRIORITIZERS: usize = 8;

pub struct Ranking<'a> {
    explanation: &'a Explanation,
    palette: Palette,
    ranked: Vec<(&'a Cluster, &'a Rank)>,
    /// How many of them are selected.
    cut: usize,
    /// Where nothing is published, it is no news that a cluster joins.
    has_published: bool,
}

impl<'a> Ranking<'a> {
    pub fn new(explanation: &'a Explanation, palette: Palette) -> Self {
        let ranked = explanation.clusters.iter().filter_map(|cluster| Some((cluster, cluster.rank.as_ref()?)));
        let ranked: Vec<_> = ranked.collect();
        let cut = ranked.partition_point(|(cluster, _)| cluster.verdict == Verdict::Selected);
        let has_published = explanation.clusters.iter().any(|cluster| cluster.published);
        Self { explanation, palette, ranked, cut, has_published }
    }

    pub fn rows(&self, all: bool) -> BTreeSet<usize> {
        let (count, cut) = (self.ranked.len(), self.cut);
        if all || count <= WHOLE_TABLE {
            return (0..count).collect();
        }
        let mut rows: BTreeSet<_> = (0..TOP_ROWS).collect();
        rows.extend(cut.saturating_sub(ROWS_BY_THE_CUT)..count.min(cut + ROWS_BY_THE_CUT));
        rows.extend((cut..count).min_by_key(|&row| Reverse(self.ranked[row].1.total)));
        rows.extend((0..count).filter(|&row| self.movement(row).is_some()).take(ROWS_BY_THE_CUT));
        rows.extend((cut..count).filter(|&row| self.movement(row).is_some()).take(ROWS_BY_THE_CUT));
        // A gap of one row takes as much room as the row.
        let gaps =
            (1..count).filter(|row| rows.contains(&(row - 1)) && (row + 1 == count || rows.contains(&(row + 1))));
        let gaps: Vec<_> = gaps.collect();
        rows.extend(gaps);
        rows
    }

    /// The cluster's row, if it has one, and those on either side of the cut-off.
    pub fn rows_about(&self, cluster: &Cluster) -> BTreeSet<usize> {
        let Some(row) = self.ranked.iter().position(|(other, _)| other.name == cluster.name) else {
            return BTreeSet::new();
        };
        let by_the_cut = (self.cut < self.ranked.len()).then(|| self.cut.saturating_sub(1)..=self.cut);
        by_the_cut.into_iter().flatten().chain([row]).collect()
    }

    pub fn write(&self, out: &mut dyn Write, rows: &BTreeSet<usize>) -> io::Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let lines = Table::of_columns(&self.columns(rows)).lines();
        let Some(((_, heading), lines)) = lines.split_first() else { return Ok(()) };
        let bars = self.bars(rows);
        let bar_width = bars.iter().map(|bar| bar.chars().count()).max().unwrap_or(0);
        let width = heading.chars().count() + if bar_width > 0 { bar_width + 1 } else { 0 };
        writeln!(out, "\n  {}", self.palette.paint(Tone::Faint, heading.trim_end()))?;

        let mut next = 0;
        for ((&row, (_, line)), bar) in rows.iter().zip(lines).zip(bars) {
            self.write_gap(out, row - next)?;
            next = row + 1;
            if row == self.cut {
                let rule = format!("{:─<1$}", "── cut-off ", width + 2);
                writeln!(out, "{}", self.palette.paint(Tone::Faint, &rule))?;
            }
            let ((tone, mark), note) = (mark(self.ranked[row].0.verdict), self.note(row));
            let mut text = format!("{} {line}", self.palette.paint(tone, mark));
            if bar_width > 0 {
                text += &format!(" {}{}", self.palette.paint(tone, &bar), " ".repeat(bar_width - bar.chars().count()));
            }
            writeln!(out, "{}", format!("{text}  {}", self.palette.paint(Tone::Warning, &note)).trim_end())?;
        }
        self.write_gap(out, self.ranked.len() - next)
    }

    fn write_gap(&self, out: &mut dyn Write, rows: usize) -> io::Result<()> {
        if rows == 0 {
            return Ok(());
        }
        writeln!(out, "{}", self.palette.paint(Tone::Faint, &format!("⋮ {rows} more")))
    }

    fn columns(&self, rows: &BTreeSet<usize>) -> Vec<Column> {
        let column = |heading: &str, alignment, cell: &dyn Fn(&Cluster, &Rank) -> String| {
            let cells = rows.iter().map(|&row| cell(self.ranked[row].0, self.ranked[row].1)).collect();
            Column { heading: heading.into(), cells, alignment }
        };
        let any = |has: fn(&Cluster, &Rank) -> bool| self.ranked.iter().any(|(cluster, rank)| has(cluster, rank));
        let mut columns = vec![column("CLUSTER", Left, &|cluster, _| cluster.name.clone())];
        if any(|cluster, _| cluster.group.as_ref().is_some_and(|group| group.index > 0 || !group.name.is_empty())) {
            columns.push(column("GROUP", Left, &|cluster, _| {
                cluster.group.as_ref().map(|group| format!("{} {}", group.index, group.name)).unwrap_or_default()
            }));
        }
        if any(|_, rank| rank.tier.is_some()) {
            columns.push(column("TIER", Right, &|_, rank| rank.tier.unwrap_or_default().to_string()));
        }
        if any(|_, rank| !rank.domain.is_empty()) {
            columns.push(column("DOMAIN", Left, &|_, rank| {
                rank.domain.iter().map(|value| value.as_deref().unwrap_or("(none)")).collect::<Vec<_>>().join("/")
            }));
        }

        let weights = &self.explanation.prioritizers;
        let shown = if weights.len() > MOST_PRIORITIZERS { MOST_PRIORITIZERS - 1 } else { weights.len() };
        for (index, Weight { weight, .. }) in weights.iter().enumerate().take(shown) {
            let digits = rows.iter().map(|&row| self.ranked[row].1.scores[index].to_string().len()).max().unwrap_or(0);
            let cell = |_: &Cluster, rank: &Rank| format!("{weight} × {:>digits$}", rank.scores[index]);
            columns.push(column(short_name(weights, index), Right, &cell));
        }
        if shown < weights.len() {
            columns.push(column(&format!("{} more", weights.len() - shown), Right, &|_, rank| {
                let parts = weights.iter().zip(&rank.scores).skip(shown);
                parts.map(|(entry, score)| i64::from(entry.weight * score)).sum::<i64>().to_string()
            }));
        }
        columns.push(column("TOTAL", Right, &|_, rank| rank.total.to_string()));
        columns
    }

    /// Bars run from zero: solid to the right, and shaded to the left.
    fn bars(&self, rows: &BTreeSet<usize>) -> Vec<String> {
        let totals = || rows.iter().map(|&row| self.ranked[row].1.total);
        let (least, most) = (totals().fold(0, i64::min), totals().fold(0, i64::max));
        let span = (most - least).max(1);
        let cells = |total: i64| ((total.abs() * BAR_CELLS + span / 2) / span).max(total.abs().min(1)) as usize;
        let bar = |total: i64| match total {
            0 => String::new(),
            ..0 => " ".repeat(cells(least) - cells(total)) + &"░".repeat(cells(total)),
            _ => " ".repeat(cells(least)) + &"█".repeat(cells(total)),
        };
        totals().map(bar).collect()
    }

    /// Whatever the totals alone don't tell.
    fn note(&self, row: usize) -> String {
        let reasons = self.ranked[row].0.reasons.iter();
        // One tie stands for those below it.
        let telling = reasons.filter(|reason| reason.code != "Total" && (reason.code != "Name" || row == self.cut));
        telling.map(Reason::sentence).chain(self.movement(row).map(str::to_owned)).collect::<Vec<_>>().join("; ")
    }

    fn movement(&self, row: usize) -> Option<&'static str> {
        match (row < self.cut, self.ranked[row].0.published) {
            (true, false) => self.has_published.then_some("joins"),
            (false, true) => Some("leaves"),
            _ => None,
        }
    }
}

/// The last part of the prioritizer's name, unless another ends alike.
fn short_name(weights: &[Weight], index: usize) -> &str {
    fn shorten(name: &str) -> &str {
        name.rsplit('/').next().unwrap_or(name).trim_start_matches("ResourceAllocatable")
    }
    let name = &weights[index].name;
    let is_clear = weights.iter().all(|other| other.name == *name || shorten(&other.name) != shorten(name));
    if is_clear && !shorten(name).is_empty() { shorten(name) } else { name }
}

pub fn mark(verdict: Verdict) -> (Tone, &'static str) {
    match verdict {
        Verdict::Selected => (Tone::Good, "✓"),
        Verdict::PassedOver | Verdict::NotEvaluated => (Tone::Faint, "·"),
        Verdict::Preempting => (Tone::Warning, "!"),
        Verdict::Rejected | Verdict::NotCandidate => (Tone::Bad, "✗"),
    }
}
