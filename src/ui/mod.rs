//! The page of `placewright ui`. It only lays out what `plan::survey` answers.

mod access;
mod mirror;
mod routes;
mod server;
mod views;

pub use mirror::Mirror;
pub use server::Server;
pub use views::snapshot;
