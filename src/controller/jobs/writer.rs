//! A job's requests. Each ends before another process can lead.

use anyhow::{Context, Result};
use api::Metadata;
use http::Method;
use kube::api::ListParams;
use kube::core::Request;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::mirror::Bare;
use crate::controller::request::REQUEST_LIMIT;
use crate::controller::tenure::Fence;
use crate::hub::Client;

#[derive(Clone)]
pub struct Writer {
    pub hub: Client,
    pub fence: Fence,
}

#[derive(Deserialize)]
struct List<T> {
    items: Vec<T>,
}

impl Writer {
    async fn call(&self, verb: &str, method: Method, path: &str, body: Option<&Value>) -> Result<String> {
        let answer = self.hub.call(method, path, body, self.fence.limit(REQUEST_LIMIT)).await;
        answer.with_context(|| format!("can't {verb} {path}"))
    }

    /// `None` only if the server says that this very object doesn't exist.
    pub async fn get<T: DeserializeOwned>(&self, collection: &str, name: &str) -> Result<Option<T>> {
        let path = format!("{collection}/{name}");
        match self.hub.call(Method::GET, &path, None::<&Value>, REQUEST_LIMIT).await {
            Err(failure) if failure.is_absence_of(name) => Ok(None),
            answer => Ok(Some(serde_json::from_str(&answer.with_context(|| format!("can't get {path}"))?)?)),
        }
    }

    /// As they are now, which a watch may not show yet.
    pub async fn list<T: DeserializeOwned>(&self, collection: &str, labels: &str) -> Result<Vec<T>> {
        let request = Request::new(collection).list(&ListParams::default().labels(labels))?;
        let answer =
            self.hub.fetch(request, REQUEST_LIMIT).await.with_context(|| format!("can't list {collection}"))?;
        Ok(serde_json::from_str::<List<T>>(&answer)?.items)
    }

    /// Gives the new object's version.
    pub async fn create(&self, collection: &str, object: &Value) -> Result<String> {
        version_in(&self.call("create in", Method::POST, collection, Some(object)).await?)
    }

    /// A merge patch of the object at this version. Gives its next one.
    pub async fn patch(&self, path: &str, version: &str, mut patch: Value) -> Result<String> {
        json_patch::merge(&mut patch["metadata"], &json!({"resourceVersion": version}));
        version_in(&self.call("patch", Method::PATCH, path, Some(&patch)).await?)
    }

    /// Only the object at this version.
    pub async fn delete(&self, path: &str, version: &str) -> Result<()> {
        let options = json!({"preconditions": {"resourceVersion": version}});
        self.call("delete", Method::DELETE, path, Some(&options)).await.map(drop)
    }
}

fn version_in(answer: &str) -> Result<String> {
    let Bare { metadata: Metadata { resource_version, .. } } = serde_json::from_str(answer)?;
    Ok(resource_version)
}
