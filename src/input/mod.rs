//! Reads the files that `plan` and `explain` are given: whatever kubectl takes or prints.
//!
//! Objects come out as an API server with our CRDs would hold them, except that they keep the status that they were
//! given. What a server would refuse is a problem; what is passed over but may have been meant to count is a warning.

mod foreign;
mod loader;
mod message;
mod source;
mod template;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::PathBuf;

use crate::api::text::quote;
use crate::api::{
    AddOnPlacementScore, Kind, ManagedCluster, ManagedClusterSet, ManagedClusterSetBinding, Metadata, Placement,
    PlacementDecision,
};
use loader::Loader;
use message::Report;
pub use message::{Message, Origin, Problems};

/// The limit on all the input together, in MiB. That is about 100 KiB for each of 10,000 clusters.
pub const MAX_INPUT_MIB: u64 = 1024;

/// Reads files, the manifests directly within directories, and standard input for `-`.
///
/// An object that needs a namespace and names none gets `default_namespace`.
pub fn read(paths: &[PathBuf], default_namespace: &str) -> Result<Loaded, Problems> {
    let mut loader = Loader::new(default_namespace);
    source::read_each(paths, MAX_INPUT_MIB, |file, bytes| loader.load(file, bytes));
    loader.finish()
}

#[derive(Debug, Default)]
pub struct Loaded {
    /// In the order read. No two have the same kind, namespace and name.
    pub documents: Vec<Document>,
    pub warnings: Vec<Message>,
}

impl Loaded {
    /// A warning for each namespace that has a placement in the files, but no binding there or on the hub.
    pub fn unbound_placements(&self, has_binding: impl Fn(&str) -> bool) -> Vec<Message> {
        let mut seen = HashSet::new();
        let mut report = Report::default();
        for document in self.documents.iter().filter(|document| document.object.kind() == Kind::Placement) {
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

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub object: Object,
    /// Whether the file says anything under `status`. An empty one, as generators write, does not count.
    pub has_status: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    /// With the whole object as compact JSON, defaults included, for CEL to read.
    ManagedCluster(Box<ManagedCluster>, String),
    ManagedClusterSet(Box<ManagedClusterSet>),
    ManagedClusterSetBinding(Box<ManagedClusterSetBinding>),
    AddOnPlacementScore(Box<AddOnPlacementScore>),
    Placement(Box<Placement>),
    PlacementDecision(Box<PlacementDecision>),
}

impl Object {
    pub fn kind(&self) -> Kind {
        match self {
            Self::ManagedCluster(..) => Kind::ManagedCluster,
            Self::ManagedClusterSet(_) => Kind::ManagedClusterSet,
            Self::ManagedClusterSetBinding(_) => Kind::ManagedClusterSetBinding,
            Self::AddOnPlacementScore(_) => Kind::AddOnPlacementScore,
            Self::Placement(_) => Kind::Placement,
            Self::PlacementDecision(_) => Kind::PlacementDecision,
        }
    }

    pub fn metadata(&self) -> &Metadata {
        match self {
            Self::ManagedCluster(object, _) => &object.metadata,
            Self::ManagedClusterSet(object) => &object.metadata,
            Self::ManagedClusterSetBinding(object) => &object.metadata,
            Self::AddOnPlacementScore(object) => &object.metadata,
            Self::Placement(object) => &object.metadata,
            Self::PlacementDecision(object) => &object.metadata,
        }
    }

    fn decode(kind: Kind, value: serde_json::Value) -> serde_json::Result<Self> {
        use serde_json::from_value;
        Ok(match kind {
            Kind::ManagedCluster => {
                let json = serde_json::to_string(&value)?;
                Self::ManagedCluster(from_value(value)?, json)
            }
            Kind::ManagedClusterSet => Self::ManagedClusterSet(from_value(value)?),
            Kind::ManagedClusterSetBinding => Self::ManagedClusterSetBinding(from_value(value)?),
            Kind::AddOnPlacementScore => Self::AddOnPlacementScore(from_value(value)?),
            Kind::Placement => Self::Placement(from_value(value)?),
            Kind::PlacementDecision => Self::PlacementDecision(from_value(value)?),
        })
    }
}
