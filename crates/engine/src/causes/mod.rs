//! Why an update adds or removes each cluster, for Events, the log and the history. Nothing here decides anything.

mod change;
mod history;
mod why;

pub use change::{Change, Changes};
pub use history::{Effect, HistoryEntry, Scaling};
pub use why::{Code, Motives, Why};
