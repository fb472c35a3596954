//! Placements and decisions in memory, answering the engine's requests as an API server would.

use std::collections::BTreeMap;

use api::{Kind, Placement};
use serde_json::{Value, json};

use crate::engine::{Key, Object, Reply, Request, Verb};

#[derive(Clone, Debug, Default)]
pub struct Store {
    version: u64,
    /// As JSON text, which is a fraction of the size of a tree.
    objects: BTreeMap<(Kind, Key), String>,
}

impl Store {
    /// Stores the object at a new version, with a UID if it has none. Returns it as a watch would show it.
    pub fn put(&mut self, kind: Kind, mut object: Value) -> serde_json::Result<Object> {
        self.version += 1;
        let mut stamp = json!({"metadata": {"resourceVersion": self.version.to_string()}});
        if object.pointer("/metadata/uid").is_none() {
            stamp["metadata"]["uid"] = json!(format!("uid-{}", self.version));
        }
        json_patch::merge(&mut object, &stamp);
        let text = object.to_string();
        let decoded = Object::decode(kind, &text)?;
        self.objects.insert((kind, Key::of(decoded.metadata())), text);
        Ok(decoded)
    }

    /// Returns the version of the deletion, if the object existed.
    pub fn remove(&mut self, kind: Kind, key: &Key) -> Option<String> {
        self.objects.remove(&(kind, key.clone()))?;
        self.version += 1;
        Some(self.version.to_string())
    }

    pub fn get(&self, kind: Kind, key: &Key) -> Option<Value> {
        serde_json::from_str(self.objects.get(&(kind, key.clone()))?).ok()
    }

    /// By namespace, then name.
    pub fn list(&self, kind: Kind) -> impl Iterator<Item = Object> {
        let stored = self.objects.iter().filter(move |((other, _), _)| *other == kind);
        stored.filter_map(move |(_, text)| Object::decode(kind, text).ok())
    }

    /// By namespace, then name.
    pub fn placements(&self) -> impl Iterator<Item = Placement> {
        let stored = self.objects.iter().filter(|((kind, _), _)| *kind == Kind::Placement);
        stored.filter_map(|(_, text)| serde_json::from_str(text).ok())
    }

    pub fn serve(&mut self, request: &Request) -> Reply {
        let (kind, key) = (request.kind, &request.key);
        let is_at = |object: &Value, version: &Value| object["metadata"]["resourceVersion"] == *version;
        let body = request.verb.body();
        let object = match (&request.verb, self.get(kind, key)) {
            (Verb::Create(_), None) => self.put(kind, body),
            (_, None) => return Reply::Gone,
            (Verb::Get, Some(object)) => Object::decode(kind, &object.to_string()),
            (Verb::Patch(_) | Verb::PatchStatus(_), Some(mut object))
                if is_at(&object, &body["metadata"]["resourceVersion"]) =>
            {
                json_patch::merge(&mut object, &body);
                self.put(kind, object)
            }
            (Verb::Delete { version, .. }, Some(object)) if is_at(&object, &json!(version)) => {
                self.remove(kind, key);
                return Reply::Gone;
            }
            _ => return Reply::Conflict,
        };
        object.map_or(Reply::Failed { retry_after: None }, Reply::Found)
    }
}
