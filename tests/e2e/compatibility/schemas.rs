//! The fields of the CRDs, and the values of the charts.

use super::*;

/// Keywords that are prose, have lines of their own, or may grow with new fields.
const APART: [&str; 9] = [
    "$schema",
    "additionalProperties",
    "definitions",
    "description",
    "enum",
    "items",
    "properties",
    "title",
    "x-kubernetes-validations",
];

/// Each field with its type, default and limits, which may neither change nor gain another.
fn describe(path: &str, schema: &Value, root: &Value, promises: &mut Promises) {
    let schema = schema["$ref"].as_str().map_or(schema, |target| root.pointer(&target[1..]).unwrap());
    let rules: Value = fields(schema).filter(|(key, _)| !APART.contains(&key.as_str())).map(owned).collect();
    let listed = if schema["enum"].is_array() { " from a list" } else { "" };
    promises.insert(format!("{path} is {rules}{listed}"));
    promises.extend(items(&schema["enum"]).map(|value| format!("{path} accepts {value}")));
    for (name, field) in fields(&schema["properties"]) {
        describe(&format!("{path}.{name}"), field, root, promises);
    }
    for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
        if schema[keyword].is_object() {
            describe(&format!("{path}{step}"), &schema[keyword], root, promises);
        }
    }
}

fn owned((key, value): (&String, &Value)) -> (String, Value) {
    (key.clone(), value.clone())
}

#[test]
fn crds_keep_their_fields() {
    let mut promises = Promises::new();
    for crd in serde_saphyr::from_multiple::<Value>(&output(&["crds"])).unwrap() {
        let (spec, names) = (&crd["spec"], &crd["spec"]["names"]);
        for version in items(&spec["versions"]).filter(|version| version["served"] == true) {
            let kind = format!("{}/{}", names["kind"].as_str().unwrap(), version["name"].as_str().unwrap());
            promises.insert(format!("{kind} is {} and {}", crd["metadata"]["name"], spec["scope"]));
            promises.extend(items(&names["shortNames"]).map(|name| format!("{kind} is also {name}")));
            promises.extend(fields(&version["subresources"]).map(|(name, _)| format!("{kind} has /{name}")));
            let columns = items(&version["additionalPrinterColumns"]);
            promises.extend(columns.map(|column| format!("{kind} has the column {}", column["name"])));
            describe(&kind, &version["schema"]["openAPIV3Schema"], &Value::Null, &mut promises);
        }
    }
    releases().iter().for_each(|release| assert_kept(release, "crds.txt", &promises));
}

fn defaults(path: &str, value: &Value, promises: &mut Promises) {
    if fields(value).next().is_none() {
        promises.insert(format!("{path} defaults to {value}"));
    }
    fields(value).for_each(|(name, value)| defaults(&format!("{path}.{name}"), value, promises));
}

#[test]
fn charts_keep_their_values() {
    let mut promises = Promises::new();
    for chart in ["placewright", "placewright-agent"] {
        let read = |file: &str| fs::read_to_string(repository("charts").join(chart).join(file)).unwrap();
        let schema: Value = serde_json::from_str(&read("values.schema.json")).unwrap();
        describe(chart, &schema, &schema, &mut promises);
        defaults(chart, &serde_saphyr::from_str(&read("values.yaml")).unwrap(), &mut promises);
    }
    releases().iter().for_each(|release| assert_kept(release, "charts.txt", &promises));
}
