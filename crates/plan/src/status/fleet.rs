//! The fleet's groups and total, and the placements on it that need attention.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use api::{Placement, SATISFIED_CONDITION, effective_spec};
use engine::cache::{Bits, Cache};
use engine::offline::DryRun;
use engine::policy::Tenants;
use engine::schedule::{Rejection, quota};
use engine::{Inspection, Inspector, Key};
use foldhash::HashSet;
use serde::Serialize;

use super::attention::Concern;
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
        let wants = wants(&placements, dry_run);
        let fleet = Fleet::new(cache, &wants);
        let (groups, mut total) = (fleet.groups(&by, &chosen, tenants), fleet.sum(&chosen.to_vec()));
        if matches!(by, By::Namespace) {
            // These rows count the placements that have no cluster too.
            total.placements = groups.iter().map(|group| group.placements).sum();
        }

        let concerned = selector.map(|_| concerned(cache, &chosen, &wants));
        let is_chosen = |it: &&Placement| concerned.as_ref().is_none_or(|keys| keys.contains(&Key::of(&it.metadata)));
        let mut attention: Vec<_> = placements.into_iter().filter(is_chosen).filter_map(Concern::of).collect();
        attention.iter_mut().filter(|_| was_undecided).for_each(|concern| concern.since = None);
        attention.sort_by_key(|concern| concern.state);
        Ok(Self { by, groups, total, attention })
    }
}

/// Evaluates the unsatisfied placements that have requests, to see where they lack room.
fn wants(placements: &[&Placement], dry_run: &DryRun) -> Vec<Want> {
    let (mut inspector, mut wants) = (None, Vec::new());
    for placement in placements {
        let is_satisfied = placement.condition(SATISFIED_CONDITION).is_some_and(|it| it.status == "True");
        if is_satisfied || effective_spec(placement).is_ok_and(|spec| spec.resource_requests.is_empty()) {
            continue;
        }
        let key = Key::of(&placement.metadata);
        let inspector = inspector.get_or_insert_with(|| Inspector::new(dry_run.engine.clone(), dry_run.now));
        let Ok(Inspection { cx, result: Some((outcome, _)), .. }) = inspector.inspect(&key, &|| true) else { continue };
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
    wants
}

/// The placements that are on these clusters, or wait for room there.
fn concerned(cache: &Cache, clusters: &Bits, wants: &[Want]) -> HashSet<Key> {
    let ids: HashSet<_> = clusters.iter().flat_map(|id| &cache.info(id).publishers).collect();
    let present = ids.into_iter().map(|&id| Key::new(&cache.placements[id].namespace, &cache.placements[id].name));
    present
        .chain(wants.iter().filter(|want| want.clusters.meets(clusters)).map(|want| want.placement.clone()))
        .collect()
}
