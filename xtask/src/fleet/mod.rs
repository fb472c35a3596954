//! `cargo xtask fleet`: the image and the charts on several hosts, through outages, takeovers, a restore and an upgrade.

mod audit;
mod docker;
mod manual;
mod pod;
mod release;
mod scenarios;
mod setup;
mod site;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use docker::Docker;
use release::Release;
use scenarios::takeover::Mishap;
use scenarios::{outage, restore, takeover, upgrade};
use setup::Fleet;

#[derive(clap::Args)]
pub struct Args {
    /// Run only these [default: all]
    #[arg(value_enum)]
    scenarios: Vec<Scenario>,

    /// Use this static Linux binary instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,

    /// Likewise for the release that the upgrade starts from
    #[arg(long, value_name = "PATH")]
    previous_binary: Option<PathBuf>,

    /// The cargo profile to build with
    #[arg(long, value_name = "NAME", default_value = "release")]
    profile: String,
}

/// In the order in which they run. After the hub's outage, the brake would keep a cluster that is cut off.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Scenario {
    /// A cluster is cut off: its workloads fail over, and come back
    ClusterCut,
    /// The hub is cut off from all clusters: nothing is removed
    HubCut,
    /// The leader's packets are dropped: the standby takes over
    LeaderCut,
    /// The leader is paused past its Lease: the standby takes over
    LeaderFrozen,
    /// The hub is restored onto a new one by the manual: nothing moves, and failover works again
    Restore,
    /// From the previous release and back: no decision is rewritten
    Upgrade,
}

type Story = fn(&Fleet) -> Result<()>;

/// All but the restore and the upgrade, which each need a hub of their own.
const ON_A_NEW_INSTALL: [(Scenario, Story); 4] = [
    (Scenario::ClusterCut, outage::of_a_cluster),
    (Scenario::HubCut, outage::of_the_hub),
    (Scenario::LeaderCut, |fleet| takeover::after(Mishap::Cut, fleet)),
    (Scenario::LeaderFrozen, |fleet| takeover::after(Mishap::Frozen, fleet)),
];

pub fn run(args: &Args) -> Result<()> {
    let wanted = |scenario| args.scenarios.is_empty() || args.scenarios.contains(&scenario);
    let docker = Docker::open()?;
    let current = Release::current(&docker, args.binary.as_deref(), &args.profile)?;
    let previous = || Release::previous(&docker, args.previous_binary.as_deref(), &args.profile);
    let previous = wanted(Scenario::Upgrade).then(previous).transpose()?;
    let started = Instant::now();

    let stories: Vec<_> = ON_A_NEW_INSTALL.iter().filter(|(scenario, _)| wanted(*scenario)).collect();
    if !stories.is_empty() {
        on_a_new_fleet(&docker, |fleet| {
            scenarios::install(fleet, &current)?;
            stories.iter().try_for_each(|(_, story)| story(fleet).and_then(|()| fleet.check_pods()))
        })?;
    }
    if wanted(Scenario::Restore) {
        on_a_new_fleet(&docker, |fleet| restore::onto_a_new_hub(fleet, &current))?;
    }
    if let Some(previous) = previous {
        on_a_new_fleet(&docker, |fleet| upgrade::and_back(fleet, &previous, &current))?;
    }
    println!("\nThe fleet passed, in {} s.", started.elapsed().as_secs());
    Ok(())
}

fn on_a_new_fleet(docker: &Docker, work: impl FnOnce(&mut Fleet) -> Result<()>) -> Result<()> {
    let mut fleet = Fleet::start(docker)?;
    work(&mut fleet).map_err(|error| anyhow!("{error:#}\n\n{}", fleet.hub().logs()))
}

fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
