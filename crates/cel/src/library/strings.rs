//! CEL's string functions and cel-go's extensions. Indexes count code points.

use super::Value::{self, Int, List, String as Text};
use super::{Fault, Function, Meter, Outcome, global, method, text};

pub const FUNCTIONS: &[Function] = &[
    method("contains", 1..=1, |_, args| both(args).map(|(text, part)| text.contains(part).into())),
    method("startsWith", 1..=1, |_, args| both(args).map(|(text, part)| text.starts_with(part).into())),
    method("endsWith", 1..=1, |_, args| both(args).map(|(text, part)| text.ends_with(part).into())),
    method("lowerAscii", 0..=0, |_, args| Ok(text(args)?.to_ascii_lowercase().into())),
    method("upperAscii", 0..=0, |_, args| Ok(text(args)?.to_ascii_uppercase().into())),
    method("trim", 0..=0, |_, args| Ok(text(args)?.trim().into())),
    method("reverse", 0..=0, |_, args| Ok(text(args)?.chars().rev().collect::<String>().into())),
    method("charAt", 1..=1, char_at),
    method("indexOf", 1..=2, index_of),
    method("lastIndexOf", 1..=2, last_index_of),
    method("substring", 1..=2, substring),
    method("replace", 2..=3, replace),
    method("split", 1..=2, split),
    method("join", 0..=1, join),
    global("strings.quote", 1..=1, quote),
];

fn both(args: &[Value]) -> Outcome<(&str, &str)> {
    match args {
        [Text(a), Text(b)] => Ok((a, b)),
        _ => Err(Fault::Mismatch),
    }
}

/// Splits off a last, optional int.
fn with_int(args: &[Value], required: usize) -> (&[Value], Option<i64>) {
    match args {
        [rest @ .., Int(last)] if rest.len() == required => (rest, Some(*last)),
        _ => (args, None),
    }
}

/// A negative limit is none.
fn limit(given: Option<i64>) -> usize {
    given.and_then(|limit| usize::try_from(limit).ok()).unwrap_or(usize::MAX)
}

fn out_of_range(index: i64) -> Fault {
    Fault::other(format!("index out of range: {index}"))
}

/// Where each code point starts, and then the end.
fn boundaries(text: &str) -> impl Iterator<Item = usize> {
    text.char_indices().map(|(offset, _)| offset).chain([text.len()])
}

fn offset(text: &str, index: i64) -> Outcome<usize> {
    usize::try_from(index).ok().and_then(|index| boundaries(text).nth(index)).ok_or_else(|| out_of_range(index))
}

/// Where a search starts. Past the end is the end.
fn search_offset(text: &str, index: i64) -> Outcome<usize> {
    if index < 0 { Err(out_of_range(index)) } else { Ok(offset(text, index).unwrap_or(text.len())) }
}

fn index(text: &str, offset: Option<usize>) -> Value {
    offset.map_or(Int(-1), |offset| Value::count(text[..offset].chars().count()))
}

fn char_at(_: &mut Meter, args: &[Value]) -> Outcome {
    let [Text(text), Int(index)] = args else { return Err(Fault::Mismatch) };
    Ok(text[offset(text, *index)?..].chars().take(1).collect::<String>().into())
}

fn index_of(_: &mut Meter, args: &[Value]) -> Outcome {
    let (args, from) = with_int(args, 2);
    let (text, part) = both(args)?;
    let from = search_offset(text, from.unwrap_or(0))?;
    Ok(index(text, text[from..].find(part).map(|found| from + found)))
}

fn last_index_of(_: &mut Meter, args: &[Value]) -> Outcome {
    let (args, from) = with_int(args, 2);
    let (text, part) = both(args)?;
    let end = match from.map(|from| search_offset(text, from)).transpose()? {
        None => text.len(),
        Some(from) if from == text.len() && !part.is_empty() => return Ok(Int(-1)),
        Some(from) => text.floor_char_boundary(from + part.len()),
    };
    Ok(index(text, text[..end].rfind(part)))
}

fn substring(_: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [Text(text), Int(start)] => Ok(text[offset(text, *start)?..].into()),
        [Text(_), Int(start), Int(end)] if start > end => {
            Err(Fault::other(format!("a substring can't start at {start} and end at {end}")))
        }
        [Text(text), Int(start), Int(end)] => Ok(text[offset(text, *start)?..offset(text, *end)?].into()),
        _ => Err(Fault::Mismatch),
    }
}

fn replace(meter: &mut Meter, args: &[Value]) -> Outcome {
    let (args, most) = with_int(args, 3);
    let [Text(text), Text(old), Text(new)] = args else { return Err(Fault::Mismatch) };
    let count = text.matches(&**old).take(limit(most)).count();
    meter.spend(count)?;
    meter.spend_bytes(count.saturating_mul(new.len()))?;
    Ok(text.replacen(&**old, new, count).into())
}

fn split(meter: &mut Meter, args: &[Value]) -> Outcome {
    let (args, most) = with_int(args, 2);
    let (text, separator) = both(args)?;
    if !separator.is_empty() {
        meter.spend_strings(text.splitn(limit(most), separator).count())?;
        return Ok(text.splitn(limit(most), separator).map(Value::from).collect());
    }
    let count = text.chars().count().min(limit(most));
    meter.spend_strings(count)?;
    let starts = || boundaries(text).take(count);
    Ok(starts().zip(starts().skip(1).chain([text.len()])).map(|(start, end)| Value::from(&text[start..end])).collect())
}

fn join(meter: &mut Meter, args: &[Value]) -> Outcome {
    let (items, separator) = match args {
        [List(items)] => (items, ""),
        [List(items), Text(separator)] => (items, &**separator),
        _ => return Err(Fault::Mismatch),
    };
    meter.spend(items.len())?;
    let parts = items.chunks(1).map(text).collect::<Outcome<Vec<_>>>()?;
    meter.spend_bytes(parts.iter().fold(0, |total, part| total.saturating_add(part.len() + separator.len())))?;
    Ok(parts.join(separator).into())
}

fn quote(meter: &mut Meter, args: &[Value]) -> Outcome {
    let text = text(args)?;
    meter.spend_bytes(text.len())?;
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '\x07' => quoted.push_str(r"\a"),
            '\x08' => quoted.push_str(r"\b"),
            '\x0b' => quoted.push_str(r"\v"),
            '\x0c' => quoted.push_str(r"\f"),
            '\n' | '\r' | '\t' | '\\' | '"' => quoted.extend(c.escape_default()),
            _ => quoted.push(c),
        }
    }
    quoted.push('"');
    Ok(quoted.into())
}
