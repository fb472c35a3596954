//! Placewright is a program. This library holds its I/O and exports only the entry point.

mod agent;
#[cfg(feature = "bench")]
#[doc(hidden)]
pub mod bench;
mod cli;
mod clock;
mod controller;
mod crypto;
mod files;
mod hub;
mod random;
mod server;
mod settings;
mod ui;

pub use cli::main;
