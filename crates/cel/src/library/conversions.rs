//! From one of CEL's types to another.

use super::Value::{self, Bool, Bytes, Double, Duration, Int, Timestamp, Uint};
use super::{Fault, Function, Meter, Outcome, global, method, overflow, text, time};
use crate::json::{self, Numbers};

pub const FUNCTIONS: &[Function] = &[
    global("bool", 1..=1, to_bool),
    global("bytes", 1..=1, to_bytes),
    global("double", 1..=1, to_double),
    global("int", 1..=1, to_int),
    global("string", 1..=1, to_string),
    global("uint", 1..=1, to_uint),
    global("dyn", 1..=1, |_, args| args.first().cloned().ok_or(Fault::Mismatch)),
    global("type", 1..=1, |_, args| args.first().map(|value| Value::Type(value.type_name())).ok_or(Fault::Mismatch)),
    method("parseJSON", 0..=0, parse_json),
];

fn to_bool(_: &mut Meter, args: &[Value]) -> Outcome {
    if let [Bool(flag)] = args {
        return Ok(Bool(*flag));
    }
    match text(args)? {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(Bool(true)),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(Bool(false)),
        other => Err(Fault::invalid(other, "a bool")),
    }
}

fn to_bytes(_: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [bytes @ Bytes(_)] => Ok(bytes.clone()),
        _ => Ok(Bytes(text(args)?.as_bytes().into())),
    }
}

fn to_double(_: &mut Meter, args: &[Value]) -> Outcome {
    if let Some(number) = args.first().and_then(Value::as_number) {
        return Ok(Double(number));
    }
    let text = text(args)?;
    // Digits that round to infinity are out of range; only the word gives it.
    let in_range = |number: &f64| number.is_finite() || !text.contains(|c: char| c.is_ascii_digit());
    text.parse().ok().filter(in_range).map(Double).ok_or_else(|| Fault::invalid(text, "a double"))
}

fn to_int(_: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [Int(number) | Duration(number)] => Ok(Int(*number)),
        [Uint(number)] => i64::try_from(*number).map(Int).map_err(|_| overflow()),
        [Double(number)] if number.abs() < i64::MAX as f64 => Ok(Int(*number as i64)),
        [Double(_)] => Err(overflow()),
        [Timestamp(at)] => Ok(Int(at.timestamp())),
        [Value::String(text)] => text.parse().map(Int).map_err(|_| Fault::invalid(text, "an int")),
        _ => Err(Fault::Mismatch),
    }
}

fn to_uint(_: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [Uint(number)] => Ok(Uint(*number)),
        [Int(number)] => u64::try_from(*number).map(Uint).map_err(|_| overflow()),
        [Double(number)] if (0.0..u64::MAX as f64).contains(number) => Ok(Uint(*number as u64)),
        [Double(_)] => Err(overflow()),
        [Value::String(text)] => match text.parse() {
            Ok(number) if !text.starts_with('+') => Ok(Uint(number)),
            _ => Err(Fault::invalid(text, "a uint")),
        },
        _ => Err(Fault::Mismatch),
    }
}

fn to_string(_: &mut Meter, args: &[Value]) -> Outcome {
    Ok(match args {
        [text @ Value::String(_)] => text.clone(),
        [Bool(flag)] => flag.to_string().into(),
        [Int(number)] => number.to_string().into(),
        [Uint(number)] => number.to_string().into(),
        [Double(number)] => show_double(*number).into(),
        [Bytes(bytes)] => str::from_utf8(bytes).map_err(|_| Fault::other("the bytes are not UTF-8"))?.into(),
        [Duration(nanos)] => time::show_duration(*nanos).into(),
        [Timestamp(at)] => time::show_timestamp(at).into(),
        [Value::Ip(address)] => address.to_string().into(),
        [Value::Cidr(cidr)] => cidr.to_string().into(),
        _ => return Err(Fault::Mismatch),
    })
}

/// Go's `%g`.
fn show_double(number: f64) -> String {
    if number.is_infinite() {
        (if number > 0.0 { "+Inf" } else { "-Inf" }).to_owned()
    } else if number.is_nan() || number == 0.0 || (1e-4..1e6).contains(&number.abs()) {
        number.to_string()
    } else {
        widen_exponent(&format!("{number:e}"))
    }
}

/// Turns Rust's `1e6` into Go's `1e+06`.
pub fn widen_exponent(number: &str) -> String {
    let (digits, exponent) = number.split_once('e').unwrap_or((number, "0"));
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

fn parse_json(meter: &mut Meter, args: &[Value]) -> Outcome {
    let text = text(args)?;
    // Two bytes can make a value.
    meter.spend(text.len() / 2)?;
    json::parse(text, Numbers::Doubles).map_err(|_| Fault::invalid(text, "JSON"))
}
