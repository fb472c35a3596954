//! Every placement before and after the controller has done all that it would.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use api::text::some_of;
use engine::cache::{Bits, ClusterId, Name, Room};
use engine::causes::Why;
use engine::offline::DryRun;
use engine::schedule::Context;
use engine::{Key, News, PlacementSummary, Settings};
use jiff::Timestamp;

use crate::world::World;

pub struct Forecast {
    pub dry_run: DryRun,
    pub before: BTreeMap<Key, PlacementSummary>,
    pub after: BTreeMap<Key, PlacementSummary>,
    /// By victim and cluster.
    pub preemptors: BTreeMap<Key, BTreeMap<Name, Key>>,
    /// Why each cluster was last added or removed, by placement.
    pub causes: BTreeMap<Key, BTreeMap<Name, Why>>,
    /// What the placements hold on each cluster before the controller acts.
    pub(crate) rooms_before: BTreeMap<ClusterId, Room>,
}

impl Forecast {
    pub fn new(world: &World, settings: &Settings, now: Timestamp) -> Result<Self> {
        Self::of(world.dry_run(settings.clone(), now)?)
    }

    pub fn of(mut dry_run: DryRun) -> Result<Self> {
        let before = dry_run.engine.summaries();
        let cache = dry_run.engine.cache();
        // What is held on a deleted cluster counts against a quota until the removal is written.
        let mut known: Bits = cache.placements.ids().flat_map(|id| cache.placements[id].held.iter().copied()).collect();
        known.add(&cache.present);
        let rooms_before = known.iter().map(|id| (id, cache.info(id).room.clone())).collect();
        dry_run.decide();
        let after = dry_run.engine.summaries();
        if let Some((key, _)) = after.iter().find(|(_, after)| after.ours && after.report.is_none()) {
            bail!("no decision was reached for {key}");
        }
        let mut preemptors = BTreeMap::<_, BTreeMap<_, _>>::new();
        let mut causes = BTreeMap::<_, BTreeMap<_, _>>::new();
        for notice in std::mem::take(&mut dry_run.notices) {
            match notice.news {
                News::Preempted { by, clusters } => {
                    let victim = preemptors.entry(notice.placement).or_default();
                    victim.extend(clusters.into_iter().map(|name| (name, by.clone())));
                }
                News::Updated { changes, .. } => {
                    let causes = causes.entry(notice.placement).or_default();
                    for change in changes.added.into_iter().chain(changes.removed) {
                        causes.extend(change.clusters.into_iter().map(|name| (name, change.why.clone())));
                    }
                }
                _ => {}
            }
        }
        Ok(Self { dry_run, before, after, preemptors, causes, rooms_before })
    }

    pub fn misconfigured(&self) -> impl Iterator<Item = (&Key, &String)> {
        self.after.iter().filter_map(|(key, after)| Some((key, after.problem()?)))
    }

    pub fn hints(&self, key: &Key) -> impl Iterator<Item = String> {
        self.dry_run.engine.hints(key).into_iter().map(move |hint| format!("Hint for {key}: {hint}"))
    }

    /// The clusters that the placement has, and won't have in the end. By name.
    pub fn losses(&self, key: &Key) -> Vec<&Name> {
        clusters(&self.before, key).difference(&clusters(&self.after, key)).copied().collect()
    }

    pub fn gains(&self, key: &Key) -> Vec<&Name> {
        clusters(&self.after, key).difference(&clusters(&self.before, key)).copied().collect()
    }

    /// The losses and gains in a few words, which follow "would".
    pub fn movement(&self, key: &Key) -> String {
        match (&self.losses(key)[..], &self.gains(key)[..]) {
            ([], []) => "stay as it is".into(),
            ([], gains) => format!("gain {}", some_of(gains, 3)),
            (losses, []) => format!("lose {}", some_of(losses, 3)),
            (losses, gains) => format!("move from {} to {}", some_of(losses, 3), some_of(gains, 3)),
        }
    }
}

/// Those that are leaving count as gone.
fn clusters<'a>(summaries: &'a BTreeMap<Key, PlacementSummary>, key: &Key) -> BTreeSet<&'a Name> {
    summaries.get(key).into_iter().flat_map(PlacementSummary::staying).collect()
}

/// The candidates that match the placement's predicates.
pub(crate) fn matching_candidates(cx: &Context) -> Bits {
    let predicates = &cx.policy.predicates;
    let matches = |&cluster: &ClusterId| predicates.iter().any(|predicate| predicate.holds_for(cx.cache, cluster));
    cx.candidates().iter().filter(|cluster| predicates.is_empty() || matches(cluster)).collect()
}
