//! A job's own copy of one collection.

use std::collections::BTreeMap;
use std::future::pending;
use std::time::Duration;

use api::Metadata;
use engine::Key;
use futures::stream::{BoxStream, StreamExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::hub::{
    Backoff, Change, Client, Collection, Complaints, Decoder, Identified, Identity, WatchHealth, Watcher,
};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(5));

/// Any object, for those who need nothing but its metadata.
#[derive(Deserialize)]
pub struct Bare {
    pub metadata: Metadata,
}

/// It moves from one state that the server has had to another: a list takes effect when it is complete.
pub struct Mirror<T> {
    path: String,
    changes: BoxStream<'static, Change<Item<T>>>,
    /// `None` for an object that has never been readable.
    objects: BTreeMap<Key, Option<T>>,
    list: Option<BTreeMap<Key, Option<T>>>,
    is_listed: bool,
    is_watching: bool,
    health: WatchHealth,
    complaints: Complaints,
}

/// The objects that have changed, each with what it was.
pub type Changed<T> = Vec<(Key, Option<T>)>;

impl<T: Clone + PartialEq + Send + 'static> Mirror<T> {
    /// Keeps of each object only what `reduce` gives, and reports no other change.
    pub fn new<W: DeserializeOwned>(
        hub: &Client,
        collection: Collection,
        reduce: impl Fn(W) -> T + Send + Sync + 'static,
    ) -> Self {
        let decoder = Reducer(Box::new(move |json| serde_json::from_str(json).map(&reduce)));
        let path = collection.path.clone();
        let watcher = Watcher::new(hub.clone(), collection, decoder, BACKOFF);
        Self {
            path,
            health: watcher.health.clone(),
            changes: watcher.changes(),
            objects: BTreeMap::new(),
            list: None,
            is_listed: false,
            is_watching: false,
            complaints: Complaints::default(),
        }
    }

    pub fn is_listed(&self) -> bool {
        self.is_listed
    }

    /// Whether a change would be heard of.
    pub fn is_alive(&self) -> bool {
        self.is_watching && self.health.silence() < WatchHealth::LONGEST_SILENCE
    }

    pub fn get(&self, key: &Key) -> Option<&T> {
        self.objects.get(key)?.as_ref()
    }

    /// Readable or not.
    pub fn has(&self, key: &Key) -> bool {
        self.objects.contains_key(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &T)> {
        self.objects.iter().filter_map(|(key, object)| Some((key, object.as_ref()?)))
    }

    /// Those in the namespace whose names start so.
    pub fn starting_with(&self, namespace: &str, prefix: &str) -> Vec<(&Key, &T)> {
        let from = self.objects.range(Key::new(namespace, prefix)..);
        let within = from.take_while(|(key, _)| &*key.namespace == namespace && key.name.starts_with(prefix));
        within.filter_map(|(key, object)| Some((key, object.as_ref()?))).collect()
    }

    /// Takes in one event. Dropping it loses nothing.
    pub async fn changed(&mut self) -> Changed<T> {
        let Some(change) = self.changes.next().await else { return pending().await };
        match change {
            Change::Listing => self.list = Some(BTreeMap::new()),
            Change::Listed => return self.finish_list(),
            Change::Put(item) => return self.put(item),
            Change::Deleted(Item { key, .. }) => return Vec::from_iter(self.objects.remove_entry(&key)),
            Change::Watching(watching) => self.is_watching = watching,
            Change::WentBack => {}
            Change::Failed(verb, failure) => {
                let reason = match failure.code() {
                    Some(410) => return Vec::new(),
                    Some(404) => "the hub doesn't serve it. Is its CRD installed?".into(),
                    _ => failure.to_string(),
                };
                self.complaints.warn(&format!("can't {verb} {}: {reason}", self.path));
            }
        }
        Vec::new()
    }

    fn put(&mut self, Item { key, object, .. }: Item<T>) -> Changed<T> {
        let object = object.map(Some).unwrap_or_else(|error| {
            self.complaints.warn(&format!("can't decode {key} of {}: {error}", self.path));
            self.get(&key).cloned()
        });
        if let Some(list) = &mut self.list {
            list.insert(key, object);
        } else if self.objects.get(&key) != Some(&object) {
            return vec![(key.clone(), self.objects.insert(key, object).flatten())];
        }
        Vec::new()
    }

    fn finish_list(&mut self) -> Changed<T> {
        let mut old = std::mem::replace(&mut self.objects, self.list.take().unwrap_or_default());
        self.is_listed = true;
        let differs = |(key, object): (&Key, &Option<T>)| {
            let old = old.remove(key);
            (old.as_ref() != Some(object)).then(|| (key.clone(), old.flatten()))
        };
        let mut changed: Changed<T> = self.objects.iter().filter_map(differs).collect();
        changed.extend(old);
        changed
    }
}

struct Item<T> {
    key: Key,
    version: String,
    object: serde_json::Result<T>,
}

impl<T: Send + 'static> Identified for Item<T> {
    fn identity(&self) -> Identity<'_> {
        Identity { namespace: &self.key.namespace, name: &self.key.name, version: &self.version }
    }
}

type Reduce<T> = dyn Fn(&str) -> serde_json::Result<T> + Send + Sync;

struct Reducer<T>(Box<Reduce<T>>);

#[derive(Default, Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    metadata: Identity<'a>,
}

impl<T: Send + 'static> Decoder for Reducer<T> {
    type Wire<'a> = &'a RawValue;
    type Object = Item<T>;

    fn decode(&self, json: &RawValue) -> Item<T> {
        let it = serde_json::from_str::<Outline>(json.get()).unwrap_or_default().metadata;
        Item { key: Key::new(it.namespace, it.name), version: it.version.into(), object: self.0(json.get()) }
    }
}
