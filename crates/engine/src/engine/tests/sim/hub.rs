//! A model API server, with a log for each kind's watch, finalizers, generations and, if asked, CRDs that drop scores.

use std::collections::BTreeMap;
use std::rc::Rc;

use api::Kind;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::view::{Stored, View};
use crate::engine::{Key, Object, Reply, Request, Verb};

/// A change's version, and the object unless the change deleted it.
pub type Logged = (u64, Key, Option<Rc<Stored>>);

#[derive(Clone, Default)]
pub struct Hub {
    pub view: View,
    pub version: u64,
    pub logs: BTreeMap<Kind, Vec<Logged>>,
    pub old_crds: bool,
    pub now: Timestamp,
}

impl Hub {
    /// Creates the object, or merges this into it.
    pub fn apply(&mut self, kind: Kind, key: &Key, patch: Value) {
        let mut object = self.view.get(kind, key).map_or_else(|| json!({}), |stored| stored.json.clone());
        json_patch::merge(&mut object, &patch);
        self.store(kind, key, object);
    }

    /// Does nothing if the object doesn't exist.
    pub fn edit(&mut self, kind: Kind, key: &Key, change: impl FnOnce(&mut Value)) {
        if let Some(mut object) = self.view.get(kind, key).map(|stored| stored.json.clone()) {
            change(&mut object);
            self.store(kind, key, object);
        }
    }

    pub fn delete(&mut self, kind: Kind, key: &Key) {
        if self.view.get(kind, key).is_some_and(|stored| stored.object.metadata().deletion_timestamp.is_none()) {
            self.apply(kind, key, json!({"metadata": {"deletionTimestamp": api::time::format(self.now)}}));
        }
    }

    fn store(&mut self, kind: Kind, key: &Key, mut json: Value) {
        self.conform(kind, &mut json);
        let old = self.view.get(kind, key).map(|stored| &stored.json);
        if old == Some(&json) {
            return;
        }
        self.version += 1;
        let respecified = old.is_none_or(|old| old["spec"] != json["spec"]);
        let metadata = &mut json["metadata"];
        if old.is_none() {
            metadata["name"] = json!(key.name);
            metadata["namespace"] = json!(key.namespace);
            metadata["uid"] = json!(format!("uid-{}", self.version));
            metadata["creationTimestamp"] = json!(api::time::format(self.now));
        }
        metadata["generation"] = json!(metadata["generation"].as_i64().unwrap_or(0) + i64::from(respecified));
        metadata["resourceVersion"] = json!(self.version.to_string());
        let stays = metadata.get("deletionTimestamp").is_none() || metadata.get("finalizers").is_some();
        let stored = stays.then(|| Rc::new(Stored { object: Object::decode(kind, &json.to_string()).unwrap(), json }));
        self.view.set(kind, key, stored.clone());
        self.logs.entry(kind).or_default().push((self.version, key.clone(), stored));
    }

    /// Defaults and prunes as the CRDs do.
    fn conform(&self, kind: Kind, json: &mut Value) {
        match (kind, self.old_crds) {
            (Kind::Placement, false) if json["spec"].get("sortBy").is_none() => {
                json["spec"]["sortBy"] = json!("ClusterName");
            }
            (Kind::Placement, true) => {
                json.get_mut("status").and_then(Value::as_object_mut).map(|it| it.remove("lastScoreUpdateTime"));
            }
            (Kind::PlacementDecision, true) => {
                let entries = json.pointer_mut("/status/decisions").and_then(Value::as_array_mut);
                entries.into_iter().flatten().for_each(|entry| _ = entry.as_object_mut().unwrap().remove("score"));
            }
            _ => {}
        }
    }

    /// Returns the reply, and whether a write was accepted.
    pub fn serve(&mut self, Request { kind, key, verb, .. }: &Request) -> (Reply, bool) {
        let current = self.view.get(*kind, key).map(|stored| stored.object.metadata().clone());
        let body = verb.body();
        let expects = |version: &str| body["metadata"]["resourceVersion"].as_str().unwrap() == version;
        match (verb, current) {
            (Verb::Get, _) => return (self.read(*kind, key), false),
            (Verb::Create(_), None) => self.apply(*kind, key, json!({"metadata": body["metadata"]})),
            (_, None) => return (Reply::Gone, false),
            (Verb::Patch(_), Some(current)) if expects(&current.resource_version) => {
                self.apply(*kind, key, json!({"metadata": body["metadata"]}));
            }
            (Verb::PatchStatus(_), Some(current)) if expects(&current.resource_version) => {
                self.apply(*kind, key, json!({"status": body["status"]}));
            }
            (Verb::Delete { uid, version }, Some(it)) if (uid, version) == (&it.uid, &it.resource_version) => {
                self.delete(*kind, key);
            }
            _ => return (Reply::Conflict, false),
        }
        (self.read(*kind, key), true)
    }

    fn read(&self, kind: Kind, key: &Key) -> Reply {
        self.view.get(kind, key).map_or(Reply::Gone, |stored| Reply::Found(stored.object.clone()))
    }
}
