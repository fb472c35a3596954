//! Applies and deletes objects of any kind.

use anyhow::{Context, Result};
use kube::api::{ApiResource, DeleteParams, DynamicObject, Patch, PatchParams};
use kube::{Api, Resource, ResourceExt};

use crate::cli::session::Session;
use crate::hub::{dynamic_api, resource};

/// An object that has nothing but its name.
pub fn named<K: Resource<DynamicType = ()>>(name: &str) -> DynamicObject {
    DynamicObject::new(name, &ApiResource::erase::<K>(&()))
}

/// By server-side apply, which writes nothing if nothing differs.
pub fn apply(session: &Session, objects: &[DynamicObject]) -> Result<()> {
    let params = PatchParams::apply("placewright-join").force();
    objects.iter().try_for_each(|object| {
        let (api, name) = (api_of(session, object), object.name_any());
        let answer = session.wait(api.patch(&name, &params, &Patch::Apply(object)));
        answer.map(drop).with_context(|| format!("can't apply {}/{name}", api.resource_url()))
    })
}

/// Says whether any of them existed.
pub fn delete(session: &Session, objects: &[DynamicObject]) -> Result<bool> {
    objects.iter().try_fold(false, |found, object| {
        let (api, name) = (api_of(session, object), object.name_any());
        match session.wait(api.delete(&name, &DeleteParams::default())) {
            Err(failure) if failure.is_absence_of(&name) => Ok(found),
            answer => answer.map(|_| true).with_context(|| format!("can't delete {}/{name}", api.resource_url())),
        }
    })
}

fn api_of(session: &Session, object: &DynamicObject) -> Api<DynamicObject> {
    let types = object.types.clone().unwrap_or_default();
    dynamic_api(&session.apis, &resource(&types.api_version, &types.kind), &object.namespace().unwrap_or_default())
}
