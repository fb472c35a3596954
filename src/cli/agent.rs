//! `placewright agent`

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use api::{Key, parse_duration};
use tracing::info;

use super::controller::stop_signal;
use super::options::{Kubeconfig, Logging, dns_name};
use crate::agent::token::{Renewal, Store};
use crate::agent::{Agent, Hub, Pace, Scale};
use crate::server::listen;

/// Publish a managed cluster's free resources to the hub, as scores
///
/// Watches the Nodes and Pods of the cluster that --kubeconfig names, or that it runs in, and keeps the
/// AddOnPlacementScore resource-usage-score current in that cluster's namespace on the hub.
#[derive(clap::Args)]
pub struct Args {
    /// The managed cluster's name on the hub
    #[arg(long, value_name = "NAME", value_parser = cluster_name)]
    cluster_name: String,

    /// The kubeconfig file for the hub, which is read again when it changes
    #[arg(long, value_name = "FILE")]
    hub_kubeconfig: PathBuf,

    /// Replace the token in --hub-kubeconfig before it expires, with one that lasts this long. A token that doesn't
    /// expire stays
    #[arg(long, value_name = "DURATION", value_parser = token_lifetime)]
    renew_token: Option<Duration>,

    /// Save new tokens in this Secret of the managed cluster, from which --hub-kubeconfig is mounted
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = secret_key, requires = "renew_token")]
    hub_secret: Option<Key>,

    #[command(flatten)]
    managed: Kubeconfig,

    /// Set the free amount that scores 100 (cpu=400), or score another resource (disk=ephemeral-storage:2Ti)
    /// [default: cpu=100,mem=1Ti,gpu=20,tpu=20]
    #[arg(long, value_name = "NAME=[RESOURCE:]MAX", value_delimiter = ',')]
    resource: Vec<Scale>,

    /// The most writes of each object in a minute, evenly spaced, retries included
    #[arg(long, value_name = "N", default_value = "6")]
    max_updates_per_minute: NonZeroU32,

    /// How long scores last unless they are renewed: from 1s to 24h, and at least three times the gap between writes
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = validity)]
    valid_for: Duration,

    /// Also keep the ManagedCluster's allocatable, capacity and version current and renew its Lease, for a hub without OCM
    #[arg(long)]
    report_status: bool,

    /// Serve /healthz and /readyz over HTTP on this address, such as 0.0.0.0:8080. /healthz always passes, and /readyz
    /// while the last write of each object is less than --valid-for old
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,

    #[command(flatten)]
    logging: Logging,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.logging.init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(serve(args));
    // A credential plugin that hangs must not hold up the exit.
    runtime.shutdown_background();
    result.map(|()| ExitCode::SUCCESS)
}

async fn serve(args: Args) -> anyhow::Result<()> {
    let pace =
        Pace { interval: Duration::from_secs(60) / args.max_updates_per_minute.get(), valid_for: args.valid_for };
    ensure!(
        pace.can_renew(),
        "scores would expire between writes: raise --max-updates-per-minute, or --valid-for to at least {}s",
        (pace.interval * 3).as_secs_f64().ceil()
    );
    let stop = stop_signal().context("can't listen for signals")?;
    let store = args.hub_secret.map_or_else(|| Store::File(args.hub_kubeconfig.clone()), Store::Secret);
    let hub = Kubeconfig { kubeconfig: Some(args.hub_kubeconfig.clone()), context: None };
    let agent = Agent {
        hub: Hub { cluster: args.cluster_name.clone(), client: hub.client().context("--hub-kubeconfig")? },
        hub_kubeconfig: args.hub_kubeconfig,
        managed: args.managed.client().context("the managed cluster")?,
        scales: Scale::all(&args.resource),
        pace,
        report_status: args.report_status,
        renewal: args.renew_token.map(|lifetime| Renewal { store, lifetime }),
        probes: match args.listen {
            Some(at) => Some(listen(&at.to_string()).await?),
            None => None,
        },
    };
    info!(cluster = args.cluster_name, version = env!("CARGO_PKG_VERSION"), "starting the agent");
    tokio::select! {
        result = agent.run() => result,
        () = stop => Ok(()),
    }
}

/// The name is also a namespace's, which can't have a dot.
pub(super) fn cluster_name(text: &str) -> Result<String, &'static str> {
    let name = dns_name(text).ok().filter(|name| !name.contains('.'));
    name.ok_or("it must be 1 to 63 lower-case letters, digits and inner hyphens")
}

/// The limits are Kubernetes' own.
pub(super) fn token_lifetime(text: &str) -> anyhow::Result<Duration> {
    let duration = parse_duration(text)?;
    ensure!((600..=1 << 32).contains(&duration.as_secs()), "it must be from 10m to 136 years");
    Ok(duration)
}

fn secret_key(text: &str) -> Result<Key, &'static str> {
    let (namespace, name) = text.split_once('/').ok_or("write NAMESPACE/NAME")?;
    Ok(Key::new(&dns_name(namespace)?, &dns_name(name)?))
}

fn validity(text: &str) -> anyhow::Result<Duration> {
    let duration = parse_duration(text)?;
    ensure!((Duration::from_secs(1)..=Duration::from_hours(24)).contains(&duration), "it must be from 1s to 24h");
    Ok(duration)
}
