//! How far a placement goes now towards where it should be.
//!
//! [`transition`] is the one author of the next decision and of the next [`State`]. It gives each removal a [`Cause`].
//! Each rule, in a file of its own, may keep the cluster. If any does, `schedule` runs again with the kept ones pinned.

mod binding_grace;
mod brake;
mod cause;
mod doubt;
pub mod drain;
mod edit;
mod explain;
mod following;
mod freeze;
mod frozen;
mod gathering;
mod give_up;
mod guard;
mod hold;
mod next;
mod overlap;
mod pace;
mod readiness;
mod removal;
mod room;
mod settling;
mod shift;
mod silence;
mod situation;
mod state;
mod stored;
mod sweep;
mod transition;

pub use brake::Brake;
pub use cause::is_lost;
pub use frozen::{End, Freeze, FreezeSettings, Namespaces};
pub use give_up::given_up;
pub use hold::{Hold, HoldReason};
pub use next::Transition;
pub use removal::{Cause, Removal};
pub use situation::{Demand, Memory, Schedule, Situation, Wait, Wanted};
pub use state::{Origin, Spec, State};
pub use stored::StoredState;
pub use sweep::{Batches, Verdict};
pub use transition::{pins, pins_for_edit, transition};
