//! The placements that need attention, by priority, then age, then name.
//!
//! They are served in rounds, so that a stream of changes for the first ones can't starve the last.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{Index, IndexMut};

use jiff::Timestamp;

use super::model::Model;
use crate::fleet::{ClusterId, Fleet, PlacementId};
use crate::schedule::{Cause, Gate, Memo, Rival};

/// Beyond this, checking each suspect costs more than evaluating.
const MOST_SUSPECTS: usize = 64;

#[derive(Clone, Default)]
pub struct Todo {
    pub queued: bool,
    /// Whether its last evaluation still holds, suspects aside. Only a placement that this process decides is ever settled.
    pub settled: bool,
    /// Changes that upset the memo when they came. By the placement's turn, others may have taken up what they offered.
    pub suspects: Vec<(ClusterId, Cause)>,
    /// None while it is misconfigured.
    pub memo: Option<Memo>,
    /// When the work arrived.
    pub since: Timestamp,
    /// Its last turn left its work undone.
    pub blocked: bool,
    /// It is blocked by a placement that its affinity names.
    pub parked: bool,
    rank: usize,
    /// The round in which it was last evaluated.
    served: Option<u64>,
    /// It is queued for the next round.
    deferred: bool,
}

impl Todo {
    pub fn has_work(&self) -> bool {
        !self.settled || !self.suspects.is_empty()
    }
}

#[derive(Clone, Default)]
pub struct Agenda {
    todos: Vec<Todo>,
    /// Apart from the rest, so that a score change reads them in one sweep.
    gates: Vec<Gate>,
    by_rank: Vec<PlacementId>,
    ranks_changed: bool,
    queue: BinaryHeap<Reverse<usize>>,
    round: u64,
    next_round: Vec<PlacementId>,
}

impl Agenda {
    /// Starts afresh for a placement that is new, or newly decided or not decided here.
    pub fn reset(&mut self, id: PlacementId, now: Timestamp) {
        if id == self.todos.len() {
            self.todos.push(Todo { rank: id, ..Todo::default() });
            self.by_rank.push(id);
            self.gates.push(Gate::Open);
        }
        let Todo { queued, rank, deferred, .. } = self.todos[id];
        self.todos[id] = Todo { queued, rank, deferred, since: now, ..Todo::default() };
        self.enqueue(id);
    }

    pub fn reorder(&mut self) {
        self.ranks_changed = true;
    }

    pub fn ranks_changed(&self) -> bool {
        self.ranks_changed
    }

    pub fn rank_of(&self, id: PlacementId) -> usize {
        self.todos[id].rank
    }

    pub fn at_rank(&self, rank: usize) -> Option<PlacementId> {
        self.by_rank.get(rank).copied()
    }

    /// The rank of the first placement in the queue.
    pub fn first_rank(&self) -> Option<usize> {
        self.queue.peek().map(|first| first.0)
    }

    pub fn precedes(&self, a: PlacementId, b: PlacementId) -> bool {
        self.todos[a].rank < self.todos[b].rank
    }

    pub fn enqueue(&mut self, id: PlacementId) {
        let todo = &mut self.todos[id];
        if !std::mem::replace(&mut todo.queued, true) | std::mem::take(&mut todo.deferred) {
            self.queue.push(Reverse(todo.rank));
        }
    }

    /// For changes that never end. A placement that has had its turn in this round waits for the next.
    fn enqueue_fairly(&mut self, id: PlacementId) {
        let todo = &mut self.todos[id];
        if todo.served != Some(self.round) {
            self.enqueue(id);
        } else if !std::mem::replace(&mut todo.queued, true) {
            todo.deferred = true;
            self.next_round.push(id);
        }
    }

    /// Asks for an evaluation.
    pub fn mark(&mut self, id: PlacementId, now: Timestamp) {
        let todo = &mut self.todos[id];
        if !todo.has_work() {
            todo.since = now;
        }
        todo.settled = false;
        self.enqueue(id);
    }

