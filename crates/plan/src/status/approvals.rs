//! The removals that await approval.

use serde::Serialize;

use crate::forecast::Forecast;
use crate::holds::awaiting_approval;

#[derive(Default, Serialize)]
pub struct Approvals {
    pub sweep: Removals,
    /// What the guard holds of edits, and of changes that are no sweep.
    pub guard: Removals,
}

#[derive(Default, Serialize)]
pub struct Removals {
    pub placements: Vec<String>,
    pub removals: usize,
}

impl Approvals {
    pub fn of(forecast: &Forecast) -> Self {
        let mut approvals = Self::default();
        for awaiting in awaiting_approval(&forecast.after) {
            let kind = if awaiting.hold.is_sweep { &mut approvals.sweep } else { &mut approvals.guard };
            kind.placements.push(awaiting.placement.to_string());
            kind.removals += awaiting.hold.clusters.len();
        }
        approvals.guard.placements.dedup();
        approvals
    }
}
