//! The placements that need a turn, by priority, then age, then name. A change queues one only on a [`Hint`].
//!
//! They are served in rounds, so that a stream of changes for the first ones can't starve the last. One that has lost a
//! cluster goes ahead of them all.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::Timestamp;

use super::model::Model;
use crate::cache::{ClusterId, Id, PlacementId, Tenure};
use crate::invalidate::{ClusterChange, Hint, Invalidator, LastEvaluation, Rival, RoomChange, RoomSweep};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Work {
    /// Only a placement that this process decides is ever without work.
    None,
    Recheck,
    #[default]
    Evaluate,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Position {
    #[default]
    Out,
    ThisRound,
    NextRound,
}

/// Why a placement's last turn left its work undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocked {
    /// By CEL's verdicts, its own or those of a placement ahead of it.
    Verdicts,
    /// By a placement that its affinity names.
    Leader,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    work: Work,
    position: Position,
    blocked: Option<Blocked>,
    /// When the work arrived.
    since: Timestamp,
    rank: usize,
    /// The round in which it last had its turn.
    served: Option<u64>,
}

#[derive(Clone, Default)]
pub struct SchedulingQueue {
    entries: Vec<Entry>,
    by_rank: Vec<PlacementId>,
    ranks_changed: bool,
    /// Both by rank. A placement of this round is in one of them.
    this_round: BTreeSet<usize>,
    hurried: BTreeSet<usize>,
    next_round: Vec<PlacementId>,
    round: u64,
    invalidator: Invalidator,
    sweep: RoomSweep,
    /// Those that [`Hint::Soon`] has put off.
    soon: BTreeSet<PlacementId>,
}

impl SchedulingQueue {
    /// Starts afresh for a placement that is new, or newly decided or not decided here.
    pub fn reset(&mut self, model: &Model, id: PlacementId) {
        if id.index() == self.entries.len() {
            self.entries.push(Entry { rank: id.index(), ..Entry::default() });
            self.by_rank.push(id);
        }
        let Entry { position, rank, .. } = self.entries[id];
        self.entries[id] = Entry { position, rank, since: model.now.wall, ..Entry::default() };
        self.invalidator.reset(id);
        self.soon.remove(&id);
        self.enqueue(id);
    }

    /// A placement came, or its priority changed.
    pub fn reorder(&mut self) {
        self.ranks_changed = true;
    }

    pub fn invalidator(&self) -> &Invalidator {
        &self.invalidator
    }

    pub fn precedes(&self, a: PlacementId, b: PlacementId) -> bool {
        self.entries[a].rank < self.entries[b].rank
    }

    pub fn is_queued(&self, id: PlacementId) -> bool {
        self.entries[id].position != Position::Out
    }

    pub fn is_in_this_round(&self, id: PlacementId) -> bool {
        self.entries[id].position == Position::ThisRound
    }

    pub fn has_work(&self, id: PlacementId) -> bool {
        self.entries[id].work != Work::None
    }

    /// Whether its next turn evaluates it, whatever else happens.
    pub fn is_marked(&self, id: PlacementId) -> bool {
        self.entries[id].work == Work::Evaluate
    }

    pub fn since(&self, id: PlacementId) -> Timestamp {
        self.entries[id].since
    }

    pub fn blocked(&self, id: PlacementId) -> Option<Blocked> {
        self.entries[id].blocked
    }

    pub fn set_blocked(&mut self, id: PlacementId, blocked: Option<Blocked>) {
        self.entries[id].blocked = blocked;
    }

    /// Gives it a turn, in which it does what work it has.
    pub fn enqueue(&mut self, id: PlacementId) {
        let entry = &mut self.entries[id];
        if std::mem::replace(&mut entry.position, Position::ThisRound) != Position::ThisRound {
            self.this_round.insert(entry.rank);
        }
    }

    /// Asks for an evaluation.
    pub fn mark(&mut self, model: &Model, id: PlacementId) {
        self.add_work(model, id, Work::Evaluate);
        self.enqueue(id);
    }

    /// For a placement that has lost a cluster. Room goes strictly by rank, so one that needs some waits.
    pub fn hurry(&mut self, model: &Model, id: PlacementId) {
        let rank = self.entries[id].rank;
        if self.has_work(id) && !model.placements.needing_room().contains(&id) && self.this_round.remove(&rank) {
            self.hurried.insert(rank);
        }
    }

    pub fn is_hurried(&self) -> bool {
        !self.hurried.is_empty()
    }

    /// Its next turn evaluates it again, whenever that comes.
    pub fn keep_work(&mut self, id: PlacementId) {
        self.entries[id].work = Work::Evaluate;
    }

