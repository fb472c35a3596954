//! `placewright controller`.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use api::parse_duration;
use rand::Rng;
use tokio::signal::unix::{SignalKind, signal};

use super::options::{FeatureGates, Kubeconfig, Logging, OtherSystems, dns_name};
use crate::controller::{Cap, Controller, Election, Options, Role, Sources};
use crate::server::{self, CipherSuite, Listener, MinVersion, Tls};
use crate::settings::{self, AllSettings, Given, Switch};

const POD_NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

/// Run the controller, which keeps every Placement's decisions current
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    #[command(flatten)]
    connection: Kubeconfig,

    /// The most writes a second, required ones included; 0 for no cap. Events get at most half, and the Lease and the
    /// writes for other systems are exempt
    #[arg(long, value_name = "N", default_value_t = 0.0, value_parser = finite, allow_negative_numbers = true)]
    kube_api_qps: f64,

    /// How many writes may go at once under --kube-api-qps; 0 for a second's worth
    #[arg(long, value_name = "N", default_value_t = 0)]
    kube_api_burst: u32,

    #[command(flatten)]
    gates: FeatureGates,

    #[command(flatten)]
    flags: Given<AllSettings>,

    #[command(flatten)]
    other_systems: OtherSystems,

    #[command(flatten)]
    leadership: Leadership,

    #[command(flatten)]
    serving: Serving,

    #[command(flatten)]
    logging: Logging,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Leader election")]
struct Leadership {
    /// The namespace of the Lease and the settings; placements are watched in all [default: the pod's, else the context's]
    #[arg(long, value_name = "NAME", value_parser = dns_name)]
    namespace: Option<String>,

    /// Write without holding the Lease. No other controller may be running
    #[arg(long, switch = false)]
    disable_leader_election: bool,

    /// How long standbys wait after the last renewal before they take over
    #[arg(long = "leader-election-lease-duration", value_name = "DURATION", default_value = "15s")]
    #[arg(value_parser = parse_duration)]
    lease_duration: Duration,

    /// How long the leader goes on writing after its last renewal
    #[arg(long = "leader-election-renew-deadline", value_name = "DURATION", default_value = "10s")]
    #[arg(value_parser = parse_duration)]
    renew_deadline: Duration,

    /// The time between renewals, and between tries after a failure
    #[arg(long = "leader-election-retry-period", value_name = "DURATION", default_value = "2s")]
    #[arg(value_parser = parse_duration)]
    retry_period: Duration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "HTTPS")]
struct Serving {
    /// Where to serve probes, metrics and the debug route. 0.0.0.0 means IPv6 too
    #[arg(long, value_name = "HOST:PORT", default_value = "0.0.0.0:8443")]
    listen: String,

    /// The folder with tls.crt and tls.key, which may change at any time. Without them the certificate is self-signed
    #[arg(long, value_name = "DIR", default_value = "/var/run/secrets/serving-cert")]
    cert_dir: PathBuf,

    /// VersionTLS12 or VersionTLS13. VersionTLS10 and VersionTLS11 mean 1.2
    #[arg(long, value_name = "VERSION", default_value = "VersionTLS12")]
    tls_min_version: MinVersion,

    /// The cipher suites for TLS 1.2, by their IANA names and with commas between [default: all that are supported]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    tls_cipher_suites: Vec<CipherSuite>,

    /// Also serve a series for each cluster, namespace and unhappy placement
    #[arg(long, switch = false)]
    detailed_metrics: bool,
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("not a number")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let role = if args.leadership.disable_leader_election { Role::Alone } else { Role::Candidate(args.election()?) };
    serve(args, role)
}

/// Follows the hub and serves HTTPS until SIGTERM or SIGINT.
pub fn serve(args: Args, role: Role) -> Result<ExitCode> {
    args.logging.init();
    args.gates.log_unknown();
    // The engine has one owner and the rest is waiting, so more threads would only add wake-ups and memory.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let stop = stop_signal().context("can't listen for signals")?;
        let jobs = args.other_systems.jobs(&args.gates);
        let settings = Sources { namespace: args.namespace()?, flags: args.flags.values.clone() };
        let options =
            Options { settings, role, cap: args.cap(), jobs, detailed_metrics: args.serving.detailed_metrics };
        let Args { connection, serving, .. } = args;
        let hub = connection.client()?;
        tracing::info!(version = env!("CARGO_PKG_VERSION"), "starting");
        let Serving { listen, cert_dir, tls_min_version: min_version, tls_cipher_suites: cipher_suites, .. } = serving;
        let listener = Listener::bind(&listen, &Tls { cert_dir, min_version, cipher_suites }).await?;
        let (controller, handle) = Controller::start(hub.clone(), options);
        tokio::spawn(listener.serve(server::routes(handle, hub)));
        controller.run(stop).await
    });
    // A name look-up that hangs must not hold up the exit.
    runtime.shutdown_background();
    result.map(|()| ExitCode::SUCCESS)
}

pub(super) fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
    })
}

impl Args {
    fn cap(&self) -> Option<Cap> {
        let qps = Some(self.kube_api_qps).filter(|qps| *qps > 0.0)?;
        Some(Cap {
            interval: Duration::try_from_secs_f64(1.0 / qps).unwrap_or(Duration::MAX),
            burst: NonZeroU32::new(self.kube_api_burst).or(NonZeroU32::new(qps.ceil() as u32))?,
        })
    }

    fn namespace(&self) -> Result<String> {
        match self.leadership.namespace.clone().or_else(|| read_word(POD_NAMESPACE_FILE)) {
            Some(namespace) => Ok(namespace),
            None => Ok(self.connection.config()?.default_namespace),
        }
    }

    fn election(&self) -> Result<Election> {
        let Leadership { lease_duration, renew_deadline, retry_period, .. } = self.leadership;
        ensure!(
            Duration::ZERO < retry_period && retry_period < renew_deadline && renew_deadline < lease_duration,
            "--leader-election-retry-period ({retry_period:?}) must be above zero and below \
             --leader-election-renew-deadline ({renew_deadline:?}), and that below \
             --leader-election-lease-duration ({lease_duration:?})"
        );
        let (namespace, settings) = (self.namespace()?, settings::of_flags(&self.flags.values).engine);
        let name = Election::lease_name(&settings.scheduler_name, settings.claimed_only);
        let host = env::var("POD_NAME").ok().or_else(|| read_word("/proc/sys/kernel/hostname"));
        let identity =
            format!("{}_{:016x}", host.as_deref().unwrap_or("placewright"), crate::random::rng().random::<u64>());
        Ok(Election { namespace, name, identity, lease_duration, renew_deadline, retry_period })
    }
}

fn read_word(path: &str) -> Option<String> {
    fs::read_to_string(path).ok()?.split_whitespace().next().map(str::to_owned)
}
