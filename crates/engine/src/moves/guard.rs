//! The guard: what would empty a placement, move its data or exceed `maxRemovals` waits for a person.

use std::collections::BTreeSet;
use std::time::Duration;

use api::APPROVE_ANNOTATION;
use api::text::quote;
use jiff::Timestamp;
use ring::digest::{SHA256, digest};

use super::hold::{Hold, HoldReason};
use super::removal::{Cause, Removal};
use super::situation::{Situation, Turn};
use super::state::{GuardRule, PastRemoval, Spec, State, fitting};
use crate::cache::Name;
use crate::clock::later;
use crate::policy::MaxRemovals;
use crate::schedule::Context;

const WINDOW: Duration = Duration::from_secs(600);

/// An edit, or a batch's mismatches.
pub(super) struct Case<'a> {
    pub cx: &'a Context<'a>,
    /// In order.
    pub removed: &'a [Name],
    pub leaves_none: bool,
    /// Leaving no cluster is what the user means.
    pub is_meant: bool,
    pub is_sticky: bool,
    pub takes_up_spread: bool,
}

/// The first rule that holds the case for approval.
pub(super) fn rule(situation: &Situation, case: &Case) -> Option<GuardRule> {
    let moves = &case.cx.policy.moves;
    let is_limited = moves.max_removals != MaxRemovals::Unlimited;
    let rules = [
        (case.leaves_none && (is_limited || (moves.guard && !case.is_meant)), GuardRule::NoClusterLeft),
        (moves.guard && case.is_sticky, GuardRule::Sticky),
        (moves.guard && case.takes_up_spread, GuardRule::Spread),
    ];
    rules.into_iter().find_map(|(applies, rule)| applies.then_some(rule)).or_else(|| over_the_limit(situation, case))
}

fn over_the_limit(situation: &Situation, Case { cx, removed, .. }: &Case) -> Option<GuardRule> {
    let recent = || recent_removals(situation.state, cx.now);
    let allowed = match cx.policy.moves.max_removals {
        MaxRemovals::Unlimited => return None,
        MaxRemovals::Clusters(number) => number,
        MaxRemovals::Percent(percent) => {
            let published = cx.placement().published.iter().map(|&cluster| cx.cache.name(cluster));
            let all: BTreeSet<_> = published.chain(recent().map(|(name, _)| name)).collect();
            (all.len() * usize::from(percent)).div_ceil(100)
        }
    };
    let earlier = recent().filter(|(name, past)| !past.approved && removed.binary_search(name).is_err()).count();
    (removed.len() + earlier > allowed).then_some(GuardRule::MaxRemovals { allowed, earlier })
}

fn recent_removals(state: &State, now: Timestamp) -> impl Iterator<Item = (&Name, &PastRemoval)> {
    state.removed.iter().filter(move |(_, past)| now < later(past.time, WINDOW))
}

/// Old entries go only with new ones, so that time alone causes no write.
pub(super) fn store_removals(turn: &Turn, removed: &[Removal], state: &mut State) {
    let cx = turn.cx;
    let counted = || removed.iter().filter(|removal| removal.cause == Cause::Edited || removal.cause.is_mismatch());
    if cx.policy.moves.max_removals == MaxRemovals::Unlimited || counted().next().is_none() {
        return;
    }
    let past = |removal: &Removal| PastRemoval { time: cx.now, approved: removal.is_approved };
    let earlier = recent_removals(state, cx.now).map(|(name, past)| (name.clone(), *past));
    state.removed = fitting(earlier.chain(counted().map(|it| (cx.cache.name(it.cluster).clone(), past(it))))).collect();
}

/// Users commit it, so it must stay the same in every release. It begins with a letter, which YAML reads as text.
pub(super) fn token(clusters: &[Name]) -> String {
    short_hash(&clusters.join("\n"))
}

pub(super) fn digest_of(spec: &Spec) -> String {
    short_hash(spec.json())
}

fn short_hash(text: &str) -> String {
    let hash = digest(&SHA256, text.as_bytes());
    hash.as_ref().iter().take(6).fold("r".to_owned(), |token, byte| format!("{token}{byte:02x}"))
}

/// `why` follows the words `Removing a, b`.
pub(super) fn hold(situation: &Situation, clusters: Vec<Name>, why: &str) -> Hold {
    let token = token(&clusters);
    let other = situation
        .approval
        .map(|other| format!(" in place of {}, which is not the token of these removals", quote(other)));
    let words = |list: &str| {
        format!(
            "Removing {list} {why}. To approve, annotate with {APPROVE_ANNOTATION}={token}{}",
            other.unwrap_or_default()
        )
    };
    let hold = Hold::new(HoldReason::TooManyRemovals, clusters, words);
    Hold { token: Some(token), ..hold }
}

impl GuardRule {
    pub(super) fn words(self) -> String {
        match self {
            Self::NoClusterLeft => "would leave no cluster".into(),
            Self::Sticky => "would move a sticky placement".into(),
            Self::Spread => "would take up spreadPolicy, which the previous controller may have ignored".into(),
            Self::MaxRemovals { allowed, earlier: 0 } => format!("is more than the {allowed} that maxRemovals allows"),
            Self::MaxRemovals { allowed, earlier } => {
                format!("after {earlier} in ten minutes is more than the {allowed} that maxRemovals allows")
            }
            Self::EarlierRelease => "was held by maxRemovals before the upgrade".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_token_never_changes() {
        // printf 'a\nb' | sha256sum
        assert_eq!(super::token(&["a".into(), "b".into()]), "r7e18f737311b");
    }
}
