//! What all work for CEL's threads has in common.

use crate::cache::ScoreSet;
use crate::select::cel::{STEP_LIMIT, Subject};

const QUICK_STEPS: u64 = 10_000;
const QUICK_TEXT_BYTES: usize = 1024;
/// On this many candidates, exceeding the cost limit is a misconfiguration.
pub const MOST_OVER_COST: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Quick,
    Slow,
}

impl Lane {
    pub(super) fn to_compile(text: &str) -> Self {
        if text.len() <= QUICK_TEXT_BYTES { Self::Quick } else { Self::Slow }
    }

    /// The most that an expression may take on one cluster.
    pub(super) fn steps(self) -> u64 {
        if self == Self::Quick { QUICK_STEPS } else { STEP_LIMIT }
    }
}

pub fn over_cost() -> String {
    format!("exceeds the cost limit of 1,000,000 steps on {MOST_OVER_COST} candidates, or on all")
}

/// What CEL sees of a cluster.
pub fn subject(json: &str, scores: &[ScoreSet]) -> Subject {
    let scores: Vec<_> = scores.iter().map(|set| (set.resource.as_str(), &set.values[..])).collect();
    Subject::new(json, &scores)
}
