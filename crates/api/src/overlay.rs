//! The annotation that stands in for fields of a Placement's spec where the CRD would drop them.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::yaml::{self, Part};
use super::{FieldError, FieldPath, Placement, PlacementSpec, SPEC_ANNOTATION, schema};

/// What the API server allows all of an object's annotations together.
const MAX_BYTES: usize = 256 * 1024;
const MAX_ALIAS_COPIES: usize = 20_000;

/// The spec that counts: `spec`, with the keys of the annotation `placewright/spec` in place of its own.
///
/// A key set to null removes the field, or resets it to its default. A blank annotation changes nothing.
pub fn effective_spec(placement: &Placement) -> Result<Cow<'_, PlacementSpec>, FieldError> {
    let Some(text) = placement.metadata.annotations.get(SPEC_ANNOTATION) else {
        return Ok(Cow::Borrowed(&placement.spec));
    };
    let overlay = parse(text)?;
    let keys: Vec<String> = overlay.keys().cloned().collect();
    let mut overlay = Value::Object(overlay);
    if let Some(violation) = schema::placement_spec().apply(&mut overlay).into_iter().next() {
        return Err(error_at(&violation.path, violation.problem));
    }

    let undecodable = |cause: serde_json::Error| error(cause.to_string());
    let mut spec = serde_json::to_value(&placement.spec).map_err(undecodable)?;
    if let (Some(spec), Some(overlay)) = (spec.as_object_mut(), overlay.as_object_mut()) {
        // Only the keys that were written: the overlay's defaults must not replace what `spec` says.
        spec.extend(keys.into_iter().map(|key| overlay.remove_entry(&key).unwrap_or((key, Value::Null))));
    }
    serde_json::from_value(spec).map(Cow::Owned).map_err(undecodable)
}

fn parse(text: &str) -> Result<Map<String, Value>, FieldError> {
    if text.len() > MAX_BYTES {
        return Err(error(format!("is over the limit of {} KiB", MAX_BYTES / 1024)));
    }
    let mut documents = Vec::new();
    yaml::read(text, MAX_ALIAS_COPIES, &mut |part| {
        if let Part::Document(node) = part
            && documents.len() < 2
        {
            documents.push(node);
        }
    })
    .map_err(|cause| error(format!("line {}: {}", cause.line, cause.problem)))?;

    let Some(node) = documents.pop() else { return Ok(Map::new()) };
    if !documents.is_empty() {
        return Err(error("must hold one object, but holds several documents".into()));
    }
    if let Some(duplicate) = node.outline.duplicates().first() {
        return Err(error_at(&duplicate.path, "is given twice".into()));
    }
    match node.value {
        Value::Object(overlay) => Ok(overlay),
        _ => Err(error(r#"must be a JSON or YAML object, such as {"sticky": true}"#.into())),
    }
}

fn error(problem: String) -> FieldError {
    error_at(&FieldPath::default(), problem)
}

fn error_at(path: &FieldPath, problem: String) -> FieldError {
    FieldError { path: FieldPath::of(&["metadata", "annotations", SPEC_ANNOTATION]).join(path).to_string(), problem }
}
