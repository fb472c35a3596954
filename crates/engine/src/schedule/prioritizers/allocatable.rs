//! Scores a cluster by where its allocatable CPU or memory lies between the least and the most of the eligible ones.

use crate::cache::{Bits, ClusterId, Id, Measure};
use crate::policy::Prioritizer;
use crate::schedule::Context;

/// Each end has a cluster that lies there.
#[derive(Clone, Copy, Debug)]
struct Range {
    least: (f64, ClusterId),
    most: (f64, ClusterId),
}

impl Default for Range {
    fn default() -> Self {
        Self {
            least: (f64::INFINITY, ClusterId::new(usize::MAX)),
            most: (f64::NEG_INFINITY, ClusterId::new(usize::MAX)),
        }
    }
}

/// By [`Measure`], for those in use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ranges([Option<Range>; 2]);

impl Ranges {
    pub fn among(cx: &Context, eligible: &Bits) -> Self {
        Self(Measure::ALL.map(|measure| {
            super::in_use(cx, Prioritizer::Allocatable(measure))?;
            let values = cx.cache.measures(measure);
            // NaN, for a cluster that doesn't report the resource, fails both comparisons.
            Some(eligible.to_vec().into_iter().fold(Range::default(), |mut range, cluster| {
                let value = values[cluster];
                if value < range.least.0 {
                    range.least = (value, cluster);
                }
                if value > range.most.0 {
                    range.most = (value, cluster);
                }
                range
            }))
        }))
    }

    /// Equal for two ranges that give the same scores.
    pub fn ends(&self) -> [Option<[u64; 2]>; 2] {
        self.0.map(|range| range.map(|range| [range.least.0.to_bits(), range.most.0.to_bits()]))
    }

    /// The clusters that lie at the ends.
    pub fn hinges(&self) -> [ClusterId; 4] {
        let [first, second] = self.0.map(Option::unwrap_or_default);
        [first.least.1, first.most.1, second.least.1, second.most.1]
    }

    /// Whether a change of this cluster may have moved an end, and so every score.
    pub fn hinge_on(&self, cx: &Context, cluster: ClusterId, eligible: bool) -> bool {
        Measure::ALL.into_iter().zip(self.0).any(|(measure, range)| {
            let value = cx.cache.measures(measure)[cluster];
            range.is_some_and(|Range { least, most }| {
                cluster == least.1 || cluster == most.1 || (eligible && (value < least.0 || value > most.0))
            })
        })
    }
}

pub struct Allocatable<'a> {
    values: &'a [f64],
    least: f64,
    most: f64,
}

impl<'a> Allocatable<'a> {
    pub fn new(cx: &Context<'a>, ranges: &Ranges, measure: Measure) -> Self {
        let range = ranges.0[measure as usize].unwrap_or_default();
        Self { values: cx.cache.measures(measure), least: range.least.0, most: range.most.0 }
    }

    #[inline]
    pub fn score(&self, cluster: ClusterId) -> i32 {
        let value = self.values[cluster];
        if self.least == self.most && !value.is_nan() {
            return 100;
        }
        // The cast truncates, and makes 0 of NaN. The clamp is for clusters that are not among the eligible.
        ((((value - self.least) / (self.most - self.least) - 0.5) * 2.0 * 100.0) as i32).clamp(-100, 100)
    }
}
