//! An entry's `reason`: one compact JSON object with sorted keys.

use std::collections::BTreeMap;

use api::{LEAVING_KEY, REPLICAS_KEY};
use serde_json::value::RawValue;

pub const LONGEST_REASON: usize = 1024;

/// Values stay as the text that they were written in, so that keeping one never changes it.
pub type Fields = BTreeMap<String, Box<RawValue>>;

#[derive(Debug, PartialEq, Eq)]
pub struct Reason {
    pub text: Box<str>,
    pub replicas: Option<u32>,
    pub leaving: bool,
}

impl Reason {
    pub(super) fn new(fields: &Fields) -> Self {
        Self::of(serde_json::to_string(fields).unwrap_or_default().into(), fields)
    }

    /// None for text that this controller can't have written.
    pub fn parse(text: &str) -> Option<Self> {
        let is_plausible = text.starts_with('{') && text.len() <= 2 * LONGEST_REASON;
        Some(Self::of(text.into(), &is_plausible.then(|| serde_json::from_str(text).ok())??))
    }

    fn of(text: Box<str>, fields: &Fields) -> Self {
        let replicas = fields.get(REPLICAS_KEY).and_then(|value| value.get().parse().ok());
        Self { text, replicas, leaving: fields.contains_key(LEAVING_KEY) }
    }

    /// The same, with at most this share.
    pub fn lowered_to(&self, most: u32) -> Self {
        let mut fields: Fields = serde_json::from_str(&self.text).unwrap_or_default();
        let share = self.replicas.and_then(|share| serde_json::value::to_raw_value(&share.min(most)).ok());
        fields.extend(share.map(|share| (REPLICAS_KEY.to_owned(), share)));
        Self::new(&fields)
    }

    pub fn without_values(&self) -> Self {
        let mut fields: Fields = serde_json::from_str(&self.text).unwrap_or_default();
        fields.retain(|name, _| name == REPLICAS_KEY || name == LEAVING_KEY);
        Self::new(&fields)
    }

    /// What the placement's `values` gave.
    pub fn values(&self) -> Fields {
        let mut fields: Fields = serde_json::from_str(&self.text).unwrap_or_default();
        fields.retain(|name, _| name != REPLICAS_KEY && name != LEAVING_KEY);
        fields
    }
}
