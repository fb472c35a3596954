//! What is published, what is wanted and the time in; how far to go now out.
//!
//! Every hold is a pin. Each rule, in a file of its own, may keep some of the clusters that `schedule` would remove,
//! and says why and until when. If any does, `schedule` runs once more with all that stay pinned.

mod binding_grace;
mod cause;
mod decide;
mod draft;
pub mod drain;
mod edit;
mod following;
mod freeze;
mod frozen;
mod guard;
mod hold;
mod memory;
pub mod overlap;
mod pace;
mod record;
mod requests;
mod settling;
mod shown;
mod situation;
mod unreachable;

pub use cause::{Cause, lost};
pub use decide::{decide, prepare};
pub use draft::Next;
pub use edit::Edit;
pub use following::LeaderMoves;
pub use frozen::{Freeze, FreezeSettings, Namespaces};
pub use hold::{Hold, HoldReason};
pub use memory::Memory;
pub use record::Record;
pub use requests::Terms;
pub use shown::{shown_hold, unforeseen_hold};
pub use situation::{Capacity, Demand, Situation, Wait};
