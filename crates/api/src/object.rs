//! An object of any kind, and where it is.

use std::fmt;
use std::sync::Arc;

use crate::{
    AddOnPlacementScore, Kind, ManagedCluster, ManagedClusterSet, ManagedClusterSetBinding, Metadata, Placement,
    PlacementDecision,
};

/// An object's place within its kind. The namespace of a cluster-scoped one is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// The key of this name in the same namespace.
    pub fn sibling(&self, name: &Arc<str>) -> Self {
        Self { namespace: self.namespace.clone(), name: name.clone() }
    }

    pub fn of(metadata: &Metadata) -> Self {
        Self::new(&metadata.namespace, &metadata.name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.namespace.is_empty() {
            write!(f, "{}/", self.namespace)?;
        }
        f.write_str(&self.name)
    }
}

/// An object of any of the six kinds.
#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    /// With the JSON that it was decoded from, which is what CEL reads.
    Cluster(Box<ManagedCluster>, Arc<str>),
    Set(Box<ManagedClusterSet>),
    Binding(Box<ManagedClusterSetBinding>),
    Score(Box<AddOnPlacementScore>),
    Placement(Box<Placement>),
    Decision(Box<PlacementDecision>),
}

impl Object {
    pub fn decode(kind: Kind, json: &str) -> serde_json::Result<Self> {
        Ok(match kind {
            Kind::ManagedCluster => Self::Cluster(serde_json::from_str(json)?, json.into()),
            Kind::ManagedClusterSet => Self::Set(serde_json::from_str(json)?),
            Kind::ManagedClusterSetBinding => Self::Binding(serde_json::from_str(json)?),
            Kind::AddOnPlacementScore => Self::Score(serde_json::from_str(json)?),
            Kind::Placement => Self::Placement(serde_json::from_str(json)?),
            Kind::PlacementDecision => Self::Decision(serde_json::from_str(json)?),
        })
    }

    pub fn metadata(&self) -> &Metadata {
        match self {
            Self::Cluster(object, _) => &object.metadata,
            Self::Set(object) => &object.metadata,
            Self::Binding(object) => &object.metadata,
            Self::Score(object) => &object.metadata,
            Self::Placement(object) => &object.metadata,
            Self::Decision(object) => &object.metadata,
        }
    }
}