    /// Asks for an evaluation if this change of one cluster can alter the placement's result.
    pub fn suspect(&mut self, model: &Model, id: PlacementId, cluster: ClusterId, cause: Cause) {
        // Freed room goes strictly by rank, and what the placement has yet to look at may make it want some.
        if cause == Cause::Room && self.todos[id].deferred {
            self.enqueue(id);
        }
        let todo = &mut self.todos[id];
        if !todo.settled {
            return;
        }
        let Some(memo) = &mut todo.memo else {
            if cause != Cause::Score {
                self.mark(id, model.now);
            }
            return;
        };
        // While a cluster is taken its other changes go unnoticed, so if it is freed again it needs a full look.
        let was_free = cause == Cause::Room && !memo.lacks_room_on(cluster);
        let suspect = (cluster, if was_free { Cause::Facts } else { cause });
        if todo.suspects.contains(&suspect) {
            return;
        }
        let cx = model.context(id);
        if !memo.is_upset(&cx, cluster, cause) {
            self.gates[id] = memo.gate(&cx);
            return;
        }
        if todo.suspects.is_empty() {
            todo.since = model.now;
        }
        todo.suspects.push(suspect);
        todo.settled = todo.suspects.len() <= MOST_SUSPECTS;
        if cause == Cause::Room { self.enqueue(id) } else { self.enqueue_fairly(id) }
    }

    /// [`Self::suspect`] for a score change, with a short cut for placements that haven't selected the cluster.
    pub fn suspect_score(&mut self, model: &Model, id: PlacementId, cluster: ClusterId, rival: &mut Rival) {
        let merit = || Some(self.todos[id].memo.as_ref()?.merit(&model.context(id), cluster));
        if model.fleet.slot(cluster).publishers.binary_search(&id).is_ok() || !self.gates[id].stops(rival, merit) {
            self.suspect(model, id, cluster, Cause::Score);
        }
    }

    pub fn remember(&mut self, model: &Model, id: PlacementId, memo: Memo) {
        self.gates[id] = memo.gate(&model.context(id));
        self.todos[id].memo = Some(memo);
    }

    /// Whether the placement must be evaluated now. Either way, it is settled from here on.
    pub fn take_work(&mut self, model: &Model, id: PlacementId) -> bool {
        let Todo { settled, suspects, memo, served, .. } = &mut self.todos[id];
        *served = Some(self.round);
        let cx = model.context(id);
        let upsets = |&(cluster, cause): &_| memo.as_mut().is_none_or(|memo| memo.is_upset(&cx, cluster, cause));
        let needed = !std::mem::replace(settled, true) || suspects.iter().any(upsets);
        suspects.clear();
        self.gates[id] = memo.as_ref().map_or(Gate::Open, |memo| memo.gate(&cx));
        needed
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn pop(&mut self, fleet: &Fleet) -> Option<PlacementId> {
        if self.queue.is_empty() {
            self.round += 1;
            for id in std::mem::take(&mut self.next_round) {
                if self.todos[id].deferred {
                    self.enqueue(id);
                }
            }
        }
        if !self.queue.is_empty() {
            self.rank(fleet);
        }
        let id = self.by_rank[self.queue.pop()?.0];
        self.todos[id].queued = false;
        Some(id)
    }

    pub fn rank(&mut self, fleet: &Fleet) {
        if !std::mem::take(&mut self.ranks_changed) {
            return;
        }
        self.by_rank.sort_by_key(|&id| {
            let resident = &fleet.residents[id];
            (Reverse(resident.priority), resident.created, &resident.name, &resident.namespace)
        });
        self.queue.clear();
        for (rank, &id) in self.by_rank.iter().enumerate() {
            self.todos[id].rank = rank;
            if self.todos[id].queued && !self.todos[id].deferred {
                self.queue.push(Reverse(rank));
            }
        }
    }
}

impl Index<PlacementId> for Agenda {
    type Output = Todo;

    fn index(&self, id: PlacementId) -> &Todo {
        &self.todos[id]
    }
}

impl IndexMut<PlacementId> for Agenda {
    fn index_mut(&mut self, id: PlacementId) -> &mut Todo {
        &mut self.todos[id]
    }
}
