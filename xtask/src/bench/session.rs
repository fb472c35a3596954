//! A hub with a load on it.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use testhub::kind::{DECISION, PLACEMENT};
use testhub::load::{self, Cluster, Load, Placement};
use testhub::{Hub, Process, on_threads};

use super::churn::Script;
use super::figures::Figure;
use super::mirror::{Mirror, State};
use super::{Contender, accounts};
use crate::workspace;

/// Requests at a time: as many as Placewright has under way.
pub const CONCURRENCY: usize = 24;
/// Times come from the watch's stamps, so this only decides how soon the next step begins.
const POLL: Duration = Duration::from_millis(10);
/// A controller is at rest when it has written nothing for this long, and used under this share of a core.
const QUIET_PERIOD: Duration = Duration::from_secs(1);
const QUIET_CORES: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
pub enum Election {
    Off,
    On,
}

pub struct Session {
    pub load: Load,
    pub mirror: Mirror,
    pub hub: Hub,
    pub timeout: Duration,
    /// How long the cost of churn is measured.
    pub window: Duration,
    script: Mutex<Script>,
    tainted: Mutex<BTreeSet<String>>,
}

impl Session {
    pub fn new(seed: u64, timeout: Duration, window: Duration) -> Result<Self> {
        eprintln!("Starting a new hub");
        let hub = Hub::options().crds(workspace::path("crds")).start()?;
        accounts::create(&hub)?;
        hub.try_create_all(load::tenancy())?;
        let (load, mirror, script) = (Load::new(seed, 0, 0), Mirror::new(&hub)?, Mutex::new(Script::new(seed)));
        Ok(Self { load, mirror, hub, timeout, window, script, tainted: Mutex::default() })
    }

    /// Replaces the placements, and adds the clusters that are missing. One seed gives all fleets the same start.
    pub fn put(&mut self, load: Load) -> Result<()> {
        ensure!(load.clusters.len() >= self.load.clusters.len(), "a hub's fleet can only grow");
        let (start, new) = (Instant::now(), &load.clusters[self.load.clusters.len()..]);
        on_threads(CONCURRENCY, &Vec::from_iter(0..load::NAMESPACES), |&number| self.empty(&load::namespace(number)))?;
        self.untaint(|_| true)?;
        let objects = new.iter().flat_map(Cluster::objects).chain(load.placements.iter().map(Placement::object));
        self.hub.try_create_all(objects)?;
        self.script().clusters.extend_from_slice(new);
        self.mirror = Mirror::new(&self.hub)?;
        for placement in &load.placements {
            self.mirror.state().expect(&placement.key, placement.size);
        }
        self.load = load;
        eprintln!("Loaded in {:.1?}", start.elapsed());
        Ok(())
    }

    /// Deletes a namespace's placements and decisions.
    pub fn empty(&self, namespace: &str) -> Result<()> {
        let delete = |path: String| self.hub.request("DELETE", &path, None).success().map(drop);
        [PLACEMENT, DECISION].iter().try_for_each(|kind| delete(kind.collection(namespace)))
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_status(&self, path: &str, status: Value) -> Result<()> {
        self.hub.request("PATCH", &format!("{path}/status"), Some(&json!({"status": status}))).success().map(drop)
    }

    pub fn tainted(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.tainted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn taint(&self, cluster: &str) {
        self.tainted().insert(cluster.to_owned());
        self.hub.taint(cluster, "example.com/lost");
    }

    pub fn untaint(&self, which: impl Fn(&str) -> bool) -> Result<()> {
        let clusters: Vec<String> = self.tainted().extract_if(.., |name| which(name)).collect();
        on_threads(CONCURRENCY, &clusters, |cluster| {
            self.hub.untaint(cluster);
            Ok(())
        })
    }

    /// Returns the moment before the process was started, too.
    pub fn start_controller(&self, contender: &Contender, election: Election) -> Result<(Process, Instant)> {
        let account = if contender.is_peer { accounts::PEER } else { accounts::OURS };
        let kubeconfig = self.hub.kubeconfig_for_service_account(account);
        let launch = self.hub.controller(&contender.binary).args(contender.flags).kubeconfig(kubeconfig);
        let start = Instant::now();
        let controller = if election == Election::On { launch.elect() } else { launch }.try_start()?;
        eprintln!("  {} starts, pid {}", contender.name, controller.pid());
        Ok((controller, start))
    }

    /// Starts the controller, and times it until every placement has its decision and its status.
    pub fn cold_start(&self, contender: &Contender, election: Election) -> Result<(Process, Figure)> {
        let (controller, start) = self.start_controller(contender, election)?;
        let time = self.time(&controller, start, self.timeout * 5, State::all_decided)?;
        Ok((controller, time))
    }

    /// The seconds from `start` to the time that `done` reports, or a lower bound if `limit` passes first.
    pub fn time(
        &self,
        controller: &Process,
        start: Instant,
        limit: Duration,
        done: impl Fn(&State) -> Option<Instant>,
    ) -> Result<Figure> {
        loop {
            if let Some(end) = done(&self.mirror.state()) {
                return Ok(Figure::Exactly(end.saturating_duration_since(start).as_secs_f64()));
            }
            self.check(controller)?;
            if start.elapsed() >= limit {
                return Ok(Figure::Over(limit.as_secs_f64()));
            }
            sleep(POLL);
        }
    }

    pub fn check(&self, controller: &Process) -> Result<()> {
        match controller.exit_status() {
            Some(status) => bail!("the controller ended ({status})\n{}", self.hub.logs()),
            None => Ok(()),
        }
    }

    /// Whether the controller comes to rest, Events and all, within the limit.
    pub fn rests_within(&self, controller: &Process, limit: Duration) -> Result<bool> {
        let deadline = Instant::now() + limit;
        while Instant::now() < deadline {
            let writes = self.hub.writes();
            if self.is_quiet_for(controller, QUIET_PERIOD)? && self.hub.writes() == writes {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Waits out the period. It can't see Events, but costs the API server nothing.
    pub fn is_quiet_for(&self, controller: &Process, period: Duration) -> Result<bool> {
        self.check(controller)?;
        let (changes, cpu) = (self.mirror.state().changes, controller.cpu_seconds()?);
        sleep(period);
        let cores = (controller.cpu_seconds()? - cpu) / period.as_secs_f64();
        Ok(self.mirror.state().changes == changes && cores < QUIET_CORES)
    }

    pub fn create(&self, placement: &Placement) -> Result<()> {
        self.mirror.state().expect(&placement.key, placement.size);
        self.hub.try_create(placement.object()).map(drop)
    }

    /// Deletes its decision too. A garbage collector would, but its watches would take CPU from what is measured.
    pub fn delete(&self, placement: &Placement) -> Result<()> {
        self.hub.call("DELETE", &PLACEMENT.path(&placement.key), None)?;
        self.delete_if_there(&DECISION.path(&format!("{}-decision-1", placement.key)))
    }

    pub fn delete_if_there(&self, path: &str) -> Result<()> {
        let reply = self.hub.request("DELETE", path, None);
        if reply.status != 404 {
            reply.success()?;
        }
        Ok(())
    }
}
