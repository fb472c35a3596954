//! For `stableGroups`: which `decisionStrategy` a placement's groups were cut by.

use crate::cache::Name;
use crate::layout::Groups;
use crate::policy::Policy;
use crate::publish::RECUTTING;

#[derive(Clone, Default)]
pub struct Grouping {
    /// The strategy's fingerprint, if it is known.
    strategy: Option<Name>,
    /// Whether the first object has it. One that is taken over gets it only with an edit or a new cut, so that the
    /// takeover itself writes nothing.
    recorded: bool,
}

impl Grouping {
    pub fn from_record(record: Option<Name>) -> Self {
        Self { recorded: record.is_some(), strategy: record }
    }

    pub fn half_cut() -> Self {
        Self::from_record(Some(RECUTTING.into()))
    }

    pub fn record(&self) -> Option<Name> {
        self.strategy.clone().filter(|_| self.recorded)
    }

    /// Groups without a record count as cut by the present strategy, if the spec has taken effect.
    pub fn take_over(&mut self, policy: &Policy, has_taken_effect: bool) {
        if !self.recorded && has_taken_effect {
            self.strategy = policy.strategy.clone();
        }
    }

    pub fn groups(&self, policy: &Policy, rebalance: bool) -> Groups {
        match rebalance || self.is_outdated(policy) {
            true => Groups::Recut,
            false if self.strategy.is_none() => Groups::KeepIfSameSize,
            false => Groups::Keep,
        }
    }

    pub fn is_outdated(&self, policy: &Policy) -> bool {
        policy.stable_groups && self.strategy.is_some() && self.strategy != policy.strategy
    }

    pub fn assume(&mut self, policy: &Policy, edited_or_recut: bool) {
        self.recorded = policy.stable_groups && (self.recorded || edited_or_recut || self.strategy.is_none());
        self.strategy = policy.strategy.clone();
    }
}
