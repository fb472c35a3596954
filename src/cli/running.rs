//! Finds the controller that runs on a hub, and its settings.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::api::ListParams;
use plan::status::{Controller, Leader};

use super::options::{Connection, dns_name};
use super::output::warn;
use super::session::Session;
use crate::settings::{Announcement, CONFIG_MAP, Effective, Layers, Values};

const SCHEDULER_NAME: &str = "scheduler-name";
/// How far our clock may be ahead of the leader's before it seems to have stopped.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(30);

/// A hub, and the controller on it.
#[derive(Clone, clap::Args)]
pub struct Hub {
    #[command(flatten)]
    pub connection: Connection,

    /// Where the controller's Lease and settings are [default: wherever they are found]
    #[arg(long, value_name = "NAMESPACE", value_parser = dns_name, env = "PLACEWRIGHT_CONTROLLER_NAMESPACE")]
    #[arg(help_heading = "Finding the controller")]
    pub controller_namespace: Option<String>,
}

/// The hub was searched, and has no sign of a controller.
#[derive(Debug, thiserror::Error)]
#[error("no Lease or ConfigMap has them")]
struct NoController;

pub struct Running {
    pub namespace: String,
    /// None for a controller that takes no Lease, or has not started yet.
    pub announcement: Option<Announcement>,
    /// Whether the Lease is being renewed.
    pub is_alive: bool,
    pub config_map: Option<ConfigMap>,
}

impl Running {
    /// Of several controllers, it takes the one of this scheduler's name, and then the one that is alive.
    pub fn find(session: &Session, namespace: Option<&str>, scheduler: Option<&str>) -> Result<Self> {
        let leases = Api::<Lease>::all(session.apis.clone()).constrain(namespace.unwrap_or_default());
        let announcing = ListParams::default().labels(Announcement::LABEL);
        let leases = session.wait(leases.list(&announcing)).context("can't list Leases")?;
        let mut found: Vec<_> = leases.iter().filter_map(Self::of_lease).collect();
        let rank = |running: &Self| (scheduler.is_some() && running.scheduler() == scheduler, running.is_alive);
        let best = found.iter().map(rank).max();
        found.retain(|running| Some(rank(running)) == best);
        // Of those that share a namespace, the one of all placements goes last.
        found.sort_by_key(|running| running.scheduler().is_none_or(|name| name == "placewright"));

        let mut namespaces: BTreeSet<_> = found.iter().map(|running| running.namespace.clone()).collect();
        namespaces.extend(namespace.map(String::from));
        if namespaces.is_empty() {
            let by_name = ListParams::default().fields(&format!("metadata.name={CONFIG_MAP}"));
            let config_maps = session.wait(Api::<ConfigMap>::all(session.apis.clone()).list(&by_name));
            let config_maps = config_maps.context("no Lease has them, and ConfigMaps can't be listed")?;
            namespaces.extend(config_maps.into_iter().filter_map(|config_map| config_map.metadata.namespace));
        }
        let namespace = match &Vec::from_iter(namespaces)[..] {
            [] => bail!(NoController),
            [only] => only.clone(),
            several => bail!("they are in several namespaces: {}", several.join(", ")),
        };
        Ok(found.pop().unwrap_or(Self { namespace, announcement: None, is_alive: false, config_map: None }))
    }

    pub fn read_config_map(&mut self, session: &Session) -> Result<()> {
        let found = session.find(&self.config_maps(session), CONFIG_MAP);
        self.config_map = found.with_context(|| format!("can't read {}", self.config_map_name()))?;
        Ok(())
    }

