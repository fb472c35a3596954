//! The objects at one URL: how to ask for them, and how to read them.

use std::marker::PhantomData;
use std::time::Duration;

use kube::Resource;
use kube::api::{ApiResource, DynamicObject, ListParams, ObjectMeta, WatchParams};
use kube::client::Body;
use kube::core::Request;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::time::sleep;

use super::backoff::jittered;
use super::client::Client;
use super::failure::Failure;
use super::health::WatchHealth;

/// A page is held whole while it is decoded, and a Node can be tens of kilobytes.
const PAGE_SIZE: u32 = 250;
const PAGE_LIMIT: Duration = Duration::from_secs(30);
/// How often in a row [`Collection::list`] lets the server say that it is busy.
const REFUSALS: usize = 10;

/// The fields that the API server itself vouches for.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Identity<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    #[serde(rename = "resourceVersion")]
    pub version: &'a str,
}

/// Any object, however little else of it can be decoded.
#[derive(Default, Deserialize)]
pub(super) struct Outline<'a> {
    #[serde(borrow)]
    pub metadata: Identity<'a>,
}

impl<'a> Identity<'a> {
    pub fn in_json(object: &'a RawValue) -> Self {
        serde_json::from_str::<Outline>(object.get()).unwrap_or_default().metadata
    }

    pub fn of(ObjectMeta { namespace, name, resource_version, .. }: &'a ObjectMeta) -> Self {
        let [namespace, name, version] =
            [namespace, name, resource_version].map(|it| it.as_deref().unwrap_or_default());
        Self { namespace, name, version }
    }
}

pub trait Identified: Send + 'static {
    fn identity(&self) -> Identity<'_>;
}

/// Turns an object on the wire into what its reader keeps.
pub trait Decoder: Send + Sync + 'static {
    /// If one object doesn't fit this, its list or watch fails.
    type Wire<'a>: Deserialize<'a>;
    type Object: Identified;

    fn decode(&self, wire: Self::Wire<'_>) -> Self::Object;
}

/// The decoder for objects that are kept as serde reads them.
pub struct Typed<T>(PhantomData<fn() -> T>);

impl<T> Default for Typed<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: DeserializeOwned + Identified> Decoder for Typed<T> {
    type Wire<'a> = T;
    type Object = T;

    fn decode(&self, wire: T) -> T {
        wire
    }
}

#[derive(Deserialize)]
pub(super) struct Page<T> {
    pub metadata: PageMetadata,
    pub items: Option<Vec<T>>,
}

#[derive(Deserialize)]
pub(super) struct PageMetadata {
    #[serde(rename = "resourceVersion")]
    pub version: String,
    /// Empty on the last page.
    #[serde(default, rename = "continue")]
    pub next: String,
}

#[derive(Clone, Debug)]
pub struct Collection {
    pub path: String,
    pub field_selector: Option<String>,
    pub label_selector: Option<String>,
}

impl Collection {
    pub fn of<K: Resource<DynamicType = ()>>(namespace: Option<&str>, field_selector: Option<String>) -> Self {
        Self { path: K::url_path(&(), namespace), field_selector, label_selector: None }
    }

    pub fn dynamic(resource: &ApiResource, namespace: Option<&str>) -> Self {
        Self { path: DynamicObject::url_path(resource, namespace), field_selector: None, label_selector: None }
    }

    pub fn labelled(self, selector: &str) -> Self {
        Self { label_selector: Some(selector.into()), ..self }
    }

    /// One consistent list. A page is asked for again if the server is busy, and any other failure ends it.
    pub async fn list<D: Decoder>(&self, client: &Client, decoder: &D) -> Result<Vec<D::Object>, Failure> {
        let (mut objects, mut token, mut refusals) = (Vec::new(), String::new(), 0);
        loop {
            match self.page(client, decoder, &token).await {
                Ok(Page { metadata, items }) => {
                    objects.extend(items.into_iter().flatten());
                    if metadata.next.is_empty() {
                        return Ok(objects);
                    }
                    (token, refusals) = (metadata.next, 0);
                }
                Err(failure) => {
                    let Some(pause) = failure.busy_for().filter(|_| refusals < REFUSALS) else { return Err(failure) };
                    refusals += 1;
                    sleep(jittered(pause, &mut crate::random::rng())).await;
                }
            }
        }
    }

    /// The page that `token` leads to, or the first if that is empty.
    pub(super) async fn page<D: Decoder>(
        &self,
        client: &Client,
        decoder: &D,
        token: &str,
    ) -> Result<Page<D::Object>, Failure> {
        let text = self.fetch(client, ListParams::default().limit(PAGE_SIZE).continue_token(token), PAGE_LIMIT).await?;
        let Page { metadata, items } = serde_json::from_str::<Page<D::Wire<'_>>>(&text).map_err(Failure::unreadable)?;
        Ok(Page { metadata, items: items.map(|items| items.into_iter().map(|wire| decoder.decode(wire)).collect()) })
    }

    pub(super) async fn fetch(&self, client: &Client, params: ListParams, limit: Duration) -> Result<String, Failure> {
        let Self { field_selector, label_selector, .. } = self.clone();
        let params = ListParams { field_selector, label_selector, ..params };
        client.fetch(Request::new(&self.path).list(&params).map_err(Failure::unsendable)?, limit).await
    }

    /// The changes after `version`, one line of JSON each.
    pub(super) async fn watch(&self, client: &Client, version: &str) -> Result<Body, Failure> {
        let mut params = WatchParams::default().timeout(WatchHealth::WATCH_TIME.as_secs() as u32);
        params.field_selector.clone_from(&self.field_selector);
        params.label_selector.clone_from(&self.label_selector);
        let request = Request::new(&self.path).watch(&params, version).map_err(Failure::unsendable)?;
        client.within(WatchHealth::LONGEST_SILENCE, client.open(request)).await
    }
}
