//! What one placement has yet to read and write.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use api::PlacementStatus;
use jiff::Timestamp;

use super::backoff::{Backoff, Repairs};
use super::bodies;
use super::journal::{FirstEntry, JournalDue, is_first};
use super::place::{Place, has_only_moved};
use super::queue::Class;
use crate::cache::{Name, PlacementId};
use crate::clock::{Monotonic, Now};
use crate::engine::decisions::DecisionCache;
use crate::engine::placements::PlacementState;
use crate::engine::protocol::Verb;
use crate::engine::update::Urgency;
use crate::layout::{Entry, split_object_name};
use crate::publish::{self, Change, Content, Observed, Step, Target};

#[derive(Clone, Default)]
pub struct Outbox {
    /// What is left of the update's writes. When it is empty, a new plan is made.
    pub steps: VecDeque<Step>,
    /// The last step that was sent. If its reply is lost, a read may show that the object turned out that way.
    pub sent: Option<Step>,
    /// Objects that must be read again before anything is planned.
    pub rereads: BTreeSet<Name>,
    pub reread_placement: bool,
    pub status_stale: bool,
    /// The next write needs a name that belongs to another owner.
    pub is_blocked: bool,
    pub journal: Option<JournalDue>,
    pub first_entry: Option<FirstEntry>,
    /// When the last update was written whole.
    pub updated: Option<Monotonic>,
    /// A reply has shown an object whose list of clusters is wrong. Without `--record`, that list is to go.
    pub has_stale_journal: bool,
    /// How many objects consumers may have read.
    pub established: usize,
    pub place: Place,
    pub scores_updated: Option<Timestamp>,
    /// Apart, so that a status that can't be written delays no removal.
    pub decision_backoff: Backoff,
    pub status_backoff: Backoff,
    pub repairs: Repairs,
    /// That of the update's writes, once its lost clusters are out.
    pub urgency: Urgency,
    /// Its place among those of equal urgency.
    pub serial: Option<u64>,
}

/// Whether the placement has a lost cluster to take out, which waits for nothing that is about the placement itself.
pub fn is_removing(placement: &PlacementState) -> bool {
    placement.is_ours() && placement.update().is_some_and(|update| !update.lost.is_empty())
}

impl Outbox {
    pub fn must_read(&self, placement: &PlacementState) -> bool {
        !self.rereads.is_empty() || (self.reread_placement && !is_removing(placement))
    }

    /// The journal aside.
    pub fn is_done(&self, placement: &PlacementState) -> bool {
        !self.must_read(placement) && placement.update().is_none() && !self.status_stale
    }

    /// Between two tries of a write that the hub refuses, the status is to say so.
    fn tells_of_refusal(&self, placement: &PlacementState, now: Monotonic) -> bool {
        self.status_stale
            && placement.update().is_some()
            && (self.is_blocked || self.decision_backoff.not_before() > Some(now))
    }

    /// When the next request may go, and in which class.
    pub fn turn(&self, placement: &PlacementState, now: Monotonic) -> (Option<Monotonic>, Class) {
        let (decisions, status) = (&self.decision_backoff, &self.status_backoff);
        if self.tells_of_refusal(placement, now) {
            let not_before =
                if self.is_blocked { status.not_before() } else { status.not_before().min(decisions.not_before()) };
            return (not_before, Class { urgency: self.urgency, is_retry: true });
        }
        if let Some(journal) = self.journal.as_ref().filter(|_| self.is_done(placement)) {
            let class = Class { urgency: journal.urgency(now).0, is_retry: journal.backoff.is_retrying() };
            return (Some(journal.not_before()), class);
        }
        if is_removing(placement) {
            return (decisions.not_before(), Class { urgency: Urgency::Lost, is_retry: decisions.is_retrying() });
        }
        let backoff = if self.reread_placement || placement.update().is_none() { status } else { decisions };
        let class = Class { urgency: self.urgency, is_retry: backoff.is_retrying() };
        (backoff.not_before().max(self.repairs.not_before()), class)
    }

    /// There is something else to send now.
    pub fn lift_backoff(&mut self) {
        self.decision_backoff.lift();
        self.status_backoff.lift();
    }

    pub fn plan(&self, placement: &PlacementState, id: PlacementId, decisions: &DecisionCache) -> Vec<Step> {
        let target = Target {
            placement: &placement.key.name,
            uid: &placement.uid,
            layout: placement.published.layout(),
            state: placement.published.state(),
            stored: placement.published.stored(),
            stable_groups: placement.policy().stable_groups,
            recut: placement.update().is_some_and(|update| update.recut),
            established: self.established,

            is_anothers: &|name| decisions.is_anothers(&placement.key.sibling(name), id),
        };
        let objects = decisions.of(&placement.key, id);
        let plan = publish::plan(&objects, &target);
        match placement.update().filter(|_| is_removing(placement)) {
            Some(update) => publish::removals_first(plan, &objects, &update.lost),
            None => plan,
        }
    }

    /// The status is written after the decisions that it describes, and only if it differs.
    pub fn status_to_write(&self, placement: &PlacementState, now: Now) -> Option<PlacementStatus> {
        let status = self.new_status(placement, now.wall);
        status.filter(|status| self.place.is_due(now.monotonic) || !has_only_moved(placement, status))
    }

