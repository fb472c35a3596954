//! Counts the objects that are not of our kinds, for one line about them all.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::Value;

use crate::text::quote;

const KINDS_SHOWN: usize = 8;
const GENERATOR: &str = "PolicyGenerator";

#[derive(Default)]
pub(super) struct Skipped(BTreeMap<String, usize>);

impl Skipped {
    /// Nothing is lost with an empty list.
    pub fn add(&mut self, object: &Value) {
        if let Some(kind) = object["kind"].as_str().filter(|kind| !kind.ends_with("List")) {
            *self.0.entry(kind.to_owned()).or_default() += 1;
        }
    }

    pub fn summary(&self) -> Option<String> {
        let mut kinds: Vec<_> = self.0.iter().collect();
        kinds.sort_by_key(|&(kind, count)| (kind != GENERATOR, Reverse(count)));
        let counted = |&(kind, count): &(&String, &usize)| match kind.as_str() {
            GENERATOR => format!("{count} {kind} (its placements show only in what it generates)"),
            _ => format!("{count} {}", quote(kind).trim_matches('"')),
        };
        let shown = kinds.iter().take(KINDS_SHOWN).map(counted).collect::<Vec<_>>().join(", ");
        let rest = match kinds.iter().skip(KINDS_SHOWN).map(|(_, count)| **count).sum() {
            0usize => String::new(),
            count => format!(" and {count} more"),
        };
        (!kinds.is_empty()).then(|| format!("skipped objects of other kinds: {shown}{rest}"))
    }
}
