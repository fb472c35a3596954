//! How full the fleet is, what needs attention, and what runs on a cluster.

mod approvals;
mod attention;
mod cluster;
mod drains;
mod fleet;
mod frozen;
mod groups;
mod readiness;

pub use approvals::Approvals;
pub use attention::{Concern, State};
pub use cluster::{ClusterStatus, IfLost};
pub use drains::Drain;
pub use fleet::FleetStatus;
pub use frozen::Frozen;
pub use groups::{By, Group, Use};
pub use readiness::{GivenUp, Readiness};