    /// Whether all that the status lacks is where the placement is.
    pub fn has_only_moved(&self, placement: &PlacementState, now: Now) -> bool {
        self.new_status(placement, now.wall).is_some_and(|status| has_only_moved(placement, &status))
    }

    fn new_status(&self, placement: &PlacementState, now: Timestamp) -> Option<PlacementStatus> {
        let (active, layout) = (placement.active().filter(|_| self.status_stale)?, placement.published.layout());
        let mut status;
        if let Some(update) = &active.update {
            status = placement.object.status.clone().unwrap_or_default();
            publish::set_held(&mut status, Some(&update.hold(layout)?), placement.object.metadata.generation, now);
        } else {
            status = active.report.as_ref()?.status(&placement.object, layout, now);
            if let Some((report, hints)) = active.report.as_ref().zip(active.hints.as_ref()) {
                report.add_hints(&mut status, hints, now);
            }
            if placement.policy().hub_keeps_scores {
                status.last_score_update_time = self.scores_updated.or(status.last_score_update_time);
            }
        }
        (placement.object.status.as_ref() != Some(&status)).then_some(status)
    }

    /// The name of the decision that the call is about, if it isn't about the placement, and what to do.
    pub fn next_call(
        &mut self,
        placement: &mut PlacementState,
        id: PlacementId,
        decisions: &DecisionCache,
        records: bool,
        now: Now,
    ) -> Option<(Option<Name>, Verb)> {
        let tells_of_refusal = self.tells_of_refusal(placement, now.monotonic);
        if self.reread_placement && (tells_of_refusal || !is_removing(placement)) {
            return Some((None, Verb::Get));
        }
        if let Some(name) = self.rereads.first().filter(|_| !tells_of_refusal) {
            return Some((Some(name.clone()), Verb::Get));
        }
        if self.is_done(placement)
            && let Some(journal) = &mut self.journal
        {
            let (object, wanted) = journal.next(&placement.key, id, decisions)?;
            return Some((Some(object.name.clone()), bodies::for_journal(object, &wanted)));
        }
        let Some(update) = placement.update_mut().filter(|_| !tells_of_refusal) else {
            let status = self.status_to_write(placement, now)?;
            return Some((None, bodies::for_status(&placement.object, &status)));
        };
        let step = self.steps.pop_front()?;
        update.wrote = true;
        let verb = match self.first_clusters(placement, &step).filter(|_| records) {
            Some(entries) => {
                let update = placement.update().filter(|_| is_first(&step.name));
                let entry = update.and_then(|it| FirstEntry::new(now.wall, &it.changes(placement.published.layout())));
                let verb = bodies::for_creation(&placement.object, &step, Some((&entries, entry.as_ref())));
                self.first_entry = entry.or(self.first_entry.take());
                verb
            }
            None => bodies::for_step(&placement.object, decisions.get(&placement.key.sibling(&step.name)), &step),
        };
        Some((Some(self.sent.insert(step).name.clone()), verb))
    }

    /// If the step creates an object of a first decision, what its next write fills it with. Those can go on record at once.
    fn first_clusters(&self, placement: &PlacementState, step: &Step) -> Option<Arc<[Entry]>> {
        placement.update().filter(|update| step.change == Change::Create && update.before.cluster_count() == 0)?;
        let next = self.steps.iter().find(|next| next.name == step.name)?;
        next.after.status.clone().filter(|_| next.change == Change::Status)
    }

    /// Takes in an object's new content, or None if it is gone. Returns whether someone else is behind that.
    pub fn note_change(&mut self, name: &Name, content: Option<&Content>) -> bool {
        let is_our_doing = self.sent.as_ref().filter(|step| step.name == *name).is_some_and(|step| match step.change {
            Change::Delete => content.is_none_or(|content| content.terminating),
            _ => content.is_some_and(|content| step.has_made(content)),
        });
        if is_our_doing {
            return false;
        }
        if let Some((_, position)) = split_object_name(name).filter(|_| content.is_none()) {
            self.established = self.established.max(position.saturating_add(1));
        }
        // The edit may be the garbage collector's or a new owner's, with the placement's own event still on its way.
        self.reread_placement = true;
        true
    }

    /// Takes in an answer about a decision, which is now this object. Returns whether the request did its job.
    pub fn note_answer(&mut self, name: &Name, object: Option<&Observed>, wrote: bool) -> bool {
        self.has_stale_journal |= object.is_some_and(|it| it.journal.lists_clusters == Some(false));
        if !wrote {
            self.rereads.remove(name);
            // The next plan starts from this, so a write that lands even later must upset it as another's would.
            self.sent.take_if(|step| step.name == *name);
            return true;
        }
        // If the server stored something other than what was sent, sending it again at once would not help.
        match self.sent.take() {
            Some(step) if step.change == Change::Delete => object.is_none(),
            Some(step) => object.is_some_and(|it| step.has_made(&it.content)),
            None => self.journal.as_ref().zip(object).is_none_or(|(journal, it)| journal.wanted(it).is_none()),
        }
    }
}
