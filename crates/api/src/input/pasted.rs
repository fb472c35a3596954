//! Spots what copying from a web page or a chat leaves in a file, where a YAML parser's words would mislead.

use crate::yaml::SyntaxError;

/// The parser often stumbles only a line or two later.
const REACH: usize = 3;

pub(super) fn behind_error(text: &str, error_line: usize) -> Option<SyntaxError> {
    let mut lines = (1..=error_line).zip(text.lines()).skip(error_line.saturating_sub(REACH));
    lines.find_map(|(line, text)| Some(SyntaxError { line, problem: leftover(text.trim_start_matches(' '))?.into() }))
}

fn leftover(line: &str) -> Option<&'static str> {
    if line.starts_with("```") {
        Some("this is a Markdown code fence; remove it")
    } else if line.starts_with("//") {
        Some("neither YAML nor JSON has `//` comments; remove it")
    } else if line.starts_with('\u{a0}') || line.contains(":\u{a0}") {
        Some("this line has a no-break space (U+00A0); replace it with a plain space")
    } else {
        None
    }
}
