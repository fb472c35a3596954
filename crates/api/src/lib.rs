//! The six kinds as they are on the wire, and the values inside them.
//!
//! These types are lenient, so that no object can break a watch: enums are strings, numbers saturate, and no default
//! is applied. The comments on their fields become the descriptions in the CRDs.

mod cluster;
mod common;
mod crd;
mod decision;
mod duration;
mod health;
pub mod input;
mod kind;
mod metadata;
mod moves;
mod names;
mod object;
mod outputs;
mod overlay;
mod path;
mod placement;
mod profile;
mod quantity;
mod ranking;
mod report;
pub mod schema;
mod set;
#[cfg(test)]
mod tests;
pub mod text;
pub mod time;
mod wire;
pub mod yaml;

pub use cluster::*;
pub use common::*;
pub use crd::crds;
pub use decision::*;
pub use duration::*;
pub use health::*;
pub use kind::*;
pub use metadata::*;
pub use moves::Moves;
pub use names::*;
pub use object::*;
pub use outputs::*;
pub use overlay::effective_spec;
pub use path::*;
pub use placement::*;
pub use profile::*;
pub use quantity::*;
pub use ranking::*;
pub use report::*;
pub use set::*;
pub use wire::IntOrString;
