//! Measured values, and arithmetic that keeps a bound a bound.

use std::collections::BTreeMap;

use super::rows::Row;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    Exactly(f64),
    /// The measurement was given up at this value.
    Over(f64),
    /// Too small for the instrument, whose resolution this is.
    Under(f64),
}

impl Figure {
    pub fn value(self) -> f64 {
        let (Self::Exactly(value) | Self::Over(value) | Self::Under(value)) = self;
        value
    }

    pub fn sorted(samples: &[Self]) -> Vec<Self> {
        let mut sorted = samples.to_vec();
        sorted.sort_by(|a, b| a.value().total_cmp(&b.value()));
        sorted
    }

    /// The ends of the middle half, if there are enough samples to tell.
    fn quartiles(samples: &[Self]) -> Option<[Self; 2]> {
        let (sorted, quarter) = (Self::sorted(samples), samples.len() / 4);
        (quarter >= 2).then(|| [sorted[quarter], sorted[sorted.len() - 1 - quarter]])
    }

    fn median(samples: &[Self]) -> Option<Self> {
        let sorted = Self::sorted(samples);
        let (low, high) = (*sorted.get(sorted.len().checked_sub(1)? / 2)?, *sorted.get(sorted.len() / 2)?);
        let middle = low.value().midpoint(high.value());
        Some(match (low, high) {
            (Self::Over(_), _) | (_, Self::Over(_)) => Self::Over(middle),
            (Self::Under(_), _) | (_, Self::Under(_)) => Self::Under(middle),
            _ => Self::Exactly(middle),
        })
    }

    /// `None` where nothing can be said.
    pub fn ratio_to(self, base: Self) -> Option<Self> {
        let ratio = self.value() / base.value();
        match (self, base) {
            _ if !ratio.is_finite() => None,
            (Self::Exactly(_), Self::Exactly(_)) => Some(Self::Exactly(ratio)),
            (Self::Over(_), Self::Over(_)) | (Self::Under(_), Self::Under(_)) => None,
            (Self::Over(_), _) | (_, Self::Under(_)) => Some(Self::Over(ratio)),
            (Self::Under(_), _) | (_, Self::Over(_)) => Some(Self::Under(ratio)),
        }
    }

    pub fn show(self, unit: Unit) -> String {
        let bound = match self {
            Self::Exactly(_) => "",
            Self::Over(_) => "> ",
            Self::Under(_) => "< ",
        };
        let (value, suffix) = match (unit, self.value()) {
            (Unit::Count, value) => return format!("{bound}{value}"),
            (Unit::Seconds, value) if value < 1.0 => (value * 1000.0, " ms"),
            (Unit::Seconds, value) => (value, " s"),
            (Unit::Cores, value) => (value, " cores"),
            (Unit::PerSecond, value) => (value, "/s"),
            (Unit::Mebibytes, value) => (value, " MiB"),
            (Unit::Mean, value) => (value, ""),
            (Unit::Times, value) => (value, "×"),
        };
        let decimals = match value {
            0.0 | 100.0.. => 0,
            10.0.. => 1,
            0.1.. => 2,
            _ => 4,
        };
        format!("{bound}{value:.decimals$}{suffix}")
    }
}

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Cores,
    Count,
    /// Of counts.
    Mean,
    PerSecond,
    Mebibytes,
    Times,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub median: Figure,
    pub quartiles: Option<[Figure; 2]>,
    pub samples: usize,
}

/// One contender's figures.
#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub cells: BTreeMap<Row, Cell>,
    pub notes: Vec<String>,
}

impl Column {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), cells: BTreeMap::new(), notes: Vec::new() }
    }

    /// Also prints the samples, since a whole run takes many minutes.
    pub fn record(&mut self, row: Row, samples: &[Figure]) {
        let shown: Vec<String> = samples.iter().map(|sample| sample.show(row.unit())).collect();
        eprintln!("  {}: {}", row.label(), shown.join(", "));
        let cell = |median| Cell { median, quartiles: Figure::quartiles(samples), samples: samples.len() };
        self.cells.extend(Figure::median(samples).map(|median| (row, cell(median))));
    }

    pub fn record_value(&mut self, row: Row, value: f64) {
        self.record(row, &[Figure::Exactly(value)]);
    }

    /// Records one row's figure over another's, if both are there.
    pub fn record_ratio(&mut self, row: Row, figure: Row, base: Row) {
        let ratio = self.figure(figure).zip(self.figure(base)).and_then(|(figure, base)| figure.ratio_to(base));
        self.record(row, ratio.as_slice());
    }

    pub fn note(&mut self, predicate: &str) {
        self.notes.push(format!("{} {predicate}.", self.name));
    }

    pub fn figure(&self, row: Row) -> Option<Figure> {
        self.cells.get(&row).map(|cell| cell.median)
    }
}

/// Ratios are to the first column.
pub struct Report {
    pub title: String,
    pub columns: Vec<Column>,
}

#[cfg(test)]
mod tests {
    use super::Figure::{Exactly, Over, Under};
    use super::*;

    #[test]
    fn a_median_that_rests_on_a_timeout_is_a_bound() {
        assert_eq!(Figure::median(&[]), None);
        assert_eq!(Figure::median(&[Over(9.0), Exactly(1.0), Exactly(2.0)]), Some(Exactly(2.0)));
        assert_eq!(Figure::median(&[Over(9.0), Exactly(1.0)]), Some(Over(5.0)));
    }

    #[test]
    fn quartiles_leave_out_a_quarter_at_each_end() {
        let samples = [9, 1, 8, 2, 7, 3, 6, 4, 5].map(|value| Exactly(value.into()));
        assert_eq!(Figure::quartiles(&samples), Some([Exactly(3.0), Exactly(7.0)]));
        assert_eq!(Figure::quartiles(&samples[..7]), None);
    }

    #[test]
    fn a_ratio_of_bounds_claims_only_what_is_known() {
        assert_eq!(Over(8.0).ratio_to(Exactly(2.0)), Some(Over(4.0)));
        assert_eq!(Exactly(8.0).ratio_to(Under(2.0)), Some(Over(4.0)));
        assert_eq!(Exactly(8.0).ratio_to(Over(2.0)), Some(Under(4.0)));
        assert_eq!(Over(8.0).ratio_to(Over(2.0)), None);
        assert_eq!(Exactly(8.0).ratio_to(Exactly(0.0)), None);
    }
}
