//! The line between the selected clusters and the rest. A change that stays on its side of it needs no evaluation.

use super::ranked::RankedBoundary;
use super::spread::SpreadBoundary;
use super::threshold::Marks;
use crate::cache::{Bits, ClusterId};
use crate::schedule::prioritizers::{self, Ranges};
use crate::schedule::ranking::{Choice, Ranking};
use crate::schedule::{Context, filters};

#[derive(Clone, Debug)]
pub enum SelectionBoundary {
    Ranked(RankedBoundary),
    Spread(SpreadBoundary),
}

impl SelectionBoundary {
    /// The boundary that will hold once `choice` is published, if the selection is then at rest.
    pub fn find(cx: &Context, ranking: &Ranking, choice: Choice, eligible: &Bits) -> Option<Self> {
        // With `sticky`, no score brings a rival near the line.
        if cx.number.is_none() || cx.policy.counts_tiers() || (prioritizers::drift(cx) && !cx.policy.sticky) {
            return None;
        }
        // Some filters pass a cluster only because it is published. Its leaving may then change everyone's scores.
        let lenient = |cluster| filters::in_use(cx).any(|filter| filter.favours_published(cx, cluster));
        let mut dropped =
            cx.placement().published.iter().filter(|cluster| choice.selected.binary_search(cluster).is_err());
        if dropped.any(|&cluster| eligible.contains(cluster) && lenient(cluster)) {
            return None;
        }
        match cx.policy.spread.is_empty() {
            true => RankedBoundary::find(cx, ranking, choice).map(Self::Ranked),
            false => SpreadBoundary::find(cx, ranking, &choice.selected).map(Self::Spread),
        }
    }

    /// What an unselected cluster must stay below for [`Self::absorbs`] to have nothing to do.
    pub fn marks(&self) -> Marks {
        match self {
            Self::Ranked(boundary) => boundary.marks(),
            Self::Spread(boundary) => boundary.marks(),
        }
    }

    /// Whether the selection stays as it is, now that this cluster's level has changed. If so, the boundary takes that in.
    pub fn absorbs(&mut self, cx: &Context, ranges: &Ranges, cluster: ClusterId) -> bool {
        match self {
            Self::Ranked(boundary) => boundary.absorbs(cx, ranges, cluster),
            Self::Spread(boundary) => boundary.absorbs(cx, ranges, cluster),
        }
    }
}
