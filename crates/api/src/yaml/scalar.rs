//! What kubectl makes of a scalar without quotes: `no` is false, `010` is 8, and `1:30` and `2026-01-31` are text.

use serde_json::Value;

use super::error::SyntaxError;

/// A quick test that spares most keys the full one.
pub(super) fn is_surely_text(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && word(text).is_none()
}

pub(super) fn resolve(text: &str, line: usize) -> Result<Value, SyntaxError> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Err(SyntaxError::new(line, format!("{text} is a number that JSON cannot hold; put it in quotes")));
    }
    Ok(word(text).or_else(|| number(text)).unwrap_or_else(|| text.into()))
}

/// JSON has only text for keys, so the key `on` becomes `"true"`.
pub(super) fn key(value: Value, line: usize) -> Result<String, SyntaxError> {
    match value {
        Value::String(text) => Ok(text),
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::Number(number) => Ok(match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => (float as f32).to_string(),
            None => number.to_string(),
        }),
        _ => Err(SyntaxError::new(line, "a key must be text")),
    }
}

fn word(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Some(false.into()),
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return None;
    }
    let text = if text.starts_with('.') { text.to_owned() } else { text.replace('_', "") };
    integer(&text).or_else(|| text.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::from))
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') { 0i64.checked_sub_unsigned(size).map(Value::from) } else { Some(size.into()) }
}
