//! The insides that the programs in `benches/` need. Not a stable interface.

pub mod agent {
    pub use crate::agent::Scale;
    pub use crate::agent::follow::follow;
    pub use crate::agent::ledger::{Change, Ledger};
    pub use crate::agent::objects::Pod;
    pub use crate::hub::Client;
}

pub mod engine {
    pub use crate::api::Kind;
    pub use crate::engine::{Engine, Event, Key, Lane, News, Settings};
    pub use crate::layout::webster::{Claim, divide};
    pub use crate::offline::Store;
    pub use crate::schedule::{Stage, Stopwatch};
    pub use crate::select::cel::STACK_BYTES;
}
