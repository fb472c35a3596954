//! The sequence of measurements, the same for every contender.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rand::SeedableRng;
use rand::rngs::StdRng;
use testhub::Process;

use super::churn::Churn;
use super::figures::{Column, Figure, Row};
use super::session::Session;

const MOST_SAMPLES: usize = 9;
const MOST_RESTARTS: usize = 3;
/// No further sample of a latency starts after this long, so a slow controller gives fewer.
const SAMPLING_BUDGET: Duration = Duration::from_secs(15);
/// Between samples under churn. It is no multiple of the churn's own period.
const SAMPLE_PAUSE: Duration = Duration::from_millis(310);
const CHURN_WARM_UP: Duration = Duration::from_secs(3);
const CHURN_WINDOW: Duration = Duration::from_secs(20);
/// The kernel's unit of CPU time.
const TICK_SECONDS: f64 = 0.01;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Rest,
    Churn,
}

struct Trial<'a> {
    session: &'a Session<'a>,
    controller: Process,
    column: &'a mut Column,
    tainted: Vec<String>,
    /// How many decisions held each evicted cluster.
    holders: Vec<Figure>,
}

pub fn run(session: &Session, column: &mut Column) -> Result<()> {
    let before = session.hub.writes();
    let (controller, time) = session.cold_start()?;
    let cpu = cpu_figure(controller.cpu_seconds()?, 1.0);
    column.record(Row::ColdStart, &[time]);
    if let Figure::Over(_) = time {
        column.record(Row::ColdStartCpu, &[Figure::Over(cpu.value())]);
        column.note("did not finish the cold start, so nothing else was measured");
        return Ok(());
    }
    column.record(Row::ColdStartCpu, &[cpu]);

    let rested = session.rests_by(&controller, Instant::now() + session.timeout)?;
    let writes = session.hub.writes() - before;
    let total = if rested { Figure::Exactly } else { Figure::Over };
    let count = |writes: u64| total(writes as f64);
    column.record(Row::CpuToRest, &[total(controller.cpu_seconds()?)]);
    column.record(Row::ColdStartWrites, &[count(writes.decisions + writes.statuses)]);
    column.record(Row::ColdStartEvents, &[count(writes.events)]);

    let mut trial = Trial { session, controller, column, tainted: Vec::new(), holders: Vec::new() };
    if rested {
        trial.new_placements(Row::NewAtRest, Phase::Rest)?;
        trial.evictions(Row::EvictionAtRest, Phase::Rest)?;
    } else {
        trial.column.note("never came to rest after the cold start");
    }
    Churn::during(&session.hub, session.load, |churn| {
        trial.cost_of(churn)?;
        trial.evictions(Row::EvictionUnderChurn, Phase::Churn)?;
        trial.new_placements(Row::NewUnderChurn, Phase::Churn)
    })?;
    trial.column.record(Row::PeakMemory, &[Figure::Exactly(trial.controller.peak_mib()?)]);
    trial.restarts()?;
    trial.column.record(Row::Holders, &trial.holders);
    Ok(())
}

fn cpu_figure(cpu_seconds: f64, per: f64) -> Figure {
    if cpu_seconds < TICK_SECONDS / 2.0 {
        Figure::Under(TICK_SECONDS / per)
    } else {
        Figure::Exactly(cpu_seconds / per)
    }
}

