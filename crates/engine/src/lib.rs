//! The scheduler: events in, requests out. It has no I/O, lock or clock. `docs/architecture.md` maps its modules.

pub mod cache;
pub mod causes;
pub mod clock;
mod engine;
mod invalidate;
pub mod layout;
pub mod lints;
pub mod moves;
pub mod offline;
pub mod policy;
pub mod publish;
pub mod schedule;
pub mod select;

pub use engine::*;
