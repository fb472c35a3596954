//! Keeps a twin in SIG-Multicluster's API for each decision object.

mod object;
mod plan;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use api::{Kind, PlacementDecision, SIG_API_VERSION};
use engine::{Key, Settings, is_ours};
use futures::FutureExt;
use object::{MANAGER_LABEL, PLACEMENT_KEY_LABEL, Twin, TwinSet, owner, twins_of};
use plan::{Write, plan};
use serde_json::json;

use super::mirror::{Bare, Changed, Mirror};
use super::runner::{Job, Work};
use super::writer::Writer;
use crate::controller::kinds::collection;
use crate::hub::Collection;

pub struct Twins {
    writer: Writer,
    /// The UID of each that this controller handles.
    placements: Mirror<Option<String>>,
    decisions: Mirror<PlacementDecision>,
    twins: Mirror<Twin>,
    /// The namespace of each one's profile, if it was imported.
    clusters: Mirror<Option<String>>,
    /// Stands in for that where a decision names a cluster that has just come or gone.
    imports_from: Option<String>,
}

impl Twins {
    pub fn new(writer: Writer, settings: Settings, imports_from: Option<String>) -> Self {
        let hub = &writer.hub;
        let twins = Collection { path: format!("/apis/{SIG_API_VERSION}/placementdecisions"), field_selector: None };
        let uid_if_ours = move |it: Bare| is_ours(&it.metadata, &settings).then_some(it.metadata.uid);
        let imported_from = |mut it: Bare| it.metadata.labels.remove(api::IMPORTED_LABEL);
        Self {
            placements: Mirror::new(hub, collection(Kind::Placement), uid_if_ours),
            decisions: Mirror::new(hub, collection(Kind::PlacementDecision), std::convert::identity),
            twins: Mirror::new(hub, twins, std::convert::identity),
            clusters: Mirror::new(hub, collection(Kind::ManagedCluster), imported_from),
            imports_from,
            writer,
        }
    }

    fn wanted(&self, placement: &Key, uid: &str) -> TwinSet {
        let owner = owner(Kind::Placement, &placement.name, uid);
        let profile_namespace = |cluster: &str| {
            let imported = self.clusters.get(&Key::new("", cluster)).unwrap_or(&self.imports_from);
            imported.clone().unwrap_or_else(|| placement.namespace.to_string())
        };
        let decisions = self.decisions.starting_with(&placement.namespace, &prefix(placement)).into_iter();
        let own = decisions.filter(|(_, decision)| placement_of(decision) == Some(&placement.name));
        own.flat_map(|(_, decision)| twins_of(decision, &owner, profile_namespace)).collect()
    }
}

impl Job for Twins {
    async fn observe(&mut self) -> Vec<Key> {
        tokio::select! {
            changed = self.placements.changed() => changed.into_iter().map(|(key, _)| key).collect(),
            changed = self.decisions.changed() => placements(changed, &self.decisions, placement_of),
            changed = self.twins.changed() => placements(changed, &self.twins, Twin::placement),
            changed = self.clusters.changed() => {
                let differs = |(key, old): &(Key, Option<Option<String>>)| {
                    old.as_ref().unwrap_or(&self.imports_from) != self.clusters.get(key).unwrap_or(&self.imports_from)
                };
                let all = self.placements.iter().map(|(key, _)| key.clone());
                if changed.iter().any(differs) { all.collect() } else { Vec::new() }
            }
        }
    }

    fn is_ready(&self) -> bool {
        self.placements.is_listed() && self.decisions.is_listed() && self.twins.is_listed() && self.clusters.is_listed()
    }

    fn work(&mut self, placement: &Key) -> Option<Work> {
        let wanted = self.wanted(placement, self.placements.get(placement)?.as_ref()?);
        let seen = self.twins.starting_with(&placement.namespace, &prefix(placement)).into_iter();
        let seen = seen.filter(|(_, twin)| twin.placement() == Some(&placement.name));
        let mut seen: TwinSet = seen.map(|(key, twin)| (key.name.to_string(), twin.clone())).collect();
        // A placement always has an object. If it has none, the engine is about to write it.
        if wanted.is_empty() || plan(&seen, &wanted).is_empty() {
            return None;
        }
        // No consumer finds these, so they keep no cluster present.
        seen.retain(|_, twin| twin.labelled_for().is_none());
        seen.values_mut().for_each(|twin| twin.decisions.clear());
        Some(write(self.writer.clone(), placement.clone(), seen, wanted).boxed())
    }
}

/// Plans from a new list, because the watch may not show our last writes yet.
async fn write(writer: Writer, placement: Key, unlabelled: TwinSet, wanted: TwinSet) -> anyhow::Result<()> {
    let path = format!("/apis/{SIG_API_VERSION}/namespaces/{}/placementdecisions", placement.namespace);
    let labels = format!("{MANAGER_LABEL}={},{PLACEMENT_KEY_LABEL}={}", api::OCM_MANAGER, placement.name);
    let mut found = unlabelled;
    found.extend(writer.list::<Twin>(&path, &labels).await?.into_iter().map(|twin| (twin.metadata.name.clone(), twin)));
    let writes = plan(&found, &wanted);
    let mut versions: BTreeMap<_, _> =
        found.into_iter().map(|(name, twin)| (name, twin.metadata.resource_version)).collect();
    for write in writes {
        match write {
            Write::Put(name, mut twin) => {
                twin.metadata.name.clone_from(&name);
                let mut body = json!(twin);
                (body["apiVersion"], body["kind"]) = (SIG_API_VERSION.into(), "PlacementDecision".into());
                let version = match versions.get(&name) {
                    Some(version) => writer.patch(&format!("{path}/{name}"), version, body).await?,
                    None => writer.create(&path, &body).await?,
                };
                versions.insert(name, version);
            }
            Write::Delete(name) => {
                writer.delete(&format!("{path}/{name}"), &versions.remove(&name).unwrap_or_default()).await?;
            }
        }
    }
    Ok(())
}

fn prefix(placement: &Key) -> String {
    format!("{}-decision-", placement.name)
}

fn placement_of(decision: &PlacementDecision) -> Option<&str> {
    decision.metadata.labels.get(api::PLACEMENT_LABEL).map(String::as_str)
}

/// Those that the objects belonged to, and belong to now.
fn placements<T: Clone + PartialEq + Send + 'static>(
    changed: Changed<T>,
    mirror: &Mirror<T>,
    placement_of: fn(&T) -> Option<&str>,
) -> Vec<Key> {
    let of_both = changed.iter().flat_map(|(key, old)| {
        let names = old.iter().chain(mirror.get(key)).filter_map(placement_of);
        names.map(|name| Key::new(&key.namespace, name))
    });
    of_both.collect()
}
