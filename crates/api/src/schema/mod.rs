//! Defaults and checks an object as the API server would under our CRDs, for objects that never met one.

mod check;
mod prune;
mod wording;

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

pub use prune::prune;
use regex::Regex;
use serde_json::{Value, json};

use super::crd::open_api_schema;
use super::wire::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_VALUE, QUALIFIED_NAME};
use super::{FieldPath, Kind};

/// One way in which a value breaks its schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub path: FieldPath,
    pub problem: String,
    /// The schema has no such field, as opposed to a wrong value for one that it has.
    pub unknown_field: bool,
}

/// The schema of a whole object, metadata included.
pub fn of(kind: Kind) -> &'static Schema {
    static SCHEMAS: [OnceLock<Schema>; Kind::ALL.len()] = [const { OnceLock::new() }; Kind::ALL.len()];
    SCHEMAS[kind as usize].get_or_init(|| {
        let mut source = open_api_schema(kind);
        source["properties"]["metadata"] = metadata();
        Schema::compile(&source)
    })
}

pub(super) fn placement_spec() -> &'static Schema {
    static SPEC: LazyLock<Schema> =
        LazyLock::new(|| Schema::compile(&open_api_schema(Kind::Placement)["properties"]["spec"]));
    &SPEC
}

/// The server's own rules for metadata, which no CRD spells out.
fn metadata() -> Value {
    let (text, flag) = (json!({"type": "string"}), json!({"type": "boolean"}));
    let (integer, time) = (json!({"type": "integer"}), json!({"type": "string", "format": "date-time"}));
    // The default makes an object without metadata one without a name.
    json!({"type": "object", "default": {}, "required": ["name"], "properties": {
        "name": {"type": "string", "maxLength": 253, "pattern": DNS_SUBDOMAIN},
        "namespace": {"type": "string", "maxLength": 63, "pattern": DNS_LABEL},
        "labels": {
            "type": "object",
            "propertyNames": {"type": "string", "maxLength": 317, "pattern": QUALIFIED_NAME},
            "additionalProperties": {"type": "string", "maxLength": 63, "pattern": LABEL_VALUE},
        },
        "annotations": {"type": "object", "additionalProperties": {"type": "string"}},
        "ownerReferences": {"type": "array", "items": {
            "type": "object",
            "required": ["apiVersion", "kind", "name", "uid"],
            "properties": {
                "apiVersion": text, "kind": text, "name": text, "uid": text,
                "controller": flag, "blockOwnerDeletion": flag,
            },
        }},
        "finalizers": {"type": "array", "items": text},
        "managedFields": {"type": "array"},
        "generateName": text, "selfLink": text, "uid": text, "resourceVersion": text,
        "generation": integer, "deletionGracePeriodSeconds": integer,
        "creationTimestamp": time, "deletionTimestamp": time,
    }})
}

/// The keywords that our CRDs use, ready to run.
pub struct Schema {
    shape: Shape,
    default: Option<Value>,
    nullable: bool,
}

enum Shape {
    Any,
    Boolean,
    Integer { min: i64, max: i64 },
    Text(TextRules),
    IntOrText(TextRules),
    List { items: Box<Schema>, max_items: usize, keys: Vec<String> },
    Map { keys: Box<TextRules>, values: Box<Schema> },
    Record { fields: BTreeMap<String, Schema>, required: Vec<String> },
}

struct TextRules {
    min_length: usize,
    max_length: usize,
    choices: Vec<String>,
    pattern: Option<Regex>,
    format: String,
}

impl Schema {
    /// Fills in defaults, drops nulls, and returns what is wrong, up to a screenful. Unknown fields stay.
    pub fn apply(&self, value: &mut Value) -> Vec<Violation> {
        check::run(self, value)
    }

    fn compile(source: &Value) -> Self {
        let child = |keyword: &str| Box::new(Self::compile(&source[keyword]));
        let shape = match (source["type"].as_str(), source["properties"].as_object()) {
            (_, Some(fields)) => Shape::Record {
                fields: fields.iter().map(|(name, field)| (name.clone(), Self::compile(field))).collect(),
                required: words(&source["required"]),
            },
            (Some("object"), None) => Shape::Map {
                keys: Box::new(TextRules::compile(&source["propertyNames"])),
                values: child("additionalProperties"),
            },
            (Some("array"), _) => Shape::List {
                items: child("items"),
                max_items: size(&source["maxItems"]).unwrap_or(usize::MAX),
                keys: words(&source["x-kubernetes-list-map-keys"]),
            },
            // The server does not hold a number to the format `int32`.
            (Some("integer"), _) => Shape::Integer {
                min: source["minimum"].as_i64().unwrap_or(i64::MIN),
                max: source["maximum"].as_i64().unwrap_or(i64::MAX),
            },
            (Some("boolean"), _) => Shape::Boolean,
            (Some("string"), _) => Shape::Text(TextRules::compile(source)),
            _ if source["x-kubernetes-int-or-string"] == true => Shape::IntOrText(TextRules::compile(source)),
            _ => Shape::Any,
        };
        Self { shape, default: source.get("default").cloned(), nullable: source["nullable"] == true }
    }
}

impl TextRules {
    fn compile(source: &Value) -> Self {
        Self {
            min_length: size(&source["minLength"]).unwrap_or(0),
            max_length: size(&source["maxLength"]).unwrap_or(usize::MAX),
            choices: words(&source["enum"]),
            // The patterns are our own, and a test compiles them all.
            pattern: source["pattern"].as_str().and_then(|pattern| Regex::new(pattern).ok()),
            format: source["format"].as_str().unwrap_or_default().to_owned(),
        }
    }
}

fn size(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

fn words(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}
