//! What a placement has yet to write for `--record`. It comes after everything else.

use std::time::Duration;

use super::backoff::Backoff;
use crate::cache::Name;
use crate::causes::HistoryEntry;
use crate::clock::Monotonic;
use crate::engine::update::Urgency;
use crate::layout::split_object_name;
use crate::publish::{Journal, Observed};

/// Updates that follow each other closely share one write.
const GATHER_FOR: Duration = Duration::from_secs(2);
/// From then on it takes its turn with other placements' updates, so that a busy hub can't put it off for ever.
const YIELD_FOR: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct JournalDue {
    since: Monotonic,
    /// If not, it only removes a list of clusters, which would go stale.
    pub is_on: bool,
    /// Apart, so that a journal that can't be written delays nothing else.
    pub backoff: Backoff,
    /// The whole of it, so that a write whose reply is lost can be repeated. None leaves it as it is.
    history: Option<Name>,
}

impl JournalDue {
    pub fn new(since: Monotonic, is_on: bool) -> Self {
        Self { since, is_on, backoff: Backoff::default(), history: None }
    }

    pub fn append(&mut self, entry: HistoryEntry, objects: &[&Observed]) {
        let stored = || objects.iter().find(|object| is_first(object))?.journal.history.as_deref();
        self.history = Some(entry.append_to(self.history.as_deref().or_else(stored)));
    }

    /// What the object's journal is to be, if it isn't yet.
    pub fn wanted(&self, object: &Observed) -> Option<Journal> {
        let history = self.history.as_ref().filter(|_| is_first(object)).or(object.journal.history.as_ref());
        let wanted = Journal { history: history.cloned(), lists_clusters: self.is_on.then_some(true) };
        (wanted != object.journal && !object.content.terminating).then_some(wanted)
    }

    pub fn next<'a>(&self, objects: &[&'a Observed]) -> Option<(&'a Observed, Journal)> {
        objects.iter().find_map(|&object| Some((object, self.wanted(object)?)))
    }

    pub fn not_before(&self) -> Monotonic {
        (self.since + GATHER_FOR).max(self.backoff.not_before().unwrap_or(self.since))
    }

    /// And when that changes.
    pub fn urgency(&self, now: Monotonic) -> (Urgency, Option<Monotonic>) {
        let overdue = self.since + YIELD_FOR;
        if now < overdue { (Urgency::Journal, Some(overdue)) } else { (Urgency::Paced, None) }
    }
}

fn is_first(object: &Observed) -> bool {
    split_object_name(&object.name).is_some_and(|(_, position)| position == 0)
}
