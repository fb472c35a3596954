//! `placewright join`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use api::{Kind, LabelSelector, ManagedClusterSet, Taint, parse_duration};
use engine::select::Selector;
use http::Uri;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{DynamicObject, PostParams};
use serde_json::json;

use super::agent::{Agent, Installed};
use super::{Managed, arrival, check_is_ours, credentials, find_cluster, image, objects, token};
use crate::agent::Scale;
use crate::agent::token::Token;
use crate::cli::agent::{cluster_name, token_lifetime};
use crate::cli::options::{Connection, dns_name};
use crate::cli::output::{Format, print, say, warn};
use crate::cli::session::Session;
use crate::hub::resource_of;

const DEFAULT_TOKEN_LIFETIME: Duration = Duration::from_hours(720);

/// Register a cluster with a hub without OCM, and install its agent
///
/// Makes the ManagedCluster, its namespace and the agent's credentials on the hub, installs the agent, and waits until
/// the cluster has reported. Until then it is tainted. Running it again changes only what you name, and replaces
/// credentials that the hub no longer takes.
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

    /// As for `placewright agent` [default: those it has]
    #[arg(long, value_name = "NAME=[RESOURCE:]MAX", value_delimiter = ',', value_parser = resource)]
    resource: Vec<String>,

    /// The hub's address as the cluster reaches it, which the hub's certificate must cover [default: the one that
    /// you gave before, else that of --context]
    #[arg(long, value_name = "URL")]
    hub_server: Option<Uri>,

    /// How long each of the agent's tokens lasts. It gets a new one after a third of that. A cluster that is away
    /// for longer than its token lasts must join again [default: as before, else 720h]
    #[arg(long, value_name = "DURATION", value_parser = token_lifetime)]
    token_duration: Option<Duration>,

    /// Give the agent a token that doesn't expire, for a hub that grants only short ones. It stays until you pass
    /// --token-duration
    #[arg(long, conflicts_with = "token_duration")]
    permanent_token: bool,

    /// How long to wait for the cluster's first report; 0s for not at all
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    timeout: Duration,

    /// Change only the hub, and print what the agent needs. A cluster that OCM registered, or that is imported, stays as
    /// it is and gets credentials for scores alone
    #[arg(long, conflicts_with_all = ["cluster_context", "cluster_kubeconfig"])]
    register_only: bool,

    /// With --register-only: the agent's Secret, which has the chart's values too, or only its kubeconfig [default: as YAML]
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output: Option<Handout>,

    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,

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
    ensure!(
        args.output.is_none() || (args.register_only && !args.dry_run),
        "--output prints credentials, which takes a change to the hub: pass --register-only, and not --dry-run"
    );
    let managed = args.managed.open(&args.hub)?;
    ensure!(
        args.register_only || managed.is_some(),
        "pass --cluster-context to install the agent, or --register-only to install it yourself"
    );

    // 1. Read both sides, and refuse what can't work.
    let hub = Session::open(&args.hub)?;
    let found = find_cluster(&hub, name)?;
    let ownership = found.iter().try_for_each(check_is_ours);
    let is_ours = ownership.is_ok();
    let edits_cluster = args.set.is_some() || !args.label.is_empty() || args.lease_duration.is_some();
    if edits_cluster || !args.register_only {
        ownership.map_err(|error| {
            anyhow!("{error}. For scores alone, pass --register-only without --set, --label and --lease-duration")
        })?;
    }
    let installed = managed.as_ref().map(|managed| Installed::find(managed, name)).transpose()?.unwrap_or_default();
    let agent = args.agent(&installed, is_ours);
    let address = credentials::address(&args.hub.config()?, agent.hub_server.as_ref())?;
    let server = address["server"].as_str().unwrap_or_default();
    let is_permanent = args.wants_permanent_token(&hub, &installed)?;
    let valid_token = match installed.token {
        Some(token) if token::is_valid(&hub, &token)? => Some(token),
        _ => None,
    };
    if let Some(cluster) = found.as_ref().filter(|_| managed.is_some() && valid_token.is_none()) {
        ensure!(
            !arrival::has_working_agent(&hub, cluster)?,
            "{name} has a working agent, and it is not in the cluster of that context: choose another name, or let it leave"
        );
    }
    args.warn_of_missing_pieces(&hub, &agent);
    if args.dry_run {
        let outcome = if found.is_some() { "have its rights and a token" } else { "be registered" };
        say(format_args!("{name} would {outcome} on the hub (dry run)"))?;
        say(format_args!("its agent would run {}, and reach the hub at {server} (dry run)", agent.image()))?;
        return Ok(ExitCode::SUCCESS);
    }

    // 2. Write to the hub.
    args.register(&hub, found.is_some(), is_ours).with_context(|| format!("can't register {name}"))?;
    let token = choose_token(&hub, &agent, is_permanent, valid_token).context("can't get a token")?;
    let kubeconfig = credentials::kubeconfig(&address, &token);

    // 3. Install the agent, or leave that to the user.
    let Some(managed) = managed else {
        print_handout(&agent, &kubeconfig, args.output)?;
        return Ok(ExitCode::SUCCESS);
    };
    say(format_args!("{name} is registered on the hub"))?;
    agent.install(&managed, &kubeconfig).context("can't install the agent")?;
    say(format_args!("its agent is installed, and reaches the hub at {server}"))?;
    if !args.timeout.is_zero() {
        let is_paused = arrival::is_controller_paused(&hub);
        arrival::wait(&hub, name, args.timeout, is_paused)?;
        let rest = if is_paused { ". The controller is paused, and notices that once it resumes" } else { "" };
        say(format_args!("{name} has joined{rest}"))?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// Whatever the flags don't name stays as it is installed.
    fn agent(&self, installed: &Installed, reports_status: bool) -> Agent {
        Agent {
            cluster: self.name.clone(),
            image: self.image.as_ref().or(installed.image.as_ref()).cloned(),
            resources: if self.resource.is_empty() { &installed.resources } else { &self.resource }.clone(),
            token_lifetime: self.token_duration.or(installed.token_lifetime).unwrap_or(DEFAULT_TOKEN_LIFETIME),
            hub_server: self.hub_server.as_ref().or(installed.hub_server.as_ref()).cloned(),
            reports_status,
        }
    }

    /// Either side may be the only one to know of an earlier choice: the cluster after a restore, and the hub with
    /// --register-only.
    fn wants_permanent_token(&self, hub: &Session, installed: &Installed) -> Result<bool> {
        if self.permanent_token || self.token_duration.is_some() {
            return Ok(self.permanent_token);
        }
        let is_installed = installed.token.as_ref().is_some_and(|token| token.lifetime.is_none());
        Ok(is_installed || token::find_permanent(hub, &self.name)?.is_some())
    }

    fn warn_of_missing_pieces(&self, hub: &Session, agent: &Agent) {
        if let Some(set) = &self.set
            && matches!(hub.get::<ManagedClusterSet>("", set), Ok(None))
        {
            warn(format_args!("the ManagedClusterSet {set} doesn't exist yet"));
        }
        if !self.register_only && image::is_unpublished(&agent.image()) {
            warn(format_args!("{} is never pulled: unless the nodes have it, pass --image", agent.image()));
        }
    }

    /// Another system's ManagedCluster stays as it is.
    fn register(&self, hub: &Session, exists: bool, is_ours: bool) -> Result<()> {
        if is_ours {
            self.write_cluster(hub, exists)?;
        }
        let rights = credentials::rights(&self.name, is_ours)?;
        objects::apply(hub, &[vec![objects::named::<Namespace>(&self.name)], rights].concat())
    }

    fn write_cluster(&self, hub: &Session, exists: bool) -> Result<()> {
        let set = self.set.iter().map(|set| (api::CLUSTER_SET_LABEL.to_owned(), set.clone()));
        let monitored = (api::MONITORED_LABEL.to_owned(), "true".to_owned());
        let clusters = hub.api(Kind::ManagedCluster, "");
        let mut cluster = DynamicObject::new(&self.name, &resource_of(Kind::ManagedCluster)).data(json!({"spec": {}}));
        cluster.metadata.labels = Some(self.label.iter().cloned().chain(set).chain([monitored]).collect());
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
        Ok(())
    }
}

/// The agent keeps a valid token of the right kind.
fn choose_token(hub: &Session, agent: &Agent, is_permanent: bool, valid: Option<Token>) -> Result<Token> {
    if is_permanent {
        return token::permanent(hub, &agent.cluster);
    }
    // It is asked for in any case, since only the answer shows whether the hub caps its tokens.
    let new = token::expiring(hub, &agent.cluster, agent.token_lifetime)?;
    token::revoke_permanent(hub, &agent.cluster)?;
    Ok(valid.filter(|token| token.lifetime.is_some()).unwrap_or(new))
}

fn print_handout(agent: &Agent, kubeconfig: &str, format: Option<Handout>) -> Result<()> {
    let secret = agent.handout(kubeconfig)?;
    print(|out| match format {
        Some(Handout::Kubeconfig) => out.write_all(kubeconfig.as_bytes()),
        Some(Handout::Json) => Format::Json.write(out, &secret),
        Some(Handout::Yaml) | None => Format::Yaml.write(out, &secret),
    })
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
