//! Why a decision is not what its placement would choose now.

use std::fmt;
use std::mem::discriminant;

use api::time;
use jiff::Timestamp;

use super::cause::Removal;
use super::gathering::Stage;
use super::guard;
use super::transition::Turn;
use crate::cache::{Cache, ClusterId, Name, list_names};
use crate::clock::Now;

/// Leaves room in a message for two lists, and the words that say how the hold ends.
const LIST_BYTES: usize = 320;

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
    /// These four are routine, and the status doesn't show them.
    Gathering,
    Doubt,
    Paced,
    NoRoomInState,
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

/// Of several, the condition `PlacementHeld` shows the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HoldReason {
    WriteRefused,
    Frozen,
    TooManyRemovals,
    RequestsNotGranted,
    Unreachable,
    BindingGrace,
    DrainBlocked,
    Settling,
    Overlapping,
}

impl HoldReason {
    pub const ALL: [Self; 9] = [
        Self::WriteRefused,
        Self::Frozen,
        Self::TooManyRemovals,
        Self::RequestsNotGranted,
        Self::Unreachable,
        Self::BindingGrace,
        Self::DrainBlocked,
        Self::Settling,
        Self::Overlapping,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::WriteRefused => "WriteRefused",
            Self::Frozen => "Frozen",
            Self::TooManyRemovals => "TooManyRemovals",
            Self::RequestsNotGranted => "RequestsNotGranted",
            Self::Unreachable => "Unreachable",
            Self::BindingGrace => "BindingGrace",
            Self::DrainBlocked => "DrainBlocked",
            Self::Settling => "Settling",
            Self::Overlapping => "Overlapping",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    pub reason: HoldReason,
    /// The published clusters that it keeps, by name.
    pub clusters: Vec<Name>,
    /// When time alone ends it for the first of them.
    pub until: Option<Timestamp>,
    /// What the annotation `placewright/approve` must be to end it.
    pub token: Option<String>,
    /// Whether the removals that await approval are part of a sweep.
    pub is_sweep: bool,
    /// Names the clusters, and says when or how it ends.
    pub message: String,
}

impl Hold {
    /// `words` is given the clusters as a list.
    pub fn new(reason: HoldReason, clusters: Vec<Name>, words: impl FnOnce(&str) -> String) -> Self {
        Self { reason, message: words(&list(&clusters)), clusters, until: None, token: None, is_sweep: false }
    }

    /// Also ends the message with that time.
    pub fn until(self, until: Option<Timestamp>) -> Self {
        let end = until.map(|until| format!(", until {}", time::format(round_up(until)))).unwrap_or_default();
        Self { until: until.map(round_up), message: self.message + &end, ..self }
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "held ({}): {}", self.reason.name(), self.message)
    }
}

/// One hold for each kind of [`Keep`] that the status shows, but for the freeze's.
pub(super) fn explain(turn: &Turn, kept: &[Removal]) -> Vec<Hold> {
    let mut kinds: Vec<(Keep, Vec<ClusterId>, Option<Timestamp>)> = Vec::new();
    for (cluster, keep) in kept.iter().flat_map(|removal| removal.keeps.iter().map(|keep| (removal.cluster, *keep))) {
        let end = if let Keep::Settling(end) = keep { Some(end.wall) } else { keep.end() };
        match kinds.iter_mut().find(|(kind, ..)| discriminant(kind) == discriminant(&keep)) {
            Some((_, clusters, until)) => {
                clusters.push(cluster);
                *until = end.min(*until);
            }
            None => kinds.push((keep, vec![cluster], end)),
        }
    }
    let hold = |(keep, clusters, until): (Keep, Vec<ClusterId>, _)| {
        let clusters = names(turn.cx.cache, clusters);
        let (reason, before, after) = match keep {
            Keep::Approval => {
                let is_sweep = kept.iter().any(|removal| removal.stage == Some(Stage::Swept));
                return Some(Hold {
                    is_sweep,
                    ..guard::hold(turn.situation, clusters, &approval_words(kept, is_sweep))
                });
            }
            Keep::Grace(_) => (HoldReason::Unreachable, "Keeping the silent ", " for the grace"),
            Keep::Brake(_) => (HoldReason::Unreachable, "Keeping the silent ", " while the outage brake is on"),
            Keep::NoReplacement => {
                (HoldReason::Unreachable, "Keeping the silent ", " until a healthy cluster can take over")
            }
            Keep::BindingGrace(_) => {
                (HoldReason::BindingGrace, "No set that is bound to the namespace has ", ", kept by the binding grace")
            }
            Keep::Settling(_) => (HoldReason::Settling, "Keeping ", " while other clusters prove to stay better"),
            Keep::Frozen | Keep::Gathering | Keep::Doubt | Keep::Paced | Keep::NoRoomInState => return None,
        };
        Some(Hold::new(reason, clusters, |list| format!("{before}{list}{after}")).until(until))
    };
    kinds.into_iter().filter_map(hold).collect()
}

fn approval_words(kept: &[Removal], is_swept: bool) -> String {
    let rule = kept.iter().find_map(|it| if let Some(Stage::Guarded(rule)) = it.stage { Some(rule) } else { None });
    rule.filter(|_| !is_swept).map_or_else(|| "is part of a sweep of the fleet".into(), |rule| rule.words())
}

pub(super) fn names(cache: &Cache, clusters: impl IntoIterator<Item = ClusterId>) -> Vec<Name> {
    let mut names: Vec<_> = clusters.into_iter().map(|cluster| cache.name(cluster).clone()).collect();
    names.sort_unstable();
    names
}

pub(super) fn list(names: &[Name]) -> String {
    list_names(&names.iter().collect::<Vec<_>>(), LIST_BYTES)
}

/// Objects and messages have whole seconds.
pub(super) fn round_up(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second() + i64::from(time.subsec_nanosecond() > 0)).unwrap_or(time)
}
