//! ClusterProfiles in files count as the clusters that `--cluster-profiles` would make of them.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::Value;

use super::{Document, Loaded, Message};
use crate::text::quote;
use crate::{ClusterProfile, Kind, Object, SIG_API_VERSION};

pub(super) fn is_profile(object: &Value) -> bool {
    object["kind"] == "ClusterProfile" && object["apiVersion"] == SIG_API_VERSION
}

/// The error starts with the field that is wrong.
pub(super) fn decode(object: &Value, default_namespace: &str) -> Result<ClusterProfile, String> {
    let text = object.to_string();
    let profile = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text));
    let mut profile: ClusterProfile = profile.map_err(|error| format!("{} has the wrong type", error.path()))?;
    if profile.metadata.name.is_empty() {
        return Err("metadata.name is missing".into());
    }
    if profile.metadata.namespace.is_empty() {
        profile.metadata.namespace = default_namespace.into();
    }
    Ok(profile)
}

impl Loaded {
    /// Each goes over the cluster of its name in the files, or else on the hub.
    pub fn import_profiles<'a>(&mut self, on_hub: impl Fn(&str) -> Option<&'a Object>) -> serde_json::Result<()> {
        let (kind, now) = (Kind::ManagedCluster, Timestamp::now());
        let clusters = self.documents.iter().enumerate().filter(|(_, document)| document.kind == kind);
        let mut positions: HashMap<_, _> = clusters.map(|(at, it)| (it.object.metadata().name.clone(), at)).collect();
        for (profile, origin) in std::mem::take(&mut self.profiles) {
            let name = &profile.metadata.name;
            let position = positions.get(name).copied();
            let found = match position.map(|at| &self.documents[at].object).or_else(|| on_hub(name)) {
                Some(Object::Cluster(cluster, _)) => Some(&**cluster),
                _ => None,
            };
            let imported = if profile.is_from_ocm() { Err("OCM made it") } else { profile.import(found, now) };
            let written = match imported {
                Ok(cluster) => serde_json::to_string(&cluster)?,
                Err(_) if profile.is_from_ocm() && found.is_some() => continue,
                Err(problem) => {
                    let text = format!("ClusterProfile {} is skipped: {problem}", quote(name));
                    self.warnings.push(Message { origin, text });
                    continue;
                }
            };
            let document = Document { kind, object: Object::decode(kind, &written)?, written: written.into(), origin };
            if let Some(at) = position {
                self.documents[at] = document;
            } else {
                positions.insert(name.clone(), self.documents.len());
                self.documents.push(document);
            }
        }
        Ok(())
    }
}
