//! JSON text as a CEL value.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::value::{Map, Value};

/// What a JSON number becomes.
#[derive(Clone, Copy)]
pub enum Numbers {
    /// An int where it is written as one, as in a Kubernetes object.
    AsWritten,
    /// Always a double, as in `parseJSON()`.
    Doubles,
}

impl Value {
    /// A number becomes an int where it is written as one, as in a Kubernetes object.
    pub fn from_json(text: &str) -> serde_json::Result<Value> {
        parse(text, Numbers::AsWritten)
    }
}

/// `serde_json` refuses nesting of 128 and deeper, which bounds the recursion.
pub fn parse(text: &str, numbers: Numbers) -> serde_json::Result<Value> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = numbers.deserialize(&mut reader)?;
    reader.end()?;
    Ok(value)
}

impl<'de> DeserializeSeed<'de> for Numbers {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Numbers {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(match self {
            Numbers::AsWritten => Value::Int(number),
            Numbers::Doubles => Value::Double(number as f64),
        })
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Value, E> {
        i64::try_from(number).map_or(Ok(Value::Double(number as f64)), |number| self.visit_i64(number))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Double(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut reader: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = reader.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Value::List(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut reader: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = reader.next_entry_seed(self, self)? {
            entries.push(entry);
        }
        Map::new(entries).map(Value::Map).map_err(|_| A::Error::custom("a key is not a string"))
    }
}
