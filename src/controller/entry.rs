//! Objects as kube's watcher carries them: decoded once, and never an error.

use std::borrow::Cow;
use std::marker::PhantomData;

use futures::stream::{BoxStream, StreamExt, TryStreamExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::runtime::watcher;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::pulse::WATCH_SECONDS;
use crate::api::{self, Kind};
use crate::engine::{Key, Object};

#[derive(Clone, Debug)]
pub struct Unreadable {
    pub key: Key,
    pub error: String,
}

pub type Decoded = Result<Object, Unreadable>;

pub enum Change {
    /// A list is about to be requested.
    Listing,
    Item(Decoded),
    Listed,
    Put(Decoded),
    Deleted {
        key: Key,
        version: String,
    },
}

pub type Changes = BoxStream<'static, watcher::Result<Change>>;

/// A consistent list of one kind in all namespaces, page by page, and then its changes.
pub fn changes(client: kube::Client, kind: Kind) -> Changes {
    match kind {
        Kind::ManagedCluster => changes_of::<api::ManagedCluster>(client),
        Kind::ManagedClusterSet => changes_of::<api::ManagedClusterSet>(client),
        Kind::ManagedClusterSetBinding => changes_of::<api::ManagedClusterSetBinding>(client),
        Kind::AddOnPlacementScore => changes_of::<api::AddOnPlacementScore>(client),
        Kind::Placement => changes_of::<api::Placement>(client),
        Kind::PlacementDecision => changes_of::<api::PlacementDecision>(client),
    }
}

fn changes_of<R: api::Resource>(client: kube::Client) -> Changes {
    let events = watcher(kube::Api::<Entry<R>>::all(client), watcher::Config::default().timeout(WATCH_SECONDS));
    let changes = events.map_ok(|event| match event {
        watcher::Event::Init => Change::Listing,
        watcher::Event::InitApply(entry) => Change::Item(entry.decoded),
        watcher::Event::InitDone => Change::Listed,
        watcher::Event::Apply(entry) => Change::Put(entry.decoded),
        watcher::Event::Delete(entry) => Change::Deleted {
            key: entry.decoded.map_or_else(|unreadable| unreadable.key, |object| Key::of(object.metadata())),
            version: entry.meta.resource_version.unwrap_or_default(),
        },
    });
    changes.boxed()
}

#[derive(Clone, Debug)]
struct Entry<R> {
    /// Holds only the `resourceVersion`, which is all that the watcher reads.
    meta: ObjectMeta,
    decoded: Decoded,
    kind: PhantomData<R>,
}

/// The fields that the API server itself vouches for.
#[derive(Default, Deserialize)]
struct Outline {
    metadata: Identity,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Identity {
    namespace: String,
    name: String,
    resource_version: String,
}

fn decode(kind: Kind, json: &str) -> (String, Decoded) {
    match Object::decode(kind, json) {
        Ok(object) => (object.metadata().resource_version.clone(), Ok(object)),
        Err(error) => {
            let Outline { metadata } = serde_json::from_str(json).unwrap_or_default();
            let key = Key::new(&metadata.namespace, &metadata.name);
            (metadata.resource_version, Err(Unreadable { key, error: error.to_string() }))
        }
    }
}

impl<'de, R: api::Resource> Deserialize<'de> for Entry<R> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (version, decoded) = decode(R::KIND, <&RawValue>::deserialize(deserializer)?.get());
        let meta = ObjectMeta { resource_version: Some(version), ..ObjectMeta::default() };
        Ok(Self { meta, decoded, kind: PhantomData })
    }
}

impl<R: api::Resource> kube::Resource for Entry<R> {
    type DynamicType = ();
    type Scope = kube::core::DynamicResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        R::KIND.name().into()
    }

    fn group((): &()) -> Cow<'_, str> {
        api::GROUP.into()
    }

    fn version((): &()) -> Cow<'_, str> {
        R::KIND.version().into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        R::KIND.plural().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
