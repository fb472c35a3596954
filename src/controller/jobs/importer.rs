//! Keeps a ManagedCluster for each ClusterProfile of one namespace.

use anyhow::{Result, ensure};
use api::{ClusterProfile, Kind, ManagedCluster, SIG_API_VERSION, Taint};
use engine::Key;
use futures::FutureExt;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::mirror::{Bare, Mirror};
use super::runner::{Job, Work};
use super::writer::Writer;
use crate::controller::kinds::collection;
use crate::hub::{Collection, Complaints};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const PROFILE_CRD: &str = "clusterprofiles.multicluster.x-k8s.io";

pub struct Importer {
    writer: Writer,
    namespace: String,
    profiles: Mirror<ClusterProfile>,
    clusters: Mirror<ManagedCluster>,
    complaints: Complaints,
}

impl Importer {
    pub fn new(writer: Writer, namespace: &str) -> Self {
        let profiles = Collection { path: profiles_in(namespace), field_selector: None };
        Self {
            profiles: Mirror::new(&writer.hub, profiles, std::convert::identity),
            clusters: Mirror::new(&writer.hub, collection(Kind::ManagedCluster), std::convert::identity),
            namespace: namespace.into(),
            complaints: Complaints::default(),
            writer,
        }
    }
}

impl Job for Importer {
    async fn observe(&mut self) -> Vec<Key> {
        let of_cluster = |key: Key| Key::new("", &key.name);
        tokio::select! {
            changed = self.profiles.changed() => changed.into_iter().map(|(key, _)| of_cluster(key)).collect(),
            changed = self.clusters.changed() => changed.into_iter().map(|(key, _)| key).collect(),
        }
    }

    fn is_ready(&self) -> bool {
        self.profiles.is_listed() && self.clusters.is_listed()
    }

    fn work(&mut self, key: &Key) -> Option<Work> {
        let (writer, profile) = (self.writer.clone(), Key::new(&self.namespace, &key.name));
        let cluster = self.clusters.get(key);
        if cluster.is_some_and(|cluster| cluster.metadata.deletion_timestamp.is_some()) {
            return None;
        }
        if !self.profiles.has(&profile) {
            let cluster = cluster.filter(|it| it.metadata.labels.get(api::IMPORTED_LABEL) == Some(&self.namespace))?;
            return Some(remove(writer, profile, cluster.metadata.resource_version.clone()).boxed());
        }
        let profile = self.profiles.get(&profile).filter(|profile| !profile.is_from_ocm())?;
        match (profile.import(cluster, Timestamp::now()), cluster) {
            (Ok(wanted), Some(found)) => (wanted != *found).then(|| update(writer, found.clone(), wanted).boxed()),
            (Ok(wanted), None) => Some(create(writer, wanted).boxed()),
            (Err(problem), _) => {
                self.complaints.warn(&format!("ClusterProfile {key} is not imported: {problem}"));
                None
            }
        }
    }
}

fn profiles_in(namespace: &str) -> String {
    format!("/apis/{SIG_API_VERSION}/namespaces/{namespace}/clusterprofiles")
}

/// A new object can't have a status, so a taint keeps it from being chosen for the claims that it seems to lack.
async fn create(writer: Writer, mut cluster: ManagedCluster) -> Result<()> {
    cluster.spec.taints.push(Taint::no_select(api::IMPORTING_TAINT, Timestamp::now()));
    writer.create(&collection(Kind::ManagedCluster).path, &json!(cluster)).await?;
    tracing::info!(cluster = cluster.metadata.name, "imported");
    Ok(())
}

async fn update(writer: Writer, found: ManagedCluster, wanted: ManagedCluster) -> Result<()> {
    let path = format!("{}/{}", collection(Kind::ManagedCluster).path, found.metadata.name);
    let mut version = found.metadata.resource_version.clone();
    if found.status != wanted.status {
        let status = &wanted.status;
        let kubernetes = Some(&status.version.kubernetes).filter(|version| !version.is_empty());
        let status = json!({
            "conditions": status.conditions,
            "clusterClaims": status.cluster_claims,
            "version": {"kubernetes": kubernetes},
        });
        version = writer.patch(&format!("{path}/status"), &version, json!({"status": status})).await?;
    }
    if found.metadata != wanted.metadata || found.spec != wanted.spec {
        let keys = found.metadata.labels.keys().chain(wanted.metadata.labels.keys());
        let labels: Value = keys.map(|key| (key.clone(), json!(wanted.metadata.labels.get(key)))).collect();
        let metadata = json!({"labels": labels, "annotations": wanted.metadata.annotations});
        let spec = json!({"hubAcceptsClient": true, "taints": wanted.spec.taints});
        writer.patch(&path, &version, json!({"metadata": metadata, "spec": spec})).await?;
    }
    Ok(())
}

/// Deleting the CRD deletes every profile too, and that must not empty the fleet.
async fn remove(writer: Writer, profile: Key, version: String) -> Result<()> {
    if writer.get::<Bare>(&profiles_in(&profile.namespace), &profile.name).await?.is_some() {
        return Ok(());
    }
    let crd = writer.get::<Bare>(CRDS, PROFILE_CRD).await?;
    ensure!(
        crd.is_some_and(|crd| crd.metadata.deletion_timestamp.is_none()),
        "the CRD {PROFILE_CRD} is being deleted, so the imported clusters stay"
    );
    writer.delete(&format!("{}/{}", collection(Kind::ManagedCluster).path, profile.name), &version).await?;
    tracing::info!(cluster = &*profile.name, "deleted, as its ClusterProfile is");
    Ok(())
}
