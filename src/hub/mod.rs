//! Talking to an API server: the one client, watcher and back-off of the controller, the agent and the commands.

mod apis;
mod backoff;
mod client;
mod collection;
mod complaints;
mod connect;
mod failure;
mod health;
mod history;
pub mod kubeconfig;
mod plugin;
mod proxy;
mod watcher;

pub use apis::{convert, delete_at, dynamic_api, find, patch_at, resource, resource_of};
pub use backoff::Backoff;
pub use client::Client;
pub use collection::{Collection, Decoder, Identified, Identity, Typed};
pub use complaints::Complaints;
pub use failure::Failure;
pub use health::WatchHealth;
pub use history::{Finding, History};
pub use watcher::{Change, Watcher};