    fn of_lease(lease: &Lease) -> Option<Self> {
        let spec = lease.spec.as_ref()?;
        let term = SignedDuration::from_secs(spec.lease_duration_seconds.unwrap_or(0).into()) + CLOCK_SKEW;
        let is_held = spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty());
        Some(Self {
            namespace: lease.metadata.namespace.clone()?,
            announcement: Some(Announcement::on(lease)?),
            is_alive: is_held
                && spec.renew_time.as_ref().is_some_and(|at| Timestamp::now().duration_since(at.0) < term),
            config_map: None,
        })
    }

    /// The kinds of report that it reads, if it says.
    pub fn announced_reports(&self) -> Option<&BTreeSet<api::ReportKind>> {
        Some(&self.announcement.as_ref()?.reports)
    }

    fn scheduler(&self) -> Option<&str> {
        Some(self.announcement.as_ref()?.flags.get(SCHEDULER_NAME).map_or("placewright", String::as_str))
    }

    pub fn config_maps(&self, session: &Session) -> Api<ConfigMap> {
        Api::namespaced(session.apis.clone(), &self.namespace)
    }

    pub fn config_map_name(&self) -> String {
        format!("the ConfigMap {}/{CONFIG_MAP}", self.namespace)
    }

    pub fn layers(&self) -> Layers {
        let Announcement { flags, last_good, lacks_right, .. } = self.announcement.clone().unwrap_or_default();
        let keys = self.config_map.as_ref().filter(|_| !lacks_right).and_then(|it| it.data.clone());
        Layers::of(&flags, &keys.unwrap_or_default(), &last_good)
    }
}

impl Hub {
    /// For a command that can't do without the controller.
    pub fn controller(&self, session: &Session) -> Result<Running> {
        Running::find(session, self.controller_namespace.as_deref(), None).map_err(|error| {
            anyhow!("can't find the controller's settings: {error:#}. Name its namespace with --controller-namespace")
        })
    }

    /// The controller's settings, with these flags on top. It warns of whatever it has to assume.
    pub fn settings(&self, session: &Session, what_if: &Values) -> (Effective, Option<Running>) {
        let mut running = self.find(session, what_if).inspect_err(warn_of_defaults).ok();
        if let Some(Err(error)) = running.as_mut().map(|running| running.read_config_map(session)) {
            warn(format_args!("only the controller's flags are used: {error:#}"));
        }
        (effective(running.as_ref(), what_if), running)
    }

    /// Like [`Hub::settings`], but it assumes only those that are known not to be on the hub.
    pub fn settings_or_error(&self, session: &Session, what_if: &Values) -> Result<(Effective, Option<Running>)> {
        let mut running = match self.find(session, what_if) {
            Err(error) if error.is::<NoController>() => {
                warn_of_defaults(&error);
                return Ok((effective(None, what_if), None));
            }
            found => found?,
        };
        running.read_config_map(session)?;
        let is_there = running.announcement.is_some() || running.config_map.is_some();
        ensure!(is_there, "{NoController} in the namespace {}", running.namespace);
        Ok((effective(Some(&running), what_if), Some(running)))
    }

    fn find(&self, session: &Session, what_if: &Values) -> Result<Running> {
        let scheduler = what_if.get(SCHEDULER_NAME).map(String::as_str);
        Running::find(session, self.controller_namespace.as_deref(), scheduler)
    }
}

pub fn describe_controller(settings: &Effective, running: Option<&Running>, is_a_hub: bool) -> Controller {
    let leader = match running.and_then(|it| Some((it, it.announcement.as_ref()?))) {
        Some((it, says)) if it.is_alive => {
            Leader::Running { identity: says.holder.clone(), namespace: it.namespace.clone() }
        }
        Some((it, _)) => Leader::Stopped { namespace: it.namespace.clone() },
        None => Leader::Unknown,
    };
    Controller { leader: is_a_hub.then_some(leader), settings: settings.values.clone(), paused: settings.paused }
}

fn warn_of_defaults(error: &anyhow::Error) {
    warn(format_args!("can't find the controller's settings, so the defaults are used: {error:#}"));
}

fn effective(running: Option<&Running>, what_if: &Values) -> Effective {
    if let Some(Running { namespace, announcement: None, .. }) = running {
        warn(format_args!("no Lease in {namespace} has the controller's flags, so their defaults are used"));
    }
    let mut layers =
        running.map_or_else(|| Layers::of(&Values::new(), &Values::new(), &Values::new()), Running::layers);
    layers.lay(what_if);
    layers
        .effective
        .problems
        .values()
        .for_each(|problem| warn(format_args!("in the controller's settings, {problem}")));
    layers.effective
}
