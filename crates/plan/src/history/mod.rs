//! What has happened on a hub: updates, the steps that they make up, and incidents.

mod incidents;
mod steps;
mod update;

pub use incidents::{Incident, Summary};
pub use steps::{Cause, Step, Steps};
pub use update::{Account, Update, placement_of, record_of};
