//! Groups of flags that several subcommands share.

mod connection;
mod logging;

pub use connection::Connection;
pub use logging::Logging;
