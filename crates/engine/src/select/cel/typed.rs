//! A cluster as OCM's expressions see it: read into OCM's Go type and printed again.
//!
//! Fields that aren't named here stay as they are.

use api::text::{cut, suggest};
use api::time;
use placewright_cel::{Map, Outcome, Value, quantity};

use self::Type::*;

type Fields = &'static [(&'static str, Type)];

#[derive(Clone, Copy)]
enum Type {
    /// Absent when it is empty or zero.
    Optional,
    /// `""` when it is missing.
    Text,
    /// `false` when it is missing.
    Flag,
    /// In UTC and whole seconds; `null` when it is missing.
    Time,
    /// A map of canonical quantities; absent when it is empty.
    Resources,
    /// Always there.
    Struct(Fields),
    /// Absent when it is empty.
    List(Fields),
    /// `null` when it is missing.
    NullableList(Fields),
}

const CLUSTER: Fields = &[("metadata", Struct(METADATA)), ("spec", Struct(SPEC)), ("status", Struct(STATUS))];
const METADATA: Fields = &[
    ("annotations", Optional),
    ("creationTimestamp", Optional),
    ("finalizers", Optional),
    ("labels", Optional),
    ("ownerReferences", Optional),
];
const SPEC: Fields = &[
    ("hubAcceptsClient", Flag),
    ("leaseDurationSeconds", Optional),
    ("managedClusterClientConfigs", List(&[("caBundle", Optional), ("url", Text)])),
    ("taints", List(&[("effect", Text), ("key", Text), ("timeAdded", Time), ("value", Optional)])),
];
const STATUS: Fields = &[
    ("allocatable", Resources),
    ("capacity", Resources),
    ("clusterClaims", List(&[("name", Optional), ("value", Optional)])),
    ("conditions", NullableList(CONDITION)),
    ("managedNamespaces", List(&[("clusterSet", Text), ("conditions", List(CONDITION)), ("name", Text)])),
    ("version", Struct(&[("kubernetes", Optional)])),
];
const CONDITION: Fields = &[
    ("lastTransitionTime", Time),
    ("message", Text),
    ("observedGeneration", Optional),
    ("reason", Text),
    ("status", Text),
    ("type", Text),
];

pub fn cluster(stored: &Value) -> Outcome {
    structure(CLUSTER, stored)
}

/// What ObjectMeta has beside [`METADATA`].
const PLAIN_METADATA: [&str; 10] = [
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generateName",
    "generation",
    "managedFields",
    "name",
    "namespace",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// A field that an expression reads, and that no cluster can have.
#[derive(Debug, PartialEq)]
pub struct ImpossibleField {
    pub path: String,
    pub meant: Option<String>,
}

pub fn impossible_field(keys: &[&str]) -> Option<ImpossibleField> {
    let (mut fields, mut path) = (CLUSTER, String::from("managedCluster"));
    for (depth, &key) in keys.iter().enumerate() {
        let plain: &[&str] = match keys[..depth] {
            [] => &["apiVersion", "kind"],
            ["metadata"] => &PLAIN_METADATA,
            _ => &[],
        };
        match fields.iter().find(|(name, _)| *name == key) {
            Some((_, Struct(inner))) => (fields, path) = (inner, format!("{path}.{key}")),
            None if !plain.contains(&key) => {
                let beside = suggest(key, fields.iter().map(|(name, _)| name).chain(plain));
                let meant = elsewhere(key).or(beside.map(|name| format!("{path}.{name}")));
                return Some(ImpossibleField { path: format!("{path}.{}", cut(key.into(), 64)), meant });
            }
            _ => break,
        }
    }
    None
}

/// The path of the field of this name in `metadata`, `spec` or `status`.
fn elsewhere(key: &str) -> Option<String> {
    let has = |fields: Fields| fields.iter().any(|(name, _)| *name == key);
    let parts =
        [("metadata", has(METADATA) || PLAIN_METADATA.contains(&key)), ("spec", has(SPEC)), ("status", has(STATUS))];
    parts.iter().find(|(_, has)| *has).map(|(part, _)| format!("managedCluster.{part}.{key}"))
}

/// What needs no change is shared with `stored`, not copied.
fn structure(fields: Fields, stored: &Value) -> Outcome {
    let is_other = |(key, _): &&(Value, Value)| fields.iter().all(|(name, _)| key.as_text() != Some(name));
    let mut printed: Vec<_> = entries(stored).iter().filter(is_other).cloned().collect();
    for &(name, of_type) in fields {
        let found = entries(stored).iter().find(|(key, _)| key.as_text() == Some(name));
        if let Some(value) = field(of_type, found.map_or(&Value::Null, |(_, value)| value))? {
            printed.push((found.map_or_else(|| name.into(), |(key, _)| key.clone()), value));
        }
    }
    Map::new(printed).map(Value::Map)
}

fn field(of_type: Type, stored: &Value) -> Outcome<Option<Value>> {
    Ok(Some(match (of_type, stored) {
        (Optional | Resources | List(_), _) if is_empty(stored) => return Ok(None),
        (Text, Value::Null) => "".into(),
        (Flag, Value::Null) => false.into(),
        (Time, Value::String(text)) if !is_plain_utc(text) => {
            time::parse(text).map_or_else(|| stored.clone(), |time| time::format(time).into())
        }
        (Resources, _) => {
            let resources = entries(stored).iter().map(|(name, amount)| (name.clone(), canonical(amount)));
            Value::Map(Map::new(resources.collect())?)
        }
        (Struct(fields), _) => structure(fields, stored)?,
        (List(fields) | NullableList(fields), Value::List(items)) => {
            items.iter().map(|item| structure(fields, item)).collect::<Outcome>()?
        }
        _ => stored.clone(),
    }))
}

fn entries(value: &Value) -> &[(Value, Value)] {
    if let Value::Map(map) = value { map.entries() } else { &[] }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Int(0) => true,
        Value::String(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.entries().is_empty(),
        _ => false,
    }
}

fn is_plain_utc(time: &str) -> bool {
    time.len() == "2025-03-01T12:00:00Z".len() && time.ends_with('Z')
}

fn canonical(amount: &Value) -> Value {
    let of_text = |text: &str| quantity::canonical(text).map(|text| Value::from(&*text));
    match amount {
        Value::String(text) => of_text(text),
        number => of_text(&number.show()),
    }
    .unwrap_or_else(|| amount.clone())
}
