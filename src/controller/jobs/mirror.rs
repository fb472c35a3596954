//! A job's own copy of one collection: a kube-runtime store that our watcher feeds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use api::Metadata;
use engine::Key;
use futures::FutureExt;
use futures::stream::{BoxStream, StreamExt};
use kube::api::{ApiResource, NotUsed, Object};
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher::Event;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::hub::{
    Backoff, Change, Client, Collection, Complaints, Decoder, Identified, Identity, WatchHealth, Watcher,
};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(5));
/// A store has one kind, whose name kube would copy into each key.
const UNNAMED: ApiResource = ApiResource {
    group: String::new(),
    version: String::new(),
    api_version: String::new(),
    kind: String::new(),
    plural: String::new(),
};

/// Any object, for those who need nothing but its metadata.
#[derive(Deserialize)]
pub struct Bare {
    pub metadata: Metadata,
}

/// Its `spec` is what the job keeps of the object, or why that has never been readable.
pub type Entry<T> = Object<Result<T, String>, NotUsed>;

/// The objects that have changed, each with what it was.
pub type Changed<T> = Vec<(Key, Option<T>)>;

/// It moves from one state that the server has had to another: a list takes effect when it is complete.
#[derive(Clone)]
pub struct Mirror<T: Clone + 'static> {
    pub store: Store<Entry<T>>,
    /// The store has no order and no index.
    keys: Arc<Mutex<BTreeSet<Key>>>,
    is_watching: Arc<AtomicBool>,
    health: WatchHealth,
}

impl<T: Clone + PartialEq + Send + Sync + 'static> Mirror<T> {
    /// Keeps of each object only what `reduce` gives, and reports no other change. Only polling the changes moves it.
    pub fn new<W: DeserializeOwned>(
        hub: &Client,
        collection: Collection,
        reduce: impl Fn(W) -> T + Send + Sync + 'static,
    ) -> (Self, BoxStream<'static, Changed<T>>) {
        let decoder = Reducer(Box::new(move |json| serde_json::from_str(json).map(&reduce)));
        let (path, writer) = (collection.path.clone(), Writer::new(UNNAMED));
        let watcher = Watcher::new(hub.clone(), collection, decoder, BACKOFF);
        let (keys, is_watching, complaints) = Default::default();
        let mirror = Self { store: writer.as_reader(), keys, is_watching, health: watcher.health.clone() };
        let mut feed = Feed { mirror: mirror.clone(), writer, path, is_listing: false, complaints };
        (mirror, watcher.changes().filter_map(move |change| std::future::ready(feed.apply(change))).boxed())
    }

    pub async fn wait_until_listed(&self) {
        // The store's writer lives as long as the job.
        let _ = self.store.wait_until_ready().await;
    }

    pub fn is_listed(&self) -> bool {
        self.wait_until_listed().now_or_never().is_some()
    }

    /// Whether a change would be heard of.
    pub fn is_alive(&self) -> bool {
        self.is_watching.load(Ordering::Relaxed) && self.health.silence() < WatchHealth::LONGEST_SILENCE
    }

    pub fn get(&self, key: &Key) -> Option<T> {
        self.store.get(&reference(key))?.spec.as_ref().ok().cloned()
    }

    /// Readable or not.
    pub fn has(&self, key: &Key) -> bool {
        self.keys.lock().contains(key)
    }

    pub fn keys_where(&self, is_wanted: impl Fn(&T) -> bool) -> Vec<Key> {
        self.store.state_filter(|it| it.spec.as_ref().is_ok_and(&is_wanted)).iter().map(|it| key_of(it)).collect()
    }

    /// Those in the namespace whose names start so.
    pub fn starting_with(&self, namespace: &str, prefix: &str) -> Vec<(Key, T)> {
        let keys = self.keys.lock();
        let from = keys.range(Key::new(namespace, prefix)..);
        let within = from.take_while(|key| &*key.namespace == namespace && key.name.starts_with(prefix));
        within.filter_map(|key| Some((key.clone(), self.get(key)?))).collect()
    }
}

pub fn keys<T>(changed: Changed<T>) -> Vec<Key> {
    changed.into_iter().map(|(key, _)| key).collect()
}

