//! One update of a placement, as the record or an Event tells of it.

use api::{HISTORY_ANNOTATION, Metadata, PLACEMENT_LABEL};
use engine::Key;
use engine::causes::HistoryEntry;
use jiff::Timestamp;
use serde::Serialize;

use crate::words::as_text;

#[derive(Serialize)]
pub struct Update {
    #[serde(serialize_with = "as_text")]
    pub placement: Key,
    #[serde(flatten)]
    pub account: Account,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Account {
    Recorded(HistoryEntry),
    Event { time: Timestamp, event: String },
}

/// The placement that a decision object is labelled with.
pub fn placement_of(decision: &Metadata) -> Option<Key> {
    Some(Key::new(&decision.namespace, decision.labels.get(PLACEMENT_LABEL)?))
}

/// The history that a decision object has, oldest first.
pub fn record_of(decision: &Metadata) -> Option<Vec<HistoryEntry>> {
    decision.annotations.get(HISTORY_ANNOTATION).map(|text| HistoryEntry::read(text))
}

impl Update {
    pub fn time(&self) -> Timestamp {
        match self.account {
            Account::Recorded(HistoryEntry { time, .. }) | Account::Event { time, .. } => time,
        }
    }

    pub fn names(&self, cluster: &str) -> bool {
        match &self.account {
            Account::Recorded(HistoryEntry { changes, .. }) => {
                changes.added.iter().chain(&changes.removed).flat_map(|it| &it.clusters).any(|name| **name == *cluster)
            }
            Account::Event { event, .. } => event.split([' ', ',', ';', '(', ')']).any(|word| word == cluster),
        }
    }

    /// It changed more clusters than its account names.
    pub fn is_cut(&self) -> bool {
        matches!(self.account, Account::Recorded(HistoryEntry { more: 1.., .. }))
    }
}
