//! One walk over a value and its schema.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value};

use super::{Schema, Shape, TextRules, Violation, wording};
use crate::text::quote;
use crate::{FieldPath, Step, time};

const MAX_VIOLATIONS: usize = 20;

pub(super) fn run(schema: &Schema, value: &mut Value) -> Vec<Violation> {
    let mut found = Findings::default();
    found.check(schema, value, &Place::Root);
    found.violations
}

/// The path to the value in hand, kept on the stack since nearly every value is fine.
enum Place<'a> {
    Root,
    Key(&'a Self, &'a str),
    Index(&'a Self, usize),
}

impl Place<'_> {
    fn steps(&self) -> Vec<Step> {
        let (mut steps, last) = match *self {
            Self::Root => return Vec::new(),
            Self::Key(parent, key) => (parent.steps(), Step::Key(key.to_owned())),
            Self::Index(parent, index) => (parent.steps(), Step::Index(index)),
        };
        steps.push(last);
        steps
    }
}

#[derive(Default)]
struct Findings {
    violations: Vec<Violation>,
    /// Wrong values and unknown fields each have their own allowance, so that neither hides the other.
    counts: [usize; 2],
}

impl Findings {
    fn add(&mut self, place: &Place, unknown_field: bool, problem: impl FnOnce() -> String) {
        let count = &mut self.counts[usize::from(unknown_field)];
        if *count < MAX_VIOLATIONS {
            *count += 1;
            self.violations.push(Violation { path: FieldPath(place.steps()), problem: problem(), unknown_field });
        }
    }

    fn wrong(&mut self, place: &Place, problem: String) {
        self.add(place, false, || problem);
    }

    fn check(&mut self, schema: &Schema, value: &mut Value, place: &Place) {
        if matches!(schema.shape, Shape::Integer { .. } | Shape::IntOrText(_)) {
            make_whole(value);
        }
        match (&schema.shape, value) {
            (Shape::Any, _) | (Shape::Boolean, Value::Bool(_)) => {}
            (_, Value::Null) if schema.nullable => {}
            (Shape::IntOrText(_), Value::Number(number)) if number.is_i64() => {}
            (&Shape::Integer { min, max }, Value::Number(number)) if number.as_f64().is_some_and(is_whole) => {
                if !number.as_i64().is_some_and(|int| (min..=max).contains(&int)) {
                    self.wrong(place, wording::out_of_range(number, min, max));
                }
            }
            (Shape::Text(rules) | Shape::IntOrText(rules), Value::String(text)) => self.text(rules, text, place),
            (Shape::List { items, max_items, keys }, Value::Array(list)) => {
                if list.len() > *max_items {
                    self.wrong(place, format!("has {} items, but may have at most {max_items}", list.len()));
                }
                for (index, item) in list.iter_mut().enumerate() {
                    self.check(items, item, &Place::Index(place, index));
                }
                self.unique(keys, list, place);
            }
            (Shape::Map { keys, values }, Value::Object(map)) => {
                map.retain(|_, value| survives_null(values, value));
                for (key, value) in map {
                    self.text(keys, key, &Place::Key(place, key));
                    self.check(values, value, &Place::Key(place, key));
                }
            }
            (Shape::Record { fields, required }, Value::Object(map)) => self.record(fields, required, map, place),
            (shape, value) => self.wrong(place, wording::wrong_type(shape, value)),
        }
    }

    fn record(
        &mut self,
        fields: &BTreeMap<String, Schema>,
        required: &[String],
        map: &mut Map<String, Value>,
        place: &Place,
    ) {
        map.retain(|key, value| fields.get(key).is_none_or(|field| survives_null(field, value)));
        for (name, field) in fields {
            if let Some(default) = &field.default
                && !map.contains_key(name)
            {
                map.insert(name.clone(), default.clone());
            }
        }
        for (key, value) in map.iter_mut() {
            let place = Place::Key(place, key);
            match fields.get(key) {
                Some(field) => self.check(field, value, &place),
                None => self.add(&place, true, || wording::unknown_field(key, fields)),
            }
        }
        for name in required.iter().filter(|name| !map.contains_key(*name)) {
            self.wrong(&Place::Key(place, name), "is required".into());
        }
    }

    fn text(&mut self, rules: &TextRules, text: &str, place: &Place) {
        let length = text.chars().count();
        let problem = if !rules.choices.is_empty() && !rules.choices.iter().any(|choice| choice == text) {
            wording::not_a_choice(text, &rules.choices)
        } else if length < rules.min_length {
            "must not be empty".into()
        } else if length > rules.max_length {
            format!("has {length} characters, but may have at most {}", rules.max_length)
        } else if let Some(pattern) = rules.pattern.as_ref().filter(|pattern| !pattern.is_match(text)) {
            wording::no_match(text, pattern.as_str())
        } else if rules.format == "date-time" && time::parse(text).is_none() {
            format!("{} is not a time such as 2026-01-31T08:00:00Z", quote(text))
        } else if rules.format == "byte" && !is_base64(text) {
            "is not base64".into()
        } else {
            return;
        };
        self.wrong(place, problem);
    }

    fn unique(&mut self, keys: &[String], list: &[Value], place: &Place) {
        if keys.is_empty() || list.len() < 2 {
            return;
        }
        let mut seen = HashSet::new();
        for (index, item) in list.iter().enumerate() {
            let Some(values) = keys.iter().map(|key| item[key].as_str()).collect::<Option<Vec<_>>>() else { continue };
            if let Some(values) = seen.replace(values) {
                let named: Vec<_> =
                    keys.iter().zip(values).map(|(key, text)| format!("{key} {}", quote(text))).collect();
                self.wrong(&Place::Index(place, index), format!("an earlier item has the {} too", named.join(" and ")));
            }
        }
    }
}

/// The server replaces a null by the field's default, and drops the field if it has none.
fn survives_null(schema: &Schema, value: &mut Value) -> bool {
    if !value.is_null() || schema.nullable {
        return true;
    }
    *value = schema.default.clone().unwrap_or_default();
    !value.is_null()
}

fn is_whole(float: f64) -> bool {
    float.fract() == 0.0
}

/// `2.0` and `1e3` reach the server as integers.
fn make_whole(value: &mut Value) {
    if value.is_f64()
        && let Some(float) = value.as_f64().filter(|float| is_whole(*float) && float.abs() < i64::MAX as f64)
    {
        *value = (float as i64).into();
    }
}

fn is_base64(text: &str) -> bool {
    let body = text.strip_suffix("==").or_else(|| text.strip_suffix('=')).unwrap_or(text);
    !body.is_empty()
        && text.len().is_multiple_of(4)
        && body.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}
