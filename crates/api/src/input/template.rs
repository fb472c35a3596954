//! Spots Helm templates that were never rendered.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::foreign::find_within;
use crate::FieldPath;

pub(super) const UNRENDERED: &str = "this looks like an unrendered Helm template; pipe `helm template CHART` to `-f -`";

/// The line of the template that explains a syntax error, if one does.
///
/// Policies hold templates of their own as plain text, so away from the error only Helm's own words count.
pub(super) fn behind_error(text: &str, error_line: usize) -> Option<usize> {
    let is_helm = |line: &str| [".Values", ".Release", ".Chart"].iter().any(|word| line.contains(word));
    (1..=error_line)
        .zip(text.lines())
        .filter(|(_, line)| line.contains("{{") && !line.trim_start().starts_with('#'))
        .find(|(number, line)| is_helm(line) || (number + 1 >= error_line && is_action(line)))
        .map(|(number, _)| number)
}

/// A template within quotes is valid YAML, and would be taken for a name or a label value.
pub(super) fn within(object: &Value) -> Option<FieldPath> {
    let places: [&[&str]; 4] = [&["metadata", "name"], &["metadata", "namespace"], &["metadata", "labels"], &["spec"]];
    places.into_iter().find_map(|keys| {
        let value = keys.iter().fold(object, |value, key| &value[key]);
        Some(FieldPath::of(keys).join(&find_within(value, &|value| value.as_str().is_some_and(is_action))?))
    })
}

/// CEL and JSON can have `{{` too, but never followed by a field, a variable or a function and a space.
fn is_action(text: &str) -> bool {
    static ACTION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\{\{-? *(\.[A-Za-z ]|\$|/\*|[a-z][A-Za-z]* +[^ :]|(end|else) *-?\}\})").ok());
    text.contains("{{") && ACTION.as_ref().is_some_and(|action| action.is_match(text))
}
