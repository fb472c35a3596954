//! Durations as Go writes them, and so as Kubernetes users do.

use std::time::Duration;

use super::text::quote;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} is not a duration such as 500ms, 30s or 1h30m", quote(.0))]
pub struct DurationError(String);

/// Reads a duration such as `1m30s`, `1.5h` or `0`. It can't be negative, and saturates where Go's type ends, at 292
/// years, which leaves room to add it to an `Instant`.
pub fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    let nanos = placewright_cel::duration::nanoseconds(text.strip_prefix('+').unwrap_or(text))
        .ok_or_else(|| DurationError(text.to_owned()))?;
    Ok(Duration::from_nanos(i64::try_from(nanos).unwrap_or(i64::MAX).unsigned_abs()))
}
