//! The objects that a rehearsal starts from, and the edits that the user wants to try on them.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

use api::input::{Document, Message, Report};
use api::text::{cut, quote};
use api::{FieldPath, Kind};
use engine::{Key, Object};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::apply::{Applied, apply};

/// The set of all clusters, which every OCM hub has.
const GLOBAL_SET: &str = "global";

type Shelves<T> = [BTreeMap<Key, T>; Kind::ALL.len()];

/// Everything is kept by namespace and name, so the order of the input has no bearing on the result.
#[derive(Clone, Default)]
pub struct World {
    objects: Shelves<Object>,
    /// For each object that was edited, what there was before.
    originals: Shelves<Option<Object>>,
    /// The clusters whose loss is being rehearsed.
    pub(crate) lost: BTreeSet<Arc<str>>,
    /// What consumers say on the hub. Files have none.
    pub reports: Vec<api::Report>,
}

impl World {
    /// Takes a cluster away as an outage would in the end: unlike a deletion, that awaits no one's approval.
    pub fn lose(&mut self, cluster: Key) {
        self.lost.insert(cluster.name.clone());
        self.edit(Kind::ManagedCluster, cluster, None);
    }

    /// Adds an object that is there before any edit.
    pub fn insert(&mut self, kind: Kind, object: Object) {
        self.objects[kind as usize].insert(Key::of(object.metadata()), object);
    }

    /// A world of files alone. Placements that state no age were created together, after all the others.
    pub fn of_files(documents: Vec<Document>, now: Timestamp) -> Self {
        let created = after_all(documents.iter().map(|document| &document.object), now);
        let mut world = Self::default();
        for Document { kind, mut object, .. } in documents {
            if let Object::Placement(placement) = &mut object {
                placement.metadata.creation_timestamp.get_or_insert(created);
            }
            world.insert(kind, object);
        }
        world
    }

    /// As it is after the edits.
    pub fn get(&self, kind: Kind, key: &Key) -> Option<&Object> {
        self.objects[kind as usize].get(key)
    }

    /// After the edits, by namespace and then name.
    pub fn list(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.objects[kind as usize].values()
    }

    pub fn clusters(&self) -> impl Iterator<Item = &api::Metadata> {
        self.list(Kind::ManagedCluster).map(Object::metadata)
    }

    pub fn placements(&self) -> impl Iterator<Item = &api::Placement> {
        self.list(Kind::Placement)
            .filter_map(|object| if let Object::Placement(it) = object { Some(&**it) } else { None })
    }

    pub fn unedited(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        let originals = &self.originals[kind as usize];
        let untouched = self.objects[kind as usize].iter().filter(|(key, _)| !originals.contains_key(key));
        untouched.map(|(_, object)| object).chain(originals.values().flatten())
    }

    /// What each edited object has become: `None` if it was deleted.
    pub fn edits(&self) -> impl Iterator<Item = (Kind, &Key, Option<&Object>)> {
        Kind::ALL
            .into_iter()
            .flat_map(move |kind| self.originals[kind as usize].keys().map(move |key| (kind, key, self.get(kind, key))))
    }

    pub fn is_edited(&self, kind: Kind, key: &Key) -> bool {
        self.originals[kind as usize].contains_key(key)
    }

    /// An edit that sets the object, or deletes it. One that leaves the object as it first was is no edit.
    pub fn edit(&mut self, kind: Kind, key: Key, object: Option<Object>) {
        let (shelf, originals) = (&mut self.objects[kind as usize], &mut self.originals[kind as usize]);
        let old = match object {
            Some(object) => shelf.insert(key.clone(), object),
            None => shelf.remove(&key),
        };
        let original = originals.remove(&key).unwrap_or(old);
        if original.as_ref() != shelf.get(&key) {
            originals.insert(key, original);
        }
    }

