//! What the kinds share on the wire: lenient decoding, and pieces of schema.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Number;

pub(super) const DNS_LABEL: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
pub(super) const DNS_SUBDOMAIN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
pub(super) const LABEL_VALUE: &str = r"^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$";
pub(super) const QUALIFIED_NAME: &str =
    r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$";
/// Matches what `QUALIFIED_NAME` does. The spelling is that of OCM's CRD, so that the two compare equal.
pub(super) const TOPOLOGY_KEY: &str =
    r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$";
pub(super) const GROUP_NAME: &str = r"^[a-zA-Z0-9][-A-Za-z0-9_.]{0,61}[a-zA-Z0-9]$";
pub(super) const GROUP_SIZE: &str = r"^((100|[1-9][0-9]{0,1})%|[1-9][0-9]*)$";
pub(super) const SCORE_RATE_LIMIT: &str = r"^[0-9]+[hms]$";
pub(super) const TAINT_EFFECTS: [&str; 3] = ["NoSelect", "PreferNoSelect", "NoSelectIfNew"];

/// Marks a list whose items are told apart by these comma-separated fields.
pub(super) fn keyed_by(keys: &'static str) -> impl FnMut(&mut Schema) {
    move |schema| {
        schema.insert("x-kubernetes-list-type".into(), "map".into());
        schema.insert("x-kubernetes-list-map-keys".into(), keys.split(',').collect());
    }
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(super) fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

pub(super) trait Saturating: Default {
    fn saturating_from(value: i64) -> Self;
}

impl Saturating for i64 {
    fn saturating_from(value: i64) -> Self {
        value
    }
}

impl Saturating for i32 {
    fn saturating_from(value: i64) -> Self {
        Self::try_from(value).unwrap_or(if value < 0 { Self::MIN } else { Self::MAX })
    }
}

pub(super) fn integer<'de, D: Deserializer<'de>, T: Saturating>(from: D) -> Result<T, D::Error> {
    Ok(optional_integer(from)?.unwrap_or_default())
}

pub(super) fn optional_integer<'de, D: Deserializer<'de>, T: Saturating>(from: D) -> Result<Option<T>, D::Error> {
    // A cast from a float saturates.
    let whole = |number: Number| number.as_i64().or_else(|| number.as_f64().map(|float| float as i64));
    Ok(Option::deserialize(from)?.and_then(whole).map(T::saturating_from))
}

/// A field that takes a number or text, and means different things by `5` and `"5"`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum IntOrString {
    Int(i64),
    String(String),
}

impl<'de> Deserialize<'de> for IntOrString {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(match from.deserialize_any(NumberOrText)? {
            Scalar::Int(int) => Self::Int(int),
            Scalar::Float(float) => Self::Int(float as i64),
            Scalar::Text(text) => Self::String(text),
        })
    }
}

impl JsonSchema for IntOrString {
    fn schema_name() -> Cow<'static, str> {
        "IntOrString".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "integer"}, {"type": "string"}], "x-kubernetes-int-or-string": true})
    }
}

pub(super) enum Scalar {
    Int(i64),
    Float(f64),
    Text(String),
}

pub(super) struct NumberOrText;

impl Visitor<'_> for NumberOrText {
    type Value = Scalar;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an integer or a string")
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Scalar, E> {
        Ok(Scalar::Int(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Scalar, E> {
        Ok(i64::try_from(value).map_or(Scalar::Float(value as f64), Scalar::Int))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Scalar, E> {
        Ok(Scalar::Float(value))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Scalar, E> {
        Ok(Scalar::Text(value.to_owned()))
    }
}
