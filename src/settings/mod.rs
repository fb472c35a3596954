//! The controller's settings: a profile, the flags over it, and a ConfigMap's keys over those.
//!
//! The commands resolve them as the controller does, so that they decide as it does.

mod announcement;
mod flags;
mod layers;
mod parsers;
mod values;

pub use announcement::Announcement;
pub use flags::AllSettings;
pub use layers::{CONFIG_MAP, Effective, Layers, of_flags, resolve};
pub use parsers::{Switch, dns_name};
pub use values::{Given, Values};
