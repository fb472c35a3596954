//! How a placement moves: its `moves`, with the flags for what it doesn't say.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use api::text::quote;
use api::{FieldError, IntOrString};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MaxRemovals {
    #[default]
    Unlimited,
    Clusters(usize),
    Percent(u8),
}

impl FromStr for MaxRemovals {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let limit = match text.strip_suffix('%') {
            _ if matches!(text, "" | "none") => Some(Self::Unlimited),
            Some(number) => number.parse().ok().filter(|&percent| percent <= 100).map(Self::Percent),
            None => text.parse().ok().map(Self::Clusters),
        };
        limit.ok_or_else(|| format!("{} is not a number of clusters, a percentage up to 100%, or none", quote(text)))
    }
}

impl fmt::Display for MaxRemovals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unlimited => f.write_str("none"),
            Self::Clusters(number) => write!(f, "{number}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moves {
    /// With None, only a drain overlaps by the clock.
    pub overlap: Option<Duration>,
    pub settle_for: Duration,
    pub max_removals: MaxRemovals,
    pub freeze: bool,
    pub guard: bool,
    pub ready_within: Duration,
    pub fail_after: Option<Duration>,
}

impl Default for Moves {
    fn default() -> Self {
        Self {
            overlap: None,
            settle_for: Duration::ZERO,
            max_removals: MaxRemovals::Unlimited,
            freeze: false,
            guard: true,
            ready_within: Duration::from_secs(15 * 60),
            fail_after: None,
        }
    }
}

impl Moves {
    pub fn compile(spec: &api::PlacementSpec, flags: Self) -> Result<Self, FieldError> {
        let wire = &spec.moves;
        let duration = |field: &str, text: &Option<String>| {
            let duration = text.as_deref().map(api::parse_duration).transpose();
            duration.map_err(|error| FieldError::new(format!("spec.moves.{field}"), error.to_string()))
        };
        // Elsewhere in Kubernetes 0s means no limit. Here it would give up every cluster at once.
        let positive = |field: &str, text: &Option<String>| match duration(field, text)? {
            Some(Duration::ZERO) => Err(FieldError::new(format!("spec.moves.{field}"), "must be more than 0s")),
            other => Ok(other),
        };
        let max_removals = match &wire.max_removals {
            None => Ok(flags.max_removals),
            Some(IntOrString::Int(number)) => number.to_string().parse(),
            Some(IntOrString::String(text)) => text.parse(),
        };
        // A sticky placement may be a single writer, which must not run twice unless its owner says so.
        let overlap = if spec.sticky == Some(true) { Some(Duration::ZERO) } else { flags.overlap };
        Ok(Self {
            overlap: duration("overlap", &wire.overlap)?.or(overlap),
            settle_for: duration("settleFor", &wire.settle_for)?.unwrap_or(flags.settle_for),
            max_removals: max_removals.map_err(|problem| FieldError::new("spec.moves.maxRemovals", problem))?,
            freeze: wire.freeze == Some(true),
            guard: wire.guard.unwrap_or(flags.guard),
            ready_within: positive("readyWithin", &wire.ready_within)?.unwrap_or(flags.ready_within),
            fail_after: positive("failAfter", &wire.fail_after)?,
        })
    }
}
