//! The insides that `benches/agent` needs. Not a stable interface.

pub mod agent {
    pub use crate::agent::Scale;
    pub use crate::agent::follow::follow;
    pub use crate::agent::ledger::Ledger;
    pub use crate::agent::objects::Pod;
    pub use crate::hub::{Change, Client};
}
