//! Every placement before and after the controller has done all that it would.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use jiff::Timestamp;

use crate::engine::{Key, News, Settings, Standing};
use crate::fleet::Name;
use crate::offline::{Rehearsal, World};

pub struct Forecast {
    pub rehearsal: Rehearsal,
    pub before: BTreeMap<Key, Standing>,
    pub after: BTreeMap<Key, Standing>,
    /// By victim and cluster.
    pub preemptors: BTreeMap<Key, BTreeMap<Name, Key>>,
}

impl Forecast {
    pub fn new(world: &World, settings: &Settings, now: Timestamp) -> Result<Self> {
        Self::of(Rehearsal::of(world, settings.clone(), now)?)
    }

    pub fn of(mut rehearsal: Rehearsal) -> Result<Self> {
        let before = rehearsal.engine.standings();
        rehearsal.decide();
        let after = rehearsal.engine.standings();
        if let Some((key, _)) = after.iter().find(|(_, after)| after.ours && after.report.is_none()) {
            bail!("no decision was reached for {key}");
        }
        let mut preemptors = BTreeMap::<_, BTreeMap<_, _>>::new();
        for notice in std::mem::take(&mut rehearsal.notices) {
            if let News::Preempted { by, clusters } = notice.news {
                preemptors
                    .entry(notice.placement)
                    .or_default()
                    .extend(clusters.into_iter().map(|name| (name, by.clone())));
            }
        }
        Ok(Self { rehearsal, before, after, preemptors })
    }
}
