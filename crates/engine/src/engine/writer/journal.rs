//! What a placement has yet to write for `--record`. It comes after everything else.

use std::time::Duration;

use super::backoff::Backoff;
use crate::cache::{Name, PlacementId};
use crate::causes::HistoryEntry;
use crate::clock::Monotonic;
use crate::engine::decisions::DecisionCache;
use crate::engine::protocol::Key;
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
    is_on: bool,
    /// The objects that may need a write, the next one last.
    objects: Vec<Name>,
    /// Apart, so that a journal that can't be written delays nothing else.
    pub backoff: Backoff,
    /// The whole of it, so that a write whose reply is lost can be repeated. None leaves it as it is.
    history: Option<Name>,
}

impl JournalDue {
    pub fn new(since: Monotonic) -> Self {
        Self { since, is_on: false, objects: Vec::new(), backoff: Backoff::default(), history: None }
    }

    /// Has it look at each of these.
    pub fn review(&mut self, is_on: bool, objects: &[&Observed]) {
        (self.is_on, self.objects) = (is_on, objects.iter().rev().map(|object| object.name.clone()).collect());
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

    /// Passes over the objects that need no write, for good.
    pub fn next<'a>(
        &mut self,
        placement: &Key,
        id: PlacementId,
        decisions: &'a DecisionCache,
    ) -> Option<(&'a Observed, Journal)> {
        loop {
            let key = placement.sibling(self.objects.last()?);
            let object = decisions.get(&key).filter(|_| !decisions.is_anothers(&key, id));
            if let Some(next) = object.and_then(|object| Some((object, self.wanted(object)?))) {
                return Some(next);
            }
            self.objects.pop();
        }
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
