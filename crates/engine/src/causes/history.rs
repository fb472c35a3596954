//! The annotation `placewright/history`: the last updates that changed the clusters or replicas. Its format is stored on hubs.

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
    #[serde(flatten)]
    pub effect: Effect,
    /// On the oldest entry: how many updates the history has had to drop.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub dropped: usize,
}

/// What an update did to the placement as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effect {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replicas: Option<Scaling>,
    /// It lost a cluster, and has fewer clusters or replicas than it asks for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub short: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scaling {
    pub from: u32,
    pub to: u32,
}

impl HistoryEntry {
    /// Removals get their room first, as they are what people ask about.
    pub fn new(time: Timestamp, all: &Changes, effect: Effect) -> Self {
        let time = Timestamp::from_second(time.as_second()).unwrap_or(time);
        let frame = r#"{"time":"2026-01-01T00:00:00Z","added":[],"removed":[],"more":1000000,"dropped":1000000000}"#;
        let room = ENTRY_BYTES - frame.len() - size(&effect);
        let (removed, used) = fit(&all.removed, if all.added.is_empty() { room } else { room * 3 / 4 });
        let (added, _) = fit(&all.added, room - used);
        let count = |it: &Changes| Change::count(&it.added) + Change::count(&it.removed);
        let changes = Changes { added, removed };
        Self { time, more: count(all) - count(&changes), changes, effect, dropped: 0 }
    }

    pub fn is_scaling_alone(&self) -> bool {
        self.changes.is_empty() && self.effect.replicas.is_some()
    }

    /// Oldest first. An unreadable history counts as none.
    pub fn read(history: &str) -> Vec<Self> {
        serde_json::from_str(history).unwrap_or_default()
    }

    /// Earlier scaling is dropped first, or an autoscaler would soon push out every move.
    pub fn append_to(self, history: Option<&str>) -> Name {
        let mut entries = history.map(Self::read).unwrap_or_default();
        let mut dropped = entries.first_mut().map_or(0, |first| std::mem::take(&mut first.dropped));
        entries.drain(..entries.len().saturating_sub(MOST_ENTRIES));
        if entries.len() == MOST_ENTRIES {
            entries.remove(entries.iter().position(Self::is_scaling_alone).unwrap_or(0));
            dropped = dropped.saturating_add(1);
        }
        entries.push(self);
        entries[0].dropped = dropped;
        serde_json::to_string(&entries).unwrap_or_default().into()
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
        let effect = Effect { replicas: Some(Scaling { from: u32::MAX, to: u32::MAX }), short: true };
        for (causes, each, length) in [(1, 5000, 8), (500, 1, 8), (3, 3, 253), (40, 40, 63)] {
            let names = |cause| (0..each).map(move |it| format!("{:x>length$}", cause * each + it));
            let words = |cause| format!("{cause}{}", "\"".repeat(length * 2));
            let all: Vec<_> = (0..causes).map(|it| change(names(it), Code::Tainted, &words(it))).collect();
            let changes = Changes { added: all.clone(), removed: all };
            let entry =
                HistoryEntry { dropped: 999_999_999, ..HistoryEntry::new(Timestamp::UNIX_EPOCH, &changes, effect) };
            assert!(size(&entry) <= ENTRY_BYTES + 1);
            let kept = Change::count(&entry.changes.added) + Change::count(&entry.changes.removed);
            assert_eq!(kept + entry.more, 2 * causes * each);
            assert!(changes.message().len() <= 1024 && changes.message().contains("; removed "));
        }
    }
}
