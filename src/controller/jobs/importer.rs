//! Keeps a ManagedCluster for each ClusterProfile of one namespace.

use std::convert::identity;
use std::time::Duration;

use api::{ClusterProfile, Kind, ManagedCluster, Metadata, SIG_API_VERSION, Taint};
use engine::Key;
use futures::FutureExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::stream::{StreamExt, select};
use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Api;
use kube::api::{DynamicObject, PartialObjectMeta, PostParams};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::mirror::{Mirror, keys};
use super::runner;
use crate::controller::kinds::collection;
use crate::hub::{
    Client, Collection, Complaints, Failure, convert, delete_at, dynamic_api, find, patch_at, resource, resource_of,
};

const PROFILE_CRD: &str = "clusterprofiles.multicluster.x-k8s.io";
/// On an imported cluster: when its profile was created. A CRD that is younger has been installed again since.
const PROFILE_CREATED_ANNOTATION: &str = "placewright/profile-created";
/// The time that a fleet manager gets, after it creates a profile, to write the status or to create the next one.
const PUBLISHING_TIME: Duration = Duration::from_secs(60);

struct Importer {
    profiles: Mirror<ClusterProfile>,
    clusters: Mirror<ManagedCluster>,
    profile_api: Api<DynamicObject>,
    cluster_api: Api<DynamicObject>,
    crd_api: Api<PartialObjectMeta<CustomResourceDefinition>>,
    /// Profiles to import again, each after its wait.
    timers: UnboundedSender<(Key, Duration)>,
    complaints: Mutex<Complaints>,
}

/// A controller sees only objects that exist, so one imports the profiles, and another removes the clusters.
pub async fn run(hub: &Client, apis: &kube::Client, namespace: &str) {
    let profile_kind = resource(SIG_API_VERSION, "ClusterProfile");
    let (profiles, profile_changes) = Mirror::new(hub, Collection::dynamic(&profile_kind, Some(namespace)), identity);
    let (clusters, cluster_changes) = Mirror::new(hub, collection(Kind::ManagedCluster), identity);
    let (timers, started_timers) = unbounded();
    let importer = &Importer {
        profiles,
        clusters,
        profile_api: dynamic_api(apis, &profile_kind, namespace),
        cluster_api: dynamic_api(apis, &resource_of(Kind::ManagedCluster), ""),
        crd_api: Api::all(apis.clone()),
        timers,
        complaints: Mutex::default(),
    };
    let (to_remover, cluster_triggers) = unbounded();
    let profile_triggers = select(profile_changes.map(keys), cluster_changes.map(keys)).map(|changed| {
        let within = |namespace| changed.iter().map(|key| Key::new(namespace, &key.name)).collect();
        // Both controllers end together.
        let _ = to_remover.unbounded_send(within(""));
        within(namespace)
    });
    let expire = |(profile, wait)| sleep(wait).map(|()| vec![profile]);
    let profile_triggers = select(profile_triggers, started_timers.map(expire).buffer_unordered(usize::MAX));
    tokio::join!(
        runner::run(&importer.profiles, profile_triggers, |profile| importer.import(profile)),
        runner::run(&importer.clusters, cluster_triggers, |cluster| importer
            .remove(Key::new(namespace, &cluster.name))),
    );
}

impl Importer {
    async fn import(&self, profile: Key) -> Result<(), Failure> {
        self.clusters.wait_until_listed().await;
        let key = Key::new("", &profile.name);
        let Some(profile) = self.profiles.get(&profile).filter(|profile| !profile.is_from_ocm()) else { return Ok(()) };
        let cluster = self.clusters.get(&key);
        let mut wanted = profile.import(cluster.as_ref(), Timestamp::now());
        if let (Ok(wanted), Some(created)) = (&mut wanted, profile.metadata.creation_timestamp) {
            wanted.metadata.annotations.insert(PROFILE_CREATED_ANNOTATION.into(), created.to_string());
        }
        let wait_for_status = publishing_time_left(&profile).filter(|_| !profile.has_status());
        match (wanted, cluster) {
            (_, Some(found)) if found.metadata.deletion_timestamp.is_some() => {}
            (Ok(wanted), Some(found)) => match wait_for_status {
                // Meanwhile a new cluster keeps its taint, and one that had an earlier profile keeps its claims.
                Some(wait) => _ = self.timers.unbounded_send((Key::of(&profile.metadata), wait)),
                None => self.update(&found, &wanted).await?,
            },
            (Ok(wanted), None) => self.create(wanted).await?,
            (Err(problem), _) => {
                self.complaints.lock().warn(&format!("ClusterProfile {key} is not imported: {problem}"))
            }
        }
        Ok(())
    }

