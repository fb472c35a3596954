//! Which of the controller's pods wrote what, from the hub's audit log.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testhub::{PATIENCE, wait_for};

use super::text;

/// A request to change something, granted or not.
#[derive(Debug)]
pub struct Write {
    pub pod: String,
    pub resource: String,
    pub namespace: String,
    pub subresource: String,
    pub verb: String,
    pub uri: String,
    pub granted: bool,
}

impl Write {
    /// Whether it could change a decision's clusters. The stored state and the record are annotations.
    pub fn is_to_clusters(&self) -> bool {
        self.resource == "placementdecisions" && (self.subresource == "status" || self.verb != "patch")
    }
}

pub struct Audit {
    log: PathBuf,
}

impl Audit {
    /// Also gives the flags that have an API server log the writes by the ServiceAccounts of this namespace.
    pub fn new(log: PathBuf, namespace: &str) -> Result<(Self, Vec<String>)> {
        let rule = json!({
            "level": "Metadata",
            "userGroups": [format!("system:serviceaccounts:{namespace}")],
            "verbs": ["create", "update", "patch", "delete", "deletecollection"],
        });
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [rule]});
        let file = log.with_extension("policy");
        fs::write(&file, policy.to_string())?;
        fs::write(&log, "")?;
        let flags =
            vec![format!("--audit-policy-file={}", file.display()), format!("--audit-log-path={}", log.display())];
        Ok((Self { log }, flags))
    }

    /// All so far, in the order in which they ended.
    pub fn writes(&self) -> Result<Vec<Write>> {
        let read = |line| {
            let event: Value = serde_json::from_str(line)?;
            Ok(Write {
                pod: text(&event["user"]["extra"]["authentication.kubernetes.io/pod-name"][0]).into(),
                resource: text(&event["objectRef"]["resource"]).into(),
                namespace: text(&event["objectRef"]["namespace"]).into(),
                subresource: text(&event["objectRef"]["subresource"]).into(),
                verb: text(&event["verb"]).into(),
                uri: text(&event["requestURI"]).into(),
                granted: event["responseStatus"]["code"].as_u64().is_some_and(|code| code < 300),
            })
        };
        // The last line may be half written.
        let log = fs::read_to_string(&self.log)?;
        log.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(read).collect()
    }

    /// Waits until nothing but the Lease has been written for this long.
    pub fn wait_for_quiet(&self, period: Duration) -> Result<()> {
        let (mut count, mut since) = (0, Instant::now());
        wait_for("the controller stops writing", PATIENCE, || {
            let now = self.writes()?.iter().filter(|write| write.resource != "leases").count();
            if now != count {
                (count, since) = (now, Instant::now());
            }
            ensure!(since.elapsed() >= period, "{count} writes");
            Ok(())
        })
    }
}
