//! The part of an object's metadata that scheduling needs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::time;
use super::wire::{self, is_default};

/// Absent text is empty. Managed fields are not kept, so change an object's metadata with a patch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    #[serde(deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub namespace: String,
    #[serde(deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub uid: String,
    #[serde(deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub resource_version: String,
    #[serde(deserialize_with = "wire::integer", skip_serializing_if = "is_default")]
    pub generation: i64,
    #[serde(with = "time::optional", skip_serializing_if = "is_default")]
    pub creation_timestamp: Option<Timestamp>,
    #[serde(with = "time::optional", skip_serializing_if = "is_default")]
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub annotations: BTreeMap<String, String>,
    #[serde(deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub owner_references: Vec<OwnerReference>,
    #[serde(deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub finalizers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    #[serde(deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub controller: bool,
    #[serde(deserialize_with = "wire::nullable", skip_serializing_if = "is_default")]
    pub block_owner_deletion: bool,
}
