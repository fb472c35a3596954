//! How a violation is put, with the likely fix where there is one.

use std::collections::BTreeMap;

use serde_json::{Number, Value};

use super::{Schema, Shape};
use crate::quantity::QUANTITY_PATTERN;
use crate::text::{quote, suggest};
use crate::wire::{
    DNS_LABEL, DNS_SUBDOMAIN, GROUP_NAME, GROUP_SIZE, LABEL_VALUE, QUALIFIED_NAME, SCORE_RATE_LIMIT, TOPOLOGY_KEY,
};

type Fields = BTreeMap<String, Schema>;

pub(super) fn unknown_field(key: &str, fields: &Fields) -> String {
    if key == "name" && fields.contains_key("scoreCoordinate") {
        return "unknown field, last seen in v1alpha1; write `scoreCoordinate: {builtIn: NAME}` instead".into();
    }
    if let Some(word) = suggest(key, fields.keys()) {
        return format!("unknown field; did you mean {}?", quote(word));
    }
    if let Some(parent) = home_of(key, fields) {
        return format!("unknown field here; it belongs under {parent}");
    }
    let known: Vec<_> = fields.keys().map(String::as_str).collect();
    format!("unknown field; the fields here are {}", known.join(", "))
}

/// The nearest place below that has such a field, for one that is indented too little or lacks its parent.
fn home_of(key: &str, fields: &Fields) -> Option<String> {
    let homes = fields.iter().filter(|(name, _)| *name != "status").filter_map(|(name, field)| {
        let (name, shape) = match &field.shape {
            Shape::List { items, .. } => (format!("{name}[]"), &items.shape),
            shape => (name.clone(), shape),
        };
        let Shape::Record { fields, .. } = shape else { return None };
        if fields.contains_key(key) { Some(name) } else { Some(format!("{name}.{}", home_of(key, fields)?)) }
    });
    homes.min_by_key(|home| home.matches('.').count())
}

pub(super) fn wrong_type(shape: &Shape, value: &Value) -> String {
    let wanted = match shape {
        Shape::Boolean => "true or false",
        Shape::Integer { .. } => "a whole number",
        Shape::Text(_) => "text",
        Shape::IntOrText(_) => "a whole number or text",
        Shape::List { .. } => "a list",
        Shape::Any | Shape::Map { .. } | Shape::Record { .. } => "an object",
    };
    let found = match value {
        Value::Null => "empty".into(),
        Value::Bool(flag) => format!("read as {flag}"),
        Value::Number(number) => format!("read as the number {number}"),
        Value::String(text) => format!("the text {}", quote(text)),
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
    };
    let fix = match (shape, value) {
        (Shape::Text(_), Value::Bool(_) | Value::Number(_)) | (Shape::IntOrText(_), Value::Number(_)) => {
            "; put it in quotes"
        }
        (Shape::Integer { .. }, Value::String(text)) if text.parse::<i64>().is_ok() => "; remove the quotes",
        (Shape::Boolean, Value::String(text)) if text.parse::<bool>().is_ok() => "; remove the quotes",
        (Shape::List { .. }, Value::String(_) | Value::Object(_)) => r#"; start each item with "- ""#,
        (Shape::Map { .. } | Shape::Record { .. }, Value::Array(_)) => r#"; remove the "- " before its keys"#,
        _ => "",
    };
    format!("must be {wanted}, but is {found}{fix}")
}

pub(super) fn out_of_range(number: &Number, min: i64, max: i64) -> String {
    if number.as_f64().is_some_and(|float| float <= min as f64) {
        format!("must be at least {min}, but is {number}")
    } else {
        format!("must be at most {max}, but is {number}")
    }
}

pub(super) fn not_a_choice(text: &str, choices: &[String]) -> String {
    let named: Vec<_> = choices.iter().map(String::as_str).filter(|choice| !choice.is_empty()).collect();
    let hint = suggest(text, choices).map(|word| format!("; did you mean {}?", quote(word)));
    format!("{} is not one of {}{}", quote(text), named.join(", "), hint.unwrap_or_default())
}

pub(super) fn no_match(text: &str, pattern: &str) -> String {
    let wanted = match pattern {
        QUANTITY_PATTERN => "a quantity such as 4, 500m or 16Gi",
        SCORE_RATE_LIMIT => "a whole number with one unit, such as 90s, 5m or 1h",
        GROUP_SIZE => "a number from 1 or a percentage from 1% to 100%",
        GROUP_NAME => "a name of 2 to 63 letters, digits and inner '-', '_' or '.'",
        QUALIFIED_NAME | TOPOLOGY_KEY => "a key such as zone or example.com/zone",
        LABEL_VALUE => "a label value, which has letters, digits and inner '-', '_' or '.'",
        DNS_LABEL => "a name of lower-case letters, digits and inner '-'",
        DNS_SUBDOMAIN => "a name of lower-case letters, digits and inner '-' or '.'",
        _ => return format!("{} does not match {pattern}", quote(text)),
    };
    format!("{} is not {wanted}", quote(text))
}
