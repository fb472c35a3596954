//! Questions put to an engine, and their answers as data. Nothing here reads a file or prints.

mod apply;
pub mod decisions;
pub mod diff;
pub mod drain;
pub mod explain;
mod forecast;
pub mod history;
pub mod holds;
mod labels;
pub mod lookup;
pub mod notes;
pub mod queue;
mod rehearsal;
pub mod status;
pub mod survey;
pub mod what_if;
pub mod words;
mod world;

pub use forecast::Forecast;
pub use labels::Labels;
pub use words::LEFT_ALONE;
pub use world::World;