    /// A new object can't have a status, so a taint keeps it from being chosen for the claims that it seems to lack.
    async fn create(&self, mut cluster: ManagedCluster) -> Result<(), Failure> {
        cluster.spec.taints.push(Taint::no_select(api::IMPORTING_TAINT, Timestamp::now()));
        self.cluster_api.create(&PostParams::default(), &convert(&cluster)?).await?;
        tracing::info!(cluster = cluster.metadata.name, "imported");
        Ok(())
    }

    async fn update(&self, found: &ManagedCluster, wanted: &ManagedCluster) -> Result<(), Failure> {
        let (name, mut version) = (&found.metadata.name, found.metadata.resource_version.clone());
        if found.status != wanted.status {
            let status = &wanted.status;
            let kubernetes = Some(&status.version.kubernetes).filter(|version| !version.is_empty());
            let status = json!({
                "conditions": status.conditions,
                "clusterClaims": status.cluster_claims,
                "version": {"kubernetes": kubernetes},
            });
            version = patch_at(&self.cluster_api, name, &version, json!({"status": status})).await?;
        }
        if found.metadata != wanted.metadata || found.spec != wanted.spec {
            let keys = found.metadata.labels.keys().chain(wanted.metadata.labels.keys());
            let labels: Value = keys.map(|key| (key.clone(), json!(wanted.metadata.labels.get(key)))).collect();
            let metadata = json!({"labels": labels, "annotations": wanted.metadata.annotations});
            let spec = json!({"hubAcceptsClient": true, "taints": wanted.spec.taints});
            patch_at(&self.cluster_api, name, &version, json!({"metadata": metadata, "spec": spec})).await?;
        }
        Ok(())
    }

    /// Deletes the cluster that was imported from this profile, if the profile is gone.
    async fn remove(&self, profile: Key) -> Result<(), Failure> {
        self.profiles.wait_until_listed().await;
        let Some(ManagedCluster { metadata, .. }) = self.clusters.get(&Key::new("", &profile.name)) else {
            return Ok(());
        };
        let is_imported = metadata.labels.get(api::IMPORTED_LABEL).is_some_and(|from| **from == *profile.namespace);
        if !is_imported
            || metadata.deletion_timestamp.is_some()
            || self.profiles.has(&profile)
            || find(&self.profile_api, &profile.name).await?.is_some()
        {
            return Ok(());
        }
        if let Some(reason) = self.reason_to_keep(&metadata).await? {
            return Err(Failure::unanswered(format!("the CRD {PROFILE_CRD} {reason}, so the imported clusters stay")));
        }
        delete_at(&self.cluster_api, &metadata.name, &metadata.resource_version).await?;
        tracing::info!(cluster = metadata.name, "deleted, as its ClusterProfile is");
        Ok(())
    }

    /// Deleting the CRD deletes every profile too, and that must not empty the fleet before the profiles are back.
    async fn reason_to_keep(&self, cluster: &Metadata) -> Result<Option<&'static str>, Failure> {
        let crd = find(&self.crd_api, PROFILE_CRD).await?.filter(|crd| crd.metadata.deletion_timestamp.is_none());
        let Some(crd) = crd else { return Ok(Some("is being deleted")) };
        let crd_created = crd.metadata.creation_timestamp.map(|time| time.0);
        let profile_created = cluster.annotations.get(PROFILE_CREATED_ANNOTATION).and_then(|time| time.parse().ok());
        if profile_created.or(cluster.creation_timestamp) >= crd_created {
            return Ok(None);
        }
        let entries = self.profiles.store.state();
        let profiles = entries.iter().filter_map(|entry| entry.spec.as_ref().ok());
        let newest = profiles.filter(|it| !it.is_from_ocm()).max_by_key(|it| it.metadata.creation_timestamp);
        // The watch may still show profiles that went with the earlier CRD.
        Ok(match newest.filter(|newest| newest.metadata.creation_timestamp >= crd_created) {
            None => Some("was installed again and has no profile yet"),
            Some(newest) => publishing_time_left(newest).map(|_| "was installed again and is still getting profiles"),
        })
    }
}

fn publishing_time_left(profile: &ClusterProfile) -> Option<Duration> {
    let end = profile.metadata.creation_timestamp?.checked_add(PUBLISHING_TIME).ok()?;
    Timestamp::now().duration_until(end).try_into().ok()
}
