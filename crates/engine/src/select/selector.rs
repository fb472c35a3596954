//! Label and claim selectors.

use std::collections::BTreeMap;
use std::fmt;

use api::FieldError;
use api::text::{quote, suggest};

const OPERATORS: [&str; 4] = ["In", "NotIn", "Exists", "DoesNotExist"];

/// The labels and claims of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Properties {
    pub labels: BTreeMap<String, String>,
    pub claims: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Label,
    Claim,
}

/// The name of one label or claim.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Property {
    pub source: Source,
    pub key: String,
}

impl Property {
    pub fn value_in<'a>(&self, properties: &'a Properties) -> Option<&'a str> {
        let values = match self.source {
            Source::Label => &properties.labels,
            Source::Claim => &properties.claims,
        };
        values.get(&self.key).map(String::as_str)
    }
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = if self.source == Source::Label { "label" } else { "claim" };
        write!(f, "{source} {}", api::text::printable(&self.key))
    }
}

/// Lists of values are sorted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    DoesNotExist,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub property: Property,
    pub test: Test,
}

impl Requirement {
    pub fn matches(&self, properties: &Properties) -> bool {
        let found = self.property.value_in(properties);
        let among =
            |values: &[String]| found.is_some_and(|found| values.binary_search_by(|v| (**v).cmp(found)).is_ok());
        match &self.test {
            Test::In(values) => among(values),
            Test::NotIn(values) => !among(values),
            Test::Exists => found.is_some(),
            Test::DoesNotExist => found.is_none(),
        }
    }

    fn compile(source: Source, wire: &api::Requirement, path: &str) -> Result<Self, FieldError> {
        let fault = |field: &str, problem: String| FieldError::new(format!("{path}.{field}"), problem);
        let operator = wire.operator.as_str();
        let mut values = wire.values.clone();
        values.sort_unstable();
        let test = match (operator, values.is_empty()) {
            ("In", false) => Test::In(values),
            ("NotIn", false) => Test::NotIn(values),
            ("Exists", true) => Test::Exists,
            ("DoesNotExist", true) => Test::DoesNotExist,
            ("In" | "NotIn", true) => return Err(fault("values", format!("{operator} needs at least one value"))),
            ("Exists" | "DoesNotExist", false) => return Err(fault("values", format!("{operator} takes no values"))),
            _ => return Err(fault("operator", unknown_word("operator", operator, &OPERATORS))),
        };
        // A claim is named like an object, so its name may be longer than a label's.
        if !(source == Source::Claim && is_subdomain(&wire.key)) {
            check_key(&wire.key).map_err(|problem| fault("key", problem))?;
        }
        if source == Source::Label {
            for (index, value) in wire.values.iter().enumerate() {
                check_value(value).map_err(|problem| fault(&format!("values[{index}]"), problem))?;
            }
        }
        Ok(Self { property: Property { source, key: wire.key.clone() }, test })
    }
}

/// Requirements that must all hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector {
    pub requirements: Vec<Requirement>,
}

impl Selector {
    /// `path` is that of the object that has the fields `labelSelector` and `claimSelector`.
    pub fn compile(labels: &api::LabelSelector, claims: &[api::Requirement], path: &str) -> Result<Self, FieldError> {
        let mut requirements = Vec::new();
        for (key, value) in &labels.match_labels {
            check_key(key)
                .and_then(|()| check_value(value))
                .map_err(|problem| FieldError::new(format!("{path}.labelSelector.matchLabels"), problem))?;
            requirements.extend(Self::label(key, value).requirements);
        }
        for (source, field, expressions) in
            [(Source::Label, "labelSelector", &labels.match_expressions[..]), (Source::Claim, "claimSelector", claims)]
        {
            for (index, wire) in expressions.iter().enumerate() {
                requirements.push(Requirement::compile(
                    source,
                    wire,
                    &format!("{path}.{field}.matchExpressions[{index}]"),
                )?);
            }
        }
        Ok(Self { requirements })
    }

    pub fn label(key: &str, value: &str) -> Self {
        let property = Property { source: Source::Label, key: key.into() };
        Self { requirements: vec![Requirement { property, test: Test::In(vec![value.into()]) }] }
    }

    pub fn matches(&self, properties: &Properties) -> bool {
        self.requirements.iter().all(|requirement| requirement.matches(properties))
    }
}

/// Says that `word` is not one of `known`, and which one was probably meant.
pub fn unknown_word(what: &str, word: &str, known: &[&str]) -> String {
    match suggest(word, known.iter().copied()) {
        Some(likely) => format!("unknown {what} {}; did you mean {}?", quote(word), quote(likely)),
        None => format!("unknown {what} {}; use one of {}", quote(word), known.join(", ")),
    }
}

const NAME_RULE: &str = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";

fn check_key(key: &str) -> Result<(), String> {
    let valid = match key.split_once('/') {
        Some((prefix, name)) => is_subdomain(prefix) && is_name(name),
        None => is_name(key),
    };
    if valid {
        return Ok(());
    }
    Err(format!("{} is not a valid key: after an optional DNS prefix and '/', use {NAME_RULE}", quote(key)))
}

fn check_value(value: &str) -> Result<(), String> {
    if value.is_empty() || is_name(value) {
        return Ok(());
    }
    Err(format!("{} is not a valid label value: use {NAME_RULE}", quote(value)))
}

fn is_name(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253
        && text.split('.').all(|part| is_word(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-"))
}

fn is_word(text: &str, anywhere: fn(char) -> bool, inside: &str) -> bool {
    text.starts_with(anywhere) && text.ends_with(anywhere) && text.chars().all(|c| anywhere(c) || inside.contains(c))
}
