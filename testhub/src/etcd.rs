//! Changes a hub behind its API server's back, in etcd. No finalizer or policy has a say.

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::{Https, Hub};

/// etcd's limit on the operations of one transaction.
const MOST_OPERATIONS: usize = 128;
/// The API server keeps these current by itself.
const SERVERS_OWN: [&str; 3] = ["/registry/leases/kube-system/", "/registry/ranges/", "/registry/flowschemas/"];
/// The API server acts on these in the background, so it may still do so for a while after they are deleted.
const LINGERING: [&str; 4] =
    ["/registry/apiextensions.k8s.io/", "/registry/validating", "/registry/mutating", "/registry/prioritylevel"];

/// Each stored object's key, with the revision that last wrote it.
pub(crate) type Revisions = std::collections::BTreeMap<String, String>;

impl Hub {
    /// Makes a CRD or a custom object this old, so that a test need not wait. `path` is `GROUP/PLURAL/KEY`.
    pub fn set_age(&self, path: &str, seconds: i64) -> Result<()> {
        let key = encode(&format!("/registry/{path}"));
        let stored = self.ask_etcd("range", &json!({"key": key}))?;
        let stored = stored["kvs"][0]["value"].as_str().with_context(|| format!("etcd has no {path}"))?;
        let mut object: Value = serde_json::from_slice(&BASE64_STANDARD.decode(stored)?)?;
        object["metadata"]["creationTimestamp"] = crate::objects::seconds_from_now(-seconds).into();
        self.ask_etcd("put", &json!({"key": key, "value": encode(&object.to_string())})).map(drop)
    }

    pub(crate) fn revisions(&self) -> Result<Revisions> {
        let everything = json!({"key": encode("/registry/"), "range_end": encode("/registry0"), "keys_only": true});
        let mut revisions = Revisions::new();
        for entry in self.ask_etcd("range", &everything)?["kvs"].as_array().context("etcd is empty")? {
            let key = String::from_utf8(BASE64_STANDARD.decode(entry["key"].as_str().unwrap_or_default())?)?;
            if !SERVERS_OWN.iter().any(|prefix| key.starts_with(prefix)) {
                revisions.insert(key, entry["mod_revision"].to_string());
            }
        }
        Ok(revisions)
    }

    /// Returns false if deleting objects can't bring the hub back to `original`.
    pub(crate) fn go_back_to(&self, original: &Revisions) -> Result<bool> {
        // A write of a process that was just killed may land late, so this ends only when it finds nothing to delete.
        loop {
            let mut added = self.revisions()?;
            let is_intact = original.iter().all(|(key, revision)| added.remove(key).as_ref() == Some(revision));
            if !is_intact || added.keys().any(|key| LINGERING.iter().any(|prefix| key.starts_with(prefix))) {
                return Ok(false);
            }
            if added.is_empty() {
                return Ok(true);
            }
            let deletions: Vec<_> =
                added.keys().map(|key| json!({"request_delete_range": {"key": encode(key)}})).collect();
            for batch in deletions.chunks(MOST_OPERATIONS) {
                self.ask_etcd("txn", &json!({"success": batch}))?;
            }
        }
    }

    fn ask_etcd(&self, call: &str, body: &Value) -> Result<Value> {
        Ok(Https::at(&self.etcd_url(), None)?.post(&format!("/v3/kv/{call}"), body.to_string())?.success()?.json())
    }
}

fn encode(key: &str) -> String {
    BASE64_STANDARD.encode(key)
}
