//! The manual's commands, run as they are written. docs/contributing.md says how to write a page for this.

mod coverage;
mod page;
mod reader;
mod samples;
mod scores;
mod shell;
mod tasks;

pub use page::blocks;
pub use shell::Shell;
