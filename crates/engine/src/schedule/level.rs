//! A cluster's place in a ranking, as one number.

/// Every rule of the order but the name, as one number: the higher comes first. From the top, its bits are
/// the cost of preempting, [`PINNED`], [`UNDRAINED`], [`STANDBY`], [`KEPT`], [`STUCK`], [`HEALTHY`], [`WELCOME`], [`ENOUGH`], the tier and the total.
pub type Level = i64;

pub(super) const TOTAL_BITS: u32 = 26;
pub(super) const TIER_BITS: u32 = 13;
pub(super) const ZERO_TOTAL: Level = 1 << (TOTAL_BITS - 1);
/// Its tier has its `minClusters`.
pub(super) const ENOUGH: Level = 1 << (TOTAL_BITS + TIER_BITS);
/// Published, or without an untolerated `PreferNoSelect` taint.
pub(super) const WELCOME: Level = ENOUGH << 1;
/// Published, or well, or the placement doesn't mind.
pub(super) const HEALTHY: Level = WELCOME << 1;
/// Published, with `sticky`.
pub(super) const STUCK: Level = HEALTHY << 1;
/// Published, and selected without the default Balance.
pub(super) const KEPT: Level = STUCK << 1;
/// These three are from the [`Pins`](super::Pins).
pub(super) const STANDBY: Level = KEPT << 1;
pub(super) const UNDRAINED: Level = STANDBY << 1;
pub(super) const PINNED: Level = UNDRAINED << 1;
pub(super) const COST_STEP: Level = PINNED << 1;
/// Counts for scores and skew, but is never picked.
pub(super) const BARRED: Level = Level::MIN;
/// An unpublished cluster that nothing counts against, before its tier and its own merit.
pub(super) const FAULTLESS: Level = UNDRAINED + HEALTHY + WELCOME + ENOUGH + ZERO_TOTAL;

/// All of a level that comes before the total.
pub fn class(level: Level) -> Level {
    level >> TOTAL_BITS
}

/// One pick: a position in [`Ranking::clusters`], and the score that Spread gave it at that moment.
#[derive(Clone, Copy, Debug)]
pub struct Pick {
    pub position: usize,
    pub spread: i32,
}
