//! The fields of the CRDs, as nested lists.

use api::crds;
use serde_json::Value;

pub fn of_every_kind() -> String {
    let mut crds = crds();
    crds.sort_by_key(|crd| !text(&crd["spec"]["names"]["kind"]).starts_with("Placement"));
    let mut list = List::default();
    for spec in crds.iter().map(|crd| &crd["spec"]) {
        let (kind, version) = (text(&spec["names"]["kind"]), &spec["versions"][0]);
        let schema = &version["schema"]["openAPIV3Schema"];
        let scope = if spec["scope"] == "Namespaced" { "in a namespace" } else { "in no namespace" };
        let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
        list.text += &format!("\n## {kind}\n\n`{api_version}`, {scope}. {}\n\n", text(&schema["description"]));
        list.add_fields(schema, 0);
    }
    list.text
}

#[derive(Default)]
struct List<'a> {
    text: String,
    /// The fields of each object so far, and its name. Selectors and conditions are spelt out only once.
    seen: Vec<(&'a Value, &'a str)>,
}

impl<'a> List<'a> {
    fn add_fields(&mut self, object: &'a Value, depth: usize) {
        let fields = object["properties"].as_object().into_iter().flatten();
        for (name, field) in fields.filter(|(name, _)| depth > 0 || ["spec", "status"].contains(&name.as_str())) {
            let is_required = object["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            let inner = field.get("items").unwrap_or(field);
            let earlier = self.seen.iter().find(|(fields, _)| **fields == inner["properties"]);
            let same = earlier.map(|(_, name)| format!(" Fields as for `{name}` above."));
            let (indent, facts, words) = ("  ".repeat(depth), facts(field, is_required), text(&field["description"]));
            self.text += &format!("{indent}- `{name}` ({facts}): {words}{}\n", same.as_deref().unwrap_or_default());
            if same.is_none() && inner["properties"].is_object() {
                self.seen.push((&inner["properties"], name));
                self.add_fields(inner, depth + 1);
            }
        }
    }
}

fn facts(field: &Value, is_required: bool) -> String {
    let code = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map_or(value.to_string(), Into::into);
    let mut facts = vec![match (&field["enum"], field["type"].as_str()) {
        (Value::Array(words), _) => words.iter().map(|it| format!("`{}`", code(it))).collect::<Vec<_>>().join(" / "),
        (_, Some("array")) => "list".into(),
        _ if field["additionalProperties"].is_object() => "map".into(),
        _ if field["format"] == "date-time" => "time".into(),
        (_, type_) => type_.unwrap_or("integer or string").into(),
    }];
    facts.extend(is_required.then(|| "required".into()));
    for (key, word) in [("minimum", "from"), ("maximum", "to"), ("maxItems", "at most")] {
        facts.extend(field[key].as_f64().map(|limit| format!("{word} {limit}")));
    }
    facts.extend(field.get("default").filter(|it| !it.is_object()).map(|it| format!("default `{}`", code(it))));
    facts.join(", ").replace(", to ", " to ")
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}
