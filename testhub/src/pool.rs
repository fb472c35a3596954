//! Started hubs that tests take turns on: emptying one costs far less than starting one.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::api::in_parallel;
use crate::hub::is_control_plane;
use crate::kind::{
    BINDING, CLUSTER, CONFIG_MAP, DECISION, EVENT, Kind, LEASE, PLACEMENT, SCORE, SET, key_of, namespace_of,
};
use crate::{Hub, HubOptions, PATIENCE, lock, process, wait_for};

/// Grows to as many hubs as there are tests running at once.
pub struct Pool {
    options: HubOptions,
    idle: Mutex<Vec<Hub>>,
}

impl Pool {
    /// The options must install the CRDs.
    pub fn new(options: HubOptions) -> Self {
        Self { options, idle: Mutex::default() }
    }

    /// A hub for the caller alone, with no object of the six kinds, no Event or Lease, and nothing else that was made
    /// with `create` or `apply`. Namespaces, CRDs and what kubectl or Helm made stay, so a test that changes those
    /// needs a hub of its own.
    pub fn take(&self) -> Result<PooledHub<'_>> {
        let idle = lock(&self.idle).pop();
        let hub = match idle {
            Some(hub) => hub.wipe().map(|()| hub)?,
            None => self.options.start()?,
        };
        Ok(PooledHub { hub: Some(hub), pool: self })
    }
}

/// Returns to its pool when dropped, unless the test failed.
pub struct PooledHub<'a> {
    hub: Option<Hub>,
    pool: &'a Pool,
}

impl Deref for PooledHub<'_> {
    type Target = Hub;

    fn deref(&self) -> &Hub {
        self.hub.as_ref().expect("only `drop` takes the hub")
    }
}

impl Drop for PooledHub<'_> {
    fn drop(&mut self) {
        if let Some(hub) = self.hub.take().filter(|_| !std::thread::panicking()) {
            for (_, child) in lock(&hub.children).extract_if(.., |(log, _)| !is_control_plane(log)) {
                child.upgrade().inspect(|child| process::kill(child));
            }
            lock(&self.pool.idle).push(hub);
        }
    }
}

impl Hub {
    fn wipe(&self) -> Result<()> {
        for path in std::mem::take(&mut *lock(&self.created)) {
            let reply = self.try_request("DELETE", &path, None)?;
            if reply.status != 404 {
                reply.success()?;
            }
        }
        in_parallel(&[PLACEMENT, DECISION, BINDING, SET, SCORE, CLUSTER, EVENT, LEASE], |kind| {
            wait_for(&format!("every {} is deleted", kind.name), PATIENCE, || self.delete_all(*kind))
        })?;
        let settings = format!("{}?fieldSelector=metadata.name%3Dplacewright-settings", CONFIG_MAP.collection(""));
        for config_map in self.items(&settings)? {
            self.call("DELETE", &CONFIG_MAP.path(&key_of(&config_map)), None)?;
        }
        *lock(&self.earlier_writes) = self.all_writes()?;
        Ok(())
    }

    /// Succeeds only when it finds nothing to delete.
    fn delete_all(&self, kind: Kind) -> Result<()> {
        let mut objects = self.items(&kind.collection(""))?;
        objects.retain(|object| object["metadata"]["labels"]["apiserver.kubernetes.io/identity"].is_null());
        for object in objects.iter().filter(|object| !object["metadata"]["finalizers"].is_null()) {
            self.call("PATCH", &kind.path(&key_of(object)), Some(&json!({"metadata": {"finalizers": null}})))?;
        }
        for namespace in objects.iter().map(namespace_of).collect::<BTreeSet<_>>() {
            // The API server's own Lease stays.
            let path = format!("{}?labelSelector=!apiserver.kubernetes.io/identity", kind.collection(namespace));
            self.try_request("DELETE", &path, None)?.success()?;
        }
        ensure!(objects.is_empty(), "{} were left", objects.len());
        Ok(())
    }
}
