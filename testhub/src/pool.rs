//! Started hubs that tests take turns on: emptying one costs far less than starting one.

use std::ops::Deref;
use std::sync::Mutex;

use anyhow::Result;

use crate::etcd::Revisions;
use crate::hub::is_control_plane;
use crate::{Hub, HubOptions, lock, process};

/// Grows to as many hubs as are in use at once.
pub struct Pool {
    options: HubOptions,
    /// Each with what it stored when it was new.
    idle: Mutex<Vec<(Hub, Revisions)>>,
}

impl Pool {
    pub fn new(options: HubOptions) -> Self {
        Self { options, idle: Mutex::default() }
    }

    /// A hub for the caller alone, which has only the objects of a new one. A hub whose CRDs or admission policies a
    /// test has changed is not used again.
    pub fn take(&self) -> Result<PooledHub<'_>> {
        let next_idle = || lock(&self.idle).pop();
        while let Some((hub, original)) = next_idle() {
            if hub.go_back_to(&original)? {
                lock(&hub.namespaces).clear();
                *lock(&hub.earlier_writes) = hub.all_writes()?;
                return Ok(PooledHub { taken: Some((hub, original)), pool: self });
            }
        }
        let hub = self.options.start()?;
        let original = hub.revisions()?;
        Ok(PooledHub { taken: Some((hub, original)), pool: self })
    }
}

/// Returns to its pool when dropped, unless the test failed.
pub struct PooledHub<'a> {
    taken: Option<(Hub, Revisions)>,
    pool: &'a Pool,
}

impl Deref for PooledHub<'_> {
    type Target = Hub;

    fn deref(&self) -> &Hub {
        &self.taken.as_ref().expect("only `drop` takes the hub").0
    }
}

impl Drop for PooledHub<'_> {
    fn drop(&mut self) {
        if let Some((hub, original)) = self.taken.take().filter(|_| !std::thread::panicking()) {
            for (_, child) in lock(&hub.children).extract_if(.., |(log, _)| !is_control_plane(log)) {
                child.upgrade().inspect(|child| process::kill(child));
            }
            lock(&self.pool.idle).push((hub, original));
        }
    }
}
