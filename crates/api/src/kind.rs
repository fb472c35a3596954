//! The six kinds, by name and by type.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::wire::is_default;
use super::{
    AddOnPlacementScore, GROUP, ManagedCluster, ManagedClusterSet, ManagedClusterSetBinding, Metadata, Placement,
    PlacementDecision,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    ManagedCluster,
    ManagedClusterSet,
    ManagedClusterSetBinding,
    AddOnPlacementScore,
    Placement,
    PlacementDecision,
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::ManagedCluster,
        Self::ManagedClusterSet,
        Self::ManagedClusterSetBinding,
        Self::AddOnPlacementScore,
        Self::Placement,
        Self::PlacementDecision,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::ManagedCluster => "ManagedCluster",
            Self::ManagedClusterSet => "ManagedClusterSet",
            Self::ManagedClusterSetBinding => "ManagedClusterSetBinding",
            Self::AddOnPlacementScore => "AddOnPlacementScore",
            Self::Placement => "Placement",
            Self::PlacementDecision => "PlacementDecision",
        }
    }

    pub const fn plural(self) -> &'static str {
        match self {
            Self::ManagedCluster => "managedclusters",
            Self::ManagedClusterSet => "managedclustersets",
            Self::ManagedClusterSetBinding => "managedclustersetbindings",
            Self::AddOnPlacementScore => "addonplacementscores",
            Self::Placement => "placements",
            Self::PlacementDecision => "placementdecisions",
        }
    }

    pub const fn version(self) -> &'static str {
        match self {
            Self::ManagedCluster => "v1",
            Self::ManagedClusterSet | Self::ManagedClusterSetBinding => "v1beta2",
            Self::AddOnPlacementScore => "v1alpha1",
            Self::Placement | Self::PlacementDecision => "v1beta1",
        }
    }

    pub const fn namespaced(self) -> bool {
        !matches!(self, Self::ManagedCluster | Self::ManagedClusterSet)
    }

    pub fn api_version(self) -> String {
        format!("{GROUP}/{}", self.version())
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An object of one of the six kinds. It is written with its `apiVersion` and `kind`, and read with or without them.
pub trait Resource: Clone + fmt::Debug + Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    const KIND: Kind;

    fn metadata(&self) -> &Metadata;
}

macro_rules! resource {
    ($kind:ident $(, $spec:ident)?) => {
        impl Resource for $kind {
            const KIND: Kind = Kind::$kind;

            fn metadata(&self) -> &Metadata {
                &self.metadata
            }
        }

        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry("apiVersion", &Self::KIND.api_version())?;
                map.serialize_entry("kind", Self::KIND.name())?;
                map.serialize_entry("metadata", self.metadata())?;
                $(map.serialize_entry("spec", &self.$spec)?;)?
                if !is_default(&self.status) {
                    map.serialize_entry("status", &self.status)?;
                }
                map.end()
            }
        }
    };
}

resource!(ManagedCluster, spec);
resource!(ManagedClusterSet, spec);
resource!(ManagedClusterSetBinding, spec);
resource!(AddOnPlacementScore);
resource!(Placement, spec);
resource!(PlacementDecision);
