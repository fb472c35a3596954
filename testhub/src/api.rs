//! Reading and writing objects as the hub's administrator.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use crate::kind::{APPLICATION, CLUSTER, CRD, Kind, NAMESPACE, PLACEMENT, key_of, namespace_of};
use crate::objects::{object, score, taint};
use crate::{Https, Hub, PATIENCE, Reply, lock, must, wait_for};

const PARALLEL_REQUESTS: usize = 8;

/// The objects in a YAML file, or in the `.yaml` files directly inside a folder.
pub fn read_manifests(path: &Path) -> Result<Vec<Value>> {
    let read = || -> Result<Vec<Value>> {
        if !path.is_dir() {
            return parse_yaml(&std::fs::read_to_string(path)?);
        }
        let mut files = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "yaml"));
        files.sort();
        Ok(files.iter().map(|file| read_manifests(file)).collect::<Result<Vec<_>>>()?.concat())
    };
    read().with_context(|| format!("reading {}", path.display()))
}

fn parse_yaml(text: &str) -> Result<Vec<Value>> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(text)?;
    Ok(documents.into_iter().filter(|document| !document.is_null()).collect())
}

#[derive(Clone, Copy)]
enum Put {
    Create,
    Apply,
}

impl Hub {
    /// The administrator's client. [`Https::with_token`] makes it someone else's.
    pub fn https(&self) -> &Https {
        &self.https
    }

