//! A few numbers for each placement that rule out most score changes, without touching anything else of it.
//!
//! Thousands of placements may read one score, so fetching each one's policy from memory would be the main cost.

use foldhash::HashMap;

use super::digest::digest;
use crate::cache::{Cache, ClusterId};
use crate::policy::Prioritizer;
use crate::schedule::Context;
use crate::schedule::level::Level;
use crate::schedule::prioritizers::{self, Ranges, balance_bounds};
use crate::schedule::ranking::best_level;

/// Levels that an unselected cluster is harmless below.
#[derive(Clone, Copy, Debug)]
pub struct Marks {
    pub plain: Level,
    pub with_balance: Level,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum ScoreThreshold {
    /// Any score change needs a closer look.
    #[default]
    Open,
    /// No score of an unselected cluster matters.
    Shut,
    /// The marks are for a cluster's own merit, which is the same for all placements with this formula.
    Below { formula: u64, marks: Marks, balance_weight: Level },
}

impl ScoreThreshold {
    pub(super) fn below(cx: &Context, ranges: &Ranges, marks: Marks) -> Self {
        let terms =
            cx.policy.prioritizers.iter().map(|weighted| (weighted.prioritizer, weighted.weight, ranges.ends()));
        let base = best_level(cx);
        Self::Below {
            formula: digest(terms),
            marks: Marks { plain: marks.plain - base, with_balance: marks.with_balance - base },
            balance_weight: prioritizers::weight(cx, Prioritizer::Balance),
        }
    }

    /// Whether the rival's new score is harmless. `merit` is asked once for each formula.
    pub fn stops(&self, rival: &mut Rival, merit: impl FnOnce() -> Option<Level>) -> bool {
        let Self::Below { formula, marks, balance_weight } = *self else { return matches!(self, Self::Shut) };
        let known = rival.merits.get(&formula).copied();
        let Some(merit) = known.or_else(|| merit().inspect(|&merit| _ = rival.merits.insert(formula, merit))) else {
            return false;
        };
        let [one, other] = rival.balance.map(|score| balance_weight * Level::from(score));
        merit < marks.plain && merit + one.max(other) < marks.with_balance
    }
}

/// A cluster whose scores have changed, as placements that haven't selected it see it.
pub struct Rival {
    pub cluster: ClusterId,
    balance: [i32; 2],
    merits: HashMap<u64, Level>,
}

impl Rival {
    pub fn new(cache: &Cache, cluster: ClusterId) -> Self {
        Self { cluster, balance: balance_bounds(cache, cluster), merits: HashMap::default() }
    }
}
