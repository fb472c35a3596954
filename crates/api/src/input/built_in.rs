//! The sets `global` and `default`. OCM makes them itself, so a repository uses them without holding them.

use serde_json::{Value, json};

use super::{Document, Loaded, Message, Origin};
use crate::text::quote;
use crate::{self as api, CLUSTER_SET_LABEL, Kind, Object};

const GLOBAL: &str = "global";
const DEFAULT: &str = "default";

impl Loaded {
    /// For files that stand without a hub: adds each of the two that they use and lack, with a warning.
    ///
    /// One that nothing names is left out, or `assume_bound` would give its clusters to every placement.
    pub fn assume_built_in_sets(&mut self, assume_bound: bool) -> serde_json::Result<()> {
        let sets = self.documents.iter().filter(|document| document.kind == Kind::ManagedClusterSet);
        let sets: Vec<_> = sets.map(|set| set.object.metadata().clone()).collect();
        // A dump of a hub has all the sets that there are.
        if sets.iter().any(|set| !set.resource_version.is_empty()) {
            return Ok(());
        }
        for name in [GLOBAL, DEFAULT].into_iter().filter(|name| sets.iter().all(|set| set.name != *name)) {
            let user = self.documents.iter().find(|document| uses(&document.object, name, assume_bound));
            let Some(origin) = user.map(|user| user.origin.clone()) else { continue };
            if name == DEFAULT {
                self.documents.iter_mut().try_for_each(|document| join_default(&mut document.object))?;
            }
            // With no set at all, that flag assumes `global` and every set that a label names.
            if !(assume_bound && sets.is_empty()) {
                self.documents.push(set(name, origin.clone())?);
                let text = format!("the set {} is not in the files, so it is taken to be as OCM makes it", quote(name));
                self.warnings.push(Message { origin, text });
            }
        }
        Ok(())
    }
}

fn uses(object: &Object, set: &str, assume_bound: bool) -> bool {
    match object {
        Object::Binding(binding) => binding.metadata.name == set,
        Object::Placement(placement) if assume_bound => {
            api::effective_spec(placement).is_ok_and(|spec| spec.cluster_sets.iter().any(|name| name == set))
        }
        _ => false,
    }
}

fn set(name: &str, origin: Origin) -> serde_json::Result<Document> {
    let selector = match name {
        GLOBAL => json!({"selectorType": "LabelSelector", "labelSelector": {}}),
        _ => json!({"selectorType": "ExclusiveClusterSetLabel"}),
    };
    let (kind, written) = (
        Kind::ManagedClusterSet,
        json!({"metadata": {"name": name}, "spec": {"clusterSelector": selector}}).to_string(),
    );
    Ok(Document { kind, object: Object::decode(kind, &written)?, written: written.into(), origin })
}

/// As OCM's webhook does for a cluster that names no set.
fn join_default(object: &mut Object) -> serde_json::Result<()> {
    if let Object::Cluster(cluster, text) = object
        && cluster.metadata.labels.get(CLUSTER_SET_LABEL).is_none_or(String::is_empty)
    {
        let mut cluster: Value = serde_json::from_str(text)?;
        json_patch::merge(&mut cluster, &json!({"metadata": {"labels": {CLUSTER_SET_LABEL: DEFAULT}}}));
        *object = Object::decode(Kind::ManagedCluster, &cluster.to_string())?;
    }
    Ok(())
}
