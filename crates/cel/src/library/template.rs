//! `"%s".format([…])`, from cel-go's string extensions.

use std::{iter, slice};

use super::Value::{self, Bool, Bytes, Double, Int, List, Uint};
use super::{Fault, Function, Meter, Outcome, conversions, method, time};
use crate::text::quote;

pub const FUNCTIONS: &[Function] = &[method("format", 1..=1, format)];

const MAX_PRECISION: usize = 100;

enum Piece<'a> {
    Text(&'a str),
    Clause { verb: char, precision: usize },
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Outcome<Piece<'_>>> {
    iter::from_fn(move || {
        let next = (!rest.is_empty()).then(|| first_piece(rest))?;
        rest = next.as_ref().map_or("", |(_, after)| after);
        Some(next.map(|(piece, _)| piece))
    })
}

fn first_piece(template: &str) -> Outcome<(Piece<'_>, &str)> {
    let Some(clause) = template.strip_prefix('%') else {
        let (text, rest) = template.split_at(template.find('%').unwrap_or(template.len()));
        return Ok((Piece::Text(text), rest));
    };
    if let Some(rest) = clause.strip_prefix('%') {
        return Ok((Piece::Text("%"), rest));
    }
    let (precision, rest) = match clause.strip_prefix('.') {
        Some(rest) => rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count()),
        None => ("6", clause),
    };
    let mut rest = rest.chars();
    match (rest.next(), precision.parse()) {
        (Some(verb), Ok(precision @ ..=MAX_PRECISION)) if "sdfebxXo".contains(verb) => {
            Ok((Piece::Clause { verb, precision }, rest.as_str()))
        }
        _ => Err(Fault::other(format!("format has a bad clause at {}", quote(template)))),
    }
}

/// Checks a template whose values are written out in the expression.
pub fn check_template(template: &str, values: usize) -> Outcome<()> {
    let mut clauses = 0;
    for piece in pieces(template) {
        clauses += usize::from(matches!(piece?, Piece::Clause { .. }));
    }
    if clauses == values {
        return Ok(());
    }
    Err(Fault::other(format!("format needs as many values as clauses, not {values} for {clauses}")))
}

fn format(meter: &mut Meter, args: &[Value]) -> Outcome {
    let [Value::String(template), List(values)] = args else { return Err(Fault::Mismatch) };
    let mut output = Output { meter, text: String::new() };
    let mut values = values.iter();
    for piece in pieces(template) {
        match piece? {
            Piece::Text(text) => output.push(text)?,
            Piece::Clause { verb, precision } => {
                let value = values.next().ok_or_else(|| Fault::other("format has more clauses than values"))?;
                output.clause(verb, precision, value)?;
            }
        }
    }
    Ok(output.text.into())
}

struct Output<'a> {
    meter: &'a mut Meter,
    text: String,
}

impl Output<'_> {
    fn push(&mut self, text: &str) -> Outcome<()> {
        self.meter.spend(1)?;
        self.meter.spend_bytes(text.len())?;
        self.text.push_str(text);
        Ok(())
    }

    fn clause(&mut self, verb: char, precision: usize, value: &Value) -> Outcome<()> {
        let text = match (verb, value, value.as_number()) {
            ('s', ..) | ('d', _, Some(_)) => return self.plain(value),
            ('f' | 'e', _, Some(number)) if !number.is_finite() => return self.plain(value),
            ('f' | 'e', _, Some(number)) => {
                // Exact digits take big-number arithmetic.
                self.meter.spend(precision + number.abs().log10().abs().min(308.0) as usize)?;
                match verb {
                    'f' => format!("{number:.precision$}"),
                    _ => conversions::widen_exponent(&format!("{number:.precision$e}")),
                }
            }
            ('b', Bool(flag), _) => u8::from(*flag).to_string(),
            ('b' | 'o' | 'x' | 'X', Int(number), _) => in_base(verb, *number < 0, number.unsigned_abs()),
            ('b' | 'o' | 'x' | 'X', Uint(number), _) => in_base(verb, false, *number),
            ('x' | 'X', Value::String(text), _) => return self.hex(verb, text.as_bytes()),
            ('x' | 'X', Bytes(bytes), _) => return self.hex(verb, bytes),
            _ => return Err(Fault::no_overload(&format!("%{verb}"), slice::from_ref(value))),
        };
        self.push(&text)
    }

    fn hex(&mut self, verb: char, bytes: &[u8]) -> Outcome<()> {
        bytes.iter().try_for_each(|byte| self.push(&format!("{:0>2}", in_base(verb, false, (*byte).into()))))
    }

    /// `%s`.
    fn plain(&mut self, value: &Value) -> Outcome<()> {
        match value {
            Value::String(text) => self.push(text),
            Bytes(bytes) => self.push(&String::from_utf8_lossy(bytes)),
            Value::Null => self.push("null"),
            Value::Type(name) => self.push(name),
            Bool(flag) => self.push(&flag.to_string()),
            Int(number) => self.push(&number.to_string()),
            Uint(number) => self.push(&number.to_string()),
            Double(number) => self.push(&number.to_string().replace("inf", "Infinity")),
            Value::Duration(nanos) => self.push(&time::show_duration(*nanos)),
            Value::Timestamp(at) => self.push(&time::show_timestamp(&at.to_utc().fixed_offset())),
            List(items) => {
                self.push("[")?;
                for (index, item) in items.iter().enumerate() {
                    self.push(if index == 0 { "" } else { ", " })?;
                    self.plain(item)?;
                }
                self.push("]")
            }
            Value::Map(map) => self.entries(map.entries()),
            other => Err(Fault::no_overload("%s", slice::from_ref(other))),
        }
    }

    /// In the order of the keys as text, so 10 comes before 9.
    fn entries(&mut self, entries: &[(Value, Value)]) -> Outcome<()> {
        let mut sorted = Vec::new();
        for (key, value) in entries {
            let mut shown = Output { meter: self.meter, text: String::new() };
            shown.plain(key)?;
            sorted.push((shown.text, value));
        }
        sorted.sort_by(|(a, _), (b, _)| a.cmp(b));
        self.push("{")?;
        for (index, (key, value)) in sorted.iter().enumerate() {
            self.push(if index == 0 { "" } else { ", " })?;
            self.push(key)?;
            self.push(": ")?;
            self.plain(value)?;
        }
        self.push("}")
    }
}

fn in_base(verb: char, negative: bool, number: u64) -> String {
    let sign = if negative { "-" } else { "" };
    match verb {
        'b' => format!("{sign}{number:b}"),
        'o' => format!("{sign}{number:o}"),
        'x' => format!("{sign}{number:x}"),
        _ => format!("{sign}{number:X}"),
    }
}
