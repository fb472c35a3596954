//! The six kinds as they come from the hub: decoded once, and never an error.

use api::{GROUP, Kind};
use engine::{Key, Object};
use serde_json::value::RawValue;

use crate::hub::{Client, Collection, Decoder, Failure, Identified, Identity, resource_of};

#[derive(Clone, Debug)]
pub struct Unreadable {
    pub key: Key,
    pub error: String,
    version: String,
}

pub type Decoded = Result<Object, Unreadable>;

impl Decoder for Kind {
    type Wire<'a> = &'a RawValue;
    type Object = Decoded;

    fn decode(&self, json: &RawValue) -> Decoded {
        Object::decode(*self, json.get()).map_err(|error| {
            let Identity { namespace, name, version } = Identity::in_json(json);
            Unreadable { key: Key::new(namespace, name), error: error.to_string(), version: version.into() }
        })
    }
}

impl Identified for Decoded {
    fn identity(&self) -> Identity<'_> {
        match self.as_ref().map(Object::metadata) {
            Ok(it) => Identity { namespace: &it.namespace, name: &it.name, version: &it.resource_version },
            Err(Unreadable { key, version, .. }) => Identity { namespace: &key.namespace, name: &key.name, version },
        }
    }
}

/// Every object of one kind, from one consistent list.
#[derive(Default)]
pub struct List {
    pub objects: Vec<Object>,
    pub unreadable: Vec<Unreadable>,
}

impl List {
    pub(super) fn push(&mut self, item: Decoded) {
        match item {
            Ok(object) => self.objects.push(object),
            Err(unreadable) => self.unreadable.push(unreadable),
        }
    }
}

/// Lists one kind in all namespaces, once.
pub async fn list(client: &Client, kind: Kind) -> anyhow::Result<List> {
    let (items, mut list) = (collection(kind).list(client, &kind).await, List::default());
    let explained = |failure: Failure| {
        let words = describe(kind, "list", &failure);
        anyhow::Error::new(failure).context(words)
    };
    items.map_err(explained)?.into_iter().for_each(|item| list.push(item));
    Ok(list)
}

pub fn collection(kind: Kind) -> Collection {
    Collection::dynamic(&resource_of(kind), None)
}

pub fn describe(kind: Kind, verb: &str, failure: &Failure) -> String {
    let reason = match failure.code() {
        Some(404) => format!(
            "the hub doesn't serve its version {}. If the CRD is missing, `placewright crds` prints it",
            kind.version()
        ),
        Some(403) => format!("the right to {verb} it is missing: {}", failure.message),
        _ => failure.to_string(),
    };
    format!("can't {verb} {}.{GROUP}: {reason}", kind.plural())
}
