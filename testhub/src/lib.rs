//! A throwaway Kubernetes control plane on loopback, for the tests, the demo and the benchmark.
//!
//! Everything here blocks, so a test is a plain `#[test]`. Objects are [`serde_json::Value`]s, named by a [`Kind`] and
//! a key: `"name"`, or `"namespace/name"`. Starting a hub returns an error; after that, a request that the server
//! refuses panics at the caller's line, and the hub prints its processes' logs. [`Hub::request`] returns any reply.

mod api;
mod argo_stand_in;
mod credentials;
mod decisions;
mod etcd;
mod guard;
mod https;
mod hub;
pub mod kind;
pub mod load;
pub mod objects;
mod page;
mod pool;
mod port;
mod practice;
mod process;
pub mod proxy;
pub mod tools;
mod wait;
mod watch;
mod writes;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use api::{on_threads, read_manifests};
pub use argo_stand_in::{ArgoStandIn, BROKEN_LABEL};
pub use decisions::{Decision, DecisionState, DecisionWatcher};
pub use https::{Https, Reply};
pub use hub::{Host, Hub, HubOptions, Output};
pub use kind::Kind;
pub use page::Page;
pub use pool::{Pool, PooledHub};
pub use port::Port;
pub use practice::Practice;
pub use process::{Launch, Process};
pub use wait::{Outcome, PATIENCE, consistently, eventually, eventually_eq, wait_for};
pub use watch::{Change, Watch};
pub use writes::Writes;

/// Locks through poison: one test's panic must not fail the next one, or the clean-up.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Panics at the test's own line, with the whole chain of causes.
#[track_caller]
fn must<T>(result: anyhow::Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error:#}"),
    }
}
