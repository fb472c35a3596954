//! From a layout to the writes that publish it, in a safe order, and the placement's status.

mod cycles;
mod draft;
mod handover;
mod indexes;
mod journal;
mod messages;
mod object;
mod plan;
mod record;
mod relabel;
mod removals;
mod status;
#[cfg(test)]
mod tests;

pub use draft::{Change, Step, Target};
pub use journal::Journal;
pub use messages::{describe_failures, describe_quota, describe_rejection};
pub use object::{Content, Marks, Observed, observed_layout};
pub use plan::{RECUTTING, plan};
pub use record::{decode_requests, encode_requests};
pub use removals::removals_first;
pub use status::{Report, describes, is_current, says_halted, set_held, was_edited_unseen};
