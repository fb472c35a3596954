//! What the rules remember of a placement from one evaluation to the next. A new process starts without it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::edit::Edit;
use super::following::LeaderMoves;
use crate::cache::{Bits, ClusterId, Name};
use crate::clock::{Monotonic, Now};
use crate::policy::{Policy, Prioritizer};
use crate::schedule::Pins;

#[derive(Clone, Debug)]
pub struct PastRemoval {
    pub time: Monotonic,
    pub cluster: Name,
    pub counts: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// The edits since the last result that was assumed.
    pub edit: Option<Edit>,
    /// Since the last evaluation.
    pub leader_moves: LeaderMoves,
    /// What was taken out since then, without an evaluation.
    pub just_lost: Vec<Name>,
    /// The drained clusters on which it has had its turn.
    pub drain_turns: Bits,
    /// What ranking is to make of the published clusters.
    pub pins: Pins,
    /// The token of the last removals that the guard let pass. A dry run compares it with the one that the status shows.
    pub passed: Option<String>,
    /// Since when every evaluation has wanted each of these out.
    pub(super) unwanted: BTreeMap<ClusterId, Now>,
    /// Since when each of these has been in no bound set.
    pub(super) unbound: BTreeMap<ClusterId, Now>,
    /// Those of the last sound policy that an edit replaced.
    pub(super) required_scores: BTreeSet<Name>,
    /// For the removal guard, oldest first.
    pub(super) removals: VecDeque<PastRemoval>,
}

impl Memory {
    pub fn forget_all_but_edits(&mut self) {
        *self = Self { edit: self.edit.take(), ..Self::default() };
    }
}

impl Memory {
    pub fn note_edit(&mut self, old: &Policy, new: &Policy) {
        // A misconfigured policy requires nothing, but mending it requires nothing anew.
        if old.problem.is_none() {
            self.required_scores = required_scores(old);
        }
        let edit = Edit {
            pending: true,
            dropped_tolerations: old.tolerations.iter().filter(|it| !new.tolerations.contains(it)).cloned().collect(),
            required_scores: &required_scores(new) - &self.required_scores,
            changes_affinity: old.affinity != new.affinity,
        };
        self.edit = Edit::merged(self.edit.as_ref(), Some(&edit));
    }
}

fn required_scores(policy: &Policy) -> BTreeSet<Name> {
    let add_ons = policy.prioritizers.iter().filter(|it| matches!(it.prioritizer, Prioritizer::AddOn(_)));
    add_ons.filter(|_| policy.require_scores).map(|it| it.name.clone()).collect()
}
