//! Every placement before and after the controller has done all that it would.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use anyhow::{Result, bail};
use api::text::some_of;
use api::{DRAIN_TAINT, Kind, Object};
use engine::cache::{Bits, ClusterId, Name, Room};
use engine::causes::Why;
use engine::offline::DryRun;
use engine::publish::Report;
use engine::schedule::Context;
use engine::{Event, Key, News, PlacementSummary, Settings};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::holds::{self, drop_settling_under_a_freeze};
use crate::world::World;

pub type Summaries = BTreeMap<Key, PlacementSummary>;

pub struct Forecast {
    pub dry_run: DryRun,
    pub before: Summaries,
    /// Once the controller has done all that it would do now.
    pub after: Summaries,
    /// By victim and cluster.
    pub preemptors: BTreeMap<Key, BTreeMap<Name, Key>>,
    /// Why each cluster was last added or removed, by placement.
    pub causes: BTreeMap<Key, BTreeMap<Name, Why>>,
    /// What the placements hold on each cluster before the controller acts.
    pub(crate) rooms_before: BTreeMap<ClusterId, Room>,
    settings: Settings,
    /// These two take another dry run each, and are None if nothing is held.
    after_waits: OnceLock<Option<Summaries>>,
    end_state: OnceLock<Option<Summaries>>,
}

impl Forecast {
    pub fn new(world: &World, settings: &Settings, now: Timestamp) -> Result<Self> {
        Self::after_losing(world.dry_run(settings.clone(), now)?, settings, &world.lost)
    }

    /// Also returns what would happen without the world's edits. The two share their start, and so CEL's verdicts.
    pub fn with_baseline(world: &World, settings: &Settings, now: Timestamp) -> Result<(Self, Self)> {
        let unedited = world.dry_run_before_edits(settings.clone(), now)?;
        let forecast = Self::after_losing(world.with_edits(unedited.clone())?, settings, &world.lost)?;
        Ok((forecast, Self::of(unedited, settings)?))
    }

    /// What would follow if these clusters were then lost for good.
    pub fn without(&self, clusters: &BTreeSet<Name>) -> Result<Self> {
        let mut dry_run = self.dry_run.clone();
        dry_run.engine.queue_placements_on(clusters);
        for name in clusters {
            dry_run.send(Event::Deleted {
                kind: Kind::ManagedCluster,
                key: Key::new("", name),
                version: String::new(),
            });
        }
        Self::after_losing(dry_run, &self.settings, clusters)
    }

    /// The same for a drain.
    pub fn draining(&self, world: &World, clusters: &BTreeSet<Name>) -> Result<Self> {
        let mut dry_run = self.dry_run.clone();
        dry_run.engine.queue_placements_on(clusters);
        let taint = json!({"key": DRAIN_TAINT, "effect": "NoSelectIfNew", "timeAdded": dry_run.now});
        for name in clusters {
            let Some(Object::Cluster(cluster, text)) = world.get(Kind::ManagedCluster, &Key::new("", name)) else {
                continue;
            };
            let taints: Vec<_> = cluster.spec.taints.iter().map(|it| json!(it)).chain([taint.clone()]).collect();
            let mut object: Value = serde_json::from_str(text)?;
            json_patch::merge(&mut object, &json!({"spec": {"taints": taints}}));
            dry_run.send(Event::Put(Object::decode(Kind::ManagedCluster, &object.to_string())?));
        }
        Self::of(dry_run, &self.settings)
    }

    /// The dry run has these settings, and stands by.
    pub fn of(dry_run: DryRun, settings: &Settings) -> Result<Self> {
        Self::after_losing(dry_run, settings, &BTreeSet::new())
    }

    fn after_losing(mut dry_run: DryRun, settings: &Settings, lost: &BTreeSet<Name>) -> Result<Self> {
        let before = dry_run.engine.summaries();
        let cache = dry_run.engine.cache();
        // What is held on a deleted cluster counts against a quota until the removal is written.
        let mut known: Bits = cache.placements.ids().flat_map(|id| cache.placements[id].held.iter().copied()).collect();
        known.add(&cache.present);
        let rooms_before = known.iter().map(|id| (id, cache.info(id).room.clone())).collect();
        dry_run.engine.presume_lost(lost);
        dry_run.decide();
        let mut after = dry_run.engine.summaries();
        after.values_mut().for_each(|after| drop_settling_under_a_freeze(&mut after.holds));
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
        let (settings, (after_waits, end_state)) = (settings.clone(), Default::default());
        Ok(Self { dry_run, before, after, preemptors, causes, rooms_before, settings, after_waits, end_state })
    }

    /// Once the graces, the settling and the overlaps have ended, which takes only time.
    pub fn after_waits(&self) -> &Summaries {
        self.later(&self.after_waits, holds::skip_waits)
    }

    /// Once every freeze is lifted and every removal approved, too.
    pub fn end_state(&self) -> &Summaries {
        self.later(&self.end_state, |dry_run| holds::release_all(dry_run, &self.settings))
    }

    fn later<'a>(&'a self, cell: &'a OnceLock<Option<Summaries>>, advance: impl FnOnce(&mut DryRun)) -> &'a Summaries {
        let run = || {
            let mut dry_run = self.dry_run.clone();
            advance(&mut dry_run);
            dry_run.engine.summaries()
        };
        let is_held = || self.after.values().any(|after| !after.holds.is_empty());
        cell.get_or_init(|| is_held().then(run)).as_ref().unwrap_or(&self.after)
    }

    /// Why the placement would be unsatisfied, now or else in the end.
    pub fn shortfall(&self, key: &Key) -> Option<String> {
        let unsatisfied = |summaries: &Summaries| summaries.get(key)?.report.clone().filter(|it| !it.is_satisfied());
        let why = |it: Report| it.problem.map_or(it.message, |problem| format!("misconfigured: {problem}"));
        let in_the_end = || Some(format!("once its holds end, {}", why(unsatisfied(self.end_state())?)));
        unsatisfied(&self.after).map(why).or_else(in_the_end)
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
pub(crate) fn clusters<'a>(summaries: &'a Summaries, key: &Key) -> BTreeSet<&'a Name> {
    summaries.get(key).into_iter().flat_map(PlacementSummary::staying).collect()
}

/// The candidates that match the placement's predicates.
pub(crate) fn matching_candidates(cx: &Context) -> Bits {
    let predicates = &cx.policy.predicates;
    let matches = |&cluster: &ClusterId| predicates.iter().any(|predicate| predicate.holds_for(cx.cache, cluster));
    cx.candidates().iter().filter(|cluster| predicates.is_empty() || matches(cluster)).collect()
}
