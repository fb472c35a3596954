//! The expected values are what `kubectl create --dry-run=client -o json` 1.34 prints.

use proptest::prelude::*;
use seeds::for_any;
use serde_json::{Value, json};

use crate::yaml::{Part, SyntaxError, read};

fn documents(text: &str) -> Result<Vec<Value>, SyntaxError> {
    let mut values = Vec::new();
    read(text, 100_000, &mut |(Part::Document(node) | Part::Item(node))| values.push(node.value))?;
    Ok(values)
}

#[test]
fn scalars_keys_and_merges_are_kubectls() {
    for (text, expected) in [
        ("[no, On, y, ~]", json!([false, true, true, null])),
        ("[010, 0x1F, 0o17, 0b11, 1_000, +1, -0x10, 1__, -_1]", json!([8, 31, 15, 3, 1000, 1, -16, 1, -1])),
        ("[08, 1e3, .5, 1.]", json!([8.0, 1000.0, 0.5, 1.0])),
        ("[1:30, 2026-01-31, 1.2.3, nULL, 1e999]", json!(["1:30", "2026-01-31", "1.2.3", "nULL", "1e999"])),
        ("[-inf, +nan, ._5, 0x, 0x+1, <<]", json!(["-inf", "+nan", "._5", "0x", "0x+1", "<<"])),
        ("['no', !!str 1, !!int '1', !foo 1, ! 12]", json!(["no", "1", 1, "1", "12"])),
        ("{on: 1, 010: 2, 1.50: 3, 'yes': 4}", json!({"true": 1, "8": 2, "1.5": 3, "yes": 4})),
        ("{a: 1, <<: [{a: 2, b: 2, c: 2}, {a: 3, b: 3, d: 3}], c: 4}", json!({"a": 2, "b": 2, "c": 4, "d": 3})),
        ("t: |\n  x", json!({"t": "x\n"})),
    ] {
        assert_eq!(documents(text), Ok(vec![expected]), "{text}");
    }
}

#[test]
fn what_json_cannot_hold_or_a_stack_could_not_is_refused() {
    let (open, close) = ("[".repeat(60), "]".repeat(60));
    for (text, problem) in [
        ("a: .inf", "JSON cannot hold"),
        ("[a]: 1", "a key must be text"),
        ("a: &a [*a]", "contains it"),
        ("a: &a 1\n---\nb: *a", "same document"),
        ("<<: 1", "takes an object"),
        (r#"{"a": "\ud83d"}"#, "invalid JSON"),
        (&"- ".repeat(10_000), "nested over 100"),
        (&format!("{}1{}", r#"{"a":"#.repeat(10_000), "}".repeat(10_000)), "nested over 100"),
        (&format!("a: &a {open}{close}\nb: {open}*a{close}"), "nested over 100"),
        (&format!("a: &a {}\nb: [{}]", "x".repeat(32_000), "*a, ".repeat(200)), "expand to too much"),
    ] {
        let error = documents(text).unwrap_err();
        assert!(error.problem.contains(problem), "{problem}: {error:?}");
    }
}

#[test]
fn only_what_is_in_memory_at_once_counts_towards_the_limit_on_values() {
    let count = |text: &str| {
        let mut parts = 0;
        read(text, usize::MAX, &mut |_| parts += 1).map(|()| parts)
    };
    let ones = |count: usize| format!("[{}1]", "1,".repeat(count - 1));
    // As JSON, which is quicker to read. The object and its list are two values.
    let object = |count| format!(r#"{{"a": {}}}"#, ones(count));
    let typed = |list: &str| format!(r#"{{"apiVersion": "v1", "kind": "A", "a": {list}}}"#);
    let list_of_three = |item: String| format!(r#"{{"items": [{item}, {item}, {item}]}}"#);
    assert_eq!(count(&object(249_998).repeat(2)), Ok(2));
    assert_eq!(count(&list_of_three(typed(&ones(100_000)))), Ok(4));

    let long_text = "x".repeat(100_000 * size_of::<Value>());
    for (text, problem) in [
        (object(249_999), "limit of 250000 values"),
        (list_of_three(typed(&ones(250_000))), "limit of 250000 values"),
        (list_of_three(object(100_000)), "limit of 250000 values"),
        (format!("[&a {}, {}]", ones(1000), "*a, ".repeat(250)), "expand to too much"),
        (list_of_three(typed(&format!("&a '{long_text}'"))), "expand to too much"),
    ] {
        let error = count(&text).unwrap_err();
        assert!(error.problem.contains(problem), "{problem}: {error:?}");
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = || prop::collection::vec(any::<char>(), 0..6).prop_map(String::from_iter);
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e30..1e30).prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 20, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn any_stream_of_json_reads_back() {
    for_any(256, any_json(), |value| {
        let object = json!({"a": value});
        prop_assert_eq!(documents(&format!("{object}{object:#}")), Ok(vec![object.clone(), object]));
        Ok(())
    });
}

#[test]
fn an_error_is_one_printable_line() {
    for_any(256, r#"([-\[\]{}:,?|>&*!"'#%\\ \n\t\x1baé1]|<<|items: |---\n){0,24}"#, |text| {
        if let Err(error) = documents(&text) {
            prop_assert!(error.line > 0 && !error.problem.contains(char::is_control), "{:?}", error);
        }
        Ok(())
    });
}
