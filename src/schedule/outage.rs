//! The outage brake: when many clusters turn unreachable at once, the fault is more likely the hub's.

use std::time::Duration;

use jiff::Timestamp;

use crate::cache::Taint;
use crate::clock::Monotonic;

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Brake {
    #[default]
    Off,
    Tripped,
    Recovering {
        until: Monotonic,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Outage {
    settings: OutageSettings,
    brake: Brake,
}

impl Outage {
    /// Fewer unreachable clusters than this are never an outage.
    const FEWEST_CLUSTERS: usize = 5;

    pub fn new(settings: OutageSettings) -> Self {
        Self { settings, brake: Brake::Off }
    }

    pub fn configure(&mut self, settings: OutageSettings) {
        self.settings = settings;
    }

    pub fn brake_is_on(&self) -> bool {
        self.brake != Brake::Off
    }

    pub fn recovery_end(&self) -> Option<Monotonic> {
        if let Brake::Recovering { until } = self.brake { Some(until) } else { None }
    }

    pub fn observe(&mut self, unreachable: usize, clusters: usize, now: Monotonic) {
        if unreachable >= Self::FEWEST_CLUSTERS
            && unreachable * 100 > clusters * usize::from(self.settings.threshold_percent)
        {
            self.brake = Brake::Tripped;
        } else if self.brake == Brake::Tripped {
            self.recover(now);
        } else if self.recovery_end().is_some_and(|until| until <= now) {
            self.brake = Brake::Off;
        }
    }

    /// A new process can't know that the brake was on, but unreachable clusters that are still in decisions show it.
    pub fn start_with(&mut self, spared: usize, now: Monotonic) {
        if self.brake == Brake::Off && spared >= Self::FEWEST_CLUSTERS && self.settings.threshold_percent < 100 {
            self.recover(now);
        }
    }

    fn recover(&mut self, now: Monotonic) {
        self.brake = Brake::Recovering { until: now + self.settings.recovery };
    }

    /// When the taint's grace ends, if it is in one.
    pub fn grace_end(&self, taint: &Taint, now: Timestamp) -> Option<Timestamp> {
        let added = taint.added.filter(|_| !self.settings.grace.is_zero() && taint.is_unreachable())?;
        Some(added.checked_add(self.settings.grace).unwrap_or(Timestamp::MAX)).filter(|&end| now < end)
    }

    /// Whether this taint, for now, removes no published cluster.
    pub fn spares(&self, taint: &Taint, now: Timestamp) -> bool {
        (self.brake_is_on() && taint.is_unreachable()) || self.grace_end(taint, now).is_some()
    }
}
