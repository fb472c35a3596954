//! A decision, cut into groups and objects.

mod cut;
mod slices;
mod stable;
#[cfg(test)]
mod tests;

pub use cut::{Groups, Input};
pub use slices::{Entry, Layout, Slice, object_name, split_object_name};
