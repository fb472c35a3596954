//! One running controller, and the measurements that scenarios share.

use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::json;
use testhub::kind::LEASE;
use testhub::load::{Cluster, Placement, placement_key};
use testhub::{Process, Writes};

use super::churn::Churn;
use super::figures::{Column, Figure};
use super::rows::Row;
use super::session::{Election, Session};
use super::{Contender, floor};

pub const LEASE_KEY: &str = "default/placement-lock";
/// No further sample of a latency starts after this long, so a slow controller gives fewer.
pub const SAMPLING_BUDGET: Duration = Duration::from_secs(15);
const MOST_EVICTIONS: usize = 41;
const MOST_NEW_PLACEMENTS: usize = 15;
const MOST_RESTARTS: usize = 3;
/// Between samples, in milliseconds. A fixed one would keep step with the churn, or with writes that a sample defers.
const SAMPLE_PAUSE: Range<u64> = 210..410;
const CHURN_WARM_UP: Duration = Duration::from_secs(3);
/// The kernel's unit of CPU time.
const TICK_SECONDS: f64 = 0.01;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Rest,
    Busy,
}

pub struct Trial<'a> {
    pub session: &'a Session,
    pub contender: &'a Contender,
    pub controller: Process,
    pub column: &'a mut Column,
    /// For one sample, or for coming to rest.
    pub limit: Duration,
    /// How many decisions held each evicted cluster.
    pub holders: Vec<Figure>,
}

/// What a window of churn took.
pub struct Cost {
    pub seconds: f64,
    pub cores: Figure,
    pub writes: Writes,
    sent: u64,
}

pub fn cpu_figure(cpu_seconds: f64, per: f64) -> Figure {
    if cpu_seconds < TICK_SECONDS / 2.0 {
        Figure::Under(TICK_SECONDS / per)
    } else {
        Figure::Exactly(cpu_seconds / per)
    }
}

impl<'a> Trial<'a> {
    /// Starts the controller and lets it come to rest. The first on a load has a cold start, which is recorded.
    pub fn start(
        session: &'a Session,
        contender: &'a Contender,
        election: Election,
        limit: Duration,
        column: &'a mut Column,
    ) -> Result<Self> {
        // The last controller was killed, so its Lease would have to run out.
        session.delete_if_there(&LEASE.path(LEASE_KEY))?;
        let controller = if session.mirror.state().decisions.is_empty() {
            cold_start(session, contender, election, column)?
        } else {
            column.note("started on the decisions that were there");
            warm_start(session, contender, election)?
        };
        Ok(Self { session, contender, controller, column, limit, holders: Vec::new() })
    }

    pub fn rests(&self) -> Result<bool> {
        self.session.rests_within(&self.controller, self.limit)
    }

    /// For whoever attaches a profiler.
    pub fn announce(&self, what: &str) {
        eprintln!("  measuring now, pid {}: {what}", self.controller.pid());
    }

    /// The sum of a metric's series, from Placewright's `/metrics`.
    pub fn metric(&self, name: &str) -> Result<f64> {
        let https = self.controller.https().with_token(self.session.hub.admin_token());
        let page = https.get("/metrics")?.success()?.text;
        let series = page.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
        let values: Vec<f64> = series.filter_map(|line| line.rsplit(' ').next()?.parse().ok()).collect();
        ensure!(!values.is_empty(), "the controller has no metric {name}");
        Ok(values.iter().sum())
    }

    pub fn warm_up(&self) {
        sleep(CHURN_WARM_UP);
    }

    pub fn cost_of(&self, churn: &Churn) -> Result<Cost> {
        let Session { hub, window, .. } = self.session;
        self.announce(&format!("CPU under churn, for {window:?}"));
        let (writes, start, cpu, sent) = (hub.writes(), Instant::now(), self.controller.cpu_seconds()?, churn.sent());
        sleep(*window);
        self.session.check(&self.controller)?;
        let seconds = start.elapsed().as_secs_f64();
        let (cores, sent) = (cpu_figure(self.controller.cpu_seconds()? - cpu, seconds), churn.sent() - sent);
        Ok(Cost { seconds, cores, writes: hub.writes() - writes, sent })
    }

    pub fn record_cost(&mut self, &Cost { seconds, cores, writes, sent }: &Cost) {
        self.column.record(Row::ChurnCores, &[cores]);
        self.column.record_value(Row::ChurnWrites, (writes.decisions + writes.statuses) as f64 / seconds);
        self.column.record_value(Row::ChurnEvents, writes.events as f64 / seconds);
        self.column.record_value(Row::ChurnDelivered, sent as f64 / seconds);
    }

    /// Records CPU and writes under the churn, once it is under way.
    pub fn churn_cost(&mut self, churn: &Churn) -> Result<()> {
        self.warm_up();
        self.record_cost(&self.cost_of(churn)?);
        Ok(())
    }

    fn sample(
        &mut self,
        row: Row,
        phase: Phase,
        most: usize,
        mut take: impl FnMut(&mut Self, usize) -> Result<Figure>,
    ) -> Result<Vec<Figure>> {
        if phase == Phase::Rest && !self.rests()? {
            self.column.note(&format!("did not come to rest for \"{}\"", row.label()));
            return Ok(Vec::new());
        }
        self.announce(row.label());
        let deadline = Instant::now() + SAMPLING_BUDGET;
        let (mut samples, mut rng) = (vec![take(self, 0)?], StdRng::seed_from_u64(self.session.load.seed));
        while samples.len() < most && Instant::now() < deadline {
            let pause = Duration::from_millis(rng.random_range(SAMPLE_PAUSE));
            if self.session.is_quiet_for(&self.controller, pause)? || phase == Phase::Busy {
                samples.push(take(self, samples.len())?);
            }
        }
        self.column.record(row, &samples);
        Ok(samples)
    }

