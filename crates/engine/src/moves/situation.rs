//! All that the transition reads.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::brake::Brake;
use super::frozen::Freeze;
use super::state::{Spec, State};
use super::sweep::Verdict;
use crate::cache::{Bits, ClusterId, Name};
use crate::clock::Now;
use crate::schedule::{self, Context, Outcome, Pins, Stopwatch};

/// What is being asked of this evaluation, whatever it finds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Demand {
    #[default]
    None,
    /// An update, which is to change only what it must.
    Narrow,
    /// The whole result, at once.
    Whole,
}

/// Which kinds of update a rate limit would hold now.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wait {
    pub membership: bool,
    pub scores: bool,
}

/// The waits of one placement that are not stored. A process that has lost them only waits longer.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// The drained clusters on which the placement has had its turn.
    pub drain_turns: Bits,
    /// What gathering has made of each cluster's withdrawal (true) or mismatch (false).
    pub verdicts: BTreeMap<(ClusterId, bool), Verdict>,
    /// The clusters that were taken out since the last evaluation, and whose replacements are yet to be picked.
    pub just_lost: Vec<Name>,
    /// Since when every evaluation has wanted each of these clusters out.
    pub(super) outranked_since: BTreeMap<ClusterId, Now>,
}

#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub state: &'a State,
    pub memory: &'a Memory,
    /// The Lease that this controller takes, if any.
    pub writer: Option<&'a Name>,
    pub now: Now,
    pub binding_grace: Duration,
    /// Whether withdrawals and mismatches are gathered, and silence waits for a replacement.
    pub is_guarded: bool,
    pub brake: Option<Brake>,
    pub freeze: Option<Freeze>,
    /// The annotation `placewright/approve`.
    pub approval: Option<&'a str>,
    /// The annotation `placewright/rebalance`.
    pub rebalance: Option<&'a str>,
    /// The placement's own `moves.guard` or `moves.maxRemovals` differs from the stored one.
    pub has_new_limits: bool,
    pub demand: Demand,
    pub wait: Wait,
    /// Whether the objects hold the published decision, all of it.
    pub is_written: bool,
    /// For a forecast: graces, settling and overlaps count as over.
    pub skips_waits: bool,
    pub stopwatch: &'a dyn Stopwatch,
}

/// Where one spec would have the placement.
pub struct Schedule<'a> {
    pub cx: Context<'a>,
    pub spec: Option<&'a Spec>,
    pub candidates: Bits,
    /// None if the spec is misconfigured, or can't be evaluated yet.
    pub outcome: Option<Outcome>,
}

pub struct Wanted<'a> {
    pub applied: Schedule<'a>,
    /// The edit that is not applied yet, if it is well configured.
    pub edit: Option<Schedule<'a>>,
    /// There is an edit that can't be judged now, as it is misconfigured or not evaluated.
    pub has_unjudged_edit: bool,
    /// The present spec has no `replicas.total` for the applied one to follow.
    pub lacks_total: bool,
    /// False if the placement is not evaluated, and only its lost clusters are to be taken out.
    pub is_evaluated: bool,
    /// False if the applied spec may be misconfigured. It then loses only what is withdrawn or preempted.
    pub is_sound: bool,
    pub preempted: &'a [ClusterId],
}

impl Situation<'_> {
    /// Whether a grace or an overlap with this end is over.
    pub(super) fn has_ended(&self, end: Timestamp) -> bool {
        self.skips_waits || end <= self.now.wall
    }

    pub(super) fn approves(&self, token: &str) -> bool {
        self.approval.map(str::trim) == Some(token)
    }
}

impl Schedule<'_> {
    pub(super) fn selects(&self, cluster: ClusterId) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.selects(cluster))
    }

    /// What the same spec selects with other pins.
    pub(super) fn with_pins(&self, pins: &Pins, stopwatch: &dyn Stopwatch) -> Outcome {
        schedule::evaluate(&Context { pins, ..self.cx }, &self.candidates, stopwatch).0
    }
}

/// What every rule reads.
pub(super) struct Turn<'a> {
    pub situation: &'a Situation<'a>,
    /// Under the spec that is in force from this turn on.
    pub schedule: &'a Schedule<'a>,
    pub cx: &'a Context<'a>,
    pub applies_edit: bool,
    /// The wanted clusters that are not selected yet.
    pub coming: Vec<ClusterId>,
}

impl Turn<'_> {
    /// Whether a placement without `numberOfClusters` wants another tier in place of all its clusters.
    pub fn changes_tier(&self) -> bool {
        let Self { cx, schedule, .. } = self;
        cx.number.is_none()
            && !cx.policy.preferences.is_empty()
            && !self.coming.is_empty()
            && !cx.placement().selected().iter().any(|&cluster| schedule.selects(cluster))
    }
}
