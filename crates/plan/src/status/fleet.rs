//! The fleet's groups and total, and the placements on it that need attention.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use api::{Placement, SATISFIED_CONDITION};
use engine::cache::{Bits, Cache};
use engine::offline::DryRun;
use engine::policy::Tenants;
use engine::publish::describe_rejection;
use engine::schedule::{Context, Outcome, Rejection, quota};
use engine::{Inspection, Inspector, Key};
use foldhash::HashSet;
use serde::Serialize;

use super::attention::{Concern, State};
use super::groups::{By, Fleet, Group, Want};
use crate::labels::Labels;
use crate::world::World;

#[derive(Serialize)]
pub struct FleetStatus {
    pub by: By,
    pub groups: Vec<Group>,
    pub total: Group,
    /// The most pressing first.
    pub attention: Vec<Concern>,
}

impl FleetStatus {
    /// If the world `was_undecided`, the dry run has decided it, and has the placements' statuses.
    pub fn new(
        world: &World,
        dry_run: &DryRun,
        was_undecided: bool,
        tenants: &Tenants,
        by: Option<&str>,
        selector: Option<&Labels>,
    ) -> Result<Self> {
        let cache = dry_run.engine.cache();
        let by = By::new(by, cache)?;
        let matching = world.clusters().filter(|cluster| selector.is_none_or(|labels| labels.matches(cluster)));
        let chosen: Bits = matching.filter_map(|cluster| cache.id(&cluster.name)).collect();
        ensure!(selector.is_none() || !chosen.is_empty(), "no cluster matches the selector");
        let decided: Vec<_> = if was_undecided { dry_run.store.placements().collect() } else { Vec::new() };
        let placements: Vec<_> = if was_undecided { decided.iter().collect() } else { world.placements().collect() };
        let (wants, mut causes) = inspect_unsatisfied(&placements, dry_run);
        let fleet = Fleet::new(cache, &wants);
        let (groups, mut total) = (fleet.groups(&by, &chosen, tenants), fleet.sum(&chosen.to_vec()));
        if matches!(by, By::Namespace) {
            // These rows count the placements that have no cluster too.
            total.placements = groups.iter().map(|group| group.placements).sum();
        }

        let concerned = selector.map(|_| concerned(cache, &chosen, &wants));
        let is_chosen = |it: &&Placement| concerned.as_ref().is_none_or(|keys| keys.contains(&Key::of(&it.metadata)));
        let concern = |placement: &Placement| {
            let concern = Concern::of(placement)?;
            let cause = causes.remove(&Key::of(&placement.metadata)).filter(|_| concern.state == State::Unsatisfied);
            Some(Concern { cause: cause.unwrap_or(concern.cause), ..concern })
        };
        let mut attention: Vec<_> = placements.into_iter().filter(is_chosen).filter_map(concern).collect();
        attention.iter_mut().filter(|_| was_undecided).for_each(|concern| concern.since = None);
        attention.sort_by_key(|concern| concern.state);
        Ok(Self { by, groups, total, attention })
    }
}

/// Evaluates the unsatisfied placements, to see where they lack room, and what most keeps each short of clusters.
fn inspect_unsatisfied(placements: &[&Placement], dry_run: &DryRun) -> (Vec<Want>, BTreeMap<Key, String>) {
    let (mut inspector, mut wants, mut causes) = (None, Vec::new(), BTreeMap::new());
    for placement in placements {
        if placement.condition(SATISFIED_CONDITION).is_some_and(|it| it.status == "True") {
            continue;
        }
        let key = Key::of(&placement.metadata);
        let inspector = inspector.get_or_insert_with(|| Inspector::new(dry_run.engine.clone(), dry_run.now));
        let Ok(Inspection { cx, result: Some((outcome, _)), .. }) = inspector.inspect(&key, &|| true) else { continue };
        causes.extend(cause_of_shortage(&cx, &outcome).map(|cause| (key.clone(), cause)));
        let mut lacking = BTreeMap::<_, Bits>::new();
        for (rejection, clusters) in outcome.rejected.iter().filter(|_| cx.policy.is_short(outcome.selected.len())) {
            if let Rejection::Lacks { resource } | Rejection::Reserved { resource } = rejection {
                lacking.entry(resource.clone()).or_default().add(clusters);
            }
        }
        if let Some(resource) = quota::exhausted(&cx, outcome.selected.len()) {
            lacking.entry(resource.clone()).or_default().add(&outcome.eligible);
        }
        wants.extend(lacking.into_iter().map(|(resource, clusters)| Want {
            placement: key.clone(),
            resource,
            clusters,
        }));
    }
    (wants, causes)
}

/// Predicates are meant to reject clusters, so they don't count.
fn cause_of_shortage(cx: &Context, outcome: &Outcome) -> Option<String> {
    if !cx.policy.is_short(outcome.selected.len()) {
        return None;
    }
    if let Some(resource) = quota::exhausted(cx, outcome.selected.len()) {
        return Some(format!("the namespace's quota of {resource} is used up"));
    }
    let rejected = outcome.rejected.iter().filter(|(rejection, _)| **rejection != Rejection::NoPredicate);
    let (rejection, _) = rejected.max_by_key(|(rejection, clusters)| (rejection.is_others_doing(), clusters.len()))?;
    Some(match rejection {
        Rejection::Lacks { resource } | Rejection::Reserved { resource } => format!("clusters lack free {resource}"),
        Rejection::TooSmall { resource } => format!("clusters are too small for the requested {resource}"),
        other => format!("clusters {}", describe_rejection(cx, other, 2)),
    })
}

/// The placements that are on these clusters, or wait for room there.
fn concerned(cache: &Cache, clusters: &Bits, wants: &[Want]) -> HashSet<Key> {
    let ids: HashSet<_> = clusters.iter().flat_map(|id| &cache.info(id).publishers).collect();
    let present = ids.into_iter().map(|&id| Key::new(&cache.placements[id].namespace, &cache.placements[id].name));
    present
        .chain(wants.iter().filter(|want| want.clusters.meets(clusters)).map(|want| want.placement.clone()))
        .collect()
}
