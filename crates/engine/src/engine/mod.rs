//! The engine: events in, requests out. It has one owner, and no lock, I/O or clock of its own.
//!
//! `scheduler.rs` has the engine and its loop, and `turn.rs`, `commit.rs`, `events.rs` and `lifecycle.rs` what it does.
//! The other files are its parts, and know nothing of it.

mod affinity;
mod allocations;
mod announce;
mod cel;
mod census;
mod changes;
mod commit;
mod decisions;
mod drains;
mod events;
mod hints;
mod inspect;
mod lifecycle;
mod limits;
mod lost;
mod model;
mod orphans;
mod outputs;
mod placements;
mod proposal;
mod protocol;
mod published;
mod queue;
mod readiness;
mod reports;
mod reservations;
mod scheduler;
mod settings;
mod specs;
mod summary;
#[cfg(test)]
mod tests;
mod timers;
mod turn;
mod turns;
mod update;
mod worker;
mod writer;

pub use census::Census;
pub use inspect::{Due, Inspection, Inspector, Uninspected};
pub use placements::is_ours;
pub use protocol::*;
pub use reservations::Waiting;
pub use scheduler::{Engine, Event};
pub use settings::Settings;
pub use summary::{Gauges, PlacementSummary};
pub use update::UpdateKind;
pub use worker::{Job, Lane, subject};
