//! CEL runs on worker threads, so that no expression can stall the engine.
//!
//! The quick lane keeps every cheap expression current. An expression that exceeds its small budget moves to the slow
//! lane, where it runs one cluster at a time and only as placements ask, so that it delays no other. In both,
//! namespaces take turns.

mod gaps;
mod jobs;
mod memory;

pub use gaps::{Gaps, gaps};
pub use jobs::CelJobs;
pub use memory::over_memory;
