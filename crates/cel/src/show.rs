//! Values as short text for people.

use super::value::Value;
use crate::text::quote;

const MAX_BYTES: usize = 200;

impl Value {
    /// As it would be written. A list or a map is left unfinished soon after 200 bytes.
    pub fn show(&self) -> String {
        let mut shown = String::new();
        write(self, &mut shown);
        shown
    }
}

fn write(value: &Value, out: &mut String) {
    match value {
        Value::String(text) => out.push_str(&quote(text)),
        Value::List(items) => write_all(['[', ']'], items, out, write),
        Value::Map(map) => write_all(['{', '}'], map.entries(), out, |(key, value), out| {
            write(key, out);
            out.push_str(": ");
            write(value, out);
        }),
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => out.push_str(&flag.to_string()),
        Value::Int(number) => out.push_str(&number.to_string()),
        other => out.push_str(&other.as_number().map_or_else(|| other.type_name().into(), |number| number.to_string())),
    }
}

fn write_all<T>([open, close]: [char; 2], items: &[T], out: &mut String, write: fn(&T, &mut String)) {
    out.push(open);
    for (index, item) in items.iter().enumerate() {
        if out.len() > MAX_BYTES {
            break;
        }
        out.push_str(if index == 0 { "" } else { ", " });
        write(item, out);
    }
    out.push(close);
}
