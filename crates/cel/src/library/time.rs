//! Timestamps and durations.

use chrono::{DateTime, Datelike, FixedOffset, NaiveDateTime, TimeDelta, Timelike};
use chrono_tz::Tz;

use super::Value::{self, Duration, Int, Timestamp};
use super::{Fault, Function, Meter, Outcome, global, method, overflow};

pub const FUNCTIONS: &[Function] = &[
    global("timestamp", 1..=1, to_timestamp),
    global("duration", 1..=1, to_duration),
    method("getFullYear", 0..=1, |_, args| Ok(Int(local(args)?.year().into()))),
    method("getMonth", 0..=1, |_, args| Ok(Int(local(args)?.month0().into()))),
    method("getDayOfYear", 0..=1, |_, args| Ok(Int(local(args)?.ordinal0().into()))),
    method("getDayOfMonth", 0..=1, |_, args| Ok(Int(local(args)?.day0().into()))),
    method("getDate", 0..=1, |_, args| Ok(Int(local(args)?.day().into()))),
    method("getDayOfWeek", 0..=1, |_, args| Ok(Int(local(args)?.weekday().num_days_from_sunday().into()))),
    method("getHours", 0..=1, |_, args| part(args, 3600 * SECOND, |at| at.hour())),
    method("getMinutes", 0..=1, |_, args| part(args, 60 * SECOND, |at| at.minute())),
    method("getSeconds", 0..=1, |_, args| part(args, SECOND, |at| at.second())),
    method("getMilliseconds", 0..=1, |_, args| part(args, 1_000_000, |at| at.nanosecond() / 1_000_000)),
];

const SECOND: i64 = 1_000_000_000;
/// Timestamps run from the year 1 to the year 9999.
pub const FIRST_SECOND: i64 = -62_135_596_800;
const LAST_SECOND: i64 = 253_402_300_799;

fn in_range(at: Option<DateTime<FixedOffset>>) -> Outcome {
    at.filter(|at| (FIRST_SECOND..=LAST_SECOND).contains(&at.timestamp())).map(Timestamp).ok_or_else(overflow)
}

pub fn shift(at: &DateTime<FixedOffset>, nanos: i128) -> Outcome {
    let by = i64::try_from(nanos).ok().map(TimeDelta::nanoseconds);
    in_range(by.and_then(|by| at.checked_add_signed(by)))
}

fn to_timestamp(_: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [at @ Timestamp(_)] => Ok(at.clone()),
        [Int(seconds)] => in_range(DateTime::from_timestamp(*seconds, 0).map(|at| at.fixed_offset())),
        // Unlike RFC 3339, CEL takes neither lower case, a space for the T, nor a leap second.
        [Value::String(text)] => match DateTime::parse_from_rfc3339(text) {
            Ok(at) if !text.contains(['t', 'z', ' ', '−']) && i64::from(at.nanosecond()) < SECOND => {
                in_range(Some(at))
            }
            _ => Err(Fault::invalid(text, "a timestamp")),
        },
        _ => Err(Fault::Mismatch),
    }
}

fn to_duration(_: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [Duration(nanos)] => Ok(Duration(*nanos)),
        [Value::String(text)] => parse_duration(text).map(Duration).ok_or_else(|| Fault::invalid(text, "a duration")),
        _ => Err(Fault::Mismatch),
    }
}

/// Go's syntax, signed and refusing overflow: `-1h30m`, `1.5s`.
fn parse_duration(text: &str) -> Option<i64> {
    let length = i128::try_from(crate::duration::nanoseconds(text.strip_prefix(['-', '+']).unwrap_or(text))?).ok()?;
    i64::try_from(if text.starts_with('-') { -length } else { length }).ok()
}

/// A timestamp's clock time in UTC, or in the zone that follows it: a name or an offset such as `-08:00`.
fn local(args: &[Value]) -> Outcome<NaiveDateTime> {
    let (at, zone) = match args {
        [Timestamp(at)] => (at, ""),
        [Timestamp(at), Value::String(zone)] => (at, &**zone),
        _ => return Err(Fault::Mismatch),
    };
    let by_offset = |(hours, minutes): (&str, &str)| {
        let minutes = minutes.parse::<u8>().ok()?;
        let offset = i64::from(hours.parse::<i16>().ok()?).abs() * 60 + i64::from(minutes);
        at.naive_utc().checked_add_signed(TimeDelta::minutes(if hours.starts_with('-') { -offset } else { offset }))
    };
    match zone.split_once(':') {
        Some(offset) => by_offset(offset),
        None if zone.is_empty() => Some(at.naive_utc()),
        None => zone.parse::<Tz>().ok().map(|zone| at.with_timezone(&zone).naive_local()),
    }
    .ok_or_else(|| Fault::invalid(zone, "a time zone"))
}

/// A whole duration in `unit`s, or one field of a timestamp.
fn part(args: &[Value], unit: i64, field: fn(NaiveDateTime) -> u32) -> Outcome {
    match args {
        [Duration(nanos)] => Ok(Int(nanos / unit)),
        _ => Ok(Int(field(local(args)?).into())),
    }
}

pub fn show_duration(nanos: i64) -> String {
    format!("{}s", (nanos / SECOND) as f64 + (nanos % SECOND) as f64 / 1e9)
}

pub fn show_timestamp(at: &DateTime<FixedOffset>) -> String {
    let fraction = format!(".{:09}", at.nanosecond());
    let zone = if at.offset().local_minus_utc() == 0 { "Z".to_owned() } else { at.offset().to_string() };
    format!("{}{}{zone}", at.format("%Y-%m-%dT%H:%M:%S"), fraction.trim_end_matches('0').trim_end_matches('.'))
}
