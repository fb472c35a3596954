//! `placewright status`

mod page;

use std::process::ExitCode;

use anyhow::Result;
use api::Kind;
use page::Page;
use plan::lookup::find_cluster;
use plan::status::{Approvals, ClusterStatus, Finding, FleetStatus, Whole, headline};
use plan::{Forecast, Labels};
use serde::Serialize;

use super::output::{Output, Palette};
use super::running::describe_controller;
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

    /// List every row by itself, and not only 20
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
struct Status<View> {
    headline: Vec<Finding>,
    hub: Whole,
    #[serde(flatten)]
    view: View,
}

#[derive(Serialize)]
struct ClusterView {
    cluster: ClusterStatus,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    with_deep_stack(|| status(args)).map(|()| ExitCode::SUCCESS)
}

fn status(args: &Args) -> Result<()> {
    let loaded = args.source.load(&args.flags)?;
    let Loaded { world, settings, now, .. } = &loaded;
    let mut dry_run = world.dry_run(settings.engine.clone(), *now)?;
    let is_undecided = !args.source.reads_hub() && world.list(Kind::PlacementDecision).next().is_none();
    if is_undecided {
        dry_run.decide();
    }
    let forecast = Forecast::of(dry_run.clone(), &settings.engine)?;
    let approvals = Approvals::of(&forecast);
    let controller = describe_controller(settings, loaded.controller.as_ref(), args.source.reads_hub());
    let hub = Whole::new(controller, &settings.engine, &dry_run.engine, approvals, *now);
    let most = if args.all { usize::MAX } else { 3 };
    let page = Page { all: args.all, now: *now, palette: Palette::for_stdout() };
    if let Some(name) = &args.cluster {
        let cluster = ClusterStatus::new(&find_cluster(world, name)?, world, dry_run.engine.cache(), &forecast)?;
        let view = ClusterView { cluster };
        let status = Status { headline: headline(world, &hub, &[], most), hub, view };
        return args.output.print(&status, |out, it| page.cluster(out, &it.headline, &it.hub, &it.view.cluster));
    }
    let (by, selector) = (args.by.as_deref(), args.selector.as_ref());
    let view = FleetStatus::new(world, &dry_run, is_undecided, &settings.engine.tenants, by, selector)?;
    let status = Status { headline: headline(world, &hub, &view.attention, most), hub, view };
    args.output.print(&status, |out, it| page.fleet(out, &it.headline, &it.hub, &it.view))
}
