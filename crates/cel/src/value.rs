//! CEL's values, their equality and their order.

use std::cmp::Ordering;
use std::net::IpAddr;
use std::sync::Arc;

use chrono::{DateTime, FixedOffset};

use super::error::Fault;
use super::meter::Meter;
use super::opaque::{Cidr, NamedFormat, Quantity, Url};

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Arc<str>),
    Bytes(Arc<[u8]>),
    List(Arc<[Value]>),
    Map(Map),
    Optional(Option<Arc<Value>>),
    Type(&'static str),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(DateTime<FixedOffset>),
    Quantity(Arc<Quantity>),
    Semver(Arc<semver::Version>),
    Url(Arc<Url>),
    Ip(IpAddr),
    Cidr(Cidr),
    Format(&'static NamedFormat),
}

pub type Outcome<T = Value> = Result<T, Fault>;

impl Fault {
    pub fn no_overload(name: &str, args: &[Value]) -> Fault {
        let types: Vec<&str> = args.iter().map(Value::type_name).collect();
        Fault::Type(format!("no such overload: {name} on ({})", types.join(", ")).into())
    }
}

/// The types that an expression can name.
pub const TYPE_NAMES: &[&str] = &[
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "net.CIDR",
    "net.IP",
];

impl Value {
    pub fn optional(value: Option<Value>) -> Value {
        Value::Optional(value.map(Arc::new))
    }

    pub fn count(count: usize) -> Value {
        Value::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null_type",
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Uint(_) => "uint",
            Value::Double(_) => "double",
            Value::String(_) => "string",
            Value::Bytes(_) => "bytes",
            Value::List(_) => "list",
            Value::Map(_) => "map",
            Value::Optional(_) => "optional_type",
            Value::Type(_) => "type",
            Value::Duration(_) => "google.protobuf.Duration",
            Value::Timestamp(_) => "google.protobuf.Timestamp",
            Value::Quantity(_) => "kubernetes.Quantity",
            Value::Semver(_) => "kubernetes.Semver",
            Value::Url(_) => "kubernetes.URL",
            Value::Ip(_) => "net.IP",
            Value::Cidr(_) => "net.CIDR",
            Value::Format(_) => "kubernetes.NamedFormat",
        }
    }

    /// The bytes of text that it holds directly, which whoever reads it pays for.
    #[inline]
    pub fn text_len(&self) -> usize {
        match self {
            Value::String(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::Semver(version) => version.pre.len(),
            Value::Url(url) => url.text_len(),
            _ => 0,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    /// The entry of a map, or the element of a list.
    pub fn get(&self, key: &Value) -> Option<&Value> {
        match self {
            Value::Map(map) => map.get(key),
            Value::List(items) => items.get(usize::try_from(whole(key)?).ok()?),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Value::Int(number) => Some(number as f64),
            Value::Uint(number) => Some(number as f64),
            Value::Double(number) => Some(number),
            _ => None,
        }
    }

    /// Values of different types are unequal, except numbers. Lists can share their parts, so a value that was cheap
    /// to build can be vast to compare: each element is paid for.
    pub fn equals(&self, other: &Value, meter: &mut Meter) -> Outcome<bool> {
        meter.spend(1)?;
        meter.spend_bytes(self.text_len().min(other.text_len()))?;
        Ok(match (self, other) {
            (Value::String(a), Value::String(b)) => a == b,
            (Value::Null, Value::Null) | (Value::Optional(None), Value::Optional(None)) => true,
            (Value::Optional(Some(a)), Value::Optional(Some(b))) => a.equals(b, meter)?,
            (Value::List(a), Value::List(b)) => a.len() == b.len() && all_equal(a.iter().zip(b.iter()), meter)?,
            (Value::Map(a), Value::Map(b)) => a.0.len() == b.0.len() && all_equal(a.parts().zip(b.parts()), meter)?,
            (Value::Type(a), Value::Type(b)) => a == b,
            (Value::Quantity(a), Value::Quantity(b)) => a.compare(b).is_eq(),
            (Value::Semver(a), Value::Semver(b)) => a.cmp_precedence(b).is_eq(),
            (Value::Url(a), Value::Url(b)) => a == b,
            (Value::Ip(a), Value::Ip(b)) => a == b,
            (Value::Cidr(a), Value::Cidr(b)) => a == b,
            (Value::Format(a), Value::Format(b)) => a.name == b.name,
            _ => self.order(other) == Some(Ordering::Equal),
        })
    }

    /// `None` for NaN, and for types that have no order between them.
    pub fn order(&self, other: &Value) -> Option<Ordering> {
        match (self, other) {
            (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
            (Value::Int(a), Value::Int(b)) | (Value::Duration(a), Value::Duration(b)) => Some(a.cmp(b)),
            (Value::Uint(a), Value::Uint(b)) => Some(a.cmp(b)),
            (Value::Int(a), Value::Uint(b)) => Some(i128::from(*a).cmp(&i128::from(*b))),
            (Value::Uint(a), Value::Int(b)) => Some(i128::from(*a).cmp(&i128::from(*b))),
            (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
            (Value::Bytes(a), Value::Bytes(b)) => Some(a.cmp(b)),
            (Value::Timestamp(a), Value::Timestamp(b)) => Some(a.cmp(b)),
            _ => self.as_number()?.partial_cmp(&other.as_number()?),
        }
    }
}

fn all_equal<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>, meter: &mut Meter) -> Outcome<bool> {
    for (a, b) in pairs {
        if !a.equals(b, meter)? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::Bool(value)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        Value::String(text.into())
    }
}

impl From<Ordering> for Value {
    fn from(order: Ordering) -> Value {
        Value::Int(order as i64)
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Value {
        Value::List(items.into_iter().collect())
    }
}

/// Entries in the order of their keys, so that iterating is the same on every run.
#[derive(Clone, Debug)]
pub struct Map(Arc<[(Value, Value)]>);

impl Map {
    /// Of two entries with one key the last counts.
    pub fn new(mut entries: Vec<(Value, Value)>) -> Outcome<Map> {
        if let Some((key, _)) = entries.iter().find(|(key, _)| Key::of(key).is_none()) {
            return Err(Fault::no_overload("map key", std::slice::from_ref(key)));
        }
        entries.reverse();
        entries.sort_by(|(a, _), (b, _)| Key::of(a).cmp(&Key::of(b)));
        entries.dedup_by(|(a, _), (b, _)| Key::of(a) == Key::of(b));
        Ok(Map(entries.into()))
    }

    pub fn entries(&self) -> &[(Value, Value)] {
        &self.0
    }

    pub fn get(&self, key: &Value) -> Option<&Value> {
        self.find(Key::of(key)?)
    }

    fn find(&self, key: Key<'_>) -> Option<&Value> {
        let index = self.0.binary_search_by(|(other, _)| Key::of(other).cmp(&Some(key))).ok()?;
        self.0.get(index).map(|(_, value)| value)
    }

    fn parts(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().flat_map(|(key, value)| [key, value])
    }
}

/// What can be a map's key. `1`, `1u` and `1.0` are the same one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Bool(bool),
    Whole(i128),
    String(&'a str),
}

impl Key<'_> {
    #[inline]
    fn of(value: &Value) -> Option<Key<'_>> {
        match value {
            Value::String(text) => Some(Key::String(text)),
            Value::Bool(flag) => Some(Key::Bool(*flag)),
            other => whole(other).map(Key::Whole),
        }
    }
}

/// A number of any type that has no fraction.
pub fn whole(value: &Value) -> Option<i128> {
    match *value {
        Value::Int(number) => Some(number.into()),
        Value::Uint(number) => Some(number.into()),
        Value::Double(number) if number.fract() == 0.0 && number.abs() < u64::MAX as f64 => Some(number as i128),
        _ => None,
    }
}
