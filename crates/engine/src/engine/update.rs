//! An update: one new result for a placement, however many objects it touches.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::cache::Name;
use crate::causes::{Changes, Code, Effect, Scaling, Why};
use crate::layout::Layout;
use crate::moves::{Demand, Hold, HoldReason};
use crate::schedule::Context;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UpdateKind {
    Required,
    Membership,
    Score,
}

impl UpdateKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Required => "required",
            Self::Membership => "membership",
            Self::Score => "score",
        }
    }
}

/// The order in which placements get to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Lost,
    Required,
    #[default]
    Paced,
    /// Only `--record` has something to write.
    Journal,
}

/// Why there is an update.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    ClusterLost,
    Ineligible,
    Preempted,
    FirstDecision,
    StatusOutdated,
    StateMissing,
    Unfinished,
    Edited,
    Repair,
    Rebalance,

    WasEmpty,
    RoomFreed,
    OverlapEnded,
    /// Its state changes.
    Recorded,
    Membership,
    Scores,
}

impl Trigger {
    pub fn kind(self) -> UpdateKind {
        match self {
            Self::Membership => UpdateKind::Membership,
            Self::Scores => UpdateKind::Score,
            _ => UpdateKind::Required,
        }
    }

    pub fn urgency(self) -> Urgency {
        match self {
            Self::ClusterLost | Self::Preempted => Urgency::Lost,
            Self::Membership | Self::Scores => Urgency::Paced,
            _ => Urgency::Required,
        }
    }

    /// Whether an update that leaves the layout as it is only stores the state, and is then no news.
    pub fn may_be_state_only(self) -> bool {
        matches!(self, Self::Recorded | Self::Edited | Self::StatusOutdated | Self::StateMissing | Self::Rebalance)
    }

    pub fn demand(self) -> Demand {
        if matches!(self, Self::Repair | Self::ClusterLost | Self::Preempted) { Demand::Narrow } else { Demand::Whole }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::ClusterLost | Self::Ineligible => "a cluster is no longer eligible",
            Self::Preempted => "it was preempted",
            Self::FirstDecision => "the first decision",
            Self::StatusOutdated => "its status is for an earlier spec, or from another controller",
            Self::StateMissing => "its state is missing, or from an earlier release",
            Self::Unfinished => "an earlier update was left unfinished",
            Self::Edited => "the placement changed",
            Self::Repair => "someone else changed its objects",
            Self::Rebalance => "a rebalance",
            Self::WasEmpty => "the decision was empty",
            Self::RoomFreed => "there is free capacity for it",
            Self::OverlapEnded => "an overlap has ended",
            Self::Recorded => "a hold began or ended",
            Self::Membership => "other clusters are selected",
            Self::Scores => "scores, their order, shares or values changed",
        }
    }
}

/// Results that are assumed before the earlier one is written make one update with it.
#[derive(Clone)]
pub struct Update {
    pub trigger: Trigger,
    /// When the event behind it arrived.
    pub since: Timestamp,
    /// What consumers had before it.
    pub before: Arc<Layout>,
    /// And the replicas that were given out, if it had shares.
    pub replicas_before: Option<u32>,
    /// The lost clusters that an object may still have.
    pub lost: BTreeSet<Name>,
    /// Why each cluster comes or goes. A first decision needs none.
    pub causes: HashMap<Name, Why>,
    /// What the hub said, if it refused the last write.
    pub refusal: Option<String>,
    /// Whether it cuts stable groups anew.
    pub recut: bool,
    /// Whether it has needed a write so far.
    pub wrote: bool,
}

impl Update {
    pub fn new(trigger: Trigger, since: Timestamp, before: Arc<Layout>) -> Self {
        let (lost, causes) = Default::default();
        Self { trigger, since, before, replicas_before: None, lost, causes, refusal: None, recut: false, wrote: false }
    }

    /// The clusters that come and go on the way to this layout.
    pub fn changes(&self, layout: &Layout) -> Changes {
        let otherwise = match self.before.cluster_count() {
            0 => Why::new(Code::FirstDecision, Trigger::FirstDecision.words()),
            _ => Why::new(Code::Other, self.trigger.words()),
        };
        Changes::between(&self.before, layout, |name| self.causes.get(name).unwrap_or(&otherwise))
    }

    /// For an update that is written, and made these changes.
    pub fn effect(&self, cx: &Context, changes: &Changes) -> Effect {
        let (placement, wanted) = (cx.placement(), cx.policy.outputs.replicas);
        let scaling = self.replicas_before.zip(wanted).map(|(from, _)| Scaling { from, to: placement.replicas });
        let lacks_replicas = wanted.is_some_and(|it| placement.replicas < it.total);
        Effect {
            replicas: scaling.filter(|it| it.from != it.to),
            short: !changes.removed.is_empty() && (cx.policy.is_short(placement.selected().len()) || lacks_replicas),
        }
    }

    /// Whether clusters only give way to better ones, which may go on all day.
    pub fn is_by_ranking(&self) -> bool {
        let count = |code| self.causes.values().filter(|why| why.code == code).count();
        let (outranked, replacements) = (count(Code::Outranked), count(Code::Replacement));
        outranked > 0 && replacements <= outranked && outranked + replacements == self.causes.len()
    }

    /// If the hub refuses to let the objects become this layout.
    pub fn hold(&self, layout: &Layout) -> Option<Hold> {
        let answer = self.refusal.as_ref()?;
        let (old, new): (BTreeSet<_>, BTreeSet<_>) = (self.before.clusters().collect(), layout.clusters().collect());
        let words = |list: &str| {
            let what = if list.is_empty() { "the decision".into() } else { format!("the change of {list}") };
            format!("The hub refuses {what}, which is tried again within three minutes: {answer}")
        };
        Some(Hold::new(HoldReason::WriteRefused, old.symmetric_difference(&new).map(|&it| it.clone()).collect(), words))
    }
}