    fn add_work(&mut self, model: &Model, id: PlacementId, work: Work) {
        if std::mem::replace(&mut self.entries[id].work, work) == Work::None {
            self.entries[id].since = model.now.wall;
        }
    }

    /// Asks for an evaluation if this change of one cluster can alter the placement's result.
    pub fn suspect(&mut self, model: &Model, id: PlacementId, cluster: ClusterId, change: ClusterChange) {
        self.suspect_by(model, id, cluster, change, false);
    }

    /// With `by_rank`, the placement has its turn in this round, even if it has had one.
    fn suspect_by(&mut self, model: &Model, id: PlacementId, cluster: ClusterId, change: ClusterChange, by_rank: bool) {
        if self.is_marked(id) {
            return;
        }
        match self.invalidator.hint(&model.context(id), cluster, change) {
            Hint::Skip => return,
            Hint::Soon => {
                self.soon.insert(id);
                return;
            }
            Hint::Evaluate => return self.mark(model, id),
            Hint::Recheck => self.add_work(model, id, Work::Recheck),
            Hint::Overflow => self.add_work(model, id, Work::Evaluate),
        }
        let entry = &mut self.entries[id];
        if by_rank || entry.served != Some(self.round) {
            self.enqueue(id);
        } else if entry.position == Position::Out {
            entry.position = Position::NextRound;
            self.next_round.push(id);
        }
    }

    /// [`Self::suspect`] for a score change, with a short cut for placements that haven't selected the cluster.
    pub fn suspect_score(&mut self, model: &Model, id: PlacementId, rival: &mut Rival) {
        let is_published = model.cache.info(rival.cluster).publishers.binary_search(&id).is_ok();
        if is_published || !self.invalidator.is_harmless(id, rival, || model.context(id)) {
            self.suspect(model, id, rival.cluster, ClusterChange::Score);
        }
    }

    pub fn has_put_off(&self) -> bool {
        !self.soon.is_empty()
    }

    pub fn mark_put_off(&mut self, model: &Model) {
        std::mem::take(&mut self.soon).into_iter().for_each(|id| self.mark(model, id));
    }

    pub fn remember(&mut self, model: &Model, id: PlacementId, last: Option<LastEvaluation>) {
        self.soon.remove(&id);
        self.invalidator.remember(&model.context(id), last);
    }

    /// Whether the placement must be evaluated now. Either way, it has no work from here on.
    pub fn take_work(&mut self, model: &Model, id: PlacementId) -> bool {
        self.entries[id].served = Some(self.round);
        let work = std::mem::replace(&mut self.entries[id].work, Work::None);
        self.invalidator.recheck(&model.context(id), work == Work::Evaluate)
    }

    /// Whether this round is over.
    pub fn is_empty(&self) -> bool {
        self.this_round.is_empty() && !self.is_hurried()
    }

    pub fn pop(&mut self, model: &Model) -> Option<PlacementId> {
        if self.is_empty() {
            self.round += 1;
            for id in std::mem::take(&mut self.next_round) {
                if self.entries[id].position == Position::NextRound {
                    self.enqueue(id);
                }
            }
        }
        if !self.is_empty() {
            self.rank(model);
        }
        let id = self.by_rank[self.hurried.pop_first().or_else(|| self.this_round.pop_first())?];
        self.entries[id].position = Position::Out;
        Some(id)
    }

    fn rank(&mut self, model: &Model) {
        if !std::mem::take(&mut self.ranks_changed) {
            return;
        }
        let lines =
            [&self.hurried, &self.this_round].map(|line| Vec::from_iter(line.iter().map(|&it| self.by_rank[it])));
        self.by_rank.sort_by_key(|&id| model.cache.placements[id].order());
        self.by_rank.iter().enumerate().for_each(|(rank, &id)| self.entries[id].rank = rank);
        [self.hurried, self.this_round] = lines.map(|line| line.into_iter().map(|id| self.entries[id].rank).collect());
    }
}

