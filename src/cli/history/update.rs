//! One update of a placement, as the record or an Event tells of it.

use engine::Key;
use engine::causes::HistoryEntry;
use jiff::Timestamp;
use plan::words::as_text;
use serde::Serialize;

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
