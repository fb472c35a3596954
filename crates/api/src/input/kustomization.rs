//! Knows a kustomization by its file's name, as kustomize does.

use std::path::Path;

use serde_json::Value;

pub const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// A kustomization need not state its kind.
pub(super) fn fill_in_kind(file: &str, document: &mut Value) {
    if document["kind"].as_str().is_none_or(str::is_empty)
        && KUSTOMIZATION_FILES.iter().any(|name| Path::new(file).ends_with(name))
        && let Some(document) = document.as_object_mut()
    {
        document.insert("kind".into(), "Kustomization".into());
    }
}
