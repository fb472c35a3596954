//! Applies and deletes built-in objects.

use std::time::Duration;

use anyhow::{Context, Result};
use http::Method;
use kube::api::{Patch, PatchParams};
use kube::core::Request;
use serde_json::{Value, json};

use crate::cli::session::Session;

const REQUEST_LIMIT: Duration = Duration::from_secs(30);

pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

/// Its collection's path, and its name. The kind's plural must end in a plain `s`.
fn locate(object: &Value) -> (String, &str) {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let (version, namespace) = (text("/apiVersion"), text("/metadata/namespace"));
    let root = if version.contains('/') { "apis" } else { "api" };
    let scope = if namespace.is_empty() { "" } else { "/namespaces/" };
    (format!("/{root}/{version}{scope}{namespace}/{}s", text("/kind").to_lowercase()), text("/metadata/name"))
}

/// By server-side apply, which writes nothing if nothing differs.
pub fn apply(session: &Session, objects: &[Value]) -> Result<()> {
    objects.iter().try_for_each(|object| {
        let (collection, name) = locate(object);
        let params = PatchParams::apply("placewright-join").force();
        let request = Request::new(&collection).patch(name, &params, &Patch::Apply(object))?;
        let answer = session.runtime.block_on(session.client.fetch(request, REQUEST_LIMIT));
        answer.map(drop).with_context(|| format!("can't apply {collection}/{name}"))
    })
}

/// Says whether any of them existed.
pub fn delete(session: &Session, objects: &[Value]) -> Result<bool> {
    objects.iter().try_fold(false, |found, object| {
        let (collection, name) = locate(object);
        let path = format!("{collection}/{name}");
        match session.send::<Value>(Method::DELETE, &path, None) {
            Err(failure) if failure.is_absence_of(name) => Ok(found),
            answer => answer.map(|_| true).with_context(|| format!("can't delete {path}")),
        }
    })
}
