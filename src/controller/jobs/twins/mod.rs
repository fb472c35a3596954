//! Keeps a twin in SIG-Multicluster's API for each decision object.

mod object;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::convert::identity;

use api::{Kind, PlacementDecision, SIG_API_VERSION};
use engine::{Key, Settings, is_ours};
use futures::stream::{StreamExt, select_all};
use kube::api::{ListParams, PostParams};
use object::{MANAGER_LABEL, PLACEMENT_KEY_LABEL, Twin, TwinSet, owner, twins_of};
use serde_json::json;

use super::mirror::{Bare, Changed, Mirror, keys};
use super::runner;
use super::write_order::{Write, plan, prefix};
use crate::controller::kinds::collection;
use crate::hub::{Client, Collection, Failure, convert, delete_at, dynamic_api, patch_at, resource};

const KIND: &str = "PlacementDecision";

struct Twins<'a> {
    apis: &'a kube::Client,
    /// The UID of each that this controller handles.
    placements: Mirror<Option<String>>,
    decisions: Mirror<PlacementDecision>,
    twins: Mirror<Twin>,
    /// The namespace of each one's profile, if it was imported.
    clusters: Mirror<Option<String>>,
    /// Stands in for that where a decision names a cluster that has just come or gone.
    imports_from: Option<String>,
}

pub async fn run(hub: &Client, apis: &kube::Client, settings: Settings, imports_from: Option<&str>) {
    let uid_if_ours = move |it: Bare| is_ours(&it.metadata, &settings).then_some(it.metadata.uid);
    let imported_from = |mut it: Bare| it.metadata.labels.remove(api::IMPORTED_LABEL);
    let (placements, placement_changes) = Mirror::new(hub, collection(Kind::Placement), uid_if_ours);
    let (decisions, decision_changes) = Mirror::new(hub, collection(Kind::PlacementDecision), identity);
    let (twins, twin_changes) = Mirror::new(hub, Collection::dynamic(&resource(SIG_API_VERSION, KIND), None), identity);
    let (clusters, cluster_changes) = Mirror::new(hub, collection(Kind::ManagedCluster), imported_from);
    let job = &Twins { apis, placements, decisions, twins, clusters, imports_from: imports_from.map(Into::into) };
    let triggers = select_all([
        placement_changes.map(keys).boxed(),
        decision_changes.map(named_for).boxed(),
        twin_changes.map(named_for).boxed(),
        cluster_changes.map(|changed| job.affected_by(changed)).boxed(),
    ]);
    runner::run(&job.placements, triggers, |placement| job.reconcile(placement)).await;
}

impl Twins<'_> {
    fn profile_namespace(&self, cluster: &Key) -> Option<String> {
        self.clusters.get(cluster).unwrap_or_else(|| self.imports_from.clone())
    }

    fn affected_by(&self, clusters: Changed<Option<String>>) -> Vec<Key> {
        let mut clusters = clusters.iter();
        let differs =
            clusters.any(|(key, old)| *old.as_ref().unwrap_or(&self.imports_from) != self.profile_namespace(key));
        if differs { self.placements.keys_where(Option::is_some) } else { Vec::new() }
    }

    fn wanted(&self, placement: &Key, uid: &str) -> TwinSet {
        let owner = owner(Kind::Placement, &placement.name, uid);
        let profile_namespace = |cluster: &str| {
            self.profile_namespace(&Key::new("", cluster)).unwrap_or_else(|| placement.namespace.to_string())
        };
        let decisions = self.decisions.starting_with(&placement.namespace, &prefix(placement)).into_iter();
        let own = decisions
            .filter(|(_, it)| it.metadata.labels.get(api::PLACEMENT_LABEL).is_some_and(|it| **it == *placement.name));
        own.flat_map(|(_, decision)| twins_of(&decision, &owner, profile_namespace)).collect()
    }

    async fn reconcile(&self, placement: Key) -> Result<(), Failure> {
        tokio::join!(
            self.decisions.wait_until_listed(),
            self.twins.wait_until_listed(),
            self.clusters.wait_until_listed()
        );
        let Some(uid) = self.placements.get(&placement).flatten() else { return Ok(()) };
        let wanted = self.wanted(&placement, &uid);
        let seen = self.twins.starting_with(&placement.namespace, &prefix(&placement)).into_iter();
        let seen = seen.filter(|(_, twin)| twin.placement() == Some(&placement.name));
        let mut seen: TwinSet = seen.map(|(key, twin)| (key.name.to_string(), twin)).collect();
        // A placement always has an object. If it has none, the engine is about to write it.
        if wanted.is_empty() || plan(&seen, &wanted).is_empty() {
            return Ok(());
        }
        // No consumer finds these, so they keep no cluster present.
        seen.retain(|_, twin| twin.labelled_for().is_none());
        seen.values_mut().for_each(|twin| twin.decisions.clear());
        write(self.apis, &placement, seen, &wanted).await
    }
}

/// Plans from a new list, because the watch may not show our last writes yet.
async fn write(apis: &kube::Client, placement: &Key, unlabelled: TwinSet, wanted: &TwinSet) -> Result<(), Failure> {
    let api = dynamic_api(apis, &resource(SIG_API_VERSION, KIND), &placement.namespace);
    let labels = format!("{MANAGER_LABEL}={},{PLACEMENT_KEY_LABEL}={}", api::OCM_MANAGER, placement.name);
    let labelled: Vec<Twin> = convert(api.list(&ListParams::default().labels(&labels)).await?.items)?;
    let mut found = unlabelled;
    found.extend(labelled.into_iter().map(|twin| (twin.metadata.name.clone(), twin)));
    let writes = plan(&found, wanted);
    let mut versions: BTreeMap<_, _> =
        found.into_iter().map(|(name, twin)| (name, twin.metadata.resource_version)).collect();
    for write in writes {
        match write {
            Write::Put(name, mut twin) => {
                twin.metadata.name.clone_from(&name);
                let mut body = json!(twin);
                (body["apiVersion"], body["kind"]) = (SIG_API_VERSION.into(), KIND.into());
                let version = match versions.get(&name) {
                    Some(version) => patch_at(&api, &name, version, body).await?,
                    None => api
                        .create(&PostParams::default(), &convert(body)?)
                        .await?
                        .metadata
                        .resource_version
                        .unwrap_or_default(),
                };
                versions.insert(name, version);
            }
            Write::Delete(name) => delete_at(&api, &name, &versions.remove(&name).unwrap_or_default()).await?,
        }
    }
    Ok(())
}

/// Every placement with whose [`prefix`] an object's name may start. No other placement looks at that object.
fn named_for<T>(changed: Changed<T>) -> Vec<Key> {
    let placements = changed.iter().flat_map(|(key, _)| {
        key.name.match_indices("-decision").map(|(end, _)| Key::new(&key.namespace, &key.name[..end]))
    });
    placements.collect()
}
