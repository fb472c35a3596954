//! What has changed of a cluster, so that the expressions which read none of it need not run again.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

const PARTS: [&str; 3] = ["metadata", "spec", "status"];

pub enum Changed<'a> {
    Anything,
    /// Each as its part, such as `status`, and its name there.
    Fields(Vec<[&'a str; 2]>),
    /// The AddOnPlacementScore of this name.
    Scores(&'a str),
}

type Fields<'a> = BTreeMap<&'a str, &'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parts<'a> {
    #[serde(borrow)]
    metadata: Fields<'a>,
    spec: Fields<'a>,
    status: Fields<'a>,
}

impl<'a> Changed<'a> {
    /// Between two versions of a cluster's JSON.
    pub fn between(old: &'a str, new: &'a str) -> Self {
        let parts = |json| serde_json::from_str(json).map(|it: Parts| [it.metadata, it.spec, it.status]);
        let Ok((old, new)) = parts(old).and_then(|old| Ok((old, parts(new)?))) else { return Self::Anything };
        let mut changed = Vec::new();
        for ((part, old), new) in PARTS.into_iter().zip(&old).zip(&new) {
            let differs = |name: &&&str| old.get(*name).map(|it| it.get()) != new.get(*name).map(|it| it.get());
            let names = old.keys().chain(new.keys().filter(|name| !old.contains_key(*name)));
            changed.extend(names.filter(differs).map(|&name| [part, name]));
        }
        Self::Fields(changed)
    }
}

/// Whether any of the fields bears on the value that these keys lead to, from the cluster.
pub(super) fn reach(fields: &[[&str; 2]], keys: &[String]) -> bool {
    let is_compared = keys.first().is_some_and(|part| PARTS.contains(&part.as_str()));
    !is_compared || fields.iter().any(|field| field.iter().zip(keys).all(|(a, b)| a == b))
}
