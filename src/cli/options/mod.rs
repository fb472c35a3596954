//! Groups of flags that several subcommands share.

mod connection;
mod feature_gates;
mod logging;
mod side_jobs;

pub use connection::{Connection, Kubeconfig};
pub use feature_gates::FeatureGates;
pub use logging::Logging;
pub use side_jobs::OtherSystems;

pub use crate::settings::dns_name;
