//! Tells when a server has gone back in time, as after its etcd was restored.
//!
//! A watch can't: from a version in the server's future, it just stays quiet. So we ask for the object that changed
//! last, since a restore undoes that change before any other. The answer also has the server's own latest version.
//! Versions are compared as integers, within one collection.

use std::sync::Arc;

use kube::api::ListParams;
use parking_lot::{Mutex, MutexGuard};

use super::client::Client;
use super::collection::{Collection, Identity, Outline, Page};
use super::failure::Failure;
use super::health::WatchHealth;

/// What has been seen of one collection.
#[derive(Clone, Default)]
pub struct History(Arc<Mutex<Seen>>);

#[derive(Clone, Default)]
pub(super) struct Seen {
    /// Of any list, event or bookmark.
    newest: u64,
    /// Of the last list, which may lack an object that was deleted just before.
    listed: u64,
    last_change: Option<LastChange>,
}

#[derive(Clone, Default)]
struct LastChange {
    namespace: String,
    name: String,
    version: u64,
    deleted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// The server still has the last change that we saw.
    Unchanged,
    /// That object has changed again.
    Changed,
    /// That object was deleted, or else its creation was undone.
    Missing,
    WentBack,
}

impl Seen {
    pub fn note_version(&mut self, version: &str) {
        self.newest = self.newest.max(version.parse().unwrap_or(0));
    }

    pub fn note_list(&mut self, version: &str) {
        self.listed = version.parse().unwrap_or(0);
        self.note_version(version);
    }

    pub fn note_object(&mut self, object: Identity, deleted: bool) {
        let Ok(version) = object.version.parse() else { return };
        self.newest = self.newest.max(version);
        let last = self.last_change.get_or_insert_default();
        if version >= last.version {
            object.namespace.clone_into(&mut last.namespace);
            object.name.clone_into(&mut last.name);
            (last.version, last.deleted) = (version, deleted);
        }
    }

    fn compare(&self, Page { metadata, items }: Page<Outline>) -> Finding {
        let is_before = |version: &str, seen: u64| version.parse().is_ok_and(|version: u64| version < seen);
        if is_before(&metadata.version, self.newest) {
            return Finding::WentBack;
        }
        let Some(last) = &self.last_change else { return Finding::Unchanged };
        match items.iter().flatten().map(|item| item.metadata).find(|found| found.name == last.name) {
            Some(found) if is_before(found.version, last.version) => Finding::WentBack,
            Some(found) if found.version.parse() != Ok(last.version) => Finding::Changed,
            None if !last.deleted => Finding::Missing,
            _ => Finding::Unchanged,
        }
    }
}

impl History {
    pub(super) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock()
    }

    /// Any write that is made from now on gets a higher version than this.
    pub fn newest(&self) -> u64 {
        self.seen().newest
    }

    /// No change that has been seen is newer. Bookmarks are left out, as another's watch gets them at other times.
    pub fn newest_change(&self) -> Option<u64> {
        let seen = self.seen();
        (seen.listed > 0).then(|| seen.listed.max(seen.last_change.as_ref().map_or(0, |last| last.version)))
    }

    pub fn forget(&self) {
        *self.seen() = Seen::default();
    }

    /// Compares the server with what has been seen so far, at the cost of a list of one object.
    pub async fn check(&self, client: &Client, collection: &Collection) -> Result<Finding, Failure> {
        let seen = self.seen().clone();
        if seen.newest == 0 {
            return Ok(Finding::Unchanged);
        }
        let mut narrowed = collection.clone();
        if let Some(LastChange { namespace, name, .. }) = &seen.last_change {
            let within = if namespace.is_empty() { "" } else { ",metadata.namespace=" };
            narrowed.field_selector = Some(format!("metadata.name={name}{within}{namespace}"));
        }
        let text = narrowed.fetch(client, ListParams::default().limit(1), WatchHealth::WATCH_TIME).await?;
        Ok(seen.compare(serde_json::from_str(&text).map_err(Failure::unreadable)?))
    }
}