    /// From sending a best-ten placement until its decision is whole.
    pub fn new_placements(&mut self, row: Row, phase: Phase) -> Result<()> {
        let (session, load) = (self.session, &self.session.load);
        let (mut rng, mut made) = (StdRng::seed_from_u64(load.seed), Vec::new());
        self.sample(row, phase, MOST_NEW_PLACEMENTS, |trial, number| {
            // Multiples of ten are best-ten placements.
            let number = 10 * (load.placements.len() + phase as usize * MOST_NEW_PLACEMENTS + number);
            let placement = load.placement(number, &mut rng);
            let start = Instant::now();
            session.create(&placement)?;
            let time = session.time(&trial.controller, start, trial.limit, |state| state.filled(&placement.key));
            made.push(placement);
            time
        })?;
        // The next measurement has the same load, however many samples this one took.
        made.iter().try_for_each(|placement| session.delete(placement))
    }

    /// From sending a taint for one of these clusters until no decision has it. Returns the samples.
    pub fn evictions(&mut self, row: Row, phase: Phase, among: &[Cluster]) -> Result<Vec<Figure>> {
        let before = self.session.hub.writes();
        let samples = self.sample(row, phase, MOST_EVICTIONS.min(among.len() / 2), |trial, _| {
            let (cluster, start) = trial.taint_a_typical_cluster(among)?;
            trial.time_eviction(cluster, start)
        })?;
        if row == Row::EvictionUnderChurn {
            let Writes { decisions, statuses, .. } = self.session.hub.writes() - before;
            self.column.record_value(Row::WritesPerEviction, (decisions + statuses) as f64 / samples.len() as f64);
        }
        self.session.untaint(|name| among.iter().any(|cluster| cluster.name == name))?;
        Ok(samples)
    }

    /// From starting a process until a cluster that was tainted while none ran has left every decision.
    pub fn restarts(&mut self) -> Result<()> {
        let (session, mut samples, mut lists) = (self.session, Vec::new(), Vec::new());
        let mut spent = Duration::ZERO;
        while samples.len() < MOST_RESTARTS && spent < SAMPLING_BUDGET {
            self.stop();
            lists.push(floor::lists(&session.hub)?);
            let (cluster, _) = self.taint_a_typical_cluster(&session.load.clusters)?;
            let start;
            (self.controller, start) = session.start_controller(self.contender, Election::Off)?;
            self.announce(Row::Restart.label());
            samples.push(self.time_eviction(cluster, start)?);
            spent += start.elapsed();
        }
        self.column.record(Row::Restart, &samples);
        self.column.record(Row::Lists, &lists);
        self.column.record_ratio(Row::TimesTheLists, Row::Restart, Row::Lists);
        self.column.record_value(Row::RestartMemory, self.controller.peak_mib()?);
        Ok(())
    }

    pub fn stop(&self) {
        self.controller.kill();
        // Its last writes may still be on their way through the server.
        sleep(Duration::from_secs(1));
    }

    /// Returns the cluster, and the moment before the taint was sent.
    pub fn taint_a_typical_cluster<'c>(&mut self, among: &'c [Cluster]) -> Result<(&'c str, Instant)> {
        let tainted = self.session.tainted().clone();
        let names = among.iter().map(|cluster| cluster.name.as_str()).filter(|name| !tainted.contains(*name));
        let (cluster, holders) =
            self.session.mirror.state().typical_cluster(names).context("no decision holds any cluster")?;
        self.holders.push(Figure::Exactly(holders as f64));
        let start = Instant::now();
        self.session.taint(cluster);
        Ok((cluster, start))
    }

    pub fn time_eviction(&self, cluster: &str, start: Instant) -> Result<Figure> {
        self.session.time(&self.controller, start, self.limit, |state| state.evicted(cluster))
    }
}

fn cold_start(session: &Session, contender: &Contender, election: Election, column: &mut Column) -> Result<Process> {
    let before = session.hub.writes();
    let (controller, time) = session.cold_start(contender, election)?;
    let cpu = cpu_figure(controller.cpu_seconds()?, 1.0);
    let finished = matches!(time, Figure::Exactly(_));
    column.record(Row::ColdStart, &[time]);
    column.record(Row::ColdStartCpu, &[if finished { cpu } else { Figure::Over(cpu.value()) }]);
    ensure!(finished, "the cold start did not finish");

    let total = if session.rests_within(&controller, session.timeout)? { Figure::Exactly } else { Figure::Over };
    let writes = session.hub.writes() - before;
    column.record(Row::CpuToRest, &[total(controller.cpu_seconds()?)]);
    column.record(Row::ColdStartWrites, &[total((writes.decisions + writes.statuses) as f64)]);
    column.record(Row::ColdStartEvents, &[total(writes.events as f64)]);
    Ok(controller)
}

/// A controller that still waits for its lists would seem to be at rest, so it must first decide a new placement.
fn warm_start(session: &Session, contender: &Contender, election: Election) -> Result<Process> {
    let probe = Placement { key: format!("{}-probe", placement_key(0)), size: 1, spec: json!({"numberOfClusters": 1}) };
    session.create(&probe)?;
    let (controller, start) = session.start_controller(contender, election)?;
    let time = session.time(&controller, start, session.timeout, |state| state.filled(&probe.key))?;
    session.delete(&probe)?;
    let left = session.timeout.saturating_sub(start.elapsed());
    let rested = matches!(time, Figure::Exactly(_)) && session.rests_within(&controller, left)?;
    ensure!(rested, "it did not come to rest within {:?} of its start", session.timeout);
    Ok(controller)
}