    /// Applies files to a hub's objects, and warns where the result may not be what their author meant.
    /// `base` is the files before the change, if they are known: what only they have is deleted.
    pub fn apply(
        &mut self,
        base: &[Document],
        documents: Vec<Document>,
        now: Timestamp,
    ) -> serde_json::Result<Vec<Message>> {
        let mut base: BTreeMap<_, _> =
            base.iter().map(|it| ((it.kind, Key::of(it.object.metadata())), &*it.written)).collect();
        let created = after_all(self.list(Kind::Placement), now);
        let mut warnings = Report::default();
        let mut has_decisions = false;
        // A CRD that knows `sortBy` gives it a default.
        let has_old_crd = self
            .list(Kind::Placement)
            .any(|live| matches!(live, Object::Placement(live) if live.spec.sort_by.is_none()));
        for Document { kind, mut object, written, origin } in documents {
            let key = Key::of(object.metadata());
            if kind == Kind::PlacementDecision {
                if !std::mem::replace(&mut has_decisions, true) {
                    warnings.add(origin, "PlacementDecisions in files are skipped; the hub's own count".into());
                }
                continue;
            }
            let earlier = base.remove(&(kind, key.clone()));
            if let Some(live) = self.get(kind, &key) {
                let applied = apply(kind, live, earlier, &written)?;
                if let Some(surprise) = surprise(kind, &applied) {
                    warnings.add(origin, format!("{kind} {}: {surprise}", quote(&key.name)));
                }
                object = applied.object;
            } else if let Object::Placement(placement) = &mut object {
                placement.status = None;
                placement.metadata.uid.clear();
                placement.metadata.creation_timestamp = Some(created);
            }
            if has_old_crd && let Object::Placement(placement) = &mut object {
                (placement.spec.sort_by, placement.spec.score_rate_limit) = (None, None);
            }
            self.edit(kind, key, Some(object));
        }
        self.delete(base.into_keys());
        Ok(warnings.into_messages())
    }

    /// Edits a world of files until it has these objects and no others. Decisions, and what a server would have given
    /// a placement, stay.
    pub fn replace(&mut self, documents: Vec<Document>, now: Timestamp) {
        let created = after_all(self.list(Kind::Placement), now);
        let keys = |kind: Kind| self.objects[kind as usize].keys().map(move |key| (kind, key.clone()));
        let mut gone: BTreeSet<_> = Kind::ALL.into_iter().flat_map(keys).collect();
        for Document { kind, mut object, .. } in documents.into_iter().filter(|it| it.kind != Kind::PlacementDecision) {
            let key = Key::of(object.metadata());
            match (&mut object, self.get(kind, &key)) {
                (Object::Placement(new), Some(Object::Placement(old))) => {
                    let (labels, annotations) = (take(&mut new.metadata.labels), take(&mut new.metadata.annotations));
                    let generation = old.metadata.generation.saturating_add((new.spec != old.spec).into());
                    new.metadata = api::Metadata { labels, annotations, generation, ..old.metadata.clone() };
                    new.status.clone_from(&old.status);
                }
                (Object::Placement(new), _) => (new.status, new.metadata.creation_timestamp) = (None, Some(created)),
                _ => {}
            }
            gone.remove(&(kind, key.clone()));
            self.edit(kind, key, Some(object));
        }
        self.delete(gone);
    }

    /// Deletes all that is in these namespaces, whoever made it.
    pub fn delete_namespaces(&mut self, namespaces: &BTreeSet<String>) {
        for kind in Kind::ALL {
            let doomed = self.objects[kind as usize].keys().filter(|key| namespaces.contains(&*key.namespace));
            for key in doomed.cloned().collect::<Vec<_>>() {
                self.edit(kind, key, None);
            }
        }
    }

