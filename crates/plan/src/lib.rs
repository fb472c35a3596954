//! Questions put to an engine, and their answers as data. Nothing here reads a file or prints.

mod apply;
pub mod explain;
mod rehearsal;
pub mod shuffle;
mod world;

pub use world::World;