/// Changes of room reach the placements through the [`RoomSweep`].
impl SchedulingQueue {
    pub fn room_changed(&mut self, model: &Model, cluster: ClusterId, change: &RoomChange) {
        if model.placements.needing_room().is_empty() {
            return;
        }
        if !model.cache.present.contains(cluster) {
            // A hold may keep a cluster that is gone, and an edit's keys must be free there too.
            for &id in &model.cache.info(cluster).publishers {
                if self.invalidator.watches_edit(id) {
                    self.mark(model, id);
                }
            }
            return;
        }
        let passed = self.sweep.add(cluster, change);
        self.show_room(model, cluster, change, passed);
        // Their own part counts as room for them, which the change doesn't tell of.
        let info = model.cache.info(cluster);
        let holders = info.room.allocations().map(|(id, it)| (id, it.tenure == Tenure::Published));
        for (id, is_published) in holders.chain(info.publishers.iter().map(|&id| (id, true))) {
            if is_published && self.invalidator.has_fixed_part(id) {
                continue;
            }
            if model.placements.needing_room().contains(&id) && !self.invalidator.minds_room(id, cluster, change) {
                self.suspect_by(model, id, cluster, ClusterChange::Room, change.frees);
            }
        }
    }

    /// Something other than its allocations changed that bears on whether the placement can be preempted.
    pub fn holder_changed(&mut self, model: &Model, id: PlacementId) {
        let placement = &model.cache.placements[id];
        placement.held.iter().for_each(|&cluster| self.room_changed(model, cluster, &RoomChange::ANYTHING));
        if !placement.held.is_empty() {
            self.quota_changed(model, &placement.namespace);
        }
    }

    /// Like freed room, freed quota goes strictly by rank. Those behind look again at their turn, and mostly find it gone.
    pub fn quota_changed(&mut self, model: &Model, namespace: &str) {
        for id in model.placements.under_quota(namespace) {
            if !self.is_marked(id) {
                match self.invalidator.quota_hint(&model.context(id)) {
                    Hint::Skip => continue,
                    Hint::Recheck => self.add_work(model, id, Work::Recheck),
                    _ => self.add_work(model, id, Work::Evaluate),
                }
            } else if self.entries[id].position != Position::NextRound {
                continue;
            }
            self.enqueue(id);
        }
    }

    /// Goes on until it has passed the placement whose turn is next, which may be one that it has queued itself.
    pub fn sweep_to_next_turn(&mut self, model: &Model) {
        if self.ranks_changed && self.sweep.has_begun() {
            self.finish_sweep(model);
        }
        if self.sweep.is_done() {
            return;
        }
        self.rank(model);
        let changes = std::mem::take(&mut self.sweep.changes);
        let (mut rank, mut first_in_line) = (self.sweep.ahead().start, self.this_round.first().copied());
        while first_in_line.is_none_or(|first| rank <= first) {
            let Some(&id) = self.by_rank.get(rank) else {
                self.sweep = RoomSweep::default();
                return;
            };
            if !(self.is_marked(id) && self.entries[id].position == Position::ThisRound) {
                changes.iter().for_each(|(&cluster, change)| self.show_room_to(model, id, cluster, change));
            }
            if self.entries[id].position == Position::ThisRound {
                first_in_line = self.this_round.first().copied();
            }
            self.sweep.pass(rank);
            rank += 1;
        }
        self.sweep.changes = changes;
    }

    pub fn finish_sweep(&mut self, model: &Model) {
        let sweep = std::mem::take(&mut self.sweep);
        sweep.changes.iter().for_each(|(&cluster, change)| self.show_room(model, cluster, change, sweep.ahead()));
    }

    /// Comes before any other change of the cluster, which placements judge by the room that they last saw.
    pub fn finish_sweep_of(&mut self, model: &Model, cluster: ClusterId) {
        if let Some(change) = self.sweep.changes.remove(&cluster) {
            self.show_room(model, cluster, &change, self.sweep.ahead());
        }
    }

    fn show_room(&mut self, model: &Model, cluster: ClusterId, change: &RoomChange, ranks: Range<usize>) {
        for rank in ranks.start..ranks.end.min(self.by_rank.len()) {
            self.show_room_to(model, self.by_rank[rank], cluster, change);
        }
    }

    /// Room that is only taken gives no one a claim, so a placement that has had its turn looks in the next round.
    #[inline]
    fn show_room_to(&mut self, model: &Model, id: PlacementId, cluster: ClusterId, change: &RoomChange) {
        // What the placement has yet to look at may make it want some of what is freed.
        let moves_up = change.frees && self.entries[id].position == Position::NextRound;
        let looks = !self.is_marked(id) && self.invalidator.minds_room(id, cluster, change);
        if (moves_up || looks) && model.placements.needing_room().contains(&id) {
            if moves_up {
                self.enqueue(id);
            }
            if looks {
                self.suspect_by(model, id, cluster, ClusterChange::Room, change.frees);
            }
        }
    }

    #[cfg(test)]
    pub fn is_at_rest(&self) -> bool {
        self.is_empty() && self.sweep.is_done()
    }
}
