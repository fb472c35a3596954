//! What a transition comes to.

use jiff::Timestamp;

use super::hold::{Hold, HoldReason};
use super::removal::{Cause, Removal};
use super::situation::Memory;
use super::state::State;
use super::sweep::Entry;
use crate::cache::{Bits, ClusterId};
use crate::clock::Monotonic;
use crate::schedule::Nomination;
use crate::schedule::shares::Portion;

#[derive(Clone, Debug, Default)]
pub struct Transition {
    pub state: State,
    pub memory: Memory,
    pub applies_edit: bool,
    /// The state has changed in a way that no rate limit may hold.
    pub must_be_stored: bool,
    /// In ascending order, and without the leaving clusters.
    pub selected: Vec<ClusterId>,
    /// As in an [`Outcome`].
    pub scores: Vec<i64>,
    /// The share of each of them, by name, if there are replicas.
    pub portions: Vec<Portion>,
    /// A rate limit, a freeze or a shift under way holds a change of those.
    pub holds_shares: bool,
    /// Those of `selected` that were not selected before, in ascending order.
    pub gained: Vec<ClusterId>,
    /// What was selected and no longer is. Those that the state has as leaving stay published.
    pub removed: Vec<Removal>,
    /// The leaving clusters that go now, each with its cause if it is lost.
    pub departed: Vec<(ClusterId, Option<Cause>)>,
    /// The wanted clusters that a hold keeps it from.
    pub deferred: Vec<ClusterId>,
    /// The clusters that are kept although they are withdrawn or mismatched. Their entries stay as they are.
    pub unfit: Bits,
    /// Whether any silent cluster is still published.
    pub keeps_silent: bool,
    /// Every cluster that stays keeps its score and the name of its group.
    pub keeps_entries: bool,
    /// A rate limit holds a change of clusters.
    pub is_paced: bool,
    /// Whether the result is simply what `schedule` wants, and no rule is watching anything.
    pub is_plain: bool,
    pub nominations: Vec<Nomination>,
    /// The nominations are for the requests of the edit that waits.
    pub nominates_for_edit: bool,
    /// In the order of their reasons.
    pub holds: Vec<Hold>,
    /// What stands in for the holds of the leaving clusters, if a rate limit holds the whole update.
    pub(super) holds_of_published: Vec<Hold>,
    /// The withdrawals and mismatches that wait for their batch to be judged.
    pub gathered: Vec<Entry>,
    /// The drained clusters that it would leave, once it has its turn.
    pub drain_waits: Vec<ClusterId>,
    /// When time alone next changes something, on each clock.
    pub expires: Option<Timestamp>,
    pub wakes: Option<Monotonic>,
}

impl Transition {
    /// The clusters whose shares rise, new ones included.
    pub fn growing(&self) -> impl Iterator<Item = ClusterId> {
        self.portions.iter().filter(|it| it.replicas > it.offer.published).map(|it| it.cluster)
    }

    /// How many replicas are given out, without those on top of the total.
    pub fn replicas(&self) -> u32 {
        self.portions.iter().map(|it| it.replicas - it.on_top).fold(0, u32::saturating_add)
    }

    /// For an update that a rate limit holds: the status shows the moves that are published, and not the next one.
    pub fn show_published_moves(&mut self) {
        self.holds.retain(|hold| !matches!(hold.reason, HoldReason::NotReady | HoldReason::Overlapping));
        self.holds.append(&mut self.holds_of_published);
        self.holds.sort_by_key(|hold| hold.reason);
    }
}
