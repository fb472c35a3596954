//! What a placement has yet to write for `--record`. It comes after everything else.

use std::time::Duration;

use jiff::Timestamp;

use super::backoff::Backoff;
use crate::cache::{Name, PlacementId};
use crate::causes::{Changes, Effect, HistoryEntry};
use crate::clock::Monotonic;
use crate::engine::decisions::DecisionCache;
use crate::engine::protocol::Key;
use crate::engine::update::Urgency;
use crate::layout::split_object_name;
use crate::publish::{Journal, Observed};

/// Updates that follow each other closely share one write.
const GATHER_FOR: Duration = Duration::from_secs(2);
/// The same for a placement whose scores keep moving it. The rest of the minute is for the write itself.
const GATHER_CHURN_FOR: Duration = Duration::from_secs(55);
/// An update that comes this soon after another may be part of a churn.
pub const CHURN_GAP: Duration = Duration::from_secs(60);
/// From then on it takes its turn with other placements' updates, so that a busy hub can't put it off for ever.
const YIELD_FOR: Duration = Duration::from_secs(30);

/// The history that a first decision was created with, ahead of the end of its update.
#[derive(Clone)]
pub struct FirstEntry {
    time: Timestamp,
    pub history: Name,
}

impl FirstEntry {
    pub fn new(time: Timestamp, changes: &Changes) -> Option<Self> {
        let history = || HistoryEntry::new(time, changes, Effect::default()).append_to(None);
        (!changes.is_empty()).then(|| Self { time, history: history() })
    }
}

#[derive(Clone)]
pub struct JournalDue {
    since: Monotonic,
    due: Monotonic,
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
        let (objects, backoff) = Default::default();
        Self { since, due: since + GATHER_CHURN_FOR, is_on: false, objects, backoff, history: None }
    }

    /// Has it look at each of these.
    pub fn review(&mut self, is_on: bool, objects: &[&Observed]) {
        (self.is_on, self.objects) = (is_on, objects.iter().rev().map(|object| object.name.clone()).collect());
    }

    /// For anything but churn.
    pub fn hurry(&mut self, now: Monotonic) {
        self.make_due(now + GATHER_FOR);
    }

    pub fn make_due(&mut self, by: Monotonic) {
        self.due = self.due.min(by);
    }

    /// An entry that the first object was created with gives way to this one, which has what the update came to.
    pub fn append(
        &mut self,
        now: Timestamp,
        changes: &Changes,
        effect: Effect,
        first: Option<FirstEntry>,
        objects: &[&Observed],
    ) {
        let is_no_news = changes.is_empty() && effect.replicas.is_none();
        let stored = objects.iter().find(|object| is_first(&object.name)).and_then(|it| it.journal.history.as_ref());
        let (time, earlier) = match first.filter(|first| Some(&first.history) == stored) {
            Some(first) => (first.time, None),
            None if is_no_news => return,
            None => (now, self.history.as_ref().or(stored)),
        };
        self.history = Some(match is_no_news {
            true => "[]".into(),
            false => HistoryEntry::new(time, changes, effect).append_to(earlier.map(|text| &**text)),
        });
    }

    /// What the object's journal is to be, if it isn't yet.
    pub fn wanted(&self, object: &Observed) -> Option<Journal> {
        let history = self.history.as_ref().filter(|_| is_first(&object.name)).or(object.journal.history.as_ref());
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
        self.due.max(self.backoff.not_before().unwrap_or(self.since))
    }

    /// And when that changes.
    pub fn urgency(&self, now: Monotonic) -> (Urgency, Option<Monotonic>) {
        let overdue = self.since + YIELD_FOR;
        if now < overdue { (Urgency::Journal, Some(overdue)) } else { (Urgency::Paced, None) }
    }
}

pub fn is_first(object: &str) -> bool {
    split_object_name(object).is_some_and(|(_, position)| position == 0)
}
