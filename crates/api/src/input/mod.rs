//! Reads the files that `plan` and `explain` are given: whatever kubectl takes or prints.
//!
//! Objects come out as an API server with our CRDs would hold them, except that they keep the status that they were
//! given. What a server would refuse is a problem; what is passed over but may have been meant to count is a warning.

mod built_in;
mod dropped;
mod foreign;
mod kustomization;
mod loader;
mod message;
mod pasted;
mod profiles;
mod skipped;

mod template;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};

pub use kustomization::KUSTOMIZATION_FILES;
pub use loader::Loader;
pub use message::{Message, Origin, Problems, Report};

use crate::text::quote;
use crate::{ClusterProfile, Kind, Metadata, Object};

#[derive(Debug, Default)]
pub struct Loaded {
    /// In the order read. No two have the same kind, namespace and name.
    pub documents: Vec<Document>,
    /// Until [`Loaded::import_profiles`] makes documents of them.
    profiles: Vec<(ClusterProfile, Origin)>,
    /// The names of the Namespaces.
    pub namespaces: BTreeSet<String>,
    pub warnings: Vec<Message>,
    /// One line that counts the objects of other kinds, if there are any.
    pub skipped: Option<String>,
}

impl Loaded {
    /// A warning for each namespace that has a placement in the files, but no binding there or on the hub.
    pub fn unbound_placements(&self, has_binding: impl Fn(&str) -> bool) -> Vec<Message> {
        let mut seen = HashSet::new();
        let mut report = Report::default();
        for document in self.documents.iter().filter(|document| document.kind == Kind::Placement) {
            let Metadata { name, namespace, .. } = document.object.metadata();
            if !has_binding(namespace) && seen.insert(namespace) {
                let text = format!(
                    "Placement {} can select nothing, because the namespace {} has no ManagedClusterSetBinding; add \
                     one, or pass --assume-bound to treat every set as bound",
                    quote(name),
                    quote(namespace)
                );
                report.add(document.origin.clone(), text);
            }
        }
        report.into_messages()
    }
}

#[derive(Clone, Debug)]
pub struct Document {
    pub kind: Kind,
    pub object: Object,
    /// The object as JSON, before defaults were filled in and nulls dropped. An empty status, as generators write, is
    /// left out.
    pub written: Box<str>,
    pub origin: Origin,
}
