//! From a layout to the writes that publish it, in a safe order, and the placement's status.

mod handover;
mod messages;
mod object;
mod plan;
mod record;
mod removals;
mod status;
#[cfg(test)]
mod tests;

pub use messages::{describe_change, list_names};
pub use object::{Content, Marks, Observed, observed_layout};
pub use plan::{Change, Step, Target, plan};
pub use record::{decode_requests, encode_requests};
pub use removals::removals_first;
pub use status::{Report, describes, is_current};
