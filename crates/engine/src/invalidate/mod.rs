//! Which placements a change can affect. All of this exists only to skip work, and may err only towards evaluating.

mod boundary;
mod digest;
mod invalidator;
mod last_evaluation;
mod ranked;
mod room;
mod spread;
mod sweep;
mod threshold;

pub use digest::ClusterDigest;
pub use invalidator::{Hint, Impact, Invalidator};
pub use last_evaluation::{ClusterChange, LastEvaluation};
pub use room::RoomChange;
pub use sweep::RoomSweep;
pub use threshold::Rival;
