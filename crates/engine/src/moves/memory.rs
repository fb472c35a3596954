//! What the rules remember of a placement from one evaluation to the next. A new process starts without it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::edit::Edit;
use super::following::LeaderMoves;
use crate::cache::{Bits, ClusterId, Name};
use crate::clock::{Monotonic, Now};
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
