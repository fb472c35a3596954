//! Why a decision is not what its placement would choose now.

use std::fmt;

use api::time;
use jiff::Timestamp;

use crate::cache::{Cache, ClusterId, Name, list_names};

/// Leaves room in a message for two lists, and the words that say how the hold ends.
const LIST_BYTES: usize = 320;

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
    NotReady,
    Settling,
    Overlapping,
}

impl HoldReason {
    pub const ALL: [Self; 10] = [
        Self::WriteRefused,
        Self::Frozen,
        Self::TooManyRemovals,
        Self::RequestsNotGranted,
        Self::Unreachable,
        Self::BindingGrace,
        Self::DrainBlocked,
        Self::NotReady,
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
            Self::NotReady => "NotReady",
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

    /// A wait for readiness has a token too, but normally ends by itself.
    pub fn awaits_approval(&self) -> bool {
        self.reason == HoldReason::TooManyRemovals
    }

    /// Whether it only keeps leaving clusters until their move ends.
    pub fn is_move(&self) -> bool {
        self.reason == HoldReason::Overlapping || (self.reason == HoldReason::NotReady && self.token.is_some())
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
