//! `placewright join`.

use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use api::{AddOnPlacementScore, Kind, LabelSelector, ManagedCluster, ManagedClusterSet, Taint, parse_duration};
use engine::select::Selector;
use http::Uri;
use indicatif::{ProgressBar, ProgressFinish};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{DynamicObject, PostParams};
use serde_json::json;

use super::agent::{Agent, Installed};
use super::{Managed, credentials, find_cluster, objects};
use crate::agent::{SCORE_NAME, Scale};
use crate::cli::agent::{cluster_name, token_lifetime};
use crate::cli::options::{Connection, dns_name};
use crate::cli::output::{Format, print, say, warn};
use crate::cli::session::Session;
use crate::hub::resource_of;

const POLL: Duration = Duration::from_millis(500);

/// Register a cluster with a hub without OCM, and install its agent
///
/// Makes the ManagedCluster, its namespace and the agent's credentials on the hub, installs the agent, and waits until
/// the cluster has reported. Until then it is tainted. Running it again changes nothing, and with other options it
/// updates the cluster and the agent.
#[derive(clap::Args)]
pub struct Args {
    /// The cluster's name on the hub
    #[arg(value_parser = cluster_name)]
    name: String,

    #[command(flatten)]
    managed: Managed,

    /// The ManagedClusterSet to put it in
    #[arg(long, value_name = "NAME", value_parser = dns_name)]
    set: Option<String>,

    /// A label to give it; repeat it for more. Those that you don't name stay
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,

    /// The time between the agent's signs of life. After five it counts as unreachable [default: the cluster's, else 60s]
    #[arg(long, value_name = "DURATION", value_parser = whole_seconds)]
    lease_duration: Option<i32>,

    /// The agent's image [default: the one it has, else placewright at this version]
    #[arg(long, value_name = "IMAGE")]
    image: Option<String>,

    /// As for `placewright agent`
    #[arg(long, value_name = "NAME=[RESOURCE:]MAX", value_delimiter = ',', value_parser = resource)]
    resource: Vec<String>,

    /// The hub's address as the cluster reaches it, which the hub's certificate must cover [default: that of --context]
    #[arg(long, value_name = "URL")]
    hub_server: Option<Uri>,

    /// How long each of the agent's tokens lasts. It gets a new one after a third of that. A cluster that is away
    /// for longer than its token lasts must join again
    #[arg(long, value_name = "DURATION", default_value = "720h", value_parser = token_lifetime)]
    token_duration: Duration,

    /// How long to wait for the cluster's first report; 0s for not at all
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    timeout: Duration,

    /// Leave the cluster alone, and print what its agent needs. The hub is still changed, since a token takes that
    #[arg(long, requires = "output")]
    dry_run: bool,

    /// With --dry-run: the agent's Secret, which has the chart's values too, or only its kubeconfig
    #[arg(short, long, value_enum, value_name = "FORMAT", requires = "dry_run")]
    output: Option<Handout>,