pub fn key_of<T: Clone>(entry: &Entry<T>) -> Key {
    let Identity { namespace, name, .. } = Identity::of(&entry.metadata);
    Key::new(namespace, name)
}

pub fn reference<T: Clone>(key: &Key) -> ObjectRef<Entry<T>> {
    ObjectRef::new_with(&key.name, UNNAMED).within(&key.namespace)
}

struct Feed<T: Clone + 'static> {
    mirror: Mirror<T>,
    writer: Writer<Entry<T>>,
    path: String,
    is_listing: bool,
    complaints: Complaints,
}

impl<T: Clone + PartialEq + Send + Sync + 'static> Feed<T> {
    fn apply(&mut self, change: Change<Entry<T>>) -> Option<Changed<T>> {
        let event = self.event_of(change)?;
        let before = self.touched_by(&event);
        self.writer.apply_watcher_event(&event);
        let after = self.touched_by(&event);

        let mut keys = self.mirror.keys.lock();
        before.keys().for_each(|key| _ = keys.remove(key));
        keys.extend(after.keys().cloned());
        let added = after.keys().filter(|key| !before.contains_key(key)).map(|key| (key.clone(), None));
        let others = before.iter().filter(|(key, old)| after.get(key).is_none_or(|new| new.spec != old.spec));
        Some(added.chain(others.map(|(key, old)| (key.clone(), old.spec.clone().ok()))).collect())
    }

    fn touched_by(&self, event: &Event<Entry<T>>) -> BTreeMap<Key, Arc<Entry<T>>> {
        let store = &self.mirror.store;
        let entries = match event {
            Event::Apply(entry) | Event::Delete(entry) => Vec::from_iter(store.get(&reference(&key_of(entry)))),
            Event::InitDone => store.state(),
            Event::Init | Event::InitApply(_) => Vec::new(),
        };
        entries.into_iter().map(|entry| (key_of(&entry), entry)).collect()
    }

    fn event_of(&mut self, change: Change<Entry<T>>) -> Option<Event<Entry<T>>> {
        match change {
            Change::Listing | Change::Listed => {
                self.is_listing = matches!(change, Change::Listing);
                return Some(if self.is_listing { Event::Init } else { Event::InitDone });
            }
            Change::Put(entry) if self.is_listing => return Some(Event::InitApply(self.or_last_readable(entry))),
            Change::Put(entry) => return Some(Event::Apply(self.or_last_readable(entry))),
            Change::Deleted(entry) => return Some(Event::Delete(entry)),
            Change::Watching(watching) => self.mirror.is_watching.store(watching, Ordering::Relaxed),
            Change::WentBack => {}
            Change::Failed(verb, failure) => {
                let reason = match failure.code() {
                    Some(410) => return None,
                    Some(404) => "the hub doesn't serve it. Is its CRD installed?".into(),
                    _ => failure.to_string(),
                };
                self.complaints.warn(&format!("can't {verb} {}: {reason}", self.path));
            }
        }
        None
    }

    fn or_last_readable(&mut self, entry: Entry<T>) -> Entry<T> {
        let Err(error) = &entry.spec else { return entry };
        let key = key_of(&entry);
        self.complaints.warn(&format!("can't decode {key} of {}: {error}", self.path));
        Entry { spec: self.mirror.get(&key).map_or(entry.spec, Ok), ..entry }
    }
}

impl<T: Clone + Send + 'static> Identified for Entry<T> {
    fn identity(&self) -> Identity<'_> {
        Identity::of(&self.metadata)
    }
}

type Reduce<T> = dyn Fn(&str) -> serde_json::Result<T> + Send + Sync;

struct Reducer<T>(Box<Reduce<T>>);

impl<T: Clone + Send + 'static> Decoder for Reducer<T> {
    type Wire<'a> = &'a RawValue;
    type Object = Entry<T>;

    fn decode(&self, json: &RawValue) -> Entry<T> {
        let Identity { namespace, name, version } = Identity::in_json(json);
        let mut entry =
            Entry::new(name, &UNNAMED, self.0(json.get()).map_err(|error| error.to_string())).within(namespace);
        entry.metadata.resource_version = Some(version.into());
        entry
    }
}
