//! The outage brake: when many clusters turn unreachable at once, the fault is more likely the hub's.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::cache::{Bits, Cache, ClusterId, Taint};
use crate::clock::{Monotonic, Now};

#[derive(Clone, Copy, Debug)]
pub struct OutageSettings {
    pub grace: Duration,
    pub threshold_percent: u8,
    pub recovery: Duration,
}

impl Default for OutageSettings {
    fn default() -> Self {
        Self { grace: Duration::ZERO, threshold_percent: 55, recovery: Duration::from_secs(180) }
    }
}

/// What the hub shows of an outage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    None,
    /// It rests on placements that may yet turn out misconfigured, so no recovery follows it.
    Presumed,
    Certain,
}

#[derive(Clone, Debug)]
pub struct Outage {
    settings: OutageSettings,
    evidence: Evidence,
    recovery_end: Option<Monotonic>,
    /// The end of the recovery that this process began with.
    inherited_end: Option<Monotonic>,
    on_since: Option<Timestamp>,
}

impl Outage {
    /// Fewer unreachable clusters than this are never an outage.
    pub const FEWEST_CLUSTERS: usize = 5;
    /// A cluster that has been unreachable for longer is dead, and says nothing about the hub.
    const LONGEST_SILENCE: SignedDuration = SignedDuration::from_hours(1);

    pub fn new(settings: OutageSettings) -> Self {
        Self { settings, evidence: Evidence::None, recovery_end: None, inherited_end: None, on_since: None }
    }

    pub fn configure(&mut self, settings: OutageSettings) {
        self.settings = settings;
    }

    pub fn brake_is_on(&self) -> bool {
        self.on_since.is_some()
    }

    /// When a recovery next ends.
    pub fn recovery_end(&self) -> Option<Monotonic> {
        self.recovery_end.into_iter().chain(self.inherited_end).min()
    }

    /// Whether enough of the clusters are unreachable. Pending and dead ones count only if they are `protected`.
    pub fn is_widespread(&self, cache: &Cache, now: Timestamp, protected: impl Fn(ClusterId) -> bool) -> bool {
        let exceeds = |unreachable: usize, clusters: usize| {
            unreachable >= Self::FEWEST_CLUSTERS
                && unreachable * 100 > clusters * usize::from(self.settings.threshold_percent)
        };
        // Nearly always, no closer look could make it so.
        if !exceeds(cache.unreachable.len(), cache.present.len() - cache.pending.len()) {
            return false;
        }
        // Ageing only ever lowers the share, and stops while the brake is on. So it needs no timer.
        let now = self.on_since.unwrap_or(now);
        let is_old = |taint: &Taint| taint.added.is_some_and(|added| now.duration_since(added) > Self::LONGEST_SILENCE);
        let is_dead = |&cluster: &_| cache.taints(cluster).iter().filter(|it| it.is_unreachable()).all(is_old);
        let mut doubtful: Bits = cache.unreachable.iter().filter(is_dead).collect();
        doubtful.add(&cache.pending);
        let mut counted = cache.present.clone();
        doubtful.iter().for_each(|cluster| counted.set(cluster, protected(cluster)));
        exceeds(counted.shared_count(&cache.unreachable), counted.len())
    }

    pub fn observe(&mut self, evidence: Evidence, now: Now) {
        if std::mem::replace(&mut self.evidence, evidence) == Evidence::Certain {
            self.recovery_end = (evidence != Evidence::Certain).then(|| now.monotonic + self.settings.recovery);
        }
        self.recovery_end.take_if(|end| *end <= now.monotonic);
        self.inherited_end.take_if(|end| *end <= now.monotonic);
        let is_on = evidence != Evidence::None || self.recovery_end().is_some();
        self.on_since = is_on.then(|| self.on_since.unwrap_or(now.wall));
    }

    /// Begins with a recovery, from the next observation on.
    pub fn inherit(&mut self, now: Monotonic) {
        self.inherited_end = (self.settings.threshold_percent < 100).then(|| now + self.settings.recovery);
    }

    pub fn is_inherited(&self) -> bool {
        self.inherited_end.is_some()
    }

    pub fn disinherit(&mut self) {
        self.inherited_end = None;
    }

    /// When the taint's grace ends, if it is in one.
    pub fn grace_end(&self, taint: &Taint, now: Timestamp) -> Option<Timestamp> {
        let added = taint.added.filter(|_| !self.settings.grace.is_zero() && taint.may_be_spared)?;
        Some(added.checked_add(self.settings.grace).unwrap_or(Timestamp::MAX)).filter(|&end| now < end)
    }

    /// Whether this taint, for now, removes no published cluster.
    pub fn spares(&self, taint: &Taint, now: Timestamp) -> bool {
        (self.brake_is_on() && taint.may_be_spared) || self.grace_end(taint, now).is_some()
    }
}
