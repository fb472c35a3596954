//! What consumers say on the hub about the copies that they deploy, reduced to whose copy it is and whether it runs.

mod application;
mod manifest_work;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{COPY_PLACEMENT_LABEL, Key, Metadata, REPORT_REPLICAS_ANNOTATION};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ReportKind {
    /// Argo CD's.
    Application,
    /// Open Cluster Management's.
    ManifestWork,
}

/// Stands for an object's kind, namespace and name, which would take many times the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReportId(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Ready,
    NotReady,
    /// Since when, if the consumer says.
    Degraded(Option<Timestamp>),
    BeingDeleted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub kind: ReportKind,
    pub id: ReportId,
    pub placement: Key,
    pub cluster: Arc<str>,
    /// The ApplicationSet or ManifestWorkReplicaSet, in words.
    pub consumer: Arc<str>,
    pub health: Health,
    /// The share that it deploys, if it says.
    pub replicas: Option<u32>,
}

impl ReportKind {
    pub const ALL: [Self; 2] = [Self::Application, Self::ManifestWork];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Application => "Application",
            Self::ManifestWork => "ManifestWork",
        }
    }

    pub const fn api_version(self) -> &'static str {
        match self {
            Self::Application => "argoproj.io/v1alpha1",
            Self::ManifestWork => "work.open-cluster-management.io/v1",
        }
    }

    /// The label that every report of this kind has.
    pub const fn label(self) -> &'static str {
        match self {
            Self::Application => COPY_PLACEMENT_LABEL,
            Self::ManifestWork => manifest_work::PLACEMENT_LABEL,
        }
    }
}

impl ReportId {
    pub fn new(kind: ReportKind, namespace: &str, name: &str) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one((kind, namespace, name)))
    }
}

impl Report {
    /// None if the object's labels don't say whose it is. One whose status can't be read is not ready.
    pub fn read(kind: ReportKind, metadata: &Metadata, json: &str, argocd_namespace: Option<&str>) -> Option<Self> {
        let ((placement, cluster, consumer), health) = match kind {
            ReportKind::Application => (application::subject(metadata, argocd_namespace)?, application::health(json)),
            ReportKind::ManifestWork => (manifest_work::subject(metadata)?, manifest_work::health(metadata, json)),
        };
        let health = match metadata.deletion_timestamp {
            Some(_) => Health::BeingDeleted,
            None => health.unwrap_or(Health::NotReady),
        };
        let id = ReportId::new(kind, &metadata.namespace, &metadata.name);
        let share = metadata.annotations.get(REPORT_REPLICAS_ANNOTATION).filter(|_| kind == ReportKind::Application);
        let replicas = share.and_then(|text| text.trim().parse().ok());
        Some(Self { kind, id, placement, cluster: cluster.into(), consumer: consumer.into(), health, replicas })
    }
}
