//! What kube's `Api` needs for kinds that k8s-openapi has no type for, and where its own answers won't do.

use std::fmt::Debug;

use api::Kind;
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams, Preconditions};
use kube::{Api, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::failure::Failure;

pub fn resource(api_version: &str, kind: &str) -> ApiResource {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}

pub fn resource_of(kind: Kind) -> ApiResource {
    resource(&kind.api_version(), kind.name())
}

/// An empty namespace stands for all, or for none.
pub fn dynamic_api(apis: &kube::Client, resource: &ApiResource, namespace: &str) -> Api<DynamicObject> {
    Api::all_with(apis.clone(), resource).constrain(namespace)
}

/// Between a `DynamicObject` and one of our own types.
pub fn convert<T: DeserializeOwned>(object: impl Serialize) -> Result<T, Failure> {
    serde_json::to_value(object).and_then(serde_json::from_value).map_err(Failure::unreadable)
}

/// `None` only if the server says that this very object doesn't exist. `Api::get_opt` takes any 404 for that.
pub async fn find<K: Clone + Debug + DeserializeOwned>(api: &Api<K>, name: &str) -> Result<Option<K>, Failure> {
    match api.get(name).await.map_err(Failure::from) {
        Err(failure) if failure.is_absence_of(name) => Ok(None),
        found => found.map(Some),
    }
}

/// A merge patch of the object at this version, or of its status if the patch has one. Gives its next version.
pub async fn patch_at(
    api: &Api<DynamicObject>,
    name: &str,
    version: &str,
    mut patch: Value,
) -> Result<String, Failure> {
    patch["metadata"]["resourceVersion"] = json!(version);
    let patched = match patch.get("status") {
        Some(_) => api.patch_status(name, &PatchParams::default(), &Patch::Merge(patch)).await?,
        None => api.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await?,
    };
    Ok(patched.resource_version().unwrap_or_default())
}

/// Only the object at this version.
pub async fn delete_at(api: &Api<DynamicObject>, name: &str, version: &str) -> Result<(), Failure> {
    let preconditions = Preconditions { resource_version: Some(version.into()), uid: None };
    api.delete(name, &DeleteParams::default().preconditions(preconditions)).await?;
    Ok(())
}
