//! Times as the API server takes them, which is looser than RFC 3339, and as it writes them.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::DateTime;
use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serializer, de};

use super::text::quote;

/// 0000-01-01T00:00:00Z. An earlier time has no form that the server takes.
const FIRST_SECOND: i64 = -62_167_219_200;

/// Reads whatever passes the server's `date-time` format. A time out of range saturates.
///
/// That format takes either case, any character before the fraction, offsets up to 99:99, and anything at all after
/// a second `T`.
pub fn parse(text: &str) -> Option<Timestamp> {
    let mut parts = text.split(['T', 't']);
    let (date, clock) = (parts.next()?, parts.next()?);
    let (century, date) = date.split_at_checked(2)?;
    let ([century], [year, month, day]) = (pairs(century, '-')?, pairs(date, '-')?);
    let (clock, rest) = clock.split_at_checked(8)?;
    let [hour, minute, second] = pairs(clock, ':')?;
    let (fraction, offset) = split_offset(rest)?;

    let local = DateTime::new(i16::from(century) * 100 + i16::from(year), month, day, hour, minute, second, 0).ok()?;
    let seconds = local.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_secs() - offset;
    Some(Timestamp::new(seconds.max(FIRST_SECOND), nanoseconds(fraction)?).unwrap_or(Timestamp::MAX))
}

/// The time in UTC and whole seconds.
pub fn format(time: Timestamp) -> String {
    format!("{:.0}", Timestamp::from_second(FIRST_SECOND).map_or(time, |first| time.max(first)))
}

/// Exactly `N` numbers of two digits.
fn pairs<const N: usize>(text: &str, separator: char) -> Option<[i8; N]> {
    let mut parts = text.split(separator);
    let mut numbers = [0; N];
    for number in &mut numbers {
        *number = parts.next().filter(|part| part.len() == 2 && is_digits(part))?.parse().ok()?;
    }
    parts.next().is_none().then_some(numbers)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// What precedes the offset, and the offset in seconds.
fn split_offset(text: &str) -> Option<(&str, i64)> {
    if let Some(fraction) = text.strip_suffix(['Z', 'z']) {
        return Some((fraction, 0));
    }
    let (signed, offset) = text.split_at_checked(text.len().checked_sub(5)?)?;
    let [hours, minutes] = pairs(offset, ':')?.map(i64::from);
    let sign = if signed.ends_with('-') { -1 } else { 1 };
    Some((signed.strip_suffix(['+', '-'])?, sign * (hours * 3600 + minutes * 60)))
}

fn nanoseconds(fraction: &str) -> Option<i32> {
    if fraction.is_empty() {
        return Some(0);
    }
    let digits = fraction.strip_prefix(|separator| separator != '\n').filter(|digits| is_digits(digits))?;
    format!("{digits:0<9.9}").parse().ok()
}

pub(super) fn serialize<S: Serializer>(time: &Timestamp, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&format(*time))
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Timestamp, D::Error> {
    Ok(optional::deserialize(from)?.unwrap_or_default())
}

pub(super) mod optional {
    use super::{Deserialize, Deserializer, Serializer, Timestamp, de, parse, quote};

    pub fn serialize<S: Serializer>(time: &Option<Timestamp>, to: S) -> Result<S::Ok, S::Error> {
        match time {
            Some(time) => super::serialize(time, to),
            None => to.serialize_none(),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Timestamp>, D::Error> {
        let Some(text) = Option::<String>::deserialize(from)? else { return Ok(None) };
        let invalid = || de::Error::custom(format!("{} is not a time such as 2026-01-31T08:00:00Z", quote(&text)));
        parse(&text).map(Some).ok_or_else(invalid)
    }
}

/// Stands for a time in a schema.
pub(super) struct Schema;

impl JsonSchema for Schema {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({"type": "string", "format": "date-time"})
    }
}
