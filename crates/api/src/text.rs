//! Putting users' text, counts and lists into messages.

use std::fmt::Display;

pub use placewright_cel::text::*;

/// `1 cluster`, `2 clusters`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few, and the number of the rest.
pub fn some_of(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter().fuse();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_cut() {
        assert_eq!([some_of(1..=3, 3), some_of(1..=5, 3)], ["1, 2, 3", "1, 2, 3 and 2 more"]);
    }
}
