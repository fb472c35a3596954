//! The annotation `placewright/history`: the last updates that changed the clusters. Its format is stored on hubs.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::change::{Change, Changes};
use crate::cache::Name;

const MOST_ENTRIES: usize = 10;
const ENTRY_BYTES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub time: Timestamp,
    #[serde(flatten)]
    pub changes: Changes,
    /// How many of the added and removed clusters the entry had no room for.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub more: usize,
}

impl HistoryEntry {
    /// Removals get their room first, as they are what people ask about.
    pub fn new(time: Timestamp, all: &Changes) -> Self {
        let time = Timestamp::from_second(time.as_second()).unwrap_or(time);
        let room = ENTRY_BYTES - r#"{"time":"2026-01-01T00:00:00Z","added":[],"removed":[],"more":1000000}"#.len();
        let (removed, used) = fit(&all.removed, if all.added.is_empty() { room } else { room * 3 / 4 });
        let (added, _) = fit(&all.added, room - used);
        let count = |it: &Changes| Change::count(&it.added) + Change::count(&it.removed);
        let changes = Changes { added, removed };
        Self { time, more: count(all) - count(&changes), changes }
    }

    /// Oldest first. An unreadable history counts as none.
    pub fn read(history: &str) -> Vec<Self> {
        serde_json::from_str(history).unwrap_or_default()
    }

    pub fn append_to(self, history: Option<&str>) -> Name {
        let mut entries = history.map(Self::read).unwrap_or_default();
        entries.push(self);
        serde_json::to_string(&entries[entries.len().saturating_sub(MOST_ENTRIES)..]).unwrap_or_default().into()
    }
}

/// As much as takes this many bytes in JSON, and how many that is.
fn fit(all: &[Change], room: usize) -> (Vec<Change>, usize) {
    let (mut kept, mut used) = (Vec::new(), 0);
    for Change { clusters, why } in all {
        let mut change = Change { clusters: Vec::new(), why: why.clone() };
        let mut bytes = used + size(&change);
        for name in clusters {
            bytes += size(name);
            if bytes > room {
                break;
            }
            change.clusters.push(name.clone());
            used = bytes;
        }
        if change.clusters.is_empty() {
            break;
        }
        kept.push(change);
    }
    (kept, used)
}

/// With its comma.
fn size(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |json| json.len()) + 1
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::{Code, Why};

    fn change(clusters: impl Iterator<Item = String>, code: Code, words: &str) -> Change {
        Change { clusters: clusters.map(Name::from).collect(), why: Why::new(code, words) }
    }

    #[test]
    fn the_stored_format_reads_and_writes() {
        let text = r#"[{"time":"2026-12-29T03:07:00Z","added":[{"clusters":["b"],"code":"Replacement","words":"replaces a"}],"removed":[{"clusters":["a"],"code":"Tainted","words":"has the taint x"}],"more":2}]"#;
        let entry = HistoryEntry::read(text).remove(0);
        assert_eq!(entry.changes.message(), "Added b (replaces a); removed a (has the taint x)");
        assert_eq!(&*entry.append_to(Some("not JSON")), text);
        assert_eq!(HistoryEntry::read(&text.replace("Tainted", "Later"))[0].changes.removed[0].why.code, Code::Other);
    }

    #[test]
    fn an_update_of_any_size_fits_an_entry_and_an_event() {
        for (causes, each, length) in [(1, 5000, 8), (500, 1, 8), (3, 3, 253), (40, 40, 63)] {
            let names = |cause| (0..each).map(move |it| format!("{:x>length$}", cause * each + it));
            let words = |cause| format!("{cause}{}", "\"".repeat(length * 2));
            let all: Vec<_> = (0..causes).map(|it| change(names(it), Code::Tainted, &words(it))).collect();
            let changes = Changes { added: all.clone(), removed: all };
            let entry = HistoryEntry::new(Timestamp::UNIX_EPOCH, &changes);
            assert!(size(&entry) <= ENTRY_BYTES + 1);
            let kept = Change::count(&entry.changes.added) + Change::count(&entry.changes.removed);
            assert_eq!(kept + entry.more, 2 * causes * each);
            assert!(changes.message().len() <= 1024 && changes.message().contains("; removed "));
        }
    }
}