    /// A placement's decisions go with it, as the garbage collector sees to, and in no other way.
    fn delete(&mut self, objects: impl IntoIterator<Item = (Kind, Key)>) {
        let mut placements = BTreeSet::new();
        for (kind, key) in objects.into_iter().filter(|(kind, _)| *kind != Kind::PlacementDecision) {
            if kind == Kind::Placement && self.get(kind, &key).is_some() {
                placements.insert(key.clone());
            }
            self.edit(kind, key, None);
        }
        let is_garbage = |decision: &&api::Metadata| {
            let owner = decision.labels.get(api::PLACEMENT_LABEL);
            owner.is_some_and(|name| placements.contains(&Key::new(&decision.namespace, name)))
        };
        let decisions = self.list(Kind::PlacementDecision).map(Object::metadata);
        for key in decisions.filter(is_garbage).map(Key::of).collect::<Vec<_>>() {
            self.edit(Kind::PlacementDecision, key, None);
        }
    }

    /// Binds every set to every namespace that has a placement.
    pub fn bind_everything(&mut self) -> serde_json::Result<()> {
        if self.list(Kind::ManagedClusterSet).next().is_none() {
            self.assume_sets()?;
        }
        let sets: Vec<_> = self.objects[Kind::ManagedClusterSet as usize].keys().cloned().collect();
        let placements = self.objects[Kind::Placement as usize].keys();
        for namespace in placements.map(|key| key.namespace.clone()).collect::<BTreeSet<_>>() {
            for set in &sets {
                let key = Key { namespace: namespace.clone(), name: set.name.clone() };
                if self.get(Kind::ManagedClusterSetBinding, &key).is_none() {
                    self.create(Kind::ManagedClusterSetBinding, key, json!({"clusterSet": set.name}))?;
                }
            }
        }
        Ok(())
    }

    /// Where there are no sets at all: those that the clusters' labels name, and the one of all clusters.
    fn assume_sets(&mut self) -> serde_json::Result<()> {
        let labels = self.clusters().map(|cluster| &cluster.labels);
        let named: BTreeSet<_> = labels.filter_map(|labels| labels.get(api::CLUSTER_SET_LABEL)).cloned().collect();
        for name in named.iter().filter(|name| !name.is_empty()) {
            let spec = json!({"clusterSelector": {"selectorType": "ExclusiveClusterSetLabel"}});
            self.create(Kind::ManagedClusterSet, Key::new("", name), spec)?;
        }
        let spec = json!({"clusterSelector": {"selectorType": "LabelSelector", "labelSelector": {}}});
        self.create(Kind::ManagedClusterSet, Key::new("", GLOBAL_SET), spec)
    }

    fn create(&mut self, kind: Kind, key: Key, spec: serde_json::Value) -> serde_json::Result<()> {
        let object = json!({"metadata": {"namespace": key.namespace, "name": key.name}, "spec": spec});
        self.edit(kind, key, Some(Object::decode(kind, &object.to_string())?));
        Ok(())
    }
}

/// The present, unless the hub's clock is ahead of ours.
fn after_all<'a>(objects: impl Iterator<Item = &'a Object>, now: Timestamp) -> Timestamp {
    let latest = objects.filter_map(|object| object.metadata().creation_timestamp).max();
    latest.and_then(|time| time.checked_add(SignedDuration::from_secs(1)).ok()).map_or(now, |time| time.max(now))
}

/// A file for a cluster often names only the label or taint to try, but one for a placement or set is meant whole.
fn surprise(kind: Kind, Applied { removed, kept, .. }: &Applied) -> Option<String> {
    let list = |paths: &[FieldPath]| cut(paths.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "), 400);
    match kind {
        Kind::ManagedCluster if !removed.is_empty() => Some(format!(
            "as with `kubectl apply`, what was last applied and is not in the file is removed: {}",
            list(removed)
        )),
        Kind::Placement | Kind::ManagedClusterSet if !kept.is_empty() => Some(format!(
            "as with `kubectl apply`, what is on the hub and not in the file stays, unless it is set to null: {}",
            list(kept)
        )),
        _ => None,
    }
}
