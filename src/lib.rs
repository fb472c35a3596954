//! Placewright is a program. This library holds its code and exports only the entry point.

mod agent;
mod api;
#[cfg(feature = "bench")]
#[doc(hidden)]
pub mod bench;
mod cache;
mod causes;
mod cli;
mod clock;
mod controller;
mod crypto;
mod engine;
mod explain;
mod hub;
mod input;
mod invalidate;
mod layout;
mod lints;
mod moves;
mod offline;
mod policy;
mod publish;
mod random;
mod schedule;
#[cfg(test)]
mod seeds;
mod select;
mod server;

pub use cli::main;
