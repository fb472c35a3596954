//! Drops the fields that a schema lacks, as the API server does.

use serde_json::Value;

use crate::{FieldPath, Step};

/// `schema` is a structural OpenAPI schema. Gives the path of each field that is dropped and had a value.
pub fn prune(schema: &Value, value: &mut Value, at: FieldPath) -> Vec<FieldPath> {
    let (mut path, mut dropped) = (at.0, Vec::new());
    prune_at(schema, value, &mut path, &mut dropped);
    dropped
}

fn prune_at(schema: &Value, value: &mut Value, path: &mut Vec<Step>, dropped: &mut Vec<FieldPath>) {
    let keeps_unknown = schema["x-kubernetes-preserve-unknown-fields"] == true;
    match value {
        Value::Object(fields) if schema.is_object() => fields.retain(|key, field| {
            let field_schema = schema["properties"].get(key).or(schema.get("additionalProperties"));
            let stays = field_schema.is_some() || keeps_unknown;
            path.push(Step::Key(key.clone()));
            if let Some(field_schema) = field_schema {
                prune_at(field_schema, field, path, dropped);
            } else if !stays && !field.is_null() {
                dropped.push(FieldPath(path.clone()));
            }
            path.pop();
            stays
        }),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                path.push(Step::Index(index));
                prune_at(&schema["items"], item, path, dropped);
                path.pop();
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_go_at_any_depth_unless_the_schema_takes_any() {
        let record = json!({"properties": {"known": {}}});
        let schema = json!({"properties": {
            "list": {"items": record},
            "map": {"additionalProperties": record},
            "open": {"x-kubernetes-preserve-unknown-fields": true},
        }});
        let (whole, pruned) = (json!({"known": 1, "new": 2}), json!({"known": 1}));
        let mut value = json!({"list": [pruned, whole], "map": {"a": whole}, "new": 3, "null": null, "open": whole});
        let dropped = prune(&schema, &mut value, FieldPath::of(&["spec"]));
        assert_eq!(value, json!({"list": [pruned, pruned], "map": {"a": pruned}, "open": whole}));
        let dropped: Vec<_> = dropped.iter().map(ToString::to_string).collect();
        assert_eq!(dropped, ["spec.list[1].new", "spec.map.a.new", "spec.new"]);
    }
}
