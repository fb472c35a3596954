//! `placewright status`

mod attention;
mod cluster;
mod groups;
mod page;
mod whole;

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use api::{Kind, Placement, SATISFIED_CONDITION, effective_spec};
use attention::Concern;
use cluster::ClusterStatus;
use engine::cache::{Bits, Cache};
use engine::offline::DryRun;
use engine::schedule::{Rejection, quota};
use engine::{Inspection, Inspector, Key};
use foldhash::HashSet;
use groups::{By, Fleet, Group, Want};
use plan::World;
use serde::Serialize;
use whole::Whole;

use super::lookup::find_cluster;
use super::options::Labels;
use super::output::{Output, Palette, print};
use super::source::{Loaded, Source, with_deep_stack};
use crate::settings::Given;

/// Show how full the fleet is, what needs attention, and what runs on a cluster
///
/// It reads the hub, or with -f only files. Files that have no decisions are decided first.
#[derive(clap::Args)]
pub struct Args {
    /// Sum up the clusters by this label or claim, or the placements and their quotas by `namespace`
    #[arg(long, value_name = "KEY", conflicts_with = "cluster")]
    by: Option<String>,

    /// Only the clusters with these labels, as in region=eu,env!=prod, and the placements on them
    #[arg(short = 'l', long, value_name = "SELECTOR", conflicts_with = "cluster")]
    selector: Option<Labels>,

    /// List what runs on this cluster, and where each would go if it were lost
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    /// List every row, and not only 20
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    flags: Given,
}

#[derive(Serialize)]
struct Status {
    hub: Whole,
    #[serde(flatten)]
    view: View,
}

#[derive(Serialize)]
#[serde(untagged)]
enum View {
    Fleet { by: By, groups: Vec<Group>, total: Group, attention: Vec<Concern> },
    Cluster { cluster: ClusterStatus },
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (status, now) = with_deep_stack(|| {
        let loaded = args.source.load(&args.flags)?;
        Ok((Status::new(args, &loaded)?, loaded.now))
    })?;
    match args.output.format {
        Some(format) => print(|out| format.write(out, &status))?,
        None => print(|out| page::Page { all: args.all, now, palette: Palette::for_stdout() }.write(out, &status))?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Status {
    fn new(args: &Args, loaded: &Loaded) -> Result<Self> {
        let Loaded { world, settings, now, .. } = loaded;
        let mut dry_run = world.dry_run(settings.engine.clone(), *now)?;
        let is_undecided = !args.source.reads_hub() && world.list(Kind::PlacementDecision).next().is_none();
        if is_undecided {
            dry_run.decide();
        }
        let hub = Whole::new(loaded, &dry_run.engine, args.source.reads_hub());
        if let Some(name) = &args.cluster {
            let cluster = ClusterStatus::new(&find_cluster(world, name)?, dry_run)?;
            return Ok(Self { hub, view: View::Cluster { cluster } });
        }
        let cache = dry_run.engine.cache();
        let (by, chosen) = (By::new(args.by.as_deref(), cache)?, chosen(world, cache, args.selector.as_ref()));
        ensure!(args.selector.is_none() || !chosen.is_empty(), "no cluster matches the selector");
        let decided: Vec<_> = if is_undecided { dry_run.store.placements().collect() } else { Vec::new() };
        let placements: Vec<_> = if is_undecided { decided.iter().collect() } else { world.placements().collect() };
        let wants = wants(&placements, &dry_run);
        let fleet = Fleet::new(cache, &wants);
        let (groups, mut total) = (fleet.groups(&by, &chosen, &settings.engine.tenants), fleet.sum(&chosen.to_vec()));
        if matches!(by, By::Namespace) {
            // These rows count the placements that have no cluster too.
            total.placements = groups.iter().map(|group| group.placements).sum();
        }

        let concerned = args.selector.as_ref().map(|_| concerned(cache, &chosen, &wants));
        let is_chosen = |it: &&Placement| concerned.as_ref().is_none_or(|keys| keys.contains(&Key::of(&it.metadata)));
        let mut attention: Vec<_> = placements.into_iter().filter(is_chosen).filter_map(Concern::of).collect();
        attention.iter_mut().filter(|_| is_undecided).for_each(|concern| concern.since = None);
        attention.sort_by_key(|concern| concern.state);
        Ok(Self { hub, view: View::Fleet { by, groups, total, attention } })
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
        let Ok(Inspection { cx, result: Ok((outcome, _)), .. }) = inspector.inspect(&key, &|| true) else { continue };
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

fn chosen(world: &World, cache: &Cache, selector: Option<&Labels>) -> Bits {
    let all = world.list(Kind::ManagedCluster).map(|cluster| cluster.metadata());
    all.filter(|it| selector.is_none_or(|labels| labels.matches(it))).filter_map(|it| cache.id(&it.name)).collect()
}

/// The placements that are on these clusters, or wait for room there.
fn concerned(cache: &Cache, clusters: &Bits, wants: &[Want]) -> HashSet<Key> {
    let ids: HashSet<_> = clusters.iter().flat_map(|id| &cache.info(id).publishers).collect();
    let present = ids.into_iter().map(|&id| Key::new(&cache.placements[id].namespace, &cache.placements[id].name));
    present
        .chain(wants.iter().filter(|want| want.clusters.meets(clusters)).map(|want| want.placement.clone()))
        .collect()
}
