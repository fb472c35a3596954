//! A cluster that is no longer wanted: why, and what keeps it.

use jiff::Timestamp;

use super::state::GuardRule;
use crate::cache::ClusterId;
use crate::clock::Now;
use crate::schedule::Rejection;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// By a `NoSelect` taint other than a health taint.
    Evicted(Rejection),
    Preempted,
    /// By a health taint, or for want of a required score.
    Silent(Rejection),
    Deleted,
    /// It is in no set that is bound to the namespace.
    Unbound,
    /// It is in a bound set, but in none that `clusterSets` lists.
    OtherSet,
    Mismatched(Rejection),
    /// The applied spec would keep it, and the edit doesn't.
    Edited,
    /// The placement that this one's affinity names has moved.
    Following(Rejection),
    /// It was added by a move, and didn't become ready in time.
    GivenUp,
    /// Its copy has been degraded for `failAfter`.
    Failing,
    Drained,
    Rebalanced,
    /// It was overflow, and the others can hold the replicas now.
    Unneeded,
    Outranked,
}

/// A selected cluster that is no longer wanted.
#[derive(Clone, Debug)]
pub struct Removal {
    pub cluster: ClusterId,
    pub cause: Cause,
    /// A silent cluster can have another cause too, and then goes as soon as either lets it.
    pub(super) silence: Option<Silence>,
    /// How far a withdrawal or a mismatch has got.
    pub(super) stage: Option<Stage>,
    pub is_approved: bool,
    /// It goes if nothing keeps it.
    pub(super) keeps: Vec<Keep>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Gathering,
    Swept,
    /// Its batch has let it pass, and the guard is yet to.
    Released,
    Guarded(GuardRule),
    Passed,
}

/// What keeps one cluster that is no longer wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keep {
    Frozen,
    Approval,
    Grace(Timestamp),
    /// It has no end for a sticky placement.
    Brake(Option<Timestamp>),
    NoReplacement,
    BindingGrace(Timestamp),
    Settling(Now),
    /// The reports are not current, so there is no telling whether the move should wait for readiness.
    UnknownReports,
    /// These four are routine, and the status doesn't show them.
    Gathering,
    Doubt,
    Paced,
    NoRoomInState,
}

#[derive(Clone, Debug)]
pub(super) struct Silence {
    pub rejection: Rejection,
    pub grace_end: Timestamp,
}

impl Cause {
    /// A lost cluster goes without overlap. Every other removal is voluntary.
    pub fn is_lost(&self) -> bool {
        matches!(self, Self::Evicted(_) | Self::Preempted | Self::Silent(_)) || self.is_withdrawal()
    }

    /// Whether the cluster may stay as leaving.
    pub(super) fn is_move(&self) -> bool {
        !self.is_lost() && *self != Self::GivenUp
    }

    pub fn is_withdrawal(&self) -> bool {
        matches!(self, Self::Deleted | Self::Unbound)
    }

    pub(super) fn is_mismatch(&self) -> bool {
        matches!(self, Self::OtherSet | Self::Mismatched(_))
    }

    /// Whether the cluster is still eligible, and merely gives way.
    pub fn is_by_ranking(&self) -> bool {
        matches!(self, Self::Failing | Self::Drained | Self::Rebalanced | Self::Unneeded | Self::Outranked)
    }
}

impl Removal {
    pub(super) fn is_kept(&self) -> bool {
        !self.keeps.is_empty()
    }
}

impl Keep {
    /// When the wall clock ends it.
    pub fn end(&self) -> Option<Timestamp> {
        match *self {
            Self::Grace(end) | Self::BindingGrace(end) | Self::Brake(Some(end)) => Some(end),
            _ => None,
        }
    }
}
