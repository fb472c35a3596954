//! The hub, the managed control planes, and the pods on them.

use std::collections::BTreeMap;
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use testhub::kind::LEASE;
use testhub::objects::object;
use testhub::{Hub, Kind, PATIENCE, wait_for};

use super::audit::Audit;
use super::docker::Docker;
use super::pod::Pod;
use super::site::Site;
use super::text;

/// The names of the managed control planes.
pub const SITES: [&str; 3] = ["east", "north", "west"];
/// The name of the controller's namespace, chart, Helm release and Deployment.
pub const CONTROLLER: &str = "placewright";
/// The name of the agent's chart, Helm release and Deployment.
pub const AGENT: &str = "placewright-agent";

const NODE: Kind = Kind::new("v1", "Node");

pub struct Fleet<'a> {
    pub controllers: Vec<Pod>,
    /// By the names of their ManagedClusters.
    pub agents: BTreeMap<&'static str, Pod>,
    pub hub_site: Site,
    pub sites: BTreeMap<&'static str, Site>,
    pub audit: Audit,
    /// Kept for its folder, which has the logs of the agents' pods.
    lost_hub: Option<Site>,
    docker: &'a Docker,
}

impl<'a> Fleet<'a> {
    /// Four control planes with nothing of ours on them.
    pub fn start(docker: &'a Docker) -> Result<Self> {
        let (audit, flags) = Audit::new(docker.folder.join("audit.log"), CONTROLLER)?;
        let (hub_site, sites) = thread::scope(|scope| {
            let managed = SITES.map(|name| scope.spawn(move || Ok((name, managed_site(docker, name)?))));
            let hub = Site::start(docker, "hub", flags)?;
            let joined = managed.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            anyhow::Ok((hub, joined.into_iter().collect::<Result<_>>()?))
        })?;
        let version = hub_site.api.call("GET", "/version", None)?["gitVersion"].take();
        println!(
            "\nStarted a hub and three managed control planes, each on its own network: Kubernetes {}.",
            text(&version)
        );
        Ok(Self { controllers: Vec::new(), agents: BTreeMap::new(), hub_site, sites, audit, lost_hub: None, docker })
    }

    pub fn hub(&self) -> &Hub {
        &self.hub_site.api
    }

    /// The hub and its controllers are lost. The agents keep running, and could reach the empty hub that takes its place.
    pub fn replace_hub(&mut self) -> Result<()> {
        let (audit, flags) = Audit::new(self.docker.folder.join("new-audit.log"), CONTROLLER)?;
        self.controllers.clear();
        let hub = Site::start(self.docker, "new-hub", flags)?;
        self.agents.values_mut().try_for_each(|agent| agent.connect_to(&hub))?;
        self.lost_hub = Some(std::mem::replace(&mut self.hub_site, hub));
        self.lost_hub.iter().try_for_each(Site::switch_off)?;
        self.audit = audit;
        Ok(())
    }

    /// Brings the controller's pods into line with its Deployment, as a rolling update does.
    pub fn roll_out_controller(&mut self) -> Result<()> {
        let (deployment, hub) = (format!("{CONTROLLER}/{CONTROLLER}"), &self.hub_site);
        let mut old = std::mem::take(&mut self.controllers).into_iter();
        for _ in 0..Pod::replicas(hub, &deployment) {
            self.controllers.push(Pod::start(self.docker, hub, hub, &deployment)?);
            old.next().map(|pod| pod.stop(hub)).transpose()?;
        }
        Ok(())
    }

    /// Likewise for the agent in this namespace of a site.
    pub fn roll_out_agent(&mut self, cluster: &'static str, site: &str, namespace: &str) -> Result<()> {
        let site = &self.sites[site];
        let pod = Pod::start(self.docker, site, &self.hub_site, &format!("{namespace}/{AGENT}"))?;
        self.agents.insert(cluster, pod).map_or(Ok(()), |old| old.stop(site))
    }

    /// The pod that the Lease names.
    pub fn leader(&self) -> Result<&Pod> {
        wait_for("a replica holds the Lease", PATIENCE, || {
            let lease = self.hub().find(LEASE, &format!("{CONTROLLER}/placement-lock")).unwrap_or_default();
            let holder = text(&lease["spec"]["holderIdentity"]);
            self.controllers.iter().find(|pod| holder.starts_with(&pod.name)).with_context(|| holder.to_owned())
        })
    }

    fn pods(&self) -> impl Iterator<Item = &Pod> {
        self.controllers.iter().chain(self.agents.values())
    }

    /// No container has ended, by its memory limit or otherwise, and each is ready.
    pub fn check_pods(&self) -> Result<()> {
        self.pods().try_for_each(Pod::wait_for_probes)
    }

    /// A kubelet would restart none of them now.
    pub fn check_liveness(&self) -> Result<()> {
        self.pods().try_for_each(|pod| {
            ensure!(pod.process.is_running(), "{} has ended", pod.name);
            pod.probe("livenessProbe")
        })
    }
}

fn managed_site(docker: &Docker, name: &str) -> Result<Site> {
    let site = Site::start(docker, name, Vec::new())?;
    let resources = json!({"cpu": "16", "memory": "64Gi", "pods": "110"});
    let ready = json!([{"type": "Ready", "status": "True"}]);
    let status = json!({"status": {"capacity": resources, "allocatable": resources, "conditions": ready}});
    site.api.try_create(object(NODE, "node").with(status))?;
    Ok(site)
}

/// Runs Helm on a release in a namespace.
pub fn helm(api: &Hub, command: &str, release: &str, namespace: &str, args: &[String]) -> Result<()> {
    let first = [command, release, "--namespace", namespace];
    api.helm(first.into_iter().chain(args.iter().map(String::as_str))).result().map(drop)
}
