//! Follows one kind of object in the managed cluster, for ever.

use std::convert::Infallible;
use std::time::Duration;

use futures::StreamExt;
use serde::de::DeserializeOwned;
use tracing::{info, warn};

use super::ledger::Change;
use super::objects::{Metadata, Node, Pod};
use crate::hub::{self, Backoff, Client, Collection, Complaints, Identified, Identity, Typed, Watcher};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(20));

pub trait Followed: DeserializeOwned + Identified {
    const PLURAL: &'static str;
    const FIELD_SELECTOR: Option<&'static str>;
}

impl Followed for Node {
    const PLURAL: &'static str = "nodes";
    const FIELD_SELECTOR: Option<&'static str> = None;
}

impl Followed for Pod {
    const PLURAL: &'static str = "pods";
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
    let plural = T::PLURAL;
    let collection =
        Collection { path: format!("/api/v1/{plural}"), field_selector: T::FIELD_SELECTOR.map(Into::into) };
    let mut changes = Watcher::new(client.clone(), collection, Typed::<T>::default(), BACKOFF).changes();
    let (mut count, mut complaints) = (0u64, Complaints::default());
    while let Some(change) = changes.next().await {
        match change {
            hub::Change::Listing => {
                count = 0;
                report(Change::ListStarted);
            }
            hub::Change::Put(object) => {
                count += 1;
                report(Change::Applied(object));
            }
            hub::Change::Listed => {
                info!(count, "listed the managed cluster's {plural}");
                report(Change::ListEnded);
            }
            hub::Change::Deleted(object) => report(Change::Deleted(object)),
            hub::Change::Watching(watching) => report(Change::Watching(watching)),
            hub::Change::WentBack => warn!("the managed cluster has gone back in time; listing its {plural} again"),
            hub::Change::Failed(verb, failure) => {
                complaints.warn(&format!("cannot {verb} the managed cluster's {plural}: {failure}; will try again"));
            }
        }
    }
    std::future::pending().await
}
