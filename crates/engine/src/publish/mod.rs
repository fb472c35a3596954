//! From a layout to the writes that publish it, in a safe order, and the placement's status.

mod cycles;
mod draft;
mod handover;
mod indexes;
mod journal;
mod messages;
mod object;
mod plan;

mod relabel;
mod removals;
mod status;
#[cfg(test)]
mod tests;

pub use draft::{Change, Step, Target};
pub use journal::Journal;
pub use messages::{describe_failures, describe_quota, describe_rejection};
pub use object::{Content, Marks, Observed, observed_layout};
pub use plan::plan;
pub use removals::removals_first;
pub use status::{Report, describes, is_current, set_held};
