//! What an edit or a takeover would change, whether the edit is to blame, and whether it passes the gate.

mod change;
mod changes;
mod competition;
mod gate;
mod ignored;
mod review;

pub use change::{Action, Change, LineKind};
pub use changes::Diff;
pub use competition::Competition;
pub use gate::{Check, Failure, Verdict};
pub use review::{ProblemKind, Review};
