//! What an update did to a placement's clusters, with the clusters of each cause together.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::why::Why;
use crate::cache::{Name, list_names};
use crate::layout::Layout;

/// The most that an Event's message holds.
const MESSAGE_BYTES: usize = 1024;
/// What `list_names` needs, to say at least how many there are.
const LEAST_LIST_BYTES: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub clusters: Vec<Name>,
    #[serde(flatten)]
    pub why: Why,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added: Vec<Change>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<Change>,
}

impl Changes {
    pub fn between<'a>(old: &Layout, new: &Layout, why: impl Fn(&Name) -> &'a Why) -> Self {
        Self { added: only_in(new, old, &why), removed: only_in(old, new, &why) }
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    /// Such as `Added b (replaces a); removed a (has the taint maintenance)`. Neither list crowds out the other.
    pub fn message(&self) -> String {
        let Self { added, removed } = self;
        let share = MESSAGE_BYTES / if added.is_empty() || removed.is_empty() { 1 } else { 2 } - "; removed ".len();
        match (Change::list(added, share), Change::list(removed, share)) {
            (added, removed) if removed.is_empty() => format!("Added {added}"),
            (added, removed) if added.is_empty() => format!("Removed {removed}"),
            (added, removed) => format!("Added {added}; removed {removed}"),
        }
    }
}

impl Change {
    pub fn count(changes: &[Self]) -> usize {
        changes.iter().map(|change| change.clusters.len()).sum()
    }

    /// Such as `a, b (drained), c (was deleted) and 3 more`, in printable text of at most this size.
    pub fn list(changes: &[Self], bytes: usize) -> String {
        let mut list = String::new();
        for (index, Self { clusters, why }) in changes.iter().enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            let room = bytes.saturating_sub(list.len() + why.words.len() + ",  () and 1000000 more".len());
            if index > 0 && room < LEAST_LIST_BYTES + clusters.first().map_or(0, |name| name.len()) {
                return format!("{list} and {} more", Self::count(&changes[index..]));
            }
            let names = list_names(&clusters.iter().collect::<Vec<_>>(), room);
            list += &format!("{separator}{names} ({})", why.words);
        }
        list
    }
}

fn only_in<'a>(layout: &Layout, other: &Layout, why: impl Fn(&Name) -> &'a Why) -> Vec<Change> {
    let others: HashSet<&Name> = other.clusters().collect();
    let (mut changes, mut positions) = (Vec::new(), HashMap::default());
    for name in layout.clusters().filter(|name| !others.contains(name)) {
        let why = why(name);
        let position = *positions.entry(why).or_insert_with(|| {
            changes.push(Change { clusters: Vec::new(), why: why.clone() });
            changes.len() - 1
        });
        changes[position].clusters.push(name.clone());
    }
    changes
}
