//! Takes out of the files what a hub's CRDs lack, since its controller would never see that.

use serde_json::Value;

use super::{Loaded, Report};
use crate::text::{quote, some_of};
use crate::{FieldPath, Kind, Object, SPEC_ANNOTATION, schema};

const MOST_NAMED: usize = 10;

impl Loaded {
    /// `hub_schema` is the OpenAPI schema of this kind on the hub. Each object that loses a field gets a warning.
    pub fn drop_unknown_fields(&mut self, kind: Kind, hub_schema: &Value) -> serde_json::Result<()> {
        // A Placement's status in a file counts for nothing anyway.
        let (parts, fix) = match kind {
            Kind::Placement => (&["spec"][..], format!("; use the annotation {SPEC_ANNOTATION} instead")),
            _ => (&["spec", "status"][..], String::new()),
        };
        let mut warnings = Report::default();
        for document in self.documents.iter_mut().filter(|document| document.kind == kind) {
            let mut value: Value = serde_json::from_str(&document.written)?;
            let mut dropped = Vec::new();
            for &part in parts {
                if let Some(fields) = value.get_mut(part) {
                    dropped.extend(schema::prune(&hub_schema["properties"][part], fields, FieldPath::of(&[part])));
                }
            }
            if dropped.is_empty() {
                continue;
            }
            document.written = value.to_string().into();
            schema::of(kind).apply(&mut value);
            document.object = Object::decode(kind, &value.to_string())?;
            let (name, dropped) = (quote(&document.object.metadata().name), some_of(dropped, MOST_NAMED));
            let text = format!(
                "{kind} {name}: the hub would refuse or drop what its CRD lacks, so that is left out: {dropped}{fix}"
            );
            warnings.add(document.origin.clone(), text);
        }
        self.warnings.extend(warnings.into_messages());
        Ok(())
    }
}
