//! The annotation `placewright/spec`.

use serde_json::{Value, from_value, json};

use crate::{FieldError, Placement, SPEC_ANNOTATION, effective_spec};

fn overlay(spec: Value, annotation: &str) -> Result<Value, FieldError> {
    let placement = json!({"metadata": {"annotations": {SPEC_ANNOTATION: annotation}}, "spec": spec});
    effective_spec(&from_value::<Placement>(placement).unwrap()).map(|spec| json!(spec))
}

#[test]
fn top_level_keys_replace_those_of_the_spec() {
    let spec = json!({"sortBy": "Score", "numberOfClusters": 2, "prioritizerPolicy": {"mode": "Exact"}});
    let with = |key: &str, value: Value| {
        let mut spec = spec.clone();
        spec[key] = value;
        spec.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        spec
    };
    let steady = json!({"scoreCoordinate": {"type": "BuiltIn", "builtIn": "Steady"}, "weight": 1});
    for (annotation, expected) in [
        (" \n", spec.clone()),
        ("{}", spec.clone()),
        (r#"{"sticky": true}"#, with("sticky", json!(true))),
        ("sortBy: Name", with("sortBy", json!("Name"))),
        ("sortBy: ''", with("sortBy", json!(""))),
        ("sortBy: null", with("sortBy", json!("ClusterName"))),
        ("numberOfClusters: null", with("numberOfClusters", Value::Null)),
        ("priority: 3000000000", with("priority", json!(i32::MAX))),
        (
            "prioritizerPolicy: {configurations: [{scoreCoordinate: {builtIn: Steady}}]}",
            with("prioritizerPolicy", json!({"mode": "Additive", "configurations": [steady]})),
        ),
    ] {
        assert_eq!(overlay(spec.clone(), annotation), Ok(expected), "{annotation}");
    }
}

#[test]
fn a_bad_annotation_says_what_is_wrong() {
    let bomb: String = (1..20).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let errors = [
        "stiky: true",
        "stiky: null",
        "affinity: {with: [{placement: db, topologykey: zone}]}",
        "affinity: {with: [{}]}",
        "sticky: 'true'",
        "priority: 1.5",
        "priority: 1e30",
        "exclusiveKeys: [null]",
        "scoreExpressions: [{name: a, expression: '1', weight: 11}]",
        "scoreExpressions: [{name: a, expression: '1'}, {name: a, expression: '2'}]",
        "scoreExpressions: [{name: '', expression: '1'}]",
        "preemptionPolicy: never",
        "resourceRequests: {nvidia.com/gpu: two}",
        "items: [1]",
        r#"{"sticky": true, "sticky": false}"#,
        "sticky: true\n---\npriority: 1",
        "[sticky]",
        r#"{"sticky": true"#,
        &format!("spreadPolicy: {{spreadConstraints: [{}]}}", "{topologyKey: a, topologyKeyType: Label},".repeat(9)),
        &format!("a0: &a0 x\n{bomb}"),
        &"[".repeat(100_000),
        &" ".repeat(300_000),
    ]
    .map(|annotation| overlay(json!({}), annotation).unwrap_err().to_string());
    insta::assert_snapshot!(errors.join("\n"));
}
