//! How full the fleet is, what needs attention, and what runs on a cluster.

mod approvals;
mod attention;
mod cluster;
mod drains;
mod fleet;
mod frozen;
mod groups;
mod headline;
mod readiness;
mod whole;

pub use approvals::Approvals;
pub use attention::{Concern, State};
pub use cluster::{ClusterStatus, IfLost};
pub use drains::Drain;
pub use fleet::FleetStatus;
pub use frozen::Frozen;
pub use groups::{By, Fleet, Fullest, Group, Use};
pub use headline::{Finding, headline};
pub use readiness::{GivenUp, Readiness};
pub use whole::{Controller, Leader, Whole};
