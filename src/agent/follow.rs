//! Follows one kind of object in the managed cluster, for ever.

use std::convert::Infallible;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1 as core;
use kube::Resource;
use serde::de::DeserializeOwned;
use tracing::{info, warn};

use super::objects::{Metadata, Node, Pod};
use crate::hub::{Backoff, Change, Client, Collection, Complaints, Identified, Identity, Typed, Watcher};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(20));

pub trait Followed: DeserializeOwned + Identified {
    /// The type with all fields, which knows the kind's URL.
    type Whole: Resource<DynamicType = ()>;
    const FIELD_SELECTOR: Option<&'static str>;
}

impl Followed for Node {
    type Whole = core::Node;
    const FIELD_SELECTOR: Option<&'static str> = None;
}

impl Followed for Pod {
    type Whole = core::Pod;
    const FIELD_SELECTOR: Option<&'static str> = Some("spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed");
}

impl Identified for Node {
    fn identity(&self) -> Identity<'_> {
        identity(&self.metadata)
    }
}

impl Identified for Pod {
    fn identity(&self) -> Identity<'_> {
        identity(&self.metadata)
    }
}

fn identity(metadata: &Metadata) -> Identity<'_> {
    Identity { namespace: &metadata.namespace, name: &metadata.name, version: &metadata.resource_version }
}

pub async fn follow<T: Followed>(client: &Client, mut report: impl FnMut(Change<T>)) -> Infallible {
    let plural = T::Whole::plural(&());
    let collection = Collection::of::<T::Whole>(None, T::FIELD_SELECTOR.map(Into::into));
    let mut changes = Watcher::new(client.clone(), collection, Typed::<T>::default(), BACKOFF).changes();
    let (mut count, mut complaints) = (0u64, Complaints::default());
    while let Some(change) = changes.next().await {
        match &change {
            Change::Listing => count = 0,
            Change::Put(_) => count += 1,
            Change::Listed => info!(count, "listed the managed cluster's {plural}"),
            Change::WentBack => warn!("the managed cluster has gone back in time; listing its {plural} again"),
            Change::Failed(verb, failure) => {
                complaints.warn(&format!("cannot {verb} the managed cluster's {plural}: {failure}; will try again"));
            }
            Change::Deleted(_) | Change::Watching(_) => {}
        }
        report(change);
    }
    std::future::pending().await
}
