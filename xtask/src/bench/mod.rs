//! `cargo xtask bench`: controllers under the same seeded load, each on a new hub.

mod chart;
mod churn;
mod figures;
mod mirror;
mod session;
mod soak;
mod table;
mod trial;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{ValueEnum, value_parser};
use testhub::load::Load;

use crate::workspace;
use figures::{Column, Report};
use session::Session;

#[derive(clap::Args)]
pub struct Args {
    /// Clusters in the fleet
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(50..=100_000))]
    clusters: u32,
    /// Placements on the hub
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(10..=100_000))]
    placements: u32,
    /// Seed of the fleet, the placements and the churn
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also measure this controller, which must take the same command line
    #[arg(long, value_name = "BINARY")]
    peer: Option<PathBuf>,
    /// What to call the peer in the table and the chart
    #[arg(long, value_name = "NAME", default_value = "Peer", requires = "peer")]
    peer_name: String,
    /// Run only these, separated by commas [default: all that have a binary]
    #[arg(long, value_delimiter = ',')]
    variants: Vec<Variant>,
    /// Measure this placewright binary instead of building the release one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Give up on one latency sample after this long, and on a cold start after five times as long
    #[arg(long, value_name = "SECONDS", default_value_t = 180, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    /// Instead of the table: create and delete clusters and placements under churn, and show CPU and memory over time
    #[arg(long, value_name = "MINUTES", conflicts_with = "chart", value_parser = value_parser!(u32).range(1..))]
    soak: Option<u32>,
    /// Also draw the result into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Measure nothing, and write the fleet and the placements into this YAML file, for `placewright plan`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["chart", "soak", "peer"])]
    write_load: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Variant {
    Placewright,
    /// Placewright with --profile=safe, which runs only if it is listed
    Safe,
    /// The peer as shipped
    Peer,
    /// The peer with --kube-api-qps and --kube-api-burst at 5000
    PeerRaised,
}

/// A controller's command line.
struct Contender {
    name: String,
    binary: PathBuf,
    flags: &'static [&'static str],
}

impl Args {
    fn contenders(&self) -> Result<Vec<Contender>> {
        let peer = self.peer.as_deref().map(workspace::existing).transpose()?;
        let peer = |label: &str, flags| {
            let binary = peer.clone().context("the variants `peer` and `peer-raised` need --peer")?;
            Ok(Contender { name: format!("{}, {label}", self.peer_name), binary, flags })
        };
        let chosen = Variant::value_variants().iter().filter(|variant| match self.variants.as_slice() {
            [] => **variant == Variant::Placewright || (self.peer.is_some() && **variant != Variant::Safe),
            listed => listed.contains(variant),
        });
        let ours = |name: &str, flags| {
            Ok(Contender { name: name.into(), binary: workspace::binary(self.binary.as_deref(), "release")?, flags })
        };
        let contender = |variant: &Variant| match variant {
            Variant::Placewright => ours("Placewright", &[]),
            Variant::Safe => ours("Placewright, safe", &["--profile=safe"]),
            Variant::Peer => peer("as shipped", &[]),
            Variant::PeerRaised => peer("limits raised", &["--kube-api-qps=5000", "--kube-api-burst=5000"]),
        };
        chosen.map(contender).collect()
    }
}

pub fn run(args: &Args) -> Result<()> {
    let load = Load::new(args.seed, args.clusters as usize, args.placements as usize);
    if let Some(path) = &args.write_load {
        let yaml = serde_saphyr::to_string_multiple(&load.objects())?;
        return std::fs::write(path, yaml).with_context(|| format!("writing {}", path.display()));
    }
    ensure!(cfg!(target_os = "linux"), "the benchmark reads CPU and memory from /proc, so it needs Linux");
    if let Some(chart) = &args.chart {
        let folder_exists = std::path::absolute(chart)?.parent().is_some_and(|folder| folder.is_dir());
        ensure!(folder_exists, "the folder for {} does not exist", chart.display());
    }
    let cores = std::thread::available_parallelism()?;
    let title =
        format!("{} clusters × {} placements on {cores} cores, seed {}", args.clusters, args.placements, args.seed);
    let mut report = Report { title, columns: Vec::new() };

    for contender in args.contenders()? {
        eprintln!("{}: loading a new hub", contender.name);
        let session = Session::new(&load, &contender, Duration::from_secs(args.timeout.into()))?;
        if let Some(minutes) = args.soak {
            println!("{}: {}", contender.name, report.title);
            soak::run(&session, Duration::from_secs(60) * minutes)?;
            continue;
        }
        let mut column = Column::new(&contender.name);
        trial::run(&session, &mut column).with_context(|| format!("measuring {}", contender.name))?;
        report.columns.push(column);
    }

    if args.soak.is_none() {
        println!("{}", table::render(&report));
    }
    if let Some(path) = &args.chart {
        std::fs::write(path, chart::render(&report)).with_context(|| format!("writing {}", path.display()))?;
    }
    Ok(())
}
