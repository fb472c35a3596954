//! From a selection to the writes that publish it: groups, objects, their order, and the placement's status.

mod layout;
mod messages;
mod moves;
mod object;
mod plan;
mod record;
mod status;
#[cfg(test)]
mod tests;

pub use layout::{Entry, Layout, Slice, object_name, split_object_name};
pub use messages::{describe_change, list_names};
pub use object::{Content, Marks, Observed};
pub use plan::{Change, Step, Target, plan};
pub use record::{decode_grant, encode_grant};
pub use status::{Evidence, Report, describes, is_current};