    #[command(flatten)]
    hub: Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Handout {
    Yaml,
    Json,
    Kubeconfig,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let name = &args.name;
    let managed = if args.dry_run { None } else { args.managed.open(&args.hub)? };
    ensure!(
        args.dry_run || managed.is_some(),
        "pass --cluster-context to install the agent, or --dry-run -o yaml to install it yourself"
    );
    let address = credentials::address(&args.hub.config()?, args.hub_server.as_ref())?;
    let hub = Session::open(&args.hub)?;
    let found = find_cluster(&hub, name)?;
    let installed = managed.as_ref().map(|managed| Installed::find(managed, name)).transpose()?.unwrap_or_default();
    let token = match installed.token {
        Some(token) if credentials::is_valid(&hub, &token)? => Some(token),
        _ => None,
    };
    ensure!(
        args.dry_run || token.is_some() || !found.as_ref().is_some_and(is_available),
        "{name} has a working agent, and it is not in the cluster of that context: choose another name, or let it leave"
    );

    args.register(&hub, found.is_some()).with_context(|| format!("can't register {name}"))?;
    let token = token.map_or_else(|| credentials::issue(&hub, name, args.token_duration), Ok)?;
    let kubeconfig = credentials::kubeconfig(&address, &token);
    let (image, resources) = (args.image.clone().or(installed.image), args.resource.clone());
    let agent = Agent { cluster: name.clone(), image, resources, token_lifetime: args.token_duration };
    let Some(managed) = managed else {
        let secret = agent.handout(&kubeconfig)?;
        print(|out| match args.output {
            Some(Handout::Kubeconfig) => out.write_all(kubeconfig.as_bytes()),
            Some(Handout::Json) => Format::Json.write(out, &secret),
            Some(Handout::Yaml) | None => Format::Yaml.write(out, &secret),
        })?;
        return Ok(ExitCode::SUCCESS);
    };
    say(format_args!("{name} is registered on the hub"))?;
    agent.install(&managed, &kubeconfig).context("can't install the agent")?;
    say(format_args!(
        "its agent is installed, and reaches the hub at {}",
        address["server"].as_str().unwrap_or_default()
    ))?;
    if !args.timeout.is_zero() {
        wait(&hub, name, args.timeout)?;
        say(format_args!("{name} has joined"))?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn register(&self, hub: &Session, exists: bool) -> Result<()> {
        let set = self.set.iter().map(|set| (api::CLUSTER_SET_LABEL.to_owned(), set.clone()));
        let clusters = hub.api(Kind::ManagedCluster, "");
        let mut cluster = DynamicObject::new(&self.name, &resource_of(Kind::ManagedCluster)).data(json!({"spec": {}}));
        cluster.metadata.labels = Some(self.label.iter().cloned().chain(set).collect());
        if let Some(seconds) = self.lease_duration {
            cluster.data["spec"]["leaseDurationSeconds"] = seconds.into();
        }
        if exists {
            hub.patch(&clusters, &self.name, json!(cluster))?;
        } else {
            cluster.data["spec"]["hubAcceptsClient"] = false.into();
            cluster.data["spec"]["taints"] = json!([Taint::no_select(api::JOINING_TAINT, Timestamp::now())]);
            hub.wait(clusters.create(&PostParams::default(), &cluster))?;
        }
        if let Some(set) = &self.set
            && matches!(hub.get::<ManagedClusterSet>("", set), Ok(None))
        {
            warn(format_args!("the ManagedClusterSet {set} doesn't exist yet"));
        }
        objects::apply(hub, &[vec![objects::named::<Namespace>(&self.name)], credentials::rights(&self.name)?].concat())
    }
}

fn is_available(cluster: &ManagedCluster) -> bool {
    cluster.condition(api::AVAILABLE_CONDITION).is_some_and(|condition| condition.status == "True")
}

fn wait(hub: &Session, name: &str, timeout: Duration) -> Result<()> {
    // It draws nothing unless standard error is a terminal.
    let progress = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(Duration::from_millis(120));
    let started = Instant::now();
    loop {
        let (awaited, advice) = match missing(hub, name) {
            Ok(None) => return Ok(()),
            Ok(Some((awaited, advice))) => (awaited, advice.to_owned()),
            Err(error) => ("the hub", format!("{error:#}")),
        };
        if started.elapsed() >= timeout {
            bail!("waited in vain for {awaited}. {advice}\nNothing is undone, and `join` can be run again");
        }
        progress.set_message(format!("Waiting for {awaited} ({} s)", started.elapsed().as_secs()));
        sleep(POLL);
    }
}

/// What the cluster has yet to do, and where to look if it doesn't.
fn missing(hub: &Session, name: &str) -> Result<Option<(&'static str, &'static str)>> {
    let scores: Option<AddOnPlacementScore> = hub.get(name, SCORE_NAME)?;
    if scores.and_then(|scores| scores.status.valid_until) < Some(Timestamp::now()) {
        let advice = "Look at the pod of the Deployment placewright/placewright-agent in the cluster. It may need \
                      another --image, or --hub-server";
        return Ok(Some(("the first scores", advice)));
    }
    let advice = "The agent reports, but the controller must run with --monitor-clusters to lift the cluster's taint";
    Ok((!find_cluster(hub, name)?.as_ref().is_some_and(is_available))
        .then_some(("the controller to notice the agent", advice)))
}

fn label(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE")?;
    let selector = LabelSelector { match_labels: [(key.into(), value.into())].into(), ..LabelSelector::default() };
    Selector::compile(&selector, &[], "").map(|_| (key.into(), value.into())).map_err(|error| error.problem)
}

fn resource(text: &str) -> Result<String, String> {
    text.parse::<Scale>().map(|_| text.into()).map_err(|error| error.to_string())
}

fn whole_seconds(text: &str) -> Result<i32> {
    let duration = Some(parse_duration(text)?).filter(|it| !it.is_zero() && it.subsec_nanos() == 0);
    duration.and_then(|it| it.as_secs().try_into().ok()).context("it must be whole seconds, and at least one")
}
