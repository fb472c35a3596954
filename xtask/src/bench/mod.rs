//! `cargo xtask bench`: controllers under the same seeded loads, on a real API server.

mod accounts;
mod bursts;
mod chart;
mod churn;
mod features;
mod figures;
mod floor;
mod handover;
mod mirror;
mod neighbours;
mod reports;
mod rows;
mod runner;
mod scenarios;
mod session;
mod soak;
mod steady;
mod table;
mod trial;
mod views;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{ValueEnum, value_parser};
use session::Session;
use testhub::load::{Load, SITE_SIZE};

use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    /// What to measure, separated by commas
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = runner::STANDARD, value_parser = scenario_names())]
    scenario: Vec<String>,
    /// Run every scenario at this share of its size, to try it
    #[arg(long, value_name = "PERCENT", default_value_t = 100, value_parser = value_parser!(u32).range(1..=100))]
    scale: u32,
    /// Measure CPU and writes under churn for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = value_parser!(u32).range(1..))]
    window: u32,
    /// Clusters in the standard load
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(50..=100_000))]
    clusters: u32,
    /// Placements in the standard load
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
    /// Run only these, in this order and separated by commas [default: all that have a binary]
    #[arg(long, value_delimiter = ',')]
    variants: Vec<Variant>,
    /// Measure this placewright binary instead of building the image's
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Give up on one latency sample after this long, and on a cold start after five times as long
    #[arg(long, value_name = "SECONDS", default_value_t = 180, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    /// In the scenario `features`, only these, separated by commas
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = PossibleValuesParser::new(features::ALL.iter().map(|it| it.name)))]
    features: Vec<String>,
    /// In the scenario `features`, only the commands on files, which need no hub
    #[arg(long)]
    only_files: bool,
    /// In the scenario `features`, leave the manifests in this folder, to profile a command on them
    #[arg(long, value_name = "DIR")]
    keep_files: Option<PathBuf>,
    /// Instead of the table: create and delete clusters and placements under churn, and show CPU and memory over time
    #[arg(long, value_name = "MINUTES", conflicts_with_all = ["chart", "scenario"], value_parser = value_parser!(u32).range(1..))]
    soak: Option<u32>,
    /// Also draw the standard scenario's result into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

fn scenario_names() -> PossibleValuesParser {
    let standard = [
        (runner::ALL, "Every scenario"),
        (runner::STANDARD, runner::ABOUT_STANDARD),
        (features::NAME, features::ABOUT),
        (views::NAME, views::ABOUT),
    ];
    let names = standard.into_iter().chain(scenarios::ALL.iter().map(|scenario| (scenario.name, scenario.about)));
    PossibleValuesParser::new(names.map(|(name, about)| PossibleValue::new(name).help(about)))
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Variant {
    Placewright,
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
    is_peer: bool,
}

impl Args {
    fn contenders(&self) -> Result<Vec<Contender>> {
        let chosen: &[Variant] = match self.variants.as_slice() {
            [] if self.peer.is_some() => &[Variant::Placewright, Variant::Peer, Variant::PeerRaised],
            [] => &[Variant::Placewright],
            listed => listed,
        };
        chosen.iter().map(|variant| self.contender(*variant)).collect()
    }

    fn contender(&self, variant: Variant) -> Result<Contender> {
        let peer = |label: &str, flags| {
            let binary = self.peer.as_deref().context("the variants `peer` and `peer-raised` need --peer")?;
            let name = format!("{}, {label}", self.peer_name);
            Ok(Contender { name, binary: workspace::existing(binary)?, flags, is_peer: true })
        };
        match variant {
            Variant::Placewright => Ok(Contender {
                name: "Placewright".into(),
                binary: self
                    .binary
                    .as_deref()
                    .map_or_else(|| workspace::static_binary("release"), workspace::existing)?,
                flags: &[],
                is_peer: false,
            }),
            Variant::Peer => peer("as shipped", &[]),
            Variant::PeerRaised => peer("limits raised", &["--kube-api-qps=5000", "--kube-api-burst=5000"]),
        }
    }

    fn wants(&self, scenario: &str) -> bool {
        self.scenario.iter().any(|name| name == scenario || name == runner::ALL)
    }

    fn scaled(&self, count: usize) -> usize {
        (count * self.scale as usize).div_ceil(100)
    }

    fn standard_load(&self) -> Load {
        Load::new(self.seed, self.scaled(self.clusters as usize).max(SITE_SIZE), self.scaled(self.placements as usize))
    }

    fn new_session(&self) -> Result<Session> {
        let [timeout, window] = [self.timeout, self.window].map(|seconds| Duration::from_secs(seconds.into()));
        Session::new(self.seed, timeout, window)
    }

    /// A new hub with the standard load.
    fn standard_session(&self) -> Result<Session> {
        let mut session = self.new_session()?;
        session.put(self.standard_load())?;
        Ok(session)
    }
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark reads CPU and memory from /proc, so it needs Linux");
    if let Some(chart) = &args.chart {
        ensure!(args.wants(runner::STANDARD), "--chart draws the scenario `standard`, which is not listed");
        let folder_exists = std::path::absolute(chart)?.parent().is_some_and(|folder| folder.is_dir());
        ensure!(folder_exists, "the folder for {} does not exist", chart.display());
    }
    let Some(minutes) = args.soak else { return runner::run(args) };
    for contender in args.contenders()? {
        let session = args.standard_session()?;
        println!("{}: {}", contender.name, runner::title(&session.load));
        soak::run(&session, &contender, Duration::from_secs(60) * minutes)?;
    }
    Ok(())
}
