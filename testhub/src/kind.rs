//! Kinds of objects, and their URLs.

use anyhow::{Context, Result};
use serde_json::Value;

/// The API group of the six kinds, and the prefix of their labels, annotations and taints.
pub const GROUP: &str = "cluster.open-cluster-management.io";

pub const CLUSTER: Kind = Kind::new("cluster.open-cluster-management.io/v1", "ManagedCluster");
pub const SET: Kind = Kind::new("cluster.open-cluster-management.io/v1beta2", "ManagedClusterSet");
pub const BINDING: Kind = Kind::new("cluster.open-cluster-management.io/v1beta2", "ManagedClusterSetBinding");
pub const SCORE: Kind = Kind::new("cluster.open-cluster-management.io/v1alpha1", "AddOnPlacementScore");
pub const PLACEMENT: Kind = Kind::new("cluster.open-cluster-management.io/v1beta1", "Placement");
pub const DECISION: Kind = Kind::new("cluster.open-cluster-management.io/v1beta1", "PlacementDecision");
pub const APPLICATION: Kind = Kind::new("argoproj.io/v1alpha1", "Application");
pub const MANIFEST_WORK: Kind = Kind::new("work.open-cluster-management.io/v1", "ManifestWork");
pub const NAMESPACE: Kind = Kind::new("v1", "Namespace");
pub const SERVICE_ACCOUNT: Kind = Kind::new("v1", "ServiceAccount");
/// Events in their core form (`message`, `involvedObject`), whichever of the two APIs wrote them.
pub const EVENT: Kind = Kind::new("v1", "Event");
pub const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
pub const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease");
pub const CRD: Kind = Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind<'a> {
    pub api_version: &'a str,
    pub name: &'a str,
}

impl<'a> Kind<'a> {
    pub const fn new(api_version: &'a str, name: &'a str) -> Self {
        Self { api_version, name }
    }

    pub fn of(object: &'a Value) -> Result<Self> {
        let field = |name| object[name].as_str().with_context(|| format!("no {name} in {object}"));
        Ok(Self::new(field("apiVersion")?, field("kind")?))
    }

    /// The URL path of the objects in one namespace, or of all of them if it is empty.
    pub fn collection(&self, namespace: &str) -> String {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
        format!("/{root}/{}{scope}/{}", self.api_version, self.plural())
    }

    /// The URL path of the object `"name"` or `"namespace/name"`.
    pub fn path(&self, key: &str) -> String {
        let (namespace, name) = split_key(key);
        format!("{}/{name}", self.collection(namespace))
    }

    fn plural(&self) -> String {
        let singular = self.name.to_lowercase();
        match singular.strip_suffix('y') {
            Some(stem) => format!("{stem}ies"),
            None if singular.ends_with('s') => format!("{singular}es"),
            None => format!("{singular}s"),
        }
    }
}

/// The namespace, empty for a cluster-scoped object, and the name.
pub fn split_key(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or(("", key))
}

/// An object's `"name"` or `"namespace/name"`.
pub fn key_of(object: &Value) -> String {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    match namespace_of(object) {
        "" => name.to_owned(),
        namespace => format!("{namespace}/{name}"),
    }
}

pub(crate) fn namespace_of(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().unwrap_or_default()
}