    /// Sends any request and returns any reply. A `PATCH` is a JSON merge patch.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Reply {
        must(self.try_request(method, path, body))
    }

    pub(crate) fn try_request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Reply> {
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        self.https.request(method, path, content_type, body.map(serde_json::to_vec).transpose()?.unwrap_or_default())
    }

    /// Sends a request that must succeed, and returns the reply's JSON.
    pub fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        let reply = self.try_request(method, path, body)?.success().with_context(|| format!("{method} {path}"))?;
        Ok(serde_json::from_str(&reply.text)?)
    }

    /// Creates an object, its namespace first if need be, and then its status if it has one.
    #[track_caller]
    pub fn create(&self, object: impl Serialize) -> Value {
        must(self.try_create(object))
    }

    /// Like [`Hub::create`], for an object that the server may refuse.
    pub fn try_create(&self, object: impl Serialize) -> Result<Value> {
        self.put(Put::Create, &serde_json::to_value(object)?)
    }

    /// Creates many objects, several at a time and so in no certain order.
    #[track_caller]
    pub fn create_all(&self, objects: impl IntoIterator<Item = impl Serialize>) {
        must(self.try_create_all(objects));
    }

    pub fn try_create_all(&self, objects: impl IntoIterator<Item = impl Serialize>) -> Result<()> {
        let objects = objects.into_iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?;
        in_parallel(&objects, |object| self.put(Put::Create, object).map(drop))
    }

    /// Like [`Hub::create`], by server-side apply, so the object may exist. An unknown field is an error.
    #[track_caller]
    pub fn apply(&self, object: impl Serialize) -> Value {
        must(self.put(Put::Apply, &must(serde_json::to_value(object).map_err(Into::into))))
    }

    /// Applies YAML documents in order, statuses included.
    #[track_caller]
    pub fn apply_yaml(&self, text: &str) {
        must(parse_yaml(text).and_then(|objects| self.apply_all(&objects)));
    }

    /// Applies a YAML file, or the `.yaml` files directly inside a folder.
    #[track_caller]
    pub fn apply_path(&self, path: impl AsRef<Path>) {
        must(read_manifests(path.as_ref()).and_then(|objects| self.apply_all(&objects)));
    }

    pub fn apply_all(&self, objects: &[Value]) -> Result<()> {
        objects.iter().try_for_each(|object| self.put(Put::Apply, object).map(drop))
    }

    fn put(&self, how: Put, object: &Value) -> Result<Value> {
        let (kind, namespace) = (Kind::of(object)?, namespace_of(object));
        self.ensure_namespace(namespace)?;
        // A pooled hub keeps its namespaces, so one may be there already.
        let stored = if matches!(how, Put::Apply) || kind == NAMESPACE {
            let path = format!("{}?fieldManager=testhub&force=true", kind.path(&key_of(object)));
            let reply =
                self.https.request("PATCH", &path, "application/apply-patch+yaml", object.to_string().into())?;
            serde_json::from_str(&reply.success().with_context(|| format!("applying {path}"))?.text)?
        } else {
            self.call("POST", &kind.collection(namespace), Some(object))?
        };
        let path = kind.path(&key_of(&stored));
        match object.get("status").filter(|_| ![CRD, APPLICATION].contains(&kind)) {
            Some(status) => {
                self.call("PATCH", &format!("{path}/status?fieldValidation=Strict"), Some(&json!({"status": status})))
            }
            None => Ok(stored),
        }
    }

    /// Makes sure that a namespace exists.
    #[track_caller]
    pub fn namespace(&self, name: &str) {
        must(self.ensure_namespace(name));
    }

    fn ensure_namespace(&self, name: &str) -> Result<()> {
        if name.is_empty() || lock(&self.namespaces).contains(name) {
            return Ok(());
        }
        let reply = self.try_request("POST", &NAMESPACE.collection(""), Some(&object(NAMESPACE, name).0))?;
        if reply.status != 409 {
            reply.success().with_context(|| format!("creating the namespace {name}"))?;
        }
        lock(&self.namespaces).insert(name.to_owned());
        Ok(())
    }

    /// The object, which must exist.
    #[track_caller]
    pub fn get(&self, kind: Kind, key: &str) -> Value {
        must(self.call("GET", &kind.path(key), None))
    }

    /// The object, if it exists.
    #[track_caller]
    pub fn find(&self, kind: Kind, key: &str) -> Option<Value> {
        let reply = self.request("GET", &kind.path(key), None);
        if reply.status == 404 { None } else { Some(must(reply.success()).json()) }
    }

    /// The objects in a namespace, or all of them if it is empty.
    #[track_caller]
    pub fn list(&self, kind: Kind, namespace: &str) -> Vec<Value> {
        must(self.items(&kind.collection(namespace)))
    }

    pub(crate) fn items(&self, path: &str) -> Result<Vec<Value>> {
        // After a start, the server answers 429 until its cache of the kind is filled.
        let list = || {
            Some(self.try_request("GET", path, None)).filter(|reply| !matches!(reply, Ok(Reply { status: 429, .. })))
        };
        let reply = wait_for(&format!("{path} is served"), PATIENCE, list)??;
        match reply.success().with_context(|| format!("GET {path}"))?.json()["items"].take() {
            Value::Array(items) => Ok(items),
            _ => Ok(Vec::new()),
        }
    }

    /// A JSON merge patch: `null` removes a field, and a list replaces the old one.
    #[track_caller]
    pub fn patch(&self, kind: Kind, key: &str, patch: Value) -> Value {
        must(self.call("PATCH", &kind.path(key), Some(&patch)))
    }

    /// Merges these fields into the object's status.
    #[track_caller]
    pub fn patch_status(&self, kind: Kind, key: &str, status: Value) -> Value {
        must(self.call("PATCH", &format!("{}/status", kind.path(key)), Some(&json!({"status": status}))))
    }

    #[track_caller]
    pub fn delete(&self, kind: Kind, key: &str) {
        must(self.call("DELETE", &kind.path(key), None));
        if kind == NAMESPACE {
            lock(&self.namespaces).remove(key);
        }
    }

    /// Replaces a cluster's taints with one `NoSelect` taint, added now.
    #[track_caller]
    pub fn taint(&self, cluster: &str, key: &str) {
        self.patch(CLUSTER, cluster, json!({"spec": {"taints": [taint(key, "NoSelect")]}}));
    }

    /// Removes all of a cluster's taints.
    #[track_caller]
    pub fn untaint(&self, cluster: &str) {
        self.patch(CLUSTER, cluster, json!({"spec": {"taints": null}}));
    }

    /// Replaces the values in an existing AddOnPlacementScore.
    #[track_caller]
    pub fn set_scores(&self, cluster: &str, name: &str, values: &[(&str, i64)]) {
        let mut score = score(cluster, name, values).0;
        self.patch_status(crate::kind::SCORE, &key_of(&score), score["status"].take());
    }

    /// A placement's condition of this type, or null.
    #[track_caller]
    pub fn condition(&self, placement: &str, condition_type: &str) -> Value {
        let placement = self.get(PLACEMENT, placement);
        let mut conditions = placement["status"]["conditions"].as_array().into_iter().flatten();
        conditions.find(|condition| condition["type"] == condition_type).cloned().unwrap_or_default()
    }

    /// That condition as `"True/AllDecisionsScheduled"`, or empty.
    #[track_caller]
    pub fn verdict(&self, placement: &str, condition_type: &str) -> String {
        let condition = self.condition(placement, condition_type);
        let parts = condition["status"].as_str().zip(condition["reason"].as_str());
        parts.map(|(status, reason)| format!("{status}/{reason}")).unwrap_or_default()
    }

    /// Installs or replaces the CRDs in a folder or file, and waits until they are served.
    #[track_caller]
    pub fn install_crds(&self, path: impl AsRef<Path>) {
        must(self.try_install_crds(path.as_ref()));
    }

    pub(crate) fn try_install_crds(&self, path: &Path) -> Result<()> {
        let crds = read_manifests(path)?;
        ensure!(!crds.is_empty(), "{} holds no CRDs", path.display());
        in_parallel(&crds, |crd| {
            self.put(Put::Apply, crd)?;
            wait_for(&format!("{} is served", key_of(crd)), PATIENCE, || self.settle_crd(&key_of(crd)))
        })
    }

    fn settle_crd(&self, name: &str) -> Result<()> {
        let mut crd = self.call("GET", &CRD.path(name), None)?;
        let mut conditions = crd["status"]["conditions"].as_array_mut().into_iter().flatten();
        let established =
            conditions.find(|condition| condition["type"] == "Established" && condition["status"] == "True");
        // The server delays each create by two seconds while a CRD has been established for less than five.
        established.context("not established")?["lastTransitionTime"] = crate::objects::seconds_from_now(-60).into();
        let patch = json!({"status": {"conditions": crd["status"]["conditions"]}});
        self.call("PATCH", &format!("{}/status", CRD.path(name)), Some(&patch))?;

        let (plural, group) = name.split_once('.').context("not a CRD's name")?;
        let version = crd["spec"]["versions"][0]["name"].as_str().context("no version")?;
        self.items(&format!("/apis/{group}/{version}/{plural}")).map(drop)
    }
}

pub(crate) fn in_parallel<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    on_threads(PARALLEL_REQUESTS, items, work)
}

/// Works through the items, this many at a time.
pub fn on_threads<T: Sync>(threads: usize, items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let worker = || std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).try_for_each(&work);
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads.min(items.len())).map(|_| scope.spawn(worker)).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
