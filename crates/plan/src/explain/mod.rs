//! Why a placement selects what it does, as data. The verdicts are the engine's own: this only puts them into words.

mod assemble;
mod clusters;
mod copies;
mod explanation;
mod moment;
mod notes;
mod published;
mod rejections;
mod shares;
mod trace;

pub use copies::CopyStatus;
pub use explanation::*;
pub use moment::{as_it_stands, in_its_turn, of_standby};
pub use shares::{Replicas, Share};
pub use trace::Trace;
