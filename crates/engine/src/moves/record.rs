//! What must outlive the process, in two annotations of the first decision object. Their formats are stored on hubs.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::edit::Edit;
use crate::cache::Name;

/// For each list. It keeps the record within what an annotation holds.
const MOST_NAMES: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// `placewright/leaving`: when each leaving cluster goes. It is None until its replacement is written.
    #[serde(skip)]
    pub leaving: BTreeMap<Name, Option<Timestamp>>,
    /// This and the rest are `placewright/held`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<Edit>,
    /// The clusters that were lost during a freeze or a hold of the guard, and may be made up for.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub lost: BTreeSet<Name>,
    /// The clusters that such a hold keeps although no set in `clusterSets` has them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unlisted: BTreeSet<Name>,
}

impl Record {
    /// What is unreadable counts as absent: a leaving cluster is then selected, and begins its overlap again.
    pub fn decode(leaving: Option<&str>, held: Option<&str>) -> Self {
        let leaving = leaving.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        Self { leaving, ..held.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default() }
    }

    pub fn encode_leaving(&self) -> Option<Name> {
        (!self.leaving.is_empty()).then(|| serde_json::to_string(&self.leaving).unwrap_or_default().into())
    }

    pub fn encode_held(&self) -> Option<Name> {
        let is_empty = self.edit.is_none() && self.lost.is_empty() && self.unlisted.is_empty();
        (!is_empty).then(|| serde_json::to_string(self).unwrap_or_default().into())
    }

    /// [`Self::lost`] with these too, as far as there is room. A cluster that was leaving needs no making up for.
    pub fn lost_with<'a>(&self, clusters: impl Iterator<Item = &'a Name>) -> BTreeSet<Name> {
        let mut lost = self.lost.clone();
        add(&mut lost, clusters.filter(|&name| !self.leaving.contains_key(name)));
        lost
    }

    pub(super) fn note_unlisted<'a>(&mut self, clusters: impl Iterator<Item = &'a Name>) {
        add(&mut self.unlisted, clusters);
    }

    /// A full list stands for all clusters, or a restart would split the hold into parts that the guard lets pass.
    pub(super) fn has_unlisted(&self, cluster: &str) -> bool {
        self.unlisted.len() >= MOST_NAMES || self.unlisted.contains(cluster)
    }

    /// What to record before the clusters are written: all that a crash would leave a need for, the old and the new.
    pub fn on_the_way_from(&self, old: Self, is_going: impl Fn(&Name) -> bool) -> Self {
        let going = old.leaving.into_iter().filter(|(name, _)| is_going(name));
        Self {
            leaving: going.chain(self.leaving.clone()).collect(),
            edit: self.edit.clone().or(old.edit),
            lost: &old.lost | &self.lost,
            unlisted: self.unlisted.clone(),
        }
    }
}

fn add<'a>(list: &mut BTreeSet<Name>, clusters: impl Iterator<Item = &'a Name>) {
    list.extend(clusters.take(MOST_NAMES.saturating_sub(list.len())).cloned());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_formats_read_and_write() {
        let leaving = r#"{"a":"2026-01-01T00:05:00Z","b":null}"#;
        let held = r#"{"edit":{"pending":true,"droppedTolerations":[{"key":"gpu","operator":"Exists"}],"requiredScores":["AddOn/load/free"],"changesAffinity":false},"lost":["c"],"unlisted":["d"]}"#;
        let record = Record::decode(Some(leaving), Some(held));
        assert_eq!(Vec::from_iter(record.leaving.values().map(Option::is_some)), [true, false]);
        assert_eq!([record.encode_leaving(), record.encode_held()], [Some(leaving.into()), Some(held.into())]);
    }

    #[test]
    fn a_damaged_record_is_none() {
        for text in ["", "[]x", r#"{"a":"soon"}"#, r#"{"lost":1}"#] {
            assert_eq!(Record::decode(Some(text), Some(text)), Record::default(), "{text}");
        }
    }
}
