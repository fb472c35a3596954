//! A decision, cut into groups and objects, with each cluster's share and values.

mod cut;
mod reason;
mod shares;
mod slices;
mod stable;
#[cfg(test)]
mod tests;

pub use cut::Input;
pub use reason::Reason;
pub use shares::{Account, Answers, Failure, Shares};
pub use slices::{Entry, Layout, Slice, object_name, split_object_name};
