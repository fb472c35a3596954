//! Argo CD's Application as a report.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::Health;
use crate::{COPY_NAMESPACE_LABEL, COPY_PLACEMENT_LABEL, Key, Metadata, REPORT_CLUSTER_LABEL, time};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Application {
    spec: Target,
    /// Argo CD removes it when it has carried it out.
    operation: Option<IgnoredAny>,
    status: Status,
}

/// What is to be deployed, and where.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Target {
    source: Value,
    sources: Vec<Value>,
    source_hydrator: Value,
    destination: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    sync: Sync,
    health: HealthStatus,
    operation_state: Option<OperationState>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Sync {
    status: String,
    compared_to: Target,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HealthStatus {
    status: String,
    #[serde(with = "time::optional")]
    last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OperationState {
    phase: String,
}

/// The placement, the cluster and the consumer. Only in Argo CD's namespace may it speak for another namespace.
pub fn subject<'a>(metadata: &'a Metadata, argocd_namespace: Option<&str>) -> Option<(Key, &'a str, String)> {
    let (labels, own) = (&metadata.labels, &metadata.namespace);
    let namespace = labels.get(COPY_NAMESPACE_LABEL).unwrap_or(own);
    if namespace != own && argocd_namespace != Some(own) {
        return None;
    }
    let consumer = match metadata.owner_references.iter().find(|owner| owner.kind == "ApplicationSet") {
        Some(set) => format!("ApplicationSet {own}/{}", set.name),
        None => format!("Applications in {own}"),
    };
    Some((Key::new(namespace, labels.get(COPY_PLACEMENT_LABEL)?), labels.get(REPORT_CLUSTER_LABEL)?, consumer))
}

pub fn health(json: &str) -> Option<Health> {
    let Application { spec, operation, status } = serde_json::from_str(json).ok()?;
    if status.health.status == "Degraded" {
        return Some(Health::Degraded(status.health.last_transition_time));
    }
    // Health alone is not enough: a chart that fails to render has no resources, and so is Healthy.
    let is_ready = status.health.status == "Healthy"
        && status.sync.status == "Synced"
        && spec.normalised() == status.sync.compared_to.normalised()
        && operation.is_none()
        && status.operation_state.is_none_or(|state| state.phase == "Succeeded");
    Some(if is_ready { Health::Ready } else { Health::NotReady })
}

impl Target {
    /// The sources that Argo CD goes by, and the destination.
    fn normalised(self) -> Value {
        let (dry, synced) = (&self.source_hydrator["drySource"], &self.source_hydrator["syncSource"]);
        let sources = if synced.is_object() {
            let url = synced.get("repoURL").filter(|url| *url != "").unwrap_or(&dry["repoURL"]);
            vec![json!({"repoURL": url, "path": synced["path"], "targetRevision": synced["targetBranch"]})]
        } else if self.sources.is_empty() {
            vec![self.source]
        } else {
            self.sources
        };
        let mut target = Value::Array(vec![sources.into(), self.destination]);
        drop_empty_fields(&mut target);
        target
    }
}

/// Go leaves empty fields out of the status, and adds empty objects to it, while the spec stays as it was written.
fn drop_empty_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_empty_fields),
        Value::Object(fields) => fields.retain(|_, field| {
            drop_empty_fields(field);
            match field {
                Value::Null | Value::Bool(false) => false,
                Value::String(text) => !text.is_empty(),
                Value::Array(items) => !items.is_empty(),
                Value::Object(fields) => !fields.is_empty(),
                Value::Bool(true) | Value::Number(_) => true,
            }
        }),
        _ => {}
    }
}
