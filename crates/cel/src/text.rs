//! Putting users' text into messages.

use std::borrow::Cow;

const ELLIPSIS: &str = "…";
/// Room for the longest label key that anyone writes by hand.
const QUOTED_BYTES: usize = 120;

/// The candidate that `word` most likely is a slip for: the same but for case, or a few keystrokes away.
pub fn suggest<'a, S>(word: &str, candidates: impl IntoIterator<Item = &'a S>) -> Option<&'a str>
where
    S: AsRef<str> + ?Sized + 'a,
{
    // Comparing takes quadratic time, and no name is this long.
    if word.is_empty() || word.len() > 320 {
        return None;
    }
    let lower = word.to_lowercase();
    let allowed = (lower.chars().count() / 3).min(3);
    candidates
        .into_iter()
        .map(AsRef::as_ref)
        .filter(|candidate| *candidate != word && candidate.len().abs_diff(word.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// The text in double quotes, on one line, safe to print, and cut if it is long.
pub fn quote(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(QUOTED_BYTES)];
    let escaped = kept.replace('\\', r"\\").replace('"', "\\\"");
    format!("\"{}{}\"", printable(&escaped), if kept.len() < text.len() { ELLIPSIS } else { "" })
}

/// The text with an escape in place of each character that could steer a terminal, break a line or hide text.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// The text in at most `max_bytes`, ending in an ellipsis if something was cut and there is room for one.
pub fn cut(mut text: String, max_bytes: usize) -> String {
    if text.len() > max_bytes {
        let mark = if max_bytes >= ELLIPSIS.len() { ELLIPSIS } else { "" };
        text.truncate(text.floor_char_boundary(max_bytes - mark.len()));
        text.push_str(mark);
    }
    text
}
