//! From text to the `cel` crate's tree, within the limits, with its errors put in plain words.

use cel::common::ast::{IdedExpr, SourceInfo};
use cel::{Env, ParseError};

use super::error::CompileError;
use crate::text::{self, quote};

const MAX_BYTES: usize = 16 << 10;
const MAX_BRACKETS: usize = 64;
/// Each operator of `a + b + c` or `a.b.c` makes the tree one deeper. This is cel-go's limit too.
const MAX_CHAIN: u16 = 250;

/// Refuses what is too long or too deep, in one pass and without recursion.
pub fn check_limits(source: &str) -> Result<(), CompileError> {
    if source.len() > MAX_BYTES {
        let length = source.len();
        return Err(CompileError::whole(format!("the expression has {length} bytes; the limit is 16 KiB")));
    }
    let bytes = source.as_bytes();
    let (mut depth, mut at) = (0usize, 0);
    while let Some(rest @ [first, ..]) = bytes.get(at..) {
        let mut length = 1;
        match first {
            b'(' | b'[' | b'{' if depth == MAX_BRACKETS => {
                return Err(CompileError::at(source, at, "the expression is nested more than 64 deep"));
            }
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'/' if rest.starts_with(b"//") => length = rest.iter().take_while(|byte| **byte != b'\n').count(),
            b'"' | b'\'' => {
                let raw = matches!(bytes.get(..at), Some([.., b'r' | b'R']));
                length = string_length(rest, *first, raw)
                    .ok_or_else(|| CompileError::at(source, at, "syntax error: this string is never closed"))?;
            }
            _ => {}
        }
        at += length;
    }
    Ok(())
}

/// The length of the string literal that `bytes` starts with, quotes included.
fn string_length(bytes: &[u8], quote: u8, raw: bool) -> Option<usize> {
    let triple = [quote; 3];
    let delimiter = if bytes.starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let mut at = delimiter.len();
    loop {
        match bytes.get(at..)? {
            rest if rest.starts_with(delimiter) => return Some(at + delimiter.len()),
            [b'\n' | b'\r', ..] if delimiter.len() == 1 => return None,
            [b'\\', ..] if !raw => at += 2,
            _ => at += 1,
        }
    }
}

/// Macros are left as the calls that they look like.
pub fn parse(source: &str) -> Result<(IdedExpr, SourceInfo), CompileError> {
    let parser = Env::default().parser().enable_ident_escape_syntax(true);
    parser.max_recursion_depth(MAX_CHAIN).error_recovery_limit(1).parse_with_source_info(source).map_err(|failure| {
        let errors = &failure.errors;
        if errors.iter().any(|error| format!("{} {:?}", error.msg, error.source).contains("Recursion limit of")) {
            return CompileError::whole(format!("the expression chains more than {MAX_CHAIN} operators"));
        }
        // After a syntax error the parser also complains about the holes in its own tree.
        let syntax = errors.iter().find(|error| error.msg.starts_with("Syntax error"));
        match syntax.or(errors.first()) {
            Some(error) => explain(source, error),
            None => CompileError::whole("syntax error".into()),
        }
    })
}

fn explain(source: &str, error: &ParseError) -> CompileError {
    let from_zero = |position: isize| usize::try_from(position).unwrap_or(0).saturating_sub(1);
    let line_start: usize = source.split_inclusive('\n').take(from_zero(error.pos.0)).map(str::len).sum();
    let column = source[line_start..].char_indices().nth(from_zero(error.pos.1));
    let offset = column.map_or(source.len(), |(offset, _)| line_start + offset);
    let rest = &source[offset..];
    let problem = if !error.msg.starts_with("Syntax error") {
        text::printable(error.msg.split(": ").next().unwrap_or_default()).into_owned()
    } else if rest.trim().is_empty() {
        "the expression ends too early".to_owned()
    } else if error.msg.contains("token recognition") && rest.starts_with(['"', '\'']) {
        r"this string has an unknown escape; write \\ for a backslash".to_owned()
    } else {
        unexpected(rest)
    };
    CompileError::at(source, offset, format!("syntax error: {problem}"))
}

fn unexpected(rest: &str) -> String {
    let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
    let token = &rest[..rest.ceil_char_boundary(word.max(1))];
    let likely = match token.to_ascii_lowercase().as_str() {
        "=" => "==",
        "&" | "and" => "&&",
        "|" | "or" => "||",
        "“" | "”" | "‘" | "’" => "'",
        _ => return format!("unexpected {}", quote(token)),
    };
    format!("unexpected {}; did you mean {}?", quote(token), quote(likely))
}