impl Trial<'_> {
    fn cost_of(&mut self, churn: &Churn) -> Result<()> {
        let hub = &self.session.hub;
        sleep(CHURN_WARM_UP);
        let (writes, start, cpu, sent) = (hub.writes(), Instant::now(), self.controller.cpu_seconds()?, churn.sent());
        sleep(CHURN_WINDOW);
        self.session.check(&self.controller)?;
        let seconds = start.elapsed().as_secs_f64();
        let (cpu, sent) = (self.controller.cpu_seconds()? - cpu, churn.sent() - sent);
        let writes = hub.writes() - writes;
        let rate = |count: u64| [Figure::Exactly(count as f64 / seconds)];
        self.column.record(Row::ChurnCores, &[cpu_figure(cpu, seconds)]);
        self.column.record(Row::ChurnWrites, &rate(writes.decisions + writes.statuses));
        self.column.record(Row::ChurnEvents, &rate(writes.events));
        self.column.record(Row::ChurnDelivered, &rate(sent));
        Ok(())
    }

    fn sample(
        &mut self,
        row: Row,
        phase: Phase,
        mut take: impl FnMut(&mut Self, usize) -> Result<Figure>,
    ) -> Result<()> {
        if phase == Phase::Rest && !self.session.rests_by(&self.controller, Instant::now() + self.session.timeout)? {
            self.column.note(&format!("did not come to rest for \"{}\"", row.label()));
            return Ok(());
        }
        let deadline = Instant::now() + SAMPLING_BUDGET;
        let mut samples = vec![take(self, 0)?];
        while samples.len() < MOST_SAMPLES && Instant::now() < deadline {
            match phase {
                Phase::Rest if !self.session.rests_by(&self.controller, deadline)? => break,
                Phase::Rest => {}
                Phase::Churn => sleep(SAMPLE_PAUSE),
            }
            samples.push(take(self, samples.len())?);
        }
        self.column.record(row, &samples);
        Ok(())
    }

    /// From sending a best-ten placement until its decision is whole.
    fn new_placements(&mut self, row: Row, phase: Phase) -> Result<()> {
        let (session, load) = (self.session, self.session.load);
        let (mut rng, mut made) = (StdRng::seed_from_u64(load.seed), Vec::new());
        self.sample(row, phase, |trial, number| {
            // Multiples of ten are best-ten placements.
            let placement =
                load.placement(10 * (load.placements.len() + phase as usize * MOST_SAMPLES + number), &mut rng);
            let start = Instant::now();
            session.create(&placement)?;
            let time = session.time(&trial.controller, start, session.timeout, |state| state.filled(&placement.key));
            made.push(placement);
            time
        })?;
        // The next measurement has the same load, however many samples this one took.
        made.iter().try_for_each(|placement| session.delete(placement))
    }

    /// From sending a taint until no decision has the cluster.
    fn evictions(&mut self, row: Row, phase: Phase) -> Result<()> {
        self.sample(row, phase, |trial, _| {
            let (cluster, start) = trial.taint_a_typical_cluster()?;
            trial.time_eviction(&cluster, start)
        })?;
        self.tainted.drain(..).for_each(|cluster| self.session.hub.untaint(&cluster));
        Ok(())
    }

    /// From starting a process until a cluster that was tainted while none ran has left every decision.
    fn restarts(&mut self) -> Result<()> {
        let (deadline, mut samples) = (Instant::now() + SAMPLING_BUDGET, Vec::new());
        while samples.len() < MOST_RESTARTS && Instant::now() < deadline {
            self.controller.kill();
            // Its last writes may still be on their way through the server.
            sleep(Duration::from_secs(1));
            let (cluster, _) = self.taint_a_typical_cluster()?;
            let start = Instant::now();
            self.controller = self.session.start_controller()?;
            samples.push(self.time_eviction(&cluster, start)?);
        }
        self.column.record(Row::Restart, &samples);
        Ok(())
    }

    /// Returns the cluster, and the moment before the taint was sent.
    fn taint_a_typical_cluster(&mut self) -> Result<(String, Instant)> {
        let typical = self.session.mirror.state().typical_cluster(&self.tainted);
        let (cluster, holders) = typical.context("no decision holds any cluster")?;
        self.holders.push(Figure::Exactly(holders as f64));
        self.tainted.push(cluster.clone());
        let start = Instant::now();
        self.session.hub.taint(&cluster, "example.com/lost");
        Ok((cluster, start))
    }

    fn time_eviction(&self, cluster: &str, start: Instant) -> Result<Figure> {
        self.session.time(&self.controller, start, self.session.timeout, |state| state.evicted(cluster))
    }
}
