//! One contender on its own loaded hub.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use testhub::kind::{DECISION, PLACEMENT};
use testhub::load::{Load, Placement};
use testhub::{Hub, Process};

use super::Contender;
use super::figures::Figure;
use super::mirror::{Mirror, State};
use crate::workspace;

/// Times come from the watch's stamps, so this only decides how soon the next step begins.
const POLL: Duration = Duration::from_millis(10);
/// A controller is at rest when it has written nothing for this long, and used under this share of a core.
const QUIET_PERIOD: Duration = Duration::from_secs(1);
const QUIET_CORES: f64 = 0.05;

pub struct Session<'a> {
    pub load: &'a Load,
    pub mirror: Mirror,
    pub hub: Hub,
    pub timeout: Duration,
    contender: &'a Contender,
}

impl<'a> Session<'a> {
    pub fn new(load: &'a Load, contender: &'a Contender, timeout: Duration) -> Result<Self> {
        let hub = Hub::options().crds(workspace::path("crds")).start()?;
        hub.try_create_all(load.objects())?;
        let mirror = Mirror::new(&hub)?;
        for placement in &load.placements {
            mirror.state().expect(&placement.key, placement.size);
        }
        Ok(Self { load, mirror, hub, timeout, contender })
    }

    pub fn start_controller(&self) -> Result<Process> {
        self.hub.controller(&self.contender.binary).args(self.contender.flags).try_start()
    }

    /// Starts the controller, and times it until every placement has its decision and its status.
    pub fn cold_start(&self) -> Result<(Process, Figure)> {
        let start = Instant::now();
        let controller = self.start_controller()?;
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

    /// Whether the controller comes to rest before the deadline.
    pub fn rests_by(&self, controller: &Process, deadline: Instant) -> Result<bool> {
        while Instant::now() < deadline {
            self.check(controller)?;
            let (changes, cpu) = (self.mirror.state().changes, controller.cpu_seconds()?);
            sleep(QUIET_PERIOD);
            let cores = (controller.cpu_seconds()? - cpu) / QUIET_PERIOD.as_secs_f64();
            if self.mirror.state().changes == changes && cores < QUIET_CORES {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn create(&self, placement: &Placement) -> Result<()> {
        self.mirror.state().expect(&placement.key, placement.size);
        self.hub.try_create(placement.object()).map(drop)
    }

    /// Deletes its decision too. A garbage collector would, but its watches would take CPU from what is measured.
    pub fn delete(&self, placement: &Placement) -> Result<()> {
        self.hub.call("DELETE", &PLACEMENT.path(&placement.key), None)?;
        let reply = self.hub.request("DELETE", &DECISION.path(&format!("{}-decision-1", placement.key)), None);
        if reply.status != 404 {
            reply.success()?;
        }
        Ok(())
    }
}
